#!/usr/bin/env bash
# usage: lines.sh KGEN.  Generated code gives each operation the line of the spec that asks for it, through fusion,
# inlining and imports, and all else the generated file's own line.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/../gen/common.sh"

mkdir -p specs/library
cat >specs/library/shapes.kspec <<'END'
fn soften(v: f32) -> f32 {
    return tanh(v)
}
fn halve(start: f32, rounds: i32) -> f32 {
    var v = erf(start)
    for k in rounds {
        v = cbrt(v)
    }
    v += erf(start)
    return v
}
END
cat >specs/demo.kspec <<'END'
import "library/shapes.kspec"
op fused(x: f32[n], rounds: i32) -> y: f32[n], s: f32 {
    let grown = exp(x)
    let soft = soften(grown)
    y = log(soft) + halve(x, rounds)
    s = sum(atan(x))
}
op first(n: i64) -> y: f32[n] { y[i] = sinh(f32(i)) }
op second(n: i64) -> y: f32[n] { y[i] = sinh(f32(i)) }
END
expect 0 "" -o . specs/demo.kspec

# Prints each line of code after FILE:LINE, as a compiler counts them.
with_positions() {
    awk -v file="\"$1\"" '$1 == "#line" { line = $2 - 1; if (NF > 2) file = $3; next }
        { print substr(file, 2, length(file) - 2) ":" ++line, NR, $0 }' "$1"
}

for generated in demo.kg.c demo.kg.cu; do
    with_positions "$generated" >positions
    while read -r function wanted; do
        found=$(awk -v call="kg_${function}_f32(" 'index($0, call) { print $1 }' positions | sort -u | xargs)
        [[ $found == "$wanted" ]] || fail "$generated puts $function at '$found', and not at '$wanted'"
    done <<'END'
exp demo.kspec:3
tanh shapes.kspec:2
log demo.kspec:5
atan demo.kspec:6
cbrt shapes.kspec:7
erf shapes.kspec:5 shapes.kspec:9
sinh demo.kspec:8 demo.kspec:9
END
    awk -v own="$generated" '$1 !~ /\.kspec:/ && $1 != own ":" $2 { exit 1 }' positions ||
        fail "$generated misnumbers its own lines"
    grep -qE '^[a-z]+\.kspec:.*(KG_KERNEL|KG_CPU_LOOP|typedef|kg_status)' positions &&
        fail "$generated gives a spec's line to code that no statement asks for"
done

# The debug information has the same lines.
"${CC:-cc}" -std=c11 -g -c "${includes[@]}" demo.kg.c -o demo.o || fail "demo.kg.c does not compile"
readelf -W --debug-dump=decodedline demo.o | awk '{ print $1 ":" $2 }' >table
for wanted in demo.kspec:3 demo.kspec:5 shapes.kspec:2 shapes.kspec:7; do
    grep -qx "$wanted" table || fail "no instruction belongs to $wanted"
done

# A file's name is escaped, and its folder is left out.
odd=$'a "b" \\ ??= \xc3\xa9.kspec'
for folder in here there/deeper; do
    mkdir -p "$folder"
    printf '%s\n' 'module odd' 'op f(x: f32[..]) -> y: f32[..] { y = exp(x) }' >"$folder/$odd"
    expect 0 "" -o "$folder" "$folder/$odd"
done
cmp here/odd.kg.c there/deeper/odd.kg.c || fail "the code depends on where the spec lies"
compiles here/odd.kg.c
"${CC:-cc}" -std=c11 -g -c "${includes[@]}" here/odd.kg.c -o odd.o
grep -qaF "$odd" odd.o || fail "the debug information does not have the spec's name"

# nvcc would list a spec whose first line is named as a dependency, at a path that does not exist.
printf '%s\n' 'op f(x: f32[n]) -> y: f32[n] { let p = exp(x)' '    y = log(p) }' >top.kspec
expect 0 "" -o . top.kspec
with_positions top.kg.c | grep -q '^top.kspec:1 .*kg_exp_f32' || fail "the C file lacks the spec's first line"
with_positions top.kg.cu >positions
grep -q '^top.kspec:1 ' positions && fail "the CUDA file names the spec's first line"
grep -q '^top.kspec:2 .*kg_log_f32' positions || fail "the CUDA file lacks the spec's second line"

# In optimised code, instructions belong to the spec's lines.
printf '%s\n' 'op f(x: f32[n]) -> y: f32[n] {' '    let p = x * 7' '    y = p - 2' '}' >two.kspec
expect 0 "" -o . two.kspec
"${CC:-cc}" -std=c11 -g -O3 -c "${includes[@]}" two.kg.c -o two.o
objdump -d -l two.o >listing
for line in 2 3; do
    grep -qE "two.kspec:$line\b" listing || fail "no instruction belongs to line $line"
done
finish
