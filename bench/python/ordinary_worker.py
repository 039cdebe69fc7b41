"""What a worker process of ordinary.py does with one row: make its inputs, check its results, and time it.

kgen's results are compared whole with eager PyTorch's. torch.compile runs in other processes, and is compared
with a sample of them.
"""

import math
import os
import platform
import re
import signal
import sys
import time
import warnings
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from libraries import Call, Library
from ops import FAMILIES
from ops.op import Data, Function, Op, Tensor
from ordinary_build import EXTENSION
from results import BEST_PEER, COMPILED, EAGER, Row
from worker import ROUNDS, opened, timed_entry

Entry = dict[str, Any]

# The error allowed, as a share of an element's magnitude plus the array's mean magnitude.
TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-4, torch.float16: 2**-9, torch.bfloat16: 2**-6}
PEER_TOLERANCE = 0.05  # between the peers, which need only be shown to do the same job
SAMPLES, EXPECTED_SAMPLES = 256, 2**18
ENTRY_SECONDS = 0.2  # slow calls get fewer rounds, so as to take about this long
IDLE_SECONDS = 0.03  # OpenMP's threads spin for a while after PyTorch's work, on the cores that kgen needs

warnings.filterwarnings(
    "ignore", "Sparse CSR tensor support is in beta|TensorFloat32 tensor cores|.*Profiler clears"
)
torch.backends.cudnn.allow_tf32 = False  # for products it is off already


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {torch.get_num_threads()} threads"


def survey(with_cuda: bool) -> dict[str, Any]:
    """The devices here, and every row that they can run."""
    devices, architectures = {}, {}
    if with_cuda and torch.cuda.is_available():
        devices["gpu"] = torch.cuda.get_device_name()
        architectures["gpu"] = "".join(map(str, torch.cuda.get_device_capability())).replace("90", "90a")
    devices["cpu"] = processor()
    rows = [
        {"setting": setting, "family": family, "name": op.name, "size": size, "device": device}
        | {"one_pass": op.one_pass, "compiles": op.compiles, "spelling_of": op.spelling_of}
        | {"architecture": architectures.get(setting), "op": op.op or op.name, "spec": op.spec or family}
        | {"targets": {BEST_PEER: op.targets[setting == "cpu"]}}
        for setting, device in devices.items()
        for family, ops in FAMILIES.items()
        for op in ops
        if (size := getattr(op, setting))
    ]
    return {"devices": devices, "version": str(torch.__version__), "rows": rows}


def spread_positions(array: Tensor, count: int) -> Tensor:
    """Row-major positions at steps of the golden ratio, which line up with no row or tile."""
    steps = torch.arange(min(count, array.numel()), dtype=torch.float64, device=array.device)
    return (steps * ((math.sqrt(5) - 1) / 2) % 1 * array.numel()).long()


def sampled(array: Tensor, count: int = SAMPLES) -> Tensor:
    return array.reshape(-1)[spread_positions(array, count)]


def difference(op: Op, got: Tensor, wanted: Tensor) -> str | None:
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return f"it is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    got, wanted = got.reshape(-1), wanted.reshape(-1)
    if wanted.is_floating_point():
        share = max(op.tolerance, TOLERANCES[wanted.dtype])
        typical = sampled(wanted, 4096).double().nan_to_num(0, 0, 0).abs().mean().item()
        # The quick test passes nearly all, and leaves infinities and NaNs to the slower one.
        suspects = (~((got - wanted).abs_() < wanted.abs().add_(typical).mul_(share))).nonzero()[:, 0]
        close = torch.isclose(got[suspects], wanted[suspects], share, share * typical, equal_nan=True)
        bad = suspects[~close]
    else:
        bad = ((got.long() - wanted).abs() > op.tolerance if op.tolerance else got != wanted).nonzero()[:, 0]
    if len(bad) <= math.ceil(op.outliers * len(wanted)):
        return None
    first = int(bad[0])
    example = f"element {first} is {got[first].item()}, not {wanted[first].item()}"
    return f"{len(bad)} of {len(wanted)} differ; {example}"


def fault_in(op: Op, got: list[Tensor], wanted: list[Tensor]) -> str | None:
    if len(got) != len(wanted):
        return f"there are {len(got)} results, not {len(wanted)}"
    faults = (difference(op, *pair) for pair in zip(got, wanted, strict=True))
    return next((f"result {k}: {fault}" for k, fault in enumerate(faults) if fault), None)


