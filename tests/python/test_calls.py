"""Arguments, outputs, the types of Python's numbers, errors and threads."""

import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import corners
import numpy as np
import pytest
from samples import basics
from support import assert_same, floats, named_tuple

X, Y = floats(1, 2, 3), floats(10, 20, 30)
COLUMN = np.ones((500, 1), np.float32)
X.flags.writeable = Y.flags.writeable = False


def test_result_is_allocated_or_is_out_itself() -> None:
    assert_same(basics.axpy(2.0, X, Y), floats(12, 24, 36))
    z = np.empty(3, np.float32)
    assert basics.axpy(y=Y, x=X, a=3, out=z, stream=None) is z
    assert basics.axpy(1, z, z, out=(z,)) is z
    assert_same(z, floats(26, 52, 78))


@pytest.mark.parametrize(("d", "shift"), [(3, 1), (3, 2), (4, 1)])
def test_specialised_and_general_variants_agree(d: int, shift: int) -> None:
    x = np.arange(5 * d, dtype=np.float32).reshape(5, d)
    assert_same(corners.rotate(x, shift), np.roll(x, -shift, axis=-1))


def test_several_outputs() -> None:
    exponents = np.empty(3, np.int32)
    mantissas, same = basics.frexp(Y, out=(None, exponents))
    assert same is exponents
    assert_same(mantissas, np.frexp(Y)[0])
    assert_same(exponents, np.frexp(Y)[1])


def test_a_named_tuple_of_outputs_goes_by_name() -> None:
    first, second = np.zeros((), np.int32), np.zeros((), np.int32)
    corners.pair(out=named_tuple(b=first, a=second))
    assert (first, second) == (2, 1)
    corners.pair(out=named_tuple(values=first, indices=second))
    assert (first, second) == (1, 2)
    with pytest.raises(TypeError, match=r"out has the fields \('b', 'c'\), but lacks 'a'"):
        corners.pair(out=named_tuple(b=first, c=second))


def test_inout_is_updated_and_nothing_is_returned() -> None:
    w, m, v = floats(1, 1), floats(0, 0), floats(0, 0)
    assert basics.adam(w, m, v, floats(2, -4), with_=(0.25, 0.5, 0.75, 0)) is None
    assert_same(np.stack([w, m, v]), np.stack([floats(0.75, 1.25), floats(1, -2), floats(1, 4)]))


def test_output_keeps_the_order_of_axes_that_like_asks_for() -> None:
    x = np.zeros((2, 3, 4)).transpose(2, 0, 1)
    assert basics.exp(x).strides == x.strides
    assert basics.axpy(1, x, x).flags.c_contiguous


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (lambda: basics.axpy(2, X, 0.5), floats(2.5, 4.5, 6.5)),
        (lambda: basics.axpy(2, 1, Y), floats(12, 22, 32)),
        (lambda: basics.axpy(2, True, np.float32(1)), np.array(3, np.float32)),
        (
            lambda: basics.axpy(1j, X.astype(np.complex64), 1),
            np.array([1 + 1j, 1 + 2j, 1 + 3j], np.complex64),
        ),
        (lambda: basics.axpy(1, 2, 0.1), np.array(2.1)),
        (lambda: basics.axpy(1, 2, 1j), np.array(2 + 1j)),
        (lambda: basics.axpy(1, 2, 3, out=np.empty((), np.float32)), np.array(5, np.float32)),
        (lambda: basics.mul(np.array([2.0]), 3), np.array([6.0])),
        (lambda: basics.mul(np.array([2.0]), 3j), np.array([6j])),
        (lambda: corners.scale(0.5, 3), np.array(1.5)),
        (lambda: corners.scale(2, 3), np.array(6)),
        (lambda: corners.scale(Decimal(2**53 + 1), np.array([1])), np.array([2**53 + 1])),
        (lambda: basics.ones_like(7), np.array(1, np.int32)),
        (lambda: basics.convert(300, dtype="f32"), np.array(300, np.float32)),
        (lambda: basics.axpy(2**70, np.ones(1), 0), np.array([2.0**70])),
        (lambda: basics.bias_gelu(np.float16([9]), 1, out=np.empty(1, np.float16)), np.float16([10])),
    ],
)
def test_python_numbers_take_the_type_that_they_meet(call: Callable[[], object], wanted: np.ndarray) -> None:
    assert_same(np.asarray(call()), wanted)


