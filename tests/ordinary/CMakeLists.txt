# The ops that the benchmarks time as users write them, against values computed in plain C.

kgen_add_test_modules(ordinary_ops SPECS ${PROJECT_SOURCE_DIR}/bench/specs/ordinary.kspec)
foreach(part streaming reusing)
  kgen_add_test(ordinary_${part} SOURCES ${part}.c operands.c MODULES ordinary_ops RUNS baseline avx2 avx512 sim gpu)
endforeach()

# The simulated device sees only small arrays here, so optimising its kernels takes longer than it saves.
if(TARGET ordinary_ops_sim)
  get_target_property(kernels ordinary_ops_sim SOURCES)
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -O0 -DKG_SIM_ONE_TILE_SHAPE)
endif()
