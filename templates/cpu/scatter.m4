Scatters. Finding places is apart from updating them, so that it vectorises, and so that the runtime can
decide who may touch what.

M_cpu_place(index, indent): notes where the item of out goes.
m4_define(`M_cpu_place', `m4_dnl
$2        uint64_t offset = (uint64_t)out.base * (uint64_t)layout.size + M_if(M_stage_accumulates,
    `(uint64_t)layout.first +
$2            (uint64_t)(out.byte - places.first) / (uint64_t)places.pitch * (uint64_t)layout.pitch', `(uint64_t)out.byte');M_if(M_stage_target_rank, `
$2        for (int d = 0; d < M_stage_target_rank; d++) offset += (uint64_t)out.at[d] * (uint64_t)layout.strides[d];')
$2        offsets[$1] = out.keep ? (int64_t)offset : KG_CPU_NOWHERE;
$2        KG_CPU_MOVE(items[$1], out.item);')

m4_define(`M_cpu_scatter', `M_if(M_stage_ranged, `M_cpu_ranges')
M_cpu_loop(`emit')(const void *environment, int64_t n, const kg_cpu_span *spans KG_UNUSED,
    const kg_cpu_target *target, int64_t *restrict offsets, M_stage_item_type *restrict items`'M_cpu_parameters(`stage')) {
M_cpu_environment
    const kg_cpu_target layout = *target;M_if(M_stage_accumulates, `
    const kg_accumulator_def places = M_stage_name()_accumulator;')
M_if(M_stage_ranged, `m4_dnl
    for (int64_t i = 0, made = 0; i < n; i++) {
M_cpu_load(`stage', `in', `in')
        for (int64_t k = spans[i].begin, end = spans[i].end; k < end; k++, made++) {
            KG_CPU_STAY_SCALAR;
            M_stage_name()_out out = M_cpu_call(`body', `in, k');
M_cpu_place(`made', `    ')
        }', `m4_dnl
    M_cpu_for
M_cpu_element
M_cpu_place(`i')')
    }
}

M_cpu_function(`emit')(const void *environment, M_cpu_accesses, int64_t n,
    const kg_cpu_span *spans, const kg_cpu_target *target, int64_t *offsets, void *items) {
    M_cpu_name(`emit_loop')(environment, n, spans, target, offsets, items`'M_cpu_arguments(`stage'));
}
M_if(M_stage_merges, `
M_cpu_function(`apply')(const void *environment, char *target, const int64_t *offsets,
    const void *items, const uint16_t *picks, int64_t n) {
M_cpu_environment
    M_cpu_scalar_for
        int64_t pick = picks ? picks[i] : i;
        if (offsets[pick] == KG_CPU_NOWHERE) continue;
        M_if(M_stage_boolean, `uint8_t', `M_stage_item_type()') value;
        memcpy(&value, target + offsets[pick], sizeof value);
        value = M_cpu_call(`merge', `value, ((const M_stage_item_type *)items)[pick]');
        memcpy(target + offsets[pick], &value, sizeof value);
    }
}
')M_if(M_stage_combining, `
M_cpu_function(`neutral')(const void *environment, void *items, int64_t n) {
M_cpu_environment
    M_cpu_for
        ((M_stage_item_type *)items)[i] = M_cpu_call(`neutral');
    }
}
')')

m4_define(`M_cpu_scatter_table', `M_if(M_stage_ranged, `M_cpu_entry(`ranges')')M_cpu_entry(`emit')m4_dnl
M_if(M_stage_merges, `M_cpu_entry(`apply')')M_if(M_stage_combining, `M_cpu_entry(`neutral')')')
