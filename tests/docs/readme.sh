#!/usr/bin/env bash
# The README's three files, beside the checkout as it says, and its other ops.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"
skip_gpu_code_generation
follow README.md
ln -s "$KGEN_SOURCE_DIR" kgen
run cmake -B build
build build
prints "[3, 6, 9]" build/app
run build/kgen/gen/kgen --explain samples.kspec
must_say "samples_softmax_f32: 3 stages, 1 GPU launch"
must_not_say "checked at run time"
