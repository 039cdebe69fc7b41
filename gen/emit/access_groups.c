/* Sorts a stage's accesses into the groups that a CUDA skeleton moves together. Accesses to one array that
 * keep their distance share their strides. Among those, a record is the ones that lie side by side in a dense
 * array, and that no other iteration touches. A stencil's taps overlap those of the next iteration instead.
 *
 *     jac[i, 0] ... jac[i, 5]           one record of six
 *     x[2 * i], x[2 * i + 1]            one record of two
 *     f[0, i] ... f[8, i]               nine groups of one
 *     u[i], u[i + 1] ... u[i + 4]       one group of taps
 *
 * The groups only choose which code is compiled. The host checks the real strides at each call. */
#include "emit/access_groups.h"

#include "analysis/affine.h"
#include "ir/linear.h"
#include "lower/unit.h"

enum {
    FEW = 4,          /* so few taps or planes stay one group, which chooses its way of moving once */
    FARTHEST_TAP = 32 /* accesses that are farther apart are separate parts of the array */
};

static Wide magnitude(Wide value) { return value < 0 ? -value : value; }

static bool move_together(const Stage *stage, Access a, Access b) {
    if (a.row || b.row || a.byte || b.byte) return false;
    if (is_position(a) || is_position(b) || a.buffer->operand != b.buffer->operand) return false;
    Nodes axes = axes_of(stage, false);
    EACH (index, a.at)
        EACH (axis, axes)
            if (index_step(index, axis) != index_step(b.at.items[index_at], axis)) return false;
    return true;
}

/* The least that an index changes from one iteration to another, or 0 if it never does. A step that only
 * the call decides may be 1. */
static Wide smallest_step(const Stage *stage, Node index) {
    Nodes axes = axes_of(stage, false);
    Wide smallest = 0;
    EACH (axis, axes) {
        Node known = index_step(index, axis);
        Wide step = is_constant(known) ? magnitude(known->integer) : 1;
        if (step && (!smallest || step < smallest)) smallest = step;
    }
    return smallest;
}

/* Whether a's index `d` less b's is a constant, which it then gives. */
static bool has_distance(Access a, Access b, int d, Wide *distance) {
    const Linear *form = add_forms(1, wrapping_form(a.at.items[d]), -1, wrapping_form(b.at.items[d]), 0);
    if (!form || form->terms.count) return false;
    *distance = form->constant;
    return true;
}

static bool overlap(const Stage *stage, Access a, Access b) {
    EACH (index, a.at) {
        Wide step = smallest_step(stage, index), distance;
        if (step && has_distance(a, b, index_at, &distance) && magnitude(distance) >= step &&
            magnitude(distance) <= FARTHEST_TAP)
            return true;
    }
    return false;
}

/* They may differ only after the last index that moves, or by less than its step. */
static bool share_record(const Stage *stage, Access a, Access b) {
    bool moved = false;
    for (int d = a.at.count - 1; d >= 0; d--) {
        Wide step = smallest_step(stage, a.at.items[d]), distance;
        if (!has_distance(a, b, d, &distance)) return false;
        if (distance && (moved || (step && magnitude(distance) >= step))) return false;
        moved |= step != 0;
    }
    return true;
}

static bool comes_before(Access a, Access b) {
    Wide distance = 0;
    for (int d = 0; d < a.at.count && !distance; d++)
        if (!has_distance(a, b, d, &distance)) return false;
    return distance < 0;
}

static void insert(AccessGroup *group, Accesses accesses, int member) {
    PUSH(group->members, member);
    int *members = group->members.items, place = group->members.count - 1;
    for (; place > 0 && comes_before(accesses.items[member], accesses.items[members[place - 1]]); place--)
        members[place] = members[place - 1];
    members[place] = member;
}

/* Adds an access to the first group whose first member it `belongs` with, or else to a new one. */
static void assign(AccessGroups *groups, const Stage *stage, Accesses accesses, int member,
                   bool (*belongs)(const Stage *, Access, Access)) {
    int at = 0;
    while (at < groups->count &&
           !belongs(stage, accesses.items[groups->items[at].members.items[0]], accesses.items[member]))
        at++;
    if (at == groups->count) PUSH(*groups, (AccessGroup){.origin = member});
    insert(&groups->items[at], accesses, member);
}

static bool is_stencil(const Stage *stage, Accesses accesses, AccessGroup group) {
    EACH (a, group.members)
        for (int b = 0; b < a_at; b++)
            if (overlap(stage, accesses.items[a], accesses.items[group.members.items[b]])) return true;
    return false;
}

AccessGroups group_accesses(const Stage *stage, Accesses accesses) {
    AccessGroups together = {0}, groups = {0};
    for (int member = 0; member < accesses.count; member++)
        assign(&together, stage, accesses, member, move_together);
    EACH (whole, together) {
        AccessGroups records = {0};
        bool many = whole.members.count > FEW, stencil = is_stencil(stage, accesses, whole);
        if (!stencil)
            EACH (member, whole.members) assign(&records, stage, accesses, member, share_record);
        if (stencil || (!many && records.count == whole.members.count)) {
            whole.layout = many ? GROUP_TAPS : GROUP_APART;
            PUSH(groups, whole);
            continue;
        }
        EACH (record, records) {
            record.origin = whole.origin;
            record.layout = record.members.count > 1 ? GROUP_RECORD : GROUP_APART;
            PUSH(groups, record);
        }
    }
    return groups;
}
