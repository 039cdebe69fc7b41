#!/bin/sh
# Runs a GPU test, under the compute-sanitizer tool that KGEN_GPU_SANITIZER names if it is set.
[ -n "${KGEN_GPU_SANITIZER:-}" ] || exec "$@"

# Tests make CUDA calls fail on purpose, and the runtime checks every result itself.
exec compute-sanitizer --tool "$KGEN_GPU_SANITIZER" --error-exitcode 1 --report-api-errors no "$@"
