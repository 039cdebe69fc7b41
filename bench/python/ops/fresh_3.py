"""The ops of specs/fresh_3.kspec, in its order."""

import math
from typing import Any

import torch
from torch import bfloat16, float16, float64, int16, int32, uint8
from torch.nn import functional

from .fresh_1 import Tensors, pixels, rounded
from .fresh_2 import complex_normal
from .op import Data, Op, Tensor


def mix_inputs(make: Data, n: int) -> tuple[Any, ...]:
    """Gains in 64ths keep the sums exact, so that their order cannot change how a sample rounds."""
    return make.integers(-8000, 8000, 16, n, dtype=int16), make.integers(0, 32, 16, 2) / 64


def mix_down(tracks: Tensor, gain: Tensor) -> Tensors:
    mixed = tracks.T.float() @ gain
    return rounded(mixed, int16), mixed.abs().amax(0)


def spectral_shape(power: Tensor, hertz: Tensor) -> Tensors:
    total = power.sum(-1)
    rolloff = (power.cumsum(-1) < 0.85 * total[:, None]).sum(-1)
    return power @ hertz / total, power.log().mean(-1).exp() / (total / len(hertz)), rolloff


def read_inputs(make: Data, n: int) -> tuple[Any, ...]:
    letters = torch.tensor(list(b"ACGT"), dtype=uint8, device=make.device)
    return letters[make.integers(0, 4, n, 150, dtype=int32)], make.integers(35, 75, n, 150, dtype=uint8)


def read_quality(bases: Tensor, quality: Tensor) -> Tensors:
    score = quality.float() - 33
    return ((bases == 67) | (bases == 71)).float().mean(1), (10 ** (-score / 10)).sum(1), score.mean(0)


def reverse_complement(bases: Tensor, length: Tensor) -> Tensor:
    source = length[:, None] - 1 - torch.arange(bases.shape[1], device=bases.device)
    return torch.where(source >= 0, 3 - bases.gather(1, source.clamp(min=0)), 4)


def coverage_inputs(make: Data, n: int) -> tuple[Any, ...]:
    start = make.integers(0, 8, n).cumsum(0).clamp(max=4 * n - 1).int()
    return start, make.integers(100, 151, n, dtype=int32), 4 * n


def coverage(start: Tensor, length: Tensor, sites: int) -> Tensor:
    change, one = start.new_zeros(sites + 1), torch.ones_like(start)
    change.index_add_(0, start, one).index_add_(0, (start + length).clamp(max=sites), -one)
    return change[:-1].cumsum(0, dtype=int32)


def option_inputs(make: Data, n: int) -> tuple[Any, ...]:
    spot, volatility = make.uniform(80, 120, n), make.uniform(0.1, 0.6, n, 12, 41)
    return spot, volatility, make.uniform(0.1, 2, 12), make.uniform(60, 140, n, 41), 0.03


def option_grid(spot: Tensor, volatility: Tensor, expiry: Tensor, strike: Tensor, rate: float) -> Tensors:
    spot, expiry, strike = spot[:, None, None], expiry[:, None], strike[:, None]
    spread = volatility * expiry.sqrt()
    d = ((spot / strike).log() + rate * expiry) / spread + 0.5 * spread
    delta = torch.special.ndtr(d)
    return spot * delta - strike * (-rate * expiry).exp() * torch.special.ndtr(d - spread), delta


def market_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return make.uniform(95, 105, n, 5000, dtype=float64), 0.01 * make.normal(n - 1, dtype=float64)


def market_beta(price: Tensor, market: Tensor) -> Tensors:
    gain, excess = price[1:] / price[:-1] - 1, market - market.mean()
    beta = excess @ gain / (excess @ excess)
    return gain.mean(0) - beta * market.mean(), beta


def track_inputs(make: Data, n: int) -> tuple[Any, ...]:
    steps = 0.01 * make.normal(n, 1000, 2, dtype=float64)
    return (make.uniform(-60, 60, n, 1, 2, dtype=float64) + steps.cumsum(1),)


def track_lengths(fix: Tensor) -> Tensors:
    latitude, longitude = fix.deg2rad().unbind(-1)
    narrowing = latitude.cos()
    across = narrowing[:, :-1] * narrowing[:, 1:] * (longitude.diff() / 2).sin().square()
    leg = 2 * 6371000 * ((latitude.diff() / 2).sin().square() + across).sqrt().asin()
    return leg.sum(-1), leg.amax(-1)


