Reductions. Lanes are independent, so one vector loop serves rows, columns and whole arrays, and the order of
the arithmetic is the one that the runtime chose.

m4_define(`M_cpu_reduce', `M_cpu_monoid
M_cpu_loop(`fold')(const void *environment, int64_t left, int64_t width`'M_cpu_parameters(`stage')M_cpu_fields(`lanes')) {
M_cpu_environment
    for (;; left -= width) {
    int64_t n = left < width ? left : width;
    M_cpu_for
M_cpu_element
M_cpu_get(`lane', `lanes')
        lane = M_cpu_call(`combine', `lane, out.value');M_cpu_put(`lanes', `lane')
    }
    if (left <= width) return;M_each(`stage_loads', `
    s`'M_stream_index += width;')M_each(`stage_stores', `
    s`'M_stream_index += width;')
    }
}

M_cpu_function(`fold')(const void *environment, M_cpu_streams, int64_t n, void *lanes,
    int64_t length, int64_t first, int64_t width) {
    M_cpu_name(`fold_loop')(environment, n, width`'M_cpu_arguments(`stage')M_cpu_field_arguments(`lanes', `length', ` + first'));
}
')

m4_define(`M_cpu_reduce_table', `M_cpu_monoid_table()M_cpu_entry(`fold')')

m4_define(`M_cpu_field_table', `m4_ifelse(M_stage_kind, `reduce', `    .fields = (const kg_cpu_field[]){M_each(`stage_fields', `
        {offsetof(M_stage_name()_state, M_field_name), sizeof(M_field_type)},')
        {0, 0}},
')')
