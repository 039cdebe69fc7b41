"""The ops of specs/applications.kspec in PyTorch, as its users write them. The first output is checked."""

from typing import Any

from formulas import Formula

RATE, VOLATILITY, DIFFUSION = 0.02, 0.3, 0.125


def black_scholes(torch: Any, spot: Any, strike: Any, years: Any) -> tuple[Any, Any]:
    spread = VOLATILITY * years.sqrt()
    d1 = ((spot / strike).log() + (RATE + 0.5 * VOLATILITY**2) * years) / spread
    discounted = strike * (-RATE * years).exp()
    call = spot * torch.special.ndtr(d1) - discounted * torch.special.ndtr(d1 - spread)
    return call, call - spot + discounted


def heat_step(_: Any, u: Any) -> Any:
    here = u[1:-1, 1:-1, 1:-1]
    planes = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1]
    rows = u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    columns = u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
    return here + DIFFUSION * (planes + rows + columns - 6 * here)


def resize(torch: Any, image: Any) -> Any:
    size = [length * 3 // 2 for length in image.shape[1:]]
    return torch.nn.functional.interpolate(image[None], size, mode="bilinear")[0]


def rotary(torch: Any, x: Any, cosine: Any, sine: Any) -> Any:
    first, second = x.chunk(2, -1)
    cosine, sine = cosine[:, None], sine[:, None]
    halves = first * cosine - second * sine, second * cosine + first * sine
    return torch.cat([half.to(x.dtype) for half in halves], -1)


def new_centres(torch: Any, points: Any, centres: Any, nearest: Any) -> tuple[Any, Any]:
    """A product with the membership matrix, since `index_add` would send every point to a few atomics."""
    members = (nearest[:, None] == torch.arange(len(centres), device=points.device)).to(points.dtype)
    sizes = members.sum(0)[:, None]
    return torch.where(sizes > 0, members.T @ points / sizes, centres), sizes


def k_means(torch: Any, points: Any, centres: Any) -> tuple[Any, Any]:
    """The distances, less each point's own square, are one matrix product."""
    distances = torch.addmm((centres * centres).sum(1), points, centres.T, alpha=-2)
    return new_centres(torch, points, centres, distances.argmin(1))


def fused_k_means(torch: Any, points: Any, centres: Any) -> tuple[Any, Any]:
    """For a compiler, which need not store the differences."""
    return new_centres(torch, points, centres, ((points[:, None] - centres) ** 2).sum(2).argmin(1))


APPLICATIONS: dict[str, Formula] = {
    formula.__name__: formula for formula in (black_scholes, heat_step, resize, rotary, k_means)
}