class Job:
    """A row's inputs. Every process makes the same ones."""

    def __init__(self, row: Row, library: Library) -> None:
        self.library, self.device = library, "cuda" if row["setting"] == "gpu" else "cpu"
        self.op = next(op for op in FAMILIES[row["family"]] if op.name == row["name"])
        self.arguments = self.op.inputs(Data(self.device), row["size"])

    def first_call(self, function: Function) -> tuple[list[Tensor], Call]:
        """Its results, and the call for further use. It updates copies of the inputs."""
        arguments = [value.clone() if k in self.op.inout else value for k, value in enumerate(self.arguments)]
        returned = function(*arguments)
        self.library.wait()
        outputs = [] if returned is None else list(returned) if isinstance(returned, tuple) else [returned]
        outputs = [torch.view_as_real(output) if output.is_complex() else output for output in outputs]
        return outputs + [arguments[k] for k in self.op.inout], partial(function, *arguments)

    def timed(self, call: Call) -> Entry:
        start = time.perf_counter()
        call()
        self.library.wait()
        rounds = int(ENTRY_SECONDS / (time.perf_counter() - start))
        return timed_entry(self.library, call, max(2, min(ROUNDS, rounds)))

    def least_bytes(self, results: list[Tensor]) -> int:
        if self.op.least_bytes:
            return int(self.op.least_bytes(*self.arguments))
        return sum(value.nbytes for value in (*self.arguments, *results) if torch.is_tensor(value))

    def kgen(self, folder: Path) -> tuple[Function, Any]:
        """The op, and the namespace `kgen`."""
        sys.path.insert(0, os.fspath(folder))
        extension = import_module(EXTENSION)
        name = self.op.op or self.op.name
        module = getattr(extension, name)
        return partial(self.op.call, module if callable(module) else getattr(module, name)), extension.kgen


def copy_seconds(setting: str, size: int, timeout: int) -> Entry:
    with opened(EAGER, {"setting": setting}, timeout) as library:
        source = library.empty(size // 4, "f32").fill_(1)
        return timed_entry(library, partial(torch.zeros_like(source).copy_, source))


def measure_eager(row: Row, timeout: int) -> Entry:
    """With a sample of its results, unless no other peer can give the same."""
    with opened(EAGER, row, timeout) as library:
        job = Job(row, library)
        results, call = job.first_call(job.op.peer)
        sample = [] if job.op.expected else [sampled(result).tolist() for result in results]
        del results
        return job.timed(call) | {"sample": sample}


def measure_kgen(row: Row, folder: Path, slowest: float, timeout: int) -> Entry:
    """With the row's bytes and launches."""
    with opened(EAGER, row, timeout) as library:
        job = Job(row, library)
        op, (function, kgen) = job.op, job.kgen(folder)
        launches = -kgen.stats(job.device)["launches"]
        left, _ = signal.setitimer(signal.ITIMER_REAL, slowest)
        got, call = job.first_call(function)
        signal.setitimer(signal.ITIMER_REAL, left)
        launches += kgen.stats(job.device)["launches"]
        counts = {"bytes": job.least_bytes(got), "launches": launches}
        if op.expected:
            wanted = [op.expected(spread_positions(got[0], EXPECTED_SAMPLES), *job.arguments)]
            got = [sampled(got[0], EXPECTED_SAMPLES)]
        else:
            wanted = job.first_call(op.reference or op.peer)[0]
        if fault := fault_in(op, got, wanted):
            return counts | {"outcome": "wrong", "message": fault}
        del got, wanted
        time.sleep(IDLE_SECONDS if job.device == "cpu" else 0)
        return counts | job.timed(call)


def profile_kgen(row: Row, folder: Path, timeout: int) -> Entry:
    """The name and seconds of each kernel and copy of one call on the GPU."""
    with opened(EAGER, row, timeout) as library:
        job = Job(row, library)
        _, call = job.first_call(job.kgen(folder)[0])
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            call()
            library.wait()
        events = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
        events.sort(key=lambda event: event.time_range.start)
        return {"kernels": [(event.name, event.time_range.elapsed_us() / 1e6) for event in events]}


def compiled_call(job: Job) -> tuple[list[Tensor], Call]:
    """The first call in a process compiles, or loads from inductor's cache."""
    return job.first_call(torch.compile(job.op.compiled or job.op.peer, dynamic=False, fullgraph=True))


def warm(row: Row, timeout: int) -> Entry:
    with opened(COMPILED, row, timeout) as library:
        compiled_call(Job(row, library))
    return {}


def measure_compiled(row: Row, sample: list[list[float]], timeout: int) -> Entry:
    with opened(COMPILED, row, timeout) as library:
        job = Job(row, library)
        results, call = compiled_call(job)
        got = [sampled(result) for result in results[: len(sample)]]  # it may return what the op updates
        wanted = [mine.new_tensor(values) for mine, values in zip(got, sample, strict=True)]
        if fault := fault_in(replace(job.op, tolerance=max(job.op.tolerance, PEER_TOLERANCE)), got, wanted):
            return {"outcome": "wrong", "message": fault}
        del results
        return job.timed(call)
