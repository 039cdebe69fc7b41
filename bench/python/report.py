"""Prints benchmark results as Markdown tables, draws them, or compares two runs."""

import argparse
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from results import SETTINGS, Results, Row, Verdict, families, load, row_id, speeds, timings, verdicts

# A smaller change between two runs is not marked, however steady the rounds were.
LEAST_CHANGE = 0.02


def table(heading: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [heading, ["---"] * len(heading), *lines])


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{figure(seconds * scale)} {unit}"
    return f"{figure(seconds)} s"


def describe(verdict: Verdict) -> str:
    outcome = "not measured" if verdict.met is None else "**missed**" if verdict.missed else "met"
    return f"{verdict.target}: {outcome}"


def line(row: Row) -> list[str]:
    own = timings(row).get("kgen")
    if own is None:
        return [row["name"], row["entries"]["kgen"]["outcome"], "", "", "", ""]
    peers = sorted(speeds(row).items(), key=lambda peer: peer[1])
    return [
        row["name"],
        duration(own),
        figure(row["bytes"] / own / 1e9) if row["family"] not in ("small", "lidar") else "",
        str(row["launches"]),
        ", ".join(f"{peer} {figure(speed)}" for peer, speed in peers),
        "; ".join(map(describe, verdicts(row))),
    ]


def troubles(results: Results) -> Iterator[str]:
    for row in results["rows"]:
        for name, entry in row["entries"].items():
            if entry["outcome"] != "right":
                yield f"- {row_id(row)}: {name}, {entry['outcome']}: {entry['message']}"


def markdown(results: Results) -> str:
    parts = [f"```\n{results['machine'].strip()}\n```"]
    if results.get("versions"):
        parts.append(", ".join(f"{name} {version}" for name, version in results["versions"].items()) + ".")
    for (setting, family), rows in families(results).items():
        work = "Launches" if setting == "gpu" else "Stages"
        heading = ["Row", "A call", "GB/s", work, "kgen's speed over each peer's", "Target"]
        parts += [f"### {SETTINGS[setting]}: {family}", table(heading, map(line, rows))]
    judged = [verdict for row in results["rows"] for verdict in verdicts(row)]
    missed = sum(verdict.missed for verdict in judged)
    unmeasured = sum(verdict.met is None for verdict in judged)
    parts.append(
        f"Targets: {len(judged) - missed - unmeasured} met, {missed} missed, {unmeasured} not measured."
    )
    parts.append("\n".join(troubles(results)))
    return "\n\n".join(parts).rstrip()


def change(before: Row, after: Row) -> list[str]:
    old, new = before["entries"]["kgen"], after["entries"]["kgen"]
    if old["outcome"] != "right" or new["outcome"] != "right":
        return [row_id(after), old["outcome"], new["outcome"], "", ""]
    if before["bytes"] != after["bytes"]:
        return [row_id(after), duration(old["seconds"]), duration(new["seconds"]), "", "sizes differ"]
    speed = old["seconds"] / new["seconds"]
    noise = max(LEAST_CHANGE, old["spread"] + new["spread"])
    mark = "faster" if speed > 1 + noise else "**slower**" if speed < 1 / (1 + noise) else ""
    return [row_id(after), duration(old["seconds"]), duration(new["seconds"]), figure(speed), mark]


def comparison(before: Results, after: Results) -> str:
    earlier = {row_id(row): row for row in before["rows"]}
    lines = [change(earlier[row_id(row)], row) for row in after["rows"] if row_id(row) in earlier]
    if not lines:
        raise SystemExit("the two results have no row in common")
    return table(["Row", "Before", "After", "Speed", ""], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "--before", type=Path, metavar="JSON", help="compare kgen's times with an earlier run's"
    )
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write sizes.png and families.png there")
    arguments = parser.parse_args()

    results = load(arguments.results)
    print(comparison(load(arguments.before), results) if arguments.before else markdown(results))
    if arguments.plots and not find_spec("matplotlib"):
        print("\nNo plots: matplotlib is not installed.")
    elif arguments.plots:
        from plots import draw_all

        print("\nPlots:", *draw_all(results, arguments.plots))


if __name__ == "__main__":
    main()
