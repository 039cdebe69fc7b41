Reductions over ranges that the data decides.

m4_define(`M_cpu_ranges', `
M_cpu_function(`ranges')(const void *environment, M_cpu_accesses, int64_t n, kg_cpu_span *spans) {
M_cpu_environment()M_cpu_pointers(`stage')
    M_cpu_for
M_cpu_load(`stage', `in', `in')
        M_stage_name()_span span = M_cpu_call(`range', `in');
        spans[i] = (kg_cpu_span){span.begin, span.end};
    }
}
')

m4_define(`M_cpu_segments', `M_cpu_monoid()M_cpu_ranges
M_cpu_function(`fold_spans')(const void *environment, M_cpu_accesses, int64_t n,
    const kg_cpu_span *spans, void *totals) {
M_cpu_environment()M_cpu_pointers(`stage')
    M_cpu_for
M_cpu_load(`stage', `in', `in')
        M_stage_name()_state total = M_cpu_call(`identity');
        for (int64_t k = spans[i].begin, end = spans[i].end; k < end; k++) {
            KG_CPU_STAY_SCALAR;
            total = M_cpu_call(`combine', `total, M_cpu_call(`body', `in, k').value');
        }M_each(`stage_fields', `
        M_cpu_field(`totals', `n')[i] = total.M_field_name;')
    }
}
')

m4_define(`M_cpu_segments_table', `M_cpu_monoid_table()M_cpu_entry(`ranges')M_cpu_entry(`fold_spans')')
