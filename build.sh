#!/usr/bin/env bash
# Builds and runs kgen's demo, tests, linters and benchmarks, and installs what they need.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=${KGEN_BUILD_DIR:-$root/build}
jobs=${KGEN_JOBS:-$(getconf _NPROCESSORS_ONLN)}
python=""
cmake_options=()

usage() {
    cat <<END
usage: ./build.sh COMMAND [CMAKE OPTION...]

  demo      build and run the demo
  test      run the tests on the CPU, the simulated device and any GPU
  cuda      compile the tests and the benchmarks' kernels with nvcc, and run the tests that need no GPU
  sanitize  run the CPU tests under ASan and UBSan
  gpu       run the GPU tests alone, then under compute-sanitizer's memcheck and racecheck
  packages  run the slow tests of packages: FetchContent, aarch64 under qemu, and more
  races     run the load test under ThreadSanitizer
  fuzz      fuzz the generator with libFuzzer
  lint      run clang-format, clang-tidy, ruff, mypy and shellcheck
  bench     run the benchmarks

KGEN_BUILD_DIR (default: build) and KGEN_JOBS (default: every core) are read from the environment.
END
}

say() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

die() {
    echo "build.sh: $*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }
have_gpu() { [[ $(nvidia-smi -L 2>&1) == GPU* ]]; }

# ---- Tools

apt_install() {
    local as_root=()
    have apt-get || die "install these with your package manager, then run this again: $*"
    if ((EUID != 0)); then
        have sudo || die "as root, run: apt-get install $*"
        as_root=(sudo)
    fi
    say "Installing $*"
    "${as_root[@]}" apt-get update -qq || echo "build.sh: going on with the package lists that are here" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" ||
        die "could not install: $*"
}

# Each argument is a command, or COMMAND:PACKAGE where Debian's package has another name.
need() {
    local tool missing=()
    for tool in "$@"; do
        have "${tool%%:*}" || missing+=("${tool##*:}")
    done
    ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

need_python() {
    need python3
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
}

make_venv() {
    [[ ! -x $build/venv/bin/pip ]] || return 0
    need_python
    python3 -m venv --system-site-packages "$build/venv"
}

pip_install() {
    make_venv
    "$build/venv/bin/pip" install --quiet --disable-pip-version-check --retries 1 "$@"
}

# Tests and benchmarks skip what needs a package that cannot be installed.
use_python_packages() {
    pip_install "$@" || echo "build.sh: could not install $*; what needs them is skipped" >&2
    python=$build/venv/bin/python
}

cmake_is_recent() {
    have cmake && printf '3.25\n%s\n' "$(cmake --version | awk 'NR == 1 { print $3 }')" | sort -C -V
}

need_build_tools() {
    PATH=$build/venv/bin:$PATH
    need "${CC:-cc}:build-essential" "${CXX:-c++}:build-essential" cmake ninja:ninja-build re2c m4
    if ! cmake_is_recent; then
        pip_install cmake || die "kgen needs CMake 3.25 or later"
        hash -r
    fi
}

# Many tests build the runtime anew, as a user's project would.
use_compiler_cache() {
    need ccache
    export CCACHE_DIR=${CCACHE_DIR:-$build/ccache}
    export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
}

need_package_test_tools() {
    need clang make /usr/bin/time:time pkg-config groff:groff-base vim mpiexec:openmpi-bin mpicc:libopenmpi-dev
}

# Without it the accuracy tests compare with long double libm.
want_mpfr() {
    echo '#include <mpfr.h>' | "${CC:-cc}" -E - &>/dev/null || (apt_install libmpfr-dev) ||
        echo "build.sh: going on without MPFR" >&2
}

need_python_test_tools() {
    need_python
    python3 -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
        apt_install python3-dev
    [[ -e /usr/include/dlpack/dlpack.h ]] || ! have apt-get || apt_install libdlpack-dev
    use_python_packages numpy pytest hypothesis mypy matplotlib scikit-build-core
}

# The oldest major version of CUDA that kgen supports, for the test cuda_12. Several checkouts can share it.
want_cuda_12() {
    local toolkit=${XDG_CACHE_HOME:-$HOME/.cache}/kgen/cuda-12.6
    [[ -z ${KGEN_TEST_NVCC_12:-} ]] || return 0
    if [[ ! -x $toolkit/bin/nvcc ]] && have micromamba; then
        say "Installing CUDA 12.6 in $toolkit"
        timeout 300 micromamba create --yes --quiet --prefix "$toolkit" --channel conda-forge cuda-version=12.6 \
            cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl || rm -rf "$toolkit"
    fi
    [[ ! -x $toolkit/bin/nvcc ]] || export KGEN_TEST_NVCC_12=$toolkit/bin/nvcc
}

# ---- Builds

# configure FOLDER [OPTION...]
configure() {
    cmake -S "$root" -B "$build/$1" -G Ninja --log-level=WARNING ${python:+"-DPython3_EXECUTABLE=$python"} \
        "${cmake_options[@]}" "${@:2}"
}

# What nvcc compiles can run only on a GPU, so without one the usual build leaves it to the next.
configure_release() {
    local cmake_options=("-DKGEN_CUDA=$(have_gpu && echo AUTO || echo OFF)" "${cmake_options[@]}")
    configure release
}
configure_with_cuda() { configure cuda -DKGEN_TEST_SIM=OFF; }

# configure_sanitized FOLDER SANITIZERS [OPTION...]. Sanitizers make gcc warn falsely, so warnings are no errors there.
configure_sanitized() { configure "$1" "-DKGEN_SANITIZE=$2" -DKGEN_CUDA=OFF -DKGEN_WERROR=OFF "${@:3}"; }

# compile FOLDER TARGET...
compile() { cmake --build "$build/$1" --parallel "$jobs" --target "${@:2}" -- -k 0; }

# run_tests FOLDER [CTEST OPTION...]
run_tests() { ctest --test-dir "$build/$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"; }

# ---- Commands

command_demo() {
    need_build_tools
    say "Building the demo"
    configure_release
    compile release demo
    say "Running the demo"
    "$build/release/examples/demo"
}

need_test_tools() {
    need_build_tools
    use_compiler_cache
    want_mpfr
    need_python_test_tools
    (need_package_test_tools) || echo "build.sh: going on; the tests that need them are skipped" >&2
}

command_test() {
    need_test_tools
    say "Building the tests"
    configure_release
    compile release all
    say "Running the tests"
    run_tests release --label-exclude 'perf|slow|huge' || die "some tests failed"
    say "All tests that can run here passed"
}

command_cuda() {
    need_test_tools
    say "Building the tests with nvcc"
    configure_with_cuda
    compile cuda all bench_kernels bench_swept
    # The C code is the same as in the usual build, so one CPU path shows that it works with this runtime.
    say "Running the tests that need no GPU"
    run_tests cuda --label-exclude 'perf|slow|huge|gpu' --fixture-exclude-any py_pde \
        --exclude-regex '\.(reference|baseline|avx2|avx512)$|^(editors|planner|random|std_py_pde)|^gen\.(failures|growth|limits)' ||
        die "some tests failed"
}

command_sanitize() {
    need_build_tools
    want_mpfr
    say "Building the CPU tests with ASan and UBSan"
    configure_sanitized sanitized address,undefined -DKGEN_TEST_SIM=OFF
    compile sanitized tests/all
    say "Running the CPU tests under ASan and UBSan"
    KGEN_TEST_SMALL=1 run_tests sanitized/tests --label-regex cpu --label-exclude 'huge|slow' \
        --fixture-exclude-any py_pde || die "some tests failed"
}

command_gpu() {
    local failed=0 tool
    need_build_tools
    have_gpu || die "no NVIDIA GPU was found"
    want_mpfr
    use_python_packages numpy pytest hypothesis
    say "Building the tests"
    configure gpu -DKGEN_CUDA=ON -DKGEN_TEST_SIM=OFF
    compile gpu tests/all
    say "Running the GPU tests"
    run_tests gpu/tests --label-regex gpu || failed=1

    PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin
    have compute-sanitizer || die "compute-sanitizer, which is part of the CUDA toolkit, is not on PATH"
    for tool in memcheck racecheck; do
        say "Running the GPU tests under $tool"
        KGEN_TEST_SMALL=1 KGEN_GPU_SANITIZER=$tool run_tests gpu/tests --label-regex gpu --label-exclude huge ||
            failed=1
    done
    ((failed == 0)) || die "some GPU tests failed"
    say "All GPU tests passed"
}

command_packages() {
    need_build_tools
    use_compiler_cache
    need_package_test_tools
    need git file dpkg-shlibdeps:dpkg-dev qemu-aarch64:qemu-user aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu
    echo '#include <stdio.h>' | aarch64-linux-gnu-gcc -E - &>/dev/null || apt_install libc6-dev-arm64-cross
    need_python_test_tools
    use_python_packages numba
    want_cuda_12
    say "Building what is installed"
    configure_with_cuda
    compile cuda kgen runtime/all
    [[ ! -d $build/cuda/bindings ]] || compile cuda bindings/thrust/all # only with CUDA
    say "Running the slow tests of packages"
    run_tests cuda --label-regex package_slow
}

command_races() {
    need_build_tools
    say "Building the tests of load and of threads with ThreadSanitizer"
    configure_sanitized races thread
    compile races test_load_sim test_thread_pool_sim
    say "Running them under ThreadSanitizer"
    KGEN_TEST_SMALL=1 run_tests races --tests-regex '^(load\.(threads|sim)|thread_pool\.(threads|spinning))$'
}

command_fuzz() {
    need_build_tools
    need clang
    [[ -n $(find "$(clang -print-resource-dir)/" -name 'libclang_rt.fuzzer*') ]] || apt_install libclang-rt-dev
    say "Fuzzing the generator"
    configure_release
    run_tests release --tests-regex gen.fuzz
}

# sources PATTERN...: the project's files with these names, each followed by a NUL.
sources() {
    local pattern
    for pattern in "$@"; do
        find gen platform runtime kernels bindings specs templates tests bench examples -name "$pattern" -print0
    done
}

tidy() {
    # Some files are only in one build. clang-tidy would check the others once for each target, so it gets one command.
    mkdir -p "$build/tidy"
    python3 -c 'import json, sys
json.dump([*{c["file"]: c for path in sys.argv[1:] for c in json.load(open(path))[::-1]}.values()], sys.stdout)' \
        "$build"/{release,cuda}/compile_commands.json >"$build/tidy/compile_commands.json"
    # The analyser tries unvisited code first, so most of its default 225,000 steps go to new paths through visited code.
    local options=(-idirafter"$root/gen" -Xclang -analyzer-config -Xclang max-nodes=50000)
    sources '*.c' | xargs -0 -n 4 -P "$jobs" clang-tidy --quiet -p "$build/tidy" "${options[@]/#/--extra-arg=}" 2>&1 |
        sed '/ generated\.$/d'
}

command_lint() {
    local failed=() objects format=clang-format
    need_build_tools
    need clang-format clang-tidy python3 shellcheck
    want_mpfr
    have clang-format-14 && format=clang-format-14 # Versions differ in small ways, and this one is ours.
    echo '#include <omp.h>' >"$build/omp.c"
    clang-tidy --quiet "$build/omp.c" -- -fopenmp &>/dev/null || apt_install libomp-dev
    { have ruff && have mypy; } || pip_install ruff mypy || die "install ruff and mypy"
    cd "$root"

    say "Checking formats, Python and scripts"
    sources '*.c' '*.h' '*.cu' '*.cuh' '*.cpp' '*.hpp' | xargs -0 "$format" --dry-run --Werror ||
        failed+=(clang-format)
    { ruff check --cache-dir "$build/ruff" && ruff format --check --cache-dir "$build/ruff"; } || failed+=(ruff)
    sources '*.py' | xargs -0 -r mypy --cache-dir "$build/mypy" || failed+=(mypy)
    sources '*.sh' | xargs -0 shellcheck build.sh .ci/run || failed+=(shellcheck)

    say "Running clang-tidy"
    configure_release
    configure_with_cuda
    # Building generates the headers that the files include.
    mapfile -t objects < <(ninja -C "$build/cuda" -t targets all | grep -oE '^bench/CMakeFiles/(kgen_bench|first_result)\.dir/.*\.c\.o\b')
    compile release all
    compile cuda all "${objects[@]}"
    tidy || failed+=(clang-tidy)

    ((${#failed[@]} == 0)) || die "these found faults: ${failed[*]}"
    say "The linters found nothing"
}

command_bench() {
    need_build_tools
    use_python_packages numpy matplotlib numba py-pde
    say "Building the benchmarks"
    configure_release
    compile release kgen_bench
    say "Running the benchmarks"
    ctest --test-dir "$build/release" --label-regex perf --verbose --no-tests=error
}

case ${1:-} in
demo | test | cuda | sanitize | gpu | packages | races | fuzz | lint | bench)
    mkdir -p "$build"
    build=$(cd "$build" && pwd)
    cmake_options=("${@:2}")
    # What is built here runs here, so without a GPU one architecture is enough.
    have_gpu || export CUDAARCHS=${CUDAARCHS:-75}
    "command_$1"
    ;;
help | --help | -h) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
