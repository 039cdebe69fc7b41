"""The ops of specs/fresh_1.kspec, in its order."""

from typing import Any

import torch
from torch import bfloat16, float16, float64, int8, int32, uint8
from torch.nn import functional

from .op import Data, Op, Tensor

Tensors = tuple[Tensor, ...]


def rounded(x: Tensor, dtype: Any) -> Tensor:
    """As `saturate`."""
    return x.round().clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype)


def nearby(make: Data, vertices: Tensor, n: int) -> Tensor:
    """Other vertices with close numbers, as in a mesh or a graph that has been ordered."""
    return (vertices + make.integers(1, min(n, 4096), len(vertices), dtype=vertices.dtype)) % n


def owners(start: Tensor) -> Tensor:
    """The range that each element is in."""
    return torch.repeat_interleave(start.diff())


def integrate_attitude(q: Tensor, rate: Tensor, dt: float) -> Tensor:
    (w, x, y, z), (a, b, c) = q.unbind(-1), rate.unbind(-1)
    change = [-x * a - y * b - z * c, w * a + y * c - z * b, w * b - x * c + z * a, w * c + x * b - y * a]
    return functional.normalize(q + 0.5 * dt * torch.stack(change, -1), dim=-1)


def small_product(a: Tensor, b: Tensor) -> Tensor:
    """A form of a @ b that torch.compile can fuse."""
    return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2)


def surface_normals(height: Tensor, spacing: float) -> Tensor:
    dx = (height[1:-1, 2:] - height[1:-1, :-2]) / (2 * spacing)
    dy = (height[2:, 1:-1] - height[:-2, 1:-1]) / (2 * spacing)
    length = (dx * dx + dy * dy + 1).sqrt()
    return torch.stack([-dx / length, -dy / length, 1 / length], -1)


def maxwell_step(ez: Tensor, hx: Tensor, hy: Tensor, c: float) -> None:
    hx -= c * (ez[:, 1:] - ez[:, :-1])
    hy += c * (ez[1:] - ez[:-1])
    ez[1:-1, 1:-1] += c * (hy[1:, 1:-1] - hy[:-1, 1:-1] - hx[1:-1, 1:] + hx[1:-1, :-1])


def spring_inputs(make: Data, n: int) -> tuple[Any, ...]:
    first = torch.arange(4 * n, dtype=int32, device=make.device) // 4
    ends = torch.stack([first, nearby(make, first, n)], -1)
    return make.normal(n, 3), ends, make.uniform(0.5, 2, 4 * n), 3.0


def spring_forces(x: Tensor, ends: Tensor, rest: Tensor, stiffness: float) -> Tensor:
    a, b = ends.long().unbind(-1)
    d = x[b] - x[a]
    length = d.norm(dim=-1)
    pull = (stiffness * (length - rest) / length)[:, None] * d
    return torch.zeros_like(x).index_add_(0, a, pull).index_add_(0, b, -pull)


def deposit_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return make.uniform(0, 512, n), make.uniform(0, 512, n), make.uniform(0, 1, n), 512


def deposit_charge(x: Tensor, y: Tensor, charge: Tensor, cells: int) -> Tensor:
    density, i, j, fx, fy = x.new_zeros(cells * cells), y.long(), x.long(), x.frac(), y.frac()
    for a, wy in enumerate((1 - fy, fy)):
        for b, wx in enumerate((1 - fx, fx)):
            density.index_add_(0, (i + a) % cells * cells + (j + b) % cells, charge * wy * wx)
    return density.view(cells, cells)


def restrict_residual(u: Tensor, f: Tensor) -> Tensors:
    r = f - (4 * u[1:-1, 1:-1] - u[:-2, 1:-1] - u[2:, 1:-1] - u[1:-1, :-2] - u[1:-1, 2:])
    return functional.avg_pool2d(r[None], 2)[0], torch.linalg.vector_norm(r)


def pixels(make: Data, *shape: int) -> Tensor:
    return make.integers(0, 256, *shape, dtype=uint8)


def nv12_to_rgb(luma: Tensor, chroma: Tensor) -> Tensor:
    u, v = (chroma.float() - 128).repeat_interleave(2, -2).repeat_interleave(2, -3).unbind(-1)
    return rounded(torch.stack([luma + 1.402 * v, luma - 0.344 * u - 0.714 * v, luma + 1.772 * u], -1), uint8)


def alpha_blend(front: Tensor, back: Tensor) -> Tensor:
    alpha = front[..., 3:] / 255
    return rounded(alpha * front[..., :3] + (1 - alpha) * back, uint8)


