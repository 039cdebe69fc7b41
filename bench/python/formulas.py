"""Workloads as array expressions that NumPy, CuPy and PyTorch all take; `xp` is the library.

A formula has the name of its workload. A library overrides those for which it has something faster.
"""

from collections.abc import Callable
from typing import Any

GRID_SPACING = 0.25
EPSILON = 1e-5
CROP_LIMIT = 0.8

Formula = Callable[..., Any]


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


def laplace(_: Any, u: Any) -> Any:
    return (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]) * GRID_SPACING**-2


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - x.max(-1, keepdims=True))
    e /= e.sum(-1, keepdims=True)
    return e


def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred / xp.sqrt((centred * centred).mean(-1, keepdims=True) + EPSILON) * gain + bias


def distinct(xp: Any, x: Any) -> Any:
    """NumPy's own `unique` hashes first, and takes many times as long."""
    ordered = xp.sort(x)
    first = xp.empty(x.shape, bool)
    first[:1] = True
    xp.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered[first]


FORMULAS: dict[str, Formula] = {
    "exp_f64": lambda xp, x: xp.exp(x),
    "exp_f32": lambda xp, x: xp.exp(x),
    "fresh_exp": lambda xp, x: xp.exp(x),
    "fresh_ones": lambda xp, x: xp.ones_like(x),
    "scale_f32": lambda _, x: 2 * x + 1,
    "scale_u8": lambda _, x: 3 * x + 1,
    "unaligned": lambda _, x: 2 * x[1:] + 1,
    "axpy": lambda _, a, b: 2 * a + b,
    "add_row": lambda _, a, row: a + row,
    "add_transposed": lambda _, a, b: a + b.T,
    "log_or_exp": lambda xp, x: xp.where(x > 0, xp.log(x), xp.exp(x)),
    "gelu_f32": gelu,
    "laplace": laplace,
    "sum": lambda _, x: x.sum(),
    "dot": lambda xp, x, y: xp.dot(x, y),
    "row_sums": lambda _, x: x.sum(1),
    "column_sums": lambda _, x: x.sum(0),
    "softmax": softmax,
    "layer_norm": layer_norm,
    "scan_i32": lambda xp, x: xp.cumsum(x, dtype=x.dtype),
    "scan_f32": lambda xp, x: xp.cumsum(x),
    "filter": lambda _, x: x[x > 0],
    "distinct": lambda xp, x: xp.unique(x),
    "crop": lambda _, p: p[(abs(p[:, :3]) < CROP_LIMIT).all(1)],
}

# The same into an output that exists, as kgen's rows are timed.
INTO: dict[str, Formula] = {
    "exp_f64": lambda xp, out, x: xp.exp(x, out=out),
    "exp_f32": lambda xp, out, x: xp.exp(x, out=out),
    "add_row": lambda xp, out, a, row: xp.add(a, row, out=out),
    "add_transposed": lambda xp, out, a, b: xp.add(a, b.T, out=out),
    "scan_f32": lambda xp, out, x: xp.cumsum(x, out=out),
}

# The built-in maths functions, as the names of NumPy's ufuncs. `round` differs from `rint` only at ties.
UFUNCS = {
    **{
        name: name
        for name in ("sqrt", "cbrt", "hypot", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p")
    },
    **{name: name for name in ("floor", "ceil", "trunc", "rint", "isnan", "isinf", "isfinite", "copysign")},
    **{
        name: name
        for name in ("fmod", "ldexp", "abs", "sign", "mod", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"pow": "power", "round": "rint", "min": "minimum", "max": "maximum", "div": "floor_divide"},
}

# Those that NumPy has in another form.
FUNCTIONS: dict[str, Formula] = {
    "rsqrt": lambda xp, x: 1 / xp.sqrt(x),
    "fma": lambda _, a, b, c: a * b + c,
    "clamp": lambda _, x: x.clip(-1, 1),
    "mantissa": lambda xp, x: xp.frexp(x)[0],
    "exponent": lambda xp, x: xp.frexp(x)[1],
}
