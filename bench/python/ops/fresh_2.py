"""The ops of specs/fresh_2.kspec, in its order."""

from typing import Any

import torch
from torch import float16, float64, int16, int32, uint8
from torch.nn import functional

from .fresh_1 import Tensors, nearby, pixels, rounded, small_product
from .op import Data, Op, Tensor


def complex_normal(make: Data, *shape: int) -> Tensor:
    return torch.complex(make.normal(*shape), make.normal(*shape))


def monthly_anomaly(t: Tensor) -> Tensor:
    years = t.unflatten(0, (-1, 12))
    return (years - years.mean(0)).flatten(0, 1)


def geopotential_inputs(make: Data, n: int) -> tuple[Any, ...]:
    t, humidity = make.uniform(200, 300, 37, n, 1440), make.uniform(0, 0.02, 37, n, 1440)
    return t, humidity, make.uniform(0.02, 0.2, 37), make.uniform(0, 9000, n, 1440)


def geopotential(t: Tensor, humidity: Tensor, thickness: Tensor, surface: Tensor) -> Tensor:
    return surface + (287.05 * t * (1 + 0.61 * humidity) * thickness[:, None, None]).cumsum(0)


def eddy_flux(v: Tensor, t: Tensor) -> Tensors:
    dv, dt = v - v.mean(-1, keepdim=True), t - t.mean(-1, keepdim=True)
    return (dv * dt).mean(-1), 0.5 * (dv * dv).mean(-1)


def satellite_inputs(make: Data, n: int) -> tuple[Any, ...]:
    red, infrared = (make.integers(1, 10000, 16, n, 2048, dtype=int16).to(torch.uint16) for _ in range(2))
    return red, infrared, make.uniform(0, 1, 16, n, 2048) < 0.3


def greenest_pixel(red: Tensor, infrared: Tensor, cloudy: Tensor) -> Tensors:
    red, infrared = red.float(), infrared.float()
    return tuple(torch.where(cloudy, -2, (infrared - red) / (infrared + red)).max(0))


def flow_direction(z: Tensor) -> Tensor:
    (h, w), padded = z.shape, functional.pad(z[None], (1, 1, 1, 1), "replicate")[0]
    around = [padded[i : i + h, j : j + w] for i in range(3) for j in range(3) if (i, j) != (1, 1)]
    return torch.stack(around).min(0).indices.to(uint8)


def clipped_stack(frames: Tensor, sigmas: float) -> Tensor:
    apart = frames - frames.mean(0)
    kept = apart.abs() <= sigmas * apart.square().mean(0).sqrt()
    return (frames * kept).sum(0) / kept.sum(0)


def dedisperse(power: Tensor, delay: Tensor) -> Tensor:
    t = power.shape[-1]
    return power.gather(
        -1, ((torch.arange(t, device=power.device) + delay[:, None]) % t).expand_as(power)
    ).sum(-2)


def gain_inputs(make: Data, n: int) -> tuple[Any, ...]:
    pair = torch.triu_indices(64, 64, 1, dtype=int32, device=make.device).T.contiguous()
    return complex_normal(make, n, len(pair), 256), complex_normal(make, n, 64, 256), pair


def demodulate_fm(iq: Tensor) -> Tensor:
    (i, q), (last_i, last_q) = iq[1:].float().unbind(-1), iq[:-1].float().unbind(-1)
    return torch.atan2(q * last_i - i * last_q, i * last_i + q * last_q).view(-1, 4).mean(-1)


def dice_scores(logits: Tensor, label: Tensor) -> Tensor:
    classes = torch.arange(logits.shape[-2], device=logits.device)[:, None]
    guessed, true = logits.max(-2, keepdim=True).indices == classes, label[:, None] == classes
    return 2 * (guessed & true).sum(-1) / (guessed.sum(-1) + true.sum(-1))


def evoked_inputs(make: Data, n: int) -> tuple[Any, ...]:
    onset = 1000 * torch.arange(n, device=make.device) + make.integers(200, 300, n)
    return make.normal(64, 1000 * n), onset, 200, 700


def evoked_response(eeg: Tensor, onset: Tensor, before: int, length: int) -> Tensor:
    epochs = eeg[:, onset[:, None] + torch.arange(-before, length, device=eeg.device)]
    return (epochs[..., before:] - epochs[..., :before].mean(-1, keepdim=True)).mean(1)


