"""Stages over one grid, each of which reads the ones before it: nearby, along a row, or anywhere."""

from collections.abc import Callable

from sketches import Nest, Tensor

from motifs.terms import replaced
from motifs.windows import Windows


class Chains(Windows):
    def chain(self) -> None:
        shape = tuple(self.shuffled(self.lengths[: self.pick([1, 2, 2])] + self.small[: self.chance(0.2)]))
        links = [self.new_array(shape, self.batch, inout=self.chance(0.15))]
        for _ in range(self.pick([2, 2, 3, 4])):
            make = self.weighted(
                (4, lambda: self.neighbours),
                (2, lambda: self.widened),
                (3, lambda: self.sliding),
                (1.5, lambda: self.normalised),
                (2, lambda: self.mixed),
            )
            links.append(make(self.pick([links[-1]] * 3 + links)))
        nest = self.over(links[-1])
        self.stored(nest, " + ".join(self.read(x, nest.indices) for x in (links[-1], self.pick(links))))

    def link(self, x: Tensor, make_element: Callable[[Nest], str]) -> Tensor:
        """Mostly a let, which is costly enough to be stored."""
        nest = self.over(x)
        element = make_element(nest)
        element = self.dear(element) if self.chance(0.7) else element
        return self.named(nest, element) if self.chance(0.85) else self.stored(nest, element)

    def guarded_tap(self, x: Tensor, at: list[str], axis: int) -> str:
        item, condition = self.tap(x, at, range(axis, len(at)))
        return f"({condition.removeprefix(' if ')} ? {item} : 0)" if condition else item

    def neighbours(self, x: Tensor) -> Tensor:
        def element(nest: Nest) -> str:
            taps = []
            for _ in range(self.pick([2, 3, 4])):
                axis = self.random.randrange(len(x.shape))
                moved = f"{nest.indices[axis]} {self.word('+ -')} {self.word('1 1 2 3')}"
                taps.append(self.guarded_tap(x, list(replaced(nest.indices, axis, moved)), axis))
            return f"({' + '.join(taps)})"

        return self.link(x, element)

    def widened(self, x: Tensor) -> Tensor:
        """Through an array that is longer along one axis, so that its reader needs no rule for the edges."""
        axis, reach = self.random.randrange(len(x.shape)), self.pick([1, 2, 5])
        wide = self.along(x, axis, f"{x.shape[axis]} + {reach}")
        source = self.guarded_tap(x, list(wide.indices), axis)
        padded = self.let(wide, self.dear(source))
        self.loose.add(padded.name)

        def element(nest: Nest) -> str:
            ends = (replaced(nest.indices, axis, f"{nest.indices[axis]} + {k}") for k in (0, 1, reach))
            return f"({' - '.join(map(padded.at, ends))})"

        return self.link(x, element)

    def sliding(self, x: Tensor) -> Tensor:
        axis, window = self.random.randrange(len(x.shape)), self.setting("window", "3 5")

        def element(nest: Nest) -> str:
            p = self.inside(nest, window).indices[-1]
            step = f"{p} * {self.setting('stride', '2')}" if self.chance(0.15) else p
            moved = f"{nest.indices[axis]} {self.word('+ + -')} {step} - {self.pick([f'{window} / 2', '1'])}"
            item = self.guarded_tap(x, list(replaced(nest.indices, axis, moved)), axis)
            return self.reduced(f"{item} * {self.number}({p} + 1)", f"{p} in {window}")

        return self.link(x, element)

    def normalised(self, x: Tensor) -> Tensor:
        axis = self.some_axis(x)

        def element(nest: Nest) -> str:
            k = self.inside(nest, x.shape[axis]).indices[-1]
            total = self.reduced(self.read(x, replaced(nest.indices, axis, k)), f"{k} in {x.shape[axis]}")
            return f"({self.read(x, nest.indices)} - {total})"

        return self.link(x, element)

    def mixed(self, x: Tensor) -> Tensor:
        """A product with a square matrix, perhaps of which only a triangle is kept."""
        axis = self.some_axis(x)
        weights = self.shaped((x.shape[axis],) * 2, x.batched and self.chance(0.5))

        def element(nest: Nest) -> str:
            k = self.inside(nest, x.shape[axis]).indices[-1]
            factors = (
                self.read(x, replaced(nest.indices, axis, k)),
                self.read(weights, [k, nest.indices[axis]]),
            )
            total = f"{self.number}(sum({' * '.join(factors)} for {k} in {x.shape[axis]}))"
            if len(x.shape) < 2 or self.chance(0.5):
                return total
            i, j = self.shuffled(nest.indices)[:2]
            offset = self.pick(["0", "0", "3", f"{x.shape[0]} - {x.shape[1]}"])
            return (
                f"({i} {self.word('< <= > >=')} {j} + {offset} ? {' : '.join(self.shuffled([total, '0']))})"
            )

        return self.link(x, element)
