#!/bin/bash
# on_gpu.sh PROGRAM...: a frozen program falls back on the CPU, and the test then counts as skipped.
said=$("$@")
status=$?
echo "$said"
((status != 0)) || grep -q '^Running on the GPU' <<<"$said" || exit 77
exit $status