def molecule_inputs(make: Data, n: int) -> tuple[Any, ...]:
    owner = torch.arange(48 * n, dtype=int32, device=make.device) // 48
    return make.uniform(0, 4, n, 3), nearby(make, owner, n).view(n, 48), 4.0


def lennard_jones(x: Tensor, neighbours: Tensor, box: float) -> Tensors:
    apart = x[:, None] - x[neighbours]
    d = apart - box * (apart / box).round()
    inverse = 1 / (d.square().sum(-1) + 0.5)
    sixth = inverse**3
    return ((24 * sixth * (2 * sixth - 1) * inverse)[..., None] * d).sum(1), 2 * (sixth * (sixth - 1)).sum()


def thermostat(v: Tensor, force: Tensor, mass: Tensor, dt: float, wanted: float) -> None:
    mass = mass[:, None]
    kicked = v + dt * force / mass
    own = kicked - (mass * kicked).sum(0) / mass.sum()
    v.copy_(own * (wanted / (mass * own * own).mean()).sqrt())


def elastic_stress(gradient: Tensor, lame: float, shear: float) -> Tensors:
    unit = torch.eye(3, dtype=gradient.dtype, device=gradient.device)
    stress = (
        shear * (gradient + gradient.mT) + lame * gradient.diagonal(0, 1, 2).sum(-1)[:, None, None] * unit
    )
    deviator = stress - stress.diagonal(0, 1, 2).mean(-1)[:, None, None] * unit
    return stress, (1.5 * deviator.square().sum((1, 2))).sqrt()


def skin_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return (
        make.normal(n, 3),
        make.integers(0, 64, n, 4, dtype=uint8),
        make.uniform(0, 0.5, n, 4),
        make.normal(64, 3, 4),
    )


def skin_vertices(rest: Tensor, bone: Tensor, weight: Tensor, pose: Tensor) -> Tensor:
    blend = (weight[..., None, None] * pose[bone.int()]).sum(1)
    return small_product(blend[..., :3], rest[..., None])[..., 0] + blend[..., 3]


def composite_rays(density: Tensor, colour: Tensor, step: float) -> Tensors:
    optical = density * step
    weight = (optical - optical.cumsum(-1)).exp() * (1 - (-optical).exp())
    distance = torch.arange(density.shape[-1], device=density.device) * step
    return (weight[..., None] * colour).sum(-2), (weight * distance).sum(-1)


def tone_map(radiance: Tensor, key: float) -> Tensor:
    red, green, blue = radiance.float().unbind(-1)
    luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    exposure = key / (luminance + 1e-4).log().mean().exp()
    return rounded(255 * (exposure * radiance.float() / (1 + exposure * luminance[..., None])).sqrt(), uint8)


def block_differences(a: Tensor, b: Tensor) -> Tensor:
    apart = torch.maximum(a, b) - torch.minimum(a, b)
    return apart.unflatten(-1, (-1, 8)).unflatten(-3, (-1, 8)).sum((-3, -1), dtype=int32).long()


def order_inputs(make: Data, n: int) -> tuple[Any, ...]:
    day, quantity = make.integers(0, 2500, n, dtype=int32), make.integers(1, 51, n, dtype=uint8)
    return day, make.uniform(0, 0.1, n), quantity, make.uniform(1, 1000, n, dtype=float64), 700, 1065


def discounted_revenue(
    day: Tensor, discount: Tensor, quantity: Tensor, price: Tensor, first: int, last: int
) -> Tensors:
    chosen = (day >= first) & (day < last) & (discount > 0.05) & (quantity < 24)
    return torch.where(chosen, price * discount, 0).sum(), chosen.sum()


def fill_forward(x: Tensor) -> Tensor:
    own = torch.where(x.isnan(), 0, torch.arange(x.shape[-1], dtype=int32, device=x.device))
    return x.gather(-1, own.cummax(-1).values.long())


def session_inputs(make: Data, n: int) -> tuple[Any, ...]:
    return (make.uniform(0, 1, n) < 0.01).cumsum(0, dtype=int32), make.integers(0, 2000, n).cumsum(0), 1800


def number_sessions(user: Tensor, time: Tensor, gap: int) -> Tensor:
    return functional.pad((user[1:] != user[:-1]) | (time.diff() > gap), (1, 0)).cumsum(0)


