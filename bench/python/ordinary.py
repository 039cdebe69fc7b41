"""Times ordinary ops, called from Python, beside PyTorch and torch.compile.

It compiles the chosen ops with a build's kgen, and checks and times them and eager PyTorch in one worker
process. Then torch.compile warms up in many workers at once, which time their rows one after another. This
process never imports PyTorch, so that it outlives whatever a row does. Fails if a result is wrong or kgen
gives none.
"""

import argparse
import json
import math
import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from cmake_cache import read_cache
from ordinary_build import FAILURES, Builder, BuildError, build_extension
from ordinary_table import as_text
from processes import Process, explain
from results import (
    COMPILED,
    COPY,
    EAGER,
    RESPELT,
    Results,
    Row,
    is_chosen,
    load_one,
    row_id,
    save,
    timings,
)

COPY_TARGET, SPELLING_TARGET = 0.85, 1 / 1.25
COPY_BYTES = 2**30
STEPS = ("build", "warm", "time")
# glibc then keeps freed arrays, as the GPU's allocator does. Otherwise most of a CPU call is page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40), "MALLOC_ARENA_MAX": "1"}
STARTED = time.perf_counter()


class RowError(Exception):
    """What went wrong in a worker."""


def say(news: str) -> None:
    print(f"[{time.perf_counter() - STARTED:5.1f} s] {news}", file=sys.stderr, flush=True)


def in_worker(function: str, *arguments: Any) -> dict[str, Any]:
    try:
        entry: dict[str, Any] = getattr(import_module("ordinary_worker"), function)(*arguments)
    except Exception as error:  # Some of PyTorch's errors cannot be sent to another process.
        raise RowError(explain(error)) from None
    return entry


def job_of(row: Row) -> tuple[str, str]:
    """The same for all spellings of one job on one device."""
    return row["setting"], row["spelling_of"] or row["name"]


def choose_rows(known: list[Row], arguments: argparse.Namespace) -> list[Row]:
    """A spelling brings the row that it respells."""
    chosen = [row for row in known if is_chosen(row, arguments.patterns)]
    chosen = [row for row in chosen if not (arguments.skip and is_chosen(row, arguments.skip))]
    jobs = set(map(job_of, chosen))
    return [
        row
        | {"size": math.ceil(row["size"] / arguments.shrink), "workload": row["name"], "entries": {}}
        | {"bytes": 0, "launches": 0, "longest": 0, "most_launches": 0}
        for row in known
        if row in chosen or (row["setting"], row["name"]) in jobs
    ]


def take_saved_peers(rows: list[Row], paths: list[Path]) -> None:
    """From rows of the same name and size that ran on the same kind of device."""
    for saved in (row for path in paths for row in load_one(path)["rows"]):
        for row in rows:
            if all(row[key] == saved.get(key) for key in ("setting", "family", "name", "size", "device")):
                row["entries"] |= {
                    peer: saved["entries"][peer] for peer in (EAGER, COMPILED) if peer in timings(saved)
                }


def compare_spellings(rows: list[Row]) -> None:
    """Gives each the peers of its job, and the time of the fastest other spelling."""
    for row in rows:
        others = [other for other in rows if job_of(other) == job_of(row) and other is not row]
        for other in others:
            if not other["spelling_of"]:
                row["entries"] |= {
                    peer: other["entries"][peer] for peer in (EAGER, COMPILED) if peer in timings(other)
                }
        if times := [timings(other)["kgen"] for other in others if "kgen" in timings(other)]:
            row["entries"][RESPELT] = {"outcome": "right", "seconds": min(times)}
            row["targets"][RESPELT] = SPELLING_TARGET