def land_inputs(make: Data, n: int) -> tuple[Any, ...]:
    """Parcels of 16 pixels in a row, of which a tenth change and a few have no data."""
    before, other = (make.integers(0, 20, n, 1024, dtype=uint8) for _ in range(2))
    after = torch.where(make.uniform(0, 1, n, 1024) < 0.1, other, before)
    maps = (x.masked_fill(make.uniform(0, 1, n, 1024) < 0.02, 255) for x in (before, after))
    return *(x.repeat_interleave(16, 1) for x in maps), 20


def land_cover_change(before: Tensor, after: Tensor, classes: int) -> Tensor:
    pair = torch.where((before != 255) & (after != 255), before.short() * classes + after, classes**2)
    return pair.flatten().bincount(minlength=classes**2)[: classes**2].view(classes, classes)


def polygon_inputs(make: Data, n: int) -> tuple[Any, ...]:
    start = make.offsets(n, 4, 40)
    corner = make.normal(int(start[-1]), 2, dtype=float64)
    corner[start[1:] - 1] = corner[start[:-1]]
    return corner, start, n


def polygon_measures(corner: Tensor, start: Tensor, n: int) -> Tensors:
    x, y = corner.unbind(-1)
    twice = functional.pad(x[:-1] * y[1:] - x[1:] * y[:-1], (0, 1)).index_fill_(0, start[1:].long() - 1, 0)
    area, low, high = (
        torch.segment_reduce(values, kind, offsets=start, unsafe=True)
        for values, kind in ((twice, "sum"), (corner, "min"), (corner, "max"))
    )
    return 0.5 * area, low, high


def particle_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return (
        make.uniform(0, 10, n, 3),
        make.uniform(0, 1, n),
        make.uniform(0, 10, 4, 2),
        make.uniform(3, 6, 4),
        2.0,
    )


def weigh_particles(state: Tensor, prior: Tensor, beacon: Tensor, measured: Tensor, sigma: float) -> Tensors:
    miss = torch.hypot(state[:, :1] - beacon[:, 0], state[:, 1:2] - beacon[:, 1]) - measured
    likely = prior * (-0.5 * miss.square().sum(1) / sigma**2).exp()
    weight = likely / likely.sum()
    return weight, (weight[:, None] * state).sum(0), 1 / weight.square().sum()


def planar_arm(angle: Tensor, link: Tensor) -> Tensor:
    heading = angle.cumsum(1)
    return torch.stack([link * heading.cos(), link * heading.sin()], -1).cumsum(1)


def inertia_inputs(make: Data, n: int) -> tuple[Any, ...]:
    part = make.uniform(-0.3, 0.3, n, 3, 3)
    return part + part.mT + 2 * torch.eye(3, device=make.device), make.normal(n, 3)


def angular_acceleration(inertia: Tensor, torque: Tensor) -> Tensor:
    a, b, c = inertia.unbind(1)
    cofactor = torch.stack([b.cross(c, -1), c.cross(a, -1), a.cross(b, -1)], 1)
    return (cofactor * torque[..., None]).sum(1) / (a * cofactor[:, 0]).sum(-1, keepdim=True)


def boris_inputs(make: Data, n: int) -> tuple[Any, ...]:
    fields = make.normal(64, 64, 64, 3), make.normal(64, 64, 64, 3)
    return make.uniform(0, 64, n, 3), make.normal(n, 3), *fields, 0.1


def boris_push(x: Tensor, v: Tensor, electric: Tensor, magnetic: Tensor, dt: float) -> None:
    i, j, k = (x.floor().long() % len(electric)).unbind(-1)
    kick, t = 0.5 * dt * electric[i, j, k], 0.5 * dt * magnetic[i, j, k]
    before, s = v + kick, 2 * t / (1 + t.square().sum(-1, keepdim=True))
    v.copy_(before + (before + before.cross(t, -1)).cross(s, -1) + kick)
    x.add_(v, alpha=dt)


def morton_codes(x: Tensor) -> Tensor:
    low, high = x.amin(0), x.amax(0)
    cell = ((x - low) / (high - low) * 1024).int().clamp(max=1023)
    for shift, mask in ((16, 0x030000FF), (8, 0x0300F00F), (4, 0x030C30C3), (2, 0x09249249)):
        cell = (cell | cell << shift) & mask
    return cell[:, 0] | cell[:, 1] << 1 | cell[:, 2] << 2


def vorticity(u: Tensor, spacing: float) -> Tensors:
    def change(component: int, along: int) -> Tensor:
        return u[component].roll(-1, 2 - along) - u[component].roll(1, 2 - along)

    curl = torch.stack([change(a, b) - change(b, a) for a, b in ((2, 1), (0, 2), (1, 0))]) / (2 * spacing)
    return curl, 0.5 * curl.square().mean()


