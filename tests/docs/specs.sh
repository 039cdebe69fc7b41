#!/usr/bin/env bash
# usage: specs.sh KGEN.  Every kspec block of the manual must pass `kgen --check`, or fail it if its fence says
# `refused`. A console block that runs only kgen must show what it prints.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"
PATH=$(dirname "$1"):$PATH
checked=0

check_spec() {
    local fence=$1 spec=$2 wanted=0 status=0
    [[ $fence != *' refused'* ]] || wanted=1
    kgen --check "$spec" >check.log 2>&1 || status=$?
    ((status == wanted)) || fail "$page: kgen --check gave $status, not $wanted, for:"$'\n'"$(cat "$spec" check.log)"
    checked=$((checked + 1))
}

run_kgen_console() {
    local commands
    commands=$(grep '^\$ ' <<<"$1")
    grep -qv '^\$ kgen ' <<<"$commands" || run_console "$1"
}

for path in "$KGEN_SOURCE_DIR"/{README.md,docs/*/*.md}; do
    page=${path#"$KGEN_SOURCE_DIR"/}
    mkdir -p "$page"
    pushd "$page" >/dev/null || exit
    SPEC=check_spec CONSOLE=run_kgen_console follow "$page"
    popd >/dev/null || exit
done
((checked > 0)) || fail "the manual has no kspec block"
echo "$checked specs"