class Run:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.timeout = arguments, arguments.timeout
        self.folder = arguments.build.resolve() / "bench/ordinary"
        self.process = Process("forkserver")
        found = self.process.attempt(
            in_worker, "survey", read_cache(arguments.build)["KGEN_WITH_CUDA"] == "ON"
        )
        if "message" in found:
            raise SystemExit(f"PyTorch cannot run the rows: {found['message']}")
        self.rows = choose_rows(found["rows"], arguments)
        if not self.rows:
            raise SystemExit("no row that can run here matches")
        take_saved_peers(self.rows, arguments.peers_from)
        self.results: Results = {"machine": "; ".join(found["devices"].values()), "rows": self.rows}
        self.results["versions"] = {"torch": found["version"]}
        self.samples: dict[str, list[list[float]]] = {}
        self.idle: SimpleQueue[Process] = SimpleQueue()  # each starts with its first task
        for _ in range(arguments.workers):
            self.idle.put(Process("forkserver"))

    def lacking(self, peer: str) -> list[Row]:
        wanted = [row for row in self.rows if peer in self.arguments.peers and not row["spelling_of"]]
        return [row for row in wanted if peer not in row["entries"] and (peer == EAGER or row["compiles"])]

    def record(self, row: Row, name: str, entry: dict[str, Any]) -> None:
        row["entries"][name] = entry
        if self.arguments.json:
            save(self.results, self.arguments.json)

    def build(self) -> None:
        gpu = next((row["architecture"] for row in self.rows if row["setting"] == "gpu"), None)
        builder = Builder(self.arguments.build.resolve(), self.folder, gpu, self.timeout)
        try:
            failures = build_extension(builder, {row["op"]: row["spec"] for row in self.rows})
        except BuildError as error:
            raise SystemExit(f"the extension cannot be built: {error}") from None
        say("\n".join(["Built the ops.", *(f"{name}: {why}" for name, why in failures.items())]))

    def time_kgen(self, setting: str) -> None:
        if not (self.folder / FAILURES).exists():
            raise SystemExit(f"{self.folder} has no ops: run the step 'build' first")
        failures = json.loads((self.folder / FAILURES).read_text())
        copied = math.ceil(COPY_BYTES / max(1, self.arguments.shrink))
        copy = self.process.attempt(in_worker, "copy_seconds", setting, copied, self.timeout)
        for row in (row for row in self.rows if row["setting"] == setting):
            if row["op"] in failures:
                self.record(row, "kgen", {"outcome": "failed", "message": failures[row["op"]]})
                continue
            entry = self.process.attempt(
                in_worker, "measure_kgen", row, self.folder, self.arguments.slowest, self.timeout
            )
            row |= {key: entry.pop(key, 0) for key in ("bytes", "launches")}
            if row["bytes"] and "seconds" in copy:
                row["entries"][COPY] = copy | {"seconds": copy["seconds"] * row["bytes"] / (2 * copied)}
            if row["one_pass"] and setting == "gpu":
                row["targets"][COPY] = COPY_TARGET
            self.record(row, "kgen", entry)
        say(f"Timed kgen on the {setting}.")

    def time_eager(self, setting: str) -> None:
        """Also on the rows whose results torch.compile's are to be compared with."""
        lacking = self.lacking(EAGER) + self.lacking(COMPILED)
        for row in [row for row in self.rows if row["setting"] == setting and row in lacking]:
            entry = self.process.attempt(in_worker, "measure_eager", row, self.timeout)
            self.samples[row_id(row)] = entry.pop("sample", [])
            self.record(row, EAGER, entry)
        say(f"Timed {EAGER} on the {setting}.")

    def profile(self) -> None:
        """This follows the timing in that process, since the profiler makes later launches slower."""
        for row in (row for row in self.rows if row["setting"] == "gpu" and "kgen" in timings(row)):
            entry = self.process.attempt(in_worker, "profile_kgen", row, self.folder, self.timeout)
            if "kernels" not in entry:
                say(f"{row_id(row)} cannot be profiled: {entry['message']}")
            row["kernels"] = entry.get("kernels", [])
        say("Profiled kgen.")

    def warm(self, rows: list[Row]) -> list[tuple[Row, Process]]:
        """Returns the rows that compiled, each with the worker that holds its code."""

        def warm_one(row: Row) -> tuple[Row, Process]:
            process = self.idle.get()
            if failure := process.attempt(in_worker, "warm", row, self.timeout):
                say(f"{row_id(row)}, {COMPILED}: {failure['message']}")
                row["entries"][COMPILED] = failure
            self.idle.put(process)
            return row, process

        with ThreadPoolExecutor(self.arguments.workers) as pool:
            warmed = list(pool.map(warm_one, rows))
        say(f"Warmed up {COMPILED} on {len(rows)} rows.")
        return [(row, process) for row, process in warmed if COMPILED not in row["entries"]]

    def time_compiled(self, setting: str) -> None:
        for row, process in self.warm([row for row in self.lacking(COMPILED) if row["setting"] == setting]):
            sample = self.samples[row_id(row)]
            self.record(
                row, COMPILED, process.attempt(in_worker, "measure_compiled", row, sample, self.timeout)
            )
        say(f"Timed {COMPILED} on the {setting}.")

    def time_all(self) -> None:
        """An interrupted run still reports the rows that it has."""
        try:
            for setting in dict.fromkeys(row["setting"] for row in self.rows):
                self.time_kgen(setting)
                self.time_eager(setting)
                if setting == "gpu" and self.arguments.kernels:
                    self.profile()
                self.time_compiled(setting)
        finally:
            self.results["rows"] = [row for row in self.rows if "kgen" in row["entries"]]
            compare_spellings(self.results["rows"])
            if self.arguments.json:
                save(self.results, self.arguments.json)
            print(as_text(self.results), flush=True)


