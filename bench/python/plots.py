"""Time against size, and one page with a plot for each family of rows."""

import math
from pathlib import Path

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from results import SETTINGS, Results, Row, families, speeds, timings, verdicts

SWEPT_WORKLOAD = "exp_f64"
MARKERS = "osD^v<>P"

Styles = dict[str, tuple[object, str]]


def peer_styles(results: Results) -> Styles:
    """A colour and a marker for each name, the same in every plot."""
    peers = sorted({name for row in results["rows"] for name in row["entries"]} - {"kgen"})
    styles: Styles = {"kgen": ("black", "o")}
    for k, peer in enumerate(peers):
        shade = k // 10 % 2  # tab20 has ten hues, each dark and then light
        styles[peer] = (colormaps["tab20"](k % 10 * 2 + shade), MARKERS[k % len(MARKERS)])
    return styles


def plot_sizes(axes: Axes, rows: list[Row], styles: Styles) -> None:
    curves: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        for name, seconds in timings(row).items():
            curves.setdefault(name, []).append((row["job"]["elements"], seconds * 1e6))
    for name, points in curves.items():
        colour, marker = styles[name]
        sizes, times = zip(*sorted(points), strict=True)
        axes.loglog(
            sizes, times, color=colour, marker=marker, label=name, linewidth=2 if name == "kgen" else 1
        )
    axes.set(xlabel="elements", ylabel="µs a call")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def plot_family(axes: Axes, rows: list[Row], styles: Styles) -> None:
    points: dict[str, list[tuple[float, int]]] = {}
    for place, row in enumerate(rows):
        for peer, speed in speeds(row).items():
            points.setdefault(peer, []).append((speed, place))
    for peer, marks in points.items():
        colour, marker = styles[peer]
        axes.plot(*zip(*marks, strict=True), linestyle="", color=colour, marker=marker, label=peer)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(left=min(0.45, axes.get_xlim()[0]), right=max(2.2, axes.get_xlim()[1]))
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows], fontsize="small")
    axes.set_ylim(len(rows) - 0.5, -0.5)
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        if any(verdict.missed for verdict in verdicts(row)):
            label.set_color("firebrick")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5))


def sizes_page(results: Results, styles: Styles) -> Figure | None:
    sweeps: dict[str, list[Row]] = {}
    for row in results["rows"]:
        if row["workload"] == SWEPT_WORKLOAD and timings(row):
            sweeps.setdefault(row["setting"], []).append(row)
    if not sweeps:
        return None
    page = Figure(figsize=(5.5 * len(sweeps), 4.5), layout="constrained")
    page.suptitle("exp of doubles")
    for k, (setting, rows) in enumerate(sweeps.items()):
        plot_sizes(page.add_subplot(1, len(sweeps), k + 1, title=SETTINGS[setting]), rows, styles)
    return page


def families_page(results: Results, styles: Styles) -> Figure | None:
    compared = {key: rows for key, rows in families(results).items() if any(map(speeds, rows))}
    if not compared:
        return None
    lines = math.ceil(len(compared) / 2)
    page = Figure(figsize=(15, 0.5 + 3.2 * lines), layout="constrained")
    page.suptitle("kgen's speed over each peer's: right of the line it is ahead. A red row misses a target.")
    for k, ((setting, family), rows) in enumerate(compared.items()):
        plot_family(page.add_subplot(lines, 2, k + 1, title=f"{SETTINGS[setting]}: {family}"), rows, styles)
    return page


def draw_all(results: Results, folder: Path) -> list[Path]:
    """Writes each page that has something to show, and returns their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    styles = peer_styles(results)
    written = []
    for name, page in (("sizes", sizes_page(results, styles)), ("families", families_page(results, styles))):
        if page:
            written.append(folder.resolve() / f"{name}.png")
            page.savefig(written[-1], dpi=110)
    return written
