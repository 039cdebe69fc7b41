"""The ops of specs/spellings.kspec. Each gets the inputs of the op that it respells, or views of them."""

from typing import Any

from torch.nn import functional

from .op import Tensor
from .samples import ADD_RMS_NORM, CROSS_ENTROPY, GROUP_NORM, MAX_POOL, SWIGLU


def on_groups(op: Any, x: Tensor, gamma: Tensor, beta: Tensor, groups: int, eps: float) -> Tensor:
    grouped = x.flatten(2).unflatten(1, (groups, -1))
    return op(grouped, gamma.view(groups, -1), beta.view(groups, -1), eps).view(x.shape)


def add_rms_norm_outputs(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = x + residual
    return functional.rms_norm(total, w.shape, w, eps), total


OPS = [
    GROUP_NORM.respelt("group_norm_view", call=on_groups),
    GROUP_NORM.respelt("group_norm_rows", call=on_groups),
    MAX_POOL.respelt("max_pool_literal", call=lambda op, x, *window: op(x)),
    SWIGLU.respelt("swiglu_halves", call=lambda op, x: op(*x.chunk(2, -1))),
    ADD_RMS_NORM.respelt("add_rms_norm_swapped"),
    ADD_RMS_NORM.respelt("add_rms_norm_outputs", inout=(), peer=add_rms_norm_outputs),
    ADD_RMS_NORM.respelt("add_rms_norm_fn"),
    CROSS_ENTROPY.respelt("cross_entropy_masked"),
    CROSS_ENTROPY.respelt("cross_entropy_fn"),
]
