Scans. Each group of a few elements is folded from the identity, so the processor overlaps the groups' chains.
An element's result is built as the next group's start is, which keeps a sum of positive floats from falling.

M_cpu_groups(first, end, indent, statements): folds elements into state. The statements see local and next.
m4_define(`M_cpu_groups', `m4_dnl
$3    for (int64_t i = $1; i < $2;) {
$3        M_stage_name()_state local = M_cpu_call(`identity');
$3        for (int64_t stop = kg_cpu_group_end(i, $2); i < stop; i++) {
$3            KG_CPU_STAY_SCALAR;
M_cpu_load(`stage', `in', `in', `$3    ')
$3            M_stage_name()_state next = M_cpu_call(`combine', `local, M_cpu_call(`body', `in').value');$4
$3            local = next;
$3        }
$3        state = M_cpu_call(`combine', `state, local');
$3    }')

m4_define(`M_cpu_scan', `M_cpu_identity()M_cpu_merge
M_cpu_function(`advance')(const void *environment, M_cpu_accesses, int64_t n, void *running) {
M_cpu_environment()M_cpu_pointers(`stage')
    M_stage_name()_state state = *(M_stage_name()_state *)running;
M_cpu_groups(`0', `n')
    *(M_stage_name()_state *)running = state;
}

M_cpu_function(`scan')(const void *environment, M_cpu_accesses, int64_t rows, int64_t n,
    const void *before, void *running) {
M_cpu_environment()M_cpu_pointers(`stage')M_cpu_pointers(`stage_epilogue')
    const M_stage_name()_state prefix = *(const M_stage_name()_state *)before, start = *(M_stage_name()_state *)running;
    M_stage_name()_state state = start;
    for (int64_t end = n; end <= rows * n; end += n) {
        state = start;
M_cpu_groups(`end - n', `end', `    ', `
M_cpu_load(`stage_epilogue', `epilogue_in', `epilogue_in', `        ')
                M_stage_name()_state whole = M_cpu_call(`combine', `state, M_if(M_stage_exclusive, `local', `next')');
                whole = M_cpu_call(`combine', `prefix, whole');
                KG_UNUSED M_stage_name()_epilogue_out out = M_cpu_call(`epilogue', `epilogue_in, whole');M_cpu_store(`stage_epilogue', `out', `        ')')
    }
    *(M_stage_name()_state *)running = state;
}
')

m4_define(`M_cpu_scan_table', `M_cpu_entry(`identity')M_cpu_entry(`merge')M_cpu_entry(`advance')M_cpu_entry(`scan')')
