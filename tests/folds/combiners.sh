#!/bin/bash
# combiners.sh KGEN: fns that only look wrong compile, and so does each cure for one that is refused.
folder=$(dirname "$(realpath "$0")")
# shellcheck source=tests/gen/common.sh
source "$folder/../gen/common.sh"

expect 0 "" "$folder/accepted.kspec"

cp "$folder/refused.kspec" upgraded.kspec
expect 0 "assume_associative: true" --upgrade upgraded.kspec
expect 0 "" upgraded.kspec

# follows_advice DEFINITIONS SIGNATURE CALL TARGET: an op compiles with the advised loop in place of the call.
follows_advice() {
    echo "$1 op f$2 { y = $3 }" >advised.kspec
    local said loop value
    said=$("$kgen" advised.kspec 2>&1)
    loop=$(sed -n 's/.*help: .*use a loop: //p' <<<"$said")
    value=$(sed -n 's/.*help: .* is then //p' <<<"$said")
    echo "$1 $loop op f$2 { $4 = $value }" >advised.kspec
    expect 0 "" -o . advised.kspec
    compiles advised.kg.c
}
blend='fn blend(a: f32, b: f32) -> f32 { return 0.9 * a + 0.1 * b }'
follows_advice "$blend" '(x: f16[.., n]) -> y: f32[.., n]' 'scan(blend, 0, x)' 'y[i]'
follows_advice "$blend" '(x: f32[n]) -> y: f32' 'reduce(blend, 1, 2 * x[k] for k in 1..n)' y
follows_advice "$blend" '(x: f32[h, w]) -> y: f32' 'reduce(blend, 1, x)' y
follows_advice 'fn minus<U>(a: U, b: U) -> U { return a - b }' '<T: i32 | f64>(x: T[n]) -> y: T[n]' \
    'scan(minus, 0, x, exclusive: true)' 'y[i]'
follows_advice 'fn turn(a: f32[2], b: f32[2]) -> f32[2] { return [a[1], b[0] - a[0]] }' \
    '(x: f32[n, 2]) -> y: f32[n, 2]' 'scan(turn, [1, 0], x)' 'y[i]'

# A start that provably is an identity adds nothing to the state, and nor does one that has an identity beside it.
state_has() {
    echo "$2" >state.kspec
    expect 0 "" -o . state.kspec
    grep -q "_state { $1 }" state.kg.c || fail "the state should be '$1' in: $2"
}
state_has 'double f0; double f1;' 'struct A { a: f64, b: f64 }
    fn then(f: A, g: A) -> A { return A(f.a * g.a, g.a * f.b + g.b) }
    op f(x: A[n]) -> y: A[n] { y = scan(then, A(1, 0), x) }'
state_has 'float f0; float f1; float f2; float f3;' '
    fn times(a: f32[2, 2], b: f32[2, 2]) -> f32[2, 2] { return [sum(a[i, k] * b[k, j] for k in 2) for i in 2, j in 2] }
    op f(x: f32[n, 2, 2]) -> y: f32[n, 2, 2] { y = scan(times, [[1, 0], [0, 1]], x) }'
state_has 'bool f0; int32_t f1;' 'struct S { head: bool, v: i32 }
    fn join(a: S, b: S) -> S { return S(a.head || b.head, b.head ? b.v : a.v + b.v) }
    op f(x: S[n]) -> y: S[n] { y = scan(join, S(false, 0), x) }'
state_has 'int32_t f0;' 'fn larger(a: i32, b: i32) -> i32 { return a > b ? a : b }
    op f(x: i32[n], floor: i32) -> y: i32[n] { y = scan(larger, floor, x) }'
state_has 'uint32_t f0;' 'fn gcd(a: u32, b: u32) -> u32 {
        var p = [a, b]
        while p[1] != 0 { p = [p[1], p[0] % p[1]] }
        return p[0]
    }
    op f(x: u32[n]) -> y: u32 { y = reduce(gcd, 0, x) }'
finish
