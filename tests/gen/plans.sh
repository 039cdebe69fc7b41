#!/bin/bash
# What --explain says of the specs in tests/specs: how they are fused, and which indices are proven.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"

cat >more.kspec <<'SPEC'
op guarded(x: f32[n]) -> y: f32[n] { y[i] = (i > 0 ? x[i - 1] : 0) + x[clamp(i + 1, 0, n - 1)] }
op slow(x: f32[..]) -> y: f32[..] { let third = 1.0 / 3; y = f32(x * third) }
op reverse(inout x: f32[n]) { x[i] = x[n - 1 - i] }
op swap(inout a: f32[..], inout b: f32[..]) { let old = a; a = b; b = old }
op unused(x: f32[n]) -> y: f32[n] { let order = argsort(x); y = x }
SPEC
"$kgen" --explain "$here"/../specs/*.kspec "$here"/../ops/specs/pieces.kspec more.kspec >plans || fail "--explain failed"
[[ ! -e generated ]] || fail "--explain wrote files"

plan_of() { awk -v start="  $1:" '/^ ? ?[a-z]/ { on = index($0, start) == 1 } on' plans; }
says() { [[ $(plan_of "$1") == *"$2"* ]] || fail "$1 should say '$2': $(plan_of "$1")"; }
never() { [[ -n $(plan_of "$1") && $(plan_of "$1") != *"$2"* ]] || fail "$1 should not say '$2': $(plan_of "$1")"; }

for op in basics_adam basics_frexp_f32 fields_gradient fields_laplace_f64 lidar_clean sparse_offsets \
    sparse_recurrence tensors_extremes_f32 tensors_to_planes more_swap more_unused; do
    says $op "1 stage, 1 GPU launch"
    never $op scratch
    never $op checked
done
for op in tensors_softmax_f32 tensors_layer_norm_bf16; do
    says $op "1 GPU launch"
    never $op "the batch and [n]"
done
says fields_cahn_hilliard "2 stages"
says fields_cahn_hilliard "scratch: mu"
for op in fields_cahn_hilliard more_guarded; do
    says $op "away from the edges"
    never $op checked
done
for op in pieces_rotate pieces_mirror_quarters; do says $op "1 stage"; done
says pieces_join "3 stages"
says pieces_pad "2 stages"
for op in pieces_rotate pieces_swap_halves pieces_mirror_quarters pieces_join pieces_pad; do never $op gathers; done
for op in pieces_sample pieces_rearrange pieces_corner; do says $op "32-bit offsets and no check"; done
never tensors_embed_f32 "32-bit"
says tensors_embed_f32 "checked at run time: table[word] (line 34)"
says tensors_spmv_f32 "segments"
says more_reverse "scratch: old_x"
says more_slow "f64 arithmetic"
never basics_bias_gelu_f32 "f64 arithmetic"
finish
