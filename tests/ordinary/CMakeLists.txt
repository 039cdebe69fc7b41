# The ops that the benchmarks time as users write them, against values computed in plain C.

kgen_add_test_modules(ordinary_ops SPECS ${PROJECT_SOURCE_DIR}/bench/specs/ordinary.kspec)
foreach(part streaming reusing)
  kgen_add_test(ordinary_${part} SOURCES ${part}.c operands.c MODULES ordinary_ops RUNS baseline avx2 avx512 sim gpu)
endforeach()

# Further ops of the kinds for which a GPU has code of its own.
foreach(part branches row_scans)
  kgen_add_test_modules(ordinary_${part}_ops SPECS ${part}.kspec)
  kgen_add_test(ordinary_${part} SOURCES ${part}.c operands.c MODULES ordinary_${part}_ops RUNS avx2 sim gpu)
endforeach()

# The simulated device sees only small arrays here, so optimising its kernels takes longer than it saves.
foreach(ops ordinary_ops_sim ordinary_branches_ops_sim ordinary_row_scans_ops_sim)
  if(TARGET ${ops})
    get_target_property(kernels ${ops} SOURCES)
    set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -O0 -DKG_SIM_ONE_TILE_SHAPE)
  endif()
endforeach()
