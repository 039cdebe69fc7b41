"""Compares the work that a compiled op does with the work that its spec asks for.

Each length in turn is made large, and then all are. The work is too much if its ratio to the spec's count is
high and has risen with the length, which is asymptotically more work, or if that ratio is very high. Calls of
one function are too many only if they also double the op's work. Both of the spec's counts are bounds: see
operations.py.
"""

import contextlib
import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from arguments import is_setting
from arithmetic import UnspecifiedError
from batches import Batch, Case
from calls import Comparison
from counters import KINDS
from elements import Array
from library import Library, MismatchError
from modules import Toolchain, suffix_of
from operations import STEPS, CountedCall, Work
from oracle import Expected
from signature import bound_lengths, op_of, parameters_of
from syntax import Node
from trials import BATCH, SMALL, Trial, TrialMaker

LARGE = (192, 96, 48, 24)  # the first that the evaluator can afford
USUAL = 4  # the other lengths
SHRINKAGE, GROWTH = 4, 2  # at a quarter of the length, the ratio must be less than half
ALL = "all"


@dataclass(frozen=True)
class Bound:
    """A ratio may grow up to `high`, and never pass `highest`. `spare` operations are free."""

    high: float
    highest: float
    spare: int


# A costly function may be computed again by each of a few readers, or by each thread or slice.
CALLS = Bound(high=4, highest=16, spare=16)
# One operation is a few blocks of unoptimised C, and a stage has blocks of its own.
BLOCKS = Bound(high=8, highest=24, spare=2000)


def cost_of(kind: str) -> int:
    return 1 if kind == STEPS else 10


def lengths_of(spec: Node) -> list[str]:
    parameters = parameters_of(op_of(spec))
    names = bound_lengths(parameters) + [BATCH] * any(p.batched for p in parameters)
    names += [p.name for p in parameters if p.role == "value" and p.type_name == "i64"]
    return [name for name in names if not is_setting(name)]


class Probe(TrialMaker):
    """A call in which the length `varied`, or all of them, has the given size."""

    def __init__(self, spec: Node, seed: int, varied: str, size: int):
        self.varied, self.size, self.work = varied, size, Work()
        super().__init__(spec, seed, SMALL)
        self.style, self.dense, self.counted = "plain", True, None
        with np.errstate(all="ignore"):
            self.make()

    def choose_lengths(self, scale: list[int]) -> None:
        sizes = {name: self.size if self.varied in (name, ALL) else USUAL for name in lengths_of(self.spec)}
        self.trial.inputs.batch = (sizes.pop(BATCH),) if BATCH in sizes else ()
        settings = filter(is_setting, [*bound_lengths(self.parameters), *(p.name for p in self.parameters)])
        self.trial.inputs.lengths = sizes | dict.fromkeys(settings, 2)

    def evaluate(self) -> Expected:
        call = CountedCall(self.spec, self.trial.inputs)
        versions = {name: [result] for name, result in call.outputs().items()}
        self.work = call.work
        return Expected(versions, call.bad_index, call.overflowed)


def probes_of(spec: Node, seed: int) -> list[Probe]:
    names, probes = lengths_of(spec), []
    for varied in names + [ALL] * (len(names) != 1):
        for size in LARGE:
            with contextlib.suppress(UnspecifiedError):
                probes.append(Probe(spec, seed, varied, size))
                break
    return probes


class Measurement(Comparison):
    def __init__(self, library: Library, suffix: str, probe: Probe):
        super().__init__(library, suffix, probe.trial)
        self.work = probe.work
        counters = (ctypes.c_int64 * len(KINDS)).in_dll(library.c, "executed")
        ctypes.memset(counters, 0, ctypes.sizeof(counters))
        self.call_typed()
        self.executed: dict[str, int] = dict(zip(KINDS, counters, strict=True))
        library.free_all()

    def compare(self, status: int, result: Callable[[str], Array]) -> None:
        self.library.require(0 if self.trial.expected.bad_index else status)

    def allowed(self, kind: str, rule: str) -> int:
        return (self.work.written if rule == "as written" else self.work.hoisted)[kind]

    def matters(self, kind: str, rule: str) -> bool:
        """A planner rightly leaves a function in a loop where moving it would gain little."""
        asked = sum(self.allowed(other, rule) * cost_of(other) for other in KINDS)
        return (self.executed[kind] - self.allowed(kind, rule)) * cost_of(kind) > asked

    def ratio(self, kind: str, rule: str) -> float:
        spare = (BLOCKS if kind == STEPS else CALLS).spare
        return self.executed[kind] / (self.allowed(kind, rule) + spare / 4)


def first_excess(library: Library, suffix: str, probes: list[Probe]) -> str:
    measured = [(probe, Measurement(library, suffix, probe)) for probe in probes]
    for rule in ("as written", "hoisted"):
        for probe, large in measured:
            for kind in KINDS:
                bound, ratio = BLOCKS if kind == STEPS else CALLS, large.ratio(kind, rule)
                if ratio <= bound.high or not large.matters(kind, rule):
                    continue
                smaller = Probe(probe.spec, probe.trial.seed, probe.varied, probe.size // SHRINKAGE)
                small = Measurement(library, suffix, smaller)
                if ratio > min(bound.highest, GROWTH * small.ratio(kind, rule)):
                    counts = ", and ".join(
                        f"{m.executed[kind]} for {m.allowed(kind, rule)} at {p.varied} = {p.size}"
                        for p, m in ((smaller, small), (probe, large))
                    )
                    return f"more work than the spec {rule}: {kind}, {counts}"
    return ""


class WorkBatch(Batch):
    def __init__(self, tools: Toolchain, cases: list[Case], paths: list[str]):
        super().__init__(replace(tools, counts=True), cases, paths)
        self.probes: dict[int, list[Probe]] = {}

    def make_trials(self, number: int, case: Case) -> list[Trial]:
        self.probes[number] = probes_of(case.spec, case.seeds[0])
        return [probe.trial for probe in self.probes[number]]

    def fault_of(self, library: Library, number: int, path: str) -> str:
        try:
            return first_excess(library, suffix_of(number), self.probes[number])
        except MismatchError as error:
            return str(error)
