"""Writes a random op's parameters and statements."""

from dataclasses import replace

from elements import BF16, BOOL, C64, C128, F16, F32, I64, Type
from random_helpers import Helpers, spelt
from random_leaves import Context, Shape, Variable

MAX_INPUTS = 7


class Statements(Helpers):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.used_names |= {"a", "b"}
        self.batch = self.chance(0.5)
        self.lengths = [
            self.fresh(name) for name in "nhw"[: self.pick([1, 1, 1, 2] if self.plain else [1, 1, 2, 2, 3])]
        ]
        self.data_lengths: list[str] = []
        self.capacities: dict[str, str] = {}
        self.depth = self.pick([1, 1, 1, 2] if self.plain else [1, 1, 2, 2, 2, 3])
        self.inputs: dict[str, Variable] = {}
        self.declared: dict[str, str] = {}
        self.outputs: list[str] = []
        self.body: list[str] = []

    # ---- What expressions ask for

    def has_batch(self, context: Context) -> bool:
        return self.batch and not context.in_helper

    def length(self, context: Context) -> str:
        if context.in_helper:
            return self.helper_length(context)
        return self.pick(self.lengths * 6 + self.data_lengths * 8 + ["3", "2"])

    def new_input(self, t: Type, shape: Shape, context: Context) -> Variable | None:
        if context.in_helper or len(self.inputs) >= MAX_INPUTS or not all(map(self.bindable, shape)):
            return None
        indexed = [v.below for v in context.local if v.below and self.bindable(v.below) and self.chance(0.75)]
        if self.chance(0.2):
            self.random.shuffle(indexed)
        stored = self.pick([F16, BF16]) if t == F32 and self.chance(0.15) else t
        return self.add_input(stored, (*indexed[-2:], *shape), context.batched and self.chance(0.8))

    def bindable(self, length: str) -> bool:
        return length.isdigit() or length in self.lengths

    def add_input(self, t: Type, shape: Shape, batched: bool, policy: str = "") -> Variable:
        variable = Variable(self.fresh("x"), t, shape, batched, mutable=bool(policy))
        axes = ("..",) * batched + shape
        on_device = "[]" * (not axes and (bool(policy) or self.chance(0.3)))
        self.declared[variable.name] = (
            f"{policy}{variable.name}: {spelt(self.maybe_alias(t), axes)}{on_device}"
        )
        self.inputs[variable.name] = variable
        self.variables.append(variable)
        return variable

    def maybe_alias(self, t: Type) -> str:
        if t.fields or t == I64 or not self.chance(0.03):
            return t.name
        name = self.fresh("Alias")
        self.items.append(f"type {name} = {t};")
        return name

    # ---- Statements

    def stored_type(self) -> Type:
        if self.plain:
            return self.pick(self.reals + self.structs)
        return self.pick([*self.reals, *self.reals, BOOL, BOOL, F16, BF16, C64, C128, *self.structs * 12])

    def shape(self, batched: bool, computed: bool = False) -> Shape:
        earlier = [
            v.shape for v in self.variables if v.batched == batched and all(map(self.bindable, v.shape))
        ]
        if earlier and self.chance(0.6 if self.plain else 0.2):
            return self.pick(earlier)
        rank = self.pick([0, 0, 1, 1, 1, 2] if batched else [0, 1, 1, 1, 1, 2, 2, 3])
        shape = [self.pick(self.lengths * 5 + ["2", "3", "4"]) for _ in range(rank)]
        if computed and shape and self.chance(0.15):
            n = self.pick(self.lengths)
            shape[-1] = self.pick([f"{n} + 1", f"2 * {n}", f"{n} / 2", f"{n} - 1"])
            if self.chance(0.3):
                shape[-1] = self.pick(
                    [
                        f"min({n}, 5)",
                        f"max({n}, {self.pick(self.lengths)} + 1)",
                        f"div({n} + 1, 2)",
                        f"{n} % 3",
                    ]
                )
        if computed and shape and self.data_lengths and not batched and self.chance(0.5):
            shape[0] = self.pick(self.data_lengths)
        return tuple(shape)

    def context(self, batched: bool) -> Context:
        return Context(self.depth, batched)

    def source(self, t: Type, shape: Shape, context: Context, loose: bool) -> str:
        return self.smooth(t.read, shape, context) if loose else self.assignable(t, shape, context)

    def wants_loose(self, t: Type) -> bool:
        return t.kind in "fc" and self.chance(0.35 if t.kind == "f" else 0.6)

    def let(self) -> None:
        batched = self.batch and self.chance(0.7)
        t, name, shape = self.stored_type(), self.fresh("t"), self.shape(batched, computed=True)
        context, loose = self.context(batched), self.wants_loose(t)
        if shape and self.chance(0.35):
            indices, inner = self.indices(shape, context)
            line = f"{name}[{', '.join(indices)}]: {spelt(t, shape)} = {self.source(t, (), inner, loose)}"
        elif t.half or self.chance(0.2):
            line = f"{name}: {spelt(t, shape)} = {self.source(t, shape, context, loose)}"
        elif len(shape) == 1 and not loose and self.chance(0.25):
            line = f"{name} = {self.sequence(t, shape, context.deeper)}"
        else:
            line = f"{name} = {(self.smooth if loose else self.expression)(t, shape, context)}"
        self.body.append(f"let {line};")
        self.variables.append(Variable(name, t, shape, batched, loose))

    def order(self) -> None:
        """A permutation, for gathers and for scatters that never collide."""
        batched = self.batch and self.chance(0.5)
        name, context, key = self.fresh("t"), self.context(batched).deeper, self.pick(self.reals)
        shape = (self.pick(self.lengths + self.data_lengths * (not batched)),)
        self.body.append(f"let {name} = {self.ordered('argsort', key, shape, context)};")
        self.variables.append(Variable(name, I64, shape, batched, below=shape[0]))

    def kept(self, t: Type) -> tuple[str, str]:
        """An array whose length the data decides, and the capacity that it needs."""
        context = self.context(False)
        shape = tuple(self.pick(self.lengths) for _ in range(self.pick([1, 1, 1, 2])))
        if self.data_lengths and self.chance(0.3):
            shape = (self.pick(self.data_lengths),)
        capacity = " * ".join(self.capacities.get(axis, axis) for axis in shape)
        ranges, inner = self.ranges(shape, context)
        text = f"[{self.expression(t, (), inner)} for {ranges} if {self.expression(BOOL, (), inner)}]"
        if t.kind not in "iuf":
            return text, capacity
        if len(shape) == 1 and self.chance(0.2):
            text = self.expression(t, shape, context)
            return f"unique({self.pick([text, f'sort({text})'])})", capacity
        return self.pick([text] * 6 + [f"sort({text})", f"unique({text})", f"cummax({text})"]), capacity

    def name_length(self, capacity: str) -> str:
        self.data_lengths.append(self.fresh("m"))
        self.capacities[self.data_lengths[-1]] = capacity
        return self.data_lengths[-1]

    def filtered(self) -> None:
        t, name = self.stored_type().read, self.fresh("t")
        if self.chance(0.3):
            below = self.pick(self.lengths)
            (i,), inner = self.indices((below,), self.context(False))
            t, text, capacity = I64, f"[{i} for {i} in {below} if {self.expression(BOOL, (), inner)}]", below
        else:
            below, (text, capacity) = "", self.kept(t)
        m = self.name_length(capacity)
        self.body.append(f"let {name}: {t}[{m}] = {text};")
        self.variables.append(Variable(name, t, (m,), below=below))

    def filtered_output(self) -> None:
        t, name = self.stored_type(), self.fresh("y")
        text, capacity = self.kept(t.read)
        m = self.name_length(f"({capacity}) / 2" if self.chance(0.15) else capacity)
        self.body.append(f"{name} = {text};")
        self.declare_output(Variable(name, t, (m,), mutable=True))
        if self.chance(0.4):
            self.output()

    def declare_output(self, variable: Variable) -> None:
        axes = [".."] * variable.batched + list(variable.shape)
        if (
            axes
            and axes[0] in self.capacities
            and not any(f"[{axes[0]} <=" in other for other in self.outputs)
        ):
            axes[0] += f" <= {self.capacities[axes[0]]}"
        policy = self.pick([""] * 6 + ["given ", "resize "])
        declared = spelt(variable.type, tuple(axes))
        models = [name for name, text in self.declared.items() if axes and text == f"{name}: {declared}"]
        if models and self.chance(0.4):
            declared = f"like {self.pick(models)}"
        self.outputs.append(f"{policy}{variable.name}: {declared}")
        self.variables.append(variable)

    def output(self) -> None:
        batched = self.batch and self.chance(0.7)
        t, name, shape = self.stored_type(), self.fresh("y"), self.shape(batched, computed=True)
        context, loose = self.context(batched), self.wants_loose(t)
        indexed = self.pick([0, len(shape), self.random.randint(0, len(shape))])
        indices, inner = self.indices(shape[:indexed], context)
        rest = shape[indexed:] if self.chance(0.9) else ()
        if len(rest) == 1 and not indexed and not loose and self.chance(0.25):
            text = self.sequence(t.read, rest, inner.deeper)
        elif not rest and not loose and t.kind != "c" and self.chance(0.25):
            text = self.reduction(t.read, (), inner.deeper)
        else:
            text = self.source(t, rest, inner, loose)
        self.body.append(f"{spelt(name, tuple(indices))} = {text};")
        self.declare_output(Variable(name, t, shape, batched, loose, mutable=True))

    def updated_array(self) -> Variable:
        writable = [v for v in self.variables if v.mutable]
        if writable and self.chance(0.8):
            return self.pick(writable)
        batched = self.batch and self.chance(0.5)
        return self.add_input(self.stored_type(), self.shape(batched), batched, "inout ")

    def update(self) -> None:
        array = self.updated_array()
        combines = array.type.kind in "iuf" and not array.type.half and self.chance(0.35)
        self.body.append(self.scatter(array) if combines else self.partial_update(array))

    def partial_update(self, array: Variable) -> str:
        """Writes no element twice."""
        context, indices, ranges = self.context(array.batched), [], []
        indexed = self.pick([len(array.shape), len(array.shape), self.random.randint(0, len(array.shape))])
        for length in array.shape[:indexed]:
            if self.chance(0.25):
                indices.append(self.pick(["0", f"{length} - 1", self.index(length, context.deeper)]))
                continue
            (i,), context = self.indices((length,), context)
            orders = [v.name for v in self.visible(context) if v.shape == (length,) and v.below == length]
            forms = [
                (i, ""),
                (i, length),
                (i, f"1..{length}"),
                (f"{i} + 1", f"{length} - 1"),
                (f"{i} - 1", f"1..{length}"),
            ]
            forms += [
                (f"{length} - 1 - {i}", length),
                (f"2 * {i}", f"({length}) / 2"),
                (f"({i} + 1) % ({length})", length),
            ]
            index, bounds = self.pick(
                forms + [(i, "")] * 2 + [(f"{order}[{i}]", length) for order in orders] * 4
            )
            indices.append(index)
            ranges += [f"{i} in {bounds}"] * bool(bounds)
        target, t, rest = spelt(array.name, tuple(indices)), array.type, array.shape[indexed:]
        if not rest:
            target, t = self.part_of(target, t, replace(context, depth=0))
        operator = self.word("= = = += -= *= min= max=" + " &= |= ^=" * t.integer) if t.kind in "iuf" else "="
        if t.kind in "iuf" and not ranges and all(map(str.isidentifier, indices)) and self.chance(0.15):
            operator = self.word("/= %=" + " <<= >>=" * t.integer)
        rest = rest if self.chance(0.85) else ()
        value = (
            self.source(t, rest, context, array.loose)
            if operator == "="
            else self.expression(t.read, rest, context)
        )
        return f"{target} {operator} {value}{self.clauses(ranges, context)};"

    def clauses(self, ranges: list[str], context: Context) -> str:
        return " for " * bool(ranges) + ", ".join(ranges) + self.maybe_condition(context)

    def scatter(self, array: Variable) -> str:
        context, ranges = self.context(array.batched or (self.batch and self.chance(0.6))), []
        if self.chance(0.2):
            head, context = self.ranges((self.length(context),), context)
            ranges.append(head)
        if self.chance(0.8):
            head, context = self.one_range(context)
            ranges.append(head)
        t, rest = array.type, array.shape[-1:] if self.chance(0.15) else ()
        indices = [self.index(length, context) for length in array.shape[: len(array.shape) - len(rest)]]
        operator = self.word("= += += += -= min= max=" + " *= &= |= ^=" * t.integer)
        # Where `=` hits an element twice, it must bring the same value.
        value = (
            f"{t}(({indices[0] if indices else 1}) + 1)"
            if operator == "="
            else self.expression(t, rest, context)
        )
        if operator == "=" and context.batched and not array.batched:
            operator = "max="
        if not t.integer and operator in ("+=", "-="):
            self.variables[self.variables.index(array)] = replace(array, loose=True)
            self.recent.clear()
        return f"{spelt(array.name, tuple(indices))} {operator} {value}{self.clauses(ranges, context)};"
