#!/bin/bash
# kgen --upgrade. tests/ops/upgraded.c checks that the upgraded ops give what version 0.1 gave.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
before=$here/upgrade/before.kspec
after=$here/upgrade/after.kspec

cp "$before" old.kspec && chmod 640 old.kspec
expect 1 "kgen --upgrade rewrites this" --check old.kspec
"$kgen" --upgrade old.kspec >listed || fail "the upgrade failed"
diff old.kspec "$after" || fail "the upgrade gave another text"
[[ $(stat -c %a old.kspec) == 640 && $(ls) == $'listed\nold.kspec' ]] || fail "the mode changed, or a file was left"
grep -A 2 -x "old.kspec:5: '//' starts a comment, so this does not divide" listed |
    diff - <(printf '%s\n' "old.kspec:5: '//' starts a comment, so this does not divide" '  - y = i // w' '  + y = i # w') ||
    fail "an edit is not listed with its place and reason"
while read -r line; do
    grep -q "^old.kspec:$line: " listed || fail "the edit of line $line is not listed"
done < <(diff "$before" "$after" --unchanged-line-format= --new-line-format= --old-line-format=$'%dn\n' | grep -vx 23)

touch -t 200101010000 old.kspec stamp
[[ -z $("$kgen" --upgrade old.kspec 2>&1) && ! old.kspec -nt stamp ]] || fail "a second upgrade did something"

# The bytes around the edits stay as they were saved.
as_on_windows() { printf '\xEF\xBB\xBF# caf\xE9\r\n' && sed 's/$/\r/' "$1"; }
as_on_windows "$before" >windows.kspec
expect 0 "windows.kspec:6:" --upgrade windows.kspec
cmp windows.kspec <(as_on_windows "$after") || fail "a BOM, a line end or a comment changed"

: >empty.kspec
printf '# A note\xE2\x80\xA8that goes on\nconst A = 1\n' >separator.kspec
expect 0 "this spec is empty" --upgrade empty.kspec separator.kspec
[[ $(<empty.kspec) == "module empty" ]] || fail "an empty spec became: $(<empty.kspec)"
cmp separator.kspec <(printf '# A note\xE2\x80\xA8# that goes on\nconst A = 1\n') || fail "a comment was not continued"

# Nothing changes unless every file comes out right.
cp "$before" first.kspec
echo 'op wrong(x: f32[..]) -> y: f32[..] { y = z }' >wrong.kspec
expect 1 "no spec was changed" --upgrade first.kspec wrong.kspec
cmp first.kspec "$before" || fail "a spec changed though another has an error"

mkdir library
echo 'fn scale<T>(v: T) -> f32 { return v / 2 * 3 }' >library/helpers.kspec
printf '%s\n' 'import "helpers.kspec"' 'op use(k: i32[..]) -> y: f32[..] { y = scale(k) }' >user.kspec
expect 1 "name library/helpers.kspec too" --upgrade -I library user.kspec
expect 0 "return lossy(v / 2 * 3)" --upgrade -I library user.kspec library/helpers.kspec
expect 0 "" --check -I library user.kspec
expect 2 "does not go with" --upgrade --check user.kspec
finish
