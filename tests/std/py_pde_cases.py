"""Writes random fields, and what py-pde's operators make of them, to the file that fields.c reads.

A case is an op's name, its values and its arrays, the expected result last.
"""

import sys
from typing import Any, TextIO

import numpy as np
import pde

# The ranks of each operator's input and output.
EVERYWHERE = {"laplace": (0, 0), "gradient": (0, 1), "gradient_squared": (0, 0), "divergence": (1, 0)}
PLANAR = {"vector_gradient": (1, 2), "vector_laplace": (1, 1), "tensor_divergence": (2, 1)}
random = np.random.default_rng(1)


def noise(shape: tuple[int, ...], dtype: type) -> Any:
    values = random.normal(size=shape)
    return values + 1j * random.normal(size=shape) if dtype is complex else values


def write_case(file: TextIO, op: str, values: list[float], arrays: list[Any]) -> None:
    print(op, len(values), *(float(value).hex() for value in values), len(arrays), file=file)
    for array in arrays:
        print(2 if np.iscomplexobj(array) else 1, array.ndim, *array.shape, file=file)
        print(*(part.hex() for part in np.ascontiguousarray(array).view(float).ravel().tolist()), file=file)


def write_operators(file: TextIO, grid: Any, suffix: str, dtype: type) -> None:
    for name, (rank_in, rank_out) in (EVERYWHERE | PLANAR if suffix == "2d" else EVERYWHERE).items():
        padded = noise((grid.dim,) * rank_in + tuple(n + 2 for n in grid.shape), dtype)
        result = np.empty((grid.dim,) * rank_out + grid.shape, dtype)
        grid.make_operator_no_bc(name, backend="numba")(padded, result)
        needs_radius = suffix == "polar" and name in ("laplace", "divergence")
        inner = [grid.axes_bounds[0][0]] if needs_radius else []
        write_case(file, f"{name}_{suffix}", [*inner, *grid.discretization], [padded, result])


def write_products(file: TextIO, grid: Any, dtype: type) -> None:
    a, b = (pde.VectorField(grid, noise((2, *grid.shape), dtype), dtype=dtype) for _ in range(2))
    outer = a.outer_product(b, pde.Tensor2Field(grid, dtype=dtype))
    write_case(file, "inner", [], [a.data, b.data, a.dot(b).data])
    write_case(file, "outer", [], [a.data, b.data, outer.data])


def main() -> None:
    plane = pde.CartesianGrid([(0, 7), (-3, 14)], [13, 21])
    grids = [
        ("1d", pde.CartesianGrid([(0, 50)], [133])),
        ("2d", plane),
        ("3d", pde.CartesianGrid([(0, 2), (0, 5), (1, 7)], [5, 6, 19])),
        ("polar", pde.PolarSymGrid(20, 37)),
        ("polar", pde.PolarSymGrid((1.5, 20), 41)),
    ]
    with open(sys.argv[1], "w") as file:
        for dtype in (float, complex):
            for suffix, grid in grids:
                write_operators(file, grid, suffix, dtype)
            write_products(file, plane, dtype)


main()
