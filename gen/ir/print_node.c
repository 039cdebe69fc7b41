/* Prints scalar expressions. An expression is a graph, which can be exponentially smaller than the same
 * expression as a tree. So a part that is used twice, or whose text is long, is written once on a line of its
 * own, and the output is linear in the size of the graph:
 *
 *     %0 = x[i0] - 1.0
 *     y[i0] = %0 * %0
 *
 * Such a line only abbreviates. It does not say when the part is evaluated, and it may mention an index that
 * a later line binds. */
#include "ir/print.h"

#include <string.h>

enum { LONGEST_INLINE_TEXT = 72 };

typedef struct NodeText {
    const char *text;
    bool needs_parentheses; /* as an operand */
} NodeText;

void print_line(NodePrinter *printer, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    append(printer->out, "%*s", printer->indent, "");
    append_list(printer->out, pattern, arguments);
    append(printer->out, "\n");
    va_end(arguments);
}

const char *unique_name(NodePrinter *printer, const void *object, const char *name) {
    const char *known = map_get(&printer->names, object);
    if (known) return known;
    name = intern_string(&printer->spellings, name ? name : "t");
    int *count = map_get(&printer->name_counts, name);
    if (count)
        name = format("%s'%d", name, ++*count);
    else
        map_put(&printer->name_counts, name, NEW(int, 0));
    map_put(&printer->names, object, name);
    return name;
}

static void count_uses(NodePrinter *printer, Node node) {
    int *uses = map_get(&printer->uses, node);
    if (uses) {
        ++*uses;
        return;
    }
    map_put(&printer->uses, node, NEW(int, 1));
    EACH (inner, node->arguments) count_uses(printer, inner);
}

static NodeText spell(NodePrinter *printer, Node node);

static const char *operand_text(NodePrinter *printer, Node node) {
    NodeText spelt = spell(printer, node);
    return spelt.needs_parentheses ? format("(%s)", spelt.text) : spelt.text;
}

/* One at a time, since each may write lines and C does not order a call's arguments. */
static Strings spell_all(NodePrinter *printer, Nodes nodes) {
    Strings texts = {0};
    EACH (node, nodes) PUSH(texts, spell(printer, node).text);
    return texts;
}

static const char *constant_spelling(Node node) {
    if (node->type == &type_bool) return node->integer ? "true" : "false";
    if (is_poison(node->type)) return "poison";
    const char *digits = is_whole(node->type) ? wide_text(node->integer)
                                              : format("%.*g", node->type->size == 8 ? 17 : 9, node->real);
    return node->type == &type_i64 ? digits : format("%s:%s", digits, node->type->name);
}

static const char *infix_symbol(Node node) {
    static const char *const symbols[PRIM_COUNT] = {
        [PRIM_ADD] = "+", [PRIM_SUB] = "-",  [PRIM_MUL] = "*", [PRIM_QUOT] = "/",
        [PRIM_REM] = "%", [PRIM_SHL] = "<<", [PRIM_SHR] = ">>"};
    if (node->kind != NODE_PRIMITIVE || node->arguments.count != 2) return NULL;
    return symbols[node->prim] ? symbols[node->prim] : primitives[node->prim].c_operator;
}

static const char *binder_spelling(NodePrinter *printer, Node node) {
    static const char *const folds[] = {
        [FOLD_ANY_ORDER] = "fold", [FOLD_IN_ORDER] = "fold_in_order", [FOLD_CONTINUED] = "fold_continued"};
    const char *const *parts = spell_all(printer, node->arguments).items;
    ENSURE(parts);
    const char *loop = format("%s for %s in %s..%s", parts[BOUND_BODY], parts[BOUND_INDEX],
                              parts[BOUND_BEGIN], parts[BOUND_END]);
    if (node->kind == NODE_FOLD)
        return format("%s(%s, %s, %s)", folds[node->integer], monoid_text(printer, node->monoid),
                      parts[FOLD_IDENTITY], loop);
    return format("%s(%s)",
                  node->kind == NODE_TABULATE ? "tabulate"
                  : node->kind == NODE_SEARCH ? "search"
                                              : "lambda",
                  loop);
}

static const char *function_name(NodePrinter *printer, const Function *function) {
    if (!map_get(&printer->names, function)) PUSH(printer->functions, function);
    return unique_name(printer, function, function->name);
}