def gas_inputs(make: Data, n: int) -> tuple[Any, ...]:
    parts = [make.uniform(low, high, n, dtype=float64) for low, high in ((0.5, 1.5), (-0.5, 0.5), (2, 3))]
    return torch.stack(parts, -1), 0.2


def shock_tube(q: Tensor, ratio: float) -> Tensors:
    density, momentum, energy = q.unbind(-1)
    u = momentum / density
    p = 0.4 * (energy - 0.5 * momentum * u)
    speed = u.abs() + (1.4 * p / density).sqrt()
    flux = torch.stack([momentum, momentum * u + p, (energy + p) * u], -1)
    face = 0.5 * (flux[:-1] + flux[1:] - torch.maximum(speed[:-1], speed[1:])[:, None] * q.diff(dim=0))
    return q[1:-1] - ratio * face.diff(dim=0), speed.max()


def scan_inputs(make: Data, n: int) -> tuple[Any, ...]:
    counts = make.integers(200, 30000, n, 256, 2048, dtype=int16).to(torch.uint16)
    return counts, make.uniform(80, 120, 256, 2048), make.uniform(30000, 32000, 256, 2048)


def sinograms(counts: Tensor, dark: Tensor, flat: Tensor) -> Tensor:
    return -((counts.float() - dark) / (flat - dark)).clamp(min=1e-6).log().transpose(0, 1).contiguous()


def organ_inputs(make: Data, n: int) -> tuple[Any, ...]:
    blocks = make.integers(0, 4, n, 1, 32, 1, 32, 1, dtype=uint8)
    return blocks.expand(n, 16, 32, 16, 32, 16).reshape(16 * n, 512, 512), 2


def organ_surface(label: Tensor, organ: int) -> Tensors:
    inside = label == organ
    core = inside[:-2] & inside[1:-1] & inside[2:]
    core = core[:, :-2] & core[:, 1:-1] & core[:, 2:]
    core = core[..., :-2] & core[..., 1:-1] & core[..., 2:]
    surface = inside[1:-1, 1:-1, 1:-1] & ~core
    return surface, surface.count_nonzero()


def colour_doppler(echo: Tensor) -> Tensors:
    blood = echo - echo.mean(0)
    return (blood[1:] * blood[:-1].conj()).sum(0).angle(), blood.abs().square().mean(0)


def adagrad_inputs(make: Data, n: int) -> tuple[Any, ...]:
    table, history = make.normal(4 * n, 128), make.uniform(0, 1, 4 * n)
    return table, history, make.permutation(4 * n)[:n], make.normal(n, 128, dtype=bfloat16), 0.1


def sparse_adagrad(table: Tensor, history: Tensor, row: Tensor, gradient: Tensor, rate: float) -> None:
    gradient = gradient.float()
    history.index_add_(0, row, gradient.square().mean(1))
    table.index_add_(0, row, gradient * (-rate / (history[row].sqrt() + 1e-8))[:, None])


def ranking_inputs(make: Data, n: int) -> tuple[Any, ...]:
    score, wanted = make.normal(n, 26744, dtype=float16), make.integers(0, 26744, n)
    score.scatter_(1, wanted[:, None], make.uniform(2, 5, n, 1, dtype=float16))
    return score, make.uniform(0, 1, n, 26744) < 0.01, wanted


def ranking_metrics(score: Tensor, seen: Tensor, wanted: Tensor) -> Tensors:
    rank = ((score > score.gather(1, wanted[:, None])) & ~seen).sum(1)
    hit = (rank < 10).float()
    return rank, hit.mean(), (hit / (rank + 2).log2()).mean()


def gelu_inputs(make: Data, n: int) -> tuple[Any, ...]:
    dy, x = (make.normal(n, 4096, dtype=bfloat16) for _ in range(2))
    return dy, x, make.normal(4096, dtype=bfloat16)


def bias_gelu_backward(dy: Tensor, x: Tensor, bias: Tensor) -> Tensors:
    dx = torch.ops.aten.gelu_backward(dy, x + bias)
    return dx.to(bfloat16), dx.sum(0, dtype=torch.float32)


def clip_each_example(gradient: Tensor, limit: float) -> Tensors:
    norm = torch.linalg.vector_norm(gradient, dim=1)
    return (limit / norm).clamp(max=1) @ gradient / len(gradient), norm


def rollout_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return make.normal(n, 128), make.normal(n, 129), make.uniform(0, 1, n, 128) < 0.02, 0.99, 0.95


