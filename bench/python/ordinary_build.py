"""Compiles chosen ops into one Python extension, with the compiler and the runtime of a build folder.

Each op becomes a module of its own. So all of them compile at once, and one that kgen refuses, or whose code
does not compile, costs only its own row.
"""

import json
import os
import re
import subprocess
import sysconfig
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cmake_cache import c_flags, read_cache

EXTENSION = "ordinary_ops"
FAILURES = "failures.json"  # beside the extension: for each op that it lacks, why
SPECS = Path(__file__).resolve().parent.parent / "specs"
# An op with its attributes: the line that starts it, and those after it that are indented or close it.
OP = re.compile(r"^(?:@.*\n)*op (\w+).*\n(?:[ }].*\n)*", re.MULTILINE)


class BuildError(Exception):
    """A step failed."""


def only_op(spec: str, name: str) -> str:
    """The spec without its other ops. Lines keep their numbers."""
    return OP.sub(lambda op: op[0] if op[1] == name else "\n" * op[0].count("\n"), spec)


class Builder:
    def __init__(self, build: Path, folder: Path, gpu: str | None, timeout: int) -> None:
        """`gpu` is the one architecture to compile for, such as "90", if any."""
        self.build, self.folder, self.gpu, self.timeout = build, folder, gpu, timeout
        self.cache = read_cache(build)
        self.source = Path(self.cache["kgen_SOURCE_DIR"])
        self.includes = [
            f"-I{self.source / part}/include" for part in ("platform", "runtime", "kernels", "bindings")
        ]

    def run(self, *command: str | Path) -> None:
        try:
            done = subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, timeout=self.timeout
            )
        except subprocess.TimeoutExpired:
            raise BuildError(f"{command[0]} took over {self.timeout} s") from None
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            raise BuildError("; ".join(errors[:3]) or f"{command[0]} gave {done.returncode}: {done.stderr}")

    def compile(self, source: Path) -> Path:
        if source.suffix == ".cu":
            command = [self.cache["CMAKE_CUDA_COMPILER"], "-O3", "-std=c++17", "-Xcompiler=-fPIC"]
            command += [f"-gencode=arch=compute_{self.gpu},code=sm_{self.gpu}"]
            command += self.cache["KGEN_FLOAT_CUDA_FLAGS"].split(";")
        else:
            command = [self.cache["CMAKE_C_COMPILER"], *c_flags(self.cache), "-fPIC"]
            command += ["-isystem", sysconfig.get_path("include")]
        launcher = self.cache.get("CMAKE_C_COMPILER_LAUNCHER", "").split()
        code = self.folder / f"{source.name}.o"
        self.run(*launcher, *command, "-DNDEBUG", *self.includes, "-c", source, "-o", code)
        return code

    def generate(self, family: str, name: str) -> list[Path]:
        (self.folder / f"{name}.kspec").write_text(only_op((SPECS / f"{family}.kspec").read_text(), name))
        (self.folder / f"{name}.kg.cu").unlink(missing_ok=True)
        devices = [] if self.gpu else ["--cpu-only"]
        self.run(self.build / "gen/kgen", "--python", *devices, "-o", ".", f"{name}.kspec")
        written = (self.folder / f"{name}.kg.{suffix}" for suffix in ("cu", "c", "py.c"))
        return [source for source in written if source.exists()]

    def link(self, modules: Sequence[str], objects: Sequence[Path]) -> None:
        tables = [f"kg_python_of_{name}" for name in modules]
        entry = self.folder / "entry.c"
        entry.write_text(
            f"#include <kgen/kernel/python.h>\nextern const kg_python_module {', '.join(tables)};\n"
            f"KG_PYTHON_EXTENSION({EXTENSION}, &{', &'.join(tables)})\n"
        )
        (self.folder / "exports.map").write_text(f"{{ global: PyInit_{EXTENSION}; local: *; }};\n")
        libraries = [str(self.build / "runtime/libkgen.a")]
        if self.cache["KGEN_WITH_CUDA"] == "ON":
            libraries += [self.cache["CUDA_cudart_static_LIBRARY"], "-lstdc++", "-lrt"]
        options = ["-shared", "-Wl,--version-script=exports.map", "-o", f"{EXTENSION}.abi3.so"]
        inputs = [self.compile(entry), *objects]
        self.run(self.cache["CMAKE_C_COMPILER"], *options, *inputs, *libraries, "-lm", "-ldl", "-pthread")


def build_extension(builder: Builder, families: dict[str, str]) -> dict[str, str]:
    """`families` has the spec of each op. Returns why, for each op that is left out."""
    builder.folder.mkdir(parents=True, exist_ok=True)
    failures, compiling = {}, {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, family in families.items():
            try:
                compiling[name] = [
                    pool.submit(builder.compile, path) for path in builder.generate(family, name)
                ]
            except BuildError as error:
                failures[name] = str(error)
        binding = pool.map(builder.compile, sorted(builder.source.glob("bindings/python/*.c")))
    for name, futures in compiling.items():
        if errors := [str(future.exception()) for future in futures if future.exception()]:
            failures[name] = errors[0]
    modules = [name for name in families if name not in failures]
    if modules:
        builder.link(
            modules, [*binding, *(future.result() for name in modules for future in compiling[name])]
        )
    (builder.folder / FAILURES).write_text(json.dumps(failures))
    return failures
