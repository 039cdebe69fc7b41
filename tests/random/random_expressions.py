"""Writes random operators, conversions, constructors and comprehensions."""

import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import externs
from elements import (
    BOOL,
    F32,
    I32,
    I64,
    INTEGERS,
    NUMBERS,
    U64,
    Type,
    common,
    complex_of,
    promoted,
    real_of,
    widens,
)
from random_leaves import Context, Leaves, Shape, Variable

# A weight, and a template for `fill` or a function like `expression`.
Form = tuple[float, str | Callable[[Type, Shape, Context], str]]


class Expressions(Leaves):
    @abstractmethod
    def call_helper(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def reduction(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def sequence(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def call_extern(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def call_generic(self, t: Type, shape: Shape, context: Context) -> str: ...

    @abstractmethod
    def call_for_array(self, t: Type, shape: Shape, context: Context) -> str: ...

    def fill(self, template: str, t: Type, shape: Shape, context: Context) -> str:
        """`{a b}` is one of the words, `$T` the type, and `$name` an expression of that type or kind."""
        kinds = {name: [number] for name, number in NUMBERS.items()}
        kinds |= {"same": [t], "whole": self.whole, "float": self.floats, "real": self.reals}
        kinds |= {"signed": INTEGERS[:4], "unsigned": INTEGERS[4:], "part": [real_of(t)]}
        kinds |= {"complex": [complex_of(t)] if t.kind in "fc" else []}

        def expand(match: re.Match[str]) -> str:
            if match[1] or match[2] == "T":
                return self.word(match[1] or t.name)
            if match[2] == "literal":
                return self.literal(t)
            return self.expression(self.pick(kinds[match[2]]), shape, context)

        return re.sub(r"\{(.*?)\}|\$(\w+)", expand, template)

    def one_of(self, t: Type, shape: Shape, context: Context, *forms: Form) -> str:
        form = self.random.choices([form for _, form in forms], [weight for weight, _ in forms])[0]
        return self.fill(form, t, shape, context) if isinstance(form, str) else form(t, shape, context)

    # ---- Any type

    def expression(self, t: Type, shape: Shape, context: Context) -> str:
        if context.depth <= 0 or self.chance(0.15):
            return self.leaf(t, shape, context)
        key = (t, shape, replace(context, depth=0))
        repeats = [text for text, earlier in self.recent if earlier == key]
        if repeats and not context.in_helper and self.chance(0.3):
            return self.pick(repeats)
        number, outermost = t.kind in "iuf", not context.in_helper and not context.loops
        by_kind = {
            "b": self.condition,
            "i": self.integer,
            "u": self.integer,
            "f": self.real,
            "c": self.complex,
        }
        forms: list[Form] = [
            (10, by_kind.get(t.kind, self.construct)),
            (1.5, self.choice),
            (1.5 * number, self.conversion),
            (1, self.call_helper),
            (0.4 * (t in externs.BY_RESULT), self.call_extern),
            (0.3 * number, self.call_generic),
            (1 * (len(shape) == 1 and shape[0].isdigit()), self.call_for_array),
            (2 * bool(shape), self.comprehension),
            (2 * (len(shape) == 1 and number and outermost), self.sequence),
            (3 * (not shape and context.loops < 2 and t.kind != "c"), self.reduction),
            (1 * (not shape and number), self.guarded_read),
            (2 * (not shape and number), self.piecewise_read),
            (1 * (not shape and context.loops < 2), self.element_of_expression),
        ]
        text = self.one_of(t, shape, context.deeper, *forms)
        if t == I32:
            text = f"i32({text})"  # Arithmetic on narrow integers would go on in i64, where NumPy's wraps.
        self.recent.append((text, key))
        return text

    def element_of_expression(self, t: Type, _: Shape, context: Context) -> str:
        shape = (self.pick(["3", self.length(context)]),)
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
        """An operand that takes the type of a value of type `t` when combined with it."""
        shape = shape if self.chance(0.7) else ()
        if t.fields or self.chance(0.65):
            return self.assignable(t, shape, context)
        forms: list[Form] = [
            (10, "$literal"),
            (1.5 * (t != BOOL), "($bool ? $literal : $literal)"),
            (0.5 * (t.kind == "f"), "{sqrt(2) (1.0/3) (2*pi)}"),
            (1 * (t.kind == "f"), "((i32($i32) + 0.1) {/ *} 7)"),
        ]
        return self.one_of(t, shape, context.deeper, *forms)

    def pair(self, t: Type, shape: Shape, context: Context) -> list[str]:
        """Two operands whose common type is `t`."""
        narrower = [other for other in INTEGERS if other not in (U64, t)]
        mixed = [(a, b) for a in narrower for b in narrower if t.kind == "i" and common(a, b) == t]
        if mixed and self.chance(0.1):
            return [self.expression(narrow, shape, context) for narrow in self.pick(mixed)]
        return self.random.sample([self.expression(t, shape, context), self.partner(t, shape, context)], 2)

    def binary(self, operators: str, t: Type, shape: Shape, context: Context) -> str:
        operator, (left, right) = self.word(operators), self.pair(t, shape, context)
        return f"{operator}({left}, {right})" if operator.isalpha() else f"({left} {operator} {right})"

    def choice(self, t: Type, shape: Shape, context: Context) -> str:
        condition = self.expression(BOOL, shape if self.chance(0.7) else (), context)
        return "({} ? {} : {})".format(condition, *self.pair(t, shape, context))

    def conversion(self, t: Type, shape: Shape, context: Context) -> str:
        source = self.pick([*self.reals, BOOL, BOOL, *self.structs * 4])
        text = self.expression(source, shape, context)
        if (source.kind == "f" or (source.integer and t.integer)) and self.chance(0.3):
            return f"saturate({t}, {text})"
        if source.kind in "iuf" and source.bits == t.bits and self.chance(0.4):
            return f"bitcast({t}, {text})"
        if source == t == F32:
            return f"f32({self.word('f16 bf16')}({text}))"
        return self.cast(text, source, t, shape, context)

    def comprehension(self, t: Type, shape: Shape, context: Context) -> str:
        if shape[0] in ("2", "3", "4") and self.chance(0.5):
            return self.fill(f"[{'$same, ' * int(shape[0])}]", t, shape[1:], context.deeper)
        outer = self.random.randint(1, len(shape))
        ranges, inner = self.ranges(shape[:outer], context)
        return f"[{self.expression(t, shape[outer:], inner)} for {ranges}]"

    def indices(self, shape: Shape, context: Context) -> tuple[list[str], Context]:
        names = [self.fresh("i") for _ in shape]
        for name, length in zip(names, shape, strict=True):
            context = context.adding(Variable(name, I64, below=length))
        return names, replace(context, loops=context.loops + sum(not length.isdigit() for length in shape))

    def ranges(self, shape: Shape, context: Context) -> tuple[str, Context]:
        names, inner = self.indices(shape, context)
        return ", ".join(f"{name} in {length}" for name, length in zip(names, shape, strict=True)), inner

    # ---- By kind

    def condition(self, t: Type, shape: Shape, context: Context) -> str:
        forms: list[Form] = [
            (6, lambda _, *at: self.binary("< <= > >= == !=", self.pick(self.reals), *at)),
            (0.5 * bool(self.structs), lambda _, *at: self.binary("== !=", self.pick(self.structs), *at)),
            (1, "($signed {< <= > >= == !=} $unsigned)"),
            (3, partial(self.binary, "&& || && || & | ^ == !=")),
            (1, "(!$same)"),
            (0.5, "{isnan isinf isfinite}($float)"),
        ]
        return self.one_of(t, shape, context, *forms)

    def integer(self, t: Type, shape: Shape, context: Context) -> str:
        full, position = promoted(t) == t, t == I64 and not shape
        narrow = self.pick([other for other in INTEGERS if other.bits < 32])
        forms: list[Form] = [
            (7 * full, partial(self.binary, "+ + - - * * / %")),
            (3 * (not full), lambda *at: f"{t}({self.binary('+ - * / %', *at)})"),
            (1.5 * (t == I32), lambda _, *at: self.binary("+ - * / %", narrow, *at)),
            (3, partial(self.binary, "& | ^ min max" + " div mod" * full)),
            (0.5, "($same >> {0 1 3 7 8 31 32 63 64 -1})"),
            (0.3, "($same >> $whole)"),
            (0.5 * full, "($same << {0 1 3 7 8 31 32 63 64 -1})"),
            (0.3 * full, "($same << $whole)"),
            (0.3 * (t == I32), f"(${narrow} << $whole)"),
            (0.2, "{min max}($same, $same, $same)"),
            (0.3 * full, "pow($same, {0 1 2 3 7})"),
            (0.2 * full, "$T(pow($same, $same))"),
            (0.4, "clamp($same, {0 1 2}, {2 5 100})"),
            (1 * full, "{- ~ abs sign}($same)" if t.kind == "i" else "{- ~}($same)"),
            (0.7 * (t == I32), "{popcount clz ctz}($whole)"),
            (0.2 * (t == I32), "exponent($float)"),
            (
                2 * position,
                lambda *_: f"i64({self.affine(self.length(context), context, self.pick(range(4)))})",
            ),
            (1 * (position and context.batched and self.has_batch(context)), "batch_index()"),
            (1 * (position and not context.in_helper), self.search),
        ]
        return self.one_of(t, shape, context, *forms)

    def search(self, _: Type, shape: Shape, context: Context) -> str:
        t = self.pick(self.reals)
        table = self.leaf(t, (self.length(context),), Context(0, context.batched and self.chance(0.3)))
        return f"{self.word('lower_bound upper_bound')}(sort({table}), {self.expression(t, shape, context)})"

    def real(self, t: Type, shape: Shape, context: Context) -> str:
        forms: list[Form] = [
            (8, partial(self.binary, "+ + - - * * /")),
            (1.5, partial(self.binary, "min max min max copysign fmod % div mod")),
            (2.5, "{- - abs abs sign floor ceil trunc round rint sqrt mantissa}($same)"),
            (0.3, "clamp($same, {0 1 2}, {2 5 100})"),
            (0.2, "pow($same, 2)"),
            (0.2, "fma($same, $same, $same)"),
            (0.2, "ldexp($same, $i32)"),
            (0.3, "{real imag}($complex)"),
            (0.1, "{real conj}($same)"),
            (0.2, "{min max}($same, $same, $same)"),
            (0.4, "uniform($T, $whole, $whole)"),
            (0.2, "uniform($T, {0 42 0xFEDCBA9876543210}, $whole)"),
        ]
        return self.one_of(t, shape, context, *forms)

    def complex(self, t: Type, shape: Shape, context: Context) -> str:
        forms = ["complex($part, $part)", "($same {+ -} $same)", "($same {+ -} $c64)", "{conj -}($same)"]
        return self.fill(self.pick(forms), t, shape, context)

    def construct(self, t: Type, shape: Shape, context: Context) -> str:
        if shape and any(field.shape for field in t.fields):
            return self.comprehension(t, shape, context)
        parts = [self.assignable(f.type, tuple(map(str, f.shape)) or shape, context.deeper) for f in t.fields]
        if self.chance(0.3):
            parts = [f"{field.name}: {part}" for field, part in zip(t.fields, parts, strict=True)]
            self.random.shuffle(parts)
        return f"{t}({', '.join(parts)})"
