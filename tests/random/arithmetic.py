"""Operators and built-in functions on NumPy arrays of one type, and the variation that is allowed."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from elements import Array


class UnspecifiedError(Exception):
    """The language does not say what this call gives, or it is too large to work out."""


class Freedom:
    """Picks one result where several are allowed, such as either direction of a rounding error.

    A call is evaluated several times: with a `lean` of 0, 1 and -1, and with 2 or more for random choices.
    The spread of its outputs is their tolerance.
    """

    def __init__(self, lean: int, fast: bool = False):
        self.lean = lean
        self.fast = fast  # under @fastmath
        self.used = self.rounded = False
        self.overflowed = False  # a product has, which a fused multiply-add might not
        self.random = np.random.default_rng(lean + 1)

    def directions(self, shape: tuple[int, ...]) -> Array:
        self.used = True
        return self.random.choice([-1, 1], shape) if self.lean >= 2 else np.full(shape, self.lean)

    def within(self, result: Array, error: Array) -> Array:
        loose = np.isfinite(result) & (error > 0)
        if not loose.any():
            return result
        self.rounded = True
        if self.lean > 2 and self.lean % 2:  # a smaller error may decide a later rounding otherwise
            error = error * self.random.random(result.shape)
        step = error * self.directions(result.shape)
        if result.dtype.kind == "c":
            step = step + 1j * error * self.directions(result.shape)
        return np.where(loose, result + step, result).astype(result.dtype)

    def ulps(self, result: Array, count: float) -> Array:
        return self.within(result, count * np.spacing(np.abs(result)))

    def signed(self, result: Array, where: Array) -> Array:
        """Either sign, for a zero or a NaN."""
        if not where.any():
            return result
        return np.where(where, np.copysign(result, self.directions(result.shape)), result).astype(
            result.dtype
        )

    def extreme(self, name: str, a: Array, b: Array) -> Array:
        result = np.minimum(a, b) if name == "min" else np.maximum(a, b)
        if result.dtype.kind != "f":
            return result
        return self.signed(result, (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b)))


def divide(a: Array, b: Array) -> Array:
    return a / b if a.dtype.kind in "fc" else (a - remainder(a, b)) // b


def remainder(a: Array, b: Array) -> Array:
    """NumPy, too, gives 0 for an integer divided by 0."""
    return np.fmod(a, b)


def shift(a: Array, count: Array, left: bool) -> Array:
    width = 8 * a.itemsize
    inside = (count >= 0) & (count < width)
    steps = np.where(inside, count, 0).astype(a.dtype)
    gone = np.zeros_like(a) if left or a.dtype.kind == "u" else a >> (width - 1)
    return np.where(inside, a << steps if left else a >> steps, gone)


def fma(a: Array, b: Array, c: Array) -> Array:
    def one(x: float, y: float, z: float) -> float:
        if not (math.isfinite(x) and math.isfinite(y)):
            return x * y + z
        if not math.isfinite(z):
            return z
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        if abs(exact) > 1e308 or 0 < abs(exact) < 1e-307:
            raise UnspecifiedError("fma at the ends of the range")
        nearest = float(exact) if exact else x * y + z
        if a.dtype.itemsize < 8 and nearest != exact and np.float64(nearest).view("u8") % 2 == 0:
            # Rounded to odd, so that rounding it again to f32 is as good as rounding once.
            return math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
        return nearest

    if np.broadcast(a, b, c).size > 5000:
        raise UnspecifiedError("too large")
    return np.vectorize(one, otypes="d")(a.astype("d"), b.astype("d"), c.astype("d")).astype(a.dtype)


def round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def unsigned(x: Array) -> Array:
    return x.astype(f"u{x.itemsize}")


def leading_zeros(x: Array) -> Array:
    smeared = unsigned(x)
    for step in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> step
    return np.bitwise_count(~smeared)


def make_complex(re: Array, im: Array) -> Array:
    result = np.zeros(np.broadcast(re, im).shape, f"c{2 * re.itemsize}")
    result.real, result.imag = re, im
    return result


def integer_power(base: Array, exponent: Array) -> Array:
    wrapped = np.power(base.astype("u8"), exponent.astype("u8")).astype(base.dtype)
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, wrapped)


EXACT: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": divide,
    "%": remainder,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "negate": np.negative,
    "~": np.invert,
    "!": np.logical_not,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": round_away,
    "rint": np.rint,
    "div": np.floor_divide,
    "mod": np.mod,
    "fmod": np.fmod,
    "fma": fma,
    "sqrt": np.sqrt,
    "mantissa": lambda x: np.frexp(x)[0],
    "conj": np.conj,
    "pow": integer_power,
}
TESTS: dict[str, Callable[..., Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
}
COUNTS: dict[str, Callable[..., Any]] = {
    "popcount": lambda x: np.bitwise_count(unsigned(x)),
    "clz": leading_zeros,
    "ctz": lambda x: np.bitwise_count(~unsigned(x) & (unsigned(x) - 1)),
    "exponent": lambda x: np.frexp(x)[1],
}
SAME_NAMES = (
    "cbrt hypot pow exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh"
)
APPROXIMATE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in [*SAME_NAMES.split(), "asinh", "acosh", "atanh"]},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": lambda x: np.vectorize(math.erf, otypes="d")(x.astype("d")),
    "erfc": lambda x: np.vectorize(math.erfc, otypes="d")(x.astype("d")),
}
FAST_FUNCTIONS = ("exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan", "tanh")
FAST_ERROR = 2.0**-20


def is_moderate(x: Array) -> bool:
    return bool(((x == 0) | (np.abs(x) > 1e-15) & (np.abs(x) < 1e15)).all())


def apply_complex(freedom: Freedom, name: str, operands: list[Array]) -> Array:
    first, last = operands[0], operands[-1]
    if not all(map(is_moderate, operands)) or (name == "/" and not last.all()):
        raise UnspecifiedError("complex arithmetic at the ends of the range")
    if name in ("*", "/", "abs"):
        return freedom.ulps(EXACT[name](*operands), 4)
    exact = (np.angle if name == "arg" else getattr(np, name))(*(x.astype(np.clongdouble) for x in operands))
    if not is_moderate(exact) or (name == "pow" and not first.all()):
        raise UnspecifiedError("a complex function at the ends of the range")
    result = exact.astype(first.real.dtype if name == "arg" else first.dtype)
    growth = 1 + np.abs(last * np.log(first)) if name == "pow" else 1
    if freedom.fast:
        error = FAST_ERROR * (1 + np.abs(first) + np.abs(last)) * (1 + np.abs(result))
        return freedom.within(result, growth * error)
    return freedom.within(result, growth * 8 * np.spacing(np.abs(result)))


def fusable_product(freedom: Freedom, a: Array, b: Array) -> Array:
    """A product that may be fused into a sum without being rounded."""
    result, exact = a * b, a.astype(np.longdouble) * b
    if (np.isinf(result) & np.isfinite(exact)).any():
        raise UnspecifiedError("a product that overflows unless it is fused")
    short = (np.ldexp(np.frexp(a)[0], 32) % 1 == 0) & (np.ldexp(np.frexp(b)[0], 32) % 1 == 0)
    return freedom.within(result, np.where(short & (exact == result), 0, np.spacing(np.abs(result))))


def fast_function(freedom: Freedom, name: str, x: Array, result: Array) -> Array:
    """Within the error bounds of a GPU's approximate instructions, which are the loosest."""
    if name in ("sin", "cos", "tan") and (np.isfinite(x) & (np.abs(x) > 1000)).any():
        raise UnspecifiedError("a fast circular function of a large angle")
    size, argument = np.abs(result), np.minimum(np.abs(x), 1000)
    if name == "tanh":
        return freedom.within(result, size / 1024)
    if name.startswith("exp"):
        return freedom.within(result, FAST_ERROR * (1 + argument) * size + np.finfo(x.dtype).tiny)
    return freedom.within(
        result, FAST_ERROR * (1 + size) ** (1 + (name == "tan")) * (1 + argument * (name[0] != "l"))
    )


