#!/bin/bash
# failures.sh KGEN UNLUCKY_KGEN: whatever fails, kgen says why and leaves no part of a file.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
unlucky=$2
export ASAN_OPTIONS=detect_leaks=0 # Running out of memory ends the program at once.

spec() { echo "/// $1"$'\n'"op scale(x: f32[..]) -> y: f32[..] { y = $1 * x }" >vec.kspec; }
arguments=(--cpu-only -o out --depfile out/deps/vec.d vec.kspec)
spec 2 && expect 0 "" --cpu-only -o old vec.kspec
spec 3 && expect 0 "" "${arguments[@]}" && mv out new
reset() { rm -rf out && cp -r old out; }
is_like() { diff -r -x deps "$1" out >/dev/null && { [[ $1 == old ]] || cmp -s {new,out}/deps/vec.d; }; }
all_are_whole() {
    local file name
    while read -r file; do
        name=${file#out/}
        cmp -s "$file" "old/$name" || cmp -s "$file" "new/${name%.[0-9]*.tmp}" || return
    done < <(find out -type f)
}
no_pending_files() { [[ -z $(find out -name '*.tmp') ]]; }

# ---- Faults that a user can arrange.
refuses() {
    expect 1 "$@" "${arguments[@]}"
    is_like old || fail "'$1' changed the output"
}
reset
echo 'op broken(x: f32[..]) -> y: f32[..] { y = z }' >broken.kspec
refuses "broken.kspec:1:43: error: unknown name 'z'
    1 | op broken(x: f32[..]) -> y: f32[..] { y = z }
      |                                           ^" broken.kspec
echo 'module vec' >rival.kspec
refuses "its module is 'vec', and so is that of rival.kspec" rival.kspec
M4=no-such-m4 refuses "no-such-m4 cannot be run: No such file"
M4=false refuses "false failed with status 1"
(ulimit -f 2 && refuses "vec.kg.c: error: cannot write it: File too large" && finish) || fail "a quota"

chmod a-w out
as_user=()
((EUID != 0)) || as_user=(setpriv --bounding-set -dac_override)
if "${as_user[@]}" test ! -w out; then
    [[ $("${as_user[@]}" "$kgen" "${arguments[@]}" 2>&1) == *"cannot write it: Permission denied" ]] ||
        fail "a read-only folder"
    is_like old || fail "a read-only folder changed"
fi
chmod u+w out

mkdir -p out/deps && mkfifo out/deps/vec.d
refuses "vec.d: error: cannot write it: it is not a regular file"
[[ -p out/deps/vec.d ]] || fail "a pipe was replaced"

# ---- Each allocation, and each call that opens, writes or starts something, in turn.
after_failure() {
    if ((status == 0)); then
        is_like new
    else
        ((status == 1)) && grep -q ": error: " said && no_pending_files &&
            { is_like old || { [[ $function == rename ]] && all_are_whole; }; }
    fi
}
after_interrupt() { ((status == 143)) && no_pending_files && { is_like old || is_like new; }; }
after_kill() { ((status == 137)) && all_are_whole && "$kgen" "${arguments[@]}" && rm -f out/{,deps/}*.tmp && is_like new; }

# in_turn CHECK SETTING...
in_turn() {
    for ((call = 1; ; call++)); do
        reset
        { env FAIL_AT=$call "${@:2}" "$unlucky" "${arguments[@]}"; } 2>said
        status=$?
        function=$(sed -n 's/^unlucky: //p' said)
        [[ -n $function ]] || break
        "$1" || fail "with ${*:2} at call $call: status $status, $(cat said; find out)"
        cat said >>all_said
    done
}
in_turn after_failure UNNAMED=1 FOR_GOOD=1
in_turn after_failure UNNAMED=0
in_turn after_interrupt UNNAMED=0 SIGNAL=15
# Only where a file can be made without a name does SIGKILL leave no part of a temporary file.
if grep -q "unlucky: linkat" all_said; then
    in_turn after_kill UNNAMED=1 SIGNAL=9
fi
for reason in "out of memory" "not enough memory to start" "m4 cannot be run" "cannot read it" "cannot list it" \
    "No space left on device" "Read-only file system" "Input/output error"; do
    grep -q "$reason" all_said || fail "no run said '$reason'"
done
finish
