#!/bin/bash
# What m4's manual allows it to do must not change the code, or pass unseen.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
m4=$(command -v "${M4:-m4}")

echo 'op total(x: f32[n]) -> y: f32 { y = sum(x) }' >vec.kspec
expect 0 "" --python -o wanted vec.kspec
# same_code WHEN [COMMAND...], which runs kgen.
same_code() {
    rm -rf generated
    "${@:2}" "$kgen" --python vec.kspec && diff -r wanted generated >/dev/null && return
    fail "the code differs $1"
}
# program NAME LINE: a stand-in for m4.
program() { printf '%s\n' '#!/bin/bash' "$2" >"$1" && chmod +x "$1"; }

mkdir cpu cuda
echo 'not a template' | tee records.m4 header.m4 {cpu,cuda}/backend.m4 >cpu/map.m4
same_code "beside files with the templates' names" env
same_code "with M4PATH" env M4PATH="$work"
same_code "with POSIXLY_CORRECT" env POSIXLY_CORRECT=1
same_code "with no TMPDIR" env TMPDIR="$work/missing"
same_code "with an empty M4" env M4= PATH="$(dirname "$m4"):$PATH"
same_code "with the standard streams closed" bash -c '"$@" <&- >&- 2>&-' -
# The manual says that a later m4 will act so under POSIXLY_CORRECT.
program "strict m4" "exec '$m4' --traditional \"\$@\""
same_code "with an m4 that starts without GNU's extensions" env M4="./strict m4"

rm -r generated
program cut "'$m4' \"\$@\" | head -n 9"
program crash 'kill -9 $$'
program late "'$m4' \"\$@\"; exit 63"
M4=./cut expect 1 "cut did not finish its output" vec.kspec
M4="echo" expect 1 "echo did not finish its output" vec.kspec
M4=./crash expect 1 "crash was ended by signal 9" vec.kspec
M4=./late expect 1 "late failed with status 63" vec.kspec
M4=./late env --ignore-signal=CHLD "$kgen" vec.kspec 2>/dev/null && fail "with SIGCHLD ignored, m4's failure went unseen"
M4="$m4; touch ran" expect 1 "cannot be run" vec.kspec
M4=./vec.kspec expect 1 "help: kgen needs GNU m4" vec.kspec

# The templates, under a name that would be m4 if m4 read it, and then spoilt.
prefix="it's \`m4_exit(3)' a:b, \$1"
mkdir "$prefix"
cp -r "$kgen" "$here/../../templates" "$prefix"
kgen=$work/$prefix/$(basename "$kgen")
same_code "under an odd prefix" env
rm -r generated
for fault in 'm4_divert(0, 0)' 'm4_eval(1 +)' 'm4_include(missing.m4)' '`'; do
    echo "$fault" >"$prefix/templates/source.m4"
    expect 1 "failed with status 1" vec.kspec
done
echo 'M_misspelt' >>"$prefix/templates/header.m4"
expect 1 "header.m4: error: the template left the macro 'M_misspelt' unexpanded" vec.kspec
[[ ! -e generated && ! -e ran ]] || fail "a failed run left something"
finish