@pytest.mark.parametrize("two", [np.int8(2), np.float32(2), np.complex64(2), np.array(2.0), Fraction(2)])
def test_values_are_numbers_of_any_class(two: object) -> None:
    assert_same(basics.axpy(two, X, Y), floats(12, 24, 36))
    assert corners.ramp(two, 1, dtype="i32").shape == (2,)


@pytest.mark.parametrize(
    "call",
    [
        lambda: corners.lambda_(X, 1e40, 1),
        lambda: corners.lambda_(X, -(10**40), 1),
        lambda: corners.lambda_(X, np.float64(1e40), 1),
        lambda: corners.add(X, 1e40),
        lambda: corners.ramp(1, 1e40, dtype="f32"),
        lambda: corners.weigh((0, 1e40), (0, 1)),
        lambda: corners.amplify(X.copy(), (3.4e38, 0)),
        lambda: basics.axpy(1e40, X, Y),
        lambda: basics.axpy(1e40j, X.astype(np.complex64), 0),
        lambda: basics.bias_gelu(np.float16([9]), 65520, out=np.empty(1, np.float16)),
        lambda: corners.scale(Decimal("1e400"), np.ones(1)),
        lambda: corners.scale(Fraction(10**400, 3), np.ones(1)),
        lambda: corners.scale(10**400, np.ones(1)),
    ],
)
def test_a_finite_value_never_becomes_infinite(call: Callable[[], object]) -> None:
    with pytest.raises(TypeError, match=r"cannot hold|fits no type"):
        call()


@pytest.mark.parametrize("value", [np.inf, np.float16("-inf"), Decimal("inf"), np.nan, 3.4028235e38, 1e-50])
def test_values_at_the_ends_of_a_float_type(value: float) -> None:
    assert_same(corners.lambda_(floats(0), value, 1), floats(float(value)))


@pytest.mark.parametrize("dtype", ["f16", "float16", np.float16, np.dtype("<f2")])
def test_named_type(dtype: object) -> None:
    assert_same(basics.convert(X, dtype=dtype), X.astype(np.float16))


def test_named_types_may_follow_from_out() -> None:
    assert_same(basics.convert(X, out=np.empty(3, np.uint8)), X.astype(np.uint8))
    a, b = corners.pair(A="i32", out=(None, np.empty((), np.float32)))
    assert_same(a, np.array(1, np.int32))
    assert_same(b, np.array(2, np.float32))


