"""Writes an op that is shaped like an algorithm: a few motifs of real programs, composed at random."""

import re

from random_indexing import Indexing
from random_terms import words_in
from sketches import Nest, Tensor, subscript

MOST_PARAMETERS = 32


class Algorithm(Indexing):
    def write(self) -> str:
        for _ in range(self.pick([1, 1, 2, 2, 3])):
            self.weighted(
                (2, self.map),
                (2, self.updates),
                (5, self.row_chain),
                (2, self.small_product),
                (1.5, self.small_totals),
                (1, self.planes),
                (3, self.groups),
                (1, self.flatten),
                (2, self.halves),
                (3, self.window),
                (1, self.strided),
                (1.5, self.neighbourhood),
                (1.5, self.frames),
                (1, self.digits),
                (1, self.stencil),
                (2, self.gather_rows),
                (3, self.scatter_rows),
                (1, self.segments),
                (2, self.ragged),
                (1, self.records),
                (1, self.recurrence),
                (0.7, self.search),
                (3, self.histograms),
                (1.5, self.sort),
                (1, self.scan),
                (0.5, self.filter),
                (1.5, self.noise),
            )
        for array in list(self.lets):
            if sum(array.name in words_in(line) for line in self.body) == 1:
                nest = self.over(array)
                self.stored(nest, self.term(array.at(nest.indices), nest))
        if len(self.parameters) + len(self.results) + len(self.lengths + self.settings) > MOST_PARAMETERS:
            return Algorithm(self.random.getrandbits(64)).write()
        self.reorder()
        used = words_in(" ".join([*self.body, *self.parameters.values(), *self.results]))
        lengths = [name for name in self.lengths + self.settings if name in used]
        return self.finish(lengths, self.attributes(lengths))

    def attributes(self, lengths: list[str]) -> str:
        odds = {"@fastmath": 0.05, "@serial": 0.02, "@cpu_only": 0.04}
        return " ".join(name for name, probability in odds.items() if self.chance(probability))

    def reorder(self) -> None:
        """Swaps neighbours, wherever every name is still defined before it is used."""
        for _ in range(self.pick([0, 1, 4]) * (len(self.body) - 1)):
            at = self.random.randrange(len(self.body) - 1)
            first, second = self.body[at : at + 2]
            written = re.findall(r"\w+", first.removeprefix("let "))[0]
            if written not in words_in(second):
                self.body[at : at + 2] = second, first

    # ---- Maps

    def map(self) -> None:
        x = self.source([0, 1, 1, 2, 2, 3] if self.batch else [1, 2, 2, 3])
        nest = self.over(x)
        wider = self.inside(nest, *self.shape(1)) if len(x.shape) < 2 and self.chance(0.4) else nest
        wider = self.permuted(wider) if self.chance(0.3) else wider
        self.result(wider, self.step(self.term(self.read(x, nest.indices), wider), wider))

    def updates(self) -> None:
        """Several inouts, each made from the old or new values of the others, as in an optimiser's step."""
        x = self.source([0, 1, 1, 2] if self.batch else [1, 1, 2])
        states = [self.shaped(x.shape, x.batched, inout=True) for _ in range(self.pick([2, 2, 3]))]
        readable = [x, *states]
        for _ in range(self.random.randint(2, 5)):
            nest = self.over(x)
            at = list(nest.indices)
            if at and self.chance(0.15):
                at[-1] = self.pick([f"{x.shape[-1]} - 1 - {at[-1]}", f"max({at[-1]} - 1, 0)", "0"])
            value = (
                f"({self.read(self.pick(readable), at)} - {self.read(self.pick(readable), nest.indices)} * 2)"
            )
            value = self.term(self.pick([value, value, self.read(self.pick(readable), at)]), nest)
            if self.chance(0.35):
                readable.append(self.named(nest, value))
                continue
            target = self.pick(states)
            condition = f" if {self.condition(nest)}" if self.chance(0.15) else ""
            self.body.append(f"{target.at(nest.indices)} = {value}{condition};")
            self.note(target, value)
        self.stored(nest := self.over(x), self.read(readable[-1], nest.indices))

    def noise(self) -> None:
        """Random numbers whose counter steps evenly."""
        x = self.source([0, 1, 1, 2] if self.batch else [1, 2])
        nest, counter = self.over(x), "batch_index()" if x.batched else "0"
        order = self.permuted(nest) if self.chance(0.3) else nest
        for i, n in zip(order.indices, order.lengths, strict=True):
            counter = f"({counter}) * {n} + {i}"
        counter = f"({counter}) * {self.setting('stride', '1 2 4')}" if self.chance(0.25) else counter
        counter = f"{self.setting('shift', '1 4 6')} + {counter}" if self.chance(0.7) else counter
        self.parameters["seed"] = "seed: u64"
        seed = "seed + u64(batch_index())" if x.batched and self.chance(0.15) else "seed"
        t, item = self.word("f32 f32 f32 f64 bf16 f16"), self.read(x, nest.indices)
        draws = [f"uniform({t}, {seed}, u64({counter} + {k}))" for k in range(self.pick([1, 1, 1, 2]))]
        value = f"({' + '.join(draws)} >= 0.5 ? {item} : 0)"
        if self.real and self.chance(0.5):
            value = f"({item} + {self.number}({draws[0].replace('uniform', self.word('uniform normal'))}))"
        if nest.indices and self.chance(0.25):
            self.result(nest.without([len(x.shape) - 1]), self.reduced(value, nest.ranges(len(x.shape) - 1)))
        else:
            self.result(nest, self.term(value, nest))

    # ---- Reductions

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

    # ---- Maps that feed other kinds of stage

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
        items = f"[{self.term(self.read(x, nest.indices), nest)} for {last}]"
        if self.chance(0.4):
            self.rows_of(x, nest, f"sort({items}, by: {keys}{options})")
        elif self.chance(0.4):
            self.rows_of(x, nest, f"sort([{a} - {b} * 2 for {last}]{options})")
        else:
            order = self.rows_of(x, nest, f"argsort({keys}{options})", "i64")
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
