#!/usr/bin/env bash
# Builds the examples of docs/reference/interop.md against an installed kgen. The argument is a dlpack.h.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"
install_kgen
follow docs/reference/interop.md
mkdir dlpack
cp "$1" dlpack/dlpack.h
cp "$KGEN_SOURCE_DIR/examples/python/vec.kspec" .
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(manual LANGUAGES C CXX)
find_package(kgen REQUIRED)
kgen_add_library(kernels SPECS vec.kspec)
add_executable(app main.cpp exchange.c)
target_compile_features(app PRIVATE cxx_std_17)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)
target_include_directories(app PRIVATE .)
target_link_libraries(app PRIVATE kernels)
END
run cmake -B build "-DCMAKE_PREFIX_PATH=$prefix"
build build
prints "[3, 6, 9]" build/app
