#!/bin/bash
# on_gpu.sh PROGRAM...: a frozen program falls back on the CPU, and the test then counts as skipped.
said=$("$@")
status=$?
echo "$said"
((status != 0)) || grep -qE '^(Running on the GPU|GPU: exp)' <<<"$said" || exit 77
exit $status
