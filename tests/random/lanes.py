"""Values and scopes for many evaluations at once.

A lane is one batch element with one value of each enclosing index. A `for` multiplies the lanes and a
condition selects some, so an expression is evaluated exactly where the language says that it is.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from arithmetic import UnspecifiedError
from elements import F64, I64, Array, Type, computed, convert

MAX_ELEMENTS = 400_000


def afford(elements: float) -> None:
    if elements > MAX_ELEMENTS:
        raise UnspecifiedError("too large")


@dataclass(frozen=True)
class Value:
    """The first axis of `data` has one entry for each lane, or one for all, or those that `rows` picks."""

    type: Type
    data: Array
    rows: Array = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[1:])

    def pick(self, lanes: Array) -> "Value":
        if self.rows is None and len(self.data) == 1:
            return self
        return Value(self.type, self.data, lanes if self.rows is None else self.rows[lanes])

    def dense(self) -> Array:
        if self.rows is None:
            return self.data
        afford(len(self.rows) * math.prod(self.shape))
        return self.data[self.rows]

    def spread(self, lanes: int, shape: tuple[int, ...] | None = None) -> Array:
        """One entry for each lane. A single value fills `shape`."""
        shape = self.shape if shape is None else shape
        if self.shape not in ((), shape):
            raise TypeError(f"shapes {self.shape} and {shape} differ")
        afford(lanes * math.prod(shape))
        data = self.aligned(len(shape))
        return data if data.shape == (lanes, *shape) else np.broadcast_to(data, (lanes, *shape))

    def aligned(self, rank: int) -> Array:
        data = self.dense()
        return data.reshape(data.shape + (1,) * (rank - len(self.shape)))

    def to(self, wanted: Type) -> "Value":
        return self if wanted == self.type else Value(wanted, convert(self.dense(), wanted))

    def settled(self) -> "Value":
        return Value(self.type.read, self.data, self.rows)


@dataclass(frozen=True)
class Literal:
    """An expression that takes the type of what it meets. `type` is the one that it has alone."""

    type: Type
    make: Callable[[Type], Value]

    def to(self, wanted: Type) -> Value:
        if wanted.kind in "fc" or (wanted.integer and self.type == I64):
            return self.make(wanted.read).to(wanted)
        return self.settled().to(wanted)

    def settled(self) -> Value:
        return self.make(self.type)


Operand = Value | Literal


def uniform(t: Type, number: object) -> Value:
    return Value(t, np.array([number], computed(t)))


def literal(number: float) -> Literal:
    def make(t: Type) -> Value:
        return (
            uniform(t, number)
            if t.kind in "fc"
            else Value(t, np.array([int(number) % 2**64], "u8").astype(computed(t)))
        )

    return Literal(I64 if isinstance(number, int) else F64, make)


@dataclass
class Scope:
    """`size` lanes, each of which continues the lane of `parent` that `origin` names."""

    size: int
    names: dict[str, Operand] = field(default_factory=dict)
    parent: "Scope | None" = None
    origin: Array = None
    batch: Array = None  # each lane's batch element, where there is one

    def select(self, origin: Array) -> "Scope":
        return Scope(len(origin), {}, self, origin, None if self.batch is None else self.batch[origin])

    def find(self, name: str) -> Operand | None:
        if name in self.names or self.parent is None:
            return self.names.get(name)
        found = self.parent.find(name)
        return found.pick(self.origin) if isinstance(found, Value) else found

    def repeat(self, counts: Array) -> tuple["Scope", Array]:
        """Each lane so many times, and the number of each repeat."""
        afford(counts.sum(dtype="d"))
        origin = np.repeat(np.arange(self.size), counts)
        return self.select(origin), positions(origin)

    def origins_in(self, outer: "Scope") -> Array:
        if self is outer or self.parent is None:
            return np.arange(self.size)
        return self.parent.origins_in(outer)[self.origin]


def positions(owners: Array) -> Array:
    """Each element's place in its run of equal owners, which are sorted."""
    at = np.arange(len(owners))
    return at - np.maximum.accumulate(np.where(np.diff(owners, prepend=-1) != 0, at, 0))
