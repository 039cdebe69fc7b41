#!/bin/bash
# same_code.sh OLD NEW [SPEC...]: shows how the generated code differs between two versions of kgen, for every spec
# in this tree or for those given. It exits with 0 if nothing differs, which proves that a refactoring is one.
#
# OLD and NEW are each a kgen program, with its templates beside it, or a commit, which is built first. The results of
# each version are kept in $SAME_CODE_CACHE (build/same_code by default), so a second comparison redoes only one side.
set -euo pipefail
(($# >= 2)) || { echo "usage: $0 OLD NEW [SPEC...]" >&2 && exit 2; }
export KGEN_VERIFY=1
root=$(realpath "$(dirname "$0")/../..")
cache=$(realpath -m "${SAME_CODE_CACHE:-$root/build/same_code}")
if (($# > 2)); then
    mapfile -t specs < <(realpath --relative-to="$root" "${@:3}")
else
    mapfile -t specs < <(git -C "$root" ls-files '*.kspec')
fi

# Prints the path of the program that a version stands for.
program_of() {
    [[ -f $1 && -x $1 ]] && realpath "$1" && return
    local commit tree
    commit=$(git -C "$root" rev-parse --verify "$1^{commit}") || return
    tree=$cache/$commit
    if [[ ! -x $tree/kgen ]]; then
        mkdir -p "$tree" && git -C "$root" archive "$commit" | tar -xC "$tree" &&
            re2c -o "$tree/lexer.c" "$tree/gen/syntax/lexer.re" &&
            (cd "$tree" && "${CC:-cc}" -std=c11 -D_XOPEN_SOURCE=700 -ffp-contract=off -Igen -I{platform,runtime}/include \
                gen/*/*.c lexer.c -pthread -lm -o kgen) || return
    fi
    echo "$tree/kgen"
}

digest() { cat "$@" | sha256sum | cut -c1-16; }

# Prints a folder that holds each spec's generated files and error messages. The paths are relative to the root.
results_of() {
    local kgen=$1 templates spec folder
    mapfile -t templates < <(find -L "$(dirname "$kgen")/templates" -name '*.m4' | sort)
    folder=$cache/$(digest "$kgen" "${templates[@]}" "${specs[@]}")
    for spec in "${specs[@]}"; do
        [[ -e $folder/$spec/messages ]] && continue
        mkdir -p "$folder/$spec"
        "$kgen" --python -I specs -I "$(dirname "$spec")/library" -I "$(dirname "$spec")/common" -o "$folder/$spec" "$spec" \
            2>"$folder/$spec/unfinished" || echo "exit status $?" >>"$folder/$spec/unfinished"
        mv "$folder/$spec/unfinished" "$folder/$spec/messages"
    done
    echo "$folder"
}

old=$(program_of "$1")
new=$(program_of "$2")
cd "$root"
diff -ru "$(results_of "$old")" "$(results_of "$new")"
echo "The code is the same for ${#specs[@]} specs."
