"""Axes that are cut, joined or stepped through by arithmetic on their indices."""

from sketches import Nest, Tensor

from motifs.terms import Terms, replaced


class Reshapes(Terms):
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
