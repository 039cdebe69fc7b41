"""Prints kgen/kernel/math/vector/coefficients.h, to be piped through clang-format. Needs mpmath.

Each polynomial is a weighted least-squares fit on Chebyshev nodes, which is close to minimax. Its
coefficients are rounded from the lowest up, and the rest fitted again to make up for each rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp

mp.mp.prec = 320
NODES = 160
Real = Any
Function = Callable[[Real], Real]


@dataclass(frozen=True)
class Precision:
    suffix: str
    c_type: str
    digits: int

    def pick(self, f32: Real, f64: Real) -> Real:
        return f32 if self.digits == 24 else f64

    def round(self, value: Real) -> Real:
        with mp.workprec(self.digits):
            return +value

    def literal(self, value: Real) -> str:
        fraction, exponent = float(value).hex().split("p")
        return f"{fraction.rstrip('0').rstrip('.')}p{exponent}{self.pick('F', '')}"


F32 = Precision("f32", "float", 24)
F64 = Precision("f64", "double", 53)


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    function: Function
    weight: Function  # turns an error of the polynomial into a relative error of what it serves
    low: Real
    high: Real
    terms: int


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def fits(p: Precision) -> list[Fit]:
    half_ln2, eighth_turn, log_reach = mp.mpf("0.3467"), mp.mpf("0.7855") ** 2, mp.mpf("0.1716") ** 2
    pivot, erfc_reach = p.pick(2, 4), mp.mpf(p.pick("10.1", "27.3"))

    def flattened_erfc(t: Real) -> Real:
        x = pivot * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    # fmt: off
    return [
        Fit("exp", "(e^x - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x * x / mp.expm1(x), -half_ln2, half_ln2, p.pick(5, 10)),
        Fit("log", "(2 atanh s - 2s) / s^3, x = s^2", of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            lambda z: z / 2, 0, log_reach, p.pick(3, 7)),
        Fit("long_log", "(2 atanh s - 2s - 2s^3 / 3) / s^5, x = s^2",
            of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            lambda z: z * z / 2, 0, log_reach, p.pick(3, 7)),
        Fit("cbrt", "cbrt(1 + x)", lambda x: mp.cbrt(1 + x),
            lambda x: 1 / mp.cbrt(1 + x), mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, p.pick(3, 7)),
        Fit("sin", "(sin r - r) / r^3, x = r^2", of_square(lambda r: (mp.sin(r) - r) / r**3),
            lambda z: z, 0, eighth_turn, p.pick(3, 6)),
        Fit("cos", "(cos r - 1 + r^2 / 2) / r^4, x = r^2",
            of_square(lambda r: (mp.cos(r) - 1 + r * r / 2) / r**4),
            lambda z: z * z, 0, eighth_turn, p.pick(3, 6)),
        Fit("asin", "(asin s - s) / s^3, x = s^2", of_square(lambda s: (mp.asin(s) - s) / s**3),
            lambda z: z, 0, 0.25, p.pick(5, 12)),
        Fit("atan", "(atan t - t) / t^3, x = t^2", of_square(lambda t: (mp.atan(t) - t) / t**3),
            lambda z: z, 0, 1, p.pick(8, 20)),
        Fit("erf", "erf(a) / a - 1, x = a^2", of_square(lambda a: mp.erf(a) / a - 1),
            lambda z: 1, 0, 1, p.pick(7, 12)),
        Fit("log_erfc", "log erfc(1 + x)", lambda x: mp.log(mp.erfc(1 + x)),
            lambda x: mp.erfc(1 + x), 0, p.pick(3, 5), p.pick(6, 16)),
        Fit("erfc", f"(1 + 2a) e^(a^2) erfc(a) - 1, x = (a - {pivot}) / (a + {pivot})",
            lambda t: flattened_erfc(t) - 1, lambda t: 1 / flattened_erfc(t),
            -1, (erfc_reach - pivot) / (erfc_reach + pivot), p.pick(10, 22)),
    ]
    # fmt: on


def solve(fit: Fit, precision: Precision) -> tuple[list[Real], Real]:
    """Returns the rounded coefficients, lowest first, and their largest weighted error on the nodes."""
    middle, radius = mp.mpf(fit.low + fit.high) / 2, mp.mpf(fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    columns = [[w * x**k for w, x in zip(weights, nodes, strict=True)] for k in range(fit.terms)]
    errors = [w * fit.function(x) for w, x in zip(weights, nodes, strict=True)]
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    coefficients = []
    for k in range(fit.terms):
        best = mp.lu_solve(gram[k:, k:], [mp.fdot(column, errors) for column in columns[k:]])
        coefficients.append(precision.round(best[0]))
        errors = [e - coefficients[-1] * c for e, c in zip(errors, columns[k], strict=True)]
    return coefficients, max(abs(e) for e in errors)


def horner(name: str, variable: str, coefficients: list[Real], p: Precision) -> list[str]:
    highest, *rest = (p.literal(c) for c in reversed(coefficients))
    steps = [f"{name} = kg_fma_{p.suffix}({name}, {variable}, {c});" for c in rest]
    return [f"{p.c_type} {name} = {highest};", *steps]


def polynomial(fit: Fit, p: Precision) -> list[str]:
    coefficients, error = solve(fit, p)
    if fit.terms < 7:
        body = [*horner("sum", "x", coefficients, p), "return sum;"]
    else:
        # Two chains halve the latency. The largest term comes last, so that it is rounded only once.
        fma = f"kg_fma_{p.suffix}"
        body = [
            f"{p.c_type} square = x * x;",
            *horner("odd", "square", coefficients[1::2], p),
            *horner("even", "square", coefficients[2::2], p),
            f"return {fma}({fma}(even, x, odd), x, {p.literal(coefficients[0])});",
        ]
    return [
        f"/* {fit.meaning}. Error 2^{float(mp.log(error, 2)):.1f}. */",
        f"KG_INLINE {p.c_type} kg_fit_{fit.name}_{p.suffix}({p.c_type} x) {{",
        *(f"    {line}" for line in body),
        "}",
        "",
    ]


def quarter_turns(shift: int, modulus: int, widths: list[int]) -> list[str]:
    """2^shift * 2 / pi, less the nearest multiple of `modulus`, as a sum of numbers of these widths."""
    with mp.workprec(1400):
        rest = mp.ldexp(2 / mp.pi, shift)
        rest -= modulus * mp.nint(rest / modulus)
        parts = []
        for width in widths:
            parts.append(Precision("f64", "double", width).round(rest))
            rest -= parts[-1]
    return [F64.literal(part) for part in parts]


def reduction_tables() -> list[str]:
    low, high = (quarter_turns(shift, 4, [29, 53, 53]) for shift in (0, 54))
    rows = [", ".join(quarter_turns(32 * row, 2, [53] * 4)) for row in range(31)]
    return [
        "/* For f32: 2 / pi and 2^54 * 2 / pi modulo 4, in three parts. The first has 29 bits. */",
        *(f"#define KG_QUARTER_TURNS_{k}(far) ((far) ? {high[k]} : {low[k]})" for k in range(3)),
        "",
        "/* For f64: row r is 2^(32 r) * 2 / pi modulo 2, in four parts. */",
        "/* clang-format off */",
        f"KG_TABLE double kg_quarter_turns[{len(rows)} * 4] KG_UNUSED = {{",
        *(f"    {row}," for row in rows),
        "};",
        "/* clang-format on */",
        "",
    ]


def main() -> None:
    lines = [
        "/* Printed by kernels/math/fit_coefficients.py, through clang-format. An error is relative to the",
        " * function that the fit serves. */",
        "#if KG_PICK(1, 0)",
        *reduction_tables(),
        *(line for fit in fits(F32) for line in polynomial(fit, F32)),
        "#else",
        *(line for fit in fits(F64) for line in polynomial(fit, F64)),
        "#endif",
    ]
    print("\n".join(lines))


if __name__ == "__main__":
    main()
