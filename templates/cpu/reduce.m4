Reductions. Lanes are independent, so one vector loop serves rows, columns and whole arrays, and the order of
the arithmetic is the one that the runtime chose.

Whether a fold is so light that moving its lanes to and from memory would be most of its work.
m4_define(`M_cpu_is_light', `M_if(M_cpu_has_vectors, `m4_eval(M_stage_cost <= 10 && M_count(`stage_fields') == 1)', 0)')

M_cpu_fold(lanes, count): folds so many elements into a lane each, and moves the streams on.
m4_define(`M_cpu_fold', `m4_dnl
M_cpu_element
M_cpu_get(`lane', `$1')
        lane = M_cpu_call(`combine', `lane, out.value');M_cpu_put(`$1', `lane')
    }M_each(`stage_loads', `
    s`'M_access_index += $2;')M_each(`stage_stores', `
    s`'M_access_index += $2;')')

With a constant width, the compiler keeps the lanes in registers.
m4_define(`M_cpu_light_fold', `
    enum { WIDTH = KG_CPU_LIGHT_LANES(M_stage_name()_state) };
    if (width == WIDTH && left >= 2 * WIDTH) {M_each(`stage_fields', `
    M_cpu_held near_`'M_field_name[WIDTH];
    memcpy(near_`'M_field_name, lanes_`'M_field_name, sizeof near_`'M_field_name);')
    for (; left >= WIDTH; left -= WIDTH) {
    for (int64_t i = 0; i < WIDTH; i++) {
M_cpu_fold(`near', `WIDTH')
    }M_each(`stage_fields', `
    memcpy(lanes_`'M_field_name, near_`'M_field_name, sizeof near_`'M_field_name);')
    }')

m4_define(`M_cpu_reduce', `M_cpu_monoid
M_cpu_loop(`fold')(const void *environment, int64_t left, int64_t width`'M_cpu_parameters(`stage')M_cpu_fields(`lanes')) {
M_cpu_environment()M_if(M_cpu_vectorised, `M_if(M_cpu_is_light, `M_cpu_light_fold()')')
    for (; left > 0; left -= width) {
    int64_t n = left < width ? left : width;
    M_cpu_for
M_cpu_fold(`lanes', `n')
    }
}

M_cpu_function(`fold')(const void *environment, M_cpu_accesses, int64_t n, void *lanes,
    int64_t length, int64_t first, int64_t width) {
    M_cpu_name(`fold_loop')(environment, n, width`'M_cpu_arguments(`stage')M_cpu_field_arguments(`lanes', `length', ` + first'));
}
')

m4_define(`M_cpu_reduce_table', `M_cpu_monoid_table()M_cpu_entry(`fold')')

m4_define(`M_cpu_field_table', `m4_ifelse(M_stage_kind, `reduce', `    .fields = (const kg_cpu_field[]){M_each(`stage_fields', `
        {offsetof(M_stage_name()_state, M_field_name), sizeof(M_field_type)},')
        {0, 0}},
M_if(M_cpu_is_light, `    .light_lanes = KG_CPU_LIGHT_LANES(M_stage_name()_state),
')')')
