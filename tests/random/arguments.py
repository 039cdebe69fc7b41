"""Arguments that suit their purpose, which a parameter's name tells. Random ones would mostly be refused.

| Name | Holds |
|---|---|
| `..._below_n` | Indices into an axis of length n |
| `..._once_n` | Such indices, no two the same in a row, and -1 where they run out |
| `..._upto_n` | Offsets that rise from 0 to at most n |
| `groups`, `stride`, `pad`, `window`, `shift`, with any suffix | A small integer, or at times an absurd one |
| `side`, with any digits | A length that suits the tiles of a contraction |
"""

import random
import re

import numpy as np
from elements import Array

SETTINGS = {
    "groups": [1, 2, 2, 2, 3, 3, 4, 4, 5, 8],
    "stride": [1, 1, 1, 2, 2, 2, 3, 4, 5],
    "pad": [0, 0, 1, 1, 1, 2, 3, 6],
    "window": [1, 2, 2, 3, 3, 3, 4, 5, 7, 17],
    "shift": [0, 1, 1, 2, 3, 4, 5, 7, -1, -2],
}
SIDES = [12, 17, 24, 32, 33, 40, 67]
INDICES = re.compile(r"_(below|once|upto)_(\w+)$")


def is_setting(name: str) -> bool:
    return name.rstrip("0123456789") in SETTINGS


def is_side(name: str) -> bool:
    return name.rstrip("0123456789") == "side"


def setting(name: str, is_wide: bool, dice: random.Random) -> int:
    stem = name.rstrip("0123456789")
    huge = [2**31 - 1, 2**32 + 1, *[2**32 - 3, 2**63 - 2] * 4 * (stem == "shift")]
    return dice.choice([0, 0, -1, -2, *huge * is_wide] if dice.random() < 0.1 else SETTINGS[stem])


def indices(
    name: str, shape: tuple[int, ...], lengths: dict[str, int], strays: bool, dice: np.random.Generator
) -> Array:
    """With `strays`, a few are just out of range."""
    kind, axis = INDICES.findall(name)[0]
    length = int(axis) if axis.isdigit() else lengths.get(axis, 5)  # the op may lack that length
    if kind == "once":
        pool = np.arange(max(length, shape[-1]))
        rows = dice.permuted(np.broadcast_to(pool, (*shape[:-1], len(pool))), axis=-1)[..., : shape[-1]]
        result = np.where(rows < length, rows, -1)
    elif kind == "upto":
        result = np.sort(dice.integers(0, max(length, 0) + 1, shape), axis=-1)
    else:
        result = dice.integers(0, max(length, 1), shape)
    return np.where(dice.random(shape) < 0.1 * strays, dice.choice([-1, length, length + 1], shape), result)
