# Softmaxes of sums, which a GPU runs in one pass, against values computed in plain C.

kgen_add_test_modules(attention_ops SPECS attention.kspec)
kgen_add_test(attention SOURCES attention.c MODULES attention_ops RUNS threads sim gpu)

# Other tests cover every shape of tile in the fallback's contractions.
if(TARGET attention_ops_sim)
  get_target_property(kernels attention_ops_sim SOURCES)
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -DKG_SIM_ONE_TILE_SHAPE)
endif()
