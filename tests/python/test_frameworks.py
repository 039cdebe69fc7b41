"""PyTorch, CuPy and JAX, each where it is installed, on the device under test."""

import os
import unittest
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import corners
import numpy as np
from samples import basics, lidar
from support import BOX, DEVICE, OnlyCudaArray, OnlyDLPack, assert_same, cloud, floats, run_python

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
X = floats(1, -1, 2, -2, 3, -3)


class Framework(unittest.TestCase):
    """What holds for each library whose inputs give results of its own kind."""

    framework: Any

    def put(self, array: np.ndarray) -> Any:
        raise NotImplementedError

    def get(self, array: Any) -> np.ndarray:
        raise NotImplementedError

    def strides(self, array: Any) -> tuple[int, ...]:
        raise NotImplementedError

    def bytes_held(self, array: Any) -> int:
        raise NotImplementedError

    def check(self, result: Any, wanted: np.ndarray) -> None:
        model = self.put(X)
        assert (type(result), result.device) == (type(model), model.device)
        assert_same(self.get(result), wanted)

    def test_results_are_its_own(self) -> None:
        for dtype in np.float32, np.float64, np.complex64, np.complex128:
            self.check(basics.axpy(2, self.put(X.astype(dtype)), 1), (2 * X + 1).astype(dtype))
        self.check(basics.frexp(self.put(X))[1], np.frexp(X)[1])
        self.check(corners.total(self.put(abs(X))), np.array(12, np.float32))
        self.check(corners.kgen_(self.put(floats())), floats())

    def test_out_is_written_in_place(self) -> None:
        whole = self.put(np.zeros((6, 2), np.float32))
        column = whole[:, 1]
        assert corners.kgen_(self.put(X), out=column) is column
        self.check(whole, np.stack([0 * X, -X], axis=1))

    def test_strides_and_the_order_of_axes(self) -> None:
        x = np.arange(48, dtype=np.float32).reshape(2, 3, 8)
        y = corners.kgen_(self.framework.moveaxis(self.put(x)[:, :, 1::2], 2, 0))
        self.check(y, -np.moveaxis(x[:, :, 1::2], 2, 0))
        assert self.strides(y) == (1, 12, 4)

    def test_a_short_result_holds_little_memory(self) -> None:
        kept = corners.positive(self.put(np.concatenate([X, np.zeros(100_000, np.float32)])))
        self.check(kept, floats(1, 2, 3))
        assert self.bytes_held(kept) <= 512
        self.check(corners.positive(self.put(np.zeros(100_000, np.float32))), floats())
        records = np.zeros(10_000, corners.Tight)
        records[7] = 1, 0.5
        shown = records.view(np.uint8).reshape(-1, 5)
        self.check(corners.tagged(self.put(shown)), shown[7:8])

    def test_named_types_and_devices(self) -> None:
        x = self.put(X)
        self.check(basics.convert(x, dtype=self.framework.float16), X.astype(np.float16))
        self.check(corners.ramp(3, 2, dtype=x.dtype, like=x), floats(0, 2, 4))
        assert corners.ramp(3, 2, dtype="f32", device=x.device).device == DEVICE

    def test_counted_results(self) -> None:
        x = self.put(X)
        self.check(corners.positive(x), floats(1, 2, 3))
        self.check(corners.positive(x, out=self.put(0 * X)), floats(1, 2, 3))
        kept = corners.positive(x, keep_count=True)
        self.check(basics.axpy(2, kept, 1), floats(3, 5, 7))
        self.check(self.framework.from_dlpack(kept), floats(1, 2, 3))
        self.check(self.framework.from_dlpack(kept.count), np.array(3))

    def test_structs_are_bytes(self) -> None:
        points, inside = cloud(lidar.Point, 300)
        kept = lidar.crop(self.put(points.view(np.uint8).reshape(-1, 16)), BOX)
        self.check(kept, inside.view(np.uint8).reshape(-1, 16))

    def test_lack_of_memory(self) -> None:
        with self.assertRaisesRegex(MemoryError, "corners_ramp: y cannot be allocated: "):
            corners.ramp(2**50, 1, dtype="f32", like=self.put(X))


