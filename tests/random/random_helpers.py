"""Writes random structs, constants and `fn`s, and calls of them."""

import externs
from elements import BF16, BOOL, C64, F16, I32, Field, Type
from random_folds import Folds
from random_leaves import Context, Shape, Variable

FIELD_NAMES = ("a", "b", "c", "d", "x", "y", "class", "int", "new", "data")
GENERIC_BODIES = [
    "return U(a > U(b) ? a - U(b) : a * 2);",
    "var total = a; for k in 3 { total += U(V(k) + b); } return total;",
    "if a == highest(U) { return lowest(U); } return min(a, U(b));",
]


def spelt(t: Type | str, shape: Shape) -> str:
    return f"{t}[{', '.join(shape)}]" if shape else str(t)


class Helpers(Folds):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.items: list[str] = []
        self.helpers: list[tuple[str, list[Variable], Type]] = []
        self.helpers_begun = 0

    def new_struct(self) -> None:
        names = self.random.sample(FIELD_NAMES, self.random.randint(1, 4))
        fields = [Field(names[0], self.pick(self.reals), ())]
        for name in names[1:]:
            shape = self.pick([(), (), (), (), (), (2,), (3,), (2, 2)])
            fields.append(
                Field(name, self.pick([*self.reals, BOOL, F16, BF16, C64, *self.structs * 4]), shape)
            )
        self.random.shuffle(fields)
        t = Type(self.fresh("Record"), "V", 0, tuple(fields), self.chance(0.2))
        listed = ", ".join(f"{f.name}: {spelt(f.type, tuple(map(str, f.shape)))}" for f in fields)
        self.items.append(f"{'packed ' * t.packed}struct {t} {{ {listed} }}")
        self.structs.append(t)

    def new_constant(self) -> None:
        t, name, shape = (
            self.pick(self.reals + self.structs * 3),
            self.fresh("TABLE"),
            self.pick([(), ("3",), ("4",)]),
        )
        value = self.plain_constant(t, tuple(map(int, shape)))
        self.items.append(f"const {name}: {spelt(t, shape)} = {value};")
        self.constants.append(Variable(name, t, shape))

    def plain_constant(self, t: Type, shape: tuple[int, ...] = ()) -> str:
        if shape:
            return f"[{', '.join(self.plain_constant(t, shape[1:]) for _ in range(shape[0]))}]"
        if t.fields:
            return f"{t}({', '.join(self.plain_constant(f.type, f.shape) for f in t.fields)})"
        return self.constant(t.read) if t.kind == "c" else self.literal(t)

    def new_named_literal(self) -> None:
        name, value = self.fresh("NUMBER"), self.word("2 3 7 (1+4) 0.1 2.5 (1.0/3)")
        self.items.append(f"const {name} = {value};")
        self.named_literals.append((name, "." not in value))

    def value_type(self) -> Type:
        return self.pick([*self.reals, BOOL, BOOL, *self.structs * 5])

    # ---- Monoids

    def combination(self, t: Type, a: str, b: str, commutative: bool) -> tuple[str, str]:
        """An associative expression of `a` and `b`, and its identity."""
        if t.fields:
            parts = [
                self.field_combination(f.type, f.shape, f"{a}.{f.name}", f"{b}.{f.name}", commutative)
                for f in t.fields
            ]
            return (
                f"{t}({', '.join(part[0] for part in parts)})",
                f"{t}({', '.join(part[1] for part in parts)})",
            )
        if t == BOOL:
            return self.pick([(f"{a} || {b}", "false"), (f"{a} && {b}", "true"), (f"{a} != {b}", "false")])
        if t.kind == "c":
            return f"complex(max(real({a}), real({b})), min(imag({a}), imag({b})))", "complex(f32(-inf), inf)"
        if not t.integer:
            return self.pick([(f"min({a}, {b})", "inf"), (f"max({a}, {b})", "-inf")])
        forms = [(f"{t}({a} + {b})", "0"), (f"{a} ^ {b}", "0"), (f"{t}({a} * {b})", "1"), (f"{a} | {b}", "0")]
        forms += [(f"{a} < {b} ? {a} : {b}", f"highest({t})"), (f"{t}({a} + {b} + {a} * {b})", "0")]
        ordered = [(f"{b} != 0 ? {b} : {a}", "0"), (f"{a} != 0 ? {a} : {b}", "0")]
        ordered += [(f"{t}(({b} & 1) == 1 ? {b} - {a} : {b} + {a})", "0")]
        return self.pick(forms if commutative else forms + ordered * 3)

    def field_combination(
        self, t: Type, shape: tuple[int, ...], a: str, b: str, commutative: bool
    ) -> tuple[str, str]:
        if not shape:
            return self.combination(t, a, b, commutative)
        k = self.fresh("k")
        step, identity = self.field_combination(t, shape[1:], f"{a}[{k}]", f"{b}[{k}]", commutative)
        return f"[{step} for {k} in {shape[0]}]", f"[{identity} for {k} in {shape[0]}]"

    def monoid(self, t: Type, commutative: bool) -> tuple[str, str]:
        name = self.fresh("join")
        step, identity = self.combination(t, "a", "b", commutative)
        self.items.append(f"fn {name}(a: {t}, b: {t}) -> {t} {{ return {step}; }}")
        start = self.random.randint(1, 100) if t.integer and self.chance(0.5) else identity
        return name, identity if t.fields or t.kind in "bc" else f"{t}({start})"

    # ---- Functions

    def call_helper(self, t: Type, shape: Shape, context: Context) -> str:
        usable = [h for h in self.helpers if h[2] == t and not (shape and any(p.shape for p in h[1]))]
        if not usable and self.helpers_begun < 3:
            usable = [self.new_helper(t, takes_arrays=not shape)]
        if not usable:
            return self.leaf(t, shape, context)
        name, parameters, _ = self.pick(usable)
        lengths = {
            axis: axis if axis.isdigit() else self.length(context) for p in parameters for axis in p.shape
        }
        arguments = [
            self.expression(p.type, tuple(lengths[axis] for axis in p.shape), context.deeper)
            if p.shape
            else self.assignable(p.type, shape if k == 0 or self.chance(0.5) else (), context)
            for k, p in enumerate(parameters)
        ]
        return f"{name}({', '.join(arguments)})"

    def call_extern(self, t: Type, shape: Shape, context: Context) -> str:
        name, parameters, declaration = externs.BY_RESULT[t]
        self.items += [declaration] * (declaration not in self.items)
        shapes = [shape] + [self.pick([shape, ()]) for _ in parameters[1:]]
        arguments = [self.assignable(p, own, context) for p, own in zip(parameters, shapes, strict=True)]
        return f"{name}({', '.join(arguments)})"

    def call_generic(self, t: Type, shape: Shape, context: Context) -> str:
        name, body = self.fresh("generic"), self.pick(GENERIC_BODIES)
        self.items.append(f"fn {name}<U, V>(a: U, b: V) -> U {{ {body} }}")
        return self.fill(f"{name}($same, $real)", t, shape, context)

    def call_for_array(self, t: Type, shape: Shape, context: Context) -> str:
        name, parameter = self.fresh("row"), Variable(self.fresh("p"), self.value_type())
        inner = Context(min(context.depth, 1), in_helper=True, local=(parameter,))
        declaration, inner = self.declaration("var", t, shape, inner)
        body = f"{declaration} {self.local_assignment(inner)} return {inner.local[-1].name};"
        self.items.append(f"fn {name}({parameter.name}: {parameter.type}) -> {spelt(t, shape)} {{ {body} }}")
        return f"{name}({self.expression(parameter.type, (), context)})"

    def new_helper(self, t: Type, takes_arrays: bool) -> tuple[str, list[Variable], Type]:
        self.helpers_begun += 1
        name, k = self.fresh("helper"), self.fresh("m")
        shapes: list[Shape] = [(), (), (k,), (k,), ("3",), (k, "2")] if takes_arrays else [()]
        parameters = [
            Variable(self.fresh("p"), self.value_type(), self.pick(shapes))
            for _ in range(self.random.randint(1, 3))
        ]
        context = Context(2, in_helper=True, local=tuple(parameters))
        declaration, context = self.declaration("var", t, (), context)
        result = context.local[-1].name
        body, context = self.statements(t, context, nesting=0, in_loop=False)
        last = result if t.kind not in "iuf" else f"{t}({result} + {self.expression(t, (), context.deeper)})"
        listed = ", ".join(f"{p.name}: {spelt(p.type, p.shape)}" for p in parameters)
        self.items.append(f"fn {name}({listed}) -> {t} {{ {declaration} {body} return {last}; }}")
        self.helpers.append((name, parameters, t))
        return self.helpers[-1]

    def declaration(self, word: str, t: Type, shape: Shape, context: Context) -> tuple[str, Context]:
        name = self.fresh("v")
        typed = self.chance(0.4)
        value = (
            f": {spelt(t, shape)} = {self.assignable(t, shape, context)}"
            if typed
            else f" = {self.expression(t, shape, context)}"
        )
        return f"{word} {name}{value};", context.adding(Variable(name, t, shape, mutable=word == "var"))

    def statements(self, result: Type, context: Context, nesting: int, in_loop: bool) -> tuple[str, Context]:
        lines = []
        for _ in range(self.random.randint(1, 3 - min(nesting, 1))):
            if self.chance(0.25):
                shape = self.pick([(), (), (), ("3",), ("4",), ("2", "2")])
                line, context = self.declaration(self.word("let var var"), self.value_type(), shape, context)
            else:
                line = self.action(result, context, nesting, in_loop)
            lines.append(line)
        return " ".join(lines), context

    def action(self, result: Type, context: Context, nesting: int, in_loop: bool) -> str:
        def block(inner: Context, looping: bool) -> str:
            return self.statements(result, inner, nesting + 1, looping)[0]

        def condition() -> str:
            return self.expression(BOOL, (), context)

        def counted() -> str:
            head, inner = self.one_range(context)
            return f"for {head} {{ {block(inner, True)} }}"

        def branches() -> str:
            arms = [f"if {condition()} {{ {block(context, in_loop)} }}" for _ in range(1 + self.chance(0.2))]
            return " else ".join(arms + [f"{{ {block(context, in_loop)} }}" for _ in range(self.chance(0.5))])

        def unbounded() -> str:
            name = self.fresh("v")
            inner = context.adding(Variable(name, I32))
            test = f"{name} < {self.word('1 3 6')} && {self.expression(BOOL, (), inner)}"
            return f"var {name}: i32 = 0; while {test} {{ {name} += 1; {block(inner, True)} }}"

        def leave() -> str:
            jump = (
                self.word("break continue")
                if in_loop and self.chance(0.7)
                else f"return {self.assignable(result, (), context)}"
            )
            return f"if {condition()} {{ {self.local_assignment(context) * self.chance(0.4)} {jump}; }}"

        nests = nesting < 2
        return self.weighted(
            (4, lambda: self.local_assignment(context)),
            (1.5 * nests, branches),
            (2.5 * nests, counted),
            (0.8 * nests, unbounded),
            (1 + in_loop, leave),
        )

    def part_of(self, target: str, t: Type, context: Context) -> tuple[str, Type]:
        """The target itself, or one of its fields."""
        while t.fields and self.chance(0.7):
            field = self.pick(t.fields)
            target, t = (
                self.element(f"{target}.{field.name}", tuple(map(str, field.shape)), context),
                field.type,
            )
        return target, t

    def local_assignment(self, context: Context) -> str:
        variable = self.pick([v for v in context.local if v.mutable])
        shape = variable.shape if self.chance(0.25) else ()
        target, t = variable.name, variable.type
        if not shape:
            target, t = self.part_of(self.element(target, variable.shape, context), t, context)
        operators = (
            "= += += -= *= &= |= ^= min= max= /= %= <<= >>=" if t.integer else "= += += -= *= /= min= max="
        )
        operator = self.word(operators) if t.kind in "iuf" and not shape else "="
        value = (
            self.assignable(t, shape, context) if operator == "=" else self.expression(t.read, shape, context)
        )
        return f"{target} {operator} {value};"

    def helper_length(self, context: Context) -> str:
        named = [axis for v in context.local for axis in v.shape if not axis.isdigit()]
        return self.pick(named * 3 + ["2", "3", "4"])
