/* Comparing and multiplying the lengths of arrays. A negative length counts as 0. */
#include "analysis/lengths.h"

Node at_least_zero(Node length) { return binary(PRIM_MAX, length, index_constant(0)); }

Node unclamped(Node length) {
    return is_prim(length, PRIM_MAX) && is_integer_constant(argument(length, 1), 0) ? argument(length, 0)
                                                                                    : length;
}

bool same_length(Node a, Node b) { return a == b || canonical(unclamped(a)) == canonical(unclamped(b)); }

bool same_lengths(Nodes a, Nodes b) {
    if (a.count != b.count) return false;
    EACH (length, a)
        if (!same_length(length, b.items[length_at])) return false;
    return true;
}

Node flat_position(Nodes indices, Nodes lengths) {
    Node position = index_constant(0);
    EACH (index, indices)
        position =
            index_at ? binary(PRIM_ADD, binary(PRIM_MUL, position, lengths.items[index_at]), index) : index;
    return position;
}

Node volume(Nodes lengths) {
    Node product = index_constant(1);
    EACH (length, lengths) product = binary(PRIM_MUL, product, at_least_zero(length));
    return product;
}