def advantages(reward: Tensor, value: Tensor, done: Tensor, gamma: float, decay: float) -> Tensor:
    """A scan by doubling, since a loop over the steps would be hundreds of small kernels."""
    discount = gamma * ~done
    total, carried = reward + discount * value[:, 1:] - value[:, :-1], decay * discount
    for level in range((reward.shape[1] - 1).bit_length()):
        step = 2**level
        total = total + carried * functional.pad(total[:, step:], (0, step))
        carried = carried * functional.pad(carried[:, step:], (0, step))
    return total


def column_inputs(make: Data, n: int) -> tuple[Any, ...]:
    present = make.uniform(0, 1, n, 8) < 0.9
    valid = (present << torch.arange(8, device=make.device)).sum(1).to(uint8)
    code = make.integers(0, 5000, int(present.sum()), dtype=int16).to(torch.uint16)
    return valid, code, make.normal(5000, dtype=float64)


def decode_column(valid: Tensor, code: Tensor, dictionary: Tensor) -> Tensor:
    present = (valid[:, None] >> torch.arange(8, dtype=uint8, device=valid.device) & 1).flatten().bool()
    return dictionary.new_full(present.shape, math.nan).masked_scatter_(present, dictionary[code.int()])


def quote_inputs(make: Data, n: int) -> tuple[Any, ...]:
    time, quote_time = (make.integers(1, 2000, n).cumsum(0) for _ in range(2))
    return time, make.uniform(99, 101, n), quote_time, make.uniform(99, 101, n, 2)


def asof_join(time: Tensor, price: Tensor, quote_time: Tensor, quote: Tensor) -> Tensor:
    latest = torch.searchsorted(quote_time, time, right=True) - 1
    return torch.where(latest < 0, math.nan, price - 0.5 * (quote[:, 0] + quote[:, 1])[latest])


def crop_inputs(make: Data, n: int) -> tuple[Any, ...]:
    corner, flip = make.integers(0, 33, n, 2, dtype=int32), make.uniform(0, 1, n) < 0.5
    return pixels(make, n, 256, 256, 3), corner, flip, make.uniform(100, 130, 3), make.uniform(55, 60, 3), 224


def crop_and_flip(
    image: Tensor, corner: Tensor, flip: Tensor, centre: Tensor, spread: Tensor, size: int
) -> Tensor:
    each, along = torch.arange(len(image), device=image.device), torch.arange(size, device=image.device)
    rows, columns = corner[:, :1] + along, corner[:, 1:] + torch.where(flip[:, None], size - 1 - along, along)
    cropped = image[each[:, None, None], rows[:, :, None], columns[:, None]]
    return (
        ((cropped - centre) / spread).permute(0, 3, 1, 2).to(float16, memory_format=torch.contiguous_format)
    )


def soft_keypoints(heat: Tensor) -> Tensors:
    p = heat.flatten(-2).softmax(-1, dtype=torch.float32).view(heat.shape)
    rows, columns = (torch.arange(n, device=heat.device) for n in heat.shape[-2:])
    return (p.sum(-2) * columns).sum(-1), (p.sum(-1) * rows).sum(-1), p.amax((-2, -1))


def median_filter(image: Tensor) -> Tensor:
    """By minima and maxima, since `median` over unfolded windows is far slower."""

    def ordered(a: Tensor, b: Tensor, c: Tensor) -> Tensors:
        low, high = a.minimum(b), a.maximum(b)
        return low.minimum(c), low.maximum(high.minimum(c)), high.maximum(c)

    columns = ordered(image[:, :-2], image[:, 1:-1], image[:, 2:])
    low, middle, high = ((x[..., :-2], x[..., 1:-1], x[..., 2:]) for x in columns)
    below, above = low[0].maximum(low[1]).maximum(low[2]), high[0].minimum(high[1]).minimum(high[2])
    return ordered(below, ordered(*middle)[1], above)[1]


