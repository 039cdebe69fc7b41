"""Writes an op that is shaped like an algorithm: a few motifs of real programs, composed at random."""

import re

from motifs.chains import Chains
from motifs.contractions import Contractions
from motifs.gathers import Gathers
from motifs.maps import Maps
from motifs.reductions import Reductions
from motifs.reshapes import Reshapes
from motifs.sequences import Sequences
from motifs.softmaxes import Softmaxes
from motifs.terms import words_in
from motifs.windows import Windows

MOST_PARAMETERS = 32


class Algorithm(Maps, Reductions, Reshapes, Windows, Gathers, Sequences):
    def write(self) -> str:
        for _ in range(self.pick([1, 1, 2, 2, 3])):
            self.weighted(
                (2, self.map),
                (2, self.updates),
                (5, self.row_chain),
                (2, self.margins),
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
                (1.5, self.records),
                (1, self.large_records),
                (1, self.recurrence),
                (0.7, self.search),
                (3, self.histograms),
                (2.5, self.sort),
                (1, self.scan),
                (0.5, self.filter),
                (1.5, self.noise),
                (1, self.function_of_bytes),
            )
        return self.finished()

    def finished(self) -> str:
        for array in list(self.lets):
            if sum(array.name in words_in(line) for line in self.body) == 1:
                nest = self.over(array)
                self.stored(nest, self.term(array.at(nest.indices), nest))
        parameters = len(self.parameters) + len(self.results) + len(self.lengths + self.settings)
        if not self.body or parameters > MOST_PARAMETERS:
            return Algorithm(self.random.getrandbits(64)).write()
        self.reorder()
        used = words_in(" ".join([*self.body, *self.parameters.values(), *self.results]))
        lengths = [name for name in self.lengths + self.settings if name in used]
        return self.finish(lengths, self.attributes())

    def attributes(self) -> str:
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


class Tiled(Algorithm, Contractions):
    """An algorithm that starts with a contraction, and whose lengths suit tiles."""

    def write(self) -> str:
        self.lengths = ["side1", "side2", "side3"]
        self.weighted((2, self.contraction), (1, self.convolution))
        return super().write() if self.chance(0.3) else self.finished()


class Chained(Algorithm, Chains):
    """An algorithm that starts with a chain of stages over one grid."""

    def write(self) -> str:
        self.lengths = ["side1", self.word("side2 n")]
        self.chain()
        return super().write() if self.chance(0.2) else self.finished()


class Attending(Algorithm, Softmaxes):
    """An algorithm that starts with a softmax of sums."""

    def write(self) -> str:
        self.lengths, self.number, self.real = ["side1", "side2", "side3"], "f32", True
        self.softmax()
        return super().write() if self.chance(0.2) else self.finished()
