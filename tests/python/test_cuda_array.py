"""__cuda_array_interface__ in both directions, on a GPU that is real or simulated."""

import ctypes
import unittest
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import corners
import numpy as np
from support import DEVICE, OnlyCudaArray, assert_same, floats

tools = corners.kgen
X = floats(1, -1, 2, -2, 3, -3)
RECORDS = np.array([(1, 0.5), (0, 1), (2, 1.5)], corners.Tight)


def upload(array: np.ndarray) -> Any:
    return tools.Array(array, DEVICE)


def download(array: Any) -> np.ndarray:
    return np.asarray(tools.Array(array, "cpu"))


def address(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


class Consuming(unittest.TestCase):
    def test_inputs_and_outputs(self) -> None:
        out = OnlyCudaArray(upload(0 * X))
        assert corners.kgen_(OnlyCudaArray(upload(X)), out=out) is out
        assert_same(download(out), -X)
        assert corners.kgen_(out).device == DEVICE

    def test_types_are_spelled_as_in_numpy(self) -> None:
        for letter in "?bhilBHILefdFD":
            x = np.arange(3).astype(letter)
            assert upload(x).__cuda_array_interface__["typestr"] == x.dtype.str
            assert_same(download(OnlyCudaArray(upload(x), typestr=x.dtype.str)), x)

    def test_layouts(self) -> None:
        x = upload(X)
        for entries, wanted in (
            ({"shape": (2, 3)}, X.reshape(2, 3)),
            ({"shape": (np.int64(3), 2), "strides": (4, 12), "version": 2}, X.reshape(2, 3).T),
            ({"shape": (3,), "strides": (-8,), "data": (address(x) + 20, True)}, X[::-2]),
            ({"shape": ()}, np.array(X[0])),
            ({"shape": (0, 3), "data": (0, False)}, np.zeros((0, 3), np.float32)),
        ):
            assert_same(download(corners.add(OnlyCudaArray(x, **entries), 0)), wanted)

    def test_structs_are_bytes_or_have_a_dtype(self) -> None:
        records = upload(RECORDS)
        for shown in OnlyCudaArray(records), OnlyCudaArray(records, RECORDS.dtype, typestr="|V5", shape=(3,)):
            assert_same(download(corners.tagged(shown)), RECORDS[::2])

    def test_the_work_follows_the_producers_stream(self) -> None:
        x, producer = upload(0 * X), tools.Stream()
        shown = OnlyCudaArray(x, stream=producer.ptr)
        corners.kgen_(upload(-X), out=x, stream=producer)
        assert_same(download(corners.kgen_(shown, stream=tools.Stream())), -X)

    def test_refusals(self) -> None:
        x = upload(X)
        refusals: list[tuple[dict[str, Any], type[Exception], str]] = [
            ({"data": (address(x), True)}, ValueError, "x is read-only"),
            ({"data": (X.ctypes.data, False)}, ValueError, "which is on no GPU"),
            ({"data": (0, False)}, ValueError, "x has .*NULL"),
            ({"data": address(x)}, TypeError, "without a valid 'data'"),
            ({"mask": x}, TypeError, "x has a mask"),
            ({"version": 4}, TypeError, "x has version 4 of"),
            ({"typestr": ">f4"}, TypeError, "x has the typestr '>f4', which is no element type"),
            ({"shape": None}, TypeError, "without a valid 'shape'"),
            ({"shape": (1,) * 9}, ValueError, "x has 9 axes"),
            ({"strides": (4, 4)}, TypeError, "without a valid 'strides'"),
            ({"shape": (3,), "strides": (6,)}, ValueError, "x has a stride of 6 bytes"),
            ({"stream": 3}, TypeError, "without a valid 'stream'"),
        ]
        for entries, error, message in refusals:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                corners.amplify(OnlyCudaArray(x, **entries), (1, 0))

    @unittest.skipIf(tools.gpu_count() < 2, "there is one GPU")
    def test_the_address_decides_the_gpu(self) -> None:
        x = tools.Array(X, "cuda:1")
        assert corners.kgen_(OnlyCudaArray(x)).device == "cuda:1"
        empty = OnlyCudaArray(x, shape=(0, 1), data=(0, False))
        assert corners.add(empty, x).device == "cuda:1"


class Producing(unittest.TestCase):
    def test_entries(self) -> None:
        x = upload(X.reshape(2, 3))
        wanted = {"version": 3, "shape": (2, 3), "strides": None, "typestr": X.dtype.str, "stream": 1}
        assert x.__cuda_array_interface__ == {**wanted, "data": (address(x), False)}
        turned = corners.kgen_(OnlyCudaArray(x, shape=(3, 2), strides=(4, 12)))
        assert turned.__cuda_array_interface__["strides"] == (4, 12)
        assert address(upload(floats())) == 0

    def test_its_stream_follows_the_arrays_work(self) -> None:
        y = corners.kgen_(upload(X), stream=tools.Stream())
        assert_same(download(OnlyCudaArray(y)), -X)

    def test_a_counted_array_has_its_true_length(self) -> None:
        assert_same(download(OnlyCudaArray(corners.positive(upload(X), keep_count=True))), floats(1, 2, 3))

    def test_the_cpu_and_bf16_have_none(self) -> None:
        for array in tools.Array(X), corners.narrow(upload(X)):
            assert not hasattr(array, "__cuda_array_interface__")


class Libraries(unittest.TestCase):
    def library(self, name: str) -> Any:
        simulated = hasattr(ctypes.CDLL(corners.__file__), "sim_seed")
        if simulated or not find_spec(name.partition(".")[0]):
            self.skipTest(f"{name} is not installed, or the GPU is simulated")
        return import_module(name)

    def test_numba(self) -> None:
        cuda = self.library("numba.cuda")
        if not cuda.is_available():
            self.skipTest("numba cannot use the GPU")
        stream = cuda.stream()
        x, out = cuda.to_device(X, stream=stream), cuda.device_array(6, np.float32)
        assert corners.kgen_(x, out=out) is out
        assert_same(out.copy_to_host(), -X)
        assert_same(cuda.as_cuda_array(corners.kgen_(x[::2])).copy_to_host(), -X[::2])
        assert_same(corners.positive(x, out=out).copy_to_host(), floats(1, 2, 3))
        assert_same(download(corners.tagged(cuda.to_device(RECORDS))), RECORDS[::2])

    def test_cupy(self) -> None:
        cupy = self.library("cupy")
        with cupy.cuda.Stream(non_blocking=True):
            y = corners.kgen_(OnlyCudaArray(cupy.asarray(X)[::-2]))
            assert_same(cupy.asarray(y).get(), -X[::-2])

    def test_pytorch(self) -> None:
        y = corners.kgen_(upload(X), stream=tools.Stream())
        shared = self.library("torch").as_tensor(y, device=DEVICE)
        assert (shared.data_ptr(), shared.tolist()) == (address(y), (-X).tolist())
