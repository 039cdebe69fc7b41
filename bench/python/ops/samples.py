"""The ops of specs/ordinary.kspec that are bound by memory, and those that a poor plan makes quadratic."""

import math
from typing import Any

import torch
from torch import bfloat16, float64, int32
from torch.nn import functional

from .op import Data, Op, Tensor

IGNORED = -100
VELOCITIES = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> None:
    x.copy_(functional.rms_norm(residual.add_(x), w.shape, w, eps))


def add_rms_norm_formula(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    """It moves the same bytes as the form that works in place, on which inductor fails for the CPU."""
    s = x.float() + residual
    return (s * torch.rsqrt((s * s).mean(-1, keepdim=True) + eps) * w).bfloat16(), s.bfloat16()


def rope_inputs(make: Data, n: int) -> tuple[Any, ...]:
    angle = make.uniform(0, 2 * math.pi, 4096, 64)
    table = torch.cat([angle.cos(), angle.sin()], -1)
    return make.integers(0, 4096, n), make.normal(n, 32, 128, dtype=bfloat16), table


def rope(position: Tensor, q: Tensor, table: Tensor) -> None:
    cos, sin = table[position].unsqueeze(-2).chunk(2, -1)
    a, b = q.chunk(2, -1)
    q.copy_(torch.cat([a * cos - b * sin, b * cos + a * sin], -1))


def cross_entropy_inputs(make: Data, n: int) -> tuple[Any, ...]:
    target = make.integers(0, 128256, n)
    target[1::64] = IGNORED
    return make.normal(n, 128256, dtype=bfloat16), target, IGNORED


def cross_entropy(x: Tensor, target: Tensor, ignore: int) -> tuple[Tensor, Tensor]:
    logits = x.float().requires_grad_()
    loss = functional.cross_entropy(logits, target, ignore_index=ignore)
    return loss.detach(), torch.autograd.grad(loss, logits)[0].bfloat16()


def cross_entropy_formula(x: Tensor, target: Tensor, ignore: int) -> tuple[Tensor, Tensor]:
    live = (target != ignore)[:, None]
    log_p = torch.log_softmax(x.float(), -1)
    hit = torch.arange(x.shape[-1], device=x.device) == target[:, None]
    grad = torch.where(live, (log_p.exp() - hit.float()) / live.sum(), 0)
    return functional.nll_loss(log_p, target, ignore_index=ignore), grad.bfloat16()


def adamw_inputs(make: Data, n: int) -> tuple[Any, ...]:
    """The rate is high, so that the check can see the update."""
    return (
        make.normal(n),
        make.normal(n),
        make.normal(n),
        make.uniform(0.1, 1, n),
        10,
        0.1,
        0.9,
        0.999,
        1e-8,
        0.1,
    )


def adamw(p: Tensor, g: Tensor, m: Tensor, v: Tensor, step: float, *settings: float) -> None:
    named = dict(zip(("lr", "beta1", "beta2", "eps", "weight_decay"), settings, strict=True))
    torch._fused_adamw_(
        [p], [g], [m], [v], [], [p.new_full((), step)], amsgrad=False, maximize=False, **named
    )


def adamw_formula(p: Tensor, g: Tensor, m: Tensor, v: Tensor, step: float, *settings: float) -> None:
    lr, b1, b2, eps, decay = settings
    m.copy_(b1 * m + (1 - b1) * g)
    v.copy_(b2 * v + (1 - b2) * g * g)
    p.copy_(p * (1 - lr * decay) - lr / (1 - b1**step) * m / (v.sqrt() / math.sqrt(1 - b2**step) + eps))


def cache_inputs(make: Data, n: int) -> tuple[Any, ...]:
    """Keys and values, which go to the same slots of two caches."""
    blocks = math.ceil(n / 8)
    keys, values = (make.normal(n, 8, 128, dtype=bfloat16) for _ in range(2))
    caches = (make.normal(blocks, 16, 8, 128, dtype=bfloat16) for _ in range(2))
    return keys, values, make.permutation(16 * blocks)[:n], *caches


def cache_both(op: Any, keys: Tensor, values: Tensor, slot: Tensor, *caches: Tensor) -> None:
    op(keys, slot, caches[0])
    op(values, slot, caches[1])


def cache_keys(key: Tensor, slot: Tensor, cache: Tensor) -> None:
    cache.flatten(0, 1)[slot] = key


def philox_uniform(seed: int, index: Tensor) -> Tensor:
    """uniform(f32, seed, index), as docs/reference/accuracy.md defines it. Words are held in int64."""
    mask = 2**32 - 1
    words = [index & mask, index >> 32, 0 * index, 0 * index]
    for turn in range(10):
        keys = (seed + turn * 0x9E3779B9) & mask, ((seed >> 32) + turn * 0xBB67AE85) & mask
        a, b = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [
            (b >> 32) & mask ^ words[1] ^ keys[0],
            b & mask,
            (a >> 32) & mask ^ words[3] ^ keys[1],
            a & mask,
        ]
    return (words[0] >> 8) * 2.0**-24


def dropped(positions: Tensor, x: Tensor, p: float, seed: int, offset: int) -> Tensor:
    kept = philox_uniform(seed, offset + positions) >= p
    return torch.where(kept, x.flatten()[positions] / (1 - p), 0)


def spmv_inputs(make: Data, n: int) -> tuple[Any, ...]:
    start = make.offsets(n, 1, 53)
    entries = int(start[-1])
    return start, make.integers(0, n, entries, dtype=int32), make.normal(entries), make.normal(n)


def spmv(start: Tensor, column: Tensor, value: Tensor, x: Tensor) -> Tensor:
    return torch.sparse_csr_tensor(start, column, value, (len(x), len(x)), check_invariants=False) @ x


def boltzmann(f: Tensor, omega: float) -> Tensor:
    g = [torch.roll(f[q], (cy, cx), (0, 1)) for q, (cx, cy) in enumerate(VELOCITIES)]
    rho = sum(g)
    ux = (g[1] - g[3] + g[5] - g[6] - g[7] + g[8]) / rho
    uy = (g[2] - g[4] + g[5] + g[6] - g[7] - g[8]) / rho
    still = 1 - 1.5 * (ux * ux + uy * uy)
    planes = []
    for plane, (cx, cy), weight in zip(g, VELOCITIES, WEIGHTS, strict=True):
        cu = cx * ux + cy * uy
        planes.append(plane + omega * (weight * rho * (still + 3 * cu + 4.5 * cu * cu) - plane))
    return torch.stack(planes)


def sweeps(a: Tensor) -> Tensor:
    """The recurrence as one product, which is faster than 511 steps."""
    steps = torch.arange(512, dtype=a.dtype, device=a.device)
    return a @ torch.triu(0.5 ** (steps - steps[:, None]))


GROUP_NORM = Op(
    "group_norm",
    gpu=16,
    cpu=8,
    inputs=lambda make, n: (make.normal(n, 64, 256, 256), make.normal(64), make.normal(64), 8, 1e-5),
    peer=lambda x, gamma, beta, groups, eps: functional.group_norm(x, groups, gamma, beta, eps),
    one_pass=False,
)
MAX_POOL = Op(
    "max_pool",
    gpu=16,
    cpu=8,
    inputs=lambda make, n: (make.normal(n, 64, 256, 256), 4, 2, 1),
    peer=lambda x, k, stride, pad: functional.max_pool2d(x, k, stride, pad),
)
SWIGLU = Op(
    "swiglu",
    gpu=16384,
    cpu=2048,
    inputs=lambda make, n: (make.normal(n, 28672, dtype=bfloat16),),
    peer=swiglu,
)
ADD_RMS_NORM = Op(
    "add_rms_norm",
    gpu=16384,
    cpu=8192,
    inputs=lambda make, n: (*(make.normal(*shape, 4096, dtype=bfloat16) for shape in ([n], [n], [])), 1e-5),
    peer=add_rms_norm,
    compiled=add_rms_norm_formula,
    inout=(0, 1),
)
CROSS_ENTROPY = Op(
    "cross_entropy",
    gpu=4096,
    cpu=320,
    inputs=cross_entropy_inputs,
    peer=cross_entropy,
    compiled=cross_entropy_formula,
)

OPS = [
    GROUP_NORM,
    MAX_POOL,
    SWIGLU,
    ADD_RMS_NORM,
    Op("rope", gpu=16384, cpu=16384, inputs=rope_inputs, peer=rope, inout=(1,)),
    CROSS_ENTROPY,
    Op(
        "adamw",
        gpu=2**26,
        cpu=2**24,
        inputs=adamw_inputs,
        peer=adamw,
        compiled=adamw_formula,
        inout=(0, 2, 3),
    ),
    Op(
        "cache_keys",
        gpu=16384,
        cpu=16384,
        inputs=cache_inputs,
        peer=lambda *arguments: cache_both(cache_keys, *arguments),
        call=cache_both,
        inout=(3, 4),
        least_bytes=lambda keys, _, slot, *caches: 2 * (2 * keys.nbytes + slot.nbytes),
    ),
    Op(
        "dropout",
        gpu=16384,
        cpu=4096,
        inputs=lambda make, n: (make.normal(n, 8192, dtype=bfloat16), 0.1, 1234, 4096),
        peer=lambda x, p, seed, offset: functional.dropout(x, p),
        expected=dropped,
    ),
    Op(
        "small_matmul",
        gpu=2**21,
        cpu=2**19,
        inputs=lambda make, n: (make.normal(n, 6, 6), make.normal(n, 6, 6)),
        peer=torch.bmm,
        compiled=lambda a, b: (a[:, :, :, None] * b[:, None]).sum(2),
    ),
    Op(
        "normal_equations",
        gpu=2**24,
        cpu=2**23,
        inputs=lambda make, n: (make.normal(n, 6), make.normal(n)),
        peer=lambda jac, r: (jac.T @ jac, jac.T @ r),
        reference=lambda jac, r: tuple((jac.double().T @ other.double()).float() for other in (jac, r)),
    ),
    Op("spmv", gpu=2**22, cpu=2**20, inputs=spmv_inputs, peer=spmv, compiles=False, one_pass=False),
    Op(
        "boltzmann",
        gpu=4096,
        cpu=2048,
        inputs=lambda make, n: (make.uniform(0.05, 0.2, 9, n, n), 1.2),
        peer=boltzmann,
    ),
    Op(
        "frequency",
        gpu=None,
        cpu=2**24,
        inputs=lambda make, n: (make.integers(0, 4, n, dtype=int32),),
        peer=lambda x: torch.bincount(x, minlength=4).int()[x],
        compiled=lambda x: torch.stack([(x == k).sum() for k in range(4)]).int()[x],
    ),
    Op(
        "sweeps",
        gpu=None,
        cpu=2**15,
        inputs=lambda make, n: (make.normal(n, 512, dtype=float64),),
        peer=sweeps,
        compiles=False,
    ),
]
