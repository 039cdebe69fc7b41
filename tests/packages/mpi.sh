#!/usr/bin/env bash
# usage: mpi.sh MPIEXEC PROGRAM RANKS...  Every number of ranks must give the same bits.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs "$1"
if [[ $EXPECTED_DEVICE == GPU && $2 != *_sim ]] && ! nvidia-smi -L; then
    echo "skipped: there is no GPU"
    exit 77
fi

# More ranks than cores, on this machine alone, and for whichever user runs the tests.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none OMP_NUM_THREADS=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

for ranks in "${@:3}"; do
    run "$1" -n "$ranks" "$2" --quick
    must_say "Ranks: $ranks."
    must_say "on the $EXPECTED_DEVICE"
    digests=$(grep -oE 'digest [0-9a-f]{16} equals' <<<"$output" | sort -u)
    [[ $(wc -l <<<"$digests") == 3 ]] || fail "three problems should give three digests:"$'\n'"$output"
    [[ $digests == "${first:=$digests}" ]] || fail "$ranks ranks give other bits than $3:"$'\n'"$output"
done
