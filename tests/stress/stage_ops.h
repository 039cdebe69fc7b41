/* The ops of stages.kspec, each with its result in plain C. */
#ifndef KGEN_TESTS_STRESS_STAGE_OPS_H
#define KGEN_TESTS_STRESS_STAGE_OPS_H
#include "testing.h"

typedef enum stage_result { SAME_LENGTH, ONE_VALUE, COUNTED } stage_result;

typedef struct stage_op {
    const char *name;
    kg_status (*call)(const kg_array *x, kg_array *y, kg_stream stream);
    /* Writes the result to y, whose capacity is max(n, 1) elements, and returns its length. */
    int64_t (*expect)(const int64_t *x, int64_t n, int64_t *y);
    stage_result result;
    bool indexes; /* with the elements of x, which must then be below n */
} stage_op;

enum { STAGE_OPS = 12 };
extern const stage_op stage_ops[STAGE_OPS];
#define FOR_STAGE_OPS(op) for (const stage_op *(op) = stage_ops; (op) < stage_ops + STAGE_OPS; (op)++)

/* n elements that every op accepts. */
int64_t *stage_input(int64_t n);
/* An output for an input of length n: a view with every byte 0xA5, and a count if it needs one. */
kg_array *stage_output(const stage_op *op, test_layout layout, int64_t n);
void check_stage_result(const stage_op *op, const int64_t *x, int64_t n, const kg_array *y);

#endif
