"""kgen, its peers and the limit for each family, each sweep's curves, and the README's headline."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter
from results import (
    BARE_LAUNCH,
    COPY,
    HEADLINE,
    SETTINGS,
    Results,
    Row,
    copy_rate,
    families,
    is_large,
    is_sweep,
    rate,
    row_id,
    timings,
    verdicts,
)

SIZED_WORKLOAD = "exp_f64"
HEADLINE_FAMILIES = ("maps", "indexed", "reductions", "prefixes", "applications")
OURS, MISSED, LIMIT, THEIRS = "#1f5fbf", "firebrick", "black", "#f0a030"
MARKERS = "osD^v<>P"

Styles = dict[str, tuple[object, str]]


def peer_timings(row: Row) -> dict[str, float]:
    return {
        name: time for name, time in timings(row).items() if name not in ("kgen", COPY, BARE_LAUNCH, HEADLINE)
    }


def peer_styles(results: Results) -> Styles:
    """A colour and a marker for each name, the same in every plot."""
    peers = sorted({name for row in results["rows"] for name in peer_timings(row)})
    styles: Styles = {"kgen": (OURS, "o"), BARE_LAUNCH: (LIMIT, "x"), COPY: (LIMIT, "+")}
    for k, peer in enumerate(peers):
        styles[peer] = (colormaps["tab10"](1 + k % 9), MARKERS[k % len(MARKERS)])  # blue is kgen's
    return styles


def misses(row: Row) -> bool:
    return any(verdict.missed for verdict in verdicts(row))


def list_rows(axes: Axes, rows: list[Row]) -> None:
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(axis="x", alpha=0.3)


def family_plot(rows: list[Row], copy: float | None, styles: Styles) -> Figure:
    """GB/s where the rows are large enough for a copy to be their limit, and otherwise the time of a call."""
    plot = Figure(figsize=(10, 1.3 + 0.26 * max(len(rows), 4)), layout="constrained")
    axes = plot.add_subplot()
    by_rate = copy is not None and any(map(is_large, rows))
    value: Callable[[Row, float], float] = rate if by_rate else lambda _, seconds: seconds
    ours = [value(row, timings(row)["kgen"]) for row in rows]
    if by_rate and copy:
        axes.barh(range(len(rows)), ours, 0.6, color=OURS, alpha=0.35, label="kgen")
        axes.axvline(copy, color=LIMIT, linestyle="--", linewidth=1, label=COPY)
        axes.set_xlabel("GB/s; right is faster. A red row misses a target.")
    else:
        axes.plot(ours, range(len(rows)), "|", color=OURS, markersize=14, markeredgewidth=3, label="kgen")
        axes.set(xscale="log", xlabel="A call; left is faster. A red row misses a target.")
        axes.xaxis.set_major_formatter(EngFormatter("s"))
        axes.grid(axis="y", alpha=0.2)
    for peer, (colour, marker) in styles.items():
        marks = [(value(row, timings(row)[peer]), k) for k, row in enumerate(rows) if peer in timings(row)]
        if marks and peer not in ("kgen", COPY):
            axes.plot(*zip(*marks, strict=True), marker, color=colour, markersize=5, label=peer)
    if not by_rate:
        low, high = axes.get_xlim()
        axes.xaxis.set_minor_formatter(EngFormatter("s") if high < 10 * low else NullFormatter())
    list_rows(axes, rows)
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_color(MISSED if misses(row) else "black")
    plot.legend(loc="outside right upper", fontsize="small", frameon=False)
    return plot


def plot_curve(axes: Axes, points: list[Row], headline: float) -> None:
    places, rates = [row["at"] for row in points], [rate(row, timings(row)["kgen"]) for row in points]
    axes.plot(places, rates, color=OURS, linewidth=1)
    for place, speed, row in zip(places, rates, points, strict=True):
        colour = MISSED if misses(row) else OURS
        axes.plot(place, speed, "o", color=colour, markerfacecolor=colour if is_large(row) else "white")
    axes.axhline(headline, color=OURS, linestyle=":", linewidth=1, label=HEADLINE)
    axes.axhline(0.7 * headline, color=MISSED, linewidth=1, label="70%")
    axes.set_xlabel(points[0]["axis"])
    if points[0]["axis"] != "percent kept":
        axes.set_xscale("log")
    if max(places) < 100:
        axes.set_xticks(places, [f"{place:g}" for place in places])
    axes.minorticks_off()
    axes.grid(alpha=0.3)


def sweep_plot(rows: list[Row], copy: float | None) -> Figure | None:
    curves: dict[str, list[Row]] = {}
    for row in rows:
        if "axis" in row:
            curves.setdefault(row["axis"], []).append(row)
    headline = next((rate(row, timings(row)["kgen"]) for row in rows if row["name"] == HEADLINE), None)
    if not curves or headline is None:
        return None
    plot = Figure(figsize=(1.5 + 3 * len(curves), 2.9), layout="constrained")
    panels = plot.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, points in zip(panels, curves.values(), strict=True):
        plot_curve(axes, sorted(points, key=lambda row: row["at"]), headline)
        if copy:
            axes.axhline(copy, color=LIMIT, linestyle="--", linewidth=1, label=COPY)
    panels[0].plot([], [], "o", color=OURS, markerfacecolor="white", label="to 100 MB")
    # A point in cache may be many times as fast, and is cut off.
    large = [rate(row, timings(row)["kgen"]) for row in rows if is_large(row)]
    panels[0].set(ylabel="GB/s", ylim=(0, 1.25 * max(headline, copy or 0, *large)))
    plot.legend(
        *panels[0].get_legend_handles_labels(), loc="outside right upper", fontsize="small", frameon=False
    )
    return plot


def headline_plot(results: Results) -> Figure | None:
    """Every large GPU row that has a target and a peer, whoever wins it."""
    rows = [
        row
        for row in results["rows"]
        if row["setting"] == "gpu" and row["family"] in HEADLINE_FAMILIES
        if row["targets"] and "kgen" in timings(row) and peer_timings(row)
    ]
    if not rows:
        return None
    plot = Figure(figsize=(7.5, 0.9 + 0.235 * len(rows)), layout="constrained")
    axes = plot.add_subplot()
    best = [min(peer_timings(row).items(), key=lambda peer: peer[1]) for row in rows]
    ours = [rate(row, timings(row)["kgen"]) for row in rows]
    theirs = [rate(row, seconds) for row, (_, seconds) in zip(rows, best, strict=True)]
    axes.barh([k - 0.19 for k in range(len(rows))], ours, 0.38, color=OURS, label="kgen")
    axes.barh([k + 0.19 for k in range(len(rows))], theirs, 0.38, color=THEIRS, label="the best peer")
    if copy := copy_rate(results, "gpu"):
        axes.axvline(copy, color=LIMIT, linestyle="--", linewidth=1, label=COPY)
    for k, (name, _) in enumerate(best):
        text = f"{ours[k] / theirs[k]:.2f}x {name}"
        axes.text(1.01, k, text, transform=axes.get_yaxis_transform(), va="center", fontsize="small")
    list_rows(axes, rows)
    axes.tick_params(labelsize="small")
    axes.set_xlabel("GB/s")
    plot.legend(loc="outside upper center", ncols=3, frameon=False)
    return plot


def sizes_plot(results: Results, styles: Styles) -> Figure | None:
    curves: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for row in results["rows"]:
        for name, seconds in timings(row).items() if row["workload"] == SIZED_WORKLOAD else ():
            curves.setdefault(row["setting"], {}).setdefault(name, []).append(
                (row["job"]["elements"], seconds * 1e6)
            )
    if not curves:
        return None
    plot = Figure(figsize=(5.5 * len(curves), 4.5), layout="constrained")
    plot.suptitle("exp of doubles")
    for k, (setting, named) in enumerate(curves.items()):
        axes = plot.add_subplot(
            1, len(curves), k + 1, title=SETTINGS[setting], xlabel="elements", ylabel="µs a call"
        )
        for name, points in named.items():
            colour, marker = styles[name]
            sizes, times = zip(*sorted(points), strict=True)
            axes.loglog(
                sizes, times, color=colour, marker=marker, label=name, linewidth=2 if name == "kgen" else 1
            )
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    return plot


def page_plots(results: Results) -> dict[str, Figure]:
    """The headline, and each family's plot under the name of its first row."""
    styles, plots = peer_styles(results), {HEADLINE: headline_plot(results)}
    for (setting, family), rows in families(results).items():
        timed, copy = [row for row in rows if "kgen" in timings(row)], copy_rate(results, setting)
        if timed:
            plots[row_id(rows[0])] = (
                sweep_plot(timed, copy) if is_sweep(family) else family_plot(timed, copy, styles)
            )
    return {name: plot for name, plot in plots.items() if plot}


def as_svg(plot: Figure) -> bytes:
    svg = BytesIO()
    with rc_context({"svg.fonttype": "none"}):
        plot.savefig(svg, format="svg")
    return svg.getvalue()


def drawings(results: Results) -> dict[str, bytes]:
    return {name: as_svg(plot) for name, plot in page_plots(results).items()}


def save_pictures(results: Results, folder: Path) -> list[Path]:
    """Writes each that has something to show, and returns their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for name, plot in (
        (HEADLINE, headline_plot(results)),
        ("sizes", sizes_plot(results, peer_styles(results))),
    ):
        if plot:
            written.append(folder.resolve() / f"{name}.png")
            plot.savefig(written[-1], dpi=110)
    return written