class PyTorch(Framework):
    @classmethod
    def setUpClass(cls) -> None:
        if not find_spec("torch"):
            raise unittest.SkipTest("PyTorch is not installed")
        cls.framework = import_module("torch")

    def put(self, array: np.ndarray) -> Any:
        return self.framework.tensor(array, device=DEVICE)

    def get(self, array: Any) -> np.ndarray:
        return np.asarray(array.cpu())

    def strides(self, array: Any) -> tuple[int, ...]:
        return tuple(array.stride())

    def bytes_held(self, array: Any) -> int:
        return int(array.untyped_storage().nbytes())

    def test_bf16(self) -> None:
        x = self.put(X / 3)
        assert self.framework.equal(corners.narrow(x), x.bfloat16())

    def test_gradients_are_never_dropped_silently(self) -> None:
        weights = self.framework.nn.Parameter(self.put(X))
        with self.assertRaisesRegex(ValueError, "x requires a gradient"):
            corners.kgen_(weights)
        with self.assertRaisesRegex(ValueError, "out_ requires a gradient"):
            corners.lambda_(self.put(X), weights[0], 1)
        with self.framework.no_grad():
            corners.kgen_(weights, out=weights)
        self.check(weights.detach(), -X)

    def test_tensors_that_mean_more_than_their_memory(self) -> None:
        lazy = self.put(X * np.complex64(1j)).conj()
        with self.assertRaisesRegex(ValueError, "x is conjugated lazily"):
            basics.axpy(1, lazy, 0)
        with self.assertRaisesRegex(ValueError, "x is negated lazily"):
            corners.kgen_(lazy.imag)
        for tensor in self.put(X).to_sparse(), self.framework.empty(3, device="meta"):
            with self.assertRaisesRegex(TypeError, "x cannot be shared: "):
                corners.kgen_(tensor)

    @unittest.skipIf(DEVICE != "cpu", "the CPU's run covers it")
    def test_a_version_without_the_exchange_table(self) -> None:
        code = """
import corners, torch
torch.Tensor.__dlpack_c_exchange_api__ = None
x = torch.arange(4.0)[1::2]
print(corners.kgen_(x), corners.kgen_(x, out=x)._version)
x.untyped_storage().resize_(0)
try:
    corners.kgen_(x)
except ValueError as error:
    print(error)"""
        assert run_python(code).splitlines() == [
            "tensor([-1., -3.]) 1",
            "corners_kgen: x needs 16 bytes of storage, but has 0",
        ]


class CuPy(Framework):
    @classmethod
    def setUpClass(cls) -> None:
        if DEVICE == "cpu" or not find_spec("cupy"):
            raise unittest.SkipTest("CuPy is not installed, or the device is the CPU")
        cls.framework = import_module("cupy")

    def put(self, array: np.ndarray) -> Any:
        return self.framework.asarray(array)

    def get(self, array: Any) -> np.ndarray:
        return np.asarray(array.get())

    def strides(self, array: Any) -> tuple[int, ...]:
        return tuple(stride // array.itemsize for stride in array.strides)

    def bytes_held(self, array: Any) -> int:
        return int(array.data.mem.size)

    def test_strides_must_be_whole_elements(self) -> None:
        x = self.framework.ndarray((3,), np.float32, self.put(X).data, strides=(6,))
        with self.assertRaisesRegex(ValueError, "x has a stride of 6 bytes"):
            corners.kgen_(x)

    def test_managed_memory(self) -> None:
        x = self.framework.ndarray(X.shape, X.dtype, self.framework.cuda.malloc_managed(X.nbytes))
        x.set(X)
        self.check(corners.kgen_(x), -X)
        for hidden in OnlyDLPack(x), OnlyCudaArray(x):
            self.check(self.framework.from_dlpack(corners.kgen_(hidden)), -X)

    def test_negative_strides(self) -> None:
        self.check(corners.kgen_(self.put(X)[::-2]), -X[::-2])


del Framework  # or it would be collected as a test


@unittest.skipUnless(find_spec("jax"), "JAX is not installed")
class Jax(unittest.TestCase):
    def setUp(self) -> None:
        self.jax = import_module("jax")
        self.x = self.jax.device_put(X, self.jax.devices("cpu" if DEVICE == "cpu" else "gpu")[0])

    def test_arrays_go_in_and_results_come_back(self) -> None:
        y = corners.kgen_(self.x)
        assert (type(y), y.device) == (corners.kgen.Array, DEVICE)
        assert_same(np.asarray(self.jax.numpy.from_dlpack(y)), -X)

    def test_arrays_are_never_written(self) -> None:
        with self.assertRaisesRegex(ValueError, "y is read-only"):
            corners.kgen_(self.x, out=self.x)

    def test_its_bf16_is_numpys_too(self) -> None:
        halves = corners.narrow(X / 3)
        assert_same(halves, (X / 3).astype(self.jax.numpy.bfloat16))
        assert corners.kgen.Array(halves).dtype == "bf16"
