#!/bin/bash
# Ten times the spec takes at most about ten times the memory and gives ten times the code. CPU time is only
# printed as a table.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/gen/large.sh
source "$here/large.sh"
unset KGEN_VERIFY # Users do not pay for the verifiers.
timer=$(type -P time) || exit 77

# Prints CPU seconds and KiB of memory, both with m4's, and bytes of C.
measure() {
    "$1" "$2" >big.kspec
    "$timer" -o used -f '%U %S %M' "$kgen" big.kspec >&2 &&
        awk -v bytes="$(wc -c <generated/big.kg.c)" '{ print $1 + $2, $3, bytes }' used
}
grows_linearly() {
    local count=$2 small large
    read -ra small < <(measure "$1" "$count")
    read -ra large < <(measure "$1" $((10 * count)))
    ((${#small[@]} == 3 && ${#large[@]} == 3)) || { fail "$1 was refused" && return; }
    printf '| %s | %d | %.2f s, %d MiB | %.2f s, %d MiB |\n' "${1//_/ }" "$count" "${small[0]}" $((small[1] / 1024)) \
        "${large[0]}" $((large[1] / 1024))
    ((large[1] <= 12 * small[1])) || fail "$1: the memory grows from ${small[1]} to ${large[1]} KiB"
    ((large[2] <= 12 * small[2])) || fail "$1: the code grows from ${small[2]} to ${large[2]} bytes"
}

grows_linearly typical_specs 1
grows_linearly long_sum 1900
grows_linearly lets_used_twice 900
grows_linearly array_lets_used_twice 300
grows_linearly guarded_lets_used_twice 50
grows_linearly stencils_of_stencils 30
grows_linearly scans_of_scans 30
grows_linearly statements 500
grows_linearly fns_called_twice 100
grows_linearly fns_that_pass_an_array_twice 50
grows_linearly constants_used_twice 500
grows_linearly structs_in_structs 190
finish
