"""`uniform` and `normal`, from the Philox paper and docs/reference/accuracy.md."""

import numpy as np
from elements import FRACTION_BITS, Array, Type, computed

LOW = np.uint64(0xFFFFFFFF)


def block(seeds: Array, places: Array, stream: int) -> tuple[Array, Array]:
    """The two halves of a Philox4x32-10 block, each with its first word leading."""
    seeds, places = np.broadcast_arrays(seeds, places)
    key0, key1 = seeds & LOW, seeds >> 32
    a, b, c, d = places & LOW, places >> 32, np.full_like(places, stream), np.zeros_like(places)
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ key0, second & LOW, first >> 32 ^ d ^ key1, first & LOW
        key0, key1 = key0 + 0x9E3779B9 & LOW, key1 + 0xBB67AE85 & LOW
    return a << 32 | b, c << 32 | d


def fraction(t: Type, bits: Array) -> Array:
    digits = FRACTION_BITS[t] + 1
    return np.ldexp((bits >> 64 - digits).astype(computed(t)), -digits)


def uniform(t: Type, seeds: Array, places: Array) -> Array:
    return fraction(t, block(seeds, places, 0)[0])


def normal(t: Type, seeds: Array, places: Array) -> tuple[Array, Array]:
    """Box and Muller's transform, and its error. The bits below a fraction's last are left open."""
    height, turns = (fraction(t, half).astype(np.longdouble) for half in block(seeds, places, 1))
    epsilon = 2.0 ** -FRACTION_BITS[t]
    height = height + epsilon / 4
    radius = np.sqrt(-2 * np.log(height))
    result = radius * np.cos(2 * np.pi * turns)
    return result.astype(computed(t)), epsilon * (8 * radius + 2 / (height * radius))
