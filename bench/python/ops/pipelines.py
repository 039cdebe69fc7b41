"""Ops whose stages feed one another: attention and its kin, windows, and chains of stencils."""

from functools import partial
from typing import Any

import torch
from torch import bfloat16, float32, float64, int32
from torch.nn import functional

from .op import Data, Op, Tensor


def attention_row(name: str, dtype: Any, length: int, width: int, **others: Any) -> Op:
    """A size is the number of heads."""

    def inputs(make: Data, n: int) -> tuple[Any, ...]:
        return tuple(make.normal(3, 1, n, length, width, dtype=dtype))

    defaults: dict[str, Any] = {"op": "attention", "spec": "ordinary", "peer": attention}
    targets = (1 if dtype == float32 else 0.7, 0.85)
    heads = 128 if length <= 1024 else 16
    return Op(
        name,
        heads,
        heads // 4,
        inputs,
        targets=targets,
        compiles=False,
        one_pass=False,
        **(defaults | others),
    )


def attention(q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    """Few processors multiply halves, so the CPU's peer works in f32."""
    wide = (q, k, v) if q.is_cuda else (q.float(), k.float(), v.float())
    return functional.scaled_dot_product_attention(*wide, is_causal=causal).to(q.dtype)


def decode_inputs(*group: int) -> Any:
    return lambda make, n: (
        make.normal(n, *group, 128, dtype=bfloat16),
        *make.normal(2, n, 4096, 128, dtype=bfloat16),
    )


def grouped_decode(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]


def decode(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return grouped_decode(q[:, None], k, v)[:, 0]


def paged_inputs(make: Data, n: int) -> tuple[Any, ...]:
    pages = make.permutation(n * 256).to(int32).view(n, 256)
    return make.normal(n, 128, dtype=bfloat16), pages, *make.normal(2, n * 256, 16, 128, dtype=bfloat16)


def filter2d(u: Tensor, taps: Tensor) -> Tensor:
    return functional.conv2d(u[None, None], taps[None, None])[0, 0]


def shifted_sum(u: Tensor, taps: Tensor) -> Tensor:
    """The same as filter2d, in the form that torch.compile fuses."""
    (a, b), (h, w) = taps.shape, u.shape
    return sum(u[p : h - a + 1 + p, q : w - b + 1 + q] * taps[p, q] for p in range(a) for q in range(b))


def separable(window: Any) -> Any:
    return lambda u, taps: window(window(u, taps[None]), taps[:, None])


def clamped(blur: Any) -> Any:
    return lambda u, taps: blur(functional.pad(u[None], (len(taps) // 2,) * 4, mode="replicate")[0], taps)


def hdiff(u: Tensor, coeff: Tensor) -> Tensor:
    lap = 4 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    fx, fy = lap[1:, 1:-1] - lap[:-1, 1:-1], lap[1:-1, 1:] - lap[1:-1, :-1]
    fx = torch.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, fx)
    fy = torch.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, fy)
    return u[2:-2, 2:-2] - coeff * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])


def harris(u: Tensor) -> Tensor:
    def box(x: Tensor) -> Tensor:
        return sum(x[p : len(x) - 2 + p, q : x.shape[1] - 2 + q] for p in range(3) for q in range(3))

    across, down = u[:, 2:] - u[:, :-2], u[2:] - u[:-2]
    gx, gy = across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    xx, yy, xy = box(gx * gx), box(gy * gy), box(gx * gy)
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def smooth(u: Tensor) -> Tensor:
    for _ in range(4):
        x = functional.pad(u[None], (1, 1, 1, 1), mode="replicate")[0]
        u = 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])
    return u


def image_row(name: str, peer: Any, *taps: int, **others: Any) -> Op:
    def inputs(make: Data, n: int) -> tuple[Any, ...]:
        return (make.normal(n, n), make.normal(*taps)) if taps else (make.normal(n, n),)

    defaults: dict[str, Any] = {"targets": (1, 1.5)}
    return Op(name, 8192, 4096, inputs, peer, **(defaults | others))


DECODING: dict[str, Any] = {"compiles": False, "targets": (1, 1)}
OPS = [
    attention_row("attention_f32", float32, 1024, 64),
    attention_row("attention_bf16", bfloat16, 1024, 64),
    attention_row("long_attention_f32", float32, 4096, 128),
    attention_row("long_attention_bf16", bfloat16, 4096, 128),
    attention_row(
        "causal_attention", float32, 1024, 64, op=None, spec=None, peer=partial(attention, causal=True)
    ),
    Op("decode_attention", 512, 128, decode_inputs(), decode, spec="ordinary", **DECODING),
    Op("grouped_decode", 128, 32, decode_inputs(4), grouped_decode, **DECODING),
    Op(
        "paged_decode",
        512,
        128,
        paged_inputs,
        lambda q, pages, k, v: decode(q, k[pages].flatten(1, 2), v[pages].flatten(1, 2)),
        **DECODING,
    ),
    Op(
        "mixture_density",
        65536,
        16384,
        lambda make, n: (make.normal(n, 32), make.normal(2048, 32)),
        lambda x, centres: (-0.5 * torch.cdist(x, centres).square()).logsumexp(1),
        one_pass=False,
        targets=(1, 1),
    ),
    image_row(
        "filter2d", filter2d, 7, 7, compiled=shifted_sum, spec="ordinary", one_pass=False, targets=(2, 1.5)
    ),
    image_row("blur", separable(filter2d), 9, compiled=separable(shifted_sum), spec="ordinary"),
    image_row("gaussian", clamped(separable(filter2d)), 9, compiled=clamped(separable(shifted_sum))),
    image_row("harris", harris, tolerance=1e-3),
    image_row("smooth", smooth),
    Op(
        "hdiff",
        512,
        256,
        lambda make, n: (
            make.normal(n + 4, n + 4, 160, dtype=float64),
            make.normal(n, n, 160, dtype=float64),
        ),
        hdiff,
        spec="ordinary",
        targets=(1, 2.5),
    ),
]
