"""The C functions that random specs declare with `extern fn`, each with a model that the evaluator runs."""

from dataclasses import replace

from elements import NUMBERS
from syntax import Node, parse, show

HEADER_NAME = "own.h"
HEADER = """#ifndef OWN_H
#define OWN_H
#include <kgen/kgen.h>
KG_FN int32_t own_mix(int32_t a, uint8_t b) { return (int32_t)((uint32_t)a * 31U ^ b); }
KG_FN int64_t own_steps(int64_t a) {
    int64_t steps = 0;
    for (; a > 0; a /= 3) steps++;
    return steps;
}
KG_FN bool own_odd(int64_t a) { return (a & 1) != 0; }
KG_FN float own_gap(float a, double b) { return (float)((double)a - b); }
KG_FN double own_pick(bool first, double a, float b) { return first ? a : (double)b; }
#endif
"""
MODELS = {
    model.text: model
    for model in parse("""
fn own_mix(a: i32, b: u8) -> i32 { return a * 31 ^ b; }
fn own_steps(a: i64) -> i64 {
    var steps = 0; var left = a;
    while left > 0 { left /= 3; steps += 1; }
    return steps;
}
fn own_odd(a: i64) -> bool { return a & 1 != 0; }
fn own_gap(a: f32, b: f64) -> f32 { return f32(a - b); }
fn own_pick(first: bool, a: f64, b: f32) -> f64 { return first ? a : b; }
""").kids
}
# The name, the parameters' types and the declaration.
BY_RESULT = {
    NUMBERS[model.kids[2].kids[0].text]: (
        name,
        [NUMBERS[parameter.kids[1].text] for parameter in model.kids[1].kids],
        show(replace(model, kind="extern fn", kids=(*model.kids[:3], Node("header", f'"{HEADER_NAME}"')))),
    )
    for name, model in MODELS.items()
}
