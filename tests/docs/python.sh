#!/usr/bin/env bash
# python.sh PYTHON: the fragments of docs/reference/python.md, on the CPU. NumPy stands in for PyTorch.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"
PATH=$(dirname "$1"):$PATH needs_python_module numpy
install_kgen
follow docs/reference/python.md
cp "$KGEN_SOURCE_DIR/examples/python/vec.kspec" .
printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(manual LANGUAGES C)' 'include(module.cmake)' >CMakeLists.txt
run cmake -B build "-DCMAKE_PREFIX_PATH=$prefix" "-DPython3_EXECUTABLE=$1" -DKGEN_CUDA=OFF
build build
PYTHONPATH=build prints "[0.75] 0.25" "$1" -B -c '
import numpy, numpy as torch
x = y = numpy.float32([-1, 0.25, 2])
exec(open("first.py").read())
print(kept, end=" ")
exec(open("counted.py").read())
print(total)'
