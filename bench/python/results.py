"""The JSON that kgen_bench writes and peers.py adds to."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Results = dict[str, Any]

SETTINGS = {"gpu": "GPU", "cpu1": "One CPU thread", "cpu": "All CPU threads"}


def load(path: Path) -> Results:
    try:
        results: Results = json.loads(path.read_text())
        for row in results["rows"]:
            row_id(row)
    except OSError as error:
        raise SystemExit(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise SystemExit(f"{path}: not a result of kgen_bench --json") from None
    return results


def save(results: Results, path: Path) -> None:
    """Replaces the file whole, so that an interrupted run leaves what it had measured."""
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(results))
    draft.replace(path)


def row_id(row: Row) -> str:
    return f"{row['setting']}/{row['family']}/{row['name']}"


def timings(row: Row) -> dict[str, float]:
    """Seconds a call, for each entry whose result was right."""
    return {name: entry["seconds"] for name, entry in row["entries"].items() if entry["outcome"] == "right"}


def speeds(row: Row) -> dict[str, float]:
    """kgen's speed over each peer's."""
    seconds = timings(row)
    own = seconds.pop("kgen", None)
    return {peer: theirs / own for peer, theirs in seconds.items()} if own else {}


@dataclass
class Verdict:
    """How a row did against one of its targets. `speed` is None if the peer was not measured."""

    against: str
    target: float
    speed: float | None

    @property
    def missed(self) -> bool:
        return self.speed is not None and self.speed < self.target


def verdicts(row: Row) -> list[Verdict]:
    measured = speeds(row)
    found = [
        Verdict(peers, target, min((measured[p] for p in peers.split(" or ") if p in measured), default=None))
        for peers, target in row["targets"].items()
    ]
    if row["longest"]:
        own = timings(row).get("kgen")
        found.append(Verdict(f"{row['longest'] * 1e9:g} ns", 1, row["longest"] / own if own else None))
    return found


def families(results: Results) -> dict[tuple[str, str], list[Row]]:
    """The rows of each setting and family, in their first order."""
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in results["rows"]:
        grouped.setdefault((row["setting"], row["family"]), []).append(row)
    return grouped
