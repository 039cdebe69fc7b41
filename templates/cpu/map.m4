Maps. One call takes all the rows of a tile, so what a body derives from its values is computed once.

m4_define(`M_cpu_next_block', `m4_dnl
    if (--blocks == 0) break;M_each(`stage_loads', `
    s`'M_access_index = (const void *)((const char *)s`'M_access_index + pitches[M_access_index]);')M_each(`stage_stores', `
    s`'M_access_index = (void *)((char *)s`'M_access_index + pitches[M_access_index]);')')

M_cpu_map_loop(name, further parameters, statement at the start, statement at the end)
m4_define(`M_cpu_map_loop', `
M_cpu_loop(`$1')(const void *environment, int64_t n, int64_t blocks, const int64_t *pitches KG_UNUSED$2`'M_cpu_parameters(`stage')) {
M_cpu_environment()$3
    for (;;) {
    M_cpu_for
M_cpu_element
    }
M_cpu_next_block
    }$4
}
')

A vector loop cannot branch to a slower way for a huge angle or quotient. So a hopeful loop assumes that there
is none, and only if it met one does the other loop do its work again.
m4_define(`M_cpu_is_speculative', `M_if(M_cpu_vectorised, `M_if(M_stage_speculative, 1, 0)', 0)')
m4_define(`M_cpu_speculative_loop', `m4_pushdef(`M_cpu_outside_fast_domain', `&outside_fast_domain')m4_dnl
M_cpu_map_loop(`speculative_map', `, bool *right', `
    uint32_t outside_fast_domain = 0;', `
    *right = !outside_fast_domain;')m4_popdef(`M_cpu_outside_fast_domain')')

A separable map that would stay scalar gets a second loop, in which the compiler sees what is constant along a
row, and that the index counts up. So it checks a row's index once, and a gather of rows becomes a vector copy.
m4_define(`M_cpu_separates', `m4_ifelse(M_stage_separable/M_stage_scalar/M_cpu_suffix, `1/1/vector', 1, 0)')
m4_define(`M_cpu_separated', `
M_cpu_loop(`separated_map')(const void *environment, int64_t n, int64_t blocks, const int64_t *pitches`'M_cpu_parameters(`stage')) {
M_cpu_environment()
    for (;;) {
    M_stage_name()_in row = {0};M_each(`stage_loads', `M_if(M_access_of_column, `M_if(M_access_position, `
    row.s`'M_access_index = *s`'M_access_index;')', `
    KG_CPU_MOVE(row.s`'M_access_index, *s`'M_access_index);')')
    M_cpu_vector_for
        M_stage_name()_in in = row;M_each(`stage_loads', `M_if(M_access_of_column, `M_if(M_access_position, `
        in.s`'M_access_index += i;', `
        KG_CPU_MOVE(in.s`'M_access_index, s`'M_access_index[i]);')')')
        KG_UNUSED M_stage_name()_out out = M_cpu_call(`body', `in');M_cpu_store(`stage', `out')
    }
M_cpu_next_block
    }
}

M_cpu_function(`separated_map')(const void *environment, M_cpu_accesses, int64_t n, int64_t blocks, const int64_t *pitches) {
    M_cpu_name(`separated_map_loop')(environment, n, blocks, pitches`'M_cpu_arguments(`stage'));
}
')

m4_define(`M_cpu_map', `M_cpu_map_loop(`map')M_if(M_cpu_is_speculative, `M_cpu_speculative_loop()')M_if(M_cpu_separates, `M_cpu_separated')
M_cpu_function(`map')(const void *environment, M_cpu_accesses, int64_t n, int64_t blocks, const int64_t *pitches) {M_if(M_cpu_is_speculative, `
    bool right;
    M_cpu_name(`speculative_map_loop')(environment, n, blocks, pitches, &right`'M_cpu_arguments(`stage'));
    if (right) return;')
    M_cpu_name(`map_loop')(environment, n, blocks, pitches`'M_cpu_arguments(`stage'));
}
')

m4_define(`M_cpu_map_table', `M_cpu_entry(`map')m4_dnl
    .unrounded = 0`'M_each(`stage_stores', `M_if(M_cpu_unrounded, ` | UINT64_C(1) << M_access_index')'),
M_if(M_cpu_separates, `M_cpu_entry(`separated_map')m4_dnl
    .of_rows = 0`'M_each(`stage_loads', `M_if(M_access_of_column, `', ` | UINT64_C(1) << M_access_index')'),
')')
