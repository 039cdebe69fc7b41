# shellcheck shell=bash
# Specs of any size. Each function takes a count, and prints one.

# repeat COUNT TEXT: with each % as 1, 2, ... and each ~ as the number before.
repeat() {
    awk -v n="$1" -v text="$2" 'BEGIN {
        count = split(text, letters, "")
        for (i = 1; i <= n; i++)
            for (j = 1; j <= count; j++) printf "%s", letters[j] == "%" ? i : letters[j] == "~" ? i - 1 : letters[j]
    }'
}
map() { echo "op f(x: f32[..]) -> y: f32[..] { $1 }"; }
# over_array TYPE COUNT STEP: a chain of lets from the input v0.
over_array() { echo "op f(x: i64[n], v0: $1) -> y: $1 { $(repeat "$2" "let v%$3 ") y = v$2 }"; }
# passing_arrays COUNT BODY: a chain of fns.
passing_arrays() {
    echo "fn g0(a: f32[n], i: i64) -> f32 { return a[i] }"
    repeat "$1" "fn g%(a: f32[n], i: i64) -> f32 { return $2 }\n"
    echo "op f(x: f32[n]) -> y: f32[n] { y[i] = g$1(x, i) }"
}

# Copies of the ops of tests/specs/tensors.kspec.
typical_specs() {
    awk -v n="$1" '/^[a-z@]/ { in_op = /^(op|@)/ } in_op { ops = ops $0 "\n"; next } { print }
        END { for (i = 1; i <= n; i++) { copy = "\n" ops; gsub(/\nop /, "\nop copy" i "_", copy); print copy } }' \
        "${here:?}/../specs/tensors.kspec"
}
long_sum() { map "y = x$(repeat "$1" ' + x')"; }
lets_used_twice() { map "let v0 = x $(repeat "$1" 'let v% = v~ * v~ + x ') y = v$1"; }
array_lets_used_twice() { over_array 'f32[n]' "$1" ' = v~ * v~ + %'; }
guarded_lets_used_twice() { over_array 'i64[..]' "$1" ' = v0 > % ? x[v~] : x[v~ + 1]'; }
stencils_of_stencils() { over_array 'f32[n]' "$1" '[i]: f32[n] = v~[max(i - 1, 0)] + v~[min(i + 1, n - 1)]'; }
scans_of_scans() { over_array 'f32[n]' "$1" ' = v~ + cumsum(v~)'; }
statements() { echo "op f(inout x: f32[..]) { $(repeat "$1" 'x = x * x + % ') }"; }
fns_called_twice() {
    echo "fn g0(v: f32) -> f32 { return v + 1 } $(repeat "$1" 'fn g%(v: f32) -> f32 { return g~(g~(v)) * v } ')"
    map "y = g$1(x)"
}
fns_that_pass_an_array_twice() { passing_arrays "$1" 'g~(a, i * 3) + g~(a, i64(a[i]))'; }
constants_used_twice() { echo "const C0 = 1.0 $(repeat "$1" 'const C% = C~ * C~ ')"; }
structs_in_structs() { echo "struct S0 { a: u8 } $(repeat "$1" 'struct S% { a: S~ } ')"; }
