"""What a worker process does with one row and one library. The method is that of harness/measure.c."""

import math
import signal
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from libraries import LIBRARIES, Call, Library
from noise import make_input
from results import Row

GPU_ROUND_SECONDS, CPU_ROUND_SECONDS = 0.006, 0.02
ROUNDS, SLOW_ROUNDS, SLOW_CALL_SECONDS = 7, 3, 0.25
# On the CPU, inputs are made in pieces that stay in cache and are too small for PyTorch to share out.
GPU_CHUNK, CPU_CHUNK = 1 << 24, 32000


def bind(library: Library, row: Row) -> Call:
    chunk = GPU_CHUNK if row["setting"] == "gpu" else CPU_CHUNK
    inputs = [
        make_input(library, k + 1, described, chunk) for k, described in enumerate(row["job"]["inputs"])
    ]
    return library.bind(row["workload"], inputs)


def time_calls(library: Library, call: Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    library.wait()
    return (time.perf_counter() - start) / calls


def time_rounds(library: Library, call: Call, most: int) -> list[float]:
    length = GPU_ROUND_SECONDS if library.setting == "gpu" else CPU_ROUND_SECONDS
    calls = 1
    while (seconds := time_calls(library, call, calls)) * calls < length / 4:
        calls *= 4
    rounds = min(most, SLOW_ROUNDS) if seconds > SLOW_CALL_SECONDS else most
    return [time_calls(library, call, math.ceil(length / seconds)) for _ in range(rounds)]


def timed_entry(library: Library, call: Call, rounds: int = ROUNDS) -> dict[str, Any]:
    low, median, high = statistics.quantiles(time_rounds(library, call, rounds), method="inclusive")
    return {"outcome": "right", "seconds": median, "spread": (high - low) / median}


def fault_in(library: Library, result: Any, job: dict[str, Any]) -> str | None:
    """Compares the result with the values that kgen_bench worked out on the host."""
    if isinstance(result, tuple):
        result = result[0]
    if math.prod(result.shape) != job["elements"]:
        return f"it has {math.prod(result.shape)} elements, not {job['elements']}"
    positions = job["positions"] if job["elements"] else []
    for position, got, wanted in zip(positions, library.pick(result, positions), job["values"], strict=False):
        if not abs(got - wanted) <= job["absolute"] + job["relative"] * abs(wanted):
            return f"element {position} is {got!r}, not {wanted!r}"
    return None


def check_and_time(library: Library, row: Row) -> dict[str, Any]:
    call = bind(library, row)
    fault = fault_in(library, call(), row["job"])
    if fault:
        return {"outcome": "wrong", "message": fault}
    return timed_entry(library, call)


@contextmanager
def opened(name: str, row: Row, timeout: int) -> Iterator[Library]:
    """The library, for one step. If that hangs, SIGALRM ends the process."""
    signal.alarm(timeout)
    try:
        library = LIBRARIES[name](row["setting"])
        try:
            yield library
        finally:
            library.release()
    finally:
        signal.alarm(0)


def warm(name: str, row: Row, timeout: int) -> None:
    """Leaves the row's compiled code in this process."""
    with opened(name, row, timeout) as library:
        fault_in(library, bind(library, row)(), row["job"])


def measure(name: str, row: Row, timeout: int) -> dict[str, Any]:
    """The library's entry for the row."""
    with opened(name, row, timeout) as library:
        return check_and_time(library, row) | {"version": str(import_module(library.package).__version__)}
