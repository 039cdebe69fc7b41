"""Takes a batch of cases through kgen, the compilers and each path, and gathers what fails."""

import multiprocessing
import os
import re
import tempfile
import traceback
from collections import Counter
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from calls import first_fault
from library import Library
from modules import BuildError, Toolchain, build, check_spec, suffix_of
from syntax import Node
from trials import Trial, trials_of

PATHS = {
    "reference": {"KG_REFERENCE": "1"},
    "baseline": {"KG_ISA": "baseline", "OMP_NUM_THREADS": "3"},
    "avx2": {"KG_ISA": "avx2", "OMP_NUM_THREADS": "2"},
    "avx512": {"KG_ISA": "avx512", "OMP_NUM_THREADS": "4"},
    "slices": {"KG_TINY_SLICES": "1", "OMP_NUM_THREADS": "2"},
    "sim": {},
    "gpu": {},
}
SECONDS_FOR_A_CASE = 300
LARGEST_SIMULATED = 12_000
# Specs that kgen says it cannot plan, and lengths of i32 that it cannot prove equal to the same ones in i64.
KNOWN_LIMITS = r"needs an array for each|has shape (\[.*\]), but this has shape \1"
# What the evaluator raises on a spec outside the part of the language that it knows.
ORACLE_ERRORS = (TypeError, ValueError, KeyError, IndexError, AttributeError, OverflowError)


def runs_here(path: str) -> bool:
    """The runtime falls back from a path that the CPU lacks, and such runs should not be counted."""
    flag = {"avx2": "avx2", "avx512": "avx512bw"}.get(path)
    info = Path("/proc/cpuinfo")
    return not flag or (info.exists() and flag in info.read_text().split())


@dataclass
class Case:
    name: str
    spec: Node
    seeds: range


@dataclass
class Finding:
    case: Case
    path: str  # or "build" or "oracle"
    text: str

    @property
    def kind(self) -> str:
        """What a smaller spec must also show to count as the same fault."""
        headline = self.text.partition("\n")[0]
        return (
            re.sub(r"'[^']*'|\"[^\"]*\"|\d+", "", headline)
            if self.path == "build"
            else headline.partition(":")[0]
        )


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    ops: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)
    declined: int = 0

    def add(self, other: "Outcome") -> None:
        self.findings += other.findings
        self.ops += other.ops
        self.calls += other.calls
        self.declined += other.declined


class Batch:
    def __init__(self, tools: Toolchain, cases: list[Case], paths: list[str]):
        self.tools, self.cases, self.paths = tools, cases, paths
        self.runtime = next((device for device in ("gpu", "sim") if device in paths), "cpu")
        self.outcome = Outcome()
        self.trials: dict[int, list[Trial]] = {}

    def run(self) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="kgen-random-") as folder:
            for number, case in enumerate(self.cases):
                try:
                    check_spec(self.tools, case.spec, Path(folder))
                    self.trials[number] = self.make_trials(number, case)
                except BuildError as error:
                    if re.search(KNOWN_LIMITS, str(error)):
                        self.outcome.declined += 1
                    else:
                        self.outcome.findings.append(Finding(case, "build", str(error)))
                except ORACLE_ERRORS:
                    self.outcome.findings.append(Finding(case, "oracle", traceback.format_exc(limit=-3)))
            self.build_and_call(list(self.trials), Path(folder))
        return self.outcome

    def make_trials(self, number: int, case: Case) -> list[Trial]:
        return [trial for seed in case.seeds for trial in trials_of(case.spec, seed)]

    def fault_of(self, library: Library, number: int, path: str) -> str:
        return first_fault(library, suffix_of(number), self.trials_for(number, path))

    def build_and_call(self, numbers: list[int], folder: Path) -> None:
        """Bisects a module that does not build, until the failing cases are isolated."""
        if not numbers:
            return
        try:
            built = build(self.tools, {k: self.cases[k].spec for k in numbers}, self.runtime, folder)
        except BuildError as error:
            if len(numbers) == 1:
                self.outcome.findings.append(Finding(self.cases[numbers[0]], "build", str(error)))
                return
            named = [k for k in numbers if re.search(rf"{suffix_of(k)}(?!\d)", str(error))]
            suspects = named[:1] or numbers[: len(numbers) // 2]
            self.build_and_call(suspects, folder)
            self.build_and_call([k for k in numbers if k not in suspects], folder)
            return
        for path in filter(runs_here, self.paths):
            failed = [finding.case for finding in self.outcome.findings]
            waiting = [k for k in numbers if self.trials[k] and self.cases[k] not in failed]
            while waiting:
                self.call_in_child(built, path, waiting)

    def trials_for(self, number: int, path: str) -> list[Trial]:
        trials = self.trials[number]
        return [
            t for t in trials if path != "sim" or max(map(len, t.buffers), default=0) <= LARGEST_SIMULATED
        ]

    def child(
        self, built: tuple[Path, dict[str, int]], path: str, numbers: list[int], pipe: Connection
    ) -> None:
        os.environ.update(PATHS[path], OMP_WAIT_POLICY="passive", KG_DEBUG=str(numbers[0] % 2))
        np.seterr(all="ignore")
        library = Library(built[0], int(path in ("sim", "gpu")), built[1])
        for k in numbers:
            pipe.send(self.fault_of(library, k, path))

    def call_in_child(self, built: tuple[Path, dict[str, int]], path: str, waiting: list[int]) -> None:
        """Takes cases off `waiting` until one fails. A process has one path, and a call may crash it."""
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=self.child, args=(built, path, waiting, sender))
        child.start()
        sender.close()
        fault = ""
        while waiting and not fault:
            number = waiting.pop(0)
            try:
                fault = receiver.recv() if receiver.poll(SECONDS_FOR_A_CASE) else "hang: no answer"
            except EOFError:
                child.join()
                fault = f"crash: exit code {child.exitcode}"
            self.outcome.ops[path] += 1
            self.outcome.calls[path] += len(self.trials_for(number, path))
            if fault:
                self.outcome.findings.append(Finding(self.cases[number], path, fault))
        child.kill()
        child.join()
