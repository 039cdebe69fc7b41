"""Element types, their promotion and their conversions, as docs/reference/language.md gives them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

Array = Any  # NumPy's own annotations cannot follow a dtype that a spec decides.


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Type:
    name: str
    kind: str  # NumPy's letter: b, i, u, f, c, or V for a struct
    bits: int = 0
    fields: tuple[Field, ...] = ()
    packed: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def integer(self) -> bool:
        return self.kind in "iu"

    @property
    def half(self) -> bool:
        return self.kind == "f" and self.bits == 16

    @property
    def read(self) -> "Type":
        """The type that an element has once it is read."""
        return F32 if self.half else self

    @property
    def limits(self) -> tuple[Any, Any]:
        if self.integer:
            return int(np.iinfo(computed(self)).min), int(np.iinfo(computed(self)).max)
        return (False, True) if self.kind == "b" else (-np.inf, np.inf)

    def field(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]


BOOL = Type("bool", "b", 8)
INTEGERS = I8, I16, I32, I64, U8, U16, U32, U64 = [
    Type(f"{k}{n}", k, n) for k in "iu" for n in (8, 16, 32, 64)
]
F16, BF16, F32, F64 = Type("f16", "f", 16), Type("bf16", "f", 16), Type("f32", "f", 32), Type("f64", "f", 64)
C64, C128 = Type("c64", "c", 64), Type("c128", "c", 128)
# In the order of kg_dtype.
NUMBERS = {t.name: t for t in [BOOL, *INTEGERS, F16, BF16, F32, F64, C64, C128]}
FRACTION_BITS = {F16: 10, BF16: 7, F32: 23, F64: 52}


@cache
def computed(t: Type) -> Any:
    """The dtype that the oracle holds values in. Halves are held as f32."""
    if t.fields:
        return np.dtype([(field.name, computed(field.type), field.shape) for field in t.fields])
    return np.dtype(f"{t.kind}{t.read.bits // 8}")


@cache
def stored(t: Type) -> Any:
    """The dtype with C's layout."""
    if t.fields:
        return np.dtype(
            [(field.name, stored(field.type), field.shape) for field in t.fields], align=not t.packed
        )
    return np.dtype({F16: "f2", BF16: "u2"}.get(t, computed(t)))


def by_field(change: Any, t: Type, data: Array, dtype: Any) -> Array:
    result = np.zeros(data.shape, dtype)
    for field in t.fields:
        result[field.name] = change(field.type, data[field.name])
    return result


def to_memory(t: Type, data: Array) -> Array:
    if t.fields:
        return by_field(to_memory, t, data, stored(t))
    if t != BF16:
        return data.astype(stored(t))
    bits = data.astype("f4").view("u4").astype("u8")
    return np.where(np.isnan(data), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("u2")


def from_memory(t: Type, data: Array) -> Array:
    if t.fields:
        return by_field(from_memory, t, data, computed(t))
    return np.asarray(data.astype("u4") << 16).view("f4") if t == BF16 else data.astype(computed(t))


def real_of(t: Type) -> Type:
    return NUMBERS[f"f{t.bits // 2}"] if t.kind == "c" else t


def complex_of(t: Type) -> Type:
    return NUMBERS[f"c{2 * real_of(t).bits}"]


def common(a: Type, b: Type) -> Type:
    a, b = sorted((a.read, b.read), key=lambda t: ("buifcV".index(t.kind), t.bits))
    if a.kind == "f" and b.kind == "c":
        return complex_of(common(a, real_of(b)))
    if a.kind == "u" and b.kind == "i":
        if a == U64:
            raise TypeError("u64 with a signed type needs a cast")
        return NUMBERS[f"i{max(2 * a.bits, b.bits)}"]
    return b


def largest(t: Type) -> float:
    """Of a float type's finite values."""
    return float((2 - 2.0 ** -FRACTION_BITS[t]) * 2.0 ** {F16: 15, F64: 1023}.get(t, 127))


def promoted(t: Type) -> Type:
    return I32 if t.kind in "biu" and t.bits < 32 else t


def wide(t: Type) -> Type:
    return {"b": I64, "i": I64, "u": U64}.get(t.kind, t.read)


def widens(source: Type, to: Type) -> bool:
    """Whether assigning needs no cast."""
    if source == to or BOOL in (source, to) or source.fields or to.fields:
        return source == to
    if (source == U64 and to.kind == "i") or (to == U64 and source.kind == "i"):
        return False
    return common(source, to) == to.read


def convert(data: Array, to: Type) -> Array:
    if to.half:
        return from_memory(to, to_memory(to, data))
    if data.dtype.kind == "f" and to.integer:
        lowest, highest = to.limits
        whole = np.nan_to_num(np.trunc(data.astype("f8")))
        above = whole >= float(highest + 1)
        inside = np.where(above, 0, np.maximum(whole, float(lowest))).astype(computed(to))
        return np.where(above, np.array(highest, computed(to)), inside)
    return data.astype(computed(to), copy=False)


def saturate(data: Array, to: Type) -> Array:
    if to.kind == "f":
        return convert(np.clip(data.astype("d"), -largest(to), largest(to)), to)
    if data.dtype.kind == "f":
        return convert(np.rint(data), to)
    lowest, highest = to.limits
    own = np.iinfo(data.dtype)
    return np.clip(data, max(lowest, own.min), min(highest, own.max)).astype(computed(to))
