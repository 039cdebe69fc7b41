"""The JSON that kgen_bench writes, and that peers.py and costs.py add to."""

import json
import statistics
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Results = dict[str, Any]

SETTINGS = {"gpu": "GPU", "cpu1": "One CPU thread", "cpu": "All CPU threads"}
# These entries are limits and not peers.
COPY, BARE_LAUNCH, HEADLINE = "copy", "bare launch", "headline"
# The peers of ordinary.py's rows, and the entry for the same job written in another way.
EAGER, COMPILED, RESPELT = "PyTorch", "torch.compile", "other spelling"
BEST_PEER = f"{EAGER} or {COMPILED}"
MEAN_TARGET = 1.2  # for the geometric mean of a family's speeds over the best peer
LARGE_BYTES = 100e6


def load_one(path: Path) -> Results:
    try:
        results: Results = json.loads(path.read_text())
        for row in results["rows"]:
            row_id(row)
    except OSError as error:
        raise SystemExit(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise SystemExit(f"{path}: not a result of kgen_bench --json") from None
    return results


def load(*paths: Path) -> Results:
    """Joins the files. A later row replaces an earlier one of its name."""
    joined: Results = {}
    for results in map(load_one, paths):
        rows = {row_id(row): row for row in joined.get("rows", []) + results["rows"]}
        versions = joined.get("versions", {}) | results.get("versions", {})
        joined |= results | {"rows": list(rows.values()), "versions": versions}
    return joined


def machine(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    return f"{results['machine'].strip()}\n{versions}".strip()


def save(results: Results, path: Path) -> None:
    """Replaces the file whole, so that an interrupted run leaves what it had measured."""
    temporary = path.with_name(path.name + ".new")
    temporary.write_text(json.dumps(results))
    temporary.replace(path)


def row_id(row: Row) -> str:
    return f"{row['setting']}/{row['family']}/{row['name']}"


def is_chosen(row: Row, patterns: list[str]) -> bool:
    return any(fnmatchcase(row_id(row), f"*{pattern}*") for pattern in patterns or [""])


def timings(row: Row) -> dict[str, float]:
    """Seconds a call, for each entry whose result was right."""
    return {name: entry["seconds"] for name, entry in row["entries"].items() if entry["outcome"] == "right"}


def speeds(row: Row) -> dict[str, float]:
    """kgen's speed over each peer's."""
    seconds = timings(row)
    own = seconds.pop("kgen", None)
    return {peer: theirs / own for peer, theirs in seconds.items()} if own else {}


def speed_over(row: Row, peers: str) -> float | None:
    """kgen's speed over the fastest of "one or another"."""
    measured = speeds(row)
    return min((measured[peer] for peer in peers.split(" or ") if peer in measured), default=None)


@dataclass
class Verdict:
    """How a row did against one of its targets. `met` is None if that was not measured."""

    target: str
    met: bool | None

    @property
    def missed(self) -> bool:
        return self.met is False


def verdicts(row: Row) -> list[Verdict]:
    own = timings(row).get("kgen")
    found = []
    for peers, target in row["targets"].items():
        speed = speed_over(row, peers)
        found.append(Verdict(f"{target:.3g}x {peers}", None if speed is None else speed >= target))
    if longest := row["longest"]:
        found.append(Verdict(f"{longest * 1e9:g} ns", own <= longest if own else None))
    if max_launches := row["most_launches"]:
        found.append(Verdict(f"{max_launches} launch", row["launches"] <= max_launches if own else None))
    return found


def mean_speed(rows: list[Row]) -> tuple[float, int] | None:
    """Of ordinary.py's rows: the geometric mean of the speeds over the best peer, and how many have one."""
    found = [speed for row in rows if "size" in row and (speed := speed_over(row, BEST_PEER))]
    return (statistics.geometric_mean(found), len(found)) if found else None


def families(results: Results) -> dict[tuple[str, str], list[Row]]:
    """The rows of each setting and family, in their first order."""
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in results["rows"]:
        grouped.setdefault((row["setting"], row["family"]), []).append(row)
    return grouped


def is_sweep(family: str) -> bool:
    return family.startswith("sweep ")


def rate(row: Row, seconds: float) -> float:
    """GB/s."""
    return float(row["bytes"] / seconds / 1e9)


def is_large(row: Row) -> bool:
    return bool(row["bytes"] > LARGE_BYTES)


def copy_rate(results: Results, setting: str) -> float | None:
    for row in results["rows"]:
        if row["setting"] == setting and row["workload"] == "copy" and COPY in timings(row):
            return rate(row, timings(row)[COPY])
    return None


def sweep_share(row: Row) -> float | None:
    """A point's GB/s over its headline's, if that has a target and was measured."""
    return speeds(row).get(HEADLINE) if HEADLINE in row["targets"] else None
