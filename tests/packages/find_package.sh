#!/usr/bin/env bash
# usage: find_package.sh GENERATOR TOOL COMPILER [OPTION...]
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs "$2" "$3"
install_kgen

options=(-G "$1" "-DCMAKE_C_COMPILER=$3" "-DCMAKE_PREFIX_PATH=$prefix" "${@:4}")
refuses 'compatible with requested version "99"' configure consumer "my build" "${options[@]}" -DWANTED_VERSION=99
run configure consumer "my build" "${options[@]}" -DWANTED_VERSION=
build "my build"
must_not_say kg_fill
prints "$consumer_result" "my build/app/app"
run readelf --dynamic "my build/app/app"
must_not_say libkgen
must_not_say libcuda

build "my build"
must_not_say Generating
must_not_say Building

refuses "must be AUTO, STATIC or SHARED" configure consumer "my build" -DKGEN_RUNTIME=dynamic
run configure consumer "my build" -DKGEN_RUNTIME=SHARED
build "my build"
prints "$consumer_result" "my build/app/app"
run readelf --dynamic "my build/app/app"
must_say libkgen.so
