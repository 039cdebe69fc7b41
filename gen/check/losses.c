/* Refuses conversions that come too late to keep what the reader takes them to keep.
 *
 *     y: f32 = b / 255 * 2 - 1     the remainder is gone before the value becomes a float
 *     y: f64 = ticks + dt          an i64 is rounded to f32, only for the sum to be widened
 *
 * Each value carries the lossy steps that it came from (origin.h). origins.c hands them on from expression to
 * expression, and every conversion asks here. A cast to the value's own type says that the loss is meant.
 * These errors leave the value as it is, so that checking goes on. */
#include "check/checker.h"

#include <ctype.h>

/* A value is refused for any one of its losses, so a few are as good as all. */
enum { MAX_LOSSES = 8 };

Origin origin_of(Value value) { return value.origin ? *value.origin : (Origin){.span = value.span}; }

Value with_origin(Value value, Origin origin) {
    bool says_nothing = !origin.losses.count && !origin.is_lossy && !origin.nominal;
    value.origin = says_nothing ? NULL : duplicate(&origin, sizeof origin);
    return value;
}

Losses with_loss(Losses losses, Loss *loss) {
    Losses all = {0};
    int others = 0;
    EACH (known, losses) {
        if (known == loss) return losses;
        if (known->is_index) continue;
        PUSH(all, known);
        others += known->kind == loss->kind && loss->kind != LOSS_ARGUMENT;
    }
    if (others < MAX_LOSSES) PUSH(all, loss);
    return all;
}

const Loss *find_loss(Value value, LossKind kind) {
    Losses losses = origin_of(value).losses;
    EACH (loss, losses)
        if (loss->kind == kind && !loss->is_index) return loss;
    return NULL;
}

Value without_loss(Value value, LossKind kind) {
    Origin origin = origin_of(value);
    Losses all = origin.losses;
    origin.losses = (Losses){0};
    EACH (loss, all)
        if (loss->kind != kind) PUSH(origin.losses, loss);
    return with_origin(value, origin);
}

void note_use_as_index(Value value) {
    Losses losses = origin_of(value).losses;
    EACH (loss, losses) loss->is_index = true;
}

void offer_cast(Checker *checker, Span span, const Type *type, const char *cure) {
    /* In a generic item the type may differ between specialisations. */
    const char *function = checker->frame->item->variables.count ? "lossy" : default_type(type)->name;
    bool needs_space = span.begin && isalnum((unsigned char)span.source->text[span.begin - 1]);
    if (find_item(checker, NAMES_OF_CALLABLES, (Name){intern_string(checker->names, function), span})) {
        add_help(checker->report, "%s; if the loss is meant, rename your own '%s'", cure, function);
        return;
    }
    add_help(checker->report, "%s; if the loss is meant, write %s(%s)", cure, function, excerpt(span));
    add_edit(checker->report, span, format("%s%s(%s)", needs_space ? " " : "", function, span_text(span)));
}

void refuse_loss(Checker *checker, Value value, const Loss *loss, const char *message, const char *cure) {
    Span span = origin_of(value).span;
    fail(checker, span, "%s", message);
    offer_cast(checker, span, nominal_type(value), cure);
    if (loss->span.source != span.source || line_of(loss->span) != line_of(span))
        add_note(checker->report, loss->span, "the loss is here");
}

void check_conversion_of(Checker *checker, Value value, const Type *to) {
    const Type *from = type_of(value);
    if (!value.origin || !is_number(from) || !is_number(to)) return;
    bool becomes_float = is_integer(from) && !is_whole(to);
    bool widens = is_integer(from) ? is_integer(to) && to->size > from->size
                                   : real_type(from) == &type_f32 && real_type(to) == &type_f64;
    const Loss *loss = NULL;
    if (becomes_float && (loss = find_loss(value, LOSS_REMAINDER)))
        refuse_loss(checker, value, loss,
                    "this integer division drops its remainder, and then turns into a float",
                    "make one side of the / a float, as in 1.0 * a / b, or write div(a, b) to round down");
    else if ((becomes_float || widens) && (loss = find_loss(value, LOSS_SIGN)))
        refuse_loss(checker, value, loss,
                    "this shift is done in i32 and can turn negative, and then it is widened",
                    "widen before the shift, as in u32(a) << 24 or i64(a) << 24");
    else if (widens && (loss = find_loss(value, LOSS_DIGITS)))
        refuse_loss(checker, value, loss,
                    "an integer is rounded to f32 here, only for the result to be widened",
                    format("write f64(%s) for the integer, to keep its digits", excerpt(loss->span)));
    EACH (argument, value.origin->losses)
        if (argument->kind == LOSS_ARGUMENT && (becomes_float || (widens && !argument->conversion)))
            argument->conversion = to;
}
