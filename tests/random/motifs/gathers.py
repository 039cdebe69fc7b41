"""Gathers: of whole rows, of parts of large structs, and within ranges that the data gives."""

from sketches import Nest

from motifs.terms import Terms, replaced


class Gathers(Terms):
    def gather_rows(self) -> None:
        table = self.source([1, 2, 2, 2, 3])
        axis = 0 if self.chance(0.8) else self.some_axis(table)
        lengths = self.shape(self.pick([0, 1, 1, 1, 2] if len(table.shape) < 3 else [0, 1]))
        batched = table.batched or (self.batch and self.chance(0.7))
        nest = self.inside(Nest(batched), *replaced(table.shape, axis, *lengths))
        keys = nest.only(range(axis, axis + len(lengths)))
        row = self.position(table.shape[axis], keys)
        item = self.read(table, (*nest.indices[:axis], row, *nest.indices[axis + len(lengths) :]))
        item = self.term(f"({row} > 0 ? {item} : 0)" if self.chance(0.25) else item, nest)
        if nest.indices and self.chance(0.3):
            summed = [self.random.randrange(len(nest.indices))]
            self.result(nest.without(summed), self.reduced(item, nest.only(summed).ranges()))
        else:
            self.result(nest, item)

    def large_records(self) -> None:
        """Parts of large structs are read, in order or by a gather, perhaps after a `fn` has changed them."""
        name, t, (a, b) = self.fresh("Record"), self.number, self.small
        self.items.append(f"struct {name} {{ tag: u8, row: {t}[20], block: {t}[{a}, {b}] }}")
        rows, nest = (
            self.pick(self.lengths),
            self.inside(Nest(self.batch and self.chance(0.5)), *self.shape(1)),
        )
        records = self.declare(self.fresh("x"), name, (rows,), nest.batched)
        record = records.at(nest.indices if nest.below(rows) else [self.position(rows, nest)])
        if self.chance(0.5):
            helper, early = self.fresh("helper"), "if s.tag > 5 { return s; }" * self.chance(0.5)
            loop = f"for k in 1..20 {{ r.row[k] += r.row[k - 1] / 2; r.block[k % {a}, 0] = s.row[k]; }}"
            self.items.append(f"fn {helper}(s: {name}) -> {name} {{ {early} var r = s; {loop} return r; }}")
            record = f"{helper}({record})"
            if self.chance(0.3):
                self.body.append(
                    f"{self.new_output(nest.lengths, nest.batched, name).at(nest.indices)} = {record};"
                )
        field, shape = self.pick([("row", ("20",)), ("block", (a, b))])
        whole = self.inside(nest, *shape)
        at = [
            self.position(n, whole) if self.chance(0.2) else j
            for j, n in zip(whole.indices[1:], shape, strict=True)
        ]
        item = self.term(f"{record}.{field}[{', '.join(at)}]", whole)
        if self.chance(0.3):
            self.result(nest, self.reduced(item, whole.ranges(1)))
        else:
            self.result(whole, item)

    def segments(self) -> None:
        """A sparse matrix's product, with a vector or with rows."""
        x, rows, entries = self.source([1, 1, 2]), self.pick(self.lengths), self.pick(self.lengths)
        start = self.indices_into(entries, (f"{rows} + 1",), False, "upto")
        nest = self.along(x, 0, rows)
        entry = self.inside(Nest(False), entries)
        (r, *rest), (k,) = nest.indices, entry.indices
        item = self.term(self.read(x, (self.position(x.shape[0], entry), *rest)), entry)
        total = self.reduced(item, f"{k} in {start.at([r])}..{start.at([f'{r} + 1'])}")
        self.result(nest, self.term(total, nest))
