"""Measures what kgen costs before the first call, and adds it to a kgen_bench result.

That is kgen's own time, the compile time and size of its code, and the time from the start of a process
to its first result, beside the compilers that work at run time. Fails if a step of kgen's does, or if a
result is wrong.
"""

import argparse
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cmake_cache import c_flags, read_cache
from results import load, save
from tables import amount, duration

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TYPICAL_SPEC, TEN_MAPS = ROOT / "examples/lidar/cloud.kspec", ROOT / "bench/specs/ten_maps.kspec"
MAX_KGEN_SECONDS, MAX_NVCC_SECONDS = 0.05, 15
CACHES = (
    "NUMBA_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUDA_CACHE_PATH",
)
REPEATS, QUICK_SECONDS, TIMEOUT_SECONDS = 7, 0.25, 300
CORES_TO_OVERLAP = 8  # with so many, the compilers run beside the rest

Command = Sequence[str | Path]
Figure = dict[str, Any]


def figure_of(name: str, value: float, unit: str, limit: float | None = None) -> Figure:
    print(f"{name:62} {amount(value, unit)}", flush=True)
    return {"name": name, "value": value, "unit": unit, "most": limit}


def run_timed(command: Command) -> tuple[float, float]:
    """The seconds that pass, and those of the processor, children included."""
    start = time.perf_counter()
    with subprocess.Popen(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def repeated(spec: str, times: int) -> str:
    """Each copy has items of its own, so that kgen can share nothing between them."""
    names = "|".join(re.findall(r"^(?:op|fn|struct|const) (\w+)", spec, re.MULTILINE))
    return "".join(re.sub(rf"\b({names})\b", rf"\1_{k}", spec) for k in range(times))


def generating(kgen: Path, folder: Path) -> list[Figure]:
    usual, longer = TYPICAL_SPEC.read_text(), folder / "longer.kspec"
    longer.write_text(repeated(usual, 10))
    once, tenfold = (
        statistics.median(run_timed([kgen, "-o", folder / f"run{k}", spec])[0] for k in range(REPEATS))
        for spec in (TYPICAL_SPEC, longer)
    )
    return [
        figure_of(f"kgen on the lidar example, {len(usual.splitlines())} lines", once, "s", MAX_KGEN_SECONDS),
        figure_of("kgen on ten times that", tenfold, "s", 10 * MAX_KGEN_SECONDS),
        figure_of("The second time over the first", tenfold / once, "x", 10),
    ]


def compiling(kgen: Path, folder: Path, arguments: argparse.Namespace) -> list[Figure]:
    run_timed([kgen, "-o", folder, TEN_MAPS])
    compilers = [("C", arguments.cc, "c", c_flags(read_cache(arguments.build)), None)]
    cuda = (
        f"nvcc for {arguments.arch}",
        arguments.nvcc,
        "cu",
        ["-O3", "-std=c++17", f"-arch={arguments.arch}"],
    )
    figures = []
    for name, program, suffix, flags, limit in [*compilers, (*cuda, MAX_NVCC_SECONDS)]:
        if not shutil.which(program):
            print(f"{program} is not installed.", flush=True)
            continue
        source, code = folder / f"ten_maps.kg.{suffix}", folder / f"{suffix}.o"
        includes = [f"-I{ROOT / layer}/include" for layer in ("platform", "runtime", "kernels")]
        _, seconds = run_timed([program, *flags, *includes, "-c", source, "-o", code])
        figures.append(figure_of(f"Ten two-type maps, {name}: compile time on one core", seconds, "s", limit))
        figures.append(figure_of(f"Ten two-type maps, {name}: object file", code.stat().st_size, "B"))
    return figures


class StartError(Exception):
    """A program gave no result."""


def time_to_result(command: Command, environment: dict[str, str]) -> float:
    """Up to the line with the result; what the process does to end is not counted."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors) as process:
            watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
            watchdog.start()
            line = process.stdout.readline() if process.stdout else b""
            seconds = time.perf_counter() - start
            process.communicate()
            watchdog.cancel()
        if not line:
            errors.seek(0)
            raise StartError((errors.read().strip() or "it crashed or timed out").splitlines()[-1][:240])
    if not math.isclose(float(line), math.e, rel_tol=1e-15):
        raise SystemExit(f"{' '.join(map(str, command))} gave {float(line)} for exp(1)")
    return seconds


def starters(build: Path, has_gpu: bool) -> Iterator[tuple[str, str, Command]]:
    """A name, a device and a command. torch.compile is so slow to start that it runs on one device only."""
    script: Command = [sys.executable, HERE / "first_result.py"]
    for device in ["gpu", "cpu"] if has_gpu else ["cpu"]:
        yield "kgen, C", device, [build / "bench/first_result", device]
        if (build / "bench/vec.abi3.so").exists() and find_spec("numpy"):
            yield "kgen, Python", device, [*script, "kgen", device]
        peers = {"CuPy": "cupy"} if device == "gpu" else {"numba": "numba"}
        if device == "gpu" or not has_gpu:
            peers["torch.compile"] = "torch"
        for name, package in peers.items():
            if find_spec(package):
                yield name, device, [*script, package, device]
            else:
                print(f"{name} is not installed.", flush=True)


def starting(build: Path, folder: Path, has_gpu: bool) -> Iterator[Figure]:
    """Cold means that the compilers' caches are empty. The system's cache of files is left as it is."""
    for k, (name, device, command) in enumerate(starters(build, has_gpu)):
        environment = os.environ | {variable: str(folder / f"cache{k}" / variable) for variable in CACHES}
        paths = [str(build / "bench"), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        try:
            cold, *warm = (time_to_result(command, environment) for _ in range(2))
            if warm[0] < QUICK_SECONDS:
                warm += [time_to_result(command, environment) for _ in range(REPEATS - 1)]
        except StartError as error:
            if name.startswith("kgen"):
                raise SystemExit(f"{name}, {device}: {error}") from None
            print(f"{name}, {device}: failed: {error}", flush=True)
            continue
        usual = statistics.median(warm)
        print(
            f"{f'First result: {name}, {device}':62} {duration(cold)} cold, {duration(usual)} warm",
            flush=True,
        )
        yield {"name": name, "device": device, "cold": cold, "warm": usual}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON from kgen_bench, which is updated")
    parser.add_argument("build", type=Path, help="the build folder, with gen/kgen and bench/first_result")
    parser.add_argument("--cc", default="cc", help="the C compiler")
    parser.add_argument("--nvcc", default=shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
    parser.add_argument("--arch", default="sm_90", help="the one GPU architecture to compile for")
    arguments = parser.parse_args()

    results, build = load(arguments.results), arguments.build.resolve()
    for program in (kgen := build / "gen/kgen", build / "bench/first_result"):
        if not program.exists():
            raise SystemExit(f"{program} is missing: build the target kgen_bench")
    has_gpu = any(row["setting"] == "gpu" for row in results["rows"])
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as beside:
        folder = Path(name)
        figures = generating(kgen, folder)
        compiled = beside.submit(compiling, kgen, folder, arguments)
        if (os.cpu_count() or 1) < CORES_TO_OVERLAP:
            compiled.result()
        results["starts"] = []
        for start in starting(build, folder, has_gpu):
            results["starts"].append(start)
            save(results, arguments.results)
        results["build"] = figures + compiled.result()
    save(results, arguments.results)


if __name__ == "__main__":
    main()
