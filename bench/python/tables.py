"""Results as sections of text and tables, which are printed as Markdown or put on the page."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from results import (
    COPY,
    HEADLINE,
    MEAN_TARGET,
    SETTINGS,
    Results,
    Row,
    Verdict,
    families,
    is_sweep,
    mean_speed,
    rate,
    row_id,
    speeds,
    sweep_share,
    timings,
    verdicts,
)

# A smaller change between two runs is not marked, however steady the rounds were.
MIN_CHANGE = 0.02


@dataclass
class Section:
    """Any part may be empty. **Stars** make a cell's text stand out."""

    title: str
    text: str = ""
    heading: list[str] = field(default_factory=list)
    lines: list[list[str]] = field(default_factory=list)

    def markdown(self) -> str:
        lines = [self.heading, ["---"] * len(self.heading), *self.lines] if self.lines else []
        table = "\n".join("| " + " | ".join(cells) + " |" for cells in lines)
        return "\n\n".join(filter(None, [f"### {self.title}", self.text, table]))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{figure(seconds * scale)} {unit}"
    return f"{figure(seconds)} s"


def amount(value: float, unit: str) -> str:
    """The unit is s, B or x."""
    return {"s": duration(value), "B": f"{figure(value / 1024)} KiB", "x": f"{figure(value)}x"}[unit]


def percent(share: float) -> str:
    """Rounded down, so that a miss never reads as its target."""
    return f"{int(100 * share)}%" if share >= 0.01 else f"{100 * share:.1g}%"


def describe(verdict: Verdict) -> str:
    outcome = "not measured" if verdict.met is None else "**missed**" if verdict.missed else "met"
    return f"{verdict.target}: {outcome}"


def line(row: Row) -> list[str]:
    own = timings(row).get("kgen")
    if own is None:
        return [row["name"], f"**{row['entries']['kgen']['outcome']}**", "", "", "", ""]
    peers = sorted(speeds(row).items(), key=lambda peer: peer[1])
    return [
        row["name"],
        duration(own),
        figure(rate(row, own)) if row["family"] not in ("small", "lidar") else "",
        str(row["launches"]),
        ", ".join(f"{peer} {figure(speed)}" for peer, speed in peers),
        "; ".join(map(describe, verdicts(row))),
    ]


def describe_mean(rows: list[Row]) -> str:
    mean = mean_speed(rows)
    if not mean:
        return ""
    speed, count = mean
    verdict = Verdict(f"{MEAN_TARGET}x", speed >= MEAN_TARGET and count == len(rows))
    counted = f"{count} of {len(rows)} rows"
    target = "" if rows[0]["family"] in ("contractions", "pipelines") else f" Target {describe(verdict)}."
    return f"Geometric mean of {counted}: {figure(speed)}x the best peer.{target}"


def family_table(rows: list[Row]) -> Section:
    setting, family = rows[0]["setting"], rows[0]["family"]
    work = "Launches" if setting == "gpu" else "Stages"
    heading = ["Row", "A call", "GB/s", work, "kgen's speed over each peer's", "Target"]
    return Section(
        f"{SETTINGS[setting]}: {family}", describe_mean(rows), heading, [line(row) for row in rows]
    )


def sweep_line(rows: list[Row]) -> list[str]:
    headline = next((row for row in rows if row["name"] == HEADLINE and timings(row).get("kgen")), None)
    speed = figure(rate(headline, timings(headline)["kgen"])) if headline else ""
    if headline and COPY in speeds(headline):
        speed += f" ({percent(speeds(headline)[COPY])})"
    judged = [(share, row) for row in rows if (share := sweep_share(row)) is not None]
    judged.sort(key=lambda point: point[0])
    shares = [f"{row['name']}: {percent(share)}" for share, row in judged]
    misses = [text for text, (_, row) in zip(shares, judged, strict=True) if verdicts(row)[0].missed]
    misses += [
        f"{row['name']}: **{row['entries']['kgen']['outcome']}**"
        for row in rows
        if "kgen" not in timings(row)
    ]
    kind, points = rows[0]["family"].removeprefix("sweep "), sum("axis" in row for row in rows)
    return [
        kind,
        speed,
        f"{points} ({len(judged)})",
        shares[0] if shares else "",
        "; ".join(misses) or "none",
    ]