def some_of(*names: str) -> Any:
    def parse(text: str) -> list[str]:
        chosen = list(filter(None, text.split(",")))
        if unknown := set(chosen) - set(names):
            raise argparse.ArgumentTypeError(f"'{unknown.pop()}' is not one of {', '.join(names)}")
        return chosen

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="a build folder with the targets kgen and kgen_runtime built")
    add("patterns", nargs="*", help="choose rows, as for kgen_bench")
    add("--skip", action="append", metavar="PATTERN", help="leave these rows out")
    add("--json", type=Path, metavar="FILE", help="write the results, for report.py and --peers-from")
    add(
        "--peers",
        type=some_of(EAGER, COMPILED),
        default=[EAGER, COMPILED],
        metavar="LIST",
        help="time only these",
    )
    add(
        "--peers-from",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="take peers' times from there",
    )
    add("--kernels", action="store_true", help="list the time of each of kgen's kernels on the GPU")
    add(
        "--steps",
        type=some_of(*STEPS),
        default=list(STEPS),
        metavar="LIST",
        help=f"some of {','.join(STEPS)}",
    )
    add("--shrink", type=float, default=1, metavar="N", help="divide each row's size by N")
    add(
        "--slowest",
        type=float,
        default=10,
        metavar="SECONDS",
        help="give up on a call of kgen's after so long",
    )
    add("--timeout", type=int, default=120, metavar="SECONDS", help="give up on any other step after so long")
    add(
        "--workers",
        type=int,
        default=os.cpu_count(),
        metavar="N",
        help=f"processes in which {COMPILED} warms up",
    )
    return parser.parse_intermixed_args()


def main() -> int:
    arguments = parse_arguments()
    if not find_spec("torch"):
        print("PyTorch is not installed.")
        if arguments.json:
            save({"rows": []}, arguments.json)
        return 0
    os.environ |= KEEP_MEMORY | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
    multiprocessing.set_forkserver_preload(["torch"])  # so that a new worker is ready at once
    run = Run(arguments)
    if "build" in arguments.steps:
        run.build()
    if "time" in arguments.steps:
        run.time_all()
    elif "warm" in arguments.steps:
        run.warm(run.lacking(COMPILED))
    entries = [(name, entry["outcome"]) for row in run.rows for name, entry in row["entries"].items()]
    return any(outcome == "wrong" or (name == "kgen" and outcome != "right") for name, outcome in entries)


if __name__ == "__main__":
    sys.exit(main())
