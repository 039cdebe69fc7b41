Scans. Only the running state is carried from element to element: joining it to the prefix is off that chain.

m4_define(`M_cpu_scan', `M_cpu_identity()M_cpu_merge
M_cpu_function(`advance')(const void *environment, M_cpu_streams, int64_t n, void *running) {
M_cpu_environment()M_cpu_pointers(`stage')
    M_stage_name()_state state = *(M_stage_name()_state *)running;
    M_cpu_for
M_cpu_element
        state = M_cpu_call(`combine', `state, out.value');
    }
    *(M_stage_name()_state *)running = state;
}

M_cpu_function(`scan')(const void *environment, M_cpu_streams, int64_t rows, int64_t n,
    const void *before, void *running) {
M_cpu_environment()M_cpu_pointers(`stage')M_cpu_pointers(`stage_finish')
    const M_stage_name()_state prefix = *(const M_stage_name()_state *)before, start = *(M_stage_name()_state *)running;
    M_stage_name()_state state = start;
    for (int64_t row = 0; row < rows; row++) {
        state = start;
        for (int64_t i = row * n; i < (row + 1) * n; i++) {
            KG_CPU_STAY_SCALAR;
M_cpu_load(`stage', `in', `in', `    ')
M_cpu_load(`stage_finish', `finish_in', `finish_in', `    ')
            M_stage_name()_state next = M_cpu_call(`combine', `state, M_cpu_call(`body', `in').value');
            M_stage_name()_state whole = M_cpu_call(`combine', `prefix, M_if(M_stage_exclusive, `state', `next')');
            KG_UNUSED M_stage_name()_finish_out out = M_cpu_call(`finish', `finish_in, whole');M_cpu_store(`stage_finish', `out', `    ')
            state = next;
        }
    }
    *(M_stage_name()_state *)running = state;
}
')

m4_define(`M_cpu_scan_table', `M_cpu_entry(`identity')M_cpu_entry(`merge')M_cpu_entry(`advance')M_cpu_entry(`scan')')
