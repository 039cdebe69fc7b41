"""Runs random ops, or those in given files, and compares kgen's results with an independent evaluator's."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import numpy as np
from batches import PATHS, Batch, Case, Outcome
from constants import with_constants
from modules import load_toolchain
from random_algorithms import Algorithm, Attending, Chained, Tiled
from random_files import File
from random_reuse import Reuse
from shrink import shrink, without_unused
from signature import op_of
from syntax import Node, parse, show
from work import WorkBatch

SKIPPED = 77
WRITERS: dict[str, Callable[[int], File | Algorithm | Reuse]] = {
    "expressions": File,
    "algorithms": Algorithm,
    "contractions": Tiled,
    "chains": Chained,
    "softmaxes": Attending,
    "reuse": Reuse,
}


def cases_in(path: Path) -> list[Case]:
    items = parse(path.read_text()).kids
    ops = [item for item in items if item.kind in ("op", "attribute")]
    others = [item for item in items if item not in ops]
    return [
        Case(f"{path.name}: {op_of(op).text}", without_unused(Node("file", "", (*others, op))), range(3))
        for op in ops
    ]


def run_batch(batch: Batch, shrinks: bool) -> Outcome:
    outcome = batch.run()
    for finding in outcome.findings:
        finding = shrink(batch, finding) if shrinks and finding.path != "oracle" else finding
        print(
            f"== {finding.case.name}, {finding.path}: {finding.text}\n{show(finding.case.spec)}", flush=True
        )
    return outcome


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("toolchain", type=Path, help="tests/random/toolchain.json in a build folder")
    add("--ops", type=int, default=0, help="how many random ops of each kind to run")
    add("--seed", type=int, default=0, help="the first op's seed; the others follow it")
    add("--kinds", nargs="+", choices=WRITERS, default=list(WRITERS), help="of random op; default: each")
    add("--specialize", type=float, default=0.15, metavar="SHARE", help="of random ops that get @specialize")
    add("--work", action="store_true", help="count the reference path's operations, and compare no results")
    add("--specs", type=Path, nargs="+", default=[], help="files whose ops to run")
    add("--paths", nargs="*", choices=PATHS, default=list(PATHS)[:5], help="default: every CPU path")
    add("--optimise", default="0", choices=list("0123"), help="the host compiler's level")
    add("--traps", action="store_true", help="stop at undefined behaviour in generated code")
    add("--cc", help="another C compiler")
    add(
        "--also-compile",
        nargs="+",
        default=[],
        metavar="COMPILER",
        help="seek warnings with these, such as clang or nvcc",
    )
    add("--shrink", action="store_true", help="cut each failing spec down")
    add("--module-size", type=int, default=25, help="ops that are compiled together")
    add("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.paths = ["reference"] if options.work else options.paths  # no other path calls libm
    return options


def missing(paths: list[str]) -> str:
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        return "the evaluator needs NumPy 2"
    if "gpu" in paths and subprocess.run("nvidia-smi -L", shell=True, capture_output=True).returncode:
        return "no GPU"
    return ""


def main() -> int:
    options = parse_arguments()
    if reason := missing(options.paths):
        print(f"skipped: {reason}")
        return SKIPPED
    settings = {
        "optimise": f"-O{options.optimise}",
        "traps": options.traps,
        "also_compile": tuple(options.also_compile),
    }
    tools = load_toolchain(options.toolchain, **settings, **({"cc": options.cc} if options.cc else {}))
    cases = [case for path in options.specs for case in cases_in(path)]
    cases += [
        Case(
            f"{kind}, seed {seed}",
            with_constants(parse(WRITERS[kind](seed).write()), seed, options.specialize),
            range(seed, seed + 1),
        )
        for kind in options.kinds
        for seed in range(options.seed, options.seed + options.ops)
    ]
    total, batch_type = Outcome(), WorkBatch if options.work else Batch
    with ProcessPoolExecutor(options.jobs) as pool:
        modules = [cases[at : at + options.module_size] for at in range(0, len(cases), options.module_size)]
        jobs = [
            pool.submit(run_batch, batch_type(tools, module, options.paths), options.shrink)
            for module in modules
        ]
        for job in as_completed(jobs):
            total.add(job.result())
            print(f"so far: {dict(total.ops)}", file=sys.stderr)
    for path in options.paths:
        print(f"{path}: {total.ops[path]} ops, {total.calls[path]} calls")
    print(f"Of {len(cases)} ops, {len(total.findings)} failed and {total.declined} passed a limit of kgen's.")
    return 1 if total.findings or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
