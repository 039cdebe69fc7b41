"""The Python peers. Each imports its package only when it is made, in a worker process."""

import math
import os
from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

from applications import APPLICATIONS, fused_k_means
from formulas import EPSILON, FORMULAS, FUNCTIONS, GRID_SPACING, INTO, UFUNCS, Formula, distinct

Call = Callable[[], Any]

DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "bf16": "bfloat16",
    "u8": "uint8",
    "i32": "int32",
    "u32": "uint32",
}


class Library:
    """What the peers share, as NumPy does it."""

    name: str
    package: str
    settings: Collection[str] = ("cpu1",)
    workloads: Collection[str] = FORMULAS.keys()
    compiles = False  # so that it pays to warm it up in parallel
    formulas: ClassVar[dict[str, Formula]] = FORMULAS
    into: ClassVar[dict[str, Formula]] = INTO

    def __init__(self, setting: str) -> None:
        self.setting = setting
        self.xp = self.load()

    @classmethod
    def takes(cls, setting: str, workload: str) -> bool:
        return setting in cls.settings and workload in cls.workloads

    def load(self) -> Any:
        numpy = import_module("numpy")
        numpy.seterr(invalid="ignore")  # `where` computes both sides
        return numpy

    def empty(self, size: int, dtype: str) -> Any:
        return self.xp.empty(size, DTYPES[dtype])

    def arange(self, start: int, stop: int) -> Any:
        return self.xp.arange(start, stop, dtype="int64")

    def as_f64(self, array: Any) -> Any:
        return array.astype("float64")

    def pick(self, array: Any, positions: list[int]) -> list[float]:
        """The elements at these row-major positions."""
        return [float(value) for value in array.reshape(-1)[self.xp.asarray(positions)].tolist()]

    def wait(self) -> None:
        """Returns when all queued work is done."""

    def release(self) -> None:
        """Gives cached memory back, for the sake of the other workers."""

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        """The call to time, which returns its result."""
        call = partial(self.formulas[workload], self.xp, *inputs)
        if workload not in self.into:
            return call
        out = call()
        out[...] = 0
        return partial(self.into[workload], self.xp, out, *inputs)


def bind_ufunc(ufunc: Any, inputs: list[Any]) -> Call:
    out = ufunc(*inputs)
    out[...] = 0
    return partial(ufunc, *inputs, out)


class NumPy(Library):
    name, package = "NumPy", "numpy"
    formulas = FORMULAS | FUNCTIONS | {"distinct": distinct}
    workloads = formulas.keys() | UFUNCS.keys()

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        if workload in UFUNCS:
            return bind_ufunc(getattr(self.xp, UFUNCS[workload]), inputs)
        return super().bind(workload, inputs)


class SciPy(Library):
    name, package = "SciPy", "scipy"
    workloads = ("erf", "erfc")

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        return bind_ufunc(getattr(import_module("scipy.special"), workload), inputs)


def log_or_exp(x: float) -> float:
    return math.log(x) if x > 0 else math.exp(x)


class Numba(Library):
    name = package = "numba"
    workloads = ("exp_f64", "exp_f32", "gelu_f32", "log_or_exp", "sum")
    compiles = True

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        numba, single = import_module("numba"), self.xp.float32
        (x,) = inputs
        if workload == "sum":

            def total(terms: Any) -> Any:
                running = single(0)
                for k in range(terms.size):
                    running += terms[k]
                return running

            compiled = numba.njit(fastmath={"reassoc"})(total)
            return lambda: single(compiled(x))

        def gelu(v: Any) -> Any:
            inner = single(0.7978845608028654) * (v + single(0.044715) * v * v * v)
            return single(0.5) * v * (single(1) + math.tanh(inner))

        special: dict[str, Formula] = {"gelu_f32": gelu, "log_or_exp": log_or_exp}
        element = numba.njit(special.get(workload, lambda v: math.exp(v)))

        def loop(values: Any, out: Any) -> Any:
            for k in range(values.size):
                out[k] = element(values[k])
            return out

        return partial(numba.njit(loop), x, self.xp.zeros_like(x))


class PyPde(Library):
    """Its compiled operators, on fields whose ghost cells are set already."""

    name, package = "py-pde", "pde"
    workloads = ("laplace", "gradient", "gradient_squared", "divergence")
    compiles = True

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        pde = import_module("pde")
        (field,) = inputs
        shape = [length - 2 for length in field.shape[-2:]]
        grid = pde.CartesianGrid([(0, length * GRID_SPACING) for length in shape], shape)
        operator = grid.make_operator_no_bc(workload, backend="numba")
        out = self.xp.zeros([2, *shape] if workload == "gradient" else shape)

        def call() -> Any:
            operator(field, out)
            return out

        return call


