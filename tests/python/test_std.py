"""Every op of specs/ against NumPy, in each of its types, over random shapes and strides.

On a GPU the arrays are CuPy's.
"""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pytest
import references
import std
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import DEVICE

FLOATS = (np.float32, np.float64)
NUMBERS = (np.int32, np.int64, *FLOATS)
FIELDS = (np.float64, np.complex128)
SPECIAL = [np.nan, np.inf, -np.inf, -0.0]
on_device: Callable[[np.ndarray], Any] = np.asarray if DEVICE == "cpu" else import_module("cupy").asarray


def on_host(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else array


class Trial:
    """One op on shapes that Hypothesis chose. Their data and strides follow from a seed that it chose too."""

    def __init__(self, name: str, batch: tuple[int, ...], n: int, seed: int) -> None:
        module, function = name.split(".")
        self.op = getattr(getattr(std, module), function)
        self.batch, self.n, self.random = batch, n, np.random.default_rng(seed)

    def values(self, dtype: Any, shape: tuple[int, ...], special: bool = True) -> np.ndarray:
        """Floats are multiples of 1/8, so that their sums are exact in any order, and ties are common."""
        eighths = self.random.integers(-40, 41, (2, *shape))
        match np.dtype(dtype).kind:
            case "b":
                return np.asarray(eighths[0] > self.random.choice([-41, 0, 38]))
            case "c":
                return np.asarray((eighths[0] + 1j * eighths[1]) / 8, dtype)
            case "f":
                odd = eighths[1] > (38 if special and self.random.integers(2) else 40)
                return np.where(odd, self.random.choice(SPECIAL, shape), eighths[0] / 8).astype(dtype)
        return np.asarray(eighths[0]).astype(dtype)

    def broadcast(self) -> tuple[int, ...]:
        shape = self.whole[self.random.integers(len(self.whole) + 1) :]
        return tuple(length if self.random.integers(3) else 1 for length in shape)

    @property
    def whole(self) -> tuple[int, ...]:
        """Any shape, for ops that have no core axis."""
        return (*self.batch, self.n) if self.batch or self.n != 1 else ()

    def place(self, values: np.ndarray) -> Any:
        """The same values on the device, with their axes shuffled, stretched and reversed in memory."""
        order = self.random.permutation(values.ndim)
        steps = self.random.choice([1, 1, 1, 2, -1, -3], values.ndim)
        base = np.zeros(
            [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], values.dtype
        )

        def view(array: Any) -> Any:
            return array[(*(slice(None, None, int(step)) for step in steps), ...)].transpose(
                np.argsort(order).tolist()
            )

        view(base)[...] = values
        return view(on_device(base))

    def compare(self, got: Any, wanted: Any, narrow: bool, absolute: float = 0) -> None:
        got, wanted = on_host(got), np.asarray(wanted)
        if narrow and wanted.dtype == np.float64:
            wanted = wanted.astype(np.float32)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind in "fc":
            precision = np.finfo(wanted.dtype)
            np.testing.assert_allclose(got, wanted, 8 * precision.eps, absolute + precision.tiny)
        else:
            np.testing.assert_array_equal(got, wanted)

    def check(
        self, reference: references.Reference, *inputs: Any, absolute: float = 0, **options: Any
    ) -> None:
        """Calls the op once to allocate its outputs, and once into strided ones."""
        arrays = [x for x in inputs if isinstance(x, np.ndarray)]
        narrow = any(x.dtype == np.float32 for x in arrays) and "dtype" not in options
        wanted = reference(*(x.astype("d") if getattr(x, "dtype", None) == np.float32 else x for x in inputs))
        placed = [self.place(x) if isinstance(x, np.ndarray) else x for x in inputs]
        if not arrays:
            options["like"] = on_device(np.zeros(1))
        results = self.op(*placed, **options)
        results = results if isinstance(results, tuple) else (results,)
        counted = "<=" in self.op.__doc__.rsplit("->", 1)[1]
        outs = tuple(self.place(np.ones((self.n,) if counted else r.shape, r.dtype)) for r in results)
        again = self.op(*placed, **options, out=outs)
        for attempt in results, again if isinstance(again, tuple) else (again,):
            for got, value in zip(attempt, wanted if isinstance(wanted, tuple) else (wanted,), strict=True):
                self.compare(got, value, narrow, absolute)


Case = Callable[[Trial, Any], None]
CASES: dict[str, tuple[tuple[Any, ...], Case]] = {}


def case(name: str, dtypes: tuple[Any, ...]) -> Callable[[Case], Case]:
    def register(run: Case) -> Case:
        CASES[name] = dtypes, run
        return run

    return register


def elementwise(reference: references.Reference, count: int, t: Trial, dtype: Any) -> None:
    shapes = [t.whole, *(t.broadcast() for _ in range(count - 1))]
    t.check(reference, *(t.values(dtype, shapes[at]) for at in t.random.permutation(count)))


def on_rows(reference: references.Reference, t: Trial, dtype: Any) -> None:
    t.check(reference, t.values(dtype, (*t.batch, t.n)))


def on_grid(axes: int, components: int, method: str, t: Trial, dtype: Any) -> None:
    steps = t.random.uniform(0.5, 2, axes).tolist()
    cells = (*t.random.integers(2, 6, axes - 1), t.n + 2)
    u = t.values(dtype, (*t.batch[:1], *(axes,) * components, *cells), special=False)
    t.check(lambda u, *steps: getattr(references.Grid(*steps), method)(u), u, *steps, absolute=1e-12)


for dtypes, maps, rows in (
    (NUMBERS, references.NUMBER_MAPS, references.NUMBER_ROWS),
    (FLOATS, references.FLOAT_MAPS, references.FLOAT_ROWS),
    ((np.bool_,), references.MASK_MAPS, references.MASK_ROWS),
):
    for count, modules in maps.items():
        for module, ops in modules.items():
            CASES |= {f"{module}.{op}": (dtypes, partial(elementwise, ops[op], count)) for op in ops}
    CASES |= {name: (dtypes, partial(on_rows, reference)) for name, reference in rows.items()}
CASES |= {f"kg_field.{op}": (FIELDS, partial(on_grid, *how)) for op, how in references.GRID_OPS.items()}


@case("kg_arith.clamp", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(np.clip, t.values(dtype, t.whole), -2, 3)


@case("kg_compare.where", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(np.where, t.values(bool, t.broadcast()), t.values(dtype, t.whole), t.values(dtype, t.broadcast()))


def saturated(x: np.ndarray, dtype: Any) -> np.ndarray:
    if x.dtype.kind != "f" or np.dtype(dtype).kind == "f":
        return x.astype(dtype)
    low, high = (np.array(end, dtype) for end in (np.iinfo(dtype).min, np.iinfo(dtype).max))
    return np.where(x <= low, low, np.where(x >= high, high, np.nan_to_num(x).astype(dtype)))


@case("kg_convert.to", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    for target in NUMBERS:
        t.check(partial(saturated, dtype=target), t.values(dtype, t.whole), dtype=target)


@case("kg_convert.widen", (np.bool_, np.uint8, np.float16))
def _(t: Trial, dtype: Any) -> None:
    t.check(lambda x: x.astype(np.float32), t.values(dtype, t.whole))


@case("kg_convert.narrow", (np.uint8, np.float16))
def _(t: Trial, dtype: Any) -> None:
    t.check(
        partial(saturated, dtype=dtype),
        np.asarray(t.values(np.float32, t.whole) * np.float32(70.1)),
        dtype=dtype,
    )


@case("kg_fill.with_", (*NUMBERS, np.bool_, np.uint8, np.float16, np.complex64, np.complex128))
def _(t: Trial, dtype: Any) -> None:
    x, value = t.place(t.values(dtype, t.whole)), t.values(dtype, ())
    t.op(x, value.item())
    t.compare(x, np.full(t.whole, value), narrow=False)


@case("kg_float.ldexp", FLOATS)
def _(t: Trial, dtype: Any) -> None:
    t.check(np.ldexp, t.values(dtype, t.whole), t.values(np.int32, t.broadcast()))


@case("kg_reduce.prod", FLOATS)
def _(t: Trial, dtype: Any) -> None:
    """Factors of 1 and -1 but for a few, so that no order overflows."""
    x = t.random.choice([1, -1], (*t.batch, t.n)).astype(dtype)
    x[..., :3] = t.values(dtype, x[..., :3].shape)
    t.check(lambda x: x.prod(-1), x)


@case("kg_reduce.dot", FLOATS)
def _(t: Trial, dtype: Any) -> None:
    t.check(lambda a, b: (a * b).sum(-1), t.values(dtype, (*t.batch, t.n)), t.values(dtype, (t.n,)))


@case("kg_index.take", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(np.take, t.values(dtype, (t.n + 1,)), np.asarray(t.random.integers(0, t.n + 1, t.whole)))


@case("kg_index.select", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(lambda x, mask: x[mask], t.values(dtype, (t.n,)), t.values(bool, (t.n,)))


@case("kg_index.nonzero", (np.bool_,))
def _(t: Trial, dtype: Any) -> None:
    t.check(np.flatnonzero, t.values(dtype, (t.n,)))


@case("kg_index.run_lengths", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(references.run_lengths, t.values(dtype, (t.n,))[np.sort(t.random.integers(0, t.n or 1, t.n))])


@case("kg_index.arange", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(lambda n, start, step: start + step * np.arange(n, dtype=dtype), t.n, 7, -3, dtype=dtype)


@case("kg_order.unique", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    t.check(np.unique, t.values(dtype, (t.n,)))


@case("kg_order.sort_by_key", NUMBERS)
def _(t: Trial, dtype: Any) -> None:
    for value_type in NUMBERS:
        keys, values = t.values(dtype, (t.n,)), t.values(value_type, (t.n,))
        order = np.argsort(keys, kind="stable")
        for got, wanted in zip(t.op(t.place(keys), t.place(values)), (keys, values), strict=True):
            t.compare(got, wanted[order], narrow=False)


def random_case(normal: bool, t: Trial, dtype: Any) -> None:
    seed, first = t.random.integers(0, 2**64, 2, np.uint64).tolist()
    words = references.philox(seed, np.uint64(first) + np.arange(t.n, dtype=np.uint64), int(normal))
    wanted = references.fraction(words[0], words[1], 53 if normal else np.finfo(dtype).nmant + 1)
    if normal:
        wanted = np.sqrt(-2 * np.log(wanted)) * np.cos(
            2 * np.pi * references.fraction(words[2], words[3], 53)
        )
    absolute = 2000 * np.finfo(dtype).eps if normal else 0
    t.check(lambda *_: wanted.astype(dtype), t.n, seed, first, dtype=dtype, absolute=absolute)


CASES["kg_random.uniform"] = (*FLOATS, np.float16), partial(random_case, False)
CASES["kg_random.normal"] = FLOATS, partial(random_case, True)


def product_case(reference: references.Reference, more_components: int, t: Trial, dtype: Any) -> None:
    d, h = t.random.integers(0, 4, 2)
    t.check(
        reference, *(t.values(dtype, (count, h, t.n), special=False) for count in (d, d + more_components))
    )


CASES["kg_field.inner"] = FIELDS, partial(product_case, lambda a, b: (a * b.conj()).sum(0), 0)
CASES["kg_field.outer"] = FIELDS, partial(product_case, lambda a, b: a[:, None] * b, 1)


def polar_case(name: str, t: Trial, dtype: Any) -> None:
    inner, dr = t.random.uniform(0.5, 2, 2).tolist()
    grid, r = references.Grid(dr), inner + dr * (np.arange(t.n) + 0.5)
    formulas: dict[str, references.Reference] = {
        "laplace": lambda u, *_: grid.laplace(u) + grid.slope(u, 0) / r,
        "gradient": lambda u, *_: np.concatenate([grid.gradient(u), 0 * grid.gradient(u)], -2),
        "gradient_squared": lambda u, *_: grid.gradient_squared(u),
        "divergence": lambda v, *_: grid.divergence(v) + v[..., 0, 1:-1] / r,
    }
    u = t.values(dtype, (*t.batch, *((2,) if name == "divergence" else ()), t.n + 2), special=False)
    t.check(formulas[name], u, *((dr,) if "gradient" in name else (inner, dr)), absolute=1e-12)


for operator in "laplace", "gradient", "gradient_squared", "divergence":
    CASES[f"kg_field.{operator}_polar"] = FIELDS, partial(polar_case, operator)


def test_every_op_has_a_case() -> None:
    modules = [(name, module) for name, module in vars(std).items() if name.startswith("kg_")]
    ops = {
        f"{name}.{op}" for name, module in modules for op, _ in inspect.getmembers(module, inspect.isbuiltin)
    }
    assert ops == set(CASES)


@pytest.mark.parametrize("name", CASES)
@settings(
    max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    batch=st.lists(st.sampled_from([2, 3, 1, 5, 0]), max_size=3).map(tuple),
    n=st.sampled_from([17, 1, 0, 2, 64]) | st.integers(3, 300),
    seed=st.integers(0, 2**32),
)
def test_op(name: str, batch: tuple[int, ...], n: int, seed: int) -> None:
    dtypes, run = CASES[name]
    trial = Trial(name, batch, n, seed)
    with warnings.catch_warnings(action="ignore"):
        for dtype in dtypes:
            run(trial, dtype)
