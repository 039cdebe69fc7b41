#!/bin/bash
# The command line, the files that kgen writes, and what it leaves when something fails.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"

mkdir library
echo 'const FACTOR = 2' >library/shared.kspec
printf '%s\n' 'import "shared.kspec"' '/// Says "hello".' 'op twice<T: Float>(x: T[..]) -> y: T[..] { y = FACTOR * x }' >vec.kspec
listing() { (cd "$1" && echo *); }

expect 0 "usage: kgen" --help
expect 0 "kgen 0." --version
expect 2 "no spec"
expect 2 "did you mean '--check'" --chek vec.kspec
expect 2 "'-o' needs a path" vec.kspec -o
expect 1 "missing.kspec: error: cannot read it" missing.kspec
expect 1 "library: error: cannot read it" library
expect 1 "cannot find 'shared.kspec'" vec.kspec
expect 0 "" --check -I library vec.kspec
[[ ! -e generated ]] || fail "something was written"

expect 0 "" -Ilibrary --depfile=deps/vec.d vec.kspec
[[ $(listing generated) == "vec.kg.c vec.kg.cu vec.kg.h vec.kg.json" ]] || fail "wrote $(listing generated)"
for wanted in generated/vec.kg.cu library/shared.kspec templates/header.m4 templates/cpu.m4; do
    grep -q $wanted deps/vec.d || fail "the depfile lacks $wanted"
done
cat >manifest.cmake <<'SCRIPT'
file(READ generated/vec.kg.json text)
string(JSON doc GET "${text}" ops 0 doc)
string(JSON function GET "${text}" ops 0 specialisations 1 cuda)
message("${doc} ${function}")
SCRIPT
[[ $(cmake -P manifest.cmake 2>&1) == 'Says "hello". vec_twice_f64_cuda' ]] || fail "the manifest is wrong"
echo '@specialize(n: 4 | 8, k: -1) op f(x: i8[n], k: i8) -> y: like x { y = max(x, k) }' >fixed.kspec
expect 0 "" -o fixed fixed.kspec
grep -qF '"constants": [{"n": 4, "k": -1}, {"n": 8, "k": -1}]' fixed/fixed.kg.json || fail "the manifest lacks the constants"
grep -q 'kg[0-9]*_fixed_f_n8_km1(' fixed/fixed.kg.cu || fail "a kernel's name lacks its constants"
expect 0 "" --cpu-only -o deep/er -I library vec.kspec
[[ $(listing deep/er) == "vec.kg.c vec.kg.h vec.kg.json" ]] || fail "--cpu-only wrote $(listing deep/er)"

# The same bytes, however the spec is reached; and an unchanged file is left alone.
expect 0 "" -o again -I "$work/library" "$work/vec.kspec"
diff -r generated again || fail "two runs differ"
touch -t 200101010000 generated/* stamp
sed -i 's/2/3/' library/shared.kspec
expect 0 "" -I library vec.kspec
[[ generated/vec.kg.c -nt stamp && ! generated/vec.kg.h -nt stamp ]] || fail "the wrong files were replaced"

# Each spec's errors are shown, whichever pass finds them.
echo 'op f(x: f32[..]) -> y: like x { y = z }' >first.kspec
echo 'struct g { v: f32 } op g(x: f32[..]) -> y: like x { y = x }' >second.kspec
expect 1 "the C name 'second_g'" first.kspec second.kspec

# A file that is a link stays one, and an option without its path does not take a spec for it.
mv generated/vec.kg.c elsewhere.c && ln -s ../elsewhere.c generated/vec.kg.c
sed -i 's/3/4/' library/shared.kspec
expect 0 "" -I library vec.kspec
[[ -L generated/vec.kg.c && elsewhere.c -nt stamp ]] || fail "a link was replaced"
expect 2 "would overwrite the spec library/shared.kspec" -I library --depfile library/shared.kspec vec.kspec

# An installed kgen finds its templates under its prefix.
mkdir -p prefix/bin prefix/share/kgen
cp "$kgen" prefix/bin/kgen
kgen=prefix/bin/kgen
expect 1 "cannot find its templates" -I library vec.kspec
cp -r "$here/../../templates" prefix/share/kgen/
expect 0 "" -I library vec.kspec
finish
