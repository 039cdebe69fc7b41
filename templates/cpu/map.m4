Maps. One call takes all the rows of a tile, so what a body derives from its values is computed once.

m4_define(`M_cpu_map', `
M_cpu_loop(`map')(const void *environment, int64_t n, int64_t blocks, const int64_t *pitches KG_UNUSED`'M_cpu_parameters(`stage')) {
M_cpu_environment
    for (;;) {
    M_cpu_for
M_cpu_element
    }
    if (--blocks == 0) return;M_each(`stage_loads', `
    s`'M_stream_index = (const void *)((const char *)s`'M_stream_index + pitches[M_stream_index]);')M_each(`stage_stores', `
    s`'M_stream_index = (void *)((char *)s`'M_stream_index + pitches[M_stream_index]);')
    }
}

M_cpu_function(`map')(const void *environment, M_cpu_streams, int64_t n, int64_t blocks, const int64_t *pitches) {
    M_cpu_name(`map_loop')(environment, n, blocks, pitches`'M_cpu_arguments(`stage'));
}
')

m4_define(`M_cpu_map_table', `M_cpu_entry(`map')')
