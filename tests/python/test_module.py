"""What an extension holds: names, docstrings, constants, stubs, and the namespace `kgen`."""

import importlib
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import corners
import numpy as np
import pytest
import samples
from support import assert_same, floats, run_python


def test_names_that_python_or_the_binding_needs_get_an_underscore() -> None:
    assert_same(corners.lambda_(in_=floats(1), out_=2, stream_=3), floats(7))
    assert_same(corners.kgen_(floats(1)), floats(-1))


def test_constants() -> None:
    constants = [corners.LIMIT, corners.None_, corners.HUGE, corners.ON]
    assert repr(constants) == repr([0.5, -3, 2**64 - 1, True])


def test_docstrings_and_signatures() -> None:
    assert corners.__doc__ == 'Corners of the Python binding: "names", constants and structs.'
    assert corners.lambda_.__doc__.splitlines() == [
        'Says """hello""" with a \\ and an é.',
        "",
        "A second paragraph.",
        "",
        "op lambda(in: f32[..], out: f32, stream: f32) -> y: like in",
        "in: The first term.",
    ]
    options = "dtype=None, out=None, device=None, like=None, stream=None, keep_count=False"
    assert str(inspect.signature(corners.ramp)) == f"(n, step, *, {options})"


def test_several_specs_are_submodules_and_functions_pickle() -> None:
    assert importlib.import_module("samples.basics") is samples.basics
    for function in corners.total, samples.basics.exp:
        assert pickle.loads(pickle.dumps(function)) is function


def test_stubs_match_the_extensions_and_catch_mistakes(tmp_path: Path) -> None:
    pytest.importorskip("mypy")
    known = {name for name in dir(corners) if not name.startswith("_")}
    uses = [f"corners.{name}" for name in sorted(known)]
    uses += [f"samples.kgen.{name}" for name in dir(samples.kgen) if not name.startswith("_")]
    uses += ["m, e = samples.basics.frexp(corners.kgen.Array(b'a'))", "corners.lambda_(1, 2, stream_=3.0)"]
    mistakes = ["corners.total(1.0)", "samples.basics.bias_gelu(1, 2)", "corners.spin(1, 2.5)"]
    lines = ["import corners, samples", *uses, *(f"{line}  # type: ignore" for line in mistakes)]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir", str(tmp_path), "-c", "\n".join(lines)],
        cwd=Path(corners.__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_works_without_numpy_and_exits_with_live_arrays() -> None:
    code = """
import array, sys, corners
kept = corners.kgen_(array.array("f", [1, 2]))
capsule = kept.__dlpack__()
print(memoryview(kept).tolist(), "numpy" in sys.modules)"""
    assert run_python(code) == "[-1.0, -2.0] False"


def test_memory_is_counted_and_can_be_limited() -> None:
    tools, x = corners.kgen, np.zeros(1 << 16, np.float32)
    before = tools.stats("cpu")["in_use"]
    result = corners.kgen_(x)
    assert tools.stats("cpu")["in_use"] == before + x.nbytes
    tools.limit_memory("cpu", before + x.nbytes)
    try:
        with pytest.raises(MemoryError, match="corners_kgen: "):
            corners.kgen_(x)
    finally:
        tools.limit_memory("cpu", 0)
    del result
    reserved = tools.stats("cpu")["reserved"]
    tools.release_memory("cpu")
    assert tools.stats("cpu")["reserved"] < reserved


def test_threads_do_not_change_a_sum() -> None:
    x, sums = np.random.default_rng(0).random(1 << 20, np.float32), set()
    for threads in 1, 3, 0:
        corners.kgen.set_threads(threads)
        sums.add(float(corners.total(x)))
    assert len(sums) == 1
    with pytest.raises(ValueError, match="threads is -1"):
        corners.kgen.set_threads(-1)