def apply(freedom: Freedom, name: str, operands: list[Array]) -> Array:
    """The operands have one type, and so has the result, but for `abs` of a complex number."""
    first = operands[0]
    takes_remainder = name in ("%", "fmod", "mod") and first.dtype.kind == "f"
    if takes_remainder and freedom.rounded and (np.abs(first) > 1024 * np.abs(operands[1])).any():
        raise UnspecifiedError("a remainder that rounding may take all the way round")
    if name in ("min", "max"):
        return freedom.extreme(name, *operands)
    if name == "clamp":
        if not (operands[1] <= operands[2]).all():
            raise UnspecifiedError("clamp to an empty range")
        return freedom.extreme("min", freedom.extreme("max", first, operands[1]), operands[2])
    if name == "copysign":
        return np.copysign(first, freedom.signed(operands[1], np.isnan(operands[1])))
    if first.dtype.kind == "c" and name not in ("+", "-", "negate", "conj"):
        return apply_complex(freedom, name, operands)
    real = first.dtype.kind == "f"
    if real and name in APPROXIMATE:
        result = APPROXIMATE[name](*(x.astype(np.longdouble) for x in operands)).astype(first.dtype)
        fast = freedom.fast and name in FAST_FUNCTIONS
        return fast_function(freedom, name, first, result) if fast else freedom.ulps(result, 4)
    if real and freedom.fast and name == "*":
        return fusable_product(freedom, *operands)
    result = EXACT[name](*operands)
    if real and name == "*":
        freedom.overflowed |= bool((np.isinf(result) & np.isfinite(first) & np.isfinite(operands[1])).any())
    if real and freedom.fast and name in ("/", "sqrt"):
        return freedom.ulps(result, 2)
    if name == "sign" and real:
        return freedom.signed(result, (first == 0) & np.signbit(first))
    return result
