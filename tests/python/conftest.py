import gc
import sys
from collections.abc import Iterator

import pytest


@pytest.fixture(autouse=True)
def nothing_leaks() -> Iterator[None]:
    """Each test, whatever it has refused, gives all of kgen's host memory back."""
    extensions = [sys.modules[name] for name in ("corners", "samples", "std") if name in sys.modules]

    def in_use() -> list[int]:
        return [extension.kgen.stats("cpu")["in_use"] for extension in extensions]

    before = in_use()
    yield
    if in_use() != before:
        gc.collect()
    assert all(now <= then for now, then in zip(in_use(), before, strict=True))
