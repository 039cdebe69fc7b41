Filters. The loop decides without a branch, and the runtime packs what is kept.

m4_define(`M_cpu_if_folds', `M_if(M_count(`stage_fields'), `$1')`'')

m4_define(`M_cpu_filter', `M_cpu_if_folds(`M_cpu_monoid')
M_cpu_loop(`select')(const void *environment, int64_t n, uint8_t *restrict keep,
    M_stage_item_type *restrict items, void *total KG_UNUSED`'M_cpu_parameters(`stage')) {
M_cpu_environment()M_cpu_if_folds(`
    M_stage_name()_state state = *(M_stage_name()_state *)total;')
    M_cpu_for
M_cpu_element
        keep[i] = out.keep;
        KG_CPU_MOVE(items[i], out.item);M_cpu_if_folds(`
        state = M_cpu_call(`combine', `state, out.value');')
    }M_cpu_if_folds(`
    *(M_stage_name()_state *)total = state;')
}

M_cpu_function(`select')(const void *environment, M_cpu_accesses, int64_t n, uint8_t *keep,
    void *items, void *total) {
    M_cpu_name(`select_loop')(environment, n, keep, items, total`'M_cpu_arguments(`stage'));
}
')

m4_define(`M_cpu_filter_table', `M_cpu_if_folds(`M_cpu_monoid_table')M_cpu_entry(`select')')
