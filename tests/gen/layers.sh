#!/bin/bash
# Includes run one way: a folder's files include only its own headers, and those of the folders listed for it here.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
root=$(realpath "$here/../..")

declare -A may_include=(
    [gen/base]=""
    [gen/syntax]="gen/base"
    [gen/ir]="gen/base"
    [gen/analysis]="gen/base gen/ir"
    [gen/check]="gen/base gen/ir gen/analysis gen/syntax"
    [gen/transform]="gen/base gen/ir gen/analysis"
    [gen/schedule]="gen/base gen/ir gen/analysis gen/transform platform runtime"
    [gen/lower]="gen/base gen/ir gen/analysis gen/transform gen/schedule platform runtime"
    [gen/emit]="gen/base gen/ir gen/analysis gen/transform gen/schedule gen/lower platform runtime"
    [gen/driver]="gen/base gen/syntax gen/ir gen/analysis gen/check gen/transform gen/schedule gen/lower gen/emit platform runtime"
    [platform]=""
    [runtime]="platform"
    [kernels]="platform runtime"
    [bindings]="platform runtime kernels"
)

# Prints each include that goes against the order, in the tree given.
wrong_includes() (
    cd "$1" || exit
    local file header layer folder found
    while IFS=: read -r file header; do
        [[ $file == gen/* ]] && layer=${file%/*} || layer=${file%%/*}
        [[ -v may_include[$layer] ]] || echo "$layer has no place in the order"
        for folder in "${file%/*}" "${file%%/*}" {platform,runtime,kernels,bindings}{/include,} . none; do
            [[ -f $folder/$header ]] && break
        done
        [[ $folder == none ]] && continue # It is the system's.
        found=${folder#.}/$header
        found=${found#/}
        [[ $found == *..* ]] && found=$(realpath --relative-to=. "$found")
        [[ $found == gen/* ]] && found=${found%/*} || found=${found%%/*}
        [[ " $layer ${may_include[$layer]-} " == *" $found "* ]] || echo "$file includes $header, of $found"
    done < <(grep -rE '^ *# *include *["<]' gen platform runtime kernels bindings | sed -E 's/:[^"<]*["<]([^">]*).*/:\1/')
)

wrong=$(wrong_includes "$root")
[[ -z $wrong ]] || fail "$wrong"

# The check itself finds a planted include of each form.
mkdir -p gen/{ir,syntax} platform runtime/core kernels/include/kgen bindings
touch gen/syntax/tree.h kernels/include/kgen/math.h
echo '#include "syntax/tree.h"' >gen/ir/node.h
echo '#include <kgen/math.h>' >runtime/core/array.c
echo '#include "../gen/ir/node.h"' >platform/threads.c
(($(wrong_includes . | wc -l) == 3)) || fail "of three planted includes, it found only: $(wrong_includes .)"
finish