OPS = [
    Op("mix_down", gpu=2**24, cpu=2**22, inputs=mix_inputs, peer=mix_down),
    Op(
        "spectral_shape",
        gpu=2**18,
        cpu=2**16,
        inputs=lambda make, n: (
            make.uniform(0.01, 1, n, 513),
            torch.linspace(0, 8000, 513, device=make.device),
        ),
        peer=spectral_shape,
        outliers=1e-3,
    ),
    Op("read_quality", gpu=2**21, cpu=2**19, inputs=read_inputs, peer=read_quality),
    Op(
        "reverse_complement",
        gpu=2**20,
        cpu=2**18,
        inputs=lambda make, n: (
            make.integers(0, 4, n, 250, dtype=uint8),
            make.integers(200, 251, n, dtype=int32),
        ),
        peer=reverse_complement,
    ),
    Op("coverage", gpu=2**24, cpu=2**22, inputs=coverage_inputs, peer=coverage, one_pass=False),
    Op("option_grid", gpu=2**16, cpu=2**14, inputs=option_inputs, peer=option_grid),
    Op("market_beta", gpu=12000, cpu=3000, inputs=market_inputs, peer=market_beta),
    Op("track_lengths", gpu=2**15, cpu=2**13, inputs=track_inputs, peer=track_lengths),
    Op("land_cover_change", gpu=2**14, cpu=2**12, inputs=land_inputs, peer=land_cover_change, compiles=False),
    Op("polygon_measures", gpu=2**20, cpu=2**18, inputs=polygon_inputs, peer=polygon_measures),
    Op("weigh_particles", gpu=2**24, cpu=2**22, inputs=particle_inputs, peer=weigh_particles, one_pass=False),
    Op(
        "planar_arm",
        gpu=2**23,
        cpu=2**21,
        inputs=lambda make, n: (make.uniform(-1.5, 1.5, n, 7), make.uniform(0.1, 0.5, 7)),
        peer=planar_arm,
    ),
    Op("angular_acceleration", gpu=2**23, cpu=2**21, inputs=inertia_inputs, peer=angular_acceleration),
    Op(
        "boris_push", gpu=2**23, cpu=2**21, inputs=boris_inputs, peer=boris_push, inout=(0, 1), one_pass=False
    ),
    Op(
        "morton_codes",
        gpu=2**25,
        cpu=2**23,
        inputs=lambda make, n: (make.normal(n, 3),),
        peer=morton_codes,
        one_pass=False,
    ),
    Op(
        "vorticity",
        gpu=384,
        cpu=96,
        inputs=lambda make, n: (make.normal(3, n, 256, 256), 0.1),
        peer=vorticity,
    ),
    Op("shock_tube", gpu=2**23, cpu=2**21, inputs=gas_inputs, peer=shock_tube),
    Op("sinograms", gpu=180, cpu=45, inputs=scan_inputs, peer=sinograms),
    Op("organ_surface", gpu=64, cpu=16, inputs=organ_inputs, peer=organ_surface),
    Op(
        "colour_doppler",
        gpu=8192,
        cpu=2048,
        inputs=lambda make, n: (complex_normal(make, 12, n, 512),),
        peer=colour_doppler,
        compiles=False,
        outliers=1e-4,
    ),
    Op(
        "sparse_adagrad",
        gpu=2**19,
        cpu=2**17,
        inputs=adagrad_inputs,
        peer=sparse_adagrad,
        inout=(0, 1),
        least_bytes=lambda table, history, row, gradient, rate: (
            row.nbytes + gradient.nbytes + 2 * len(row) * (table[0].nbytes + history[0].nbytes)
        ),
    ),
    Op("ranking_metrics", gpu=2**13, cpu=2**11, inputs=ranking_inputs, peer=ranking_metrics),
    Op(
        "bias_gelu_backward",
        gpu=2**14,
        cpu=2**12,
        inputs=gelu_inputs,
        peer=bias_gelu_backward,
        reference=lambda *arrays: bias_gelu_backward(*(x.float() for x in arrays)),
    ),
    Op(
        "clip_each_example",
        gpu=2**19,
        cpu=2**17,
        inputs=lambda make, n: (make.normal(256, n), math.sqrt(n)),
        peer=clip_each_example,
        one_pass=False,
    ),
    Op("advantages", gpu=2**18, cpu=2**16, inputs=rollout_inputs, peer=advantages),
    Op("decode_column", gpu=2**23, cpu=2**21, inputs=column_inputs, peer=decode_column),
    Op("asof_join", gpu=2**24, cpu=2**22, inputs=quote_inputs, peer=asof_join, one_pass=False),
    Op(
        "crop_and_flip",
        gpu=1024,
        cpu=256,
        inputs=crop_inputs,
        peer=crop_and_flip,
        least_bytes=lambda image, corner, flip, centre, spread, size: len(image) * 3 * size * size * (1 + 2),
    ),
    Op(
        "soft_keypoints",
        gpu=4096,
        cpu=1024,
        inputs=lambda make, n: (make.normal(n, 17, 64, 48, dtype=float16),),
        peer=soft_keypoints,
    ),
    Op(
        "median_filter",
        gpu=128,
        cpu=32,
        inputs=lambda make, n: (pixels(make, n, 1080, 1920),),
        peer=median_filter,
    ),
]
