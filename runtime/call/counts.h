/* The arithmetic of lengths, for the host and for the kernel that computes counts on a GPU. */
#ifndef KGEN_CALL_COUNTS_H
#define KGEN_CALL_COUNTS_H
#include <kgen/kernel/op.h>

#define KG_MAX_COUNT_STEPS 16

/* An operand of a step. It is `value` if `cell` is NULL. Otherwise it is *cell, limited to 0..value if
 * `clamped` is set. */
typedef struct kg_count_term {
    const int64_t *cell;
    int64_t value;
    bool clamped;
} kg_count_term;

/* Computes *result = a OP b, where `kind` is the operation. A step may read what an earlier one wrote. If
 * `fault` is not 0 the step is a comparison instead, which stores `fault` in *result if a and b differ. */
typedef struct kg_count_step {
    kg_length_kind kind;
    kg_count_term a, b;
    int64_t *result;
    uint64_t fault;
} kg_count_step;

/* As in the language, overflow wraps and division by 0 gives 0. */
KG_INLINE int64_t kg_apply_length(kg_length_kind kind, int64_t a, int64_t b) {
    switch (kind) {
    case KG_LENGTH_ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
    case KG_LENGTH_SUB: return (int64_t)((uint64_t)a - (uint64_t)b);
    case KG_LENGTH_MUL: return (int64_t)((uint64_t)a * (uint64_t)b);
    case KG_LENGTH_MIN: return a < b ? a : b;
    case KG_LENGTH_MAX: return a > b ? a : b;
    default: break;
    }
    if (b == 0) return 0;
    int64_t quotient = b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    int64_t remainder = b == -1 ? 0 : a % b;
    bool floors = kind == KG_LENGTH_DIV || kind == KG_LENGTH_MOD;
    if (floors && remainder != 0 && (remainder < 0) != (b < 0)) {
        quotient -= 1;
        remainder += b;
    }
    return kind == KG_LENGTH_QUOTIENT || kind == KG_LENGTH_DIV ? quotient : remainder;
}

KG_INLINE int64_t kg_read_count_term(kg_count_term term) {
    if (!term.cell) return term.value;
    return term.clamped ? kg_clamp_count(*term.cell, term.value) : *term.cell;
}

KG_INLINE void kg_run_count_step(const kg_count_step *step) {
    int64_t a = kg_read_count_term(step->a), b = kg_read_count_term(step->b);
    if (!step->fault)
        *step->result = kg_apply_length(step->kind, a, b);
    else if (a != b)
        *step->result = (int64_t)step->fault;
}

#endif
