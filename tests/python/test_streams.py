"""Frameworks' streams, on the simulated GPU, where a missing order always gives a wrong result.

Stand-ins take the places of CuPy and of a PyTorch without DLPack's exchange table. The real ones are
in test_gpu.py.
"""

import contextlib
import ctypes
import sys
import unittest
from types import SimpleNamespace
from typing import Any, ClassVar

import corners
import numpy as np
from support import DEVICE, assert_same, floats, plain_tensor

tools = corners.kgen
X = floats(1, -1, 2, -2, 3, -3)


class StandIn:
    """An f32 array on the GPU. `layout` is the same view of a host array, whose elements do not matter."""

    current: ClassVar[Any] = None

    def __init__(self, memory: Any, layout: np.ndarray) -> None:
        self.memory, self.layout = memory, layout

    @classmethod
    def empty(cls, shape: tuple[int, ...], *_: object, **__: object) -> "StandIn":
        host = np.zeros(int(np.prod(shape)), np.float32)
        return cls(tools.Array(host, DEVICE), host.reshape(shape))

    @classmethod
    def queued(cls, values: np.ndarray) -> "StandIn":
        """Gets the values through work on the current stream, which has not run yet."""
        result = cls.empty(values.shape)
        result.overwrite(values)
        return result

    def overwrite(self, values: np.ndarray) -> None:
        corners.kgen_(tools.Array(-values.ravel(), DEVICE), out=self.memory, stream=self.current)

    def offset(self) -> int:
        assert self.layout.base is not None
        return int(self.layout.ctypes.data - self.layout.base.ctypes.data)

    def read(self) -> np.ndarray:
        """Waits for the current stream, and for no other."""
        host = np.asarray(tools.Array(self.memory, "cpu", stream=self.current))
        return np.ndarray(self.layout.shape, np.float32, host, self.offset(), self.layout.strides)

    def __getitem__(self, part: Any) -> "StandIn":
        return type(self)(self.memory, self.layout[part])

    def transpose(self, axes: tuple[int, ...]) -> "StandIn":
        return type(self)(self.memory, self.layout.transpose(axes))

    def __dlpack__(self) -> object:
        capsule = self.memory.__dlpack__(stream=-1)
        tensor, numbers = plain_tensor(capsule), ctypes.c_int64 * self.layout.ndim
        self.shown = numbers(*self.layout.shape), numbers(*(s // 4 for s in self.layout.strides))
        tensor.shape, tensor.strides = self.shown
        tensor.ndim, tensor.byte_offset = self.layout.ndim, self.offset()
        return capsule


class CupyArray(StandIn):
    dtype = np.dtype(np.float32)
    shape = property(lambda self: self.layout.shape)
    strides = property(lambda self: self.layout.strides)

    @property
    def data(self) -> SimpleNamespace:
        capsule = self.memory.__dlpack__(stream=-1)
        return SimpleNamespace(ptr=(plain_tensor(capsule).data or 0) + self.offset(), device_id=0)


class TorchTensor(StandIn):
    requires_grad = False

    def is_neg(self) -> bool:
        return False

    def untyped_storage(self) -> SimpleNamespace:
        return SimpleNamespace(nbytes=lambda: 4 * len(self.memory))

    def storage_offset(self) -> int:
        return self.offset() // 4


TORCH_STREAMS: set[object] = set()  # which PyTorch never destroys


def torch_stream(_: int) -> SimpleNamespace:
    TORCH_STREAMS.add(TorchTensor.current)
    return SimpleNamespace(cuda_stream=TorchTensor.current.ptr)


MODULES: dict[str, Any] = {
    "cupy": SimpleNamespace(ndarray=CupyArray, empty=CupyArray.empty),
    "cupy.cuda": SimpleNamespace(
        Device=contextlib.nullcontext, get_current_stream=lambda _: CupyArray.current
    ),
    "torch": SimpleNamespace(
        Tensor=TorchTensor,
        empty_strided=TorchTensor.empty,
        float32=None,
        device=str,
        cuda=SimpleNamespace(current_stream=torch_stream),
    ),
    "torch._C": SimpleNamespace(
        _is_tracing=bool, _len_torch_dispatch_stack=int, _is_torch_function_mode_enabled=bool
    ),
    "torch.autograd.forward_ad": SimpleNamespace(_current_level=-1),
    "torch.autograd.graph": SimpleNamespace(increment_version=lambda _: None),
    "torch.utils.dlpack": SimpleNamespace(to_dlpack=TorchTensor.__dlpack__),
}


def setUpModule() -> None:
    sys.modules.update(MODULES)


class CupyStreams(unittest.TestCase):
    kind: type[StandIn] = CupyArray

    def setUp(self) -> None:
        CupyArray.current, TorchTensor.current = tools.Stream(), tools.Stream()

    def test_work_goes_on_the_current_stream(self) -> None:
        y = corners.kgen_(self.kind.queued(X))
        assert type(y) is self.kind
        assert_same(y.read(), -X)

    def test_a_named_stream_runs_between_the_frameworks_own_work(self) -> None:
        x, side = self.kind.queued(X), tools.Stream()
        y = corners.kgen_(x, stream=side)
        x.overwrite(0 * X)
        assert_same(x.read(), 0 * X)
        assert_same(y.read(), -X)

    def test_two_frameworks_meet(self) -> None:
        out = (TorchTensor if self.kind is CupyArray else CupyArray).queued(X)
        assert corners.kgen_(self.kind.queued(X), out=out) is out
        assert_same(out.read(), -X)

    def test_counted_results(self) -> None:
        assert_same(corners.positive(self.kind.queued(X)).read(), floats(1, 2, 3))
        kept = corners.positive(self.kind.queued(X), keep_count=True)
        self.kind.current = tools.Stream()
        assert_same(corners.total(kept).read(), np.array(6, np.float32))
        assert_same(corners.kgen_(kept).read(), floats(-1, -2, -3))

    def test_a_short_result_is_copied_out_of_its_capacity(self) -> None:
        x = np.concatenate([X, np.zeros(2000, np.float32)])
        y = corners.positive(self.kind.queued(x), stream=tools.Stream())
        assert len(y.memory) == 3
        assert_same(y.read(), floats(1, 2, 3))


class TorchStreams(CupyStreams):
    kind = TorchTensor


class CupyLayouts(unittest.TestCase):
    def test_negative_strides_and_the_order_of_axes(self) -> None:
        CupyArray.current = tools.Stream()
        x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
        y = corners.kgen_(CupyArray.queued(x)[:, ::-1].transpose((2, 0, 1)))
        assert y.layout.strides == x.transpose(2, 0, 1).strides
        assert_same(y.read(), -x[:, ::-1].transpose(2, 0, 1))

    def test_strides_must_be_whole_elements(self) -> None:
        x = CupyArray.empty((6,))
        x.layout = np.ndarray((3,), np.float32, x.layout.base, strides=(6,))
        with self.assertRaisesRegex(ValueError, "x has a stride of 6 bytes, which is no whole number of f32"):
            corners.kgen_(x)
