"""How to run one op of a spec: its sizes, its inputs, and the same job in PyTorch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

Tensor = Any
Function = Callable[..., Any]

# Random floats repeat after so many elements, since one CPU thread draws them more slowly than any row runs.
# It is a prime, so that no two rows or planes of an array are alike.
PERIOD = 1_000_003


class Data:
    """Makes random arrays on a device. The same calls give the same arrays."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.options = {"device": device, "generator": torch.Generator(device).manual_seed(1)}

    def repeated(self, block: Tensor, shape: tuple[int, ...]) -> Tensor:
        array = block.new_empty(math.prod(shape))
        whole, rest = divmod(len(array), len(block))
        array[: whole * len(block)].view(whole, len(block)).copy_(block)
        array[whole * len(block) :] = block[:rest]
        return array.view(shape)

    def normal(self, *shape: int, dtype: Any = torch.float32) -> Tensor:
        return self.repeated(torch.randn(min(PERIOD, math.prod(shape)), **self.options).to(dtype), shape)

    def uniform(self, low: float, high: float, *shape: int, dtype: Any = torch.float32) -> Tensor:
        unit = torch.rand(min(PERIOD, math.prod(shape)), **self.options)
        return self.repeated((low + (high - low) * unit).to(dtype), shape)

    def integers(self, low: int, high: int, *shape: int, dtype: Any = torch.int64) -> Tensor:
        """From low to high - 1. As indices they must reach the whole range, so a wide one repeats later."""
        period = PERIOD * math.ceil(4 * (high - low) / PERIOD)
        block = torch.randint(low, high, (min(period, math.prod(shape)),), dtype=dtype, **self.options)
        return self.repeated(block, shape)

    def permutation(self, n: int) -> Tensor:
        return torch.randperm(n, **self.options)

    def offsets(self, ranges: int, shortest: int, longest: int) -> Tensor:
        """The i32 starts of consecutive ranges of random lengths, and the end of the last."""
        lengths = self.integers(shortest, longest + 1, ranges)
        return torch.nn.functional.pad(lengths.cumsum(0), (1, 0)).int()


@dataclass(frozen=True)
class Op:
    """A row. Its results are what a call returns, and then the arguments that it updates."""

    name: str  # by default also that of the op, in the family's spec
    gpu: int | None  # the size that `inputs` gets on each device, or None for no row there
    cpu: int | None
    inputs: Callable[[Data, int], tuple[Any, ...]]
    peer: Function  # eager PyTorch, with the library's own function where it has one
    compiled: Function | None = None  # what torch.compile gets, if another form suits it better
    reference: Function | None = None  # what results are compared with, if the peer is too inexact
    compiles: bool = True  # False where torch.compile cannot trace the job as one graph
    inout: tuple[int, ...] = ()  # the positions of the arguments that are updated
    call: Function = lambda op, *arguments: op(*arguments)
    one_pass: bool = True  # whether one pass over memory can do the job, so that it has a target beside copy
    least_bytes: Function | None = None  # if that is not each argument and each result once
    tolerance: float = 0  # if the job is less well conditioned than its results' types suggest
    outliers: float = 0  # the share of elements that may differ, where rounding can flip a decision
    expected: Function | None = None  # (positions, *arguments) -> values, if the peer's cannot be the same
    spelling_of: str | None = None  # the row that does the same job, and whose peers' times are used
    op: str | None = None
    spec: str | None = None
    targets: tuple[float, float] = (0.95, 0.9)  # over the faster peer, on a GPU and on the CPU

    def respelt(self, name: str, **changes: Any) -> "Op":
        return replace(self, name=name, spelling_of=self.name, **changes)
