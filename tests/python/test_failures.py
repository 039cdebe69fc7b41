"""Each of Python's own allocations fails in turn during a call."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import corners
import numpy as np
import pytest
from support import OldDLPack, OnlyDLPack, assert_same, floats

testcapi = pytest.importorskip("_testcapi")
X = floats(1, -2, 3)
ARRAY = corners.kgen.Array(X)
TIGHT = np.array([(1, 2), (0, 4)], np.dtype(corners.Tight))
MORE_THAN_A_CALL_MAKES = 150

CALLS: dict[str, tuple[Callable[[], Any], np.ndarray]] = {
    "numpy": (partial(corners.add, X, X), 2 * X),
    "buffer": (partial(corners.add, memoryview(X), 1.0), X + 1),
    "dlpack": (partial(corners.add, OnlyDLPack(X), OldDLPack(X)), 2 * X),
    "own": (partial(corners.add, ARRAY, ARRAY), 2 * X),
    "given": (partial(corners.add, X, X, out=floats(0, 0, 0)), 2 * X),
    "counted": (partial(corners.positive, X), floats(1, 3)),
    "own counted": (partial(corners.positive, ARRAY), floats(1, 3)),
    "structs": (partial(corners.weigh, TIGHT, {"tag": 0, "value": 2}), floats(5, 8)),
    "copy": (partial(corners.kgen.Array, X), X),
    "to dlpack": (partial(np.from_dlpack, ARRAY), X),
    "to buffer": (lambda: memoryview(ARRAY), X),
}


def attempt(call: Callable[[], Any], spared: int) -> Any:
    """The result, or None after an exception. A SystemError is one that the binding has lost."""
    testcapi.set_nomemory(spared, spared + 1)
    try:
        return call()
    except (MemoryError, TypeError, BufferError):
        return None
    finally:
        testcapi.remove_mem_hooks()


@pytest.mark.parametrize("name", CALLS)
def test_a_call_raises_or_is_right_and_the_next_works(name: str) -> None:
    call, wanted = CALLS[name]
    call()
    references = [sys.getrefcount(held) for held in (X, ARRAY, TIGHT)]
    failed = []
    for spared in range(MORE_THAN_A_CALL_MAKES):
        result = attempt(call, spared)
        failed.append(result is None)
        assert_same(np.asarray(call() if result is None else result), wanted)
    del result
    assert any(failed)
    assert not any(failed[-20:])
    assert [sys.getrefcount(held) for held in (X, ARRAY, TIGHT)] == references
