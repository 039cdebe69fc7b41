#!/usr/bin/env bash
# usage: returns.sh KGEN NVCC.  A function that is not inlined must not return a packed struct by value: nvcc 13.0
# then writes misaligned fields whole into the PTX return parameter, and the GPU loses their last bytes. It also
# reads a half or a complex field of a kernel's parameter whole, unless that moves as bytes.
# shellcheck source=tests/gen/common.sh
. "$(dirname "$0")/common.sh"

cat >odd.kspec <<'END'
packed struct Odd { b: i32, pair: bf16[2], tag: u8, a: bf16[2] }
struct Holder { first: i64, odd: Odd }
fn churn(seed: i32) -> i32 {
    var total = seed
    for i in seed { for j in i { for k in j { for l in k { total = total * 3 + i32(i ^ j ^ k ^ l) } } } }
    return total
}
fn make(seed: i32) -> Odd {
    var total = churn(seed)
    for i in seed { total += churn(total) }
    return Odd(total, [1, f32(total)], 1, [f32(seed), f32(seed)])
}
fn hold(seed: i32) -> Holder {
    var total = churn(seed)
    for i in seed { total -= churn(total) }
    return Holder(2, Odd(total, [1, f32(total)], 1, [f32(seed), f32(seed)]))
}
fn join(p: Odd, q: Odd) -> Odd {
    let a = exp(sin(p.a[0]) + tanh(q.a[1])) + log(erf(p.a[1]) + cos(q.a[0]))
    return Odd(churn(p.b + q.b), q.pair, p.tag, [a, a])
}
op made(x: i32[..]) -> y: Odd[..], z: Holder[..] { y = make(x); z = hold(x) }
packed struct Shifted { tag: u8, h: f16, z: c64 }
op fields(r: Shifted, x: f32[..]) -> y: f32[..], z: c64[..] { y = x + r.h; z = r.z }
op joined(x: Odd[n]) -> y: Odd { y = reduce(join, Odd(0, [0, 0], 0, [0, 0]), x, assume_associative: true, assume_commutative: true) }
END
expect 0 "" -o . odd.kspec
compiles odd.kg.c
"$2" -std=c++17 -O3 "${includes[@]}" -ptx odd.kg.cu -o odd.ptx || fail "nvcc refused odd.kg.cu"

for name in make hold; do
    grep -q "^\.func.*fn[0-9]*_$name" odd.ptx || fail "$name is inlined, so this tests nothing"
done
# An address may be a register that already points into the parameter, so its constant part is followed.
awk -F '[][ \t,;+]+' '
    /\.(entry|func) / { split("", start) }
    $2 ~ /^mov\.[bu]64$/ { start[$3] = start[$4] }
    $2 == "add.s64" { start[$3] = start[$4] + ($5 ~ /^%/ ? start[$5] : $5) }
    $2 ~ /^(ld|st)\.param\.[a-z][0-9]+$/ {
        at = $2 ~ /^ld/ ? 4 : 3
        print substr($2, length("ld.param.u") + 1), start[$at] + (/\+/ ? $(at + 1) : 0)
    }' odd.ptx >accesses
[[ -s accesses ]] || fail "no access to a parameter was found, so this tests nothing"
while read -r bits offset; do
    ((offset * 8 % bits == 0)) || fail "$bits bits are passed at byte $offset"
done <accesses
finish
