#!/usr/bin/env bash
# A free-threaded Python, such as python3.14t, loads an extension and calls it from many threads with no GIL.
# shellcheck source=tests/packages/common.sh
source "$KGEN_SOURCE_DIR/tests/packages/common.sh"
python=$(compgen -c python3. | grep -E -m 1 '^python3\.[0-9]+t$' || true)
needs "${python:-python3.14t}"
install_kgen
mkdir project
cd project
echo 'op twice<T: f32 | f64>(x: T[..]) -> y: like x { y = 2 * x }' >free.kspec
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(free LANGUAGES C)
find_package(kgen REQUIRED)
kgen_add_python_module(free SPECS free.kspec)
END
run cmake -B build "-DCMAKE_PREFIX_PATH=$prefix" "-DPython3_EXECUTABLE=$(command -v "$python")"
build project/build

# Each call brings a new class, so that the threads keep changing the binding's cache of types.
PYTHONPATH=build prints "True False 0" "$python" -B -c '
import array, sys, free
from concurrent.futures import ThreadPoolExecutor

def is_right(n):
    x = type("Floats", (array.array,), {})("fd"[n % 2], [n] * (1 + n % 3 * 20000))
    return memoryview(free.twice(free.kgen.Array(free.twice(x))))[-1] == 4 * n

with ThreadPoolExecutor(8) as pool:
    right = all(pool.map(is_right, range(4000)))
print(right, sys._is_gil_enabled(), free.kgen.stats("cpu")["in_use"])'
