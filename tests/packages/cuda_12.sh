#!/usr/bin/env bash
# The CUDA 12 toolkit whose nvcc is KGEN_TEST_NVCC_12 builds the runtime and the demo for Turing and for Jetson Orin.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
if [[ -z ${KGEN_TEST_NVCC_12:-} ]]; then
    echo "skipped: KGEN_TEST_NVCC_12 names no nvcc"
    exit 77
fi
run "$KGEN_TEST_NVCC_12" --version
must_say "release 12."

run cmake -S "$KGEN_SOURCE_DIR" -B build -DBUILD_TESTING=OFF -DKGEN_WERROR=ON -DKGEN_CUDA=ON \
    "-DCMAKE_CUDA_COMPILER=$KGEN_TEST_NVCC_12" "-DCMAKE_CUDA_ARCHITECTURES=75;87"
must_say 'found version "12.'
build build --target demo
KG_DEVICE=cpu run build/examples/demo --quick
