"""What the motifs of an algorithm-shaped op share: its arrays, short terms over them, and where results go.

Each motif takes its operands from the arrays that exist, and adds its results to them. That composes motifs.
"""

import re
from collections.abc import Sequence

from random_leaves import Shape
from sketches import COSTLY, Nest, Sketch, Tensor, subscript

NARROWER = {"f32": "bf16 bf16 f16 u8", "f64": "f32 i16", "i32": "u8 u8 i16", "i64": "i32 u8"}
ROUNDED = {"sum", "mean", "cumsum", "normal", "rsqrt", *COSTLY}
MOST_ARRAYS = 14  # among the parameters, after which motifs stop asking for more


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def replaced(items: tuple[str, ...], axis: int, *new: str) -> tuple[str, ...]:
    return (*items[:axis], *new, *items[axis + 1 :])


class Terms(Sketch):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.number = self.word("f32 f32 f32 f32 f64 i32 i32 i64")
        self.real = self.number.startswith("f")
        self.lengths = ["n", "m", "h"][: self.pick([1, 2, 2, 3])]
        self.small = [self.word("2 3 3 4 4 5 6 6 7 8 9 12 16") for _ in range(2)]
        self.settings: list[str] = []
        self.arrays: list[Tensor] = []
        self.inouts: list[Tensor] = []
        self.stored_as: dict[str, str] = {}
        self.loose: set[str] = set()  # what depends on rounding, and so must decide no condition or order

    # ---- Operands

    def setting(self, stem: str, literals: str) -> str:
        """A parameter for which arguments.py has values, or a literal."""
        if literals and self.chance(0.35):
            return self.word(literals)
        earlier = [name for name in self.settings if name.startswith(stem)]
        if earlier and self.chance(0.6):
            return self.pick(earlier)
        self.settings.append(self.fresh(stem))
        return self.settings[-1]

    def shape(self, rank: int) -> Shape:
        pool = self.shuffled(self.lengths) + self.shuffled(self.lengths[:1] + self.small)
        return tuple(self.pick(self.small) if self.chance(0.15) else length for length in pool[:rank])

    def new_array(self, shape: Shape, batched: bool, inout: bool = False) -> Tensor:
        element = self.word(NARROWER[self.number]) if shape and self.chance(0.2) else self.number
        element = element if not inout or element.endswith("f16") else self.number
        array = self.declare(self.fresh("z" if inout else "x"), element, shape, batched, "inout " * inout)
        self.stored_as[array.name] = element
        self.arrays.append(array)
        self.inouts += [array] * inout
        return array

    def source(self, ranks: Sequence[int]) -> Tensor:
        fitting = [array for array in self.arrays if len(array.shape) in ranks]
        if fitting and self.chance(0.75):
            return self.pick(fitting + fitting[-2:] * 2)
        return self.new_array(
            self.shape(self.pick(ranks)), self.batch and self.chance(0.8), self.chance(0.25)
        )

    def shaped(self, shape: Shape, batched: bool, inout: bool = False) -> Tensor:
        pool = self.inouts if inout else self.arrays
        fitting = [array for array in pool if (array.shape, array.batched) == (shape, batched)]
        return self.pick(fitting) if fitting and self.chance(0.6) else self.new_array(shape, batched, inout)

    def over(self, array: Tensor) -> Nest:
        return self.inside(Nest(array.batched), *array.shape)

    def along(self, x: Tensor, axis: int, *lengths: str) -> Nest:
        """The loops over x, with others in place of one axis."""
        return self.inside(Nest(x.batched), *replaced(x.shape, axis, *lengths))

    def some_axis(self, x: Tensor) -> int:
        return self.pick([len(x.shape) - 1, self.random.randrange(len(x.shape))])

    def read(self, array: Tensor, indices: Sequence[str]) -> str:
        needs_cast = self.stored_as.get(array.name, self.number) not in (self.number, "f16", "bf16")
        return f"{self.number}({array.at(indices)})" if needs_cast else array.at(indices)

    def leaf(self, nest: Nest, exact: bool = False) -> str:
        """An element of an array whose axes are among the nest's, in any order."""
        fitting = [
            array
            for array in self.arrays
            if array.batched <= nest.batched and all(map(nest.below, array.shape))
            if not (exact and array.name in self.loose)
        ]
        if not fitting or (len(self.parameters) < MOST_ARRAYS and self.chance(0.2)):
            part = nest.only(range(len(nest.indices))[-3:], nest.batched)
            part = part if self.chance(0.5) else self.some_of(part)
            return self.read(self.new_array(part.lengths, part.batched), part.indices)
        array = self.random.choices(fitting, [(1 + len(x.shape)) * (k + 1) for k, x in enumerate(fitting)])[0]
        indices: list[str] = []
        for length in array.shape:
            indices.append(
                self.pick([i for i in nest.below(length) if i not in indices] or nest.below(length))
            )
        return self.read(array, indices)

    def position(self, length: str, nest: Nest, kind: str = "below") -> str:
        """An index that the data gives. It is checked, unless it is wrapped or clamped."""
        named = length if length.isalnum() else self.lengths[0]
        if kind == "below" and self.chance(0.1):
            through = self.pick(self.lengths)
            at = self.indices_into(named, (through,), False).at([self.position(through, nest)])
        else:
            at = self.indices_into(named, nest.lengths, nest.batched, kind).at(nest.indices)
        safe = [f"mod({at}, {length})", f"max(min({at}, {length} - 1), 0)"]
        return at if kind != "below" else self.pick(safe + [at] * 4 * (named == length))

    # ---- Terms

    def dear(self, argument: str) -> str:
        if self.real and self.chance(0.8):
            return self.costly(argument) if self.chance(0.8) else f"sqrt(1 + abs({argument}))"
        t, name = self.number, self.fresh("helper")
        body = f"var s = a; for k in {self.word('2 3 20')} {{ s = s / 2 + a; }} return s;"
        self.items.append(f"fn {name}(a: {t}) -> {t} {{ {body} }}")
        return f"{name}({argument})"

    def condition(self, nest: Nest) -> str:
        part = nest if self.chance(0.5) else self.some_of(nest)
        if part.degree < 3 and self.chance(0.08):
            inner = self.inside(part, self.pick(self.lengths))
            test = f"{self.leaf(inner, exact=True)} > {self.word('-3 0 3')}"
            return f"{self.word('any all')}({test} for {inner.ranges(len(part.indices))})"
        if not part.indices or self.chance(0.6):
            return f"{self.leaf(part, exact=True)} {self.word('> > <= !=')} {self.word('0 0 1')}"
        i, n = self.pick(list(zip(part.indices, part.lengths, strict=True)))
        other = self.pick(part.indices)
        return self.pick([f"{i} < {n} / 2", f"{i} % 2 == 0", f"{i} > 0", f"{i} <= {other}", f"{i} == 0"])

    def invariant(self, nest: Nest) -> str:
        """A value that is the same along some of the loops, and may be checked or guarded."""
        part = self.some_of(nest)
        tables = [x for x in self.arrays if len(x.shape) == 1 and x.batched <= part.batched]
        if not tables or self.chance(0.5):
            return self.dear(self.leaf(part))
        table = self.pick(tables)
        if self.chance(0.1) and not part.batched:
            checked = self.read(table, [self.position(table.shape[0], Nest(False))])
            return f"max(cummax({self.read(table, [])} + {checked}))"
        inner = self.inside(part, *table.shape)
        looked_up = self.read(table, [self.position(table.shape[0], self.pick([part, part, inner]))])
        if inner.indices[-1] in words_in(looked_up) or self.chance(0.2):
            return self.reduced(looked_up, inner.ranges(len(part.indices)))
        if part.indices and self.chance(0.4):
            i = f"{self.pick(part.indices)} + {self.word('0 1 2')}"
            return f"({i} < {table.shape[0]} ? {self.dear(self.read(table, [i]))} : 1)"
        return self.dear(looked_up)

    def term(self, first: str, nest: Nest) -> str:
        """Something made of `first`, which is often just that."""
        for _ in range(self.pick([0, 0, 1, 1, 1, 2])):
            first = self.step(first, nest)
        return first

    def step(self, a: str, nest: Nest) -> str:
        return self.weighted(
            (5, lambda: f"({a} {self.word('+ - *')} {self.leaf(nest)})"),
            (1, lambda: f"({a} * {self.word('2 3')} + 1)"),
            (0.7, lambda: f"{self.word('min max')}({a}, {self.leaf(nest)})"),
            (1.2, lambda: self.dear(a)),
            (2, lambda: f"({a} {self.word('+ *')} {self.invariant(nest)})"),
            (1, lambda: f"({self.condition(nest)} ? {a} : {self.leaf(nest)})"),
            (1, lambda: f"({self.condition(nest)} ? {a} + {self.invariant(nest)} : 0)"),
            (0.4 * bool(nest.indices), lambda: f"({a} + {self.number}({self.pick(nest.indices)}))"),
        )

    def reduced(self, item: str, ranges: str) -> str:
        name = self.word("sum sum sum sum max min" + " mean" * self.real)
        text = f"{name}({item}{' for ' * bool(ranges)}{ranges})"
        return text if self.real else f"{self.number}({text})"

    # ---- Results

    def note(self, array: Tensor, text: str) -> Tensor:
        """Records that the array holds the text's value."""
        if self.real and words_in(text) & (ROUNDED | self.loose):
            self.loose.add(array.name)
        self.arrays += [array] * (array not in self.arrays)
        return array

    def named(self, nest: Nest, element: str) -> Tensor:
        return self.note(self.let(nest, element), element)

    def stored(self, nest: Nest, element: str) -> Tensor:
        """In an output or an inout, which the element may well read."""
        same = [z for z in self.inouts if (z.shape, z.batched) == (nest.lengths, nest.batched)]
        if same and self.chance(0.6):
            target = self.pick(same)
            self.body.append(
                f"{target.at(nest.indices)} {self.word('= = = +=' if nest.indices else '=')} {element};"
            )
            return self.note(target, element)
        half = self.word("bf16 f16") if self.number == "f32" and self.chance(0.1) else ""
        target = self.new_output(nest.lengths, nest.batched, half)
        self.stored_as[target.name] = half or self.number
        self.body.append(f"{subscript(target.name, nest.indices)} = {element};")
        return self.note(target, element)

    def result(self, nest: Nest, element: str) -> Tensor:
        return self.named(nest, element) if self.chance(0.55) else self.stored(nest, element)
