"""Reductions: in chains along rows, within small matrices, and with small arrays for results."""

from sketches import Nest, Tensor, subscript

from motifs.terms import Terms


class Reductions(Terms):
    def row_total(self, x: Tensor, nest: Nest, inner: Nest, item: str) -> str:
        """Spelt with indices, over a whole row, or in a `fn`."""
        rank = len(x.shape) - len(inner.indices)
        if inner.indices != nest.indices[rank:] or self.chance(0.6):
            order = self.permuted(inner) if self.chance(0.2) else inner
            condition = f" if {self.condition(nest)}" if self.chance(0.1) else ""
            return self.reduced(item, order.ranges() + condition)
        row = f"[{item} for {inner.ranges()}]" if self.chance(0.5) else self.read(x, nest.indices[:rank])
        if self.chance(0.5):
            return self.reduced(row, "")
        name, t = self.fresh("helper"), self.number
        sizes = [f"size{a}" for a in range(len(inner.indices))]
        self.items.append(
            f"fn {name}(a: {subscript(t, sizes)}) -> {t} {{ return {self.reduced('a * a', '')}; }}"
        )
        self.loose.add(name)
        return f"{name}({row})"

    def row_chain(self) -> None:
        """Reductions and maps along the same rows, as in a norm, a softmax or a loss."""
        x = self.source([1, 1, 2, 2, 2, 3])
        nest, rank = self.over(x), len(x.shape)
        kept = list(range(self.random.randrange(rank)))
        kept = self.shuffled(range(rank))[: len(kept)] if self.chance(0.3) else kept
        outer, inner = nest.only(kept), nest.without(kept)
        item, last = self.term(self.read(x, nest.indices), nest), ""
        for _ in range(self.pick([1, 2, 2, 3, 4])):
            if self.chance(0.3):
                item = self.read(self.result(nest, item), nest.indices)
            total = self.term(self.row_total(x, nest, inner, self.term(item, nest)), outer)
            if self.chance(0.25):
                picks = {
                    i: self.position(n, outer) for i, n in zip(inner.indices, inner.lengths, strict=True)
                }
                total = f"({total} - {self.read(x, [picks.get(i, i) for i in nest.indices])})"
            if self.chance(0.15):
                total = f"({self.condition(outer)} ? {total} : 0)"
            last = total if self.chance(0.15) else self.read(self.result(outer, total), outer.indices)
            item = f"({self.pick([item, self.read(x, nest.indices)])} {self.word('- - *')} {last})"
        if self.chance(0.8):
            order = self.permuted(nest) if self.chance(0.15) else nest
            self.result(order, self.term(item, nest))
        if outer.degree and self.chance(0.3):
            ranges = ", ".join([".."] * outer.batched + [outer.ranges()] * bool(kept))
            self.result(Nest(False), self.reduced(last, ranges))
        if outer.degree and self.chance(0.15):
            ranges = ", ".join([".."] * outer.batched + [outer.ranges()] * bool(kept))
            self.result(Nest(False, inner.indices, inner.lengths), self.reduced(item, ranges))

    def margins(self) -> None:
        """Reductions of one array along its last axes, and along more of them or the batch too."""
        x = self.source([1, 2, 2, 3] if self.batch else [2, 2, 3])
        for kept in self.shuffled(range(-x.batched, len(x.shape)))[:3]:
            nest = self.over(x)
            ranges = ".., " * (kept < 0) + nest.ranges(max(kept, 0))
            item = self.term(self.read(x, nest.indices), nest)
            self.result(nest.only(range(kept), kept >= 0), self.reduced(item, ranges))

    def small_product(self) -> None:
        """Small matrices in a batch or along an axis, multiplied once or in a chain."""
        leading = () if self.batch and self.chance(0.8) else self.shape(1)
        a = self.shaped(
            (*leading, self.pick(self.small), self.pick(self.small)), self.batch, self.chance(0.15)
        )
        for _ in range(self.pick([1, 1, 2])):
            nest = self.inside(self.over(a), *self.pick([[], self.small[:1], self.small[1:], a.shape[-1:]]))
            summed, shared = len(a.shape) - 1, self.chance(0.25)
            right = nest.only([*range(len(leading) * (not shared)), *range(summed, len(nest.indices))])
            right = right.only(range(len(right.indices))[::-1]) if self.chance(0.2) else right
            b = self.shaped(right.lengths, self.batch and not shared)
            factors = self.read(a, nest.indices[: summed + 1]), self.read(b, right.indices)
            item = f" {self.word('* * * +')} ".join(factors)
            outer = nest.without([summed])
            a = self.result(outer, self.term(self.reduced(item, nest.only([summed]).ranges()), outer))
            if len(a.shape) == len(leading):
                break

    def small_totals(self) -> None:
        """Long reductions whose results are small arrays, as in a covariance or the normal equations."""
        leading = () if self.batch and self.chance(0.5) else self.shape(1)
        x = self.shaped((*leading, self.pick(self.small)), self.batch)
        whole_batch = self.batch and (not leading or self.chance(0.3))
        for _ in range(self.pick([1, 2, 3])):
            rows = self.inside(Nest(self.batch), *leading)
            nest = self.inside(rows, *x.shape[-1:] * self.pick([0, 1, 1, 2, 2]))
            columns = nest.indices[len(leading) :]
            factors = [self.read(x, (*rows.indices, a)) for a in columns or ["0"]]
            ranges = ", ".join([".."] * whole_batch + [rows.ranges()] * bool(leading))
            ranges += f" if {self.condition(rows)}" if self.chance(0.15) else ""
            outer = Nest(self.batch and not whole_batch, columns, nest.lengths[len(leading) :])
            if len(columns) == 1 and self.chance(0.4):
                result = self.new_output(outer.lengths, outer.batched)
                total = self.reduced(f"{self.read(x, rows.indices)} * {self.leaf(rows)}", ranges)
                self.body.append(f"{result.name} = {total};")
                self.note(result, total)
            else:
                self.result(outer, self.reduced(self.term(f"({' * '.join(factors)})", nest), ranges))

    def planes(self) -> None:
        """A few planes, each shifted by a constant table, and their moments, as in a lattice model."""
        count, table = self.pick(self.small), self.fresh("OFFSETS")
        offsets = ", ".join(self.word("0 1 -1 2") for _ in range(int(count)))
        self.items.append(f"const {table}: i32[{count}] = [{offsets}];")
        shape, axis = list(self.shape(self.pick([1, 2]))), self.pick([0, 0, -1])
        x = self.shaped((count, *shape) if axis == 0 else (*shape, count), self.batch and self.chance(0.3))
        nest, axis = self.over(x), axis % len(x.shape)
        q, sites = nest.indices[axis], nest.without([axis])
        at = [
            i if i == q else f"mod({i} - {table}[{q}], {n})"
            for i, n in zip(nest.indices, x.shape, strict=True)
        ]
        item = self.read(x, at)
        item = self.read(self.named(nest, item), nest.indices) if self.chance(0.7) else item
        weighted = f"{item} * {self.number}({table}[{q}])"
        moments = [self.named(sites, self.reduced(term, f"{q} in {count}")) for term in (item, weighted)]
        value = f"({item} + {' * '.join(moment.at(sites.indices) for moment in moments)})"
        self.result(nest, self.term(value, nest))
