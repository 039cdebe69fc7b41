#!/usr/bin/env bash
# An installed kgen::std compiles only the module that is linked, and kgen::thrust comes before Thrust.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
install_kgen

run configure consumer build "-DCMAKE_PREFIX_PATH=$prefix" "-DWITH_THRUST=$KGEN_WITH_CUDA"
build build --target std_app
must_say "module kg_fill"
must_not_say kg_math
prints "[1, 1]" build/app/std_app

if [[ $KGEN_WITH_CUDA == ON ]]; then
    build build --target thrust_app
    prints 0 build/app/thrust_app
else
    refuses "built without CUDA" configure consumer build -DKGEN_CUDA=ON
fi
