#!/usr/bin/env bash
# usage: peer.sh PEER [THRUST'S INCLUDE DIR].  The code that ports.md ports must print what its port does.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"

CONSOLE=: follow docs/guide/ports.md
wanted=$(sed -n "/^\$ .*${1}_port\(\.py\)\?\$/,/^[\$\`]/p" "$KGEN_SOURCE_DIR/docs/guide/ports.md" | sed '1d;$d')
[[ -n $wanted ]] || fail "the page shows no output for $1"

case $1 in
pycuda | cupy)
    run python3 -m py_compile "$1_original.py"
    needs_python_module "$1"
    nvidia-smi -L || exit 77
    prints "$wanted" python3 "$1_original.py"
    ;;
numba)
    needs_python_module numba
    NUMBA_ENABLE_CUDASIM=1 prints "$wanted" python3 numba_original.py
    ;;
thrust)
    [[ -d ${2:-} ]] || exit 77
    run c++ -std=c++17 -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP -D__host__= -D__device__= \
        -I"$2" -I"$2/cccl" -x c++ thrust_original.cu
    prints "$wanted" ./a.out
    ;;
julia)
    needs julia
    prints "$wanted" julia --startup-file=no julia_original.jl
    ;;
esac
