/* From a checked module to the text of its files. */
#ifndef KGEN_EMIT_PRINTER_H
#define KGEN_EMIT_PRINTER_H
#include "emit/records.h"
#include "emit/spelling.h"
#include "ir/module.h"
#include "ir/rewrite.h"
#include "lower/unit.h"

/* One specialisation of an op. */
typedef struct Variant {
    const char *name; /* "vec_axpy_f32" */
    const Plan *plan;
    LIST(Unit *) units;
    LIST(struct Variant *) alternatives; /* of its program. They have its name */
    /* Known once its tables are printed. */
    Nodes slots;       /* its length program */
    const char *entry; /* in the op's table */
} Variant;

typedef struct PrintedOp {
    const OpInterface *interface;
    const char *name; /* "vec_axpy" */
    bool cpu_only;
    LIST(Variant *) variants;
} PrintedOp;

typedef struct Printer {
    const Module *module;
    bool with_cuda;
    Report *report;
    Tuples tuples;
    LIST(PrintedOp) ops;
    LIST(Unit *) units; /* of all of them */
    Interner c_names;
    Map owners; /* from each C name that the header defines to its Declaration */
    Records records;
    Record *top;
} Printer;

/* ---- printer.c */
/* Lowers the stages of each program's plan. It reports code that is too large, and clashes of C names. */
Printer *lower_module(const Module *module, const Map *plans, bool with_cuda, Report *report);
/* Gives the printer its top record, once the units have their CPU loops. */
void describe_module(Printer *printer);

/* ---- interface.c: the functions that users call. */
typedef enum ValueRole { VALUE_AS_IS, VALUE_AS_DOUBLE, VALUE_AS_SCALAR } ValueRole;
ValueRole value_role(const PrintedOp *op, int parameter);
/* Reports a value parameter that is a struct in one specialisation and has another type in another. */
void check_struct_values(Printer *printer, const PrintedOp *op);
void describe_wrapper(Printer *printer, const PrintedOp *op, Record *record);
void describe_typed_functions(Printer *printer, const PrintedOp *op, const Variant *variant, Record *record);

/* ---- tables.c: what kgen/kernel/op.h declares. */
const char *variant_tables(const Printer *printer, const PrintedOp *op, Variant *variant);
const char *op_tables(const PrintedOp *op, const char *table);

/* ---- stage_records.c, cpu_records.c and cuda_records.c */
/* The C of a stage's types and functions. */
const char *stage_code(Tuples *tuples, const Unit *unit, bool for_nvcc);
/* Adds its record to the list of each file that has it. */
void describe_stage(Printer *printer, Unit *unit, RecordList *for_c, RecordList *for_cuda);
void describe_for_cpu(Printer *printer, const Unit *unit, Record *record);
void describe_for_cuda(Printer *printer, Unit *unit, Record *record);

/* ---- chain_records.c */
/* Of the kernel that runs a GPU's chain. */
const char *chain_name(const Variant *variant, const PlanNode *choice);
/* Adds a record for each such chain of the variant and of its alternatives. */
void describe_chains(Printer *printer, const Variant *variant, RecordList *chains);

/* ---- python.c */
/* The top record of the templates python.m4 and python_stub.m4. */
Record *describe_python_module(const Printer *printer);

/* ---- manifest.c and explain.c */
const char *module_manifest(const Printer *printer);
const char *explain_module(const Printer *printer);

#endif
