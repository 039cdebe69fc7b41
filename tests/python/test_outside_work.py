"""Waits, captures and memory of another library, which the tests play by calling the simulated CUDA."""

import ctypes
import gc
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import corners
import numpy as np
from support import DEVICE, OnlyDLPack, VersionedTensor, assert_same, floats, load_again, run_process

tools, cuda = corners.kgen, ctypes.CDLL(corners.__file__)
X = floats(1, -1, 2)
BAD_INDEX = "corners_take: .*an index into x is out of range"
MANAGED = 13  # kDLCUDAManaged


def upload(array: np.ndarray) -> Any:
    return tools.Array(array, DEVICE)


def in_use() -> int:
    return int(tools.stats(DEVICE)["in_use"])


def meet_a_bad_index() -> None:
    corners.take(upload(X), upload(np.array([3])))
    assert cuda.cudaDeviceSynchronize() == 0


@contextmanager
def capture(stream: Any) -> Iterator[None]:
    handle, graph = ctypes.c_void_p(stream.ptr), ctypes.c_void_p()
    assert cuda.cudaStreamBeginCapture(handle, 0) == 0
    try:
        yield
    finally:
        assert cuda.cudaStreamEndCapture(handle, ctypes.byref(graph)) == 0
        assert cuda.cudaGraphDestroy(graph) == 0


class BadIndices(unittest.TestCase):
    def test_the_next_call_raises_once_and_does_not_wait(self) -> None:
        x = upload(X)
        meet_a_bad_index()
        waits = tools.stats(DEVICE)["waits"]
        assert_same(corners.kgen_(X), -X)
        with self.assertRaisesRegex(IndexError, BAD_INDEX):
            corners.kgen_(x, out=x)
        corners.kgen_(x, out=x)
        assert tools.stats(DEVICE)["waits"] == waits
        assert_same(np.asarray(tools.Array(x, "cpu")), -X)

    def test_another_extension_raises_it_too(self) -> None:
        other = load_again(corners)
        x = other.kgen.Array(X, DEVICE)
        calls = (
            lambda: other.kgen_(x),
            lambda: other.kgen.Array(x, "cpu"),
            lambda: other.kgen.synchronize(DEVICE),
        )
        for call in calls:
            meet_a_bad_index()
            with self.assertRaisesRegex(IndexError, BAD_INDEX):
                call()
            tools.synchronize(DEVICE)

    def test_one_that_nobody_collects_is_printed_at_exit(self) -> None:
        done = run_process("import test_outside_work as tests; tests.meet_a_bad_index()")
        self.assertRegex(done.stderr, BAD_INDEX)


class Captures(unittest.TestCase):
    def setUp(self) -> None:
        gc.collect()
        tools.synchronize(DEVICE)

    def test_exported_blocks_are_freed_during_another_threads_capture(self) -> None:
        x = tools.Array(X, DEVICE, stream=tools.Stream())
        before = in_use()

        def export_many() -> None:
            for _ in range(1100):
                corners.kgen_(x).__dlpack__(stream=-1)

        with ThreadPoolExecutor(1) as pool, capture(tools.Stream()):
            pool.submit(export_many).result()
        assert in_use() - before < 100 * X.nbytes

    def test_an_array_that_ends_during_a_capture_is_freed_after_it(self) -> None:
        stream, before = tools.Stream(), in_use()
        used, unused = (tools.Array(X, DEVICE, stream=stream) for _ in range(2))
        with capture(stream):
            corners.kgen_(used, out=used)
            del used, unused
        tools.release_memory(DEVICE)
        assert in_use() == before


class Managed(OnlyDLPack):
    """As DLPack has it, managed memory names no GPU."""

    def __init__(self, array: Any) -> None:
        super().__init__(array, self.disguise)

    @staticmethod
    def disguise(managed: VersionedTensor) -> None:
        managed.tensor.device[:] = MANAGED, 0

    def __dlpack_device__(self) -> tuple[int, int]:
        return MANAGED, 0


class ManagedMemory(unittest.TestCase):
    def test_it_is_used_on_the_gpu_that_allocated_it(self) -> None:
        for device in "cuda:0", "cuda:1":
            x = tools.Array(X, device)
            y = corners.add(Managed(corners.kgen_(x, stream=tools.Stream(device))), x)
            assert y.device == device
            assert_same(np.asarray(tools.Array(y, "cpu")), 0 * X)
