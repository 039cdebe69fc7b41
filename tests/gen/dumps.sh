#!/bin/bash
# dumps.sh KGEN [update]: each spec in dumps/ names passes on its first line, and SPEC.PASS.txt is the IR after each.
# With `update` it rewrites those files, so that a change to the IR shows in review.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"

for spec in "$here"/dumps/*.kspec; do
    read -ra passes < <(sed -n '1s/^# dump: //p' "$spec")
    ((${#passes[@]})) || fail "$spec names no pass"
    for pass in "${passes[@]}"; do
        expected=${spec%.kspec}.$pass.txt
        "$kgen" --dump="$pass" "$spec" >dump || fail "--dump=$pass failed on $spec"
        [[ ${2-} == update ]] && cp dump "$expected"
        diff -u "$expected" dump || fail "the IR of $spec after $pass has changed"
    done
done

expect 2 "no pass is named 'chekc'" --dump=chekc "$spec"
expect 2 "  guard " --dump=chekc "$spec"
expect 2 "  guard " "$spec" --dump
expect 2 "does not go with" --upgrade --dump=check "$spec"
while read -r pass _; do
    expect 0 "pairs" --dump="$pass" "$here/dumps/winners.kspec"
done < <("$kgen" --dump=help)
[[ ! -e generated ]] || fail "--dump must write no file"

# As a tree, this expression has 2^200 leaves.
{
    echo "op f(x: f32[..]) -> y: like x { let v0 = x"
    for ((i = 0; i < 200; i++)); do echo "let v$((i + 1)) = v$i * v$i"; done
    echo "y = v200 }"
} >shared.kspec
"$kgen" --dump=check shared.kspec >dump || fail "the chain of lets was refused"
(($(wc -c <dump) < 200 * 40)) || fail "shared parts must be printed once"
finish
