"""Writes random expressions of a wanted type and shape. The text is fully bracketed; printing it tidies it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import arithmetic
from elements import (
    BOOL,
    C64,
    C128,
    F32,
    F64,
    I32,
    I64,
    INTEGERS,
    NUMBERS,
    U32,
    U64,
    Type,
    common,
    complex_of,
    promoted,
    real_of,
    widens,
)

Choice = TypeVar("Choice")
Shape = tuple[str, ...]
FLOATS = [F32, F32, F64]
WHOLE = [*INTEGERS, I32, I32, I64, I64, U32]
FLOAT_LITERALS = "0.5 2. .25 1.5 3 1 0 2 0.1 1e-3 7.75 -1 -0.0 1e10 100 pi 16777217 inf nan 1e-40"
# Names that mean something to C, C++, CUDA, m4, kgen's runtime or its generated code.
AWKWARD = (
    "in out sum int class stream dnl threadIdx batch env environment result item state self define float "
    "index count size data new this status device kernel linux errno NULL I min exp v0 t0 args like given "
    "streams total keep value target at lane first end KG_OK kg_array int64_t bool_ restrict stdin y1 j0"
)


@dataclass(frozen=True)
class Variable:
    """A loose one depends on the order of a sum or on rounding, so only smooth arithmetic may use it."""

    name: str
    type: Type
    shape: Shape = ()
    batched: bool = False
    loose: bool = False
    mutable: bool = False
    below: str = ""  # the length that an index, or each element of an array of them, stays below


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


class Expressions:
    """A subclass supplies the inputs, lengths and helpers."""

    def __init__(self, seed: int):
        self.random = random.Random(seed)
        # Few types and shallow expressions make statements that share arrays, and so can be fused or forwarded.
        self.plain = self.chance(0.5)
        self.whole = [I32, I64] if self.plain else WHOLE
        self.floats = [F32] if self.plain else FLOATS
        self.reals = self.whole + self.floats * (1 if self.plain else 3)
        self.used_names: set[str] = set()
        self.variables: list[Variable] = []
        self.constants: list[Variable] = []
        self.structs: list[Type] = []
        self.recent: list[tuple[str, Type, Shape, Context]] = []

    def new_input(self, t: Type, shape: Shape, context: Context) -> Variable | None:
        raise NotImplementedError

    def length(self, context: Context) -> str:
        raise NotImplementedError

    def call_helper(self, t: Type, shape: Shape, context: Context) -> str:
        raise NotImplementedError

    def monoid(self, t: Type, commutative: bool) -> tuple[str, str]:
        raise NotImplementedError

    def has_batch(self, context: Context) -> bool:
        raise NotImplementedError

    # ---- Dice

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
        if not t.integer:
            return f"({self.pick(FLOAT_LITERALS.split()[: 20 if self.chance(0.25) else 8])})"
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
        return self.literal(t) if t == BOOL else f"{t}({self.literal(t)})"

    def visible(self, context: Context) -> list[Variable]:
        outer = [] if context.in_helper else [v for v in self.variables if context.batched or not v.batched]
        return [*self.constants, *outer, *context.local]

    def leaf(self, t: Type, shape: Shape, context: Context) -> str:
        fitting = [v for v in self.visible(context) if not v.loose and v.shape[len(v.shape) - len(shape) :] == shape]
        fitting = [v for v in fitting if (v.type == t or not t.fields) and (context.depth > -3 or v.shape == shape)]
        if self.chance((0.2 if self.plain else 0.5) ** len(fitting)) and (created := self.new_input(t, shape, context)):
            fitting = [created]
        if not fitting:
            return self.comprehension(t, shape, context) if shape else self.constant(t)
        weights = [(k + 1) ** 1.5 * (3 if v.type == t else 1) for k, v in enumerate(fitting)]
        variable = self.random.choices(fitting, weights)[0]
        text = self.element(variable.name, variable.shape[: len(variable.shape) - len(shape)], context)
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
        known = [v for v in self.visible(context) if v.below == length and (context.depth > -3 or not v.shape)]
        if self.chance(0.08) and context.depth > -2 and not length.isdigit():
            return self.tricky_index(n, context)
        if known and self.chance(0.9):
            variable = self.pick(known[-2:])
            i = self.element(variable.name, variable.shape, context)
            shifted = [f"{n} - 1 - {i}", f"({i} + 1) % {n}", f"max({i} - 1, 0)", f"min({i} + 2, {n} - 1)", f"{i} / 2"]
            shifted += [f"mod({i} - 3, {n})", f"{i} > 0 ? {i} - 1 : {n} - 1", f"{i} >> 1", f"{i} & 5"]
            return self.weighted(
                (70, lambda: i),
                (28, lambda: self.pick(shifted)),
                (2 * (not length.isdigit()), lambda: self.pick([f"{i} + 1", f"{i} - 1", f"2 * {i}", f"({i} - 1) % {n}"])),
            )
        if length.isdigit() and self.chance(0.5):
            return str(self.random.randrange(int(length)))
        if context.depth < -2 or context.depth < -1 and self.chance(0.7):
            return self.pick(["0", f"{n} - 1", f"{n} / 2"])
        e = self.expression(self.pick([I32, I64, I64]), (), replace(context, depth=min(context.depth, 1)))
        safe = [f"mod({e}, {n})", f"mod({e}, {n})", f"max(min({e}, {n} - 1), 0)", f"u32({e}) % {n}", f"{n} / 2"]
        return self.pick([f"{e} % {n}", f"abs({e}) % {n}", f"{e} & 3", e] if self.chance(0.04) else safe)

    def affine(self, n: str, context: Context, depth: int) -> str:
        """Arithmetic on indices and lengths, of the kind that a compiler reasons about."""
        if depth == 0:
            indices = [v.name for v in context.local if v.below]
            return self.pick([*indices * 3, n, n, self.length(context), "1", "2"])
        a, b, k = self.affine(n, context, depth - 1), self.affine(n, context, self.random.randrange(depth)), self.word("1 2 3 -1 -2")
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} - {b}", f"{a} * {b}", f"{a} + {k}", f"{a} * {k}", f"{a} / {k}", f"{a} % {k}"]
        forms += [f"{function}({a}, {b})" for function in ("min", "max", "mod", "div")]
        forms += [f"{a} / {b}", f"{a} % {b}", f"abs({a})", f"{a} >> 1", f"{a} & {b}", f"clamp({a}, 0, max({b}, 0))"]
        forms += [f"{a} {self.word('< <= == != >')} {b} ? {self.pick([a, b, k])} : {self.pick([a, b])}"]
        forms += [f"{self.word('i8 u8 i32 u32')}(i64({a}) * {self.word('1 1 50 0x40000000')})"]
        return f"i64({self.pick(forms)})"

    def tricky_index(self, n: str, context: Context) -> str:
        e = self.affine(n, context, self.pick([1, 1, 2]))
        guarded = f"{e} >= 0 && {e} < {n} ? {e} : 0"
        return self.pick([e, f"min({e}, {n} - 1)", f"max({e}, 0)", f"{e} % {n}", f"mod({e}, {n})", guarded, guarded])

    def guarded_read(self, t: Type, context: Context) -> str:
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
        read = self.cast(self.element(f"{array.name}[{k}]", array.shape[1:], context), array.type.read, t, (), context)
        other, below = self.literal(t), "<=" if self.chance(0.05) else "<"
        return self.pick(
            [
                f"({k} >= 0 && {k} {below} {n} ? {read} : {other})",
                f"({k} < 0 || {k} >= {n} ? {other} : {read})",
                f"({k} {below} {n} ? ({k} < 0 ? {other} : {read}) : {other})",
                f"(!({n} <= {k}) && 0 <= {k} ? {read} : {other})",
            ]
        )

    # ---- Any type

    def expression(self, t: Type, shape: Shape, context: Context) -> str:
        """Has exactly this type and shape, and one right value."""
        if context.depth <= 0 or self.chance(0.15):
            return self.leaf(t, shape, context)
        same = [text for text, *key, at in self.recent if key == [t, shape] and replace(at, depth=context.depth) == context]
        if same and not context.in_helper and self.chance(0.3):
            return self.pick(same)
        inner, number = context.deeper, t.kind in "iuf"
        own = {"b": self.condition, "i": self.integer, "u": self.integer, "f": self.real, "c": self.complex}
        text = self.weighted(
            (10, lambda: own.get(t.kind, self.construct)(t, shape, inner)),
            (1.5, lambda: self.choice(t, shape, inner)),
            (1.5 * number, lambda: self.conversion(t, shape, inner)),
            (1, lambda: self.call_helper(t, shape, inner)),
            (2 * bool(shape), lambda: self.comprehension(t, shape, inner)),
            (2 * (len(shape) == 1 and number and not context.in_helper and not context.loops), lambda: self.sequence(t, shape, inner)),
            (3 * (not shape and context.loops < 2 and t.kind != "c"), lambda: self.reduction(t, inner)),
            (1 * (not shape and number), lambda: self.guarded_read(t, inner)),
            (0.4 * (not shape and not context.in_helper and not context.loops > 1), lambda: self.element_of_expression(t, inner)),
            (0.5 * (not shape), lambda: self.element(self.expression(t, ("3",), inner), ("3",), inner)),
        )
        self.recent.append((text, t, shape, context))
        return text

    def element_of_expression(self, t: Type, context: Context) -> str:
        shape = (self.length(context),)
        return self.element(self.expression(t, shape, context), shape, context)

    def assignable(self, t: Type, shape: Shape, context: Context) -> str:
        """May be narrower than `t`, or a literal."""
        sources = [source for source in self.reals if widens(source, t)]
        if sources and self.chance(0.2):
            source = self.pick(sources)
            text = self.expression(source, shape, context)
            return f"{t.read}({text})" if "/" in text and source.integer and not t.integer else text
        if not shape and t.kind in "biuf" and self.chance(0.08):
            return self.literal(t)
        return self.expression(t.read, shape, context)

    def partner(self, t: Type, shape: Shape, context: Context) -> str:
        """What meets a value of type `t` and takes its type."""
        if t.fields:
            return self.expression(t, shape, context)
        return self.weighted(
            (3, lambda: self.literal(t)),
            (0.4 * (t != BOOL), lambda: f"({self.expression(BOOL, shape, context.deeper)} ? {self.literal(t)} : {self.literal(t)})"),
            (0.3 * (t.kind == "f"), lambda: self.pick(["sqrt(2)", "(1.0 / 3)", f"(({self.leaf(I32, (), context)} + 0.1) / 7)"])),
            (7, lambda: self.assignable(t, shape if self.chance(0.7) else (), context)),
        )

    def pair(self, t: Type, shape: Shape, context: Context) -> list[str]:
        mixed = [(a, b) for a in INTEGERS for b in INTEGERS[:7] if a != U64 and common(a, b) == t and t not in (a, b)]
        if mixed and self.chance(0.1):
            return [self.expression(narrow, shape, context) for narrow in self.pick(mixed)]
        return self.random.sample([self.expression(t, shape, context), self.partner(t, shape, context)], 2)

    def choice(self, t: Type, shape: Shape, context: Context) -> str:
        condition = self.expression(BOOL, shape if self.chance(0.7) else (), context)
        return "({} ? {} : {})".format(condition, *self.pair(t, shape, context))

    def conversion(self, t: Type, shape: Shape, context: Context) -> str:
        source = self.pick([*self.reals, BOOL, BOOL, *self.structs * 4])
        text = self.expression(source, shape, context)
        if source.kind in "iuf" and t.integer and self.chance(0.3):
            return f"saturate({t}, {text})"
        if source.kind in "iuf" and source.bits == t.bits and self.chance(0.4):
            return f"bitcast({t}, {text})"
        if source == t == F32:
            return f"f32({self.word('f16 bf16')}({text}))"
        return self.cast(text, source, t, shape, context)

    def comprehension(self, t: Type, shape: Shape, context: Context) -> str:
        if shape[0] in ("2", "3", "4") and self.chance(0.5):
            return "[" + ", ".join(self.expression(t, shape[1:], context.deeper) for _ in range(int(shape[0]))) + "]"
        outer = self.random.randint(1, len(shape))
        ranges, inner = self.ranges(shape[:outer], context)
        return f"[{self.expression(t, shape[outer:], inner)} for {ranges}]"

    def indices(self, shape: Shape, context: Context) -> tuple[list[str], Context]:
        names = [self.fresh("i") for _ in shape]
        for name, length in zip(names, shape, strict=True):
            context = replace(context.adding(Variable(name, I64, below=length)), loops=context.loops + (not length.isdigit()))
        return names, context

    def ranges(self, shape: Shape, context: Context) -> tuple[str, Context]:
        names, inner = self.indices(shape, context)
        return ", ".join(f"{name} in {length}" for name, length in zip(names, shape, strict=True)), inner

    # ---- By kind

    def condition(self, t: Type, shape: Shape, context: Context) -> str:
        operator = self.word("< <= > >= == !=")
        return self.weighted(
            (6, lambda: "({} {} {})".format(*self.between(operator, self.pick(self.reals), shape, context))),
            (1, lambda: f"({self.expression(self.pick(INTEGERS[:4]), shape, context)} {operator} {self.expression(self.pick(INTEGERS[4:]), shape, context)})"),
            (3, lambda: "({} {} {})".format(*self.between(self.word("&& || && || & | ^ == !="), t, shape, context))),
            (1, lambda: f"(!{self.expression(t, shape, context)})"),
            (0.5 * bool(self.structs), lambda: self.binary("== !=", self.pick(self.structs), shape, context)),
            (0.5, lambda: f"{self.word('isnan isinf isfinite')}({self.expression(self.pick(self.floats), shape, context)})"),
        )

    def between(self, operator: str, t: Type, shape: Shape, context: Context) -> tuple[str, str, str]:
        left, right = self.pair(t, shape, context)
        return left, operator, right

    def binary(self, operators: str, t: Type, shape: Shape, context: Context) -> str:
        left, operator, right = self.between(self.word(operators), t, shape, context)
        return f"{operator}({left}, {right})" if operator[0].isalpha() else f"({left} {operator} {right})"

    def clamp(self, t: Type, shape: Shape, context: Context) -> str:
        return f"clamp({self.expression(t, shape, context)}, {self.word('0 1 2')}, {self.word('2 5 100')})"

    def integer(self, t: Type, shape: Shape, context: Context) -> str:
        full = promoted(t) == t
        narrow = self.pick([I32, *(n for n in INTEGERS if n.bits < 32)]) if t == I32 and self.chance(0.3) else t

        def shifted() -> str:
            count = self.literal(I32) if self.chance(0.6) else self.expression(self.pick(self.whole), shape, context)
            left = full and self.chance(0.5)
            return f"({self.expression(narrow if left else t, shape, context)} {'<<' if left else '>>'} {count})"

        return self.weighted(
            (7 * full, lambda: self.binary("+ + - - * * / %", narrow, shape, context)),
            (3 * (not full), lambda: f"{t}({self.binary('+ - * / %', t, shape, context)})"),
            (3, lambda: self.binary("& | ^ min max" + " div mod" * full, t, shape, context)),
            (1.5, shifted),
            (0.4, lambda: self.clamp(t, shape, context)),
            (1 * full, lambda: f"{self.word('- ~ abs sign' if t.kind == 'i' else '~ -')}({self.expression(t, shape, context)})"),
            (0.7 * (t == I32), lambda: f"{self.word('popcount clz ctz')}({self.expression(self.pick(self.whole), shape, context)})"),
            (0.2 * (t == I32), lambda: f"exponent({self.expression(self.pick(self.floats), shape, context)})"),
            (2 * (t == I64 and not shape), lambda: f"i64({self.affine(self.length(context), context, self.random.randrange(4))})"),
            (1 * (t == I64 and not shape and context.batched and self.has_batch(context)), lambda: "batch_index()"),
            (1 * (t == I64 and not shape and not context.in_helper), lambda: self.search(context)),
        )

    def search(self, context: Context) -> str:
        t = self.pick(self.whole)
        table = self.leaf(t, (self.length(context),), Context(0, context.batched and self.chance(0.3)))
        return f"{self.word('lower_bound upper_bound')}(sort({table}), {self.expression(t, (), context)})"

    def real(self, t: Type, shape: Shape, context: Context) -> str:
        def operand() -> str:
            return self.expression(t, shape, context)

        return self.weighted(
            (8, lambda: self.binary("+ + - - * * /", t, shape, context)),
            (1.5, lambda: self.binary("min max min max copysign fmod %", t, shape, context)),
            (2.5, lambda: f"{self.word('- - abs abs sign floor ceil trunc round rint sqrt mantissa')}({operand()})"),
            (0.3, lambda: self.clamp(t, shape, context)),
            (0.2, lambda: f"pow({operand()}, 2)"),
            (0.2, lambda: f"fma({operand()}, {operand()}, {operand()})"),
            (0.2, lambda: f"ldexp({operand()}, {self.expression(I32, shape, context)})"),
            (0.3, lambda: f"{self.word('real imag')}({self.expression(complex_of(t), shape, context)})"),
        )

    def complex(self, t: Type, shape: Shape, context: Context) -> str:
        return self.weighted(
            (2, lambda: "complex({}, {})".format(*(self.expression(real_of(t), shape, context) for _ in "ri"))),
            (2, lambda: f"({self.expression(t, shape, context)} {self.word('+ -')} {self.expression(self.pick([C64, t]), shape, context)})"),
            (1, lambda: f"{self.word('conj -')}({self.expression(t, shape, context)})"),
        )

    def construct(self, t: Type, shape: Shape, context: Context) -> str:
        if shape and any(field.shape for field in t.fields):
            return self.comprehension(t, shape, context)
        parts = [self.assignable(f.type, tuple(map(str, f.shape)) or shape, context.deeper) for f in t.fields]
        if self.chance(0.3):
            parts = [f"{field.name}: {part}" for field, part in zip(t.fields, parts, strict=True)]
            self.random.shuffle(parts)
        return f"{t}({', '.join(parts)})"

    # ---- Reductions, scans and sorts

    def one_range(self, context: Context) -> tuple[str, Context]:
        length, name = self.length(context), self.fresh("k")
        inner = replace(context, loops=context.loops + 1)
        if self.chance(0.7):
            return f"{name} in {length}", inner.adding(Variable(name, I64, below=length))
        flat = replace(context, depth=1)
        if self.chance(0.2):
            t = self.pick([I32, I64, NUMBERS["u8"], NUMBERS["i16"]])
            first, end = (f"{t}({self.expression(t, (), flat)} & 7)" for _ in "ab")
            return f"{name} in {first}..{end}", inner.adding(Variable(name, t))
        first = self.pick(["0", "1", f"max(i64({self.index(length, flat)}), 0)"])
        end = self.pick([length, f"{length} - 1", f"min({first} + 3, {length})", f"i64({self.index(length, flat)})"])
        return f"{name} in ({first})..({end})", inner.adding(Variable(name, I64, below=length))

    def terms(self, term: Callable[[Shape, Context], str], context: Context, one_axis: bool = False) -> str:
        """What a reduction runs over: an array, or an expression with its clauses."""
        if self.has_batch(context) and not one_axis and self.chance(0.25 if context.batched else 0.7):
            clauses, inner = "..", replace(context, batched=True, loops=context.loops + 1)
            if context.batched or context.loops > 1:
                inner = replace(inner, local=())
        elif self.chance(0.35):
            shape = tuple(self.length(context) for _ in range(1 if one_axis or self.chance(0.85) else 2))
            return term(shape, replace(context, loops=context.loops + (len(shape) > 1)))
        else:
            clauses, inner = self.one_range(context)
        if not one_axis and self.chance(0.2):
            more, inner = self.one_range(inner)
            clauses += f", {more}"
        condition = f" if {self.expression(BOOL, (), inner.deeper)}" if self.chance(0.25) else ""
        return f"{term((), inner)} for {clauses}{condition}"

    def small(self, t: Type, shape: Shape, context: Context) -> str:
        """Floats that add up exactly in any order."""
        return f"({t}({self.expression(I32, shape, context)} & 7) - {self.word('2 3.5 0')})"

    def reduction(self, t: Type, context: Context) -> str:
        def over(name: str, of: Type, one_axis: bool = False) -> str:
            return f"{name}({self.terms(lambda shape, inner: self.expression(of, shape, inner), context, one_axis)})"

        def custom() -> str:
            terms = self.terms(lambda shape, inner: self.expression(t, shape, inner), context)
            return "reduce({}, {}, {})".format(*self.monoid(t, commutative=not context.in_helper), terms)

        def components() -> str:
            ranges, inner = self.one_range(context)
            total = f"{self.word('min max sum' if t.integer else 'min max')}({self.expression(t, ('3',), inner)} for {ranges})"
            return f"{t}({self.element(total, ('3',), context)})"

        if t.fields:
            return custom()
        if t == BOOL:
            return over(self.word("any all"), t)
        return self.weighted(
            (3, lambda: over(self.word("min max"), t)),
            (1, custom),
            (0.5, components),
            (4 * t.integer, lambda: f"{t}({over(self.word('sum sum sum prod'), self.pick(self.whole))})"),
            (1 * t.integer, lambda: f"{t}({over('count', BOOL)})"),
            (2 * t.integer, lambda: f"{t}({over(self.word('argmin argmax'), self.pick(self.reals), one_axis=True)})"),
            (1 * (t.integer and self.has_batch(context)), lambda: f"{t}({self.word('argmin argmax')}({self.expression(self.pick(self.reals), (), Context(context.depth, True, loops=1))} for ..))"),
            (4 * (not t.integer), lambda: f"sum({self.terms(lambda shape, inner: self.small(t, shape, inner), context)})"),
            (4 * (not t.integer and context.in_helper), lambda: over(self.word("sum prod"), t)),
        )

    def sort_options(self, shape: Shape, context: Context, own: Type) -> str:
        options = ""
        if own.kind not in "iuf" or self.chance(0.35):
            own = self.pick(self.reals)
            options = f", by: {self.expression(own, shape + ('2',) * self.chance(0.2), context)}"
        if own.integer and self.chance(0.2):
            options += f", bits: {self.random.randint(1, own.bits - 1)}"
        return options + ", descending: true" * self.chance(0.3)

    def sequence(self, t: Type, shape: Shape, context: Context) -> str:
        exclusive = ", exclusive: true" * self.chance(0.3)
        key = self.pick(self.reals)

        def items(of: Type) -> str:
            if self.chance(0.8):
                return self.expression(of, shape, context)
            ranges, inner = self.ranges(shape, context)
            return f"{self.expression(of, (), inner)} for {ranges}"

        number = t.kind in "iuf"
        return self.weighted(
            (3 * t.integer, lambda: f"{t}({self.word('cumsum cumsum cumprod')}({items(self.pick(self.whole))}{exclusive}))"),
            (2 * (t.kind == "f"), lambda: f"cumsum({self.small(t, shape, context)}{exclusive})"),
            (1.5 * number, lambda: f"{self.word('cummin cummax')}({items(t)}{exclusive})"),
            (1.5 * (t.kind != "c"), lambda: "scan({}, {}, {}{})".format(*self.monoid(t, commutative=False), items(t), exclusive)),
            (2, lambda: f"sort({self.expression(t, shape, context)}{self.sort_options(shape, context, t)})"),
            (1 * number, lambda: f"{t}(argsort({self.expression(key, shape, context)}{self.sort_options(shape, context, key)}))"),
        )

    # ---- Floats with an error bound

    def smooth(self, t: Type, shape: Shape, context: Context) -> str:
        inner = context.deeper

        def operand(of: Shape = shape) -> str:
            return self.smooth(t, of, inner)

        loose = [v for v in self.visible(context) if v.loose and widens(v.type.read, t) and v.shape[len(v.shape) - len(shape) :] == shape]
        if context.depth <= 0 or self.chance(0.15):
            if not loose or self.chance(0.3):
                return self.expression(t, shape, inner)
            variable = self.pick(loose)
            return f"{t}({self.element(variable.name, variable.shape[: len(variable.shape) - len(shape)], context)})"
        function = self.pick(list(arithmetic.APPROXIMATE))
        arguments = 1 + (function in ("pow", "hypot", "atan2"))
        real = t not in (C64, C128)
        return self.weighted(
            (5, lambda: f"({operand()} {self.word('+ - * *')} {operand(self.pick([shape, ()]))})"),
            (1, lambda: f"({operand()} / {self.expression(t, self.pick([shape, ()]), inner)})"),
            (2 * real, lambda: f"{function}({', '.join(self.expression(t, shape, inner) for _ in range(arguments))})"),
            (1 * real, lambda: f"({self.expression(BOOL, shape, inner)} ? {operand()} : {operand()})"),
            (5 * (not shape and context.loops < 2), lambda: f"{self.word('sum sum sum mean' if real else 'sum')}({self.terms(lambda s, c: self.smooth(t, s, c), inner)})"),
            (0.4 * (not shape and real), lambda: f"prod({self.terms(lambda s, c: self.expression(t, s, c), inner)})"),
            (0.4 * (not shape and t == F64), lambda: f"mean({self.terms(lambda s, c: self.expression(I32, s, c), inner)})"),
            (1 * (len(shape) == 1 and not context.loops), lambda: f"cumsum({operand()})"),
        )
