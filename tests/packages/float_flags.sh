#!/usr/bin/env bash
# usage: float_flags.sh source | cmake COMPILER | by_hand COMPILER | nvcc NVCC
# Under flags that relax IEEE 754 arithmetic, kgen's code gives the same results, or its build stops with the cause.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
project=$here/float_flags

# Python's floats give these for the expressions of probe.kspec.
exact="1 0 0 1.6666666666666667 0 5.0999999999999996 9.9999999999999694e-311 5.87747e-39"

only_gcc=(-fsingle-precision-constant)
[[ $(uname -m) != x86_64 ]] || only_gcc+=(-mfpmath=387)

# apps_are_exact [CMAKE OPTION...]
apps_are_exact() {
    run cmake -S "$project" -B build -DKGEN_CUDA=OFF "$@"
    build build
    for app in build/app_*; do
        [[ -d $app ]] || prints "$exact" "$app"
    done
}

# The generator and the runtime get the flags too.
test_source() {
    needs gcc
    apps_are_exact -DCMAKE_C_COMPILER=gcc "-DKGEN_SOURCE_DIR=$KGEN_SOURCE_DIR" -DLATE_FLAGS=-flto \
        "-DCMAKE_C_FLAGS=-Ofast -ffast-math ${only_gcc[*]}" -DFOLDER_FLAGS=-funsafe-math-optimizations
}

test_cmake() {
    needs "$1"
    install_kgen
    local late="-Ofast;-ffp-contract=fast;-funsafe-math-optimizations"
    [[ $1 != clang ]] || late+=";-ffp-model=fast"
    apps_are_exact "-DCMAKE_C_COMPILER=$1" "-DCMAKE_PREFIX_PATH=$prefix" "-DLATE_FLAGS=$late" \
        "-DCMAKE_C_FLAGS=-ffast-math -Werror"
}

test_by_hand() {
    needs "$1" pkg-config
    install_kgen
    local cc=$1 kernel flag refused=(-ffast-math -Ofast -ffinite-math-only) undone=(-ffp-contract=fast)
    read -ra kernel < <(PKG_CONFIG_PATH=$(echo "$prefix"/lib*/pkgconfig) pkg-config --variable=kernel_cflags kgen)
    run "$prefix/bin/kgen" --cpu-only -o . "$project/probe.kspec"
    run "$cc" -I. -I"$prefix/include" -c "$project/main.c"
    local compile=("$cc" -I"$prefix/include" -c probe.kg.c)
    is_exact() {
        local library=("$prefix"/lib*/libkgen.so)
        run "${compile[@]}" "$@"
        run "$cc" main.o probe.kg.o "${library[0]}" -Wl,-rpath,"${library[0]%/*}" -lm
        prints "$exact" ./a.out
    }

    if [[ $cc == clang ]]; then
        refused+=(-ffp-model=fast)
        undone+=(-funsafe-math-optimizations -freciprocal-math -fno-signed-zeros)
    else
        refused+=(-funsafe-math-optimizations -freciprocal-math -fno-signed-zeros "${only_gcc[@]}")
    fi
    for flag in "${refused[@]}"; do
        refuses "kgen's code is wrong under" "${compile[@]}" -O2 "$flag"
        [[ $(grep "is wrong under" <<<"$output") == *"$flag"* ]] || fail "it does not name $flag: $output"
    done
    is_exact "${kernel[@]}" "${undone[@]}"
    is_exact -Ofast -ffast-math "${kernel[@]}"
    is_exact -O2
}

test_nvcc() {
    local nvcc=$1 flag name
    install_kgen
    run cmake -S "$project" -B build "-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_CUDA_COMPILER=$nvcc" \
        -DCMAKE_CUDA_ARCHITECTURES=75-virtual -DCMAKE_CUDA_FLAGS=-Xfatbin=-compress=false
    build build --target plain relaxed
    for name in plain relaxed; do
        strings "build/lib$name.a" | grep -E '^\s*[a-z0-9]+\.[a-z0-9.]*f32' >$name.ptx
    done
    grep -q div.rn.f32 plain.ptx || fail "no exact division was found"
    diff plain.ptx relaxed.ptx || fail "the flags changed the kernel's arithmetic"

    local by_hand=("$nvcc" -std=c++17 -arch=sm_75 -I"$prefix/include" -c)
    echo '#include <kgen/kernel/generated.h>' >empty.cu
    run "${by_hand[@]}" empty.cu -G -fmad=false
    refuses no_use_fast_math "${by_hand[@]}" build/plain.kg/functions.kg.cu --use_fast_math
    for flag in ftz=true prec-div=false prec-sqrt=false; do
        name=${flag%=*}
        refuses "kgen_code_needs_${name/-/_}" "${by_hand[@]}" empty.cu "-$flag"
    done
}

"test_$1" "${@:2}"
