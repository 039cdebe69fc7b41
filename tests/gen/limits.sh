#!/bin/bash
# limits.sh KGEN bounded|unbounded: at each limit a spec is taken, and past it there is a clear refusal. If
# bounded, that comes within a second of CPU time and 1 GiB of address space.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/gen/large.sh
source "$here/large.sh"
bounds=$2

# refuses TEXT COMMAND...: of the spec that the command prints.
refuses() {
    "${@:2}" >big.kspec
    (
        [[ $bounds == unbounded ]] || ulimit -t 1 -v $((1024 * 1024))
        failures=0 && expect 1 "$1" big.kspec && finish
    ) || fail "that was: ${*:2}"
}
accepts() {
    "$@" >big.kspec
    expect 0 "" --cpu-only big.kspec
}
# limit TEXT SPEC MAX [FAR]
limit() {
    accepts "$2" "$3"
    for count in $(($3 + 1)) "${@:4}"; do refuses "$1" "$2" "$count"; done
}

spaces() { echo "module big" && head -c $(($1 - 11)) /dev/zero | tr '\0' ' '; }
nesting() { map "y = $(repeat $(($1 - 2)) '(')x$(repeat $(($1 - 2)) ')')"; } # The body and the value count too.
axes() { echo "op f(x: f32[$(repeat "$1" 'n%, ')]) -> y: like x { y = x }"; }
indices() { echo "op f(n: i64) -> y: i64 { y = sum(i1 for i0 in n$(repeat $(($1 - 1)) ', i% in n')) }"; }
parameters() { echo "op f($(repeat $(($1 - 1)) 'a%: f32[.., n], ')) -> y: f32[.., n] { y = 0$(repeat $(($1 - 1)) ' + a%') }"; }
variables() { echo "op f<$(repeat "$1" 'T%: Float, ')>(x: f32[..]) -> y: f32[..] { y = x }"; }
constants() { echo "@specialize(n: 0$(repeat $(($1 - 1)) ' | 1%')) op f(x: f32[n]) -> y: like x { y = x }"; }
combinations() { echo "@specialize($(repeat "$1" 'k%: 1 | 2, ')) op f($(repeat "$1" 'k%: i8, ')) -> y: f32[] { y = 0 }"; }
variants() { echo "@specialize(n: 2) op f<$(repeat "$1" 'T%: Float, ')>(x: f32[n]) -> y: like x { y = x }"; }
bytes() { echo "struct Big { a: u8, b: u8[$(($1 - 1))] }"; }
entries() { echo "const W: u8[65536] = [$(repeat "$1" '1,')]"; }
fields() { echo "struct Wide { $(repeat "$1" 'a%: u8, ') }"; }
arguments() { map "y = max(x$(repeat "$1" ',x'))"; }
definitions() { echo "$(repeat $(($1 - 1)) 'const C~ = C% ') const C$(($1 - 1)) = 1"; }
imports() {
    for ((i = 1; i < $1; i++)); do echo "import \"m$((i + 1)).kspec\"" >"m$i.kspec"; done
    echo "module last" >"m$1.kspec"
    echo 'import "m1.kspec"'
}
arrays() { echo "op f(x: f32[.., n]) -> y: like x { y = x$(repeat $(($1 - 2)) ' + cumsum(x + %)') }"; }
faults() { map "$(repeat "$1" 'let v% = w% ')"; }

limit "at most 4 MiB" spaces $((4 * 1024 * 1024))
limit "nests more than 200 deep" nesting 200 200000
limit "at most 8 axes" axes 8 100000
limit "at most 8 axes" indices 8 100000
limit "more than 32 parameters" parameters 32 50000
limit "more than 1024 specialisations" variables 10 100
limit "more than 64 combinations" constants 64 100000
limit "more than 64 combinations" combinations 6 31
refuses "more than 1024 specialisations" variants 10
limit "at most 65536 bytes" bytes 65536 $((1 << 50))
limit "at most 65536 bytes" entries 65536 500000
limit "at most 4096 fields" fields 4096 100000
limit "more than 20000 operations" long_sum 19999 200000
limit "more than 20000 operations" arguments 19999 500000
limit "more than 2000 definitions" definitions 2000 50000
limit "imports nest more than 200 deep" imports 200
limit "more than 128 arrays" arrays 127 1000
refuses "more than 100000 lines" passing_arrays 30 'g~(a + 1, i) + g~(a * a, i)'
refuses "more errors than these 200" faults 20000
refuses "more errors than these 200" repeat 1000000 '$'

# A constant unrolls these ops' last axis, which passes a limit. Only that variant is left out.
unrolled_arrays() {
    echo "@specialize(n: 4) op f(x: f32[.., n]) -> y: like x { y[i] = 0$(repeat 126 ' + cumsum(x + %)[n - 1 - i]') }"
}
unrolled_calls() {
    passing_arrays 11 'g~(a + 1, i) + g~(a * a, i)' | sed '$d'
    echo "@specialize(m: 4) op f(x: f32[n], w: f32[m]) -> y: f32[n, m] { y[i, j] = g11(x * w[m - 1 - j], i) }"
}
for spec in unrolled_arrays unrolled_calls; do
    $spec >big.kspec
    expect 0 "are left out: 1" --explain big.kspec
done

wide_state() {
    echo "struct Wide { v: i32[65] } fn add(a: Wide, b: Wide) -> Wide { return Wide(a.v + b.v) }"
    echo "op f(x: Wide[n]) -> y: Wide[n] { y = scan(add, Wide([i32(0) for k in 65]), x) }"
}
accepts wide_state
(($(wc -l <generated/big.kg.c) <= 9000)) || fail "an identity that a loop makes gave too much code"
compiles generated/big.kg.c
finish
