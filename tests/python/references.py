"""What each op of specs/ should give, in NumPy's terms. Floats arrive as f64."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Reference = Callable[..., Any]


def truncating_divide(a: np.ndarray, b: np.ndarray) -> Any:
    return a / b if a.dtype.kind == "f" else np.sign(a) * np.sign(b) * (abs(a) // abs(b))


def _named(names: str) -> dict[str, Reference]:
    """`ours=theirs` where NumPy has another name."""
    return {name.split("=")[0]: getattr(np, name.split("=")[-1]) for name in names.split()}


# Elementwise ops whose arrays all have one type, by the number of those.
NUMBER_MAPS: dict[int, dict[str, dict[str, Reference]]] = {
    1: {
        "kg_arith": _named("negate=negative abs sign"),
        "kg_fill": _named("zeros_like ones_like"),
    },
    2: {
        "kg_arith": _named("add subtract multiply div=floor_divide mod min=minimum max=maximum")
        | {"divide": truncating_divide},
        "kg_compare": _named("equal not_equal less less_equal greater greater_equal"),
    },
}
FLOAT_MAPS: dict[int, dict[str, dict[str, Reference]]] = {
    1: {
        "kg_math": _named("sqrt cbrt exp exp2 expm1 log log2 log10 log1p")
        | {
            "rsqrt": lambda x: 1 / np.sqrt(x),
            "erf": np.vectorize(math.erf, otypes="d"),
            "erfc": np.vectorize(math.erfc, otypes="d"),
        },
        "kg_trig": _named(
            "sin cos tan sinh cosh tanh asin=arcsin acos=arccos atan=arctan"
            " asinh=arcsinh acosh=arccosh atanh=arctanh"
        ),
        "kg_float": _named("floor ceil trunc rint isnan isinf isfinite frexp")
        | {"round": lambda x: np.copysign(np.floor(abs(x) + 0.5), x)},
    },
    2: {
        "kg_math": _named("hypot pow=power"),
        "kg_trig": _named("atan2=arctan2"),
        "kg_float": _named("copysign fmod"),
    },
    3: {"kg_float": {"fma": lambda a, b, c: a * b + c}},
}
MASK_MAPS: dict[int, dict[str, dict[str, Reference]]] = {
    1: {"kg_compare": _named("invert")},
    2: {"kg_compare": _named("both=logical_and either=logical_or")},
}


def extreme(reduce: Reference, highest: bool) -> Reference:
    """Over nothing, it is the value that any other would replace."""

    def reference(x: np.ndarray) -> Any:
        ends = (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
        return reduce(x, axis=-1, initial=ends[highest])

    return reference


def position(find: Reference) -> Reference:
    return lambda x: find(x, axis=-1) if x.shape[-1] else np.full(x.shape[:-1], -1)


# Ops on the rows of one array.
NUMBER_ROWS: dict[str, Reference] = {
    "kg_reduce.total": np.sum,
    "kg_reduce.sum": lambda x: x.sum(-1),
    "kg_reduce.min": extreme(np.min, highest=True),
    "kg_reduce.max": extreme(np.max, highest=False),
    "kg_reduce.cumsum": lambda x: x.cumsum(-1),
    "kg_order.sort": np.sort,
    "kg_order.argsort": lambda x: np.argsort(x, kind="stable"),
}
FLOAT_ROWS: dict[str, Reference] = {
    "kg_reduce.mean": lambda x: x.sum(-1) / np.float64(x.shape[-1]),
    "kg_reduce.argmin": position(np.argmin),
    "kg_reduce.argmax": position(np.argmax),
}
MASK_ROWS: dict[str, Reference] = {
    "kg_reduce.any": lambda x: x.any(-1),
    "kg_reduce.all": lambda x: x.all(-1),
    "kg_reduce.count": lambda x: x.sum(-1),
}


def run_lengths(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    differs = (x[1:] != x[:-1]) & ~(np.isnan(x[1:]) & np.isnan(x[:-1]))
    starts = np.flatnonzero(np.concatenate([np.ones(min(len(x), 1), bool), differs]))
    return x[starts], np.diff(starts, append=len(x))


def philox(seed: int, positions: np.ndarray, series: int) -> list[np.ndarray]:
    """The four words of Philox4x32-10 (Salmon and others, 2011) for each counter (position, series)."""
    low, half = np.uint64(0xFFFFFFFF), np.uint64(32)
    words = [positions & low, positions >> half, np.full_like(positions, series), np.zeros_like(positions)]
    for turn in range(10):
        key = [
            np.uint64((part + turn * step) % 2**32)
            for part, step in ((seed, 0x9E3779B9), (seed >> 32, 0xBB67AE85))
        ]
        first, second = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        words = [
            second >> half ^ words[1] ^ key[0],
            second & low,
            first >> half ^ words[3] ^ key[1],
            first & low,
        ]
    return words


def fraction(high: np.ndarray, low: np.ndarray, bits: int) -> Any:
    return ((high << np.uint64(32) | low) >> np.uint64(64 - bits)) / 2.0**bits


class Grid:
    """Central differences on the last axes of an array, inside one layer of ghost cells."""

    def __init__(self, *steps: float) -> None:
        self.steps, self.axes = steps, range(len(steps))

    def shifted(self, u: np.ndarray, axis: int, by: int) -> np.ndarray:
        rolled = np.roll(u, -by, axis - len(self.steps))
        return rolled[(..., *(slice(1, -1) for _ in self.axes))]

    def slope(self, u: np.ndarray, axis: int) -> Any:
        return (self.shifted(u, axis, 1) - self.shifted(u, axis, -1)) / (2 * self.steps[axis])

    def laplace(self, u: np.ndarray) -> Any:
        return sum(
            (self.shifted(u, a, 1) + self.shifted(u, a, -1) - 2 * self.shifted(u, a, 0)) / self.steps[a] ** 2
            for a in self.axes
        )

    def gradient(self, u: np.ndarray) -> Any:
        return np.stack([self.slope(u, a) for a in self.axes], -len(self.steps) - 1)

    def gradient_squared(self, u: np.ndarray) -> Any:
        return sum(self.slope(u, a) ** 2 for a in self.axes)

    def divergence(self, v: np.ndarray) -> Any:
        return sum(self.slope(np.take(v, a, -len(self.steps) - 1), a) for a in self.axes)


# The op, and its grid's axes, its input's axes of components, and the method of Grid.
GRID_OPS: dict[str, tuple[int, int, str]] = {
    f"{name}_{axes}d": (axes, int(name == "divergence"), name)
    for name in ("laplace", "gradient", "gradient_squared", "divergence")
    for axes in (1, 2, 3)
} | {
    "vector_gradient_2d": (2, 1, "gradient"),
    "vector_laplace_2d": (2, 1, "laplace"),
    "tensor_divergence_2d": (2, 2, "divergence"),
}
