Arrays of states, and the loops of every stage that has a monoid.

M_cpu_fields(array, qualifier): a restrict parameter for each field.
m4_define(`M_cpu_fields', `M_each(`stage_fields', `,
    $2`'M_cpu_held *restrict $1_`'M_field_name')')
M_cpu_field(array, its length): the values of the current field.
m4_define(`M_cpu_field', `KG_CPU_FIELD(M_stage_name()_state, M_field_name, M_cpu_held, $1, $2)')
M_cpu_field_arguments(array, its length, offset)
m4_define(`M_cpu_field_arguments', `M_each(`stage_fields', `,
        M_cpu_field(`$1', `$2')$3')')

M_cpu_get(variable, array) and M_cpu_put(array, variable): state i.
m4_define(`M_cpu_get', `        M_stage_name()_state $1;M_each(`stage_fields', `
        $1.M_field_name = $2_`'M_field_name[i];')')
m4_define(`M_cpu_put', `M_each(`stage_fields', `
        $1_`'M_field_name[i] = $2.M_field_name;')')

m4_define(`M_cpu_identity', `
M_cpu_function(`identity')(const void *environment, void *states, int64_t n) {
M_cpu_environment
    M_stage_name()_state identity = M_cpu_call(`identity');
    M_cpu_for`'M_each(`stage_fields', `
        M_cpu_field(`states', `n')[i] = identity.M_field_name;')
    }
}
')

A reduction's lanes merge in vectors even if its body is scalar.
m4_define(`M_cpu_merge', `
M_cpu_loop(`merge')(const void *environment, int64_t n`'M_cpu_fields(`into')M_cpu_fields(`from', `const ')) {
M_cpu_environment
    m4_ifelse(M_stage_kind/M_stage_expensive_combine/m4_ifelse(M_cpu_suffix, `reference', 0, 1), `reduce/0/1', `M_cpu_vector_for', `M_cpu_for')
M_cpu_get(`a', `into')
M_cpu_get(`b', `from')
        a = M_cpu_call(`combine', `a, b');M_cpu_put(`into', `a')
    }
}

M_cpu_function(`merge')(const void *environment, void *into, const void *from,
    int64_t length, int64_t first, int64_t n) {
    M_cpu_name(`merge_loop')(environment, n`'M_cpu_field_arguments(`into', `length')M_cpu_field_arguments(`from', `length', ` + first'));
}
')

m4_define(`M_cpu_epilogue', `
M_cpu_loop(`epilogue')(const void *environment, int64_t n`'M_cpu_parameters(`stage_epilogue')M_cpu_fields(`totals', `const ')) {
M_cpu_environment
    m4_ifelse(M_stage_outer_rank/m4_ifelse(M_stage_batch, `outer', 1, 0), `0/0', `M_cpu_scalar_for', `M_cpu_for')
M_cpu_load(`stage_epilogue', `in', `epilogue_in')
M_cpu_get(`total', `totals')
        KG_UNUSED M_stage_name()_epilogue_out out = M_cpu_call(`epilogue', `in, total');M_cpu_store(`stage_epilogue', `out')
    }
}

M_cpu_function(`epilogue')(const void *environment, M_cpu_accesses, int64_t n, const void *totals) {
    M_cpu_name(`epilogue_loop')(environment, n`'M_cpu_arguments(`stage_epilogue')M_cpu_field_arguments(`totals', `n'));
}
')

m4_define(`M_cpu_monoid', `M_cpu_identity()M_cpu_merge()M_cpu_epilogue()')
m4_define(`M_cpu_monoid_table', `M_cpu_entry(`identity')M_cpu_entry(`merge')M_cpu_entry(`epilogue')')
