#!/bin/bash
# interface.sh KGEN FOLDER: the folder's specs, once upgraded, still give C that compiles, and their headers and those
# of the standard library still declare what they did.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/../gen/common.sh"
frozen=$2

cp -R "$frozen/specs" specs
expect 0 "" --upgrade -I specs/library specs/{,*/}*.kspec
expect 0 "" --cpu-only -I specs/library specs/{,*/}*.kspec
for source in generated/*.kg.c; do compiles "$source" -I specs; done
expect 0 "" --cpu-only "$here"/../../specs/*.kspec

awk -f "$here/declarations.awk" generated/*.kg.h >declared
grep -vxFf declared "$frozen/declarations.txt" && fail "these are no longer declared so"
sed -nE 's/^kg_status (\w+)_cpu\(.*/\1/p' declared >typed
tr ' ' '\n' <"$frozen/specialisations.txt" | grep -vxFf typed && fail "these specialisations are gone"

if command -v python3 >/dev/null; then
    python3 "$here/manifest.py" "$frozen/vec.kg.json" generated/vec.kg.json || fail "the manifest has changed"
fi
finish
