"""Sorts, searches, scans and filters, with maps on either side of them."""

from sketches import Nest, Tensor

from motifs.terms import Terms


class Sequences(Terms):
    def rows_of(self, x: Tensor, nest: Nest, row: str, element: str = "") -> Tensor:
        """An array with this for its rows."""
        if self.chance(0.5) and not element:
            name, outer = self.fresh("t"), nest.without([len(x.shape) - 1])
            self.body.append(f"let {name} = {f'[{row} for {outer.ranges()}]' if outer.indices else row};")
            self.lets.append(result := Tensor(name, x.shape, x.batched))
        else:
            result = self.new_output(x.shape, x.batched, element)
            self.body.append(f"{result.at(nest.indices[:-1])} = {row};")
        return result if element else self.note(result, row)

    def sort(self) -> None:
        x = self.source([1, 1, 2])
        nest = self.over(x)
        last, (a, b) = nest.ranges(len(x.shape) - 1), (self.leaf(nest, exact=True) for _ in "ab")
        forms = [
            f"-{a}",
            f"abs({a})",
            f"{a} * {b}",
            f"i32({a}) & 15",
            f"u8({a})",
            f"i64({a}) * 4096 + i64({b})",
        ]
        keys = f"[{self.pick([*forms, f'{self.condition(nest)} ? {a} : 7'])} for {last}]"
        options = ", descending: true" * self.chance(0.3)
        is_integer = keys.startswith(("[i32", "[u8", "[i64")) or not self.real
        bits = f", bits: {self.word('3 8')}" if is_integer and self.chance(0.3) else ""
        items = f"[{self.term(self.read(x, nest.indices), nest)} for {last}]"
        if self.chance(0.4):
            self.rows_of(x, nest, f"sort({items}, by: {keys}{options}{bits})")
        elif len(x.shape) == 1 and self.chance(0.4):
            name = self.fresh("order")
            self.body.append(f"let {name} = argsort({keys}{options}{bits});")
            self.result(nest, self.term(self.read(x, [f"{name}[{nest.indices[0]}]"]), nest))
        elif self.chance(0.4):
            self.rows_of(x, nest, f"sort([{a} - {b} * 2 for {last}]{options})")
        else:
            t = self.word("i64 i64 i32")
            order = self.rows_of(x, nest, f"{t}(argsort({keys}{options}{bits}))", t)
            if self.chance(0.6):
                self.result(nest, self.term(self.read(x, (*nest.indices[:-1], order.at(nest.indices))), nest))

    def search(self) -> None:
        x = self.source([1, 1, 2])
        nest, edges = self.over(x), self.inside(Nest(x.batched and self.chance(0.3)), *self.shape(1))
        table = f"sort([{self.leaf(edges, exact=True)} for {edges.ranges()}])"
        place = f"{self.word('lower upper')}_bound({table}, {self.leaf(nest, exact=True)})"
        self.result(nest, self.term(f"{self.number}({place})", nest))

    def recurrence(self) -> None:
        """A `fn` walks along a row of fixed length, and returns the whole row."""
        length, name = self.pick([*self.small, "24", "70", "150"]), self.fresh("helper")
        x = self.shaped((*self.shape(self.pick([0, 1] if self.batch else [1])), length), self.batch)
        nest, array = self.over(x), f"{self.number}[{length}]"
        start = self.pick(["a", f"[a[{length} - 1 - k] for k in {length}]"])
        body = f"var s = {start}; for k in 1..{length} {{ s[k] += s[k - 1] / 2; }} return s;"
        self.items.append(f"fn {name}(a: {array}) -> {array} {{ {body} }}")
        row = f"[{self.term(self.read(x, nest.indices), nest)} for {nest.ranges(len(x.shape) - 1)}]"
        self.rows_of(x, nest, f"{name}({self.pick([row, self.read(x, nest.indices[:-1])])})")

    def scan(self) -> None:
        x = self.source([1, 1, 2])
        nest, name = self.over(x), self.word("cumsum cumsum cummax")
        items = f"[{self.term(self.read(x, nest.indices), nest)} for {nest.ranges(len(x.shape) - 1)}]"
        running = self.rows_of(
            x, nest, f"{self.number}({name}({items}{', exclusive: true' * self.chance(0.3)}))"
        )
        if self.chance(0.5):
            self.result(nest, self.step(running.at(nest.indices), nest))

    def filter(self) -> None:
        nest = self.inside(Nest(False), *self.shape(self.pick([1, 1, 2])))
        kept = self.new_output((f"{self.fresh('kept')} <= {' * '.join(nest.lengths)}",), False)
        item = self.term(self.leaf(nest), nest)
        self.body.append(f"{kept.name} = [{item} for {nest.ranges()} if {self.condition(nest)}];")
