"""Times small calls from Python beside each library's own exp: call_costs.py FOLDER_OF_THE_EXTENSION_vec

It prints a Markdown table, and fails only if a result is wrong.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

CALLS, ROUNDS = 2000, 21


@dataclass
class Peer:
    name: str
    device: str
    size: int
    exp: Callable[..., Any]
    put: Callable[[np.ndarray], Any]
    # The maximum ratio of kgen's time to the peer's, with out= and without.
    targets: tuple[float | None, float | None] = (None, None)


def peers(has_gpu: bool) -> Iterator[Peer]:
    yield Peer("NumPy", "cpu", 16, np.exp, np.copy, (1.5, 1.5))
    if find_spec("torch"):
        torch = import_module("torch")
        yield Peer("PyTorch", "cpu", 16, torch.exp, torch.tensor)
        if has_gpu and torch.cuda.is_available():
            yield Peer(
                "PyTorch", "cuda", 1024, torch.exp, lambda x: torch.tensor(x, device="cuda"), (1, None)
            )
    if has_gpu and find_spec("cupy"):
        cupy = import_module("cupy")
        yield Peer("CuPy", "cuda", 1024, cupy.exp, cupy.asarray)


def one_round(exp: Callable[..., Any], x: Any, out: Any, wait: Callable[[], None]) -> float:
    start = time.perf_counter()
    if out is None:
        for _ in range(CALLS):
            exp(x)
    else:
        for _ in range(CALLS):
            exp(x, out=out)
    wait()
    return (time.perf_counter() - start) / CALLS


def compare(vec: Any, peer: Peer, with_out: bool) -> list[float]:
    """The median seconds of kgen's call and of the peer's, which take turns."""
    values = np.linspace(-3, 3, peer.size, dtype=np.float32)
    x, out = peer.put(values), peer.put(0 * values) if with_out else None
    result = np.asarray(vec.kgen.Array(vec.exp(x, out=out), "cpu"))
    np.testing.assert_allclose(result, np.exp(values.astype(np.float64)), rtol=1e-6)
    rounds = [
        [one_round(exp, x, out, lambda: vec.kgen.synchronize(peer.device)) for exp in (vec.exp, peer.exp)]
        for _ in range(ROUNDS)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    vec = import_module("vec")
    print("| Arrays | Call | kgen | Its own `exp` | Time over its own | Target |\n|---|---|--:|--:|--:|---|")
    for peer in peers(vec.kgen.gpu_count() > 0):
        for with_out, target in zip((True, False), peer.targets, strict=True):
            ours, theirs = compare(vec, peer, with_out)
            verdict = f"{target}{'' if ours <= target * theirs else ', MISSED'}" if target else ""
            cells = [
                f"{peer.name}, {peer.size} f32, {peer.device}",
                "`exp(x, out=y)`" if with_out else "`exp(x)`",
            ]
            cells += [f"{ours * 1e6:.2f} µs", f"{theirs * 1e6:.2f} µs", f"{ours / theirs:.2f}", verdict]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(sys.argv[1])
