"""Writes ops in which a planner could repeat work: dear values, and readers that want each of them often.

The values are reductions, loops, costly functions, scans, and the arrays and structs that `fn`s return. They
stand in `let`s or in place, and are read by gathers, broadcasts and stencils, under conditions and checks,
inside other reductions and in chains. No index is ever out of range.
"""

from random_leaves import Shape
from sketches import Nest, Sketch, Tensor, subscript

LENGTHS = ("n", "m")
MOST_LOOPS = 3  # that are long and nested, so that the evaluator can afford large lengths


class Reuse(Sketch):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.inputs: list[Tensor] = []

    def write(self) -> str:
        self.new_input((self.pick(LENGTHS),), self.batch)
        for _ in range(self.pick([0, 1, 1, 2, 2, 3])):
            self.weighted(
                (8, self.dear_let),
                (1.5, self.fixed_array),
                (1, self.record),
                (1, self.ordered),
                (0.7, self.stencil_chain),
            )
        for _ in range(self.pick([1, 1, 2])):
            self.weighted(
                (8, self.map), (2, self.scatter), (1, self.update), (1, self.scan), (0.5, self.filter)
            )
        return self.finish(LENGTHS, "@cpu_only" * self.chance(0.03))

    def some_nest(self, ranks: list[int]) -> Nest:
        shape = [self.word("n n n m m m 3") for _ in range(self.pick(ranks))]
        return self.inside(Nest(self.batch and self.chance(0.65)), *shape)

    def new_input(self, shape: Shape, batched: bool) -> Tensor:
        self.inputs.append(self.declare(self.fresh("x"), self.number, shape, batched))
        return self.inputs[-1]

    def new_inout(self, shape: Shape, batched: bool) -> Tensor:
        return self.declare(self.fresh("z"), self.number, shape, batched, "inout ")

    # ---- Reads

    def index(self, length: str, nest: Nest) -> str:
        matching = nest.below(length)
        if matching and self.chance(0.75):
            i = matching[-1] if self.chance(0.7) else self.pick(matching)
            return self.pick([i] * 8 + [f"{length} - 1 - {i}", f"mod({i} + 1, {length})", f"{i} / 4"])
        if not nest.degree and self.chance(0.7):
            return self.pick(["0", f"{length} - 1"])
        key = self.indices_into(
            length, nest.lengths[-self.pick([1, 1, 2]) :], nest.batched and self.chance(0.7)
        )
        at = key.at(nest.indices[len(nest.indices) - len(key.shape) :])
        return self.pick([at, at, f"mod({at}, {length})", f"clamp({at}, 0, {length} - 1)"])

    def element(self, array: Tensor, nest: Nest) -> str:
        return array.at([self.index(length, nest) for length in array.shape])

    def plain_input(self, nest: Nest, shape: Shape) -> Tensor:
        fitting = [x for x in self.inputs if x.shape == shape and x.batched == nest.batched]
        return self.pick(fitting) if fitting and self.chance(0.8) else self.new_input(shape, nest.batched)

    def datum(self, nest: Nest) -> str:
        """An input's element that varies with the innermost loops."""
        return self.plain_input(nest, nest.lengths[-2:]).at(nest.indices[-2:])

    def read(self, nest: Nest) -> str:
        lets = [t for t in self.lets if nest.batched or not t.batched]
        if lets and self.chance(0.7):
            return self.element(lets[-1] if self.chance(0.6) else self.pick(lets), nest)
        return self.datum(nest)

    def row(self, nest: Nest, length: str) -> str:
        lets = [
            t for t in self.lets if t.shape[-1:] == (length,) and not t.field and t.batched <= nest.batched
        ]
        if lets and self.chance(0.5):
            array = self.pick(lets)
            return subscript(array.name, [self.index(n, nest) for n in array.shape[:-1]])
        text = self.plain_input(nest, (*nest.lengths[-1:], length)).at(nest.indices[-1:])
        return self.costly(text) if self.chance(0.2) else text

    # ---- Values

    def condition(self, nest: Nest) -> str:
        """It holds about half of the time, and no rounding decides it."""
        by_index = [f"{i} % 2 == 0" for i in nest.indices] + [f"{i} > 0" for i in nest.indices]
        return self.pick(by_index) if by_index and self.chance(0.3) else f"{self.datum(nest)} > 0"

    def value(self, nest: Nest, depth: int) -> str:
        if depth <= 0:
            return self.read(nest)
        return self.weighted(
            (3, lambda: f"({self.datum(nest)} {self.word('+ * -')} {self.read(nest)})"),
            (2, lambda: f"({self.read(nest)} {self.word('+ *')} {self.dear(self.some_of(nest), depth)})"),
            (2, lambda: self.dear(nest, depth)),
            (1.5, lambda: f"({self.condition(nest)} ? {self.value(nest, depth - self.chance(0.6))} : 1)"),
        )

    def dear(self, nest: Nest, depth: int) -> str:
        has_room = nest.degree < MOST_LOOPS
        return self.weighted(
            (3, lambda: self.costly(self.value(nest, depth - 1))),
            (4 * has_room, lambda: self.reduction(nest, depth)),
            (2 * has_room, lambda: self.walk(nest)),
            (1, lambda: self.iteration(self.value(nest, depth - 1))),
            (0.5 * has_room, lambda: f"{self.tally(nest)}[{self.index('4', nest)}]"),
        )

    def reduction(self, nest: Nest, depth: int) -> str:
        name, length = self.word("sum sum sum max mean"), self.word("n n n m m m 3")
        if self.chance(0.15):
            return f"{name}({self.row(nest, length)})"
        inner = self.inside(nest, length)
        k, ranges = inner.indices[-1], inner.ranges(len(nest.indices))
        if name == "sum" and nest.below(length) and self.chance(0.2):
            ranges = f"{k} in {self.pick(nest.below(length))}"
        elif name == "sum" and self.chance(0.1):
            ranges = f"{k} in {self.index(length, nest)}..{length}"
        elif self.batch and not nest.batched and self.chance(0.3) and not nest.degree:
            inner, ranges = Nest(True, inner.indices, inner.lengths), f".., {ranges}"
        term = self.value(inner, depth - 1)
        term = self.costly(f"{term} + {self.datum(inner)}") if self.chance(0.5) else term
        condition = f" if {self.condition(inner)}" if name == "sum" and self.chance(0.15) else ""
        return f"{name}({term} for {ranges}{condition})"

    def maybe_costly(self, text: str) -> str:
        return self.costly(text) if self.chance(0.6) else text

    def helper(self, parameter: str, result: str, body: str) -> str:
        name = self.fresh("helper")
        self.items.append(f"fn {name}({parameter}) -> {result} {{ {body} }}")
        return name

    def walk(self, nest: Nest) -> str:
        t, term = self.number, self.maybe_costly("a[k]")
        loop = f"var s = {t}(0); for k in size {{ s = 0.5 * s + {term}; }} return s;"
        body = self.pick([loop, loop, f"return max({term} for k in size);"])
        return f"{self.helper(f'a: {t}[size]', t, body)}({self.row(nest, self.pick(LENGTHS))})"

    def iteration(self, argument: str) -> str:
        t, step = self.number, f"s = 0.5 * {self.maybe_costly('s')} + a; k += 1;"
        body = f"var s = a; var k = 0; while k < {self.word('3 20')} {{ {step} }} return s;"
        return f"{self.helper(f'a: {t}', t, body)}({argument})"

    def tally(self, nest: Nest) -> str:
        t, term = self.number, self.maybe_costly("a[k]")
        body = f"var s = [{t}(0) for k in 4]; for k in size {{ s[k % 4] += {term}; }} return s;"
        return f"{self.helper(f'a: {t}[size]', f'{t}[4]', body)}({self.row(nest, self.pick(LENGTHS))})"

    def sweep(self, nest: Nest, length: str) -> str:
        array, step = f"{self.number}[{length}]", self.maybe_costly("s[k - 1]")
        body = f"var s = a; for k in 1..{length} {{ s[k] += 0.5 * {step}; }} return s;"
        return f"{self.helper(f'a: {array}', array, body)}({self.row(nest, length)})"

    # ---- Lets

    def dear_let(self) -> None:
        nest = self.some_nest([0, 1, 1, 1, 2])
        value = self.dear(nest, self.pick([1, 1, 2]))
        self.let(nest, f"{self.condition(nest)} ? {value} : 0" if self.chance(0.15) else value)

    def whole_let(self, nest: Nest, value: str) -> str:
        name = self.fresh("t")
        self.body.append(f"let {name} = {f'[{value} for {nest.ranges()}]' if nest.indices else value};")
        return name

    def fixed_array(self) -> None:
        nest, length = self.some_nest([0, 0, 1]), self.word("4 4 8 64")
        name = self.whole_let(nest, self.tally(nest) if length == "4" else self.sweep(nest, length))
        self.lets.append(Tensor(name, (*nest.lengths, length), nest.batched))
        if self.chance(0.4):
            self.body.append(f"{self.new_output(self.lets[-1].shape, nest.batched).name} = {name};")

    def record(self) -> None:
        nest, t, struct = self.some_nest([0, 0, 1]), self.number, self.fresh("Pair")
        self.items.append(f"struct {struct} {{ low: {t}, total: {t} }}")
        step = f"s.low = min(s.low, a[k]); s.total += {self.maybe_costly('a[k]')};"
        body = f"var s = {struct}(0, 0); for k in size {{ {step} }} return s;"
        helper = self.helper(f"a: {t}[size]", struct, body)
        name = self.whole_let(nest, f"{helper}({self.row(nest, self.pick(LENGTHS))})")
        for field in (".low", ".total"):
            self.lets.append(Tensor(name, nest.lengths, nest.batched, field))
            if self.chance(0.5):
                self.map()

    def ordered(self) -> None:
        nest = self.some_nest([1])
        items = f"[{self.value(nest, 1)} for {nest.ranges()}]"
        name = self.whole_let(Nest(nest.batched), f"{self.word('cumsum cummax sort')}({items})")
        self.lets.append(Tensor(name, nest.lengths, nest.batched))

    def stencil_chain(self) -> None:
        """Inlining all of these would double or treble the work at each link."""
        nest = self.some_nest([1])
        array, (i,), (n,) = self.let(nest, self.dear(nest, 1)), nest.indices, nest.lengths
        for link in range(self.pick([2, 4, 7])):
            offsets = [0, 2**link, *[-(3**link)] * self.chance(0.4)]
            array = self.let(nest, " + ".join(array.at([f"mod({i} + {offset}, {n})"]) for offset in offsets))

    # ---- What reads them

    def reader(self, nest: Nest) -> str:
        value, last = self.value(nest, self.pick([1, 1, 2])), self.lets[-1:]
        if last and last[0].batched <= nest.batched and last[0].name not in value:
            return f"{value} + {self.element(last[0], nest)}"
        return value

    def readers_nest(self, ranks: list[int]) -> Nest:
        nest = self.some_nest(ranks)
        return Nest(nest.batched or any(t.batched for t in self.lets[-1:]), nest.indices, nest.lengths)

    def map(self) -> None:
        nest = self.readers_nest([0, 1, 1, 1, 2, 2])
        target = self.new_output(nest.lengths, nest.batched)
        self.body.append(f"{target.at(nest.indices)} = {self.reader(nest)};")

    def scatter(self) -> None:
        nest = self.readers_nest([1, 1, 2])
        target = self.new_inout((self.pick(LENGTHS),), nest.batched and self.chance(0.5))
        statement = (
            f"{self.element(target, nest)} {self.word('+= max=')} {self.reader(nest)} for {nest.ranges()}"
        )
        condition = f" if {self.datum(nest)} > -1" * (self.chance(0.3) or nest.batched > target.batched)
        self.body.append(f"{statement}{condition};")

    def update(self) -> None:
        nest = self.readers_nest([1, 2])
        target = self.new_inout(nest.lengths, nest.batched).at(nest.indices)
        self.body.append(
            f"{target} += {self.reader(nest)}{f' if {self.condition(nest)}' * self.chance(0.5)};"
        )

    def scan(self) -> None:
        nest = self.readers_nest([1, 2])
        items = f"{self.reader(nest)} for {nest.ranges(len(nest.indices) - 1)}"
        self.body.append(
            f"{self.new_output(nest.lengths, nest.batched).at(nest.indices[:-1])} = cumsum({items});"
        )

    def filter(self) -> None:
        nest = self.inside(Nest(False), self.pick(LENGTHS))
        kept = self.new_output((f"{self.fresh('kept')} <= {nest.lengths[0]}",), False)
        self.body.append(
            f"{kept.name} = [{self.reader(nest)} for {nest.ranges()} if {self.condition(nest)}];"
        )
