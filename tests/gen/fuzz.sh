#!/bin/bash
# fuzz.sh FOLDER [LIBFUZZER OPTION...]: builds the generator with libFuzzer, ASan and UBSan in FOLDER, and runs it.
# The corpus stays there for the next run. Exits with 77 if clang has no libFuzzer.
set -eu
shopt -s extglob
root=$(realpath "$(dirname "$0")/../..")
mkdir -p "$1/corpus" "$1/seeds"
cd "$1"

flags=(-std=gnu11 -O1 -gline-tables-only "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all)
echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' | clang "${flags[@]}" -x c - -o probe || exit 77
re2c -o lexer.c "$root/gen/syntax/lexer.re"
for source in lexer.c "$root"/gen/!(driver)/*.c "$root/gen/driver/passes.c" "$root/tests/gen/fuzz.c"; do
    object=$(basename "$(dirname "$source")" | tr -d .)_$(basename "$source").o
    [[ $object -nt $source && -z $(find "$root/gen" -name '*.h' -newer "$object") ]] ||
        printf '%s\0' "$source" -o "$object"
done | xargs -0 -r -n 3 -P "$(getconf _NPROCESSORS_ONLN)" \
    clang "${flags[@]}" -DKGEN_SEPARATE_ALLOCATIONS -I "$root/gen" -I"$root"/{platform,runtime}/include -c
clang "${flags[@]}" ./*.o -lm -o fuzz

mapfile -t specs < <(find "$root"/{specs,examples,bench,tests} -name "*.kspec" | sort)
# Each seed is one op with one type for each variable, and the items before it that are no ops.
awk 'FNR == 1 { shared = "" }
     /^[a-z@]/ { in_op = /^(op|@)/; if (/^op/) { close(seed); seed = "seeds/" ++count; printf "%s", shared >seed } }
     /^(#|\/\/|import|@|$)/ { next }
     in_op { if (/^op/) { gsub(/ \| [A-Za-z0-9]+/, ""); sub(/: Float/, ": f32") } print >seed; next }
     { shared = shared $0 "\n" }' "${specs[@]}"
./fuzz -max_len=3000 -mutate_depth=1 -timeout=20 -rss_limit_mb=2048 "${@:2}" corpus seeds
