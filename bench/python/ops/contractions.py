"""Ops that use each value many times. A size is the side of a square product with about as many terms."""

from collections.abc import Callable
from typing import Any

import torch
from torch import bfloat16, float32, float64
from torch.nn import functional

from .op import Data, Op, Tensor

Inputs = Callable[[Data, int], tuple[Any, ...]]
Shape = Callable[[int], tuple[int, ...]]
# The targets beside the faster peer: on a GPU, and on the CPU.
SQUARE_TARGETS = {float32: (0.9, 0.85), float64: (0.8, 0.85), bfloat16: (0.85, 0.85)}
OTHER_TARGETS = (0.7, 0.7)
# The batch, the rows, the depth and the columns.
SHAPES: dict[str, Shape] = {
    "odd": lambda n: (n + 1, n + 1, n + 1),
    "thin": lambda n: (16, n, n),
    "deep": lambda n: (64, n * n // 16, 64),
    "batched": lambda n: (n, 64, 64, 64),
    "small": lambda n: (n // 4, n // 4, n // 4),
}


def factors(shape: Shape, dtype: Any, transposed: bool = False) -> Inputs:
    def inputs(make: Data, n: int) -> tuple[Any, ...]:
        *batch, rows, depth, columns = shape(n)
        if transposed:
            return make.normal(depth, rows, dtype=dtype).T, make.normal(columns, depth, dtype=dtype).T
        return make.normal(*batch, rows, depth, dtype=dtype), make.normal(*batch, depth, columns, dtype=dtype)

    return inputs


def product(a: Tensor, b: Tensor) -> Tensor:
    """Few processors multiply halves, so the CPU's peer is the library for f32."""
    return a @ b if a.is_cuda or a.dtype != bfloat16 else (a.float() @ b.float()).to(a.dtype)


def row(name: str, inputs: Inputs, peer: Any, targets: tuple[float, float], **others: Any) -> Op:
    defaults: dict[str, Any] = {"gpu": 4096, "cpu": 2560, "compiles": False, "one_pass": False}
    return Op(name, inputs=inputs, peer=peer, targets=targets, **(defaults | others))


def products(dtype: Any, suffix: str) -> list[Op]:
    def one(name: str, inputs: Inputs, targets: tuple[float, float] = OTHER_TARGETS) -> Op:
        return row(f"{name}_{suffix}", inputs, product, targets, op="matmul", spec="ordinary")

    return [
        one("matmul", factors(lambda n: (n, n, n), dtype), SQUARE_TARGETS[dtype]),
        one("transposed", factors(lambda n: (n, n, n), dtype, transposed=True)),
        *(one(name, factors(shape, dtype)) for name, shape in SHAPES.items()),
    ]


def linear_inputs(make: Data, n: int) -> tuple[Any, ...]:
    x, w = make.normal(n, n, dtype=bfloat16), (make.normal(n, n) / n**0.5).bfloat16()
    return x, w, make.normal(n, dtype=bfloat16)


def linear_gelu(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    if x.is_cuda:
        return functional.gelu(functional.linear(x, w, bias))
    return functional.gelu(functional.linear(x.float(), w.float(), bias.float())).bfloat16()


def conv_inputs(dtype: Any) -> Inputs:
    return lambda make, n: (
        make.normal(-(-n // 512), 64, 128, 128, dtype=dtype),
        make.normal(128, 64, 3, 3, dtype=dtype),
    )


def conv2d(x: Tensor, taps: Tensor) -> Tensor:
    return functional.conv2d(x, taps) if x.is_cuda else functional.conv2d(x.float(), taps.float()).to(x.dtype)


def min_plus(a: Tensor, b: Tensor) -> Tensor:
    return torch.cat([(rows[:, :, None] + b).amin(1) for rows in a.split(32)])


def nearest(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, None] - b).square().sum(-1).argmin(1)


def gravity(x: Tensor, mass: Tensor, softening: float) -> Tensor:
    apart = x - x[:, None]
    return (apart * (mass * (apart.square().sum(-1) + softening).rsqrt() ** 3)[..., None]).sum(1)


def quantised_inputs(make: Data, n: int) -> tuple[Any, ...]:
    weights = make.integers(-127, 128, n, n, dtype=torch.int8)
    return make.normal(64, n, dtype=bfloat16), weights, make.uniform(0.001, 0.002, n)


def rough_matmul(a: Tensor, b: Tensor) -> Tensor:
    torch.backends.cuda.matmul.allow_tf32 = True
    result = a @ b
    torch.backends.cuda.matmul.allow_tf32 = False
    return result


SQUARES = factors(lambda n: (n, n, n), float32)
OPS = [
    *products(float32, "f32"),
    *products(float64, "f64"),
    *products(bfloat16, "bf16"),
    row("linear_gelu", linear_inputs, linear_gelu, SQUARE_TARGETS[bfloat16], spec="ordinary"),
    row("conv2d_f32", conv_inputs(float32), conv2d, (0.75, 0.75), op="conv2d", spec="ordinary", cpu=1024),
    row("conv2d_bf16", conv_inputs(bfloat16), conv2d, (0.75, 0.75), op="conv2d", spec="ordinary", cpu=1024),
    row(
        "min_plus",
        SQUARES,
        min_plus,
        (2, 3),
        spec="ordinary",
        gpu=2048,
        cpu=1280,
        compiles=True,
        compiled=lambda a, b: (a[:, :, None] + b).amin(1),
    ),
    row(
        "nearest",
        lambda make, n: (make.normal(n, 3), make.normal(n, 3)),
        nearest,
        (2, 3),
        spec="ordinary",
        gpu=16384,
        cpu=8192,
        compiles=True,
        outliers=1e-3,
    ),
    row(
        "gravity",
        lambda make, n: (make.normal(n, 3), make.uniform(1, 2, n), 0.01),
        gravity,
        (2, 3),
        gpu=16384,
        cpu=8192,
        compiles=True,
    ),
    row(
        "padded_conv",
        lambda make, n: (*conv_inputs(float32)(make, n), make.normal(128), 1, 1),
        lambda x, taps, bias, stride, pad: functional.conv2d(x, taps, bias, stride, pad).relu_(),
        (0.75, 0.75),
        cpu=1024,
    ),
    row(
        "distances",
        lambda make, n: (make.normal(2 * n, 128), make.normal(2 * n, 128)),
        torch.cdist,
        OTHER_TARGETS,
    ),
    row(
        "quantised_linear",
        quantised_inputs,
        lambda x, w, scale: (product(x, w.bfloat16().T) * scale).bfloat16(),
        OTHER_TARGETS,
    ),
    row(
        "weight_gradient",
        lambda make, n: (make.normal(16, n, 512), make.normal(16, n, 1024)),
        lambda x, dy: dy.flatten(0, 1).T @ x.flatten(0, 1),
        OTHER_TARGETS,
    ),
    row("rough_matmul", SQUARES, rough_matmul, OTHER_TARGETS, cpu=None, tolerance=0.01),
]
