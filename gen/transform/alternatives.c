/* Alternatives: multiversioning of a whole op. An alternative is a copy of a program that serves only the
 * calls which meet its conditions, and so may be planned with knowledge that the general program lacks. A
 * call takes the first alternative whose conditions hold, or else the general program.
 *
 *     y[j] = x[j] * x[n / 2 + j]     if n has no count, the host knows n / 2, and both reads are regular
 */
#include "analysis/lengths.h"
#include "transform/transform.h"

typedef struct Copier {
    Map copies; /* of the buffers */
    Nodes old, replacements;
} Copier;

static Buffer *copy_of(const Copier *copier, const Buffer *buffer) {
    return buffer ? map_get(&copier->copies, buffer) : NULL;
}

static Node copying_rule(Rewriter *rewriter, Node original) {
    const Copier *copier = rewriter->context;
    int place = position_in(copier->old, original);
    if (place >= 0) return copier->replacements.items[place];
    Node node = rewrite_arguments(rewriter, original);
    return original->kind == NODE_LOAD ? load(copy_of(copier, original->buffer), node->arguments) : node;
}

static Nodes rewrite_lengths(Rewriter *rewriter, Nodes lengths) {
    Nodes rewritten = {0};
    EACH (length, lengths) {
        Node result = rewrite(rewriter, length);
        PUSH(rewritten, result == length ? length : canonical(result));
    }
    return rewritten;
}

Program *copy_program(const Program *program, Nodes old, Nodes replacements) {
    Program *copy = duplicate(program, sizeof *program);
    Copier copier = {.old = old, .replacements = replacements};
    Rewriter rewriter = {copying_rule, .context = &copier};
    copy->buffers = (Buffers){0};
    copy->alternatives = (Programs){0};
    copy->conditions = concatenate(program->conditions, (Nodes){0});
    copy->uncounted = concatenate(program->uncounted, (Nodes){0});
    copy->promised = concatenate(program->promised, (Nodes){0});
    EACH (buffer, program->buffers) {
        PUSH(copy->buffers, duplicate(buffer, sizeof *buffer));
        map_put(&copier.copies, buffer, LAST(copy->buffers));
    }
    EACH (buffer, copy->buffers) {
        buffer->lengths = rewrite_lengths(&rewriter, buffer->lengths);
        buffer->space = rewrite_lengths(&rewriter, buffer->space);
        buffer->previous = copy_of(&copier, buffer->previous);
        buffer->next = copy_of(&copier, buffer->next);
        for (SortInput input = 0; input < SORT_INPUTS; input++)
            buffer->sort.inputs[input] = copy_of(&copier, buffer->sort.inputs[input]);
        if (buffer->below) buffer->below = rewrite(&rewriter, buffer->below);
        if (buffer->sort.bits) buffer->sort.bits = rewrite(&rewriter, buffer->sort.bits);
        rewrite_buffer(&rewriter, buffer);
    }
    return copy;
}

void require_at_most(Program *alternative, Node a, Node b) {
    Node slack = binary(PRIM_SUB, b, a);
    ENSURE(is_length(slack) && !mentions_kind(slack, VARIABLE_COUNT));
    if (position_in(alternative->conditions, slack) < 0) PUSH(alternative->conditions, slack);
    EACH (variable, slack->free)
        if (is_variable(variable, VARIABLE_LENGTH)) require_no_count(alternative, variable);
}

void require_no_count(Program *alternative, Node named_length) {
    if (position_in(alternative->uncounted, named_length) < 0) PUSH(alternative->uncounted, named_length);
}

void add_alternatives(Program *general, Programs (*refine)(const Program *program)) {
    Programs all = {0};
    EACH (alternative, general->alternatives) {
        Programs refined = refine(alternative);
        EACH (program, refined) PUSH(all, program);
        PUSH(all, alternative);
    }
    Programs refined = refine(general);
    EACH (program, refined) PUSH(all, program);
    general->alternatives = all;
}
