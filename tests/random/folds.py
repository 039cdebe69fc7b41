"""Reductions, scans and sorts, over runs of elements that belong to one lane each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from arithmetic import Freedom, UnspecifiedError, make_complex
from elements import BOOL, F64, I64, Array, Type, computed, wide
from lanes import Value, positions

Combine = Callable[[Array, Array], Array]
RUNNING = {"cumsum": "sum", "cumprod": "prod", "cummin": "min", "cummax": "max"}
REDUCTIONS = ("sum", "prod", "mean", "min", "max", "any", "all", "count", "argmin", "argmax")


@dataclass
class Runs:
    """`items[k]` belongs to lane `owners[k]`. With `in_order` a run is folded from left to right."""

    type: Type
    items: Array
    owners: Array
    lanes: int
    freedom: Freedom
    in_order: bool = False

    def lengths(self) -> Array:
        return np.bincount(self.owners, minlength=self.lanes)

    def per_item(self, numbers: Array) -> Array:
        return numbers.reshape(numbers.shape + (1,) * (self.items.ndim - 1))

    def scan(self, combine: Combine, items: Array) -> Array:
        result, place = items.copy(), positions(self.owners)
        longest = int(place.max(initial=0))
        if self.in_order and longest > 300:
            raise UnspecifiedError("too large")
        for step in range(1, longest + 1) if self.in_order else (1 << k for k in range(longest.bit_length())):
            at = np.flatnonzero(place == step if self.in_order else place >= step)
            result[at] = combine(result[at - (1 if self.in_order else step)], result[at])
        return result

    def last(self, running: Array, identity: Array) -> Array:
        lengths = self.lengths()
        totals = np.empty((self.lanes, *running.shape[1:]), running.dtype)
        totals[...] = identity
        totals[lengths > 0] = running[np.cumsum(lengths)[lengths > 0] - 1]
        return totals

    def exclusive(self, running: Array, identity: Array) -> Array:
        result = np.roll(running, 1, axis=0)
        result[positions(self.owners) == 0] = identity
        return result

    def float_sums(self, pairwise: bool) -> Array:
        """Sums of small sixteenths are exact in any order. Others are given their error bound."""
        info, items = np.finfo(self.items.dtype), self.items
        if items.dtype.kind == "c":
            return make_complex(
                *(replace(self, items=x).float_sums(pairwise) for x in (items.real, items.imag))
            )
        running = self.scan(np.add, items.astype(np.longdouble))
        mass = self.scan(np.add, np.where(np.isfinite(items), np.abs(items), 0).astype("d"))
        if (mass > info.max / 2).any():
            raise UnspecifiedError("a sum that overflows in some orders")
        if pairwise and self.freedom.overflowed and np.isinf(items).any():
            raise UnspecifiedError("a sum that overflows unless its products are fused")
        ragged = self.scan(np.logical_or, np.isfinite(items) & (np.round(items * 16) != items * 16))
        terms = self.per_item(positions(self.owners))
        roundings = np.minimum(terms, 24) if pairwise else terms
        error = np.where(ragged | (mass * 16 * info.eps >= 1), roundings * info.eps * mass, 0)
        result = self.freedom.within(running.astype(items.dtype), error)
        return self.freedom.signed(result, (result == 0) & np.signbit(result))

    def float_products(self) -> Array:
        info, items = np.finfo(self.items.dtype), self.items
        ordinary = np.where(np.isfinite(items) & (items != 0), np.abs(items), 1)
        if (self.scan(np.add, np.abs(np.log2(ordinary.astype("d")))) > info.maxexp - 4).any():
            raise UnspecifiedError("a product that overflows in some orders")
        result = self.scan(np.multiply, items.astype(np.longdouble)).astype(items.dtype)
        roundings = self.scan(np.add, (np.frexp(ordinary)[0] != 0.5).astype("i8"))
        return self.freedom.within(result, roundings * info.eps * np.abs(result))

    def running(self, name: str, pairwise: bool = False) -> tuple[Type, Array, Array]:
        """The type, the running results and the identity of a built-in monoid."""
        if name in ("min", "max"):
            identity = self.type.limits[name == "min"]
            return self.type, self.scan(partial(self.freedom.extreme, name), self.items), identity
        if name in ("any", "all"):
            return (
                BOOL,
                self.scan(np.logical_and if name == "all" else np.logical_or, self.items),
                name == "all",
            )
        total, product = wide(self.type), name == "prod"
        if total.kind in "fc" and not (self.in_order and product):
            return total, self.float_products() if product else self.float_sums(pairwise), int(product)
        items = self.items.astype(computed(total))
        return total, self.scan(np.multiply, items) if product else self.scan(np.add, items + 0), int(product)

    def reduce(self, name: str) -> Value:
        if name == "mean":
            return self.mean()
        total, running, identity = self.running(name, pairwise=True)
        return Value(total, self.last(running, identity))

    def mean(self) -> Value:
        if self.type.integer and (np.abs(self.items.astype("d")) > 2**40).any():
            raise UnspecifiedError("a mean of integers whose sum may wrap or round")
        total = self.reduce("sum").to(F64 if self.type.integer else self.type)
        return Value(
            total.type,
            self.freedom.ulps(total.data / self.per_item(self.lengths()).astype(total.data.dtype), 1),
        )

    def position(self, name: str, labels: Array) -> Value:
        best = self.reduce(name.removeprefix("arg")).data[self.owners]
        hits = np.flatnonzero((self.items == best) | np.isnan(self.items))
        first = hits[positions(self.owners[hits]) == 0]
        result = np.full(self.lanes, -1)
        result[self.owners[first]] = labels[first]
        return Value(I64, result)


def runs_of(value: Value, lanes: int, freedom: Freedom) -> Runs:
    """Every element of each lane's array."""
    items = value.spread(lanes).reshape(-1)
    return Runs(value.type, items, np.repeat(np.arange(lanes), math.prod(value.shape)), lanes, freedom)


def sort_order(keys: Array, descending: bool, bits: int | None) -> Array:
    """`keys` is (lanes, n) or (lanes, n, words). NaN is last in either direction."""
    words = keys[..., None] if keys.ndim == 2 else keys
    if bits is not None and bits < 8 * keys.itemsize:
        words = words.astype("u8") & (1 << bits) - 1
    if descending:
        words = -words if keys.dtype.kind == "f" else ~words
    return np.lexsort(np.moveaxis(words, 2, 0)[::-1], axis=1)


def drop_repeats(row: Array) -> Array:
    repeats = (row[1:] == row[:-1]) | np.isnan(row[1:]) & np.isnan(row[:-1])
    return row[np.concatenate([[True], ~repeats])[: len(row)]]


def search(table: Value, wanted: Array, side: str) -> Array:
    """`wanted` has one entry for each lane."""
    rows = table.rows if table.rows is not None else np.arange(len(wanted)) % max(len(table.data), 1)
    result = np.zeros(wanted.shape, "i8")
    if len(np.unique(rows)) > 2000:
        raise UnspecifiedError("too large")
    for row in np.unique(rows):
        if not np.array_equal(np.sort(table.data[row]), table.data[row], equal_nan=True):
            raise UnspecifiedError("a search in an unsorted array")
        result[rows == row] = table.data[row].searchsorted(wanted[rows == row], side)
    return result
