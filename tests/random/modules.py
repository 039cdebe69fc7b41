"""Joins cases into one module, and generates and compiles it."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import counters
import externs
from callers import callers_of
from signature import op_of
from syntax import Node, show

WARNINGS = ["-Wall", "-Wextra", "-Werror"]
C_FLAGS = [
    "-std=gnu11",
    "-fPIC",
    "-fno-trapping-math",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-fopenmp-simd",
]
SIM_FLAGS = ["-std=gnu++17", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-exceptions"]
SIM_FLAGS += ["-Wno-unknown-pragmas", "-x", "c++"]
NVCC_FLAGS = ["-std=c++17", "-O3", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror,-fPIC"]
PLAIN_MESSAGES = os.environ | {"LC_ALL": "C"}
TRAPS = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]


@dataclass(frozen=True)
class Toolchain:
    """What CMake found and built. `runtimes` has the archive and the libraries for `cpu`, `sim` and `gpu`."""

    root: str
    kgen: str
    cc: str
    cxx: str
    nvcc: str
    runtimes: dict[str, list[str]]
    optimise: str = "-O0"
    traps: bool = False
    counts: bool = False  # what the compiled code executes
    also_compile: tuple[str, ...] = ()


class BuildError(Exception):
    """The first line says which tool failed."""


def run(command: list[str], folder: Path) -> None:
    tool = Path(command[0]).name
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=1800, env=PLAIN_MESSAGES
        )
    except subprocess.TimeoutExpired:
        raise BuildError(f"{tool}: did not finish") from None
    if done.returncode:
        first = re.search(r"(error|undefined reference).*", done.stderr)
        raise BuildError(
            f"{tool}: {first[0] if first else f'status {done.returncode}'}\n{done.stderr[:1500]}"
        )


def suffix_of(number: int) -> str:
    return f"_c{number}"


def renamed(items: Sequence[Node], spec: Node, suffix: str) -> list[str]:
    """Each of the spec's own names gets the suffix, so that cases can share a module."""
    names = [item.text for item in spec.kids if item.kind not in ("op", "attribute", "extern fn", "import")]
    texts = [show(item).replace(f"op {op_of(spec).text}", f"op op{suffix}") for item in items]
    return [re.sub(rf"\b({'|'.join(names)})\b", rf"\1{suffix}", text) for text in texts] if names else texts


def write_specs(tools: Toolchain, specs: dict[int, Node], folder: Path) -> None:
    """What stands before a case's `import` goes into the file that it names.

    A random spec may do what kgen takes for a slip, such as store an integer quotient in a float.
    `--upgrade` makes that explicit. The evaluator reads the spec unedited, so this also tests the edits.
    """
    imported, own = [], []
    for number, spec in specs.items():
        split = next((k for k, item in enumerate(spec.kids) if item.kind == "import"), 0)
        imported += renamed(spec.kids[:split], spec, suffix_of(number))
        own += renamed(spec.kids[split:], spec, suffix_of(number))
    for name, items in (("parts", imported), ("batch", own)):
        (folder / f"{name}.kspec").write_text("".join(f"{item}\n" for item in dict.fromkeys(items)))
    run([tools.kgen, "--upgrade", "parts.kspec", "batch.kspec"], folder)


def check_spec(tools: Toolchain, spec: Node, folder: Path) -> None:
    write_specs(tools, {0: spec}, folder)
    run([tools.kgen, "--explain", "batch.kspec"], folder)


def build(
    tools: Toolchain, specs: dict[int, Node], runtime: str, folder: Path
) -> tuple[Path, dict[str, int]]:
    """Gives the shared library, and the dtypes of its structs."""
    write_specs(tools, specs, folder)
    (folder / externs.HEADER_NAME).write_text(externs.HEADER)
    includes = [f"-I{tools.root}/{layer}/include" for layer in ("platform", "runtime", "kernels")]
    cpu_only = runtime == "cpu" and "nvcc" not in tools.also_compile
    run([tools.kgen, "-o", ".", *["--cpu-only"] * cpu_only, "batch.kspec"], folder)
    if "nvcc" in tools.also_compile:
        run([tools.nvcc, *NVCC_FLAGS, *includes, "-c", "batch.kg.cu", "-o", "unused.o"], folder)
        run([tools.kgen, "-o", ".", *["--cpu-only"] * (runtime == "cpu"), "batch.kspec"], folder)
    for compiler in set(tools.also_compile) - {"nvcc"}:
        run([compiler, *WARNINGS, *includes, *C_FLAGS, "-fsyntax-only", "batch.kg.c"], folder)

    callers = "".join(callers_of(spec, suffix_of(k), runtime != "cpu") for k, spec in specs.items())
    (folder / "callers.c").write_text('#include "batch.kg.h"\n' + callers)
    host = [*WARNINGS, *includes, tools.optimise, *TRAPS * tools.traps, "-c"]
    counting = counters.flags_for(tools.cc) if tools.counts else []
    run([tools.cc, *C_FLAGS, *host, *counting, "batch.kg.c", "callers.c"], folder)
    if runtime == "sim":
        run(
            [
                tools.cxx,
                *SIM_FLAGS,
                f"-I{tools.root}/tests/sim/include",
                *host,
                "batch.kg.cu",
                "-o",
                "device.o",
            ],
            folder,
        )
    elif runtime == "gpu":
        run(
            [tools.nvcc, *NVCC_FLAGS, *includes, "-arch=native", "-c", "batch.kg.cu", "-o", "device.o"],
            folder,
        )
    objects = ["batch.kg.o", "callers.o", *["device.o"] * (runtime != "cpu")]
    if tools.counts:
        (folder / "counters.c").write_text(counters.SOURCE)
        run([tools.cc, *WARNINGS, "-O1", "-fPIC", "-c", "counters.c"], folder)
        objects += ["counters.o", *counters.LINK_FLAGS]
    needed = [f"-Wl,-u,{name}" for name in ("kg_to", "kg_free", "kg_sync", "kg_error", "kg_gpu_count")]
    run(
        [tools.cxx, "-shared", "-Wl,-z,defs", "-o", "batch.so", *objects, *needed, *tools.runtimes[runtime]],
        folder,
    )
    header = (folder / "batch.kg.h").read_text()
    dtypes = re.findall(r"#define (?:batch|parts)_(\w+)_dtype UINT64_C\((\w+)\)", header)
    return folder / "batch.so", {name: int(value, 0) for name, value in dtypes}


def load_toolchain(path: Path, **options: object) -> Toolchain:
    return Toolchain(**json.loads(path.read_text()) | options)
