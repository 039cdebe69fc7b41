"""Reductions that use each value many times: products, windows over channels, and sums over all pairs."""

from sketches import Nest

from motifs.terms import Terms


class Contractions(Terms):
    def factor(self, nest: Nest) -> str:
        """A read along all of the nest's loops, in any order, perhaps made into something more."""
        nest = self.permuted(nest)
        x = self.shaped(nest.lengths, nest.batched)
        at = list(nest.indices)
        if self.chance(0.12):
            at[0] = self.position(nest.lengths[0], self.some_of(nest))
        if self.chance(0.15):
            at[-1] = f"{at[-1]} + {self.setting('shift', '1 2')}"
            return f"({at[-1]} >= 0 && {at[-1]} < {nest.lengths[-1]} ? {self.read(x, at)} : 0)"
        return self.term(self.read(x, at), nest) if self.chance(0.4) else self.read(x, at)

    def contraction(self) -> None:
        """Its loops are the rows, any columns, and then one or two of the depth."""
        sides = self.pick([1, 2, 2, 2, 2])
        depth = [self.pick(self.lengths), *[self.pick(self.small)] * self.chance(0.25)]
        nest = self.inside(Nest(self.batch), *self.shuffled(self.lengths)[:sides], *depth)
        inner = range(sides, len(nest.indices))
        left = self.factor(nest.only([0, *inner] if sides == 2 else [0]))
        right = self.factor(nest.only([*range(1, sides), *inner], self.chance(0.5)))
        item = self.pick([f"{left} * {right}"] * 4 + [f"{left} + {right}", f"abs({left} - {right})"])
        item = self.step(f"({item})", nest) if self.chance(0.2) else item
        ranges = nest.ranges(sides) + f" if {self.condition(nest)}" * self.chance(0.2)
        outer = nest.only(range(sides))
        self.result(self.permuted(outer), self.term(self.reduced(item, ranges), outer))

    def convolution(self) -> None:
        """Filters over channels, with a stride, a dilation and one of several rules for the edges."""
        channels, filters, n = self.shuffled(self.lengths)
        taps = self.pick([self.setting("window", ""), "3", "5"])
        nest = self.inside(Nest(self.batch), filters, self.pick([n, n, f"{n} / 2"]), channels, taps)
        f, i, k, p = nest.indices
        x = self.shaped((channels, n), self.batch)
        step = f"{p} * {self.setting('stride', '2')}" if self.chance(0.3) else p
        stride, pad = self.setting("stride", "1 1 2"), self.setting("pad", "1 2")
        at = f"{i} * {stride} {self.word('+ + + -')} {step} - {pad}"
        inside = f"{at} >= 0 && {at} < {n}"
        weight = self.read(self.new_array((filters, channels), False), [f, k]) + f" * {self.number}({p} + 1)"
        value, condition = self.pick(
            [
                (f"({inside} ? {self.read(x, [k, at])} : 0)", ""),
                (f"({inside} ? {self.read(x, [k, at])} : 0)", ""),
                (self.read(x, [k, at]), f" if {inside}"),
                (self.read(x, [k, f"mod({at}, {n})"]), ""),
                (self.read(x, [k, f"clamp({at}, 0, {n} - 1)"]), ""),
            ]
        )
        outer = nest.only([0, 1])
        self.result(
            outer, self.term(self.reduced(f"{value} * ({weight})", nest.ranges(2) + condition), outer)
        )
