#include "ir/position.h"

static bool belongs_to_one_item(Node node) {
    EACH (variable, node->free)
        if (!is_variable(variable, VARIABLE_INDEX_PARAMETER) && !is_variable(variable, VARIABLE_BATCH) &&
            !is_variable(variable, VARIABLE_BATCH_SIZE))
            return true;
    return node->traits & HAS_LOAD;
}

void set_position(Node node, Span span) {
    if (span.source && !node->notes->position.source && node->kind != NODE_VARIABLE &&
        belongs_to_one_item(node))
        node->notes->position = span;
}

Span position_or(Node node, Span otherwise) {
    return node->notes->position.source ? node->notes->position : otherwise;
}