def count_words(text: Tensor) -> Tensors:
    space = (text == 32) | (text == 10)
    words = (~space[1:] & space[:-1]).count_nonzero() + ~space[0]
    return (text == 10).count_nonzero(), words, torch.where((text >= 65) & (text <= 90), text + 32, text)


def factorisation_machine(table: Tensor, feature: Tensor) -> Tensor:
    rows = functional.embedding(feature, table)
    return 0.5 * (rows.sum(1).square().sum(-1) - rows.square().sum((1, 2)))


def logistic_gradient(x: Tensor, label: Tensor, w: Tensor) -> Tensors:
    z = x @ w
    return (z.sigmoid() - label) @ x / len(x), functional.binary_cross_entropy_with_logits(z, label)


def sinkhorn_step(cost: Tensor, g: Tensor, eps: float) -> Tensors:
    f = -eps * ((g - cost) / eps).logsumexp(1)
    return f, -eps * ((f[:, None] - cost) / eps).logsumexp(0)


def decode_boxes(raw: Tensor, anchor: Tensor) -> Tensors:
    centre = anchor[:, :2] + raw[..., :2] * anchor[:, 2:]
    half = 0.5 * anchor[:, 2:] * raw[..., 2:4].exp()
    best, label = raw[..., 4:].max(-1)
    return torch.cat([centre - half, centre + half], -1), best.sigmoid(), label


