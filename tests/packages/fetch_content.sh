#!/usr/bin/env bash
# FetchContent from a git URL builds only what the application uses, and installs nothing.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs git ninja
skip_gpu_code_generation

# A repository of the files as they are now, committed or not.
mkdir "$scratch/origin"
cp -R "$KGEN_SOURCE_DIR"/{CMakeLists.txt,bench,bindings,cmake,examples,gen,kernels,platform,runtime,specs,templates,tests} \
    "$scratch/origin"
run git -C "$scratch/origin" init --initial-branch=main
run git -C "$scratch/origin" add .
run git -C "$scratch/origin" -c user.name=test -c user.email=test@invalid -c commit.gpgsign=false commit -m kgen

run configure consumer "my build" -G Ninja "-DKGEN_URL=file://$scratch/origin"
build "my build"
prints "$consumer_result" "my build/app/app"

built=$(find "my build" -name '*.o' | sed -n 's|.*CMakeFiles/\([a-z_]*\)\.dir/.*|\1|p' | sort -u | xargs)
[[ $built == "app kernels kgen kgen_runtime" ]] || fail "it compiled these targets: $built"
[[ -z $(find "my build" -name 'libkgen.so*') ]] || fail "it linked the shared runtime"

run cmake --install "my build" --prefix "$prefix"
[[ ! -e $prefix ]] || fail "the application's install holds kgen's files"

run configure consumer "my build" -DBUILD_SHARED_LIBS=ON
build "my build"
prints "$consumer_result" "my build/app/app"
run readelf --dynamic "my build/app/app"
must_say libkgen.so
