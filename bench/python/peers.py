"""Times the Python peers that are installed on the rows of a kgen_bench result, and adds them to it.

They get the same inputs as kgen, and are checked against the same expected values. Fails only if a
peer's result is wrong.
"""

import argparse
import os
import sys
from concurrent.futures import wait
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import worker
from libraries import LIBRARIES
from processes import Process, ruins_process
from results import Results, Row, is_chosen, load, row_id, save, speeds

Task = tuple[str, Row]

MAX_WORKERS = 14


def keep_to_one_thread() -> None:
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[variable] = "1"


class Worker(Process):
    def __init__(self, setting: str, timeout: int) -> None:
        super().__init__("spawn", None if setting == "cpu" else keep_to_one_thread)
        self.timeout = timeout
        self.tasks: list[Task] = []

    def measure(self, task: Task) -> dict[str, Any]:
        return self.attempt(worker.measure, *task, self.timeout)


def share_out(setting: str, tasks: list[Task], limit: int, timeout: int) -> list[Worker]:
    """Spreads the tasks that compile over the workers. The rest go to the last, which has the fewest."""
    compiling = [task for task in tasks if LIBRARIES[task[0]].compiles]
    workers = [Worker(setting, timeout) for _ in range(max(1, min(limit, len(compiling))))]
    for k, task in enumerate(sorted(compiling, key=lambda task: task[0])):
        workers[k % len(workers)].tasks.append(task)
    workers[-1].tasks += [task for task in tasks if not LIBRARIES[task[0]].compiles]
    return workers


def warm_up(workers: list[Worker]) -> None:
    """Compiles in all workers at once. What fails here is tried again, and reported, when it is timed."""
    warming = {
        each.executor.submit(worker.warm, *task, each.timeout): each
        for each in workers
        for task in each.tasks
        if LIBRARIES[task[0]].compiles
    }
    wait(warming)
    for each in {each for future, each in warming.items() if ruins_process(future.exception())}:
        each.restart()


def record(results: Results, task: Task, entry: dict[str, Any]) -> str:
    """Enters the result, and returns a summary of it."""
    name, row = task
    if "version" in entry:
        results.setdefault("versions", {})[LIBRARIES[name].package] = entry.pop("version")
    row["entries"][name] = entry
    if entry["outcome"] != "right":
        return f"{entry['outcome']}: {entry['message']}"
    return f"{entry['seconds'] * 1e6:12.2f} us" + (f"{speeds(row)[name]:8.3f}" if speeds(row) else "")


def find_tasks(results: Results, names: list[str], patterns: list[str]) -> list[Task]:
    rows = [row for row in results["rows"] if "job" in row and is_chosen(row, patterns)]
    tasks = []
    for name in names:
        library = LIBRARIES[name]
        own = [row for row in rows if library.takes(row["setting"], row["workload"])]
        if find_spec(library.package):
            tasks += [(name, row) for row in own]
        elif own:
            print(f"{name} is not installed.")
    return tasks


def peer_names(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in LIBRARIES:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(LIBRARIES)}")
    return names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON from kgen_bench, which is updated")
    parser.add_argument("patterns", nargs="*", help="choose rows, as for kgen_bench")
    parser.add_argument(
        "--peers",
        type=peer_names,
        default=list(LIBRARIES),
        metavar="LIST",
        help=f"some of {','.join(LIBRARIES)}",
    )
    parser.add_argument("--timeout", type=int, default=120, help="give up on a step after so many seconds")
    parser.add_argument(
        "--workers",
        type=int,
        default=min(MAX_WORKERS, os.cpu_count() or 1),
        help="processes that compile at once; the timing is serial",
    )
    arguments = parser.parse_intermixed_args()

    results = load(arguments.results)
    tasks = find_tasks(results, arguments.peers, arguments.patterns)
    done = 0
    for setting in dict.fromkeys(row["setting"] for _, row in tasks):
        own = [task for task in tasks if task[1]["setting"] == setting]
        workers = share_out(setting, own, arguments.workers, arguments.timeout)
        print(
            f"Warming up the {setting} peers. Each line ends with kgen's speed over the peer's.", flush=True
        )
        warm_up(workers)
        for each in workers:
            for task in each.tasks:
                done += 1
                summary = record(results, task, each.measure(task))
                print(f"[{done}/{len(tasks)}] {row_id(task[1]):42} {task[0]:13} {summary}", flush=True)
                save(results, arguments.results)
        for each in workers:
            each.executor.shutdown(wait=False)
    return any(row["entries"][name]["outcome"] == "wrong" for name, row in tasks)


if __name__ == "__main__":
    sys.exit(main())
