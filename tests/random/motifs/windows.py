"""Windows that slide along an axis, their edges, and other ranges that move with an index."""

from sketches import Nest, Tensor

from motifs.scatters import Scatters
from motifs.terms import replaced

EDGES = {
    "clamp": "clamp({0}, 0, max({1} - 1, 0))",
    "wrap": "mod({0}, {1})",
    "mirror": "min(abs({0}), {1} - 1)",
}


class Windows(Scatters):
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
        x = self.source([1, 2, 2, 2, 3])
        moving = range(max(len(x.shape) - self.pick([1, 2, 2]), 0), len(x.shape))
        size = self.setting("window", "2 3 3 4 5 8")
        stride = self.setting("stride", "1 2 2 3 4") if self.chance(0.7) else "1"
        pad = self.setting("pad", "1 2") if self.chance(0.7) else "0"
        dilation = self.setting("stride", "2") if self.chance(0.15) else "1"
        if len(moving) == 2 and self.chance(0.5):  # the usual pooling of an image
            size, stride, pad, dilation = self.word("3 3 4"), "2", self.word("0 1"), "1"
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
        column = self.read(self.shaped((n,), alone.batched), alone.indices)
        item = self.term(f"{self.read(x, nest.indices)} * {self.dear(column)}", inner)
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

    def stencil(self) -> None:
        x = self.source([1, 2, 2])
        nest, taps, moving = self.over(x), [], range(len(x.shape))
        for _ in range(self.pick([1, 2, 4])):
            offsets = [self.setting("pad", "") if self.chance(0.15) else self.word("0 1 1 2") for _ in moving]
            at = [f"{i} {self.word('+ -')} {offset}" for i, offset in zip(nest.indices, offsets, strict=True)]
            item, condition = self.tap(x, at, moving)
            taps.append(f"({condition.removeprefix(' if ')} ? {item} : 0)" if condition else item)
        self.result(nest, self.term(f"({' + '.join(taps)})", nest))
