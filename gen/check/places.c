/* The left side of an assignment. */
#include "check/checker.h"

const Expr *root_of(const Expr *target) {
    while (target->kind == EXPR_INDEX || target->kind == EXPR_FIELD) target = target->parts.items[0];
    return target;
}

static Node place_index(Checker *checker, Place *place, const Expr *expr, Node length) {
    if (checker->frame->program && expr->kind == EXPR_NAME && !find_binding(checker, expr->name.text)) {
        if (find_item(checker, NAMES_OF_VALUES, expr->name)) {
            fail(checker, expr->span, "'%s' is a constant, so it could mean one position or a new index",
                 expr->name.text);
            add_help(checker->report, "write i64(%s) for the position, or give the index another name",
                     expr->name.text);
            return poison();
        }
        PUSH(place->loops, new_index(expr->name.text, index_constant(0), length));
        return bind_name(checker, expr->name, single(LAST(place->loops), expr->span))->value.node;
    }
    Value value = check_expression(checker, expr);
    Node index = as_index(checker, value, "an index");
    return is_poison(index->type) || !type_of(value)->weak ||
                   is_usable_index(checker, index, length, expr->span)
               ? index
               : poison();
}

static void add_index(Checker *checker, Place *place, const Expr *target, const Expr *expr, Nodes lengths) {
    bool own_axis = place->at.count < lengths.count;
    if (!place->failed && !own_axis && place->part->type->kind != TYPE_FIXED)
        place->failed = failed(fail(checker, target->span, "'%s' does not have so many axes",
                                    excerpt(target->parts.items[0]->span)));
    if (place->failed) {
        if (is_new_name(checker, expr)) bind_name(checker, expr->name, poisoned(expr->span));
        return;
    }
    Node length = own_axis ? lengths.items[place->at.count] : index_constant(place->part->type->length);
    Node index = place_index(checker, place, expr, length);
    place->failed = is_poison(index->type);
    if (place->failed) return;
    if (own_axis)
        PUSH(place->at, index);
    else
        place->part = is_constant(index) && (index->integer < 0 || index->integer >= length->integer)
                          ? part(place->part, 0)
                          : element(place->part, index);
    PUSH(place->indices, index);
    PUSH(place->limits, length);
    const Site *site = site_of(checker, target);
    place->in_range = both(place->in_range, check_index(site, index, length, bool_constant(true)));
}

Place check_place(Checker *checker, const Expr *target, Node element, Nodes lengths) {
    if (target->kind != EXPR_INDEX && target->kind != EXPR_FIELD)
        return (Place){.part = element, .in_range = bool_constant(true), .failed = is_poison(element->type)};
    Place place = check_place(checker, target->parts.items[0], element, lengths);
    for (int i = 1; i < target->parts.count; i++)
        add_index(checker, &place, target, target->parts.items[i], lengths);
    if (target->kind == EXPR_FIELD && !place.failed) {
        int field = find_field(checker, place.part->type, target->name);
        place.failed = field < 0;
        place.part = place.failed ? poison() : part(place.part, field);
    }
    return place;
}

Node with_part(Node whole, Node element, Node path, Node value) {
    if (path == element) return value;
    Node outer = argument(path, 0), old = substitute(outer, NODES(element), NODES(whole));
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(old->type); i++) {
        Node chosen = path->kind == NODE_PART ? bool_constant(path->integer == i)
                                              : binary(PRIM_EQUAL, argument(path, 1), index_constant(i));
        PUSH(parts, select_between(chosen, value, part(old, i)));
    }
    return with_part(whole, element, outer, make(old->type, parts));
}
