"""Makes random calls of an op: lengths, values, layouts, counts and overlaps, with what each must give."""

import contextlib
import itertools
import math
import random
from dataclasses import dataclass, field

import arguments
import numpy as np
from arithmetic import Freedom, UnspecifiedError
from constants import choose_constants
from elements import I64, Array, Type, computed, convert, from_memory, real_of, stored, to_memory
from evaluator import Evaluator
from lanes import afford, uniform
from oracle import Expected, Inputs, expect
from signature import (
    Parameter,
    bound_lengths,
    capacities_of,
    declared_types,
    op_of,
    parameters_of,
    specialisations,
)
from syntax import Node

SMALL = [1, 2, 2, 3, 3, 4, 5, 7, 8, 9]
MEDIUM = [15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 127, 129, 255, 256, 257]
LARGE = [511, 513, 1000, 1024, 1025, 2049, 4096, 4100, 8193, 20011, 33000, 70001, 140000]
SPECIAL = [
    0.0,
    -0.0,
    np.inf,
    -np.inf,
    np.nan,
    1e-40,
    2.5,
    -0.5,
    2**31,
    -(2**31),
    2**32,
    2**63,
    2**64,
    3e38,
    65520,
]
GUARD = 16
BATCH = ".."


def random_elements(t: Type, shape: tuple[int, ...], style: str, dice: np.random.Generator) -> Array:
    """Tame values are small and exact, plain floats use every bit, and wild values are extreme."""
    result = np.zeros(shape, computed(t))
    for entry in t.fields:
        result[entry.name] = random_elements(entry.type, shape + entry.shape, style, dice)
    if t.fields:
        return result
    if t.kind == "c":
        result.real, result.imag = (random_elements(real_of(t), shape, style, dice) for _ in "ri")
        return result
    if t.kind == "b":
        return dice.random(shape) < dice.choice([0.1, 0.5, 0.5, 0.9])
    if t.integer:
        lowest, highest = t.limits
        result[...] = dice.integers(max(lowest, -9), 10 if style == "tame" else 120, shape)
        edges = np.array([lowest, lowest + 1, highest, highest - 1, highest // 2 + 1, 0], result.dtype)
        odd = np.where(
            dice.random(shape) < 0.5,
            dice.choice(edges, shape),
            dice.integers(lowest, highest, shape, result.dtype),
        )
    else:
        result[...] = dice.integers(-24, 25, shape) / 4 if style == "tame" else dice.normal(0, 3, shape)
        odd = dice.choice(SPECIAL, shape).astype(result.dtype)
    return convert(np.where(dice.random(shape) < 0.3 * (style == "wild"), odd, result), t)


@dataclass
class View:
    """An array inside one of the trial's buffers. With a count, its first axis has spare capacity."""

    type: Type
    buffer: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    count: int | None = None

    def of(self, buffers: list[Array]) -> Array:
        size = stored(self.type).itemsize
        strides = tuple(size * stride for stride in self.strides)
        return np.ndarray(self.shape, stored(self.type), buffers[self.buffer], size * self.offset, strides)

    def __str__(self) -> str:
        count = "" if self.count is None else f" count {self.count}"
        return f"{self.shape} by {self.strides} at {self.offset} in buffer {self.buffer}{count}"


@dataclass
class Trial:
    """An output without a view is left for the op to allocate."""

    spec: Node
    seed: int
    inputs: Inputs
    types: dict[str, Type]
    buffers: list[Array] = field(default_factory=list)
    views: dict[str, View] = field(default_factory=dict)
    expected: Expected = field(default_factory=lambda: Expected({}, False))

    counted: str = ""  # the length that has a count

    def may_refuse_count(self) -> bool:
        """Capacities size the memory, so no array or loop may grow as the count falls."""
        nodes = list(op_of(self.spec).walk())
        extents = [axis for node in nodes if node.kind == "array type" for axis in node.kids]
        extents += [
            Node("binary", "-", node.kids[::-1]) if len(node.kids) == 2 else node.kids[0]
            for node in nodes
            if node.kind == "range"
        ]
        lets = {Node("name", node.text): node.kids[2] for node in nodes if node.kind == "let"}
        extents = [lets.get(extent, extent) for extent in extents]
        extents = [extent for extent in extents if Node("name", self.counted) in extent.walk()]
        divisors = [node.kids[1] for extent in extents for node in extent.walk() if node.text == "/"]
        if any(arguments.is_setting(node.text) for divisor in divisors for node in divisor.walk()):
            return True  # it may be negative
        for extent, other in itertools.product(extents, (1, 5, 50)):
            lengths = dict.fromkeys(self.inputs.lengths, other)
            with contextlib.suppress(KeyError, TypeError):  # it depends on the data
                sizes = [length_of(extent, lengths | {self.counted: n}) for n in range(60)]
                if sizes != sorted(sizes):
                    return True
        return False

    def __str__(self) -> str:
        lines = [f"trial {self.seed}: batch {self.inputs.batch}, lengths {self.inputs.lengths}"]
        lines += [f"  {name} = {t}" for name, t in self.inputs.types.items()]
        lines += [f"  {name} is {view}" for name, view in self.views.items()]
        for name, data in self.inputs.values.items():
            lines.append(f"  {name} = {data.tolist() if data.size <= 24 else '...'}"[:300])
        return "\n".join(lines)


class TrialMaker:
    def __init__(self, spec: Node, seed: int, scale: list[int]):
        self.spec, self.parameters = spec, parameters_of(op_of(spec))
        self.random, self.dice = random.Random(seed), np.random.default_rng(seed)
        self.style = self.random.choice(["tame", "tame", "plain", "wild"])
        self.dense = self.random.random() < 0.4
        known, chosen = declared_types(spec), self.random.choice(specialisations(spec))
        types = {p.name: (known | chosen)[p.type_name] for p in self.parameters}
        self.trial = Trial(spec, seed, Inputs(chosen, {}, (), {}), types)
        self.constants = choose_constants(spec, self.random)
        self.choose_lengths(scale)
        self.counted = self.countable_length() if self.random.random() < 0.3 else None
        self.trial.counted = self.counted or ""
        self.spare = self.random.choice([0, 1, 5, 300])

    def choose_lengths(self, scale: list[int]) -> None:
        """One length comes from `scale`, and the others are mostly small."""
        bound = bound_lengths(self.parameters)
        # An i64 that is passed by value may be a length or a loop's bound.
        bound += [p.name for p in self.parameters if p.role == "value" and p.type_name == "i64"]
        rank = self.random.choice([0, 1, 1, 1, 2, 2, 3]) * any(p.batched for p in self.parameters)
        names = [*dict.fromkeys(bound), *map(str, range(rank))]
        sizes = {
            name: self.random.choice(SMALL + MEDIUM[:9] * (scale is not SMALL and self.random.random() < 0.3))
            for name in names
        }
        for _ in range(len(names) and 1 + (scale[0] < 2 and self.random.random() < 0.4)):
            sizes[self.random.choice(names)] = self.random.choice(scale)
        for name in filter(arguments.is_side, names):
            is_kept = sizes[name] < 100 and self.random.random() < 0.1
            sizes[name] = sizes[name] if is_kept else self.random.choice(arguments.SIDES)
        sizes |= self.with_settings(sizes)
        sizes |= {name: n for name, n in self.constants.items() if name in sizes}
        self.trial.inputs.batch = tuple(sizes.pop(str(axis)) for axis in range(rank))
        self.trial.inputs.lengths = sizes

    def with_settings(self, sizes: dict[str, int]) -> dict[str, int]:
        """More often than not, the lengths become even, and multiples of every number of groups."""
        values = [p.name for p in self.parameters if p.role == "value"]
        names = filter(arguments.is_setting, dict.fromkeys([*sizes, *values]))
        settings = {name: arguments.setting(name, name in sizes, self.random) for name in names}
        if not settings or self.random.random() < 0.4:
            return settings
        factor = math.lcm(2, *(n for name, n in settings.items() if 0 < n < 9 and name.startswith("groups")))
        return {name: n + -n % factor for name, n in sizes.items() if not name.isdigit()} | settings

    def countable_length(self) -> str | None:
        """A length that is only ever the first axis of arrays without a batch, or a batch of one axis."""
        firsts, others = set(), set()
        for p in self.parameters:
            for k, axis in enumerate(p.axes):
                if k == 0 and axis.kind == "name" and not p.batched:
                    firsts |= {axis.text} if not p.output else set()
                elif axis.kind != "bounded":
                    others |= {node.text for node in axis.walk()}
        names = sorted(firsts - others) + [BATCH] * (len(self.trial.inputs.batch) == 1)
        return self.random.choice(names) if names else None

    def layout(self, shape: tuple[int, ...], repeats: bool) -> tuple[int, tuple[int, ...], int]:
        """An offset, strides, and the elements that they span."""
        axes = list(range(len(shape)))[::-1]
        odd = not self.dense and self.random.random() < 0.6
        if odd and self.random.random() < 0.5:
            self.random.shuffle(axes)
        strides, span, offset = [0] * len(shape), 1, 0
        for axis in axes:
            step = self.random.choice([1, 1, 1, 2, -1, -1, 3, *[0] * repeats]) if odd else 1
            strides[axis] = span * step
            offset -= min(strides[axis], 0) * max(shape[axis] - 1, 0)
            span = span * max(abs(step) * shape[axis], 1) + (odd and self.random.random() < 0.2)
        afford(span / 4)
        return offset + GUARD + odd * self.random.randrange(4), tuple(strides), span + 2 * GUARD + 4

    def place(self, p: Parameter, shape: tuple[int, ...], count: int | None) -> View:
        t, trial = self.trial.types[p.name], self.trial
        offset, strides, span = self.layout(shape, repeats=not p.written)
        view = View(t, len(trial.buffers), offset, shape, strides, count)
        taken = {trial.views[q.name].buffer for q in self.parameters if q.written and q.name in trial.views}
        hosts = [v for v in trial.views.values() if v.type == t and not (p.written and v.buffer in taken)]
        holds_indices = arguments.INDICES.search(p.name)
        if hosts and not holds_indices and self.random.random() < 0.35:
            host = self.random.choice(hosts)
            if host.shape == shape and 0 not in host.strides and self.random.random() < 0.7:
                view = View(
                    t, host.buffer, host.offset + self.random.choice([0, 0, 0, 1]), shape, host.strides, count
                )
            elif span <= len(trial.buffers[host.buffer]):
                view.buffer = host.buffer
        if view.buffer == len(trial.buffers):
            trial.buffers.append(to_memory(t, random_elements(t, (span,), self.style, self.dice)))
        if holds_indices:
            strays = self.style == "wild"
            view.of(trial.buffers)[...] = arguments.indices(
                p.name, shape, trial.inputs.lengths, strays, self.dice
            )
        trial.views[p.name] = view
        return view

    def add_input(self, p: Parameter, spans_batch: bool) -> None:
        inputs, t = self.trial.inputs, self.trial.types[p.name]
        if p.role == "value":
            random_value = self.constants.get(p.name, random_elements(t, (), self.style, self.dice))
            inputs.values[p.name] = np.asarray(inputs.lengths.get(p.name, random_value), computed(t))
            return
        core = tuple(
            inputs.lengths[axis.text] if axis.kind == "name" else length_of(axis, inputs.lengths)
            for axis in p.axes
        )
        if min(core, default=0) < 0:
            raise UnspecifiedError("a negative length")
        whole = batch = inputs.batch * p.batched
        if not (spans_batch or p.written) and self.random.random() < 0.4:
            batch = tuple(self.random.choice([n, 1]) for n in batch[self.random.randint(0, len(batch)) :])
        afford(math.prod(whole + core))
        if self.is_counted(p):
            length, *rest = whole + core
            view = self.place(p, (length + self.spare, *rest), length)
            inputs.values[p.name] = from_memory(t, view.of(self.trial.buffers))[:length]
        else:
            view = self.place(p, batch + core, None)
            inputs.values[p.name] = np.broadcast_to(from_memory(t, view.of(self.trial.buffers)), whole + core)

    def is_counted(self, p: Parameter) -> bool:
        return self.counted == BATCH if p.batched else bool(p.axes) and p.axes[0].text == self.counted

    def add_output(self, p: Parameter) -> None:
        shape, count = self.trial.expected.versions[p.name][0].shape, None
        capacities = capacities_of(self.parameters)
        if self.is_counted(p):
            shape, count = (shape[0] + self.spare, *shape[1:]), 0
        elif p.axes and p.axes[0].text in capacities:
            lengths = {
                name: n + self.spare * (name == self.counted) for name, n in self.trial.inputs.lengths.items()
            }
            shape, count = (length_of(capacities[p.axes[0].text], lengths), *shape[1:]), 0
        afford(math.prod(shape) / 16)
        if p.role == "given" or self.random.random() < 0.6:
            self.place(p, shape, count)

    def evaluate(self) -> Expected:
        return expect(self.spec, self.trial.inputs)

    def make(self) -> Trial:
        batched = [p.name for p in self.parameters if p.batched and not p.output]
        spanning = self.random.choice(batched or [""])
        for p in self.parameters:
            if not p.output:
                self.add_input(p, p.name == spanning or any(q.like == p.name for q in self.parameters))
        self.trial.expected = self.evaluate()
        for p in self.parameters:
            if p.output:
                self.add_output(p)
        return self.trial


def length_of(node: Node, lengths: dict[str, int]) -> int:
    evaluator = Evaluator(Node("file"), Freedom(0))
    evaluator.shared |= {name: uniform(I64, n) for name, n in lengths.items()}
    return evaluator.shape([node])[0]


PLAN = [SMALL, SMALL, SMALL, SMALL, [0], [0], [1], MEDIUM, MEDIUM, LARGE[:8], LARGE]


def trials_of(spec: Node, seed: int) -> list[Trial]:
    """One for each entry of the plan, where the language settles a result. A valid call is preferred."""
    trials = []
    for number, scale in enumerate(PLAN):
        found = []
        for attempt in range(3):
            with np.errstate(all="ignore"), contextlib.suppress(UnspecifiedError):
                found = [TrialMaker(spec, 100 * seed + 3 * number + attempt, scale).make()]
            if found and (not found[0].expected.bad_index or number % 4 == 0):
                break
        trials += found
    return trials
