# shellcheck shell=bash
# What the tests of packages share. Each works in a new folder, outside the checkout, whose path has spaces.
# KGEN_SOURCE_DIR and KGEN_BINARY_DIR name the checkout and its build.
set -euo pipefail

here=$KGEN_SOURCE_DIR/tests/packages
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
work="$scratch/with spaces"
prefix="$work/moved prefix"
mkdir "$work"
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Skips the test unless all these commands exist.
needs() {
    local tool
    for tool in "$@"; do
        command -v "$tool" >/dev/null && continue
        echo "skipped: $tool is not installed"
        exit 77
    done
}

# Runs a command that must succeed, and keeps what it prints in $output.
run() { output=$("$@" 2>&1) || fail "$*"$'\n'"$output"; }

# prints TEXT COMMAND...
prints() {
    run "${@:2}"
    [[ $output == "$1" ]] || fail "${*:2} printed '$output', not '$1'"
}

# Whether the last command's output has this text, however it was wrapped.
said() { [[ $(tr -s ' \n' ' ' <<<"$output") == *"$1"* ]]; }
must_say() { said "$1" || fail "'$1' is not in:"$'\n'"$output"; }
must_not_say() { ! said "$1" || fail "'$1' is in:"$'\n'"$output"; }

# refuses MESSAGE COMMAND...
refuses() {
    ! output=$("${@:2}" 2>&1) || fail "${*:2} succeeded"
    must_say "$1"
}

# install_and_move BUILD PREFIX: nothing is left where it was installed.
install_and_move() {
    run cmake --install "$1" --prefix "$work/first prefix"
    mv "$work/first prefix" "$2"
}

install_kgen() { install_and_move "$KGEN_BINARY_DIR" "$prefix"; }

# configure PROJECT BUILD [OPTION...], from a copy of one of the projects here.
configure() {
    [[ -d "$work/$1" ]] || cp -R "$here/$1" "$work/$1"
    cmake -S "$work/$1" -B "$work/$2" "${@:3}"
}

build() { run cmake --build "$work/$1" --parallel 2 "${@:2}"; }

# For tests of the build system that compile much GPU code again. Where none of it can run, nvcc only checks it.
skip_gpu_code_generation() {
    if ! nvidia-smi -L &>/dev/null && [[ $("${CUDACXX:-nvcc}" --help 2>&1) == *fdevice-syntax-only* ]]; then
        export CUDAFLAGS=-fdevice-syntax-only
    fi
}

# What the consumer prints: twice 1, 2, 3, and the sum of their squares.
# shellcheck disable=SC2034
consumer_result=$'[2, 4, 6]\n56'
