"""first_result.py LIBRARY cpu|gpu: prints exp(1) from a kernel of that library, as first_result.c does."""

import math
import sys
from importlib import import_module
from typing import Any

LENGTH = 1000


def with_kgen(device: str) -> Any:
    numpy, vec = import_module("numpy"), import_module("vec")
    x = vec.kgen.Array(numpy.ones(LENGTH), device)
    return numpy.asarray(vec.kgen.Array(vec.exp(x), "cpu"))


def exp_loop(x: Any, y: Any) -> Any:
    for k in range(x.size):
        y[k] = math.exp(x[k])
    return y


def with_numba(_: str) -> Any:
    numpy, numba = import_module("numpy"), import_module("numba")
    return numba.njit(cache=True)(exp_loop)(numpy.ones(LENGTH), numpy.empty(LENGTH))


def with_cupy(_: str) -> Any:
    cupy = import_module("cupy")
    return cupy.ElementwiseKernel("T x", "T y", "y = exp(x)")(cupy.asarray([1.0] * LENGTH)).get()


def with_torch(device: str) -> Any:
    torch = import_module("torch")
    return torch.compile(lambda x: x.exp())(torch.ones(LENGTH, dtype=torch.float64, device=device))


if __name__ == "__main__":
    compute = {"kgen": with_kgen, "numba": with_numba, "cupy": with_cupy, "torch": with_torch}[sys.argv[1]]
    print(float(compute("cuda" if sys.argv[2] == "gpu" else "cpu")[-1]), flush=True)
