"""Works out what a call of an op must give."""

import math
from dataclasses import dataclass

import arithmetic
import numpy as np
from arithmetic import Freedom, UnspecifiedError
from elements import I64, Array, Type, computed, convert
from evaluate_helpers import root_of
from evaluator import Evaluator
from folds import Runs
from lanes import Scope, Value, afford, positions, uniform
from signature import Parameter, has_attribute, op_of, parameters_of
from syntax import Node


@dataclass
class Inputs:
    """Arrays have their whole batch shape here, and no spare capacity past their counts."""

    types: dict[str, Type]
    lengths: dict[str, int]
    batch: tuple[int, ...]
    values: dict[str, Array]


class Call(Evaluator):
    def __init__(self, spec: Node, inputs: Inputs, lean: int):
        super().__init__(spec, Freedom(lean, has_attribute(spec, "@fastmath")))
        self.overflowed = False
        self.op = op_of(spec)
        self.types |= inputs.types
        self.batch_size = math.prod(inputs.batch)
        self.shared |= {name: uniform(I64, length) for name, length in inputs.lengths.items()}
        self.parameters = {parameter.name: parameter for parameter in parameters_of(self.op)}
        self.inputs = inputs
        for name, data in inputs.values.items():
            parameter = self.parameters[name]
            core = data.shape[data.ndim - len(parameter.axes) :]
            data = data.reshape(self.batch_size if parameter.batched else 1, *core)
            self.store(name, Value(self.types[parameter.type_name], data), parameter.batched)

    def outputs(self) -> dict[str, Array]:
        for statement in self.op.kids[3].kids:
            if statement.kind == "let":
                self.let(statement)
            else:
                self.assign(statement)
        result = {}
        for name, parameter in self.parameters.items():
            if parameter.written:
                value = self.stored(name)
                result[name] = value.data.reshape(self.inputs.batch * parameter.batched + value.shape)
        return result

    def store(self, name: str, value: Value, batched: bool) -> None:
        value = Value(value.type, value.spread(self.batch_size if batched else 1).copy())
        if batched:
            self.batched[name] = value
        else:
            self.shared[name] = value

    def stored(self, name: str) -> Value:
        value = self.batched.get(name) or self.shared[name]
        assert isinstance(value, Value)
        return value

    def uses_batch(self, node: Node) -> bool:
        if node.kind == "each" and node.kids[1].kids[0].kind == "batch":
            return False
        if node.kind == "name":
            return node.text in self.batched
        return (node.kind == "call" and node.text == "batch_index") or any(map(self.uses_batch, node.kids))

    def start(self, batched: bool) -> Scope:
        return Scope(self.batch_size, batch=np.arange(self.batch_size)) if batched else Scope(1)

    def name_length(self, axes: tuple[Node, ...], value: Value) -> None:
        if axes and axes[0].kind in ("name", "bounded") and axes[0].text not in self.shared | self.constants:
            self.shared[axes[0].text] = uniform(I64, value.shape[0])

    def let(self, node: Node) -> None:
        indices, declared, source = node.kids
        if indices.kids:
            ranges = (Node("range", i.text, (n,)) for i, n in zip(indices.kids, declared.kids, strict=True))
            source = Node("list", "", (Node("each", "", (source, Node("clauses", "", tuple(ranges)))),))
        batched = self.uses_batch(source)
        value = self.define(Node("let", node.text, (indices, declared, source)), self.start(batched))
        self.name_length(declared.kids, value)
        self.store(node.text, value, batched)

    def create(self, parameter: Parameter, source: Node) -> None:
        t, axes = self.types[parameter.type_name], parameter.axes
        if axes and axes[0].kind == "bounded":
            if axes[0].text not in self.shared:
                self.name_length(axes, self.value(source, Scope(1)))
            self.overflowed |= self.shape([Node("name", axes[0].text)]) > self.shape(axes[0].kids)
            axes = (Node("name", axes[0].text), *axes[1:])
        shape = self.shape(axes)
        if min(shape, default=0) < 0:
            raise UnspecifiedError("a negative length")
        afford(math.prod(shape))
        self.store(parameter.name, Value(t, np.zeros((1, *shape), computed(t))), parameter.batched)

    def free_indices(self, target: Node, whole: Value, bound: set[str]) -> list[Node]:
        """A range for each new name among the target's indices."""
        if target.kind == "name":
            return []
        ranges = self.free_indices(target.kids[0], whole, bound)
        if target.kind == "index" and target.kids[0].kind == "name":
            for index, length in zip(target.kids[1:], whole.shape, strict=False):
                if index.kind == "name" and index.text not in {*bound, *self.shared, *self.batched}:
                    ranges.append(Node("range", index.text, (Node("number", str(length)),)))
                    bound.add(index.text)
        return ranges

    def assign(self, node: Node) -> None:
        target, source, clauses = node.kids
        parameter = self.parameters[root_of(target)]
        if parameter.name not in self.batched | self.shared:
            self.create(parameter, source)
        old = self.stored(parameter.name)
        whole = Value(old.type, old.data.copy())
        ranges = self.free_indices(target, whole, {clause.text for clause in clauses.kids})
        start = self.start(parameter.batched or self.uses_batch(node) or Node("batch") in clauses.kids)
        loops = [clause for clause in clauses.kids if clause.kind == "range"]
        filters = [clause for clause in clauses.kids if clause.kind == "filter"]
        iterations = self.expand(Node("clauses", "", (*loops, *ranges)), start)
        scope = self.expand(Node("clauses", "", tuple(filters)), iterations)
        t, data, indices = self.place(target, whole, scope)
        afford(iterations.size * math.prod(data.shape[1 + len(indices) :]) / 16)  # kgen tests each element
        operand = self.operand(source, scope)
        good = self.check(indices, data.shape[1:], scope.size)
        rows = scope.batch[good] if parameter.batched else np.zeros(len(good), "i8")
        where = (rows, *(index[good].astype("i8") for index in indices))
        items = operand.to(t if node.text == "=" else t.read).spread(scope.size, data.shape[len(where) :])[
            good
        ]
        if len(good):
            self.scatter(node.text[:-1], t, data, where, items, self.is_one_of_several_sums(node))
        self.store(parameter.name, whole, parameter.batched)

    def is_one_of_several_sums(self, node: Node) -> bool:
        """Scatters that add into one array may add as one."""
        sums = [s for s in self.op.kids[3].kids if s.kind != "let" and s.text in ("+=", "-=")]
        return node in sums and sum(root_of(s.kids[0]) == root_of(node.kids[0]) for s in sums) > 1

    def scatter(
        self, operator: str, t: Type, data: Array, where: tuple[Array, ...], items: Array, shares: bool
    ) -> None:
        flat = np.ravel_multi_index(where, data.shape[: len(where)])
        order = np.argsort(flat, kind="stable")
        collides = bool(positions(flat[order]).any())
        if not operator:
            data[where] = items
            if collides and data[where].tobytes() != items.tobytes():
                raise UnspecifiedError("different values for one element")
        elif not collides and not (shares and t.kind in "fc"):
            result = self.apply(operator, [Value(t.read, data[where]), Value(t.read, items)])
            data[where] = result.to(t).data
        else:
            _, first, owners = np.unique(flat, return_index=True, return_inverse=True)
            places = tuple(index[first] for index in where)
            terms = np.concatenate([data[places], -items if operator == "-" else items])
            owners = np.concatenate([np.arange(len(first)), owners])
            order = np.argsort(owners, kind="stable")
            runs = Runs(t.read, terms[order], owners[order], len(first), self.freedom)
            if operator in "&|^":
                running = runs.scan(arithmetic.EXACT[operator], runs.items)
            else:
                name = {"+": "sum", "-": "sum", "*": "prod"}.get(operator, operator)
                running = runs.running(name, pairwise=True)[1]
            data[places] = convert(runs.last(running, 0), t)


