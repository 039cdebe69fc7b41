/* The array IR. A program is one specialisation of an op: a list of arrays, each defined from earlier ones.
 * An array never changes. A statement that writes a parameter makes a new version of it; the planner decides
 * what is stored.
 */
#ifndef KGEN_IR_PROGRAM_H
#define KGEN_IR_PROGRAM_H
#include "ir/function.h"
#include "ir/rewrite.h"

/* An op's parameter. The planner makes further operands for scratch memory, which no Program holds. */
typedef struct Operand {
    const char *name;
    const OpParameter *parameter; /* NULL for scratch */
    int number;
    const Type *type;
    Node value; /* of a parameter that is no array */
    bool batched;
    Nodes lengths;
    Node capacity;          /* of an output whose first length the data decides */
    const char *count_name; /* the m of its m <= n */
    const struct Operand *like;
    struct Buffer *latest; /* NULL until an output is defined */
    const char *label;     /* of scratch that has no name in the spec: what it holds, in the spec's words */
} Operand;

/* How the iterations of an assignment with `=` may reach one place. The pass `elect` uses and clears it. */
typedef struct Collisions {
    Nodes loops; /* in which such iterations may differ, in the spec's order; none if they cannot meet */
    Nodes indices, lengths; /* all the subscripts of the place, those inside the element too */
    Nodes components;       /* the loops over a fixed array that is assigned as one value */
} Collisions;

/* What a statement does to part of an array. */
typedef struct Update {
    Nodes loops; /* indices, outermost first */
    Node condition;
    Node in_range; /* the checks of its indices */
    Nodes at;
    Node place; /* a part of `whole`, or all of it */
    Node whole; /* a variable that stands for the element */
    Node value;
    bool combines; /* with `monoid`; else it assigns */
    MonoidKind monoid;
    bool injective; /* no two iterations touch one element */
    Collisions collisions;
    bool contends; /* it assigns whole elements that take several stores, and its iterations may meet */
    bool per_batch_element; /* it runs for each batch element, though the array has no batch */
} Update;

/* Does it gather its items in wider accumulators first? Sums of floats do, and products of real ones. Its
 * value is then not rounded to a half. */
bool has_scatter_accumulators(const Update *update);
/* Can an item be merged straight into its place? Else it always needs accumulators. */
bool merges_directly(const Update *update);
/* May the place be misaligned? */
bool is_packed_place(const Update *update);

/* All but the keys may be NULL. kg_sort_def in kgen/kernel/op.h describes them. */
typedef enum SortInput { SORT_KEYS, SORT_VALUES, SORT_CODES, SORT_POSITIONS, SORT_INPUTS } SortInput;

typedef struct Sort {
    struct Buffer *inputs[SORT_INPUTS];
    bool has_words; /* each key is a row, and rows compare lexicographically */
    bool descending;
    bool gives_order; /* else the values, or without those the keys themselves */
    Node bits;        /* or NULL */
} Sort;

typedef enum BufferKind {
    BUFFER_INPUT,
    BUFFER_ELEMENTS, /* `body`, with an index parameter for each axis */
    BUFFER_UPDATE,   /* `previous`, with `update` */
    BUFFER_SCAN,     /* the running `monoid` of `body` along the last axis */
    BUFFER_FILTER,   /* `body` where `keep` holds, for each index of `space` */
    BUFFER_SORT
} BufferKind;

typedef struct Buffer {
    BufferKind kind;
    const char *name;
    Span span;
    const Type *type;
    Node batch; /* the program's batch index, if there is such an array for each batch element; else NULL */
    Nodes lengths;
    Operand *operand; /* the parameter that it is a version of, or NULL */
    struct Buffer *previous, *next;
    bool is_guard; /* it holds an expensive condition for the checks of a later array; see transform/guards.c
                    */
    bool
        is_unset; /* only those of its elements that a later version assigns are read, so it needs no stage */
    bool in_batch_statement; /* it is defined by a statement that runs for each batch element */
    Node below;              /* if known: its elements are positions below this length */

    Node body;
    Update update;
    const Monoid *monoid;
    Node identity;
    bool exclusive;
    Nodes space;
    Node keep;
    const Site *overflow; /* of a filter that may keep more than its count's limit */
    Sort sort;
} Buffer;
typedef LIST(Buffer *) Buffers;

/* A named length or an integer parameter, with the constants that @specialize lists for it. */
typedef struct Specialized {
    Node variable;
    Nodes values;
} Specialized;

typedef struct NamedValue {
    const char *name;
    Span position; /* of its value */
} NamedValue;

typedef enum Device { DEVICE_CPU, DEVICE_GPU, DEVICE_COUNT } Device;

typedef LIST(struct Program *) Programs;

typedef struct Program {
    const OpInterface *interface;
    Attributes attributes;
    Node batch;        /* the index over its batch, or NULL if no parameter has '..' */
    Types types;       /* of its free type variables */
    const char *label; /* "T = f32", or NULL */
    LIST(Operand *) operands;
    Nodes named_lengths; /* in order of appearance */
    Nodes promised;      /* lengths that proofs take not to wrap */
    Buffers buffers;
    LIST(NamedValue) lets;

    LIST(Specialized) specialized;
    Nodes constants; /* an alternative that has these serves only a call with those values of `specialized` */

    /* Faster programs for some calls, in order of preference. See transform/alternatives.c. */
    Programs alternatives;
    /* An alternative serves a call in which these lengths are at least 0, and these have no count. */
    Nodes conditions, uncounted;
    bool omits[DEVICE_COUNT]; /* it serves no call on that device */
    bool prefers_inlining;    /* where the sizes decide; see schedule/sizes.c */
    /* If set, its planner may add conditions, and a call that fails them goes on to this program. */
    const struct Program *speculates_on;
} Program;

/* Its constants, as in "d = 64, k = 3". */
const char *constants_text(const Program *program);
/* What messages call it. */
const char *label_of(const Operand *operand);
bool has_plan_for(const Program *program, Device device);
/* Its alternatives, and then itself. */
Programs with_alternatives(Program *program);

/* Its axes, with the batch as one more. A load has that many indices. */
int axis_count(const Buffer *buffer);
/* Every expression that defines it. */
Nodes nodes_in_buffer(const Buffer *buffer);
/* Rewrites each of those in place. A loop whose range changes gets a new index. */
void rewrite_buffer(Rewriter *rewriter, Buffer *buffer);

#endif
