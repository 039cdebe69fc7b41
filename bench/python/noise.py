"""The inputs of kgen_bench, made again by any array library."""

import math
from typing import Any


def as_signed(word: int) -> int:
    return (word + 2**63) % 2**64 - 2**63


def shifted(z: Any, bits: int) -> Any:
    """A logical shift of signed words, since PyTorch has no unsigned 64-bit arithmetic."""
    return (z >> bits) & ((1 << (64 - bits)) - 1)


def random_bits(seed: int, positions: Any) -> Any:
    """53 bits for each int64 position, as in specs/noise.h."""
    z = (positions + (seed << 32)) * as_signed(0x9E3779B97F4A7C15)
    z = (z ^ shifted(z, 30)) * as_signed(0xBF58476D1CE4E5B9)
    z = (z ^ shifted(z, 27)) * as_signed(0x94D049BB133111EB)
    return shifted(z, 11)


def make_input(library: Any, seed: int, described: dict[str, Any], chunk: int) -> Any:
    size = math.prod(described["shape"])
    flat = library.empty(size, described["dtype"])
    for start in range(0, size, chunk):
        stop = min(size, start + chunk)
        unit = library.as_f64(random_bits(seed, library.arange(start, stop))) * 2.0**-53
        flat[start:stop] = described["low"] + described["span"] * unit
    return flat.reshape(described["shape"])
