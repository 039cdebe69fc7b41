"""kgen's own arrays and streams on a GPU, real or simulated.

The simulated one runs work only when something waits for it, so there a missing order gives a wrong result.
Each extension has a simulated machine of its own, so these use only one.
"""

import gc
import unittest
from typing import Any

import corners
import numpy as np
from support import DEVICE, OnlyDLPack, assert_same, floats

tools = corners.kgen
X = floats(1, -1, 2, -2, 3)


def upload(array: np.ndarray) -> Any:
    return tools.Array(array, DEVICE)


def download(array: Any) -> np.ndarray:
    return np.asarray(tools.Array(array, "cpu"))


def counter(name: str) -> int:
    return int(tools.stats(DEVICE)[name])


class OwnArrays(unittest.TestCase):
    def setUp(self) -> None:
        gc.collect()
        tools.synchronize(DEVICE)

    def test_ops_run_where_the_arrays_are_and_do_not_wait(self) -> None:
        x = upload(X)
        waits = counter("waits")
        y = corners.lambda_(x, 2, 3)
        assert corners.kgen_(y, out=y) is y
        assert (y.device, y.__dlpack_device__(), counter("waits")) == (DEVICE, (2, 0), waits)
        assert_same(download(y), -(X + 6))

    def test_numbers_and_0d_host_arrays_go_along(self) -> None:
        x = upload(X)
        assert_same(download(corners.add(x, 1)), X + 1)
        assert_same(download(corners.add(np.float32(1), x)), 1 + X)

    def test_op_with_no_array_input(self) -> None:
        for place in {"device": DEVICE}, {"device": "cuda"}, {"like": upload(X)}, {"out": upload(X)}:
            result = corners.ramp(5, 2, dtype="f32", **place)
            assert result.device == DEVICE
            assert_same(download(result), floats(0, 2, 4, 6, 8))

    def test_structs_and_counts(self) -> None:
        records = np.array([(1, 0.5), (0, 1), (2, 1.5)], corners.Tight)
        for shown in records, records.view(np.uint8).reshape(3, 5):
            assert_same(download(corners.tagged(upload(shown))), records[::2])

    def test_kept_count_does_not_wait(self) -> None:
        x = upload(X)
        waits = counter("waits")
        kept = corners.positive(x, keep_count=True)
        total = corners.total(corners.kgen_(kept, keep_count=True))
        assert (kept.room, counter("waits")) == ((5,), waits)
        assert (float(total), int(kept.count), kept.shape) == (-6, 3, (3,))

    def test_a_short_result_holds_little_memory(self) -> None:
        x = upload(np.concatenate([X, np.zeros(5000, np.float32)]))
        before = counter("in_use")
        kept = corners.positive(x)
        assert counter("in_use") - before < 100
        assert_same(download(kept), floats(1, 2, 3))

    def test_an_array_follows_from_stream_to_stream(self) -> None:
        y = upload(X)
        for _ in range(5):
            y = corners.lambda_(y, 1, 1, stream=tools.Stream())
        assert_same(download(y), X + 5)

    def test_a_block_is_not_reused_while_another_stream_reads_it(self) -> None:
        first, second, x = tools.Stream(), tools.Stream(), upload(X)
        y = corners.kgen_(x, stream=first)
        z = corners.kgen_(y, stream=second.ptr)
        del y
        download(corners.ramp(5, 9, dtype="f32", device=DEVICE, stream=first))
        assert_same(download(z), X)
        del z

    def test_dlpack_orders_the_consumer(self) -> None:
        y = corners.kgen_(upload(X), stream=tools.Stream())
        assert_same(download(corners.kgen_(OnlyDLPack(y), stream=tools.Stream())), X)
        assert_same(np.from_dlpack(y, device="cpu"), -X)

    def test_exported_memory_is_freed_only_after_a_wait_for_the_gpu(self) -> None:
        before = counter("in_use")
        upload(X).__dlpack__(stream=1)
        assert counter("in_use") > before
        tools.synchronize(DEVICE)
        assert counter("in_use") == before

    def test_exported_memory_does_not_pile_up(self) -> None:
        x, before = upload(X), counter("in_use")
        for _ in range(1500):
            corners.kgen_(x).__dlpack__(stream=-1)
        assert counter("in_use") - before <= 1024 * X.nbytes

    def test_exported_memory_is_reclaimed_before_a_call_runs_out(self) -> None:
        x = upload(np.zeros(1000, np.float32))
        corners.kgen_(x).__dlpack__()
        tools.limit_memory(DEVICE, counter("in_use"))
        try:
            kept = corners.kgen_(x)
            with self.assertRaisesRegex(MemoryError, "corners_kgen: "):
                corners.kgen_(kept)
        finally:
            tools.limit_memory(DEVICE, 0)

    def test_a_bad_index_shows_at_the_next_wait(self) -> None:
        corners.take(upload(X), upload(np.array([5])), stream=tools.Stream())
        with self.assertRaisesRegex(IndexError, "an index into x is out of range"):
            tools.synchronize(DEVICE)
        tools.synchronize(DEVICE)

    def test_a_bad_index_shows_when_a_value_is_read(self) -> None:
        x, two = upload(X), upload(np.array(2))
        corners.take(x, upload(np.array([5])))
        with self.assertRaisesRegex(IndexError, "an index into x is out of range"):
            corners.lambda_(X, two, 1)

    def test_refusals(self) -> None:
        x = upload(X)
        with self.assertRaisesRegex(ValueError, "b is on the CPU, but a is on GPU 0"):
            corners.add(x, X)
        with self.assertRaisesRegex(TypeError, "stream is of type str, but must be a stream"):
            corners.kgen_(x, stream="default")
        with self.assertRaisesRegex(ValueError, "stream is 3, which is no stream's handle"):
            corners.kgen_(x, stream=3)
        with self.assertRaisesRegex(TypeError, "is not on the CPU"):
            np.asarray(x)

    @unittest.skipIf(tools.gpu_count() < 2, "there is one GPU")
    def test_a_gpu_that_is_not_the_current_one(self) -> None:
        there = tools.Array(corners.kgen_(upload(X), stream=tools.Stream()), "cuda:1")
        y = corners.lambda_(corners.kgen_(there), 1, 1, stream=tools.Stream("cuda:1"))
        assert y.device == "cuda:1"
        assert_same(download(corners.kgen_(y, stream=0)), -(X + 1))
        with self.assertRaisesRegex(ValueError, "b is on GPU 0, but a is on GPU 1"):
            corners.add(there, upload(X))