OPS = [
    Op(
        "monthly_anomaly",
        gpu=40,
        cpu=10,
        inputs=lambda make, n: (make.normal(12 * n, 361, 720),),
        peer=monthly_anomaly,
    ),
    Op("geopotential", gpu=1442, cpu=361, inputs=geopotential_inputs, peer=geopotential),
    Op(
        "eddy_flux",
        gpu=2**16,
        cpu=2**14,
        inputs=lambda make, n: (make.normal(n, 1440), make.normal(n, 1440)),
        peer=eddy_flux,
    ),
    Op("greenest_pixel", gpu=4096, cpu=1024, inputs=satellite_inputs, peer=greenest_pixel, outliers=1e-5),
    Op(
        "flow_direction",
        gpu=8192,
        cpu=2048,
        inputs=lambda make, n: (make.normal(n, 8192),),
        peer=flow_direction,
    ),
    Op(
        "clipped_stack",
        gpu=4096,
        cpu=1024,
        inputs=lambda make, n: (make.normal(24, n, 2048), 2.0),
        peer=clipped_stack,
        outliers=1e-4,
    ),
    Op(
        "dedisperse",
        gpu=32,
        cpu=8,
        inputs=lambda make, n: (make.uniform(0, 1, n, 256, 16384), make.integers(0, 4000, 256)),
        peer=dedisperse,
    ),
    Op(
        "apply_gains",
        gpu=96,
        cpu=24,
        inputs=gain_inputs,
        peer=lambda seen, gain, pair: seen * gain[:, pair[:, 0]] * gain[:, pair[:, 1]].conj(),
        compiles=False,
    ),
    Op(
        "demodulate_fm",
        gpu=2**25,
        cpu=2**23,
        inputs=lambda make, n: (make.integers(-2000, 2000, 4 * n + 1, 2, dtype=int16),),
        peer=demodulate_fm,
        outliers=1e-4,
    ),
    Op(
        "combine_coils",
        gpu=48,
        cpu=12,
        inputs=lambda make, n: (complex_normal(make, n, 16, 320, 320), complex_normal(make, 16, 320, 320)),
        peer=lambda images, maps: (maps.conj() * images).sum(-3) / maps.abs().square().sum(0),
        compiles=False,
    ),
    Op(
        "dice_scores",
        gpu=16,
        cpu=4,
        inputs=lambda make, n: (make.normal(n, 5, 128**3), make.integers(0, 5, n, 128**3, dtype=uint8)),
        peer=dice_scores,
    ),
    Op(
        "projections",
        gpu=1024,
        cpu=256,
        inputs=lambda make, n: (make.integers(-1000, 30000, n, 512, 512, dtype=int16),),
        peer=lambda volume: (volume.amax(0), volume.amax(1), volume.amax(2)),
    ),
    Op(
        "evoked_response",
        gpu=2400,
        cpu=600,
        inputs=evoked_inputs,
        peer=evoked_response,
        least_bytes=lambda eeg, onset, before, length: 4 * len(eeg) * len(onset) * (before + length),
    ),
    Op(
        "lennard_jones",
        gpu=2**21,
        cpu=2**18,
        inputs=molecule_inputs,
        peer=lennard_jones,
        one_pass=False,
        outliers=1e-4,
    ),
    Op(
        "thermostat",
        gpu=2**24,
        cpu=2**22,
        inputs=lambda make, n: (make.normal(n, 3), make.normal(n, 3), make.uniform(1, 16, n), 0.1, 2.0),
        peer=thermostat,
        inout=(0,),
        one_pass=False,
    ),
    Op(
        "elastic_stress",
        gpu=2**22,
        cpu=2**20,
        inputs=lambda make, n: (make.normal(n, 3, 3, dtype=float64), 1.5, 0.8),
        peer=elastic_stress,
    ),
    Op(
        "apply_gate",
        gpu=2**14,
        cpu=2**12,
        inputs=lambda make, n: (complex_normal(make, 4096 * n), complex_normal(make, 2, 2), 2048),
        peer=lambda state, gate, step: (gate @ state.view(-1, 2, step)).flatten(),
        compiles=False,
    ),
    Op("skin_vertices", gpu=2**23, cpu=2**21, inputs=skin_inputs, peer=skin_vertices),
    Op(
        "composite_rays",
        gpu=2**18,
        cpu=2**16,
        inputs=lambda make, n: (make.uniform(0, 2, n, 192), make.uniform(0, 1, n, 192, 3), 0.02),
        peer=composite_rays,
    ),
    Op(
        "tone_map",
        gpu=8640,
        cpu=2160,
        inputs=lambda make, n: (make.uniform(0, 8, n, 7680, 3, dtype=float16), 0.18),
        peer=tone_map,
        tolerance=1,
        one_pass=False,
    ),
    Op(
        "block_differences",
        gpu=128,
        cpu=32,
        inputs=lambda make, n: (pixels(make, n, 1080, 1920), pixels(make, n, 1080, 1920)),
        peer=block_differences,
    ),
    Op("discounted_revenue", gpu=2**25, cpu=2**23, inputs=order_inputs, peer=discounted_revenue),
    Op(
        "fill_forward",
        gpu=2**14,
        cpu=2**12,
        inputs=lambda make, n: (make.uniform(-0.2, 1, n, 5000).sqrt(),),
        peer=fill_forward,
    ),
    Op("number_sessions", gpu=2**25, cpu=2**23, inputs=session_inputs, peer=number_sessions),
    Op(
        "count_words",
        gpu=2**28,
        cpu=2**26,
        inputs=lambda make, n: (make.integers(10, 123, n, dtype=uint8),),
        peer=count_words,
    ),
    Op(
        "factorisation_machine",
        gpu=2**18,
        cpu=2**16,
        inputs=lambda make, n: (make.normal(16 * n, 32), make.integers(0, 16 * n, n, 26, dtype=int32)),
        peer=factorisation_machine,
        one_pass=False,
        least_bytes=lambda table, feature: (
            feature.nbytes + min(table.nbytes, feature.numel() * table[0].nbytes)
        ),
    ),
    Op(
        "logistic_gradient",
        gpu=2**21,
        cpu=2**19,
        inputs=lambda make, n: (
            make.normal(n, 100),
            make.uniform(0, 1, n).round(),
            make.uniform(-0.2, 0.2, 100),
        ),
        peer=logistic_gradient,
        reference=lambda *arrays: tuple(x.float() for x in logistic_gradient(*(x.double() for x in arrays))),
    ),
    Op(
        "sinkhorn_step",
        gpu=16384,
        cpu=4096,
        inputs=lambda make, n: (make.uniform(0, 1, n, 8192), make.uniform(0, 0.1, 8192), 0.05),
        peer=sinkhorn_step,
        one_pass=False,
    ),
    Op(
        "pixel_shuffle",
        gpu=8,
        cpu=2,
        inputs=lambda make, n: (make.normal(n, 256, 270, 480, dtype=float16), 2),
        peer=lambda x, r: functional.pixel_shuffle(x, r),
    ),
    Op(
        "decode_boxes",
        gpu=256,
        cpu=64,
        inputs=lambda make, n: (make.normal(n, 8400, 84), make.uniform(1, 640, 8400, 4)),
        peer=decode_boxes,
    ),
]
