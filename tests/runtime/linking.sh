#!/bin/bash
# linking.sh NM PROGRAM RUNTIME WITH_CUDA: a program of one map takes no other back end from the static runtime.
# Each symbol stands for its object file. It must be in the runtime, so that a rename cannot make the test pass.
set -euo pipefail
program=$("$1" --defined-only "$2")
runtime=$("$1" --defined-only "$3")

unwanted=(kg_{cpu,cuda}_{reduce,segments,scan,filter,scatter}_driver kg_cpu_sort_driver kg_cuda_rows_driver
    kg_plan_sort kg_plan_accumulators kg_print kg_report kg_to)
if (($4)); then
    unwanted+=(kg_cuda_sort_driver kg_cuda_radix_sort)
else
    unwanted+=(kg_cuda_map_driver kg_cuda_run_kernel)
fi

status=0
fail() { echo "$1" && status=1; }
grep -qw linking_axpy <<<"$program" || fail "The program has no symbol table."
for symbol in "${unwanted[@]}"; do
    grep -qw "$symbol" <<<"$runtime" || fail "The runtime does not define $symbol: update this test."
    ! grep -qw "$symbol" <<<"$program" || fail "The program holds $symbol, which it does not use."
done
exit $status