class CuPy(Library):
    name, package = "CuPy", "cupy"
    settings = ("gpu",)
    compiles = True

    # Each is one kernel, where array expressions would take two passes.
    fused: ClassVar[dict[str, tuple[str, str]]] = {
        "scale_f32": ("T x", "y = 2 * x + 1"),
        "unaligned": ("T x", "y = 2 * x + 1"),
        "scale_u8": ("T x", "y = 3 * x + 1"),
        "axpy": ("T a, T b", "y = 2 * a + b"),
    }

    def load(self) -> Any:
        return import_module("cupy")

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        if workload not in self.fused:
            return super().bind(workload, inputs)
        parameters, body = self.fused[workload]
        operands = [inputs[0][1:]] if workload == "unaligned" else inputs
        kernel = self.xp.ElementwiseKernel(parameters, "T y", body, workload)
        return partial(kernel, *operands, self.xp.zeros_like(operands[0]))

    def wait(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


def torch_gelu(torch: Any, x: Any) -> Any:
    return torch.nn.functional.gelu(x, approximate="tanh")


def torch_to_planes(_: Any, image: Any, offset: Any, scale: Any) -> Any:
    planes = (image.permute(0, 3, 1, 2) - offset[:, None, None]) * scale[:, None, None]
    return planes.half().contiguous()


TORCH_FORMULAS: dict[str, Formula] = (
    FORMULAS
    | APPLICATIONS
    | {
        "gelu_f32": torch_gelu,
        "gelu_bf16": torch_gelu,
        "bias_gelu": lambda torch, x, bias: torch_gelu(torch, x + bias),
        "to_planes": torch_to_planes,
        "scan_i32": lambda torch, x: torch.cumsum(x, 0, dtype=x.dtype),
        "scan_f32": lambda torch, x: torch.cumsum(x, 0),
        "softmax": lambda torch, x: torch.softmax(x, -1),
        "layer_norm": lambda torch, x, g, b: torch.nn.functional.layer_norm(x, g.shape, g, b, EPSILON),
    }
)


class PyTorch(Library):
    name, package = "PyTorch", "torch"
    settings: Collection[str] = ("gpu", "cpu")
    workloads: Collection[str] = TORCH_FORMULAS.keys()
    formulas = TORCH_FORMULAS
    into = INTO | {
        "scale_f32": lambda torch, out, x: torch.add(1, x, alpha=2, out=out),
        "scale_u8": lambda torch, out, x: torch.add(1, x, alpha=3, out=out),
        "unaligned": lambda torch, out, x: torch.add(1, x[1:], alpha=2, out=out),
        "axpy": lambda torch, out, a, b: torch.add(b, a, alpha=2, out=out),
        "scan_f32": lambda torch, out, x: torch.cumsum(x, 0, out=out),
    }

    def load(self) -> Any:
        self.device = "cuda" if self.setting == "gpu" else "cpu"
        return import_module("torch")

    def empty(self, size: int, dtype: str) -> Any:
        # It cannot sort u32, and the keys fit i32.
        name = DTYPES["i32" if dtype == "u32" else dtype]
        return self.xp.empty(size, dtype=getattr(self.xp, name), device=self.device)

    def arange(self, start: int, stop: int) -> Any:
        return self.xp.arange(start, stop, device=self.device)

    def as_f64(self, array: Any) -> Any:
        return array.double()

    def wait(self) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()


class TorchCompile(PyTorch):
    name = "torch.compile"
    settings = ("gpu",)
    workloads = TORCH_FORMULAS.keys() - {"fresh_ones", "filter", "distinct", "crop"}
    compiles = True
    formulas = TORCH_FORMULAS | {"dot": lambda _, x, y: (x * y).sum(), "k_means": fused_k_means}

    @classmethod
    def takes(cls, setting: str, workload: str) -> bool:
        return super().takes(setting, workload) or (setting == "cpu" and workload in APPLICATIONS)

    def load(self) -> Any:
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # the workers are the parallelism
        return super().load()

    def bind(self, workload: str, inputs: list[Any]) -> Call:
        compiled = self.xp.compile(self.formulas[workload], dynamic=False, fullgraph=True)
        return partial(compiled, self.xp, *inputs)


LIBRARIES: dict[str, type[Library]] = {
    library.name: library for library in (NumPy, SciPy, Numba, PyPde, CuPy, PyTorch, TorchCompile)
}
