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
    """How a row did against one of its targets. `met` is None if that was not measured."""

    target: str
    met: bool | None

    @property
    def missed(self) -> bool:
        return self.met is False


def verdicts(row: Row) -> list[Verdict]:
    measured, own = speeds(row), timings(row).get("kgen")
    found = []
    for peers, target in row["targets"].items():
        against = [measured[peer] for peer in peers.split(" or ") if peer in measured]
        found.append(Verdict(f"{target:.3g}x {peers}", min(against) >= target if against else None))
    if longest := row["longest"]:
        found.append(Verdict(f"{longest * 1e9:g} ns", own <= longest if own else None))
    if most := row["most_launches"]:
        found.append(Verdict(f"{most} launch", row["launches"] <= most if own else None))
    return found


def families(results: Results) -> dict[tuple[str, str], list[Row]]:
    """The rows of each setting and family, in their first order."""
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in results["rows"]:
        grouped.setdefault((row["setting"], row["family"]), []).append(row)
    return grouped
