"""Plots the speed of vec.exp beside NumPy's exp, and beside CuPy's and PyTorch's where they are installed."""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import vec
from matplotlib.figure import Figure


@dataclass
class Library:
    name: str
    device: str
    exp: Callable[..., Any]
    put: Callable[[np.ndarray], Any]


def libraries() -> Iterator[Library]:
    yield Library("NumPy", "cpu", np.exp, np.copy)
    has_gpu = vec.kgen.gpu_count() > 0
    if find_spec("torch"):
        torch = import_module("torch")
        device = "cuda" if has_gpu and torch.cuda.is_available() else "cpu"
        yield Library("PyTorch", device, torch.exp, lambda x: torch.tensor(x, device=device))
    if has_gpu and find_spec("cupy"):
        cupy = import_module("cupy")
        yield Library("CuPy", "cuda", cupy.exp, cupy.asarray)


def elements_a_second(exp: Callable[..., Any], library: Library, values: np.ndarray) -> float:
    """From the best of five rounds, after checking the result."""
    x, y = library.put(values), library.put(np.zeros_like(values))
    exp(x, out=y)
    np.testing.assert_allclose(
        np.asarray(vec.kgen.Array(y[-1000:], "cpu")), np.exp(values[-1000:]), rtol=1e-6
    )
    calls, rounds = min(max(10**8 // values.size, 2), 300), []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            exp(x, out=y)
        vec.kgen.synchronize(library.device)
        rounds.append(time.perf_counter() - start)
    return calls * values.size / min(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--largest", type=int, default=8, choices=range(4, 10), help="up to 10^LARGEST elements"
    )
    parser.add_argument("--output", default="exp.png")
    options = parser.parse_args()

    sizes = [10**power for power in range(4, options.largest + 1)]
    values = np.random.default_rng(0).standard_normal(sizes[-1], np.float32)
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="elements", ylabel="elements a second")
    print(f"{'billions a second':32}", *(f"{size:8.0e}" for size in sizes))
    for number, library in enumerate(libraries()):
        for name, exp, line in (
            (f"vec on {library.name}'s arrays", vec.exp, "-"),
            (library.name, library.exp, "--"),
        ):
            speeds = [elements_a_second(exp, library, values[:size]) for size in sizes]
            label = f"{name}, {library.device}"
            print(f"{label:32}", *(f"{speed / 1e9:8.2f}" for speed in speeds))
            axes.plot(sizes, speeds, line, marker="o", color=f"C{number}", label=label)
    axes.set_title("exp of float32, into an existing array")
    axes.legend()
    figure.savefig(options.output)
    print("Wrote", options.output)


if __name__ == "__main__":
    main()
