#!/bin/bash
# What --explain tells the author of a spec.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/../gen/common.sh"

echo 'op slow(x: f32[..]) -> y: f32[..] { let third = 1.0 / 3; y = f32(x * third) }' >more.kspec
"$kgen" --explain "$here"/specs/*.kspec more.kspec >plans || fail "--explain failed"
[[ ! -e generated ]] || fail "--explain wrote files"

plan_of() { awk -v start="  $1:" '/^ ? ?[a-z]/ { on = index($0, start) == 1 } on' plans; }
says() { [[ $(plan_of "$1") == *"$2"* ]] || fail "$1 should say '$2': $(plan_of "$1")"; }
never() { [[ -n $(plan_of "$1") && $(plan_of "$1") != *"$2"* ]] || fail "$1 should not say '$2': $(plan_of "$1")"; }

says fusion_axpy "1 stage, 1 GPU launch"
says fusion_axpy "map for each of [n]; reads "
for word in scratch checked gathers f64; do never fusion_axpy $word; done
says fusion_reverse "scratch: a copy of x, 4 bytes for each of [n]"
says fusion_reverse "not fused: it needs all of a copy of x first"
says fusion_axpy "12 * n bytes; about "
says fusion_merged_past_another "not fused: they run over different indices"
# shellcheck disable=SC2016
says reductions_shift_matrix 'scratch: `max(x[a, b] for a in h, b in w)`, 4 bytes'
says reductions_softmax "read it once
      8 * batch * n bytes"
says reductions_softmax "3 stages, 1 GPU launch"
says reductions_softmax "stages 1 to 3 are fused"
never reductions_shift_rows_on_the_cpu GPU
says reductions_spmv "segments along a computed range"
says sequences_order_by_square "1 GPU launch besides the sorts' own"
says indices_guarded "in the interior"
says indices_sample "32-bit offsets and no check"
says indices_embed "gathers rows of table"
says indices_embed "checked at run time: table[word] (line $(grep -n '^op embed' "$here"/specs/indices.kspec | cut -d: -f1))"
says indices_shares "along [d]"
says "indices_shares with d = 4" "1 stage"
says chains_window "on a GPU, a large call runs stage 1 tile by tile"
says chains_periodic "2 stages, 1 GPU launch"
says chains_periodic "runs stages 1 to 2 tile by tile, and stores only a tile of t"
says more_slow "f64 arithmetic"

# The plan can be dumped after every pass of the planner.
for pass in $("$kgen" --dump=help | sed -n '/^  fuse /,/^  devices /p' | awk '{ print $1 }'); do
    expect 0 "plan softmax" --dump="$pass" "$here"/specs/reductions.kspec
    dumped=$pass
done
[[ ${dumped:-} == devices ]] || fail "--dump=help does not list the planner's passes"
finish
