"""Compares kgen's time on each row between two builds of kgen_bench, and fails if a row is clearly slower.

    compare_builds.py old/bench/kgen_bench new/bench/kgen_bench --passes 9 cpu/reductions gpu/small

Times differ between processes, and drift with the machine's load, by more than most changes do. So each pass
runs the old build, the new build and the old build again, in an order that rotates. A row's figure is the
median of its ratios within the passes, with a 95% bootstrap interval. The second run of the old build is the
control: it shows what ratio the noise alone gives.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from results import load_one, row_id, timings

ALLOWED_RATIO = 1.03
RESAMPLES = 2000

Pass = dict[str, float]  # seconds a call, by row


@dataclass
class Ratio:
    median: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.3f} ({self.low:.2f} to {self.high:.2f})"


def run_pass(program: Path, arguments: list[str]) -> Pass:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.json"
        command = [str(program.absolute()), "--json", str(path), "--peers", "", *arguments]
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        except OSError as error:
            raise SystemExit(f"{program}: {error.strerror}") from None
        if done.returncode:
            raise SystemExit(f"{done.stdout}{done.stderr}{program} failed")
        return {row_id(row): timings(row)["kgen"] for row in load_one(path)["rows"] if "kgen" in timings(row)}


def paired_ratio(row: str, passes: list[Pass], baseline: list[Pass]) -> Ratio:
    ratios = [own[row] / base[row] for own, base in zip(passes, baseline, strict=True)]
    generator = random.Random(0)
    medians = [statistics.median(generator.choices(ratios, k=len(ratios))) for _ in range(RESAMPLES)]
    cuts = statistics.quantiles(medians, n=40)
    return Ratio(statistics.median(ratios), cuts[0], cuts[-1])


def print_table(old: list[Pass], new: list[Pass], control: list[Pass]) -> int:
    """Prints the rows that every pass has, and returns how many of them are clearly slower."""
    print("| Row | Old, µs | New, µs | New over old | Old over old | |\n|---|--:|--:|--:|--:|---|")
    slower_rows = 0
    for row in old[0]:
        if not all(row in one for one in old + new + control):
            continue
        change, noise = paired_ratio(row, new, old), paired_ratio(row, control, old)
        slower = min(change.low, paired_ratio(row, new, control).low) > ALLOWED_RATIO
        slower_rows += slower
        before, after = (1e6 * statistics.median(one[row] for one in passes) for passes in (old, new))
        print(f"| {row} | {before:.3f} | {after:.3f} | {change} | {noise} | {'SLOWER' if slower else ''} |")
    return slower_rows


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", type=Path, help="the kgen_bench to compare with")
    parser.add_argument("new", type=Path, help="the kgen_bench under test")
    parser.add_argument("patterns", nargs="*", help="the rows, as for kgen_bench; by default all")
    parser.add_argument("--passes", type=int, default=9, help="how many times to run each build (9)")
    parser.add_argument("--rounds", type=int, default=3, help="as for kgen_bench (3)")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="as for kgen_bench")
    options = parser.parse_intermixed_args()
    if options.passes < 3:
        parser.error("an interval needs at least 3 passes")

    arguments = [
        f"--rounds={options.rounds}",
        *(f"--skip={skip}" for skip in options.skip),
        *options.patterns,
    ]
    programs = [options.old, options.new, options.old]
    passes: list[list[Pass]] = [[] for _ in programs]
    for first in range(options.passes):
        for step in range(len(programs)):
            k = (first + step) % len(programs)
            passes[k].append(run_pass(programs[k], arguments))
    return 1 if print_table(*passes) else 0


if __name__ == "__main__":
    raise SystemExit(main())
