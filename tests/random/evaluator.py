"""Works out what an expression or a helper gives, from the rules of the language alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce

import arithmetic
import folds
import numpy as np
from arithmetic import Freedom, UnspecifiedError
from elements import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    NUMBERS,
    Array,
    Field,
    Type,
    common,
    complex_of,
    computed,
    promoted,
    real_of,
    saturate,
)
from lanes import Literal, Operand, Scope, Value, afford, literal, positions, uniform
from syntax import NOTHING, Node

PROMOTING = ("+", "-", "*", "/", "%", "negate")
FLOAT_ONLY = (*arithmetic.APPROXIMATE, "sqrt")


def number(text: str) -> Operand:
    if text.startswith("0x") or text.isdigit():
        return literal(int(text, 0))
    return uniform(F32, float(text[:-1])) if text.endswith("f") else literal(float(text))


def meeting(operands: Sequence[Operand]) -> tuple[Type, bool]:
    """The operands' common type, and whether what they meet may still change it."""
    fixed = [x.type for x in operands if isinstance(x, Value)]
    t = reduce(common, fixed) if fixed else I64
    if t.kind in "biu" and any(isinstance(x, Literal) and x.type == F64 for x in operands):
        return F64, True
    return t, not fixed


def aligned(values: Sequence[Value]) -> list[Array]:
    shapes = {value.shape for value in values} - {()}
    if len(shapes) > 1:
        raise TypeError(f"shapes {shapes} differ")
    arrays = [value.aligned(max(map(len, shapes), default=0)) for value in values]
    afford(np.broadcast(*arrays).size)
    return arrays


def in_common_type(operands: Sequence[Operand], make: Callable[[Type], Value]) -> Operand:
    t, open_ended = meeting(operands)
    if not open_ended:
        return make(t)
    return Literal(t, lambda met: make(met if met.integer == t.integer and met.kind != "c" else t).to(met))


@dataclass
class Frame:
    """One call of a helper. The lanes that left the innermost loop's body early wait in `left`."""

    scope: Scope
    returned: list[tuple[Array, Operand]] = field(default_factory=list)
    left: dict[str, list[Array]] = field(default_factory=dict)


