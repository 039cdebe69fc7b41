#!/usr/bin/env bash
# usage: dumps.sh KGEN [update].  golden/NAME.PASS is what `kgen --dump=PASS` prints for golden/NAME.kspec, so that a
# change to lowering shows in review. With `update`, it writes those files anew.
golden=$(realpath "$(dirname "$0")/golden")
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/../gen/common.sh"

for wanted in "$golden"/*.{loops,cpu-loops}; do
    "$kgen" --dump="${wanted##*.}" "${wanted%.*}.kspec" >dump || fail "kgen could not dump $wanted"
    [[ ${2-} == update ]] && cp dump "$wanted"
    diff -u "$wanted" dump || fail "the dump differs from $wanted"
done
finish