def sweep_summaries(results: Results) -> Iterator[Section]:
    heading = ["Kind", "Headline, GB/s (of copy)", "Points (past 100 MB)", "Lowest share", "Points under 70%"]
    for setting, title in SETTINGS.items():
        swept = [
            rows
            for (where, family), rows in families(results).items()
            if where == setting and is_sweep(family)
        ]
        if swept:
            yield Section(f"{title}: sweeps", "", heading, [sweep_line(rows) for rows in swept])


def build_verdicts(cost: Row) -> list[Verdict]:
    limit = cost["most"]
    return [Verdict(f"at most {amount(limit, cost['unit'])}", cost["value"] <= limit)] if limit else []


def build_tables(results: Results) -> Iterator[Section]:
    if costs := results.get("build"):
        lines = [
            [cost["name"], amount(cost["value"], cost["unit"]), "".join(map(describe, build_verdicts(cost)))]
            for cost in costs
        ]
        yield Section("The build", "", ["What", "Measured", "Target"], lines)
    if starts := results.get("starts"):
        lines = [
            [run["name"], run["device"].upper(), duration(run["cold"]), duration(run["warm"])]
            for run in starts
        ]
        yield Section(
            "From process start to first result", "", ["Program", "Device", "Cold caches", "Warm"], lines
        )


def tally(name: str, judged: list[Verdict]) -> str:
    met, missed, unmeasured = (
        sum(verdict.met is state for verdict in judged) for state in (True, False, None)
    )
    return f"{name}: {met} met, {missed} missed, {unmeasured} not measured." if judged else ""


def outcome(results: Results) -> Section:
    """How many targets were met, and every entry that gave no right result."""
    rows = results["rows"]
    counts = [
        tally("Rows", [verdict for row in rows if "axis" not in row for verdict in verdicts(row)]),
        tally("Sweeps", [verdict for row in rows if "axis" in row for verdict in verdicts(row)]),
        tally(
            "The build", [verdict for cost in results.get("build", []) for verdict in build_verdicts(cost)]
        ),
    ]
    troubles = [
        [row_id(row), name, f"**{entry['outcome']}**", entry["message"].replace("|", "/")]
        for row in rows
        for name, entry in row["entries"].items()
        if entry["outcome"] != "right"
    ]
    return Section("Targets", " ".join(filter(None, counts)), ["Row", "Entry", "Outcome", "Why"], troubles)


def change(before: Row, after: Row) -> tuple[float, list[str]]:
    """The new speed over the old, which is 1 within the noise and 0 for a lost result, and its line."""
    old, new = before["entries"]["kgen"], after["entries"]["kgen"]
    times = [
        duration(entry["seconds"]) if "seconds" in entry else f"**{entry['outcome']}**"
        for entry in (old, new)
    ]
    if "seconds" not in old or "seconds" not in new:
        speed = 0 if "seconds" in old else float("inf") if "seconds" in new else 1
        return speed, [row_id(after), *times, ""]
    speed = old["seconds"] / new["seconds"]
    noise = 1 + max(MIN_CHANGE, old["spread"] + new["spread"])
    return 1 if 1 / noise <= speed <= noise else speed, [row_id(after), *times, figure(speed)]


def comparison(before: Results, after: Results) -> list[Section]:
    earlier = {row_id(row): row for row in before["rows"]}
    pairs = [(earlier[row_id(row)], row) for row in after["rows"] if row_id(row) in earlier]
    if not pairs:
        raise SystemExit("the two results have no row in common")
    # A row that could not be set up has no bytes.
    alike = [(old, new) for old, new in pairs if len({old["bytes"], new["bytes"]} - {0}) < 2]
    changes = sorted(change(old, new) for old, new in alike)
    slower = [cells for speed, cells in changes if speed < 1]
    faster = [cells for speed, cells in reversed(changes) if speed > 1]
    steady = len(alike) - len(slower) - len(faster)
    text = f"{len(slower)} slower, {len(faster)} faster, {steady} within the noise."
    if len(alike) < len(pairs):
        text += f" {len(pairs) - len(alike)} left out, since the sizes differ."
    heading = ["Row", "Before", "After", "Speed"]
    return [
        Section("Beside the earlier run", text),
        *(
            Section(title, "", heading, lines)
            for title, lines in (("Slower", slower), ("Faster", faster))
            if lines
        ),
    ]
