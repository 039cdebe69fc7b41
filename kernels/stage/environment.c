/* Fills in a stage's environment: the closure of values, lengths and array views that its body captures. */
#include "kernels/stage/space.h"
#include <string.h>

static void copy_value(char *to, const kg_operand *value) {
    switch (value->size) {
    case 4: memcpy(to, value->data, 4); break;
    case 8: memcpy(to, value->data, 8); break;
    default: memcpy(to, value->data, (size_t)value->size);
    }
}

void kg_fill_environment(const kg_call *call, const kg_stage *stage, void *environment) {
    kg_faults faults = {call->fault_word, (uintptr_t)stage->sites};
    memcpy(environment, &faults, sizeof faults);
    for (int c = 0; c < stage->capture_count; c++) {
        int index = stage->captures[c].index;
        char *to = (char *)environment + stage->captures[c].offset;
        switch (stage->captures[c].kind) {
        case KG_CAPTURE_VALUE: copy_value(to, &call->operands[index]); break;
        case KG_CAPTURE_LENGTH: memcpy(to, &call->lengths[index].capacity, sizeof(int64_t)); break;
        case KG_CAPTURE_EXTENT: memcpy(to, &call->lengths[index], sizeof(kg_extent)); break;
        case KG_CAPTURE_BATCH: memcpy(to, &call->batch, sizeof(kg_extent)); break;
        case KG_CAPTURE_VIEW:
            memcpy(to, &call->operands[index].data, sizeof(char *));
            memcpy(to + sizeof(char *), call->operands[index].strides,
                   (size_t)call->variant->operands[index].rank * sizeof(int64_t));
            break;
        }
    }
}