@dataclass
class Expected:
    """Each output as each evaluation gave it: once, if the language leaves no freedom."""

    versions: dict[str, list[Array]]
    bad_index: bool
    overflowed: bool = False  # more values came than an output's capacity


def leaves(data: Array, label: str = "") -> list[tuple[str, Array]]:
    """The real numbers of an array, field by field."""
    if data.dtype.names:
        return [leaf for name in data.dtype.names for leaf in leaves(data[name], f"{label}.{name}")]
    return (
        [(f"{label}.re", data.real), (f"{label}.im", data.imag)]
        if data.dtype.kind == "c"
        else [(label, data)]
    )


def settled(versions: list[Array]) -> bool:
    """Whether the versions differ only in their floats."""
    for same_leaf in zip(*map(leaves, versions), strict=True):
        first, *others = (data for _, data in same_leaf)
        if any(x.shape != first.shape or (first.dtype.kind != "f" and (x != first).any()) for x in others):
            return False
    return True


def expect(spec: Node, inputs: Inputs, random_leans: int = 1) -> Expected:
    calls = [first := Call(spec, inputs, 0)]
    results = [first.outputs()]
    if first.freedom.used:
        calls += [Call(spec, inputs, lean) for lean in (1, -1, *range(2, 2 + random_leans))]
        results += [call.outputs() for call in calls[1:]]
    versions = {name: [result[name] for result in results] for name in results[0]}
    if not first.bad_index and not all(map(settled, versions.values())):
        raise UnspecifiedError("integers that depend on rounding")
    if first.freedom.fast and first.freedom.rounded and any(c.bad_index or c.overflowed for c in calls):
        raise UnspecifiedError("an error that may depend on rounding")
    if first.overflowed and first.bad_index:
        raise UnspecifiedError("a count that may depend on a bad read")
    return Expected(versions, first.bad_index, first.overflowed)


def difference(got: Array, versions: list[Array]) -> str:
    """Describes the first element of `got` that the versions do not allow, if there is one."""
    if got.shape != versions[0].shape:
        return f" has shape {got.shape}, not {versions[0].shape}"
    for (label, seen), *allowed in zip(leaves(got), *map(leaves, versions), strict=True):
        wanted = allowed[0][1]
        right = seen == wanted
        if seen.dtype.kind == "f":
            right = right & (np.signbit(seen) == np.signbit(wanted)) | np.isnan(seen) & np.isnan(wanted)
            for _, other in allowed[1:]:
                moved = (other != wanted) | (np.signbit(other) != np.signbit(wanted))
                moved &= ~(np.isnan(other) & np.isnan(wanted))
                slack = 4 * np.abs(other.astype("d") - wanted) + 2 * np.abs(np.spacing(wanted))
                right |= moved & (~np.isfinite(slack) | (np.abs(seen.astype("d") - wanted) <= slack))
        if not right.all():
            at = tuple(map(int, np.argwhere(~right)[0]))
            return (
                f"{label}{list(at)} is {seen[at]}, not {wanted[at]} ({np.sum(~right)} of {right.size} differ)"
            )
    return ""
