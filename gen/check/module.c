/* Checks each item of a file. */
#include "check/checker.h"

/* A half is read as an f32 that has been through it. */
static Node without_half(Node node) {
    Node half = as_stored(node);
    bool folds =
        half->type->kind == TYPE_HALF && half->kind == NODE_CONVERT && is_constant(argument(half, 0));
    return folds ? real_constant(&type_f32, rounded_to_half(half->type, argument(half, 0)->real)) : node;
}

static void check_constant(Checker *checker, const Item *item) {
    Value value = constant_value(checker, item, item->name.span);
    Node node = without_half(settled(checker, value).node);
    if (!value.lengths.count && is_constant(node) && !is_poison(node->type))
        PUSH(checker->module->constants,
             (Constant){declaration_of(item), is_whole(node->type) ? value.node : node});
}

static void check_item(Checker *checker, const Item *item) {
    const Report *report = checker->report;
    int without_edit = report->errors - report->edits.count, fractions = checker->fractions.count;
    checker->frame = &(Frame){.item = item};
    if (item->kind == ITEM_OP)
        PUSH(checker->module->ops, check_op(checker, item));
    else if (item->kind == ITEM_CONST)
        check_constant(checker, item);
    else if (item->kind == ITEM_FN)
        check_unused_fn(checker, item);
    else
        find_types(checker, item->name);
    checker->frame = NULL;
    if (report->errors - report->edits.count > without_edit) point_out_fractions(checker, fractions);
}

Module *check_module(const File *file, Interner *names, Report *report) {
    forget_types();
    forget_nodes();
    forget_monoids();
    Module *module = NEW(Module, file->module.text, file->doc, .path = file->source->path);
    Checker checker = {report, names, .module = module};
    report_duplicates(&checker, file);
    /* A fn is checked where it is called, so those that nothing calls come last. */
    for (int fns = 0; fns <= 1; fns++)
        EACH (item, file->items)
            if (!item->broken && (item->kind == ITEM_FN) == fns) check_item(&checker, item);
    return module;
}
