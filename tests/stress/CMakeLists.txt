# Ops of every kind of stage, and the runtime under them, with awkward arguments, under load and when calls fail.

kgen_add_test_modules(stages_ops SPECS stages.kspec)
kgen_add_test_modules(floats_ops SPECS floats.kspec)
kgen_add_test(every_stage SOURCES every_stage.c stage_ops.c MODULES stages_ops floats_ops
              RUNS reference baseline threads sim gpu)
if(TARGET test_every_stage_sim)
  _kgen_add_run(every_stage.sim_without_pools test_every_stage_sim sim KGEN_TEST_DEVICE=sim KG_SIM_POOLS=0)
endif()
kgen_add_test(load SOURCES load.c stage_ops.c MODULES stages_ops RUNS threads sim gpu)

if(KGEN_WITH_CUDA)
  foreach(age oldest newest)
    add_test(NAME architectures.${age} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/architectures.sh ${CMAKE_CUDA_COMPILER}
                                               $<TARGET_FILE:kgen::kgen> ${age})
    set_tests_properties(architectures.${age} PROPERTIES LABELS package_slow
                                                         ENVIRONMENT KGEN_SOURCE_DIR=${PROJECT_SOURCE_DIR})
  endforeach()
endif()

# The linker's --wrap cannot intercept the calls that a shared runtime makes.
if(BUILD_SHARED_LIBS)
  return()
endif()

set(driver ${PROJECT_SOURCE_DIR}/platform/driver_cuda.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${driver})
file(READ ${driver} driver_text)
string(REGEX MATCHALL "cuda[A-Z][A-Za-z]+" cuda_names "${driver_text}")
list(REMOVE_DUPLICATES cuda_names)
set(wrapped malloc calloc realloc free mmap kg_host_take kg_cuda_radix_sort cudaGetDeviceProperties_v2
            cudaStreamGetCaptureInfo_v2 ${cuda_names})
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

# kgen_add_failing_test(<name> <source>...)
function(kgen_add_failing_test name)
  kgen_add_test(${name} SOURCES ${ARGN} sabotage.c MODULES stages_ops RUNS threads sim gpu)
  if(TARGET test_${name}_sim)
    target_sources(test_${name}_sim PRIVATE sabotage_cuda.c)
    target_link_options(test_${name}_sim PRIVATE ${wrapped})
  endif()
  if(TARGET test_${name})
    target_link_options(test_${name} PRIVATE ${wrapped})
    if(KGEN_WITH_CUDA)
      target_sources(test_${name} PRIVATE sabotage_cuda.c)
      target_link_libraries(test_${name} PRIVATE CUDA::cudart_static)
    endif()
  endif()
endfunction()

kgen_add_failing_test(failing_ops failing_ops.c stage_ops.c sweep.c)
kgen_add_failing_test(failing_runtime failing_runtime.c sweep.c)
kgen_add_failing_test(failing_start failing_start.c)
if(TARGET test_failing_ops_sim)
  _kgen_add_run(failing_ops.sim_without_pools test_failing_ops_sim sim KGEN_TEST_DEVICE=sim KG_SIM_POOLS=0)
endif()
