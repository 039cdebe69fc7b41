"""A softmax of sums over pairs, as in attention and mixtures, and near misses of it."""

from sketches import Nest

from motifs.contractions import Contractions


class Softmaxes(Contractions):
    def mask(self, nest: Nest) -> str:
        i, j = nest.indices
        window = self.setting("window", "3 20")
        return self.pick(
            [f"{j} <= {i}", f"{j} <= {i} && {i} - {j} < {window}", f"2 * {j} > {i} - 9", self.condition(nest)]
        )

    def softmax(self) -> None:
        rows, keys, depth = self.shuffled(self.lengths)
        keys = rows if self.chance(0.2) else keys
        nest = self.inside(Nest(self.batch), rows, keys, depth)
        (i, j, k), pairs, row = nest.indices, nest.only([0, 1]), nest.only([0])
        query, key = self.factor(nest.only([0, 2])), self.factor(nest.only([1, 2], self.chance(0.7)))
        term = self.pick([f"{query} * {key}"] * 3 + [f"-abs({query} - {key})"])
        score = self.term(f"(sum({term} for {k} in {depth}) / 64)", pairs)
        score = f"({self.mask(pairs)} ? {score} : {self.word('-inf -inf -9')})" if self.chance(0.5) else score
        z = self.named(pairs, score).at([i, j])

        def kept(over: Nest, element: str) -> str:
            """Inlined, in a let, or seldom in an output."""
            if self.chance(0.3):
                return f"({element})"
            return (self.stored if self.chance(0.1) else self.named)(over, element).at(over.indices)

        top = self.named(row, f"max({z} for {j} in {keys})").at([i])
        weight = kept(pairs, f"exp({z} - {top})")
        total = self.named(row, f"sum({weight} for {j} in {keys})").at([i])
        if self.chance(0.4):
            self.stored(row, f"{top} + log({total})")
            if self.chance(0.5):
                return
        outer = self.inside(row, self.pick([depth, depth, rows]))
        columns = Nest(self.batch and self.chance(0.7), (j, outer.indices[1]), (keys, outer.lengths[1]))
        value = self.factor(columns)
        weighted = self.pick(
            [
                f"sum({weight} * {value} for {j} in {keys}) / {total}",
                f"sum({value} * ({weight} / {total}) for {j} in {keys})",
                f"sum({weight} * (1 / {total}) * {value} for {j} in {keys})",
            ]
        )
        self.stored(self.permuted(outer), self.term(f"({weighted})", outer))
