#!/bin/bash
# Specs as people save and name them. None of their text may turn into m4, C or a command.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"

cat >plain.txt <<'SPEC'
# Plain
op take(x: f32[n], at: i64[..]) -> y: f32[..] {
    y = x[at]
}
SPEC
cp plain.txt same.kspec
expect 0 "" -o wanted same.kspec

same_code() {
    mkdir -p "$1"
    cat >"$1/same.kspec"
    expect 0 "" -o "$1/out" --depfile "$1/same.d" "$1/same.kspec"
    diff -r wanted "$1/out" || fail "'$1' gives other code"
}
same_code bom < <(printf '\xEF\xBB\xBF' | cat - plain.txt)
same_code crlf < <(sed 's/$/\r/' plain.txt)
same_code cr < <(tr '\n' '\r' <plain.txt)
for separator in '\xC2\x85' '\xE2\x80\xA8' '\xE2\x80\xA9'; do
    same_code separator < <(sed -z "s/\n/$separator/g" plain.txt)
done
same_code tabs < <(sed 's/ /\t/g' plain.txt)
same_code unfinished < <(head -c -1 plain.txt)
same_code scripts < <(sed 's/Plain/Größe 配列 массив/' plain.txt)
same_code "a b é \"c\" \$(touch ran) \`d'" <plain.txt
same_code latin1 < <(sed 's/Plain/caf\xE9/' plain.txt)
[[ ! -e ran ]] || fail "a path ran as a command"

for encoding in UTF-16 UTF-16LE UTF-16BE UTF-32; do
    iconv -t $encoding plain.txt >wide.kspec
    expect 1 "this file is UTF-16 or UTF-32" wide.kspec
    expect 1 "help: save it as UTF-8" wide.kspec
done
echo 'extern fn f(x: f32) -> f32 from "mine.h\"' >header.kspec
expect 1 "C cannot include a file of this name" header.kspec
sed 's/y = /y =\xC2\xA0/' plain.txt >space.kspec
expect 1 "no-break space" space.kspec
expect 1 "help: write a plain space" space.kspec
: >empty.kspec
expect 1 "this spec is empty" empty.kspec
echo '# op f(x: f32[..]) -> y: f32[..] { y = x }' >empty.kspec
expect 1 "this spec is empty, but for spaces and comments" empty.kspec
echo 'module empty' >empty.kspec
expect 0 "" empty.kspec
compiles generated/empty.kg.c
cp plain.txt 3d.kspec
expect 1 "module my_kernels" 3d.kspec

cat >"odd \"name\"??.kspec" <<'SPEC'
module dnl
/// */ int broken = ; /* m4_errprint(`leaked') `' $1 @0@ M_each ??/
/// A backslash ends this \
struct M_struct { int: i32, int_: i32, NULL: f32, errno: u8, kg_array: u8, INT64_MAX: u8 }
/// \
const m4_define = -2147483648
const TENTH: f16 = 0.1
op m4_dnl(stream: M_struct[batch], device: i32, env: i64[..], int64_t: f32, __LINE__: f32) -> out: f32[..], math: i64[k <= batch] {
    out = stream[env /* "\ */].NULL + int64_t + __LINE__ + f32(device)
    math = [in for in in batch if stream[in].int > stream[in].int_]
}
op zero<linux: Float>(device: i64) -> y: linux[device] { y = 0 }
SPEC
expect 0 "" odd*.kspec
compiles generated/dnl.kg.c
grep -q "dnl_TENTH 0.099975586f" generated/dnl.kg.h || fail "1638 / 16384 is the f16 nearest to 0.1"
grep -qF "m4_errprint(\`leaked') \`' \$1 @0@ M_each" generated/dnl.kg.h || fail "a comment was altered"
finish
