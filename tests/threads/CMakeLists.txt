# kgen as a guest in a process: its threads, forks, small stacks, floating-point modes and limits.

add_library(process_probes OBJECT probes.c)
target_compile_definitions(process_probes PUBLIC _GNU_SOURCE WITH_THREADS=$<BOOL:${KGEN_OPENMP}>)
target_include_directories(process_probes PUBLIC ${PROJECT_SOURCE_DIR} ../stress)
target_link_libraries(process_probes PUBLIC kgen_testing)

# kgen_add_process_test(<name> ...), with the arguments of kgen_add_test
function(kgen_add_process_test name)
  kgen_add_test(${name} ${ARGN})
  foreach(target test_${name}_objects test_${name} test_${name}_sim)
    if(TARGET ${target})
      target_link_libraries(${target} PRIVATE process_probes)
    endif()
  endforeach()
endfunction()

kgen_add_test_modules(modes_ops SPECS modes.kspec)
kgen_add_test_modules(large_ops SPECS large.kspec)
set(stage_ops ../stress/stage_ops.c)
kgen_add_process_test(thread_pool SOURCES thread_pool.c RUNS threads)
kgen_add_process_test(forks SOURCES forks.c ${stage_ops} MODULES stages_ops RUNS threads)
kgen_add_process_test(limits SOURCES limits.c RUNS threads)
kgen_add_process_test(cgroups SOURCES cgroups.c RUNS threads)
kgen_add_process_test(float_modes SOURCES float_modes.c MODULES modes_ops RUNS baseline threads sim gpu)
kgen_add_process_test(small_stacks SOURCES small_stacks.c ${stage_ops} MODULES stages_ops large_ops
                      RUNS threads sim gpu)
# The other runs never spin.
get_test_property(thread_pool.threads ENVIRONMENT environment)
list(FILTER environment EXCLUDE REGEX OMP_WAIT_POLICY)
if(TARGET test_thread_pool)
  add_test(NAME thread_pool.spinning COMMAND test_thread_pool)
else()
  add_test(NAME thread_pool.spinning COMMAND test_thread_pool_sim)
endif()
set_tests_properties(thread_pool.spinning PROPERTIES LABELS cpu ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77
                                                     TIMEOUT 600)

# A program with OpenMP and no kgen of its own, which loads a plugin that has.
if(KGEN_WITH_OPENMP AND KGEN_OPENMP)
  add_library(guest_plugin MODULE guest_plugin.c)
  target_link_libraries(guest_plugin PRIVATE kgen_runtime)
  add_executable(test_openmp_host openmp_host.c probes.c)
  target_compile_definitions(test_openmp_host PRIVATE _GNU_SOURCE)
  target_link_libraries(test_openmp_host PRIVATE OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
  add_dependencies(test_openmp_host guest_plugin)
  add_test(NAME openmp_host.free COMMAND test_openmp_host $<TARGET_FILE:guest_plugin>)
  add_test(NAME openmp_host.bound COMMAND test_openmp_host $<TARGET_FILE:guest_plugin>)
  set_tests_properties(openmp_host.free openmp_host.bound PROPERTIES LABELS cpu ENVIRONMENT OMP_WAIT_POLICY=passive
                                                                     TIMEOUT 600)
  set_property(TEST openmp_host.bound APPEND PROPERTY ENVIRONMENT OMP_PROC_BIND=true)
endif()
