#!/bin/bash
# Past each limit there is a clear refusal; below them, nothing blows up.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"

# repeat COUNT TEXT: with each % as 1, 2, ... and each ~ as the number before.
repeat() { awk -v n="$1" -v text="$2" 'BEGIN { for (i = 1; i <= n; i++) { t = text; gsub("%", i, t); gsub("~", i - 1, t); printf "%s", t } }'; }
map() { echo "op f(x: f32[..]) -> y: f32[..] { $1 }"; }
refuses() {
    cat >big.kspec
    expect 1 "$1" --check big.kspec
}
# Generated code stays within so many lines.
accepts() {
    cat >big.kspec
    expect 0 "" --cpu-only big.kspec
    (($(wc -l <generated/big.kg.c) <= $1)) || fail "$2 gave $(wc -l <generated/big.kg.c) lines"
}

refuses "at most 4 MiB" < <(head -c $((4 * 1024 * 1024 + 1)) /dev/zero | tr '\0' ' ')
refuses "200" < <(map "y = $(repeat 201 '(')x$(repeat 201 ')')")
refuses "more than 20000 operations" < <(map "y = x$(repeat 20001 ' + x')")
refuses "more than 32 parameters" < <(echo "op f($(repeat 32 'a%: f32, ')) -> y: f32 { y = 1 }")
refuses "more than 1024 specialisations" < <(echo "op f<$(repeat 11 'T%: Float, ')>(x: f32[..]) -> y: f32[..] { y = x }")
refuses "at most 65536 bytes" < <(echo "struct Big { a: f64[1000, 1000, 1000] }")
refuses "in a row" < <(repeat 3000 'const C~ = C%\n')

accepts 9000 "an identity that a loop makes" < <(
    echo "struct Wide { v: i32[65] } fn add(a: Wide, b: Wide) -> Wide { return Wide(a.v + b.v) }"
    echo "op f(x: Wide[n]) -> y: Wide[n] { y = scan(add, Wide([i32(0) for k in 65]), x) }")
compiles generated/big.kg.c
accepts 500 "deep nesting" < <(map "y = $(repeat 190 '(')x$(repeat 190 ')')")
accepts 1000 "32 parameters" < <(echo "op f($(repeat 31 'a%: f32[.., n], ')) -> y: f32[.., n] { y = 0$(repeat 31 ' + a%') }")
accepts 20000 "a long sum" < <(map "y = x$(repeat 15000 ' + x')")
accepts 35000 "a long chain of lets" < <(map "let v0 = x $(repeat 30000 'let v% = v~ + x ') y = v30000")
accepts 20000 "lets that use each other twice" < <(map "let v0 = x $(repeat 3000 'let v% = v~ * v~ + x ') y = v3000")
accepts 100000 "guarded lets that use each other twice" < <(
    echo "op f(x: i64[n], v0: i64[..]) -> y: i64[..] { $(repeat 100 'let v% = v0 > % ? x[v~] : x[v~ + 1] ') y = v100 }")
accepts 30000 "stencils of stencils" < <(
    echo "op f(v0: f32[n]) -> y: f32[n] { $(repeat 60 'let v%[i]: f32[n] = v~[max(i - 1, 0)] + v~[min(i + 1, n - 1)] ') y = v60 }")
accepts 30000 "fns that call each other twice" < <(
    echo "fn g0(v: f32) -> f32 { return v + 1 } $(repeat 200 'fn g%(v: f32) -> f32 { return g~(g~(v)) * v } ')"
    map "y = g200(x)")
accepts 60000 "fns that pass an array on twice" < <(
    echo "fn g0(a: f32[n], i: i64) -> f32 { return a[i] }"
    repeat 100 'fn g%(a: f32[n], i: i64) -> f32 { return g~(a, i * 3) + g~(a, i64(a[i])) }\n'
    echo "op f(x: f32[n]) -> y: f32[n] { y[i] = g100(x, i) }")
accepts 10000 "many statements" < <(echo "op f(inout x: f32[..]) { $(repeat 2000 'x = x * x + % ') }")
finish