def test_op_with_no_array_input() -> None:
    assert isinstance(corners.ramp(3, 2, dtype="f32", device="cpu"), corners.kgen.Array)
    result = corners.ramp(3, 2, dtype="f32", like=X)
    assert isinstance(result, np.ndarray)
    assert_same(result, floats(0, 2, 4))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: basics.exp(), TypeError, r"exp\(\) lacks the argument 'x'"),
        (lambda: basics.exp(X, X), TypeError, r"exp\(\) takes 1 positional argument, but got 2"),
        (lambda: basics.exp(X, x=X), TypeError, "got 'x' twice"),
        (lambda: basics.exp(X, device="cpu"), TypeError, "has no parameter 'device'"),
        (lambda: basics.exp(None), TypeError, "basics_exp: x is of type NoneType, but must be an array"),
        (lambda: basics.exp([1.0]), TypeError, "x is of type list, but must be an array or a number"),
        (lambda: corners.total(1.0), TypeError, "x is of type float, but must be an array"),
        (lambda: basics.exp(np.arange(3)), TypeError, r"basics_exp: x is i64, but T must be f32 \| f64"),
        (lambda: basics.exp(np.ma.array(X)), TypeError, "x has a mask"),
        (lambda: basics.exp(1j), TypeError, "x is 1j, which f32 cannot hold"),
        (lambda: basics.exp(10**400), TypeError, "x fits no type"),
        (lambda: basics.axpy(1, X, np.float64(1)), TypeError, "y is f64, but must be f32"),
        (lambda: basics.axpy("2", X, Y), TypeError, "a is of type str, but must be a number"),
        (lambda: basics.axpy(X, X, Y), TypeError, "a is of type ndarray, but must be a single number"),
        (lambda: basics.axpy(1j, X, Y), TypeError, "which f32 cannot hold"),
        (lambda: basics.mandelbrot(X, Y, 2.5), TypeError, "limit is 2.5, which i32 cannot hold"),
        (lambda: basics.mandelbrot(X, Y, 2**31), TypeError, "limit is 2147483648, which i32 cannot hold"),
        (lambda: corners.ramp(-(2**63) - 1, 1, dtype="i32"), TypeError, "which i64 cannot hold"),
        (lambda: basics.convert(X), TypeError, "name the type with dtype=, such as 'u8' or 'f16'"),
        (lambda: corners.pair(A="f32"), TypeError, "name the type with B="),
        (lambda: basics.convert(X, dtype="real"), TypeError, "dtype is 'real', which is not an element type"),
        (lambda: basics.convert(X, dtype=float), TypeError, "is f64, but B must be"),
        (lambda: basics.bias_gelu(X, Y), TypeError, "y is a 'given' output: pass it with out="),
        (lambda: basics.frexp(X, out=X.copy()), TypeError, "must be a tuple of the outputs"),
        (lambda: basics.frexp(X, out=(None,)), TypeError, "out has 1 entries, but must have 2"),
        (lambda: basics.exp(X, out=np.empty(3)), TypeError, "y is f64, but must be f32"),
        (lambda: basics.exp(X, out=1.0), TypeError, "y is of type float, but must be an array"),
        (lambda: basics.axpy(1, X, Y[:2]), ValueError, "basics_axpy: .*shape"),
        (lambda: basics.exp(X, out=floats(0, 0)), ValueError, r"y has shape \(2\), but x gives \(3\)"),
        (lambda: basics.exp(X, out=Y), ValueError, "basics_exp: y is read-only, but the op writes it"),
        (lambda: basics.exp(np.float32(1), out=np.float32(1)), ValueError, "y is read-only"),
        (lambda: basics.adam(X, X.copy(), X.copy(), Y, (0, 0, 0, 0)), ValueError, "w is read-only"),
        (lambda: corners.ramp(-1, 1, dtype="i32"), ValueError, "which is -1 here"),
        (lambda: corners.ramp(1, 1, dtype="i32", device="gpu"), ValueError, "must be 'cpu', 'cuda' or"),
        (lambda: corners.ramp(1, 1, dtype="i32", device="cpu", like=X), TypeError, "not both"),
        (lambda: corners.ramp(1, 1, dtype="i32", device="cuda:99"), RuntimeError, "corners_ramp: .*GPU"),
        (lambda: corners.take(X, np.array([0, 3])), IndexError, "an index into x is out of range at corners"),
        (lambda: corners.ramp(2**55, 1, dtype="i32"), MemoryError, "corners_ramp: "),
    ],
)
def test_refusals(call: Callable[[], object], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        call()


def test_calls_keep_no_reference() -> None:
    x, out, wrong = floats(1, 2), floats(0, 0), np.arange(2)
    watched = (x, out, wrong, x.dtype)
    before = [sys.getrefcount(thing) for thing in watched]
    for _ in range(50):
        basics.exp(x), basics.exp(x, out=out), basics.exp(memoryview(x)), corners.positive(x, out=out)
        with pytest.raises(TypeError):
            basics.axpy(1, x, wrong, out=out)
    assert [sys.getrefcount(thing) for thing in watched] == before


@pytest.mark.parametrize(
    ("call", "is_long"),
    [
        (lambda: corners.spin(1, 10**6), True),
        (lambda: corners.ramp(10**6, 1, dtype="f32"), True),
        (lambda: corners.add(COLUMN, COLUMN.T), True),
        (lambda: corners.add(X, Y), False),
    ],
    ids=["a loop", "a length", "a broadcast", "a few elements"],
)
def test_other_threads_run_during_long_calls(call: Callable[[], object], is_long: bool) -> None:
    """With a switch interval this long, the other thread gets the GIL only if a call releases it."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    gc.collect()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(5000):
            if not ran:
                call()
        assert bool(ran) == is_long
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_call_at_once() -> None:
    x = np.arange(5000, dtype=np.float32)
    with ThreadPoolExecutor(4) as pool:
        for a, z in enumerate(pool.map(lambda a: basics.axpy(a, x, x), range(200))):
            assert_same(z, (a + 1) * x)
