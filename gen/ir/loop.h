/* The loop IR: functions of structured instructions, which gen/lower makes and gen/emit spells as C.
 *
 * Its expressions are nodes, but only of the kinds that C evaluates as they stand: constants, variables,
 * operations, conversions, unguarded selects, and places. A place is a variable, a part or element of a
 * place, or an element at a pointer; assigning to the last is a store, and reading it is a load. Every loop,
 * check, call and guarded choice is an instruction. An expression is evaluated where its instruction stands,
 * each time, so sharing a value takes a variable.
 *
 * A VARIABLE_LOCAL is set once, a VARIABLE_MUTABLE may be assigned, and a VARIABLE_GLOBAL is a table or a
 * name from the kernel library. Each is spelt by its name. */
#ifndef KGEN_IR_LOOP_H
#define KGEN_IR_LOOP_H
#include "ir/node.h"

typedef enum InstructionKind {
    INSTR_DECLARE,    /* `target`, with `value` if there is one */
    INSTR_ASSIGN,     /* `value` to the place `target` */
    INSTR_COPY_BYTES, /* from the place `value` to the place `target`; either may be misaligned */
    INSTR_CALL,       /* declares `target`, if there is one, with the result */
    INSTR_IF,         /* on `value` */
    INSTR_FOR,        /* declares `target`, which counts up from `value` and stays below `end` */
    INSTR_WHILE,      /* on `value` */
    INSTR_BREAK,      /* leaves `loop`, which need not be the innermost */
    INSTR_CONTINUE,
    INSTR_RETURN /* `value`, if the function has a result */
} InstructionKind;

/* What a loop asks of the C compiler. */
typedef enum LoopTag {
    LOOP_SERIAL,      /* nothing */
    LOOP_SCALAR,      /* not to try vectorising it, which would only cost compile time */
    LOOP_BY_FOURS,    /* to unroll it four times, since it is long and its body is short */
    LOOP_VECTOR,      /* to vectorise it: its iterations are independent */
    LOOP_FEW_VECTORS, /* the same, and then to unroll it: it is at most four vectors long */
    LOOP_UNROLLED /* the same, but its bounds are constant, so the vector loop is to be unrolled in full */
} LoopTag;

typedef struct Instruction Instruction;
typedef LIST(Instruction *) Instructions;
typedef struct LoopFunction LoopFunction;

struct Instruction {
    InstructionKind kind;
    Node target, value, end;
    LoopTag tag;
    bool zeroed;   /* a declaration without a value starts as all zero bytes */
    bool likely;   /* the condition of an `if` nearly always holds */
    int64_t bytes; /* that are copied */
    const LoopFunction *callee;
    Nodes arguments;
    const Instruction *loop;
    Instructions body, otherwise;
    Span span; /* in a spec; it has no source for code that no statement asks for */
};

typedef enum Linkage {
    LINK_INLINE,    /* always inlined, on either device */
    LINK_OUTLINE,   /* never inlined, on either device */
    LINK_CPU_LOOP,  /* never inlined, which would lose what its unaliased pointers promise */
    LINK_CPU_ENTRY, /* called by the kernel library, through a table */
    LINK_EXTERNAL   /* the library's or the user's; only its name and result are known */
} Linkage;

/* The CPU instructions that a function may use. */
typedef enum InstructionSet { ISA_BASELINE, ISA_VECTOR, ISA_WIDE } InstructionSet;

struct LoopFunction {
    const char *name;
    Linkage linkage;
    const Type *result; /* or type_void */
    InstructionSet isa;
    Nodes parameters;
    Instructions body;
    Span span;
};

typedef struct LoopTable {
    Node variable, value; /* a global, and its constants as nested NODE_MAKEs */
} LoopTable;

/* Definitions, each of which uses only earlier ones. */
typedef struct LoopCode {
    Types records;
    LIST(LoopTable) tables;
    LIST(const LoopFunction *) functions;
} LoopCode;

/* ---- Types that only this IR has. Unlike the others, equal ones need not have one address. */
extern const Type type_void, type_char;

typedef enum PointerQualifier { TO_CONST = 1, UNALIASED = 2 } PointerQualifier;
const Type *pointer_to(const Type *element, int qualifiers);
int pointer_qualifiers(const Type *pointer);
/* A C struct of that name, with no fields so far. For a library's, add only those that are used. */
Type *new_record_type(const char *c_name);
/* Gives it the offset that C does, if the struct's fields are all added. */
void add_field(Type *record, const char *name, const Type *type);

/* ---- Expressions. These build exactly the node that is asked for, and fold nothing. */
Node local_variable(const Type *type, const char *name);
Node mutable_variable(const Type *type, const char *name);
Node global_variable(const Type *type, const char *name);
Node part_place(Node whole, int64_t number);
Node field_place(Node record, const char *name);
/* Of a fixed array, or at a pointer. */
Node element_place(Node array, Node index);
Node pointee(Node pointer);
bool is_pointee(Node node);
/* A conversion from a place to a pointer. */
Node address_of(Node place);
Node cast_to(const Type *type, Node value);
Node operation(Prim prim, Nodes operands);
/* C's own + - * / or >>, on integers or to move a pointer. A signed result must not overflow, which lets the
 * C compiler reason about addresses; the language's arithmetic wraps instead. */
Node native(Prim prim, Node a, Node b);
bool is_native(Node node);
const char *native_operator(Prim prim);
/* A struct or array from its parts. It can stand only as the value of a declaration. */
Node initialiser(const Type *type, Nodes parts);
/* Both values may be evaluated. */
Node unguarded_select(Node condition, Node then, Node otherwise);

const LoopFunction *external_function(const char *name, const Type *result);
bool is_loop(const Instruction *instruction);

/* ---- loop_print.c */
const char *loop_node_text(Node node);
void print_loop_code(Text *text, const LoopCode *code);

/* ---- loop_verify.c */
/* The first thing that is wrong with the code, or NULL. It checks the kinds of nodes, that variables are
 * declared once and used in scope, that types agree, and that jumps and tags suit their loops. */
const char *verify_loop_code(const LoopCode *code);

#endif
