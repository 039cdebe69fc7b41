"""Works out what a call in an expression gives: of a helper, a type, a fold or another built-in function."""

from collections.abc import Sequence
from functools import reduce

import folds
import numpy as np
import philox
from arithmetic import UnspecifiedError
from elements import FRACTION_BITS, I64, U64, Array, Type, computed, largest, saturate
from evaluate_expressions import aligned
from evaluate_helpers import HelperEvaluator
from lanes import Operand, Scope, Value, positions, uniform
from syntax import Node


def is_true(option: Node | None) -> bool:
    return option == Node("name", "true")


class Evaluator(HelperEvaluator):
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
                limits = (-largest(t), largest(t)) if t.kind == "f" else t.limits
                return uniform(t.read, limits[name == "highest"])
            case "epsilon":
                t = self.types[plain[0].text]
                return uniform(t.read, 2.0 ** -FRACTION_BITS[t])
            case "min" | "max":
                operands = [self.operand(kid, scope) for kid in plain]
                return reduce(lambda a, b: self.apply(name, [a, b]), operands)
            case "uniform" | "normal":
                t = self.types[plain[0].text]
                seeds, places = aligned([self.operand(kid, scope).to(U64) for kid in plain[1:]])
                if name == "uniform":
                    return Value(t, philox.uniform(t, seeds, places))
                return Value(t, self.freedom.within(*philox.normal(t, seeds, places)))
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
        names = (node.text for argument in arguments for node in argument.walk() if node.kind == "name")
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

        start = self.operand(arguments[1], Scope(1)).to(t).dense()[0]
        items = Value(runs.type, runs.items).to(t).data.copy()
        firsts = positions(runs.owners) == 0
        if firsts.any():
            items[firsts] = step(np.full_like(items[firsts], start), items[firsts])
        return t, runs.scan(step, items), start
