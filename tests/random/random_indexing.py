"""Motifs of index arithmetic: groups, halves, windows, stencils, and gathered rows."""

from random_scatters import Scatters
from sketches import Nest, Tensor

EDGES = {
    "clamp": "clamp({0}, 0, max({1} - 1, 0))",
    "wrap": "mod({0}, {1})",
    "mirror": "min(abs({0}), {1} - 1)",
}


def replaced(items: tuple[str, ...], axis: int, *new: str) -> tuple[str, ...]:
    return (*items[:axis], *new, *items[axis + 1 :])


class Indexing(Scatters):
    def along(self, x: Tensor, axis: int, *lengths: str) -> Nest:
        """The loops over x, with others in place of one axis."""
        return self.inside(Nest(x.batched), *replaced(x.shape, axis, *lengths))

    def some_axis(self, x: Tensor) -> int:
        return self.pick([len(x.shape) - 1, self.random.randrange(len(x.shape))])

    def groups(self) -> None:
        """An axis is seen as groups of equal size. A remainder is left out, or makes bad indices."""
        x = self.source([1, 1, 2, 2, 3])
        axis, divisor = self.random.randrange(len(x.shape)), self.setting("groups", "2 3 4")
        n = x.shape[axis]
        count, per = self.pick([(divisor, f"({n} / {divisor})")] * 2 + [(f"({n} / {divisor})", divisor)])
        size = per
        if self.chance(0.6):
            size = self.fresh("per")
            self.body.append(f"let {size} = {per};")
        nest = self.along(x, axis, count, per)
        g, k = nest.indices[axis : axis + 2]
        interleaved = self.chance(0.15)
        at = (
            f"{k} * {count} + {g}"
            if interleaved
            else self.pick([f"{g} * {size} + {k}", f"{k} + {size} * {g}"])
        )
        item = self.read(x, (*nest.indices[:axis], at, *nest.indices[axis + 2 :]))
        if self.chance(0.2):
            self.result(self.permuted(nest), self.term(item, nest))
            return
        outer = [a for a in range(len(nest.indices)) if a <= axis or (a > axis + 1 and self.chance(0.3))]
        inner = nest.without(outer).ranges().replace(f"{k} in {per}", f"{k} in {size}")
        if not interleaved and self.chance(0.15):
            item = item.replace(at, k)
            inner = inner.replace(f"{k} in {size}", f"{k} in {g} * {size}..({g} + 1) * {size}")
        totals = [self.result(nest.only(outer), self.reduced(item, inner))]
        if self.chance(0.5):
            centred = f"abs({item} - {self.read(totals[0], nest.only(outer).indices)})"
            totals.append(self.named(nest.only(outer), self.reduced(centred, inner)))
        if self.chance(0.75):
            self.spread_over_groups(x, axis, [a - (a > axis) for a in outer], totals, (count, size))

    def spread_over_groups(
        self, x: Tensor, axis: int, kept: list[int], totals: list[Tensor], sizes: tuple[str, str]
    ) -> None:
        nest, (count, per) = self.over(x), sizes
        i = nest.indices[axis]
        group = self.pick(
            [f"{i} / {per}"] * 4 + [f"div({i}, {per})", f"min({i} / {per}, {count} - 1)", f"{i} % {count}"]
        )
        at = [group if a == axis else nest.indices[a] for a in kept]
        value = " - ".join([self.read(x, nest.indices), *(self.read(total, at) for total in totals)])
        if self.chance(0.3):
            value += f" + {self.read(x, replaced(nest.indices, axis, f'{i} % {per}'))}"
        if self.chance(0.2):
            value = f"{i} < {count} * {per} ? {value} : 0"
        self.result(nest, self.term(f"({value})", nest))

    def flatten(self) -> None:
        """Two axes become one, or one is repeated or tiled."""
        x = self.source([1, 2, 2, 3])
        axis = self.random.randrange(len(x.shape))
        if axis + 1 < len(x.shape):
            a, b = x.shape[axis : axis + 2]
            nest = self.inside(Nest(x.batched), *x.shape[:axis], f"({a} * {b})", *x.shape[axis + 2 :])
            i = nest.indices[axis]
            at = self.pick([(f"{i} / {b}", f"{i} % {b}")] * 2 + [(f"{i} % {a}", f"{i} / {a}")])
            self.result(nest, self.term(self.read(x, replaced(nest.indices, axis, *at)), nest))
            return
        times, n = self.setting("stride", "2 3"), x.shape[axis]
        nest = self.along(x, axis, f"({n} * {times})")
        i = nest.indices[axis]
        index = self.pick([f"{i} / {times}", f"{i} % {n}"])
        self.result(nest, self.term(self.read(x, replaced(nest.indices, axis, index)), nest))

    def halves(self) -> None:
        x = self.source([1, 1, 2, 3])
        axis = self.some_axis(x)
        n, keeps_length = x.shape[axis], self.chance(0.5)
        half = f"({n} / 2)"
        nest = self.along(x, axis, n if keeps_length else half)
        j = nest.indices[axis]

        def at(index: str) -> str:
            return self.read(x, replaced(nest.indices, axis, index))

        if not keeps_length:
            pairs = [(j, f"{half} + {j}")] * 3 + [(f"2 * {j}", f"2 * {j} + 1"), (j, f"{n} - 1 - {j}")]
            low, high = self.pick([*pairs, (j, f"{n} - {half} + {j}")])
            self.result(nest, f"{self.term(at(low), nest)} * {at(high)}")
        elif self.chance(0.2):
            parts = self.pick([2, 3, 4])
            part = f"({n} / {parts})"
            rotated = f"{j} < {part} ? {at(f'{j} + {parts - 1} * {part}')} : {at(f'{j} - {part}')}"
            self.result(nest, self.term(f"({rotated})", nest))
        elif self.chance(0.4):
            partner = f"{j} % 2 == 0 ? -{at(f'min({j} + 1, {n} - 1)')} : {at(f'{j} - 1')}"
            by_bits = [f"{j} ^ 1"] * 3
            by_bits += [f"{j} >> 1", f"{j} & 1", f"({j} >> 1) * 2", f"{j} & -2", f"{j} % {half}"]
            partner = self.pick([partner, partner, *(f"{at(j)} - {at(index)}" for index in by_bits)])
            self.result(nest, self.term(f"({partner})", nest))
        else:
            low, high = f"{at(j)} - {at(f'{j} + {half}')}", f"{at(j)} + {at(f'{j} - {half}')}"
            self.result(
                nest, f"{j} < {half} ? {self.term(f'({low})', nest)} : {self.term(f'({high})', nest)}"
            )

    def tap(self, x: Tensor, at: list[str], moving: range) -> tuple[str, str]:
        """A read that may fall off the edges of some axes, and any filter that it needs."""
        inside = " && ".join(f"{at[a]} >= 0 && {at[a]} < {x.shape[a]}" for a in moving)
        outside = " || ".join(f"{at[a]} < 0 || {at[a]} >= {x.shape[a]}" for a in moving)
        style = self.word("choice choice choice opposite filter fn fn clamp clamp wrap mirror")
        if form := EDGES.get(style):
            return self.read(
                x, [form.format(i, x.shape[a]) if a in moving else i for a, i in enumerate(at)]
            ), ""
        if style == "fn":
            name, t, axes = self.fresh("helper"), self.number, range(len(moving))
            array = f"a: {self.stored_as.get(x.name, t)}[{', '.join(f'size{a}' for a in axes)}]"
            test = " && ".join(f"p{a} >= 0 && p{a} < size{a}" for a in axes)
            body = f"return {test} ? {t}(a[{', '.join(f'p{a}' for a in axes)}]) : 0;"
            self.items.append(
                f"fn {name}({array}, {', '.join(f'p{a}: i64' for a in axes)}) -> {t} {{ {body} }}"
            )
            return f"{name}({x.at(at[: moving[0]])}, {', '.join(at[moving[0] :])})", ""
        if style == "filter":
            return self.read(x, at), f" if {inside}"
        read = self.read(x, at)
        return f"({inside} ? {read} : 0)" if style == "choice" else f"({outside} ? 1 : {read})", ""

    def window(self) -> None:
        """Pooling or a convolution, along the last axes."""
        x = self.source([1, 1, 2, 2, 3])
        moving = range(max(len(x.shape) - self.pick([1, 2]), 0), len(x.shape))
        size = self.setting("window", "2 3 3 5")
        stride = self.setting("stride", "1 2 2 3") if self.chance(0.7) else "1"
        pad = self.setting("pad", "1 2") if self.chance(0.7) else "0"
        dilation = self.setting("stride", "2") if self.chance(0.15) else "1"
        span = size if dilation == "1" else f"({dilation} * ({size} - 1) + 1)"
        lengths = [f"(({n} + 2 * {pad} - {span}) / {stride} + 1)" for n in x.shape[moving[0] :]]
        if any(n.isdigit() for n in x.shape[moving[0] :]):
            lengths = [f"max({length}, 0)" for length in lengths]
        nest = self.inside(Nest(x.batched), *x.shape[: moving[0]], *lengths)
        inner = self.inside(nest, *[size] * len(moving))
        taps, at = inner.indices[len(x.shape) :], list(nest.indices)
        for a, p in zip(moving, taps, strict=True):
            at[a] = f"{at[a]} * {stride} - {pad} + {p} * {dilation}"
        item, condition = (
            (self.read(x, at), "") if pad == "0" and self.chance(0.8) else self.tap(x, at, moving)
        )
        if self.chance(0.4):
            item += f" * {self.read(self.shaped((size,) * len(taps), False), taps)}"
        self.result(nest, self.term(self.reduced(item, inner.ranges(len(x.shape)) + condition), nest))

    def neighbourhood(self) -> None:
        """A window whose range moves with the index, or a delay, by a radius or lag from the caller."""
        x = self.source([1, 1, 2])
        nest, axis, radius = self.over(x), self.some_axis(x), self.setting("pad", "1 3")
        i, n, k = nest.indices[axis], x.shape[axis], self.fresh("k")

        def at(index: str) -> str:
            return self.read(x, replaced(nest.indices, axis, index))

        tap, condition = self.tap(x, [*replaced(nest.indices, axis, f"{i} + {k}")], range(axis, len(x.shape)))
        lag = self.setting("shift", "1")
        forms = [
            self.reduced(at(k), f"{k} in max(0, {i} - {radius})..min({n}, {i} + {radius} + 1)"),
            self.reduced(tap, f"{k} in -{radius}..{radius} + 1{condition}"),
            f"({i} >= {lag} ? {at(f'{i} - {lag}')} : 0)",
            f"({i} + {radius} < {n} ? {at(f'{i} + {radius}')} - {at(i)} : 0)",
            at(f"mod({i} + {lag}, {n})"),
        ]
        if len(x.shape) == 2:
            box = self.inside(nest, *x.shape)
            ends = zip(box.indices[2:], nest.indices, x.shape, strict=True)
            ranges = [f"{p} in max({c} - {radius}, 0)..min({c} + {radius} + 1, {end})" for p, c, end in ends]
            forms += [self.reduced(self.read(x, box.indices[2:]), ", ".join(ranges))] * 2
        self.result(nest, self.term(self.pick(forms), nest))

    def ragged(self) -> None:
        """A reduction or scatter whose range depends on an outer index, or on the data."""
        x = self.source([1, 1, 2])
        nest, n = self.over(x), self.pick([x.shape[-1], *self.lengths])
        inner, i = self.inside(nest, n), nest.indices[-1]
        end = self.pick([f"min({i}, {n})", f"min({i} + 1, {n})", self.position(n, self.some_of(nest))])
        bounds = self.pick([end, f"{end}..{n}", f"min(2, {n})..{end}"])
        ranges, alone = f"{inner.indices[-1]} in {bounds}", inner.only([len(x.shape)], self.chance(0.5))
        item = self.term(f"{self.read(x, nest.indices)} * {self.dear(self.leaf(alone))}", inner)
        if self.chance(0.7):
            total = self.reduced(item, ranges)
            self.result(nest, f"{self.condition(nest)} ? {total} : 0" if self.chance(0.3) else total)
        else:
            target = self.scatter_target((n,), x.batched)
            self.body.append(f"{target.at(alone.indices)} += {item} for {nest.ranges()}, {ranges};")
            self.note(target, "sum")

    def frames(self) -> None:
        """Overlapping pieces of an axis are reduced, or are written back, as in overlap-add."""
        x = self.source([1, 1, 2])
        axis, size, hop = self.some_axis(x), self.setting("window", "2 4"), self.setting("stride", "1 2 4")
        hop = size if self.chance(0.4) else hop
        nest = self.along(x, axis, f"max(({x.shape[axis]} - {size}) / {hop} + 1, 0)", size)
        i, k = nest.indices[axis : axis + 2]
        at = (*nest.indices[:axis], f"{i} * {hop} + {k}", *nest.indices[axis + 2 :])
        if self.chance(0.4):
            item = self.read(x, replaced(at, axis, k))
            total = self.reduced(item, f"{k} in {i} * {hop}..{i} * {hop} + {size}")
            self.result(nest.without([axis + 1]), total)
            return
        target, value = self.scatter_target(x.shape, x.batched), self.term(self.read(x, at), nest)
        self.scatter(
            target, target.at(at), self.word("= = +=" if hop == size else "+= += max="), value, nest, []
        )

    def digits(self) -> None:
        """A flat index is taken apart, as in a pixel shuffle, or put together."""
        a, b = self.setting("groups", "2 3"), self.pick([*self.lengths, self.setting("groups", "2 4")])
        n, batched = self.pick(self.lengths), self.batch and self.chance(0.7)
        whole, parts = (self.inside(Nest(batched), *shape) for shape in ([f"({n} * {b} * {a})"], [n, b, a]))
        if self.chance(0.4):
            i, j, k = parts.indices
            item = self.read(self.shaped(whole.lengths, batched), [f"({i} * {b} + {j}) * {a} + {k}"])
            self.result(self.permuted(parts), self.term(item, parts))
            return
        (e,), order = whole.indices, self.pick([[0, 1, 2], self.shuffled(range(3))])
        at = [f"{e} / ({a} * {b})", self.pick([f"{e} / {a} % {b}", f"{e} % ({a} * {b}) / {a}"]), f"{e} % {a}"]
        x = self.shaped(parts.only(order).lengths, batched)
        self.result(whole, self.term(self.read(x, [at[k] for k in order]), whole))

    def strided(self) -> None:
        """Every so many elements from an offset, or the reverse: a signal with zeros between its samples."""
        x = self.source([1, 2])
        axis, stride, pad = self.some_axis(x), self.setting("stride", "2 3"), self.setting("pad", "0 1")
        n, spreads = x.shape[axis], self.chance(0.4)
        nest = self.along(x, axis, f"({n} * {stride})" if spreads else f"max(({n} - {pad}) / {stride}, 0)")
        i = nest.indices[axis]
        index = f"({i} - {pad}) / {stride}" if spreads else f"{pad} + {i} * {stride}"
        item = self.read(x, replaced(nest.indices, axis, index))
        guarded = f"({i} >= {pad} && ({i} - {pad}) % {stride} == 0 ? {item} : 0)"
        self.result(nest, self.term(guarded if spreads else item, nest))

    def stencil(self) -> None:
        x = self.source([1, 2, 2])
        nest, taps, moving = self.over(x), [], range(len(x.shape))
        for _ in range(self.pick([1, 2, 4])):
            offsets = [self.setting("pad", "") if self.chance(0.15) else self.word("0 1 1 2") for _ in moving]
            at = [f"{i} {self.word('+ -')} {offset}" for i, offset in zip(nest.indices, offsets, strict=True)]
            item, condition = self.tap(x, at, moving)
            taps.append(f"({condition.removeprefix(' if ')} ? {item} : 0)" if condition else item)
        self.result(nest, self.term(f"({' + '.join(taps)})", nest))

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
