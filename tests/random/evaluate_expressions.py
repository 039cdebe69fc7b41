"""Works out what operators, choices and arrays give, from the rules of the language alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce

import arithmetic
import numpy as np
from arithmetic import Freedom
from elements import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    Array,
    Type,
    common,
    complex_of,
    computed,
    promoted,
    real_of,
)
from externs import MODELS
from lanes import Literal, Operand, Scope, Value, afford, literal, uniform
from signature import declared_types
from syntax import NOTHING, Node

PROMOTING = ("+", "-", "*", "/", "%", "negate", "pow")
FLOAT_ONLY = {*arithmetic.APPROXIMATE, "sqrt"} - {"pow"}


def number(text: str) -> Operand:
    if "p" in text:
        return literal(float.fromhex(text))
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


class ExpressionEvaluator(ABC):
    def __init__(self, spec: Node, freedom: Freedom):
        self.freedom = freedom
        self.bad_index = False
        self.types = declared_types(spec)
        self.helpers = MODELS | {item.text: item for item in spec.kids if item.kind == "fn"}
        self.in_helper = False
        self.batch_size = 1
        self.batched: dict[str, Value] = {}
        self.shared: dict[str, Operand] = {}
        self.constants: dict[str, Operand] = {"true": uniform(BOOL, True), "false": uniform(BOOL, False)}
        self.constants |= {"pi": literal(np.pi), "inf": literal(np.inf), "nan": literal(np.nan)}
        for item in spec.kids:
            if item.kind == "const":
                untyped = item.kids[1] == NOTHING
                self.constants[item.text] = (
                    self.operand(item.kids[2], Scope(1)) if untyped else self.define(item, Scope(1))
                )

    @abstractmethod
    def call(self, node: Node, scope: Scope) -> Operand: ...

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
            # Integers keep their own type, and a long double holds them and every float.
            values = [x.to(x.type if x.type.integer else meeting(operands)[0]) for x in operands]
            if values[0].type.fields:
                return Value(BOOL, (lambda a, b: (a == b) == (name == "=="))(*aligned(values)))
            real = all(x.type.kind in "iuf" for x in values)
            return Value(
                BOOL, arithmetic.TESTS[name](*(x.astype("g") if real else x for x in aligned(values)))
            )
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
            return Value(real_of(t) if name in ("abs", "arg") else t, data)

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
        # kgen may know that an array is all zeros, and then needs none of its elements.
        matters = len(good) < scope.size and (array.data.size == 0 or any(array.data.tobytes()))
        if matters and self.freedom.directions(()) != 0:
            result[...] = 1  # shows whether a bad read can be ignored
        result[good] = array.data[(rows, *(index[good].astype("i8") for index in indices))]
        return Value(array.type, result)

    def bounds(self, node: Node, scope: Scope) -> tuple[Value, Value]:
        ends = [literal(0), *(self.operand(kid, scope) for kid in node.kids)][-2:]
        t = meeting(ends)[0]
        return ends[0].to(t), ends[1].to(t)

    def expand(self, clauses: Node, scope: Scope) -> Scope:
        unneeded = 1  # kgen may hoist a fold that lanes share, and so run it even if none needs it
        for clause in clauses.kids:
            if clause.kind == "filter":
                scope = scope.select(np.flatnonzero(self.value(clause.kids[0], scope).spread(scope.size, ())))
            elif clause.kind == "batch":
                scope, repeats = scope.repeat(np.full(scope.size, self.batch_size))
                scope.batch = repeats
            else:
                first, end = self.bounds(clause, scope)
                if scope.size == 0 and len(first.dense()) == len(end.dense()) == 1:
                    unneeded *= max(int(end.dense()[0]) - int(first.dense()[0]), 0)
                    afford(unneeded)
                counts = np.maximum(
                    end.spread(scope.size, ()).astype("i8") - first.spread(scope.size, ()).astype("i8"), 0
                )
                scope, repeats = scope.repeat(counts)
                index = first.pick(scope.origin).dense() + repeats.astype(first.data.dtype)
                scope.names[clause.text] = Value(first.type, index)
        return scope

    def filtered(self, source: Node, clauses: Node, needed: bool) -> Operand:
        """It is the same in every lane, and has a length even if there is none."""
        reported = self.bad_index
        inner = self.expand(clauses, Scope(1))
        item = self.operand(source, inner)
        self.bad_index = self.bad_index if needed else reported
        return in_common_type([item], lambda t: Value(t, item.to(t).spread(inner.size)[None]))

    def make_array(self, entries: Sequence[Node], scope: Scope) -> Operand:
        if entries[0].kind != "each":
            items = [self.operand(entry, scope) for entry in entries]
            return in_common_type(
                items, lambda t: Value(t, np.stack([x.to(t).spread(scope.size) for x in items], 1))
            )
        source, clauses = entries[0].kids
        if clauses.kids[-1].kind == "filter":
            return self.filtered(source, clauses, needed=scope.size > 0)
        inner = self.expand(clauses, scope)
        ends = [self.bounds(clause, scope) for clause in clauses.kids]
        shape = [max(int(end.dense()[0]) - int(first.dense()[0]), 0) for first, end in ends]
        item = self.operand(source, inner)

        def make(t: Type) -> Value:
            data = item.to(t).spread(inner.size)
            return Value(t, data.reshape(scope.size, *shape, *data.shape[1:]))

        return in_common_type([item], make)


def merge(t: Type, size: int, parts: Sequence[tuple[Array, Operand]]) -> Value:
    """Joins values that each hold some of the lanes."""
    values = [(lanes, part.to(t)) for lanes, part in parts]
    shape = max((value.shape for _, value in values), default=())
    result = Value(t, np.zeros(1, computed(t))).spread(size, shape).copy()
    for lanes, value in values:
        result[lanes] = value.spread(len(lanes), shape)
    return Value(t, result)
