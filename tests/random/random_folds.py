"""Writes random reductions, scans and sorts, and float arithmetic whose result has an error bound."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import arithmetic
from elements import BOOL, F64, I32, I64, NUMBERS, Type, widens
from random_expressions import Expressions, Form
from random_leaves import Context, Shape, Variable

# Floats that add up exactly in any order.
SMALL_FLOAT = "($T($i32 & 7) - {2 3.5 0})"


class Folds(Expressions):
    @abstractmethod
    def monoid(self, t: Type, commutative: bool) -> tuple[str, str]:
        """A helper's name, and a start for it."""

    def one_range(self, context: Context) -> tuple[str, Context]:
        length, name = self.length(context), self.fresh("k")
        inner = replace(context, loops=context.loops + 1)
        if self.chance(0.7):
            return f"{name} in {length}", inner.adding(Variable(name, I64, below=length))
        flat = replace(context, depth=1)
        if context.depth > 0 and context.loops < 2 and self.chance(0.15):
            ends = [f"({self.reduction(I64, (), replace(context, depth=0))} & 3)", self.word("0 1 2")]
            self.random.shuffle(ends)
            return f"{name} in {ends[0]}..{ends[1]}", inner.adding(Variable(name, I64))
        if self.chance(0.2):
            t = self.pick([I32, I64, NUMBERS["u8"], NUMBERS["i16"]])
            first, end = (f"{t}({self.expression(t, (), flat)} & 7)" for _ in "ab")
            return f"{name} in {first}..{end}", inner.adding(Variable(name, t))
        first = self.pick(["0", "1", f"max(i64({self.index(length, flat)}), 0)"])
        end = self.pick(
            [length, f"{length} - 1", f"min({first} + 3, {length})", f"i64({self.index(length, flat)})"]
        )
        return f"{name} in ({first})..({end})", inner.adding(Variable(name, I64, below=length))

    def terms(self, term: Callable[[Shape, Context], str], context: Context, one_axis: bool = False) -> str:
        """What a reduction runs over: an array, or an expression with its clauses."""
        if self.has_batch(context) and self.chance(0.25 if context.batched else 0.7):
            clauses, inner = "..", replace(context, batched=True, loops=context.loops + 1)
            if context.batched or context.loops > 1:
                inner = replace(inner, local=())
        elif not context.in_helper and not one_axis and self.chance(0.05):
            ranges, inner = self.ranges((self.length(context),), Context(context.depth, loops=context.loops))
            return f"[{term((), inner)} for {ranges} if {self.expression(BOOL, (), inner.deeper)}]"
        elif self.chance(0.35):
            shape = tuple(self.length(context) for _ in range(1 if self.chance(0.85) else 2))
            return term(
                shape[:1] if one_axis else shape, replace(context, loops=context.loops + len(shape) - 1)
            )
        else:
            clauses, inner = self.one_range(context)
        if not one_axis and self.chance(0.2):
            more, inner = self.one_range(inner)
            clauses += f", {more}"
        return f"{term((), inner)} for {clauses}{self.maybe_condition(inner)}"

    def maybe_condition(self, context: Context) -> str:
        return f" if {self.expression(BOOL, (), context.deeper)}" if self.chance(0.25) else ""

    def reduction(self, t: Type, shape: Shape, context: Context) -> str:
        def over(names: str, term: str, *_: object) -> str:
            name = self.word(names)
            terms = self.terms(partial(self.fill, term, t), context, one_axis=name.startswith("arg"))
            return f"{t}({name}({terms}))" if t.integer else f"{name}({terms})"

        def custom(*_: object) -> str:
            terms = self.terms(partial(self.expression, t), context)
            return "reduce({}, {}, {})".format(*self.monoid(t, commutative="for .." in terms), terms)

        def components(*_: object) -> str:
            ranges, inner = self.one_range(context)
            name = self.word("min max" + " sum" * t.integer)
            total = f"{name}({self.expression(t, ('3',), inner)} for {ranges})"
            return f"{t}({self.element(total, ('3',), context)})"

        if t.fields or t == BOOL:
            return custom() if t.fields else over("any all", "$same")
        forms: list[Form] = [
            (3, partial(over, "min max", "$same")),
            (1, custom),
            (0.5, components),
            (4 * t.integer, partial(over, "sum sum sum prod", "$whole")),
            (1 * t.integer, partial(over, "count", "$bool")),
            (2 * t.integer, partial(over, "argmin argmax", "$real")),
            (4 * (not t.integer), partial(over, "sum", SMALL_FLOAT)),
            (4 * (not t.integer and context.in_helper), partial(over, "prod", "$same")),
        ]
        return self.one_of(t, shape, context, *forms)

    def sort_options(self, shape: Shape, context: Context, own: Type) -> str:
        options = ""
        if own.kind not in "iuf" or self.chance(0.35):
            own = self.pick(self.reals)
            options = f", by: {self.expression(own, shape + ('2',) * self.chance(0.2), context)}"
        if own.integer and self.chance(0.2):
            options += f", bits: {self.random.randint(1, own.bits - 1)}"
        return options + ", descending: true" * self.chance(0.3)

    def ordered(self, name: str, t: Type, shape: Shape, context: Context) -> str:
        return f"{name}({self.expression(t, shape, context)}{self.sort_options(shape, context, t)})"

    def sequence(self, t: Type, shape: Shape, context: Context) -> str:
        def running(names: str, term: str, *_: object) -> str:
            name = self.word(names)
            monoid = "{}, {}, ".format(*self.monoid(t, commutative=False)) if name == "scan" else ""
            if self.chance(0.8):
                items = self.fill(term, t, shape, context)
            else:
                ranges, inner = self.ranges(shape, context)
                items = f"{self.fill(term, t, (), inner)} for {ranges}"
            text = f"{name}({monoid}{items}{', exclusive: true' * self.chance(0.3)})"
            return f"{t}({text})" if t.integer else text

        number = t.kind in "iuf"
        forms: list[Form] = [
            (3 * t.integer, partial(running, "cumsum cumsum cumprod", "$whole")),
            (2 * (t.kind == "f"), partial(running, "cumsum", SMALL_FLOAT)),
            (1.5 * number, partial(running, "cummin cummax", "$same")),
            (1.5 * (t.kind != "c"), partial(running, "scan", "$same")),
            (2, partial(self.ordered, "sort")),
            (1 * number, lambda _, *at: f"{t}({self.ordered('argsort', self.pick(self.reals), *at)})"),
        ]
        return self.one_of(t, shape, context, *forms)

    def smooth_leaf(self, t: Type, shape: Shape, context: Context) -> str:
        loose = [v for v in self.visible(context) if v.loose and widens(v.type.read, t)]
        fitting = [(v.name, axes) for v in loose if (axes := v.axes_before(shape)) is not None]
        if not fitting or self.chance(0.3):
            return self.expression(t, shape, context.deeper)
        return f"{t}({self.element(*self.pick(fitting), context)})"

    def smooth(self, t: Type, shape: Shape, context: Context) -> str:
        """Its value is continuous in each part that rounding or the order of a sum can move."""
        if context.depth <= 0 or self.chance(0.15):
            return self.smooth_leaf(t, shape, context)
        inner, real, either = context.deeper, t.kind == "f", self.pick([shape, ()])
        operand = partial(self.smooth, t, shape, inner)
        function = self.pick(list(arithmetic.APPROXIMATE))
        reduces = not shape and context.loops < 2

        def over(names: str, term: Callable[[Shape, Context], str], *_: object) -> str:
            return f"{self.word(names)}({self.terms(term, inner)})"

        forms: list[Form] = [
            (5, lambda *_: f"({operand()} {self.word('+ - * *')} {self.smooth(t, either, inner)})"),
            (1, lambda *_: f"({operand()} / {self.expression(t, either, inner)})"),
            (2 * real, f"{function}($same{', $same' * (function in ('pow', 'hypot', 'atan2'))})"),
            (0.3 * real, "pow($same, {0 1 3 4 -1})"),
            (1 * real, "normal($T, $whole, $whole)"),
            (1 * real, "{abs arg}($complex)"),
            (5 * (not real), "{sqrt exp log sin cos}($same)"),
            (1 * (not real), "pow($same, $same)"),
            (1 * (not real), lambda *at: f"({operand()} {self.fill('{* /} $part', *at)})"),
            (1 * real, lambda *_: f"({self.expression(BOOL, shape, inner)} ? {operand()} : {operand()})"),
            (5 * reduces, partial(over, "sum sum sum" + " mean" * real, partial(self.smooth, t))),
            (0.4 * (reduces and real), partial(over, "prod", partial(self.expression, t))),
            (0.4 * (reduces and t == F64), partial(over, "mean", partial(self.expression, I32))),
            (1 * (len(shape) == 1 and not context.loops), lambda *_: f"cumsum({operand()})"),
        ]
        return self.one_of(t, shape, inner, *forms)
