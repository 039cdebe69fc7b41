"""Outputs whose length the data decides."""

from typing import Any

import corners
import numpy as np
import pytest
from samples import basics, lidar
from support import BOX, OnlyDLPack, assert_same, cloud, floats

X = floats(1, -1, 2, -2, 3)


def test_result_has_its_true_length() -> None:
    assert_same(corners.positive(X), floats(1, 2, 3))
    assert_same(corners.positive(floats(-1)), floats())
    assert corners.positive(memoryview(X)).room == (3,)


@pytest.mark.parametrize("kind", [np.asarray, memoryview])
def test_a_short_result_holds_little_memory(kind: Any) -> None:
    x = np.concatenate([X, np.zeros(100_000, np.float32)])
    before = corners.kgen.stats("cpu")["in_use"]
    results = [corners.positive(kind(x)), corners.kgen.Array(corners.positive(kind(x), keep_count=True))]
    assert corners.kgen.stats("cpu")["in_use"] - before < 100
    for result in results:
        assert_same(np.asarray(result), floats(1, 2, 3))


@pytest.mark.parametrize("make", [np.copy, corners.kgen.Array])
def test_out_gives_its_part_in_use(make: Any) -> None:
    out = make(np.zeros(7, np.float32))
    part = np.asarray(corners.positive(X, out=out))
    assert_same(part, floats(1, 2, 3))
    assert np.shares_memory(part, np.asarray(out))


def test_kept_count_goes_on_into_other_ops_and_extensions() -> None:
    kept = corners.positive(X, keep_count=True)
    assert (kept.room, kept.shape, len(kept), np.asarray(kept.count)) == ((5,), (3,), 3, 3)
    assert_same(corners.total(kept), np.array(6, np.float32))
    assert_same(basics.axpy(2, kept, 1), floats(3, 5, 7))
    assert_same(basics.axpy(2, kept, 1, out=np.empty(5, np.float32)), floats(3, 5, 7))
    assert basics.axpy(2, kept, 1, keep_count=True).room == (5,)
    for export in np.asarray, np.from_dlpack, lambda a: np.asarray(corners.kgen.Array(a)):
        assert_same(export(kept), floats(1, 2, 3))


def test_counted_result_serves_as_out_for_smaller_frames() -> None:
    kept = corners.positive(X, keep_count=True)
    count = np.asarray(kept.count)
    assert corners.positive(floats(-5, 7), out=kept) is kept
    assert_same(np.asarray(kept), floats(7))
    assert count == 1


def test_outputs_that_share_a_length() -> None:
    points, inside = cloud(lidar.Point, 300)
    centres, sizes = lidar.voxel_mean(lidar.crop(points, BOX, keep_count=True), 1.0)
    assert (centres.shape, sizes.shape, sizes.sum()) == ((8, 3), (8,), len(inside))


def test_an_out_that_cannot_be_cut_is_left_alone() -> None:
    out = np.zeros(5, np.float32)
    with pytest.raises(TypeError, match="y is of type OnlyDLPack, but must be an array that can be cut"):
        corners.positive(X, out=OnlyDLPack(out))
    assert not out.any()


def test_refusals() -> None:
    with pytest.raises(TypeError, match="y has no count to keep"):
        corners.positive(X, out=X.copy(), keep_count=True)
    with pytest.raises(ValueError, match="minimum capacity"):
        corners.positive(X, out=floats(0, 0))
    with pytest.raises(ValueError, match="corners_outer: b "):
        corners.outer(X, corners.positive(X, keep_count=True))