def equalise(image: Tensor) -> Tensors:
    counts = torch.bincount(image.flatten(), minlength=256)
    table = (255 * counts.cumsum(0) // image.numel()).to(uint8)
    return table.index_select(0, image.flatten().int()).view(image.shape), counts.int()


def overlap_add(frames: Tensor, window: Tensor, hop: int) -> Tensor:
    _, m, size = frames.shape
    shape = 1, (m - 1) * hop + size
    return functional.fold((frames * window).mT, shape, (1, size), stride=(1, hop)).flatten(1)


def decibels(spectrum: Tensor, span: float) -> Tensor:
    level = 10 * torch.view_as_real(spectrum).square().sum(-1).clamp(min=1e-10).log10()
    return torch.maximum(level, level.amax((-2, -1), keepdim=True) - span)


def drawdown(returns: Tensor) -> Tensors:
    value = returns.cumsum(-1).exp()
    return (1 - value / value.cummax(-1).values).amax(-1), value[..., -1]


def rolling_zscore(x: Tensor, days: int) -> Tensor:
    variance, average = torch.var_mean(x.unfold(-1, days, 1), -1, correction=0)
    return (x[..., days - 1 :] - average) / variance.sqrt()


def trade_inputs(make: Data, n: int) -> tuple[Any, ...]:
    price, size = (make.uniform(1, 100, n, dtype=float64) for _ in range(2))
    return make.integers(0, 2000, n, dtype=int32), price, size, 2000


def trade_summary(symbol: Tensor, price: Tensor, size: Tensor, symbols: int) -> Tensors:
    volume, value = (price.new_zeros(symbols).index_add_(0, symbol, x) for x in (size, price * size))
    high = price.new_full((symbols,), -torch.inf).scatter_reduce_(0, symbol.long(), price, "amax")
    return value / volume, volume, high


def count_kmers(bases: Tensor) -> Tensor:
    wide, count = bases.short(), len(bases) - 5
    return torch.bincount(sum(wide[k : k + count] << 2 * k for k in range(6)), minlength=4096).int()


def standardise_genotypes(g: Tensor) -> Tensor:
    known, value = g >= 0, g.clamp(min=0).float()
    p = value.sum(0) / known.sum(0) / 2
    return torch.where(known, (value - 2 * p) / (2 * p * (1 - p)).sqrt(), 0)


def normalise_cells(counts: Tensor) -> Tensors:
    y = (counts / counts.sum(1, keepdim=True) * 10000).log1p()
    return y, y.mean(0)


def pagerank_inputs(make: Data, n: int) -> tuple[Any, ...]:
    start = make.offsets(n, 0, 32)
    source = make.integers(0, n, int(start[-1]), dtype=int32)
    return start, source, make.integers(1, 32, n, dtype=int32), make.uniform(0, 2 / n, n), 0.85


def pagerank_step(start: Tensor, source: Tensor, degree: Tensor, rank: Tensor, damping: float) -> Tensors:
    shares = (rank / degree).index_select(0, source)
    following = (1 - damping) / len(rank) + damping * torch.segment_reduce(shares, "sum", offsets=start)
    return following, (following - rank).abs().sum()


def neighbour_inputs(make: Data, n: int) -> tuple[Any, ...]:
    target = torch.arange(8 * n, device=make.device) // 8
    return make.normal(n, 64), nearby(make, target, n), target


def neighbour_mean(x: Tensor, source: Tensor, target: Tensor) -> Tensors:
    degree = x.new_zeros(len(x), dtype=int32).index_add_(0, target, torch.ones_like(target, dtype=int32))
    total = torch.zeros_like(x).index_add_(0, target, x.index_select(0, source))
    return total / degree.clamp(min=1)[:, None], degree


def edge_inputs(make: Data, n: int) -> tuple[Any, ...]:
    start = make.offsets(n, 1, 31)
    return make.normal(int(start[-1]), 8), start, owners(start), n


def edge_softmax(score: Tensor, start: Tensor, target: Tensor, n: int) -> Tensor:
    e = (score - torch.segment_reduce(score, "max", offsets=start).index_select(0, target)).exp()
    return e / torch.segment_reduce(e, "sum", offsets=start).index_select(0, target)


def edge_softmax_formula(score: Tensor, start: Tensor, target: Tensor, n: int) -> Tensor:
    index = target.long()[:, None].expand_as(score)
    top = score.new_full((n, score.shape[1]), -torch.inf).scatter_reduce_(0, index, score, "amax")
    e = (score - top[target]).exp()
    return e / torch.zeros_like(top).scatter_add_(0, index, e)[target]


def layer_norm_inputs(make: Data, n: int) -> tuple[Any, ...]:
    x = make.normal(n, 2048)
    return make.normal(n, 2048), x, x.mean(-1), make.uniform(0.9, 1.1, n), make.normal(2048)


def layer_norm_backward(dy: Tensor, x: Tensor, centre: Tensor, rstd: Tensor, gamma: Tensor) -> Any:
    statistics = centre[:, None], rstd[:, None]
    return torch.ops.aten.native_layer_norm_backward(
        dy, x, gamma.shape, *statistics, gamma, gamma, [True] * 3
    )


def batch_norm_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return (
        make.normal(n, 56, 56, 256, dtype=bfloat16),
        *(make.uniform(0.5, 1, 256) for _ in range(4)),
        0.1,
        1e-5,
    )


def batch_norm_relu(
    x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, var: Tensor, *settings: float
) -> Tensor:
    y = functional.batch_norm(x.permute(0, 3, 1, 2), mean, var, gamma, beta, True, *settings)
    return y.relu_().permute(0, 2, 3, 1)


def quantise_groups(x: Tensor) -> Tensors:
    groups = x.float().unflatten(-1, (-1, 128))
    scale = groups.abs().amax(-1) / 127
    return rounded(groups / scale[..., None], int8).flatten(-2), scale


def unpack_weights(nibbles: Tensor, scale: Tensor) -> Tensor:
    levels = torch.stack([nibbles & 15, nibbles >> 4], -1).view(*scale.shape, 64).half() - 8
    return (levels * scale[..., None]).flatten(1)


def expert_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return (
        make.normal(4 * n, 4096, dtype=bfloat16),
        make.permutation(4 * n).int().view(n, 4),
        make.normal(n, 4),
    )


OPS = [
    Op(
        "transform_points",
        gpu=256,
        cpu=64,
        inputs=lambda make, n: (make.normal(n, 4, 4), make.normal(n, 120000, 3)),
        peer=lambda pose, points: torch.baddbmm(pose[:, None, :3, 3], points, pose[:, :3, :3].mT),
        compiled=lambda pose, points: small_product(points, pose[:, :3, :3].mT) + pose[:, None, :3, 3],
    ),
    Op(
        "integrate_attitude",
        gpu=2**24,
        cpu=2**22,
        inputs=lambda make, n: (make.normal(n, 4), make.normal(n, 3), 0.1),
        peer=integrate_attitude,
    ),
    Op(
        "kalman_predict",
        gpu=2**22,
        cpu=2**20,
        inputs=lambda make, n: (
            make.normal(n, 4),
            make.normal(n, 4, 4),
            make.normal(4, 4),
            make.normal(4, 4),
        ),
        peer=lambda x, p, f, noise: (x @ f.T, f @ p @ f.T + noise),
        compiled=lambda x, p, f, noise: (
            small_product(x, f.T),
            small_product(small_product(f, p), f.T) + noise,
        ),
    ),
    Op(
        "surface_normals",
        gpu=8192,
        cpu=4096,
        inputs=lambda make, n: (make.normal(n, n), 0.5),
        peer=surface_normals,
    ),
    Op(
        "maxwell_step",
        gpu=8192,
        cpu=4096,
        inputs=lambda make, n: (make.normal(n, n), make.normal(n, n - 1), make.normal(n - 1, n), 0.5),
        peer=maxwell_step,
        inout=(0, 1, 2),
        one_pass=False,
    ),
    Op("spring_forces", gpu=2**22, cpu=2**20, inputs=spring_inputs, peer=spring_forces, one_pass=False),
    Op("deposit_charge", gpu=2**24, cpu=2**22, inputs=deposit_inputs, peer=deposit_charge, one_pass=False),
    Op(
        "restrict_residual",
        gpu=8192,
        cpu=4096,
        inputs=lambda make, n: (make.normal(n + 2, n + 2, dtype=float64), make.normal(n, n, dtype=float64)),
        peer=restrict_residual,
    ),
    Op(
        "nv12_to_rgb",
        gpu=64,
        cpu=12,
        inputs=lambda make, n: (pixels(make, n, 1080, 1920), pixels(make, n, 540, 960, 2)),
        peer=nv12_to_rgb,
        tolerance=1,
    ),
    Op(
        "resize",
        gpu=32,
        cpu=6,
        inputs=lambda make, n: (make.uniform(0, 1, n, 3, 1080, 1920), 720, 1280),
        peer=lambda x, *size: functional.interpolate(x, size, mode="bilinear"),
        tolerance=1e-3,
    ),
    Op(
        "alpha_blend",
        gpu=2**26,
        cpu=2**24,
        inputs=lambda make, n: (pixels(make, n, 4), pixels(make, n, 3)),
        peer=alpha_blend,
        tolerance=1,
    ),
    Op(
        "equalise",
        gpu=16384,
        cpu=8192,
        inputs=lambda make, n: (make.integers(40, 200, n, n, dtype=uint8),),
        peer=equalise,
        compiles=False,
        one_pass=False,
    ),
    Op(
        "integral_image",
        gpu=32,
        cpu=8,
        inputs=lambda make, n: (make.uniform(0, 1, n, 1080, 1920),),
        peer=lambda x: x.cumsum(-1).cumsum(-2),
        one_pass=False,
    ),
    Op(
        "windowed_frames",
        gpu=128,
        cpu=32,
        inputs=lambda make, n: (make.normal(n, 480000), make.normal(400), 160),
        peer=lambda x, window, hop: (x[:, 1:] - 0.97 * x[:, :-1]).unfold(-1, len(window), hop) * window,
    ),
    Op(
        "overlap_add",
        gpu=64,
        cpu=16,
        inputs=lambda make, n: (make.normal(n, 1500, 1024), make.normal(1024), 256),
        peer=overlap_add,
    ),
    Op(
        "decibels",
        gpu=64,
        cpu=16,
        inputs=lambda make, n: (torch.view_as_complex(make.normal(n, 513, 2000, 2)).clone(), 40.0),
        peer=decibels,
        one_pass=False,
    ),
    Op(
        "drawdown",
        gpu=2**16,
        cpu=2**14,
        inputs=lambda make, n: (make.uniform(-0.02, 0.02, n, 2520),),
        peer=drawdown,
    ),
    Op(
        "rolling_zscore",
        gpu=2**14,
        cpu=2**12,
        inputs=lambda make, n: (make.normal(n, 2520), 20),
        peer=rolling_zscore,
    ),
    Op("trade_summary", gpu=2**25, cpu=2**23, inputs=trade_inputs, peer=trade_summary),
    Op(
        "count_kmers",
        gpu=2**28,
        cpu=2**26,
        inputs=lambda make, n: (make.integers(0, 4, n, dtype=uint8),),
        peer=count_kmers,
        compiles=False,
    ),
    Op(
        "standardise_genotypes",
        gpu=2**16,
        cpu=2**14,
        inputs=lambda make, n: (make.integers(-1, 3, 2504, n, dtype=int8),),
        peer=standardise_genotypes,
        one_pass=False,
    ),
    Op(
        "normalise_cells",
        gpu=50000,
        cpu=12000,
        inputs=lambda make, n: (make.uniform(0, 9, n, 2000),),
        peer=normalise_cells,
    ),
    Op(
        "pagerank_step",
        gpu=2**22,
        cpu=2**20,
        inputs=pagerank_inputs,
        peer=pagerank_step,
        compiles=False,
        one_pass=False,
    ),
    Op("neighbour_mean", gpu=2**20, cpu=2**17, inputs=neighbour_inputs, peer=neighbour_mean, one_pass=False),
    Op(
        "edge_softmax",
        gpu=2**20,
        cpu=2**17,
        inputs=edge_inputs,
        peer=edge_softmax,
        compiled=edge_softmax_formula,
        one_pass=False,
    ),
    Op("layer_norm_backward", gpu=32768, cpu=8192, inputs=layer_norm_inputs, peer=layer_norm_backward),
    Op(
        "batch_norm_relu",
        gpu=256,
        cpu=64,
        inputs=batch_norm_inputs,
        peer=batch_norm_relu,
        inout=(3, 4),
        one_pass=False,
    ),
    Op(
        "quantise_groups",
        gpu=32768,
        cpu=8192,
        inputs=lambda make, n: (make.normal(n, 7168, dtype=bfloat16),),
        peer=quantise_groups,
        outliers=0.01,
    ),
    Op(
        "unpack_weights",
        gpu=28672,
        cpu=8192,
        inputs=lambda make, n: (pixels(make, n, 4096), make.normal(n, 128, dtype=float16)),
        peer=unpack_weights,
    ),
    Op(
        "combine_experts",
        gpu=16384,
        cpu=4096,
        inputs=expert_inputs,
        peer=lambda outputs, slot, logits: (outputs[slot] * logits.softmax(-1)[..., None]).sum(1).bfloat16(),
    ),
]
