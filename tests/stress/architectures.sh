#!/usr/bin/env bash
# Compiles every kind of stage, and the runtime's own kernels, for the oldest or the newest GPU that nvcc knows.
# usage: architectures.sh NVCC KGEN oldest|newest
# shellcheck source=tests/packages/common.sh
source "$KGEN_SOURCE_DIR/tests/packages/common.sh"
nvcc=$1 kgen=$2 age=$3
root=$KGEN_SOURCE_DIR

mapfile -t architectures < <("$nvcc" --list-gpu-arch | sed -n 's/^compute_\([0-9]*\)$/\1/p' | sort -n)
architecture=${architectures[0]}
[[ $age == oldest ]] || architecture=${architectures[-1]}
echo "sm_$architecture"

compile() {
    "$nvcc" -std=c++17 -O3 "-arch=sm_$architecture" -Werror=all-warnings -Xptxas=-Werror -Xcompiler=-Wall,-Wextra,-Werror \
        -I"$root" -I"$root"/{platform,runtime,kernels}/include -c "$1" -o kernels.o
}

for spec in "$KGEN_SOURCE_DIR"/tests/stress/*.kspec; do run "$kgen" "$spec" -o .; done
for source in *.kg.cu "$root"/kernels/{cuda,primitives/cuda}/*.cu; do run compile "$source"; done

# A kernel's parameters have 32,764 bytes, which is less than a struct may have.
table_op() {
    printf 'struct Table { v: f32[%d] }\nop look(t: %s, at: i32[..]) -> y: f32[..] { y = t.v[at] }\n' "$@" >table.kspec
    run "$kgen" table.kspec -o .
}
table_op 7900 Table
run compile table.kg.cu
table_op 10000 Table
output=$(compile table.kg.cu 2>&1) && fail "a value of 40,000 bytes was compiled"
must_say "pass a large struct as an array"
table_op 10000 'Table[]'
run compile table.kg.cu
