#!/bin/bash
# Follows the advice that errors give, which must lead to a spec that compiles.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"

# follow SPEC OLD ADVICE [NEW]: the help says ADVICE, and replacing OLD by NEW, or else by ADVICE, cures the spec.
follow() {
    local said
    printf '%s\n' "$1" >wrong.kspec
    printf '%s\n' "${1/"$2"/"${4-$3}"}" >cured.kspec
    said=$("$kgen" --check wrong.kspec 2>&1 | grep '= help: ')
    [[ $said == *"$3"* ]] || fail "'$1' should advise '$3', but says: $said"
    expect 0 "" --check cured.kspec
}

# never SPEC ADVICE: that would lose data.
never() {
    printf '%s\n' "$1" >wrong.kspec
    [[ $("$kgen" --check wrong.kspec 2>&1 | grep '= help: ') != *"$2"* ]] || fail "'$1' advises '$2'"
}

# in_op TYPE RESULT BODY: an op on the row x.
in_op() { echo "op f(x: $1[n], k: i32) -> y: $2 { $3 }"; }

summing='fn total(x: f32[n]) -> f32 { var s = 0; for i in n { s += x[i] }; return s }'
follow "$summing" 'var s = 0' 'var s = f32(0)'
never "$summing" 'i64('
follow "${summing/s += x/s = s + x}" 'var s = 0' 'var s = f32(0)'
follow "${summing/'x[i]'/0.5}" 'var s = 0' 'var s = f32(0)'
follow "${summing/s += /s max= }" 'var s = 0' 'var s = f32(0)'
follow "${summing/var s = 0/var s: i32 = 0}" 's: i32' "declare 's' as f32" 's: f32'
follow 'fn g(x: f32) -> f32 { var v = [0, 0]; v[0] += x; return v[0] }' 'var v = [0, 0]' 'var v = f32([0, 0])'
follow 'fn g<T>(x: T) -> T { var s = 0; s += x; return s }
        op f<T: Float>(x: T[..]) -> y: T[..] { y = g(x) }' 'var s = 0' 'var s = T(0)'

follow "$(in_op f32 i32 'y = x[0]')" 'y: i32' "declare 'y' as f32" 'y: f32'
follow "$(in_op f32 i32 'y = x[0]')" 'x[0]' 'saturate(i32, x[0])'
follow "$(in_op u8 u8 'y = x[0] + x[1]')" 'x[0] + x[1]' 'saturate(u8, x[0] + x[1])'
follow "$(in_op f64 f32 'y = x[0]')" 'x[0]' 'f32(x[0])'
follow "$(in_op c128 f32 'y = x[0]')" 'x[0]' 'f32(real(x[0]))'
follow "$(in_op i32 bool 'y = k > 0 ? 1 : 0')" 'k > 0 ? 1 : 0' '(k > 0 ? 1 : 0) != 0'
follow "$(in_op f32 i32 'y = k; y *= 0.5')" 'y: i32' "declare 'y' as f64" 'y: f64'
never "$(in_op f32 i32 'y = k; y *= 0.5')" '(0.5)'
follow 'op f<T: Float>(x: f64[..], z: T) -> y: f32[..] { y = x }' '= x' 'f32(x)' '= f32(x)'
follow 'op f<T: Float>(x: f64[..], z: T[..]) -> y: like z { y = x }' '= x' 'T(x)' '= T(x)'

follow "$(in_op i32 bool 'y = !x[0]')" 'x[0]' '(x[0] != 0)'
follow "$(in_op f32 f32 'y = x[x[0]]')" '[x[0]]' 'i64(x[0])' '[i64(x[0])]'
follow "$(in_op f32 f32 'y = x[-1]')" '-1' 'n - 1'
follow "$(in_op f32 f32 'y = x * 2')" 'x * 2' 'sum(x * 2)'
follow "$(in_op u64 i64 'y = x[0] + k')" 'x[0]' 'i64(...)' 'i64(x[0])'
follow "$(in_op f32 f32 'y = x[0] ** 2')" 'x[0] ** 2' 'pow(x, y)' 'pow(x[0], 2)'
follow "$(in_op f32 f32 'y = expf(x[0])')" 'expf' 'exp'
follow "$(in_op f32 f32 'let y = 1.0f')" 'let ' "leave out 'let'" ''
follow "$(in_op f32 f32 'y += x[0]')" '{' 'y = 0' '{ y = 0;'
follow "$(in_op bool bool 'y |= x[0]')" '{' 'y = false' '{ y = false;'
follow 'op f(x: f32[..]) -> y: f32 { y = sum(x) }' 'sum(x)' 'sum(x for ..)'

follow "$(in_op i32 f32 'y = k / 2 + 1')" 'k / 2' '1.0 * a / b' '1.0 * k / 2'
follow "$(in_op i32 f32 'y = k / 2 + 1')" 'k / 2' 'div(a, b)' 'div(k, 2)'
follow "$(in_op i32 f32 'y = k / 2 + 1')" 'k / 2 + 1' 'i32(k / 2 + 1)'
follow "$(in_op i32 i32 'y = ceil(k / 2)')" 'ceil(k / 2)' 'div(a + b - 1, b)' 'div(k + 2 - 1, 2)'
follow "$(in_op f32 f64 'y = k + x[0]')" '= k' 'f64(k)' '= f64(k)'
follow "$(in_op u8 i64 'y = x[0] << 24')" 'x[0]' 'u32(a) << 24' 'u32(x[0])'
follow "$(in_op f32 f32 'y = x[0] + 1e-50')" '1e-50' 'f32(1e-50)'
follow "$(in_op i32 i32 'y = 2^16')" '2^16' 'pow(2, ...)' 'pow(2, 16)'
follow "$(in_op i32 i32 'y = 2^16')" '2^' '0x2' '0x2^'
follow "$(in_op i32 i32 'y = k // 2')" 'k // 2' 'div(a, b)' 'div(k, 2)'
follow 'op f(x: f32[..]) -> c: u8 { c = 0; c += 1 }' 'c += 1' 'c += 1 for ..'
follow 'op f(x: f32[..]) -> c: u8 { c = 0; c += 1 }' 'c += 1' 'c = u8(c + 1)'
follow 'op f(x: f32[.., n]) -> c: i32 { c = 0; c += 1 for i in n }' 'c += 1 for i in n' 'c = i32(c + sum(i32(1) for i in n))'
recurrence=$(in_op f32 'f32[n]' 'y = x; y[i] = y[i - 1] + x[i] for i in 1..n')
follow "$recurrence" 'y[i] = y' 'let old = y' 'let old = y; y[i] = old'
follow "$recurrence" 'y = x; y[i] = y[i - 1] + x[i] for i in 1..n' 'cumsum' 'y = cumsum(x)'
follow "fn g(x: f32[n], i: i64) -> f32 { var s = f32(0); for k in i + 1 { s = s + x[k] }; return s } $recurrence" \
    'y[i - 1] + x[i]' 'a fn with a loop' 'g(x, i)'
finish