static const char *part_spelling(NodePrinter *printer, Node node) {
    const Type *whole = argument(node, 0)->type;
    const char *field = whole->kind == TYPE_STRUCT ? whole->fields.items[node->integer].name : NULL;
    return format("%s.%s", operand_text(printer, argument(node, 0)),
                  field ? field : wide_text(node->integer));
}

/* For every node that is not written with an infix operator. */
static const char *prefix_spelling(NodePrinter *printer, Node node) {
    if (is_binder(node)) return binder_spelling(printer, node);
    Strings parts = spell_all(printer, node->arguments);
    const char *all = join(parts, ", ");
    switch (node->kind) {
    case NODE_CONSTANT: return constant_spelling(node);
    case NODE_VARIABLE:
        return unique_name(printer, node,
                           is_variable(node, VARIABLE_INDEX_PARAMETER) ? format("i%d", node->variable->number)
                                                                       : node->variable->name);
    case NODE_PRIMITIVE: return format("%s(%s)", primitives[node->prim].name, all);
    case NODE_CONVERT: return format("%s(%s)", node->type->name, all);
    case NODE_BITCAST: return format("bitcast(%s, %s)", node->type->name, all);
    case NODE_SELECT: return format("select(%s)", all);
    case NODE_MAKE: return format("{%s}", all);
    case NODE_PART: return part_spelling(printer, node);
    case NODE_LOAD: return format("%s[%s]", unique_name(printer, node->buffer, node->buffer->name), all);
    case NODE_NEEDED_IF: return format("needed_if(%s)", all);
    case NODE_CHECK: return format("check(%s)", all);
    case NODE_CALL: return format("%s(%s)", function_name(printer, node->function), all);
    default:
        ENSURE(node->kind == NODE_ELEMENT || node->kind == NODE_APPLY);
        return format("%s[%s]", operand_text(printer, argument(node, 0)),
                      join((Strings){parts.items + 1, parts.count - 1, 0}, ", "));
    }
}

static NodeText spell(NodePrinter *printer, Node node) {
    NodeText *spelt = map_get(&printer->texts, node);
    if (spelt) return *spelt;
    const char *symbol = infix_symbol(node), *left = symbol ? operand_text(printer, argument(node, 0)) : NULL;
    spelt = NEW(NodeText,
                symbol ? format("%s %s %s", left, symbol, operand_text(printer, argument(node, 1)))
                       : prefix_spelling(printer, node),
                symbol != NULL);
    bool shared = *(int *)map_get(&printer->uses, node) > 1;
    if (node->arguments.count && (shared || strlen(spelt->text) > LONGEST_INLINE_TEXT)) {
        print_line(printer, "%%%d = %s", printer->temporaries, spelt->text);
        *spelt = (NodeText){format("%%%d", printer->temporaries++), false};
    }
    map_put(&printer->texts, node, spelt);
    return *spelt;
}

const char *nodes_text(NodePrinter *printer, Nodes nodes) {
    EACH (node, nodes) count_uses(printer, node);
    return join(spell_all(printer, nodes), ", ");
}

const char *node_text(NodePrinter *printer, Node node) { return nodes_text(printer, NODES(node)); }

const char *ranges_text(NodePrinter *printer, Nodes indices) {
    Strings ranges = {0};
    EACH (index, indices) {
        const char *name = node_text(printer, index), *begin = node_text(printer, index->variable->begin);
        PUSH(ranges, format("%s in %s..%s", name, begin, node_text(printer, index->variable->end)));
    }
    return join(ranges, ", ");
}

const char *monoid_text(NodePrinter *printer, const Monoid *monoid) {
    static const char *const names[] = {
        [MONOID_ADD] = "add", [MONOID_MUL] = "mul",       [MONOID_MIN] = "min",
        [MONOID_MAX] = "max", [MONOID_AND] = "and",       [MONOID_OR] = "or",
        [MONOID_XOR] = "xor", [MONOID_ARGMIN] = "argmin", [MONOID_ARGMAX] = "argmax"};
    if (monoid->kind != MONOID_CUSTOM) return names[monoid->kind];
    const char *parameters = nodes_text(printer, NODES(monoid->left, monoid->right));
    return format("(%s) => %s", parameters, node_text(printer, monoid->combine));
}
