#!/usr/bin/env bash
# usage: cuda_choice.sh NVCC auto|architectures|package
# Configures projects beside stand-ins for nvidia-smi and nvcc, and looks at what kgen chose. Nothing is built.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
nvcc=$1
unset CUDAARCHS CUDACXX
mkdir "$scratch/bin" project
export PATH=$scratch/bin:${nvcc%/*}:$PATH CUDA_VISIBLE_DEVICES=-1

# stand_in PROGRAM SCRIPT
stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"$scratch/bin/$1"
    chmod +x "$scratch/bin/$1"
}
gpus() { stand_in nvidia-smi "if [ \$1 = -L ]; then echo 'GPU 0: A GPU'; else printf '%s\n' $*; fi"; }
no_gpu() { stand_in nvidia-smi "exit 9"; }

echo 'op f(x: f32[..]) -> y: f32[..] { y = x }' >project/vec.kspec
cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES C)
if(CMAKE_PREFIX_PATH)
  find_package(kgen REQUIRED)
else()
  add_subdirectory("$ENV{KGEN_SOURCE_DIR}" kgen)
endif()
kgen_add_library(kernels SPECS vec.kspec)
END

again() { cmake -S "${source:-project}" -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"; }
afresh() { rm -rf build && again "$@"; }

# compiled_for FILE ARCHITECTURES: those that the file gets machine code for.
compiled_for() {
    local found
    found=$(grep "\"command\".*/$1" build/compile_commands.json | grep -oP '\bsm_\K\d+' | sort -nu | xargs) || true
    [[ $found == "$2" ]] || fail "$1 is compiled for '$found', not '$2'"
}

warns_once() {
    must_say "$1"
    [[ $(grep -c 'CMake Warning' <<<"$output") == 1 ]] || fail "there should be one warning:"$'\n'"$output"
}

# gives_up CAUSE [OPTION...]: AUTO goes on for the CPU, and ON stops.
gives_up() {
    run again -DKGEN_CUDA=AUTO "${@:2}"
    warns_once "$1"
    must_say "kgen: CUDA OFF"
    refuses "$1" again -DKGEN_CUDA=ON
}

test_auto() {
    no_gpu
    stand_in nvcc "echo 'Cuda compilation tools, release 11.8, V11.8.89'"
    gives_up "needs CUDA 12.1 or later"
    rm "$scratch/bin/nvcc"
    CUDACXX=/no/such/nvcc gives_up "does not run"
    stand_in new-g++ "echo 'error: unsupported GNU version' >&2; exit 1"
    CUDAHOSTCXX=$scratch/bin/new-g++ gives_up "unsupported GNU version"

    gpus 6.1
    run again -DKGEN_CUDA=AUTO
    warns_once "GPU is sm_61"
    compiled_for vec.kg.cu ""

    # The same folder takes CUDA up once it can. No real GPU is visible, so CUDA cannot open these.
    gpus 6.1 8.6 8.6 9.0
    run again
    warns_once "CUDA cannot open"
    compiled_for vec.kg.cu "86 90"
    compiled_for radix.cu "86 90"
}

test_architectures() {
    local known majors
    known=$("$nvcc" --list-gpu-code | grep -oP '^sm_\K\d+$' | sort -n | awk '$1 >= 70')
    majors=$(awk -v arm="$([[ $(uname -m) != aarch64 ]] || echo 1)" \
        '!seen[int($1 / 10)]++ || (arm && ($1 == 72 || $1 == 87))' <<<"$known" | xargs)

    no_gpu
    run afresh
    must_not_say Warning
    compiled_for vec.kg.cu "$majors"
    compiled_for radix.cu "$majors"
    grep -q "code=.compute_${majors##* }" build/compile_commands.json || fail "there is no PTX for later GPUs"

    # A project's own choice holds, but for what kgen's kernels cannot run on.
    run again "-DCMAKE_CUDA_ARCHITECTURES=61-real;80"
    compiled_for vec.kg.cu 80
    run again -DCMAKE_CUDA_ARCHITECTURES=52
    compiled_for vec.kg.cu "$majors"

    source=$KGEN_SOURCE_DIR run afresh -DBUILD_TESTING=OFF
    compiled_for radix.cu "$majors"
    compiled_for demo.kg.cu 75
    [[ $(grep -oP 'code=sm_\K\d+' build/package/kgen.pc | xargs) == "$majors" ]] || fail "pkg-config names others"

    # A GPU that is newer than nvcc runs the PTX of the newest that nvcc knows.
    gpus 99.0
    run afresh
    compiled_for vec.kg.cu "$(tail -1 <<<"$known")"
}

test_package() {
    local major config
    no_gpu
    install_kgen
    config=$(echo "$prefix"/lib*/cmake/kgen/kgenConfig.cmake)
    major=$("$nvcc" --version | grep -oP 'release \K\d+')
    built_with() { sed -i -E "s/(set\(_kgen_cuda_major) .*/\1 $1)/; s/(set\(_kgen_cuda_version) .*/\1 $1.$2)/" "$config"; }

    for other in $((major - 1)) $((major + 1)); do
        built_with "$other" 0
        refuses "built with CUDA $other.0, but the toolkit" again "-DCMAKE_PREFIX_PATH=$prefix" -DCMAKE_CUDA_ARCHITECTURES=75
    done
    refuses "built with CUDA $other.0, but the toolkit" again -DKGEN_CUDA=OFF
    built_with "$major" 99
    run again
    warns_once "may not link with the older"

    needs pkg-config
    sed -i "s/CUDA_MAJOR=$major/CUDA_MAJOR=$other/" "$prefix"/lib*/pkgconfig/kgen.pc
    run "$prefix/bin/kgen" -o . project/vec.kspec
    eval "flags=($(PKG_CONFIG_PATH=$(echo "$prefix"/lib*/pkgconfig) pkg-config --cflags kgen))"
    # shellcheck disable=SC2154
    refuses "another major version of CUDA" "$nvcc" -std=c++17 -arch=sm_75 "${flags[@]}" -c vec.kg.cu
}

"test_$2"
