"""Counts the operations of a call, while the evaluator works it out.

There are two counts. *As written*, an expression is evaluated in each iteration of the loops around it, and a
`let` once. *Hoisted*, it is evaluated once for each combination of the indices, and the batch element, that
it names. For `y[i, j] = x[i, j] * exp(a[i])` that is h * w calls of `exp` as written, and h hoisted. A `fn`
is hoisted as a whole or not at all. An index whose range comes from the data stands for all that its bounds
name.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from lanes import Operand, Scope, Value
from oracle import Call, Inputs
from sketches import COSTLY
from syntax import Node

STEPS = "steps"  # operations of every kind


@dataclass
class Work:
    """Each count has STEPS, and the calls of each costly function."""

    written: Counter[str] = field(default_factory=Counter)
    hoisted: Counter[str] = field(default_factory=Counter)


class CountedCall(Call):
    def __init__(self, spec: Node, inputs: Inputs):
        self.work = Work()
        self.distinct = 1.0  # the share of the lanes in which the current expression is not a repeat
        self.from_data: dict[str, Node] = {}  # ranges whose bounds read an array, by their index
        super().__init__(spec, inputs, 0)

    def count(self, kind: str, operations: int) -> None:
        self.work.written[kind] += operations
        self.work.hoisted[kind] += math.ceil(operations * self.distinct)

    def distinct_share(self, node: Node, scope: Scope) -> float:
        ranges = [self.from_data[part.text] for part in node.walk() if part.text in self.from_data]
        node = Node("list", "", (node, *ranges))
        found = (scope.find(name) for name in {part.text for part in node.walk() if part.kind == "name"})
        columns = [index.spread(scope.size) for index in found if isinstance(index, Value)]
        keys = np.zeros(scope.size, "i8")
        for column in columns + [scope.batch] * self.uses_batch(node):
            keys = keys * (int(np.ptp(column)) + 1) + column
        return len(np.unique(keys)) / scope.size

    def operand(self, node: Node, scope: Scope) -> Operand:
        if node.kind in ("number", "name") or scope.size == 0:
            return super().operand(node, scope)
        outer = self.distinct
        if not self.in_helper:
            self.distinct = self.distinct_share(node, scope)
        result = super().operand(node, scope)
        elements = scope.size * math.prod(result.settled().shape)
        self.count(STEPS, elements)
        if node.kind == "call" and node.text in COSTLY:
            self.count(node.text, elements)
        self.distinct = outer
        return result

    def expand(self, clauses: Node, scope: Scope) -> Scope:
        for clause in clauses.kids:
            if clause.kind == "range" and any(part.kind == "index" for part in clause.walk()):
                self.from_data[clause.text] = clause
        inner = super().expand(clauses, scope)
        self.count(STEPS, inner.size)
        return inner

    def fold(self, name: str, arguments: Sequence[Node], exclusive: bool, scope: Scope) -> Value:
        if arguments[-1].kind == "name":
            self.count(STEPS, scope.size * math.prod(self.value(arguments[-1], scope).shape))
        return super().fold(name, arguments, exclusive, scope)

    def store(self, name: str, value: Value, batched: bool) -> None:
        self.count(STEPS, math.prod(value.shape) * (self.batch_size if batched else 1))
        super().store(name, value, batched)
