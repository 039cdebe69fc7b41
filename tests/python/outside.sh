#!/usr/bin/env bash
# outside.sh PYTHON: a Makefile project that has found Python itself installs extensions into a package.
# shellcheck source=tests/packages/common.sh
source "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs make
install_kgen
mkdir project
cd project
echo 'op twice(x: f64[..]) -> y: like x { y = 2 * x }' >first.kspec
echo 'const ANSWER = 42' >class.kspec
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(kgen REQUIRED)
kgen_add_python_module(renamed-target NAME _one SPECS first.kspec DESTINATION package)
kgen_add_python_module(both SPECS first.kspec class.kspec DESTINATION package)
END
run cmake -B build -G "Unix Makefiles" "-DCMAKE_PREFIX_PATH=$prefix" "-DPython_EXECUTABLE=$1" -DKGEN_RUNTIME=SHARED
build project/build
run cmake --install build --component python --prefix "$work/site"

prints $'_one.abi3.so\n_one.pyi\nboth\nboth.abi3.so' env LC_ALL=C ls --ignore='libkgen.so.*' ../site/package
prints $'__init__.pyi\nclass_.pyi\nfirst.pyi' env LC_ALL=C ls ../site/package/both
PYTHONPATH=$work/site prints "6.0 42 package.both.first 8" "$1" -B -c '
from package import _one, both
six = both.first.twice(_one.twice(1.5))
print(six.item(), both.class_.ANSWER, both.first.twice.__module__, _one.kgen.stats("cpu")["in_use"])'
