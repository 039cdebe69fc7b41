#!/usr/bin/env bash
# Two shared libraries of kernels have one pool between them.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
install_kgen

run configure plugins build "-DCMAKE_PREFIX_PATH=$prefix"
build build
cd build
prints $'[0, 1, 2]\n[ 0, 10, 20]\n2 blocks' ./linker
prints $'the second sees the array\nthe first then has 0 bytes in use' ./loader

# The runtime can launch their kernels only if they register them with its own copy of cudart.
if [[ $KGEN_WITH_CUDA == ON ]]; then
    for library in libfirst.so libsecond.so "$prefix"/lib*/libkgen.so; do
        run nm --dynamic --undefined-only "$library"
        must_say __cudaRegisterFunction
    done
fi

# So do two libraries of the project's own, around static libraries of kernels.
run configure plugins own "-DCMAKE_PREFIX_PATH=$prefix" -DOWN_LIBRARIES=ON
build own --target loader
cd ../own
prints $'the second sees the array\nthe first then has 0 bytes in use' ./loader
