"""The ops of specs/reuse.kspec."""

from typing import Any

import torch
from torch import int32

from .op import Data, Op, Tensor


def spectrum_inputs(make: Data, n: int) -> tuple[Any, ...]:
    angle = torch.arange(16, device=make.device) * (torch.pi / 8)
    return make.normal(n, 16), angle.cos(), angle.sin()


def spectrum(x: Tensor, cosines: Tensor, sines: Tensor) -> tuple[Tensor, Tensor]:
    k = torch.arange(16, device=x.device)
    turn = k * k[:, None] % 16
    return x @ cosines[turn], x @ -sines[turn]


def costly_table(x: Tensor, at: Tensor) -> Tensor:
    table = (1 + x.erf() * x.sin()) ** 2.4 + x.tanh().exp().log1p()
    return table.index_select(0, at)


def map_and_histograms(x: Tensor) -> tuple[Tensor, ...]:
    return x / 65535, *(torch.bincount(byte, minlength=256).int() for byte in (x & 255, x >> 8 & 255))


SOFTMAX = Op(
    "softmax",
    gpu=None,
    cpu=8192,
    inputs=lambda make, n: (make.normal(n, 4096),),
    peer=lambda x: torch.softmax(x, -1),
)

OPS = [
    Op("struct_outputs", gpu=2**22, cpu=2**20, inputs=spectrum_inputs, peer=spectrum),
    Op(
        "costly_table",
        gpu=2**26,
        cpu=2**24,
        inputs=lambda make, n: (make.uniform(-3, 3, 1000), make.integers(0, 1000, n, dtype=int32)),
        peer=costly_table,
    ),
    SOFTMAX,
    SOFTMAX.respelt("softmax_cpu_only"),
    Op(
        "map_and_histograms",
        gpu=2**26,
        cpu=2**24,
        inputs=lambda make, n: (make.integers(0, 65536, n, dtype=int32),),
        peer=map_and_histograms,
        compiles=False,
    ),
]
