Maps.

m4_define(`M_cpu_map', `
M_cpu_loop(`map')(const void *environment, int64_t n`'M_cpu_parameters(`stage')) {
M_cpu_environment
    M_cpu_for
M_cpu_element
    }
}

M_cpu_function(`map')(const void *environment, M_cpu_streams, int64_t n) {
    M_cpu_name(`map_loop')(environment, n`'M_cpu_arguments(`stage'));
}
')

m4_define(`M_cpu_map_table', `M_cpu_entry(`map')')
