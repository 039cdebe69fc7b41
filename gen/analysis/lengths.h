/* Lengths: the i64 expressions that the runtime can compute before any stage runs. They are made of
 * constants, value parameters, named lengths and counts, with + - * / % div mod min max. */
#ifndef KGEN_ANALYSIS_LENGTHS_H
#define KGEN_ANALYSIS_LENGTHS_H
#include "ir/linear.h"

/* ---- lengths.c */
/* A length must also never fall as a count in it rises, so that the counts' capacities give its capacity. */
bool is_length(Node node);
bool is_length_operator(Node node);
/* Is it known never to fall as the variable rises? */
bool grows_with(Node node, Node variable);
/* An integer as an i64, computed without wrapping if it is made of lengths and parameters alone. */
Node as_length(Node node);
/* If the node is a value parameter or a part of one, gives that parameter and the part's offset in bytes. */
bool locate_in_value(Node node, Node *parameter, int64_t *offset);

/* ---- shapes.c: arithmetic on i64 nodes. */
Node at_least_zero(Node length);
/* Undoes at_least_zero. */
Node unclamped(Node length);
/* Are they equal, once negative ones count as 0? */
bool same_length(Node a, Node b);
bool same_lengths(Nodes a, Nodes b);
/* The row-major position, where each index runs from 0 to its length. */
Node flat_position(Nodes indices, Nodes lengths);
Node volume(Nodes lengths);

/* ---- length_text.c: in the language's notation, for messages. */
const char *length_text(Node node);
const char *shape_text(Nodes lengths);

#endif
