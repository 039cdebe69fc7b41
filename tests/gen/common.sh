# shellcheck shell=bash
# Sourced by each script here, whose first argument is the kgen program. It works in a fresh folder.
set -u
export KGEN_VERIFY=1 # kgen then verifies its IR after every pass.
kgen=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
failures=0
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 1

fail() {
    echo "FAILED: $*"
    failures=$((failures + 1))
}

includes=(-I"$here"/../../{platform,runtime,kernels,bindings}/include)

# expect STATUS TEXT ARGUMENT...: kgen exits so, and says that.
expect() {
    local status=$1 text=$2 said
    shift 2
    said=$("$kgen" "$@" 2>&1)
    [[ $? == "$status" && $said == *"$text"* ]] ||
        fail "kgen $* should exit with $status and say '$text', but said: ${said:0:600}"
}

compiles() {
    "${CC:-cc}" -std=c11 -Wall -Wextra -Werror -fsyntax-only "${includes[@]}" "$@" ||
        fail "$1 does not compile cleanly"
}

finish() { ((failures == 0)); }