class Evaluator:
    def __init__(self, spec: Node, freedom: Freedom):
        self.freedom = freedom
        self.bad_index = False
        self.types = dict(NUMBERS)
        self.helpers = {item.text: item for item in spec.kids if item.kind == "fn"}
        self.in_helper = False
        self.batch_size = 1
        self.batched: dict[str, Value] = {}
        self.shared: dict[str, Operand] = {}
        self.constants: dict[str, Operand] = {"true": uniform(BOOL, True), "false": uniform(BOOL, False)}
        self.constants |= {"pi": literal(np.pi), "inf": literal(np.inf), "nan": literal(np.nan)}
        for item in spec.kids:
            if item.kind.endswith("struct"):
                declared = [(entry.text, entry.kids[1]) for entry in item.kids]
                fields = tuple(Field(name, self.types[t.text], self.shape(t.kids)) for name, t in declared)
                self.types[item.text] = Type(item.text, "V", 0, fields, item.kind != "struct")
            elif item.kind == "const":
                untyped = item.kids[1] == NOTHING
                self.constants[item.text] = (
                    self.operand(item.kids[2], Scope(1)) if untyped else self.define(item, Scope(1))
                )

    def shape(self, lengths: Sequence[Node]) -> tuple[int, ...]:
        return tuple(int(self.value(length, Scope(1)).dense()[0]) for length in lengths)

    def define(self, definition: Node, scope: Scope) -> Value:
        _, declared, source = definition.kids
        if declared == NOTHING:
            return self.value(source, scope)
        value = self.operand(source, scope).to(self.types[declared.text])
        if declared.kids and not value.shape:
            return Value(value.type, value.spread(scope.size, self.shape(declared.kids)))
        return value

    def value(self, node: Node, scope: Scope) -> Value:
        return self.operand(node, scope).settled()

    def operand(self, node: Node, scope: Scope) -> Operand:
        match node.kind:
            case "number":
                return number(node.text)
            case "name":
                return self.look_up(node.text, scope)
            case "choice":
                return self.choose(node.kids, scope)
            case "binary" if node.text == "&&":
                return self.choose((*node.kids, Node("name", "false")), scope)
            case "binary" if node.text == "||":
                return self.choose((node.kids[0], Node("name", "true"), node.kids[1]), scope)
            case "unary" | "binary":
                name = "negate" if node.text == "-" and node.kind == "unary" else node.text
                return self.apply(name, [self.operand(kid, scope) for kid in node.kids])
            case "field":
                whole = self.value(node.kids[0], scope)
                return Value(whole.type.field(node.text).type.read, whole.data[node.text], whole.rows)
            case "index":
                return self.index(node, scope)
            case "list":
                return self.make_array(node.kids, scope)
        return self.call(node, scope)

    def look_up(self, name: str, scope: Scope) -> Operand:
        found = scope.find(name)
        if found is None and not self.in_helper:
            if name in self.batched and scope.batch is None:
                raise TypeError(f"{name} needs a batch element")
            found = self.batched[name].pick(scope.batch) if name in self.batched else self.shared.get(name)
        found = found or self.constants[name]
        return found.settled() if isinstance(found, Value) else found

    # ---- Operators

    def apply(self, name: str, operands: list[Operand]) -> Operand:
        if name in ("<<", ">>"):
            return self.shift(operands[0], operands[1].settled(), name == "<<")
        if name in arithmetic.TESTS:
            mixed_integers = all(isinstance(x, Value) and x.type.integer for x in operands)
            values = [x.to(x.type if mixed_integers else meeting(operands)[0]) for x in operands]
            if values[0].type.fields:
                return Value(BOOL, (lambda a, b: (a == b) == (name == "=="))(*aligned(values)))
            return Value(BOOL, arithmetic.TESTS[name](*aligned(values)))
        first = operands[0]
        if name in arithmetic.COUNTS:
            return Value(I32, arithmetic.COUNTS[name](first.settled().dense()).astype("i4"))
        if name in ("real", "imag"):
            return Value(real_of(first.type), getattr(first.settled().dense(), name))
        if name == "complex":
            part = meeting(operands)[0]
            return Value(complex_of(part), arithmetic.make_complex(*aligned([x.to(part) for x in operands])))
        if name == "ldexp":
            return Value(first.type, np.ldexp(*aligned([first.settled(), operands[1].to(I32)])))

        def make(t: Type) -> Value:
            t = promoted(t) if name in PROMOTING else t
            data = arithmetic.apply(self.freedom, name, aligned([x.to(t) for x in operands]))
            return Value(real_of(t) if name == "abs" else t, data)

        return in_common_type([*operands, literal(0.0)] if name in FLOAT_ONLY else operands, make)

    def shift(self, operand: Operand, count: Value, left: bool) -> Value:
        value = operand.to(promoted(operand.type) if left else operand.type)
        data, steps = aligned([value, count])
        return Value(value.type, arithmetic.shift(data, steps, left))

    def choose(self, nodes: Sequence[Node], scope: Scope) -> Operand:
        condition = self.value(nodes[0], scope)
        if condition.shape or scope.size == 0:
            both = [self.operand(node, scope) for node in nodes[1:]]
            return in_common_type(
                both, lambda t: Value(t, np.where(*aligned([condition, *(x.to(t) for x in both)])))
            )
        mask = condition.spread(scope.size)
        sides = [np.flatnonzero(mask), np.flatnonzero(~mask)]
        both = [self.operand(node, scope.select(lanes)) for node, lanes in zip(nodes[1:], sides, strict=True)]
        return in_common_type(both, lambda t: merge(t, scope.size, list(zip(sides, both, strict=True))))

    # ---- Arrays

    def check(self, indices: Sequence[Array], shape: Sequence[int], lanes: int) -> Array:
        """The lanes whose indices are all in range."""
        good = np.ones(lanes, bool)
        for index, length in zip(indices, shape[: len(indices)], strict=True):
            good &= (index >= 0) & (index < length)
        self.bad_index |= not good.all()
        return np.flatnonzero(good)

    def index(self, node: Node, scope: Scope) -> Value:
        array = self.value(node.kids[0], scope)
        indices = [self.value(kid, scope).spread(scope.size, ()) for kid in node.kids[1:]]
        good = self.check(indices, array.shape, scope.size)
        rows = array.rows[good] if array.rows is not None else good * (len(array.data) != 1)
        result = (
            Value(array.type, np.zeros((1, *array.shape[len(indices) :]), array.data.dtype))
            .spread(scope.size)
            .copy()
        )
        if len(good) < scope.size and self.freedom.directions(()) != 0:
            result[...] = 1  # shows whether a bad read can be ignored
        result[good] = array.data[(rows, *(index[good].astype("i8") for index in indices))]
        return Value(array.type, result)

    def bounds(self, node: Node, scope: Scope) -> tuple[Value, Value]:
        ends = [literal(0), *(self.operand(kid, scope) for kid in node.kids)][-2:]
        t = meeting(ends)[0]
        return ends[0].to(t), ends[1].to(t)

    def expand(self, clauses: Node, scope: Scope) -> Scope:
        for clause in clauses.kids:
            if clause.kind == "filter":
                scope = scope.select(np.flatnonzero(self.value(clause.kids[0], scope).spread(scope.size, ())))
            elif clause.kind == "batch":
                scope, repeats = scope.repeat(np.full(scope.size, self.batch_size))
                scope.batch = repeats
            else:
                first, end = self.bounds(clause, scope)
                counts = np.maximum(
                    end.spread(scope.size, ()).astype("i8") - first.spread(scope.size, ()).astype("i8"), 0
                )
                scope, repeats = scope.repeat(counts)
                index = first.pick(scope.origin).dense() + repeats.astype(first.data.dtype)
                scope.names[clause.text] = Value(first.type, index)
        return scope

    def make_array(self, entries: Sequence[Node], scope: Scope) -> Operand:
        if entries[0].kind != "each":
            items = [self.operand(entry, scope) for entry in entries]
            return in_common_type(
                items, lambda t: Value(t, np.stack([x.to(t).spread(scope.size) for x in items], 1))
            )
        source, clauses = entries[0].kids
        inner = self.expand(clauses, scope)
        if clauses.kids[-1].kind == "filter":
            shape = [inner.size]
        else:
            ends = [self.bounds(clause, scope) for clause in clauses.kids]
            shape = [max(int(end.dense()[0]) - int(first.dense()[0]), 0) for first, end in ends]
        item = self.operand(source, inner)

        def make(t: Type) -> Value:
            data = item.to(t).spread(inner.size)
            return Value(t, data.reshape(scope.size, *shape, *data.shape[1:]))

        return in_common_type([item], make)

    # ---- Calls

    def call(self, node: Node, scope: Scope) -> Operand:
        name = node.text
        plain = [kid for kid in node.kids if kid.kind != "named"]
        named = {kid.text: kid.kids[0] for kid in node.kids if kid.kind == "named"}
        if name in self.helpers:
            return self.call_helper(
                self.helpers[name], [self.operand(kid, scope) for kid in plain], scope.size
            )
        if name in self.types:
            t = self.types[name]
            if t.fields:
                return self.construct(t, plain or [named[entry.name] for entry in t.fields], scope)
            return self.operand(plain[0], scope).to(t).settled()
        if name in ("reduce", "scan", *folds.RUNNING) or (name in folds.REDUCTIONS and len(plain) == 1):
            return self.fold(name, plain, is_true(named.get("exclusive")), scope)
        match name:
            case "pow" if plain[1] == Node("number", "2"):
                return self.apply("*", [self.operand(plain[0], scope)] * 2)
            case "batch_index":
                return Value(I64, scope.batch)
            case "lowest" | "highest":
                t = self.types[plain[0].text]
                return uniform(t, t.limits[name == "highest"])
            case "epsilon":
                t = self.types[plain[0].text]
                return uniform(t, np.finfo(computed(t)).eps)
            case "saturate" | "bitcast":
                t, data = self.types[plain[0].text], self.value(plain[1], scope).dense()
                if name == "bitcast" and np.isnan(data).any():
                    raise UnspecifiedError("the bits of a NaN")
                return Value(t, saturate(data, t) if name == "saturate" else data.copy().view(computed(t)))
            case "sort" | "argsort":
                return self.sort(name, self.value(plain[0], scope), named, scope)
            case "unique":
                row = self.value(plain[0], scope)
                return Value(row.type, folds.drop_repeats(row.dense()[0])[None])
            case "lower_bound" | "upper_bound":
                table = self.value(plain[0], scope)
                wanted = self.operand(plain[1], scope).to(table.type).spread(scope.size)
                return Value(I64, folds.search(table, wanted, "left" if name == "lower_bound" else "right"))
        return self.apply(name, [self.operand(kid, scope) for kid in plain])

    def construct(self, t: Type, nodes: Sequence[Node], scope: Scope) -> Value:
        parts = {
            entry: self.operand(node, scope).to(entry.type)
            for entry, node in zip(t.fields, nodes, strict=True)
        }
        shape = max((part.shape for entry, part in parts.items() if not entry.shape), default=())
        result = Value(t, np.zeros(1, computed(t))).spread(scope.size, shape).copy()
        for entry, part in parts.items():
            fixed = part.spread(scope.size, entry.shape or shape)
            result[entry.name] = (
                fixed.reshape(scope.size, *(1 for _ in shape), *entry.shape) if entry.shape else fixed
            )
        return Value(t, result)

    def sort(self, name: str, items: Value, options: dict[str, Node], scope: Scope) -> Value:
        keys = self.value(options["by"], scope) if "by" in options else items
        bits = self.shape([options["bits"]])[0] if "bits" in options else None
        order = folds.sort_order(keys.spread(scope.size), is_true(options.get("descending")), bits)
        if name == "argsort":
            return Value(I64, order)
        return Value(items.type, items.spread(scope.size)[np.arange(scope.size)[:, None], order])

    def fold(self, name: str, arguments: Sequence[Node], exclusive: bool, scope: Scope) -> Value:
        source = arguments[-1]
        names = {node.text for argument in arguments for node in argument.walk() if node.kind == "name"}
        whole_batch = source.kind == "each" and source.kids[1].kids[0].kind == "batch"
        if whole_batch and scope.size > 1 and all(scope.find(used) is None for used in names):
            scope = Scope(1)
        if source.kind == "each":
            inner = self.expand(source.kids[1], scope)
            item = self.value(source.kids[0], inner)
            runs = folds.Runs(
                item.type, item.spread(inner.size), inner.origins_in(scope), scope.size, self.freedom
            )
        else:
            item = self.value(source, scope)
            runs = folds.runs_of(item, scope.size, self.freedom)
        runs.in_order = self.in_helper
        if name in ("argmin", "argmax"):
            if source.kind != "each":
                return runs.position(name, positions(runs.owners))
            index = source.kids[1].kids[0]
            labels = (
                inner.batch if whole_batch else self.look_up(index.text, inner).settled().spread(inner.size)
            )
            return runs.position(name, labels)
        if name in folds.REDUCTIONS:
            return runs.reduce(name)
        t, running, identity = (
            runs.running(folds.RUNNING[name]) if name in folds.RUNNING else self.combine(arguments, runs)
        )
        if name == "reduce":
            return Value(t, runs.last(running, identity))
        running = runs.exclusive(running, identity) if exclusive else running
        if source.kind != "each":
            return Value(t, running.reshape(scope.size, *item.shape))
        first, end = (int(bound.dense()[0]) for bound in self.bounds(source.kids[1].kids[0], scope))
        return Value(t, running.reshape(scope.size, max(end - first, 0)))

    def combine(self, arguments: Sequence[Node], runs: folds.Runs) -> tuple[Type, Array, Array]:
        helper = self.helpers[arguments[0].text]
        t = self.types.get(helper.kids[2].kids[0].text, runs.type)

        def step(a: Array, b: Array) -> Array:
            return self.call_helper(helper, [Value(t, a), Value(t, b)], len(a)).spread(len(a))

        identity = self.operand(arguments[1], Scope(1)).to(t).dense()[0]
        return t, runs.scan(step, Value(runs.type, runs.items).to(t).data), identity

    # ---- Helpers

    def call_helper(self, helper: Node, arguments: list[Operand], lanes: int) -> Value:
        variables, parameters, results, body = helper.kids
        passed = list(zip(parameters.kids, arguments, strict=True))
        outer = self.types, self.in_helper
        self.types = self.types | {
            variable.text: meeting([x for parameter, x in passed if parameter.kids[1].text == variable.text])[
                0
            ]
            for variable in variables.kids
        }
        self.in_helper = True
        values = {parameter: x.to(self.types[parameter.kids[1].text]) for parameter, x in passed}
        shape = max((x.shape for parameter, x in values.items() if not parameter.kids[1].kids), default=())
        scope = Scope(lanes * int(np.prod(shape)))
        for parameter, x in values.items():
            axes = parameter.kids[1].kids
            scope.names[parameter.text] = Value(x.type, x.spread(lanes, shape).reshape(-1)) if shape else x
            for axis, length in zip(axes, x.shape, strict=False):
                scope.names[axis.text] = uniform(I64, length)
        frame = Frame(scope)
        self.run(body, frame, np.arange(scope.size))
        result = merge(self.types[results.kids[0].text], scope.size, frame.returned)
        self.types, self.in_helper = outer
        return Value(result.type.read, result.data.reshape(lanes, *shape, *result.shape))

    def run(self, node: Node, frame: Frame, active: Array) -> Array:
        """Runs a statement in the active lanes, and gives those that go on to the next."""
        scope = frame.scope.select(active)
        match node.kind:
            case "block":
                for statement in node.kids:
                    active = self.run(statement, frame, active)
            case "let" | "var":
                value = self.define(node, scope)
                frame.scope.names[node.text] = merge(value.type, frame.scope.size, [(active, value)])
            case "assign":
                self.assign_local(node, frame, scope)
            case "if":
                mask = self.value(node.kids[0], scope).spread(scope.size, ())
                return np.concatenate(
                    [
                        self.run(node.kids[1], frame, active[mask]),
                        self.run(node.kids[2], frame, active[~mask]),
                    ]
                )
            case "for" | "while":
                return self.loop(node, frame, active)
            case "return":
                frame.returned.append((active, self.operand(node.kids[0], scope)))
                return active[:0]
            case "break" | "continue":
                frame.left[node.kind].append(active)
                return active[:0]
        return active

    def loop(self, node: Node, frame: Frame, active: Array) -> Array:
        head, body = node.kids
        outer, done, size = frame.left, [active[:0]], frame.scope.size
        if node.kind == "for":
            first, end = (
                merge(x.type, size, [(active, x)]) for x in self.bounds(head, frame.scope.select(active))
            )
        for step in range(300):
            if len(active) == 0:
                frame.left = outer
                return np.concatenate(done)
            if node.kind == "for":
                frame.scope.names[head.text] = index = Value(
                    first.type, first.data + np.array(step).astype(first.data.dtype)
                )
                going = (index.data < end.data)[active]
            else:
                going = self.value(head, frame.scope.select(active)).spread(len(active), ())
            done.append(active[~going])
            frame.left = {"break": done, "continue": []}
            active = np.concatenate([self.run(body, frame, active[going]), *frame.left["continue"]])
        raise UnspecifiedError("too large")

    def place(self, target: Node, whole: Value, scope: Scope) -> tuple[Type, Array, list[Array]]:
        """The part of `whole` that a target names: its type, a view of its field, and its indices."""
        if target.kind == "name":
            return whole.type, whole.data, []
        t, data, indices = self.place(target.kids[0], whole, scope)
        if target.kind == "field":
            return t.field(target.text).type, data[target.text], indices
        return t, data, indices + [self.value(kid, scope).spread(scope.size, ()) for kid in target.kids[1:]]

    def assign_local(self, node: Node, frame: Frame, scope: Scope) -> None:
        name = root_of(node.kids[0])
        old = frame.scope.names[name]
        assert isinstance(old, Value)
        whole = Value(old.type, old.spread(frame.scope.size).copy())
        t, data, indices = self.place(node.kids[0], whole, scope)
        value = self.operand(node.kids[1], scope)
        if node.text != "=":
            value = self.apply(node.text[:-1], [self.operand(node.kids[0], scope), value])
        good = self.check(indices, data.shape[1:], scope.size)
        items = value.to(t).spread(scope.size, data.shape[1 + len(indices) :])
        data[(scope.origin[good], *(index[good].astype("i8") for index in indices))] = items[good]
        frame.scope.names[name] = whole


def is_true(option: Node | None) -> bool:
    return option == Node("name", "true")


def root_of(target: Node) -> str:
    return target.text if target.kind == "name" else root_of(target.kids[0])


def merge(t: Type, size: int, parts: Sequence[tuple[Array, Operand]]) -> Value:
    """Joins values that each hold some of the lanes."""
    values = [(lanes, part.to(t)) for lanes, part in parts]
    shape = max((value.shape for _, value in values), default=())
    result = Value(t, np.zeros(1, computed(t))).spread(size, shape).copy()
    for lanes, value in values:
        result[lanes] = value.spread(len(lanes), shape)
    return Value(t, result)
