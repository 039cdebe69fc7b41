"""The base of the random spec writer: random choices, names, variables, literals and indices."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from elements import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    INTEGERS,
    U32,
    Type,
    real_of,
)

Choice = TypeVar("Choice")
Shape = tuple[str, ...]
FLOATS = [F32, F32, F64]
WHOLE = [*INTEGERS, I32, I32, I64, I64, U32]
FLOAT_LITERALS = (
    "0.5 2. .25 1.5 3 1 0 2 0.1 1e-3 7.75 -1 -0.0 1e10 100 pi 16777217 inf nan 1e-40 0x1.8p1 0x1p-30"
)
# Names that mean something to C, C++, CUDA, m4, kgen's runtime or its generated code.
AWKWARD = (
    "in out sum int class stream dnl threadIdx batch env environment result item state self define float "
    "index count size data new this status device kernel linux errno NULL I min exp v0 t0 args like given "
    "streams total keep value target at lane first end KG_OK kg_array int64_t bool_ restrict stdin y1 j0"
)


@dataclass(frozen=True)
class Variable:
    """A loose value depends on the order of a sum or on rounding, so only smooth arithmetic may use it."""

    name: str
    type: Type
    shape: Shape = ()
    batched: bool = False
    loose: bool = False
    mutable: bool = False
    below: str = ""  # the length that an index, or each element of an array of them, stays below

    def axes_before(self, shape: Shape) -> Shape | None:
        """The axes to index so that `shape` is left, if that can be done."""
        leading = self.shape[: max(len(self.shape) - len(shape), 0)]
        return leading if leading + shape == self.shape else None


@dataclass(frozen=True)
class Context:
    depth: int
    batched: bool = False
    in_helper: bool = False
    local: tuple[Variable, ...] = ()
    loops: int = 0

    @property
    def deeper(self) -> "Context":
        return replace(self, depth=self.depth - 1)

    def adding(self, variable: Variable) -> "Context":
        return replace(self, local=(*self.local, variable))


class Leaves(ABC):
    """Each subclass adds a layer of the language. Text is fully bracketed, and printing it tidies it."""

    def __init__(self, seed: int):
        self.random = random.Random(seed)
        # With few types and shallow expressions, statements share arrays and can be fused or forwarded.
        self.plain = self.chance(0.5)
        self.whole = [I32, I64] if self.plain else WHOLE
        self.floats = [F32] if self.plain else FLOATS
        self.reals = self.whole + self.floats * (1 if self.plain else 3)
        self.used_names: set[str] = set()
        self.variables: list[Variable] = []
        self.constants: list[Variable] = []
        self.named_literals: list[tuple[str, bool]] = []  # constants with no type, and which are integers
        self.structs: list[Type] = []
        self.recent: list[tuple[str, tuple[Type, Shape, Context]]] = []

    @abstractmethod
    def new_input(self, t: Type, shape: Shape, context: Context) -> Variable | None: ...

    @abstractmethod
    def length(self, context: Context) -> str: ...

    @abstractmethod
    def expression(self, t: Type, shape: Shape, context: Context) -> str:
        """Has exactly this type and shape, and one right value."""

    @abstractmethod
    def comprehension(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def construct(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def has_batch(self, context: Context) -> bool: ...

    # ---- Random choices

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Sequence[Choice]) -> Choice:
        return self.random.choice(choices)

    def word(self, words: str) -> str:
        return self.pick(words.split())

    def weighted(self, *forms: tuple[float, Callable[[], Choice]]) -> Choice:
        return self.random.choices([form for _, form in forms], [weight for weight, _ in forms])[0]()

    def fresh(self, stem: str) -> str:
        name = self.word(AWKWARD) if stem.islower() and len(stem) == 1 and self.chance(0.06) else stem
        while name in self.used_names:
            name = f"{stem}{self.random.randrange(2, 10 + len(self.used_names))}"
        self.used_names.add(name)
        return name

    # ---- Leaves

    def literal(self, t: Type) -> str:
        if t == BOOL:
            return self.word("true false")
        named = [name for name, whole in self.named_literals if whole or not t.integer]
        if named and self.chance(0.3):
            return self.pick(named)
        if not t.integer:
            return f"({self.pick(FLOAT_LITERALS.split()[: None if self.chance(0.25) else 8])})"
        lowest, highest = t.limits
        if self.chance(0.15):
            return f"({self.pick([lowest, highest, hex(highest), highest // 2 + 1, 8, 31, 32, 63, 64, 100])})"
        return f"({self.random.randint(max(lowest, -3), 7)})"

    def constant(self, t: Type) -> str:
        if t.fields:
            return self.construct(t, (), Context(0, in_helper=True))
        if t.kind == "c":
            return f"complex({self.constant(real_of(t))}, {self.literal(F32)})"
        if t.integer and self.chance(0.1):
            return f"{self.word('lowest highest')}({t})"
        if t.kind == "f" and self.chance(0.1):
            return f"{self.word('lowest highest epsilon epsilon')}({t})" if self.chance(0.5) else f"{t}(0.1f)"
        return self.literal(t) if t == BOOL else f"{t}({self.literal(t)})"

    def visible(self, context: Context) -> list[Variable]:
        outer = [] if context.in_helper else [v for v in self.variables if context.batched or not v.batched]
        return [*self.constants, *outer, *context.local]

    def leaf(self, t: Type, shape: Shape, context: Context) -> str:
        fitting = [v for v in self.visible(context) if not v.loose and v.axes_before(shape) is not None]
        fitting = [
            v for v in fitting if (v.type == t or not t.fields) and (context.depth > -3 or v.shape == shape)
        ]
        if self.chance((0.2 if self.plain else 0.5) ** len(fitting)) and (
            created := self.new_input(t, shape, context)
        ):
            fitting = [created]
        if not fitting:
            return self.comprehension(t, shape, context) if shape else self.constant(t)
        weights = [(k + 1) ** 1.5 * (3 if v.type == t else 1) for k, v in enumerate(fitting)]
        variable = self.random.choices(fitting, weights)[0]
        text = self.element(variable.name, variable.axes_before(shape) or (), context)
        return self.cast(text, variable.type.read, t, shape, context)

    def element(self, array: str, axes: Shape, context: Context) -> str:
        indices = [self.index(length, context.deeper) for length in axes]
        if len(indices) > 1 and self.chance(0.1):
            return array + "".join(f"[{index}]" for index in indices)
        return f"{array}[{', '.join(indices)}]" if indices else array

    def cast(self, text: str, source: Type, t: Type, shape: Shape, context: Context) -> str:
        if source == t:
            return text
        if source.fields:
            field = self.pick([field for field in source.fields if not (shape and field.shape)])
            text = self.element(f"{text}.{field.name}", tuple(map(str, field.shape)), context)
            return self.cast(text, field.type.read, t, shape, context)
        if source.kind == "c" and t.kind != "c":
            return self.cast(f"{self.word('real imag')}({text})", real_of(source), t, shape, context)
        if t == BOOL:
            return f"({text} {self.word('> > != <=')} {self.word('0 1 2')})"
        return f"{t}({text})"

    def index(self, length: str, context: Context) -> str:
        """Nearly always in range, in ways that are more or less easy to prove."""
        n = f"({length})"
        known = [
            v for v in self.visible(context) if v.below == length and (context.depth > -3 or not v.shape)
        ]
        if self.chance(0.08) and context.depth > -2 and not length.isdigit():
            return self.tricky_index(n, context)
        if known and self.chance(0.9):
            variable = self.pick(known[-2:])
            i = self.element(variable.name, variable.shape, context)
            shifted = [
                f"{n} - 1 - {i}",
                f"({i} + 1) % {n}",
                f"max({i} - 1, 0)",
                f"min({i} + 2, {n} - 1)",
                f"{i} / 2",
            ]
            shifted += [f"mod({i} - 3, {n})", f"{i} > 0 ? {i} - 1 : {n} - 1", f"{i} >> 1", f"{i} & 5"]
            return self.weighted(
                (70, lambda: i),
                (28, lambda: self.pick(shifted)),
                (
                    2 * (not length.isdigit()),
                    lambda: self.pick([f"{i} + 1", f"{i} - 1", f"2 * {i}", f"({i} - 1) % {n}"]),
                ),
            )
        if length.isdigit() and self.chance(0.5):
            return str(self.random.randrange(int(length)))
        if context.depth < -2 or (context.depth < -1 and self.chance(0.7)):
            return self.pick(["0", f"{n} - 1", f"{n} / 2"])
        e = self.expression(self.pick([I32, I64, I64]), (), replace(context, depth=min(context.depth, 1)))
        safe = [
            f"mod({e}, {n})",
            f"mod({e}, {n})",
            f"max(min({e}, {n} - 1), 0)",
            f"u32({e}) % {n}",
            f"max(min(i64(f32({e}) * 0.75), {n} - 1), 0)",
            f"{n} / 2",
        ]
        return self.pick([f"{e} % {n}", f"abs({e}) % {n}", f"{e} & 3", e] if self.chance(0.04) else safe)

    def affine(self, n: str, context: Context, depth: int) -> str:
        """Arithmetic on indices and lengths, of the kind that a compiler reasons about."""
        if depth == 0:
            indices = [v.name for v in context.local if v.below]
            return self.pick([*indices * 3, n, n, self.length(context), "1", "2"])
        a, b, k = (
            self.affine(n, context, depth - 1),
            self.affine(n, context, self.random.randrange(depth)),
            self.word("1 2 3 -1 -2"),
        )
        forms = [
            f"{a} + {b}",
            f"{a} - {b}",
            f"{a} - {b}",
            f"{a} * {b}",
            f"{a} + {k}",
            f"{a} * {k}",
            f"{a} / {k}",
            f"{a} % {k}",
        ]
        forms += [f"{function}({a}, {b})" for function in ("min", "max", "mod", "div")]
        forms += [
            f"{a} / {b}",
            f"{a} % {b}",
            f"abs({a})",
            f"{a} >> 1",
            f"{a} & {b}",
            f"clamp({a}, 0, max({b}, 0))",
        ]
        forms += [f"{a} {self.word('< <= == != >')} {b} ? {self.pick([a, b, k])} : {self.pick([a, b])}"]
        forms += [f"{self.word('i8 u8 i32 u32')}(i64({a}) * {self.word('1 1 50 0x40000000')})"]
        return f"i64({self.pick(forms)})"

    def tricky_index(self, n: str, context: Context) -> str:
        e = self.affine(n, context, self.pick([1, 1, 2]))
        guarded = f"{e} >= 0 && {e} < {n} ? {e} : 0"
        return self.pick(
            [e, f"min({e}, {n} - 1)", f"max({e}, 0)", f"{e} % {n}", f"mod({e}, {n})", guarded, guarded]
        )

    def computed_ahead(self, value: str, context: Context) -> str:
        """Wraps the value in something that kgen hoists out of the conditions around it."""
        j = self.fresh("j")
        forms = [f"sort([{value} for {j} in 2])[1]", f"cummax({value} for {j} in 2)[0]"]
        return self.pick(forms + [f"max({value} for ..)"] * 2 * self.has_batch(context))

    def guarded_read(self, t: Type, _: Shape, context: Context) -> str:
        """An index that only its condition keeps in range, and now and then does not."""
        arrays = [v for v in self.visible(context) if v.shape and not v.loose and not v.type.fields]
        if not arrays:
            return self.leaf(t, (), context)
        array = self.pick(arrays)
        indices = [v.name for v in context.local if v.below]
        if self.chance(0.3):
            k = self.affine(f"({array.shape[0]})", context, 2)
        elif indices and self.chance(0.7):
            k = f"({self.pick(indices)} {self.word('+ - - *')} {self.word('1 1 2')})"
        else:
            k = self.expression(self.pick(self.whole), (), replace(context, depth=min(context.depth, 1)))
        n = f"({array.shape[0]})"
        read = self.cast(
            self.element(f"{array.name}[{k}]", array.shape[1:], context), array.type.read, t, (), context
        )
        if not context.in_helper and t != BOOL and self.chance(0.2):
            read = self.computed_ahead(read, context)
        other, below = self.literal(t), "<=" if self.chance(0.05) else "<"
        return self.pick(
            [
                f"({k} >= 0 && {k} {below} {n} ? {read} : {other})",
                f"({k} < 0 || {k} >= {n} ? {other} : {read})",
                f"({k} {below} {n} ? ({k} < 0 ? {other} : {read}) : {other})",
                f"(!({n} <= {k}) && 0 <= {k} ? {read} : {other})",
            ]
        )

    def piecewise_read(self, t: Type, _: Shape, context: Context) -> str:
        """Reads that shift by another amount on each side of a point along an axis."""
        pairs = [
            (array, index.name)
            for array in self.visible(context)
            for index in context.local
            if array.shape and not array.loose and not array.type.fields
            if index.below == array.shape[-1] and not index.shape
        ]
        if not pairs:
            return self.leaf(t, (), context)
        array, i = self.pick(pairs)
        n = f"({array.shape[-1]})"
        cut = self.pick([f"({n} / 2)", f"({n} / 2)", f"({n} - {n} / 3)", f"min({n}, {self.length(context)})"])
        leading = self.element(array.name, array.shape[:-1], context)
        low, high = (
            self.cast(f"{leading}[{at}]", array.type.read, t, (), context)
            for at in (self.pick([f"{i} + {n} - {cut}", f"{cut} - 1 - {i}"]), f"{i} - {cut}")
        )
        return self.pick(
            [
                f"({i} < {cut} ? {low} : {high})",
                f"({i} >= {cut} ? {high} : {low})",
                f"({i} + 1 <= {cut} ? {low} : {self.literal(t)})",
                f"({cut} - {i} > 0 ? {low} : {high})",
            ]
        )
