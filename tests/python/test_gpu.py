"""PyTorch's and CuPy's streams and graphs, on a real GPU.

A stream is first held up by a long kernel, so that whatever is not ordered after it runs too early.
"""

import unittest
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import corners
import numpy as np
from support import DEVICE, assert_same, floats, load_again

tools = corners.kgen
X = floats(1, -1, 2, -2, 3, -3)
TURNS = 3_000_000


def hold_up(stream: Any) -> None:
    corners.spin(1, TURNS, out=tools.Array(np.zeros((), np.uint64), DEVICE, stream=stream), stream=stream)


@unittest.skipUnless(find_spec("torch"), "PyTorch is not installed")
class PyTorchStreams(unittest.TestCase):
    def setUp(self) -> None:
        self.torch = torch = import_module("torch")
        self.values, self.x = torch.tensor(X, device=DEVICE), torch.zeros(6, device=DEVICE)
        self.first, self.second = torch.cuda.Stream(), torch.cuda.Stream()
        # A kernel's first launch may wait for the whole GPU, which would hide a missing order.
        corners.kgen_(self.x).clone().zero_(), corners.lambda_(self.x, 0, 0)
        hold_up(self.first)
        torch.cuda.synchronize()

    def check(self, tensor: Any, wanted: np.ndarray) -> None:
        assert_same(tensor.cpu().numpy(), wanted)

    def test_work_goes_on_the_current_stream_and_the_host_goes_on(self) -> None:
        with self.torch.cuda.stream(self.first):
            hold_up(self.first)
            waits = tools.stats(DEVICE)["waits"]
            y = corners.kgen_(self.x.copy_(self.values))
            assert tools.stats(DEVICE)["waits"] == waits
            self.check(y, -X)

    def test_a_named_stream_waits_for_the_current_one(self) -> None:
        with self.torch.cuda.stream(self.first):
            hold_up(self.first)
            self.check(corners.kgen_(self.x.copy_(self.values), stream=self.second), -X)

    def test_the_current_stream_waits_for_a_named_one(self) -> None:
        with self.torch.cuda.stream(self.first):
            hold_up(self.second)
            y = corners.kgen_(self.values, stream=self.second.cuda_stream)
            self.values.zero_()
            self.check(y, -X)

    def test_an_exported_block_is_not_reused_while_it_is_read(self) -> None:
        source = tools.Array(X, DEVICE)
        hold_up(self.first)
        shared = self.torch.from_dlpack(corners.kgen_(source))
        self.first.wait_stream(self.torch.cuda.current_stream())
        with self.torch.cuda.stream(self.first):
            self.x.copy_(shared)
        del shared
        others = [corners.lambda_(source, 5, 5) for _ in range(4)]
        self.torch.cuda.synchronize()
        self.check(self.x, -X)
        self.check(self.torch.from_dlpack(others[0]), X + 25)

    def drop_an_exported_block(self) -> None:
        """It is large enough for the next call to wait for the GPU, and free it."""
        self.torch.from_dlpack(corners.ramp(1 << 26, 1, dtype="f32", device=DEVICE, stream=self.second))

    def test_exported_blocks_are_freed_only_after_work_on_every_stream(self) -> None:
        source = tools.Array(X, DEVICE, stream=self.second)
        tools.synchronize(DEVICE)
        self.drop_an_exported_block()
        with self.torch.cuda.stream(self.first):
            self.torch.cuda._sleep(1_000_000_000)
        corners.kgen_(source)
        assert tools.stats(DEVICE)["in_use"] < 1 << 26
        assert self.first.query()

    def test_freeing_exported_blocks_leaves_another_threads_capture_whole(self) -> None:
        source = tools.Array(X, DEVICE, stream=self.second)
        tools.synchronize(DEVICE)
        self.drop_an_exported_block()
        graph = self.torch.cuda.CUDAGraph()
        with ThreadPoolExecutor(1) as pool, self.torch.cuda.graph(graph):
            corners.kgen_(self.values, out=self.x)
            pool.submit(corners.kgen_, source, out=source).result()
        assert tools.stats(DEVICE)["in_use"] < 1 << 26
        graph.replay()
        self.check(self.x, -X)

    def test_a_bad_index_shows_in_any_extension_after_pytorchs_wait(self) -> None:
        for extension in corners, load_again(corners):
            corners.take(self.values, self.torch.tensor([6], device=DEVICE))
            self.torch.cuda.synchronize()
            with self.assertRaisesRegex(IndexError, "an index into x is out of range"):
                extension.kgen_(self.values)
            self.check(extension.kgen_(self.values), -X)

    def test_graphs_replay_on_new_data(self) -> None:
        kept = corners.positive(self.x, keep_count=True)
        corners.total(kept)
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            corners.positive(corners.kgen_(self.x), out=kept)
            total = corners.total(kept)
        for values, wanted in (X, floats(1, 2, 3)), (X - 2, floats(1, 3, 4, 5)):
            self.x.copy_(self.torch.tensor(values))
            graph.replay()
            self.check(self.torch.from_dlpack(kept), wanted)
            self.check(total, np.array(wanted.sum()))


@unittest.skipUnless(find_spec("cupy"), "CuPy is not installed")
class CupyStreams(unittest.TestCase):
    def setUp(self) -> None:
        self.cupy = cupy = import_module("cupy")
        self.values, self.x = cupy.asarray(X), cupy.zeros(6, np.float32)
        self.first, self.second = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
        corners.kgen_(self.x)
        hold_up(self.first)
        cupy.cuda.Device().synchronize()

    def fill_late(self) -> Any:
        hold_up(self.first)
        self.x.data.copy_from_device_async(self.values.data, X.nbytes, self.first)
        return self.x

    def test_work_goes_on_the_current_stream(self) -> None:
        with self.first:
            assert_same(corners.kgen_(self.fill_late()).get(), -X)

    def test_a_named_stream_waits_for_the_current_one(self) -> None:
        with self.first:
            assert_same(corners.kgen_(self.fill_late(), stream=self.second).get(), -X)

    def test_the_current_stream_waits_for_a_named_one(self) -> None:
        with self.first:
            hold_up(self.second)
            assert_same(corners.kgen_(self.values, stream=self.second).get(), -X)

    def test_dlpack_orders_the_consumer(self) -> None:
        source = tools.Array(X, DEVICE)
        hold_up(self.second)
        y = corners.kgen_(source, stream=self.second)
        with self.first:
            assert_same(self.cupy.from_dlpack(y).get(), -X)

    @unittest.skipUnless(find_spec("torch"), "PyTorch is not installed")
    def test_pytorch_waits_for_cupy(self) -> None:
        out = import_module("torch").zeros(6, device=DEVICE)
        with self.first:
            corners.kgen_(self.fill_late(), out=out)
        assert_same(out.cpu().numpy(), -X)
