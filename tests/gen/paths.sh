#!/bin/bash
# paths.sh KGEN CMAKE: odd paths through the depfile and kgen_add_library. They give the same code, an edited
# import is noticed, and nothing in them runs.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
cmake=$2
root=$(realpath "$here/../..")
command -v make >/dev/null && command -v ninja >/dev/null || exit 77

# shellcheck disable=SC2016
folders=('a b é' "it's \"so\"" '$HOME #1 & $(shell touch ran) `touch ran`')
write_specs() {
    mkdir -p "$1"
    echo "const FACTOR = $2" >"$1/factor.kspec"
    [[ -e $1/vec.kspec ]] ||
        echo 'import "factor.kspec" op f(x: f32[..]) -> y: f32[..] { y = FACTOR * x }' >"$1/vec.kspec"
}
for factor in 2 3; do
    write_specs plain $factor
    expect 0 "" --cpu-only -o wanted$factor plain/vec.kspec
done
age() { find . -type f -exec touch -t 200101010000 {} +; }

# ---- Make, by hand. With -q it exits with 1 if there is work to do.
# The templates must be older than the rest, so they are copied.
mkdir bin
cp -r "$kgen" "$root/templates" bin
kgen=$work/bin/$(basename "$kgen")
printf '%s\n' 'include vec.d' 'generated/vec.kg.c: ; false' >Makefile
make_says() {
    make -q generated/vec.kg.c
    [[ $? == "$1" ]] || fail "make is wrong about '$folder' $2"
}
for folder in "${folders[@]}"; do
    write_specs "$folder" 2
    expect 0 "" --cpu-only --depfile vec.d "$folder/vec.kspec"
    age && make_says 0 "when nothing has changed"
    write_specs "$folder" 3 && make_says 1 "after an edit"
    rm "$folder/factor.kspec" && make_says 1 "once an import is gone"
done
for folder in 'a;touch ran' 'a!=touch ran' $'a\n\ttouch ran'; do
    write_specs "$folder" 2
    expect 1 "a depfile cannot name a path that has" --depfile vec.d "$folder/vec.kspec"
    (cd "$folder" && expect 0 "" --depfile vec.d vec.kspec && finish) || fail "a relative path in '$folder'"
done

# ---- CMake, with one library for each folder.
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(paths LANGUAGES C)
add_executable(kgen::kgen IMPORTED)
set_target_properties(kgen::kgen PROPERTIES IMPORTED_LOCATION [[$kgen]])
add_library(kgen::runtime INTERFACE IMPORTED)
target_include_directories(kgen::runtime INTERFACE [[$root/platform/include]] [[$root/runtime/include]]
                           [[$root/kernels/include]])
include([[$root/cmake/KgenLibrary.cmake]])
set(KGEN_KERNEL_C_FLAGS -O0)
END
for i in "${!folders[@]}"; do echo "kgen_add_library(k$i SPECS [[${folders[i]}/vec.kspec]])"; done >>CMakeLists.txt
# CMake must foresee each module's name as kgen does.
echo 'const A = 1' >"größe 2.kspec"
printf '\xEF\xBB\xBF# module wrong\rmodule named\r' >saved.kspec
echo 'kgen_add_library(names SPECS "größe 2.kspec" saved.kspec)' >>CMakeLists.txt
for generator in Ninja "Unix Makefiles"; do
    build="build é's $generator"
    for factor in 2 3; do
        for folder in "${folders[@]}"; do write_specs "$folder" $factor; done
        { "$cmake" -B "$build" -G "$generator" && "$cmake" --build "$build"; } >said 2>&1 || fail "$(cat said)"
        for i in "${!folders[@]}"; do
            diff -r -x '*.d' wanted$factor "$build/k$i.kg" >/dev/null || fail "$generator in '${folders[i]}', build $factor"
        done
    done
done
echo 'kgen_add_library(twins SPECS plain/vec.kspec [[a b é/vec.kspec]])' >>CMakeLists.txt
"$cmake" -B "$build" >said 2>&1 && fail "two modules of one name were taken"
[[ $(tr -s ' \n' ' ' <said) == *"a second spec for the module 'vec'"* ]] || fail "$(cat said)"
[[ -z $(find . -name ran) ]] || fail "a path ran as a command"
finish
