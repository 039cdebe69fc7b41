#!/bin/bash
# command.sh KGEN: the options, files and exit statuses of kgen 0.1.
set -eux
kgen=$1
specs=$(dirname "$0")/specs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
exits_with() {
    local status=0
    "$kgen" "${@:2}" || status=$?
    ((status == $1))
}

exits_with 0 --help
[[ $("$kgen" --version) == "kgen "[0-9]*.[0-9]*.[0-9]* ]]
echo 'import "vec.kspec"' >user.kspec
exits_with 0 --check -I "$specs" -- user.kspec
rm user.kspec
[[ $("$kgen" --explain "$specs/vec.kspec") == *vec_axpy_f32* ]]
exits_with 1 missing.kspec
exits_with 2 --no-such-option "$specs/vec.kspec"
[[ -z $(ls) ]]

exits_with 0 "$specs/vec.kspec"
ls generated/vec.kg.{h,c,cu,json}
exits_with 0 -o host --cpu-only --python --depfile vec.d "$specs/vec.kspec"
ls host/vec.kg.{h,c,json,py.c} host/vec.pyi
[[ ! -e host/vec.kg.cu && $(cat vec.d) == *host/vec.kg.c*:*vec.kspec* ]]
