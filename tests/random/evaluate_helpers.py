"""Runs a helper's statements, in many lanes at once."""

from dataclasses import dataclass, field

import numpy as np
from arithmetic import UnspecifiedError
from elements import I64, Array, Type
from evaluate_expressions import ExpressionEvaluator, meeting, merge
from lanes import Operand, Scope, Value, uniform
from syntax import Node


@dataclass
class Frame:
    """One call of a helper. The lanes that left the innermost loop's body early wait in `left`."""

    scope: Scope
    returned: list[tuple[Array, Operand]] = field(default_factory=list)
    left: dict[str, list[Array]] = field(default_factory=dict)


def root_of(target: Node) -> str:
    return target.text if target.kind == "name" else root_of(target.kids[0])


class HelperEvaluator(ExpressionEvaluator):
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
