"""The base of the writers of algorithm-shaped ops: an op in the making, with its arrays and statements.

Where random_files.py writes deep expressions of any type, these write a few statements of one type of number,
with the shapes and indices that real programs have. Those are what the planner's transformations look for.
"""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from arguments import is_setting
from random_leaves import Shape

Choice = TypeVar("Choice")
# Each is finite and smooth for every finite argument, and is one call of libm on the reference path.
COSTLY = {
    "sin": "sin({})",
    "cos": "cos({})",
    "tanh": "tanh({})",
    "atan": "atan({})",
    "asinh": "asinh({})",
    "erf": "erf({})",
    "exp": "exp(-abs({}))",
    "exp2": "exp2(-abs({}))",
    "expm1": "expm1(-abs({}))",
    "log": "log(1 + abs({}))",
    "log2": "log2(2 + abs({}))",
    "log1p": "log1p(abs({}))",
    "pow": "pow(1 + abs({}), 0.3)",
}


@dataclass(frozen=True)
class Tensor:
    """An array of numbers. `field` follows the indices, if its elements are structs."""

    name: str
    shape: Shape
    batched: bool
    field: str = ""

    def at(self, indices: Sequence[str]) -> str:
        return subscript(self.name, indices) + self.field


@dataclass(frozen=True)
class Nest:
    """The loops around an expression: the batch, and each index with the length that it stays below."""

    batched: bool
    indices: tuple[str, ...] = ()
    lengths: Shape = ()

    def below(self, length: str) -> list[str]:
        return [i for i, n in zip(self.indices, self.lengths, strict=True) if n == length]

    @property
    def degree(self) -> int:
        """How many of the loops can be long."""
        return self.batched + sum(not n.isdigit() for n in self.lengths)

    def only(self, places: Iterable[int], batched: bool = True) -> "Nest":
        kept = [(self.indices[k], self.lengths[k]) for k in places]
        return Nest(self.batched and batched, tuple(i for i, _ in kept), tuple(n for _, n in kept))

    def without(self, places: Sequence[int]) -> "Nest":
        return self.only(k for k in range(len(self.indices)) if k not in places)

    def ranges(self, first: int = 0) -> str:
        return ", ".join(
            f"{i} in {n}" for i, n in zip(self.indices[first:], self.lengths[first:], strict=True)
        )


def subscript(name: str, indices: Sequence[str]) -> str:
    return f"{name}[{', '.join(indices)}]" if indices else name


class Sketch:
    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.number = self.word("f32 f32 f32 f64")
        self.batch = self.chance(0.5)
        self.functions = self.shuffled(list(COSTLY))
        self.items: list[str] = []
        self.parameters: dict[str, str] = {}
        self.results: list[str] = []
        self.body: list[str] = []
        self.lets: list[Tensor] = []
        self.names = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Sequence[Choice]) -> Choice:
        return self.random.choice(choices)

    def word(self, words: str) -> str:
        return self.pick(words.split())

    def shuffled(self, choices: Sequence[Choice]) -> list[Choice]:
        return self.random.sample(choices, len(choices))

    def weighted(self, *forms: tuple[float, Callable[[], Choice]]) -> Choice:
        return self.random.choices([form for _, form in forms], [weight for weight, _ in forms])[0]()

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def inside(self, nest: Nest, *lengths: str) -> Nest:
        indices = (self.fresh(self.word("j k")) for _ in lengths)
        return Nest(nest.batched, (*nest.indices, *indices), nest.lengths + lengths)

    def some_of(self, nest: Nest) -> Nest:
        """Some of the loops, so that what is written within them is invariant in the others."""
        return nest.only([k for k in range(len(nest.indices)) if self.chance(0.5)], self.chance(0.5))

    def permuted(self, nest: Nest) -> Nest:
        return nest.only(self.shuffled(range(len(nest.indices))))

    def costly(self, argument: str) -> str:
        """The functions take turns, so that the count of one's calls tells of one place in the spec."""
        self.functions.append(self.functions.pop(0))
        return COSTLY[self.functions[-1]].format(argument)

    # ---- Parameters

    def declare(self, name: str, element: str, shape: Shape, batched: bool, policy: str = "") -> Tensor:
        axes = ("..",) * batched + shape
        on_device = "[]" * (not axes and (bool(policy) or element != self.number or self.chance(0.3)))
        self.parameters[name] = f"{policy}{name}: {subscript(element, axes)}{on_device}"
        return Tensor(name, shape, batched)

    def indices_into(self, length: str, shape: Shape, batched: bool, kind: str = "below") -> Tensor:
        """An input whose name tells arguments.py which indices to fill it with."""
        name = f"{self.fresh('at')}_{kind}_{length}"
        return self.declare(name, self.word("i32 i32 i64"), shape, batched)

    # ---- Statements

    def let(self, nest: Nest, element: str) -> Tensor:
        name = self.fresh("t")
        if nest.indices and self.chance(0.3):
            head = f"{subscript(name, nest.indices)}: {subscript(self.number, nest.lengths)}"
            self.body.append(f"let {head} = {element};")
        else:
            self.body.append(
                f"let {name} = {f'[{element} for {nest.ranges()}]' if nest.indices else element};"
            )
        self.lets.append(Tensor(name, nest.lengths, nest.batched))
        return self.lets[-1]

    def new_output(self, shape: Shape, batched: bool, element: str = "") -> Tensor:
        name = self.fresh("y")
        self.results.append(f"{name}: {subscript(element or self.number, ('..',) * batched + shape)}")
        return Tensor(name, shape, batched)

    def type_of(self, length: str, axes: set[str]) -> str:
        """A range of an i32 and literals alone would be in i32, which no array's length can be."""
        is_narrow = is_setting(length) and not any(map(str.isdigit, axes)) and self.chance(0.5)
        return "i32" if is_narrow else "i64"

    def finish(self, lengths: Sequence[str], attributes: str = "") -> str:
        """A length that no input binds becomes a parameter."""
        bound = {axis.strip() for text in self.parameters.values() for axis in axes_in(text)}
        declared = [
            *self.parameters.values(),
            *(f"{n}: {self.type_of(n, bound)}" for n in lengths if n not in bound),
        ]
        results = " -> " * bool(self.results) + ", ".join(self.results)
        head = f"{attributes} op case({', '.join(declared)}){results}"
        return "\n".join([*self.items, head, "{", *self.body, "}"])


def axes_in(declaration: str) -> list[str]:
    return re.sub(r"\(.*?\)", "()", declaration).partition("[")[2].rstrip("]").split(",")
