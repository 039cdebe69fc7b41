"""What the tests share. It needs only NumPy."""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections import namedtuple
from types import ModuleType
from typing import Any

import numpy as np

DEVICE = "cpu" if os.environ.get("KGEN_TEST_DEVICE", "cpu") == "cpu" else "cuda:0"
BOX = {"lo": (-1, -1, -1), "hi": (1, 1, 1)}


def floats(*numbers: float) -> np.ndarray:
    return np.array(numbers, np.float32)


def named_tuple(**items: Any) -> Any:
    make: Any = namedtuple
    return make("Named", items)(**items)


def assert_same(got: Any, wanted: np.ndarray) -> None:
    np.testing.assert_array_equal(got, wanted, strict=True)


def cloud(point: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Random points of that dtype, and those of them that lie in BOX."""
    points, random = np.zeros(size, point), np.random.default_rng(size)
    inside = np.ones(size, bool)
    for axis in "xyz":
        points[axis] = random.uniform(-1.5, 1.5, size)
        inside &= abs(points[axis]) < 1
    points["ring"] = np.arange(size)
    return points, points[inside]


def run_process(code: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-B", "-c", code], env=environment, capture_output=True, text=True)


def run_python(code: str) -> str:
    """The output of a fresh interpreter, which must succeed and say nothing on stderr."""
    done = run_process(code)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def load_again(extension: ModuleType) -> Any:
    """A copy of the extension, which has a runtime of its own, as any other extension would."""
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copy(str(extension.__file__), folder)
        spec = importlib.util.spec_from_file_location(
            f"{os.path.basename(folder)}.{extension.__name__}", path
        )
        assert spec is not None
        return importlib.util.module_from_spec(spec)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    )


def _pointer(capsule: object, name: bytes) -> int:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return int(prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name))


def plain_tensor(capsule: object) -> DLTensor:
    """What a capsule holds, to read or to alter while the capsule lives."""
    return DLTensor.from_address(_pointer(capsule, b"dltensor"))


def versioned_tensor(capsule: object) -> VersionedTensor:
    return VersionedTensor.from_address(_pointer(capsule, b"dltensor_versioned"))


class OnlyDLPack:
    """Hides what an array is, as an unknown library would. `alter` may change each versioned tensor."""

    def __init__(self, array: Any, alter: Any = None) -> None:
        self.array, self.alter = array, alter

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> object:
        capsule = self.array.__dlpack__(**options)
        if self.alter:
            self.alter(versioned_tensor(capsule))
        return capsule


class OnlyCudaArray:
    """An array as numba and PyCUDA show theirs. The keywords replace entries of its interface."""

    def __init__(self, array: Any, dtype: Any = None, **entries: Any) -> None:
        self.array, self.dtype = array, dtype
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **entries}


class OldDLPack(OnlyDLPack):
    """The same, from before DLPack had versions."""

    def __dlpack__(self, stream: Any = None) -> object:  # type: ignore[override]
        return self.array.__dlpack__(stream=stream)
