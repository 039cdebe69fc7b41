/* The line that KG_TRACE prints for each call. */
#include "platform/settings.h"
#include "runtime/call/binding.h"
#include <stdarg.h>

typedef struct line {
    char text[2048];
    size_t used;
} line;

static __attribute__((format(printf, 2, 3))) void append(line *out, const char *format, ...) {
    if (out->used >= sizeof out->text) return;
    va_list arguments;
    va_start(arguments, format);
    out->used += (size_t)vsnprintf(out->text + out->used, sizeof out->text - out->used, format, arguments);
    va_end(arguments);
}

static void append_stages(line *out, const kg_plan_node *node, const bool *chosen) {
    static const char *const kinds[] = {"map",    "reduce",  "segments", "scan",
                                        "filter", "scatter", "sort",     "rows"};
    if (node->kind == KG_PLAN_STAGE)
        append(out, " %s", kinds[node->stage->kind]);
    else if (node->kind == KG_PLAN_CHOICE)
        append_stages(out, kg_chosen_child(node, chosen), chosen);
    else
        for (int c = 0; c < node->child_count; c++) append_stages(out, &node->children[c], chosen);
}

void kg_trace_call(const kg_call *call, const kg_array *const *arrays, kg_mask copied, const bool *chosen) {
    const kg_settings *settings = kg_get_settings();
    const kg_scope *scope = call->scope;
    line out = {"", 0};
    append(&out, "kgen: %s on %s", call->variant->name, kg_device_text(scope->device).text);
    if (scope->device == KG_CPU)
        append(&out, " (%s)", settings->reference ? "reference" : kg_isa_name(settings->isa));
    bool is_general = false;
    for (int v = 0; v < call->op->variant_count; v++) is_general |= call->variant == &call->op->variants[v];
    append(&out, "%s%s:", is_general ? "" : ", alternative plan", scope->capturing ? ", captured" : "");
    for (int p = 0; p < call->op->parameter_count; p++) {
        const kg_operand_def *def = &call->variant->operands[p];
        if (kg_is_value(def->role)) continue;
        append(&out, " %s%s%s%s", def->name, kg_shape_text(arrays[p]->ndim, arrays[p]->shape).text,
               arrays[p]->count ? "[counted]" : "", copied & KG_BIT(p) ? "[copied]" : "");
    }
    append(&out, chosen ? ";" : "; dense map");
    if (chosen)
        append_stages(&out, scope->device == KG_CPU ? call->variant->cpu_plan : call->variant->cuda_plan,
                      chosen);
    fprintf(stderr, "%s; %d %s, %zu bytes allocated\n", out.text, scope->launches,
            scope->launches == 1 ? "launch" : "launches", scope->allocated);
}
