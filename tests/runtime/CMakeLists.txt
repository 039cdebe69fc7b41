# The runtime's core.

function(kgen_add_runtime_test name)
  kgen_add_test(${name} SOURCES ${ARGN})
  target_include_directories(test_${name}_objects PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()

kgen_add_runtime_test(types types.c RUNS serial)
kgen_add_runtime_test(header header.cpp RUNS serial)
kgen_add_runtime_test(views views.c RUNS serial)
kgen_add_runtime_test(printing printing.c RUNS serial sim gpu)
kgen_add_runtime_test(copies copies.c RUNS serial sim gpu)
kgen_add_runtime_test(lengths lengths.c RUNS serial sim gpu)
kgen_add_runtime_test(memory memory.c RUNS serial sim gpu)
kgen_add_runtime_test(streams streams.c RUNS sim gpu)
kgen_add_runtime_test(captures captures.c RUNS sim gpu)
kgen_add_runtime_test(process process.c RUNS serial sim gpu)

if(TARGET kgen::kgen)
  kgen_add_runtime_test(debugging debugging.c MODULES tensors_ops RUNS serial sim gpu)
endif()

add_test(NAME runtime_size COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/size.sh ${PROJECT_SOURCE_DIR}/runtime)

get_target_property(runtime_is_shared kgen_runtime_choice KGEN_SHARED)
if(TARGET kgen::kgen AND NOT runtime_is_shared)
  kgen_add_library(linking_ops SPECS linking.kspec)
  add_executable(test_linking linking.c)
  target_link_libraries(test_linking PRIVATE linking_ops)
  add_test(NAME linking.run COMMAND test_linking)
  add_test(NAME linking.symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/linking.sh ${CMAKE_NM} $<TARGET_FILE:test_linking>
                                        $<TARGET_FILE:kgen_runtime> $<BOOL:${KGEN_WITH_CUDA}>)
endif()

# What only the simulated machine can do: fail on request, and have two GPUs.
if(TARGET kgen_runtime_sim)
  foreach(name failures two_gpus contexts)
    add_executable(test_${name}_sim ${name}.c)
    target_link_libraries(test_${name}_sim PRIVATE kgen_testing kgen_runtime_sim)
    _kgen_add_run(${name}.sim test_${name}_sim sim KGEN_TEST_DEVICE=sim)
  endforeach()

  foreach(name memory streams captures failures)
    _kgen_add_run(${name}.sim_without_pools test_${name}_sim sim KGEN_TEST_DEVICE=sim KG_SIM_POOLS=0)
  endforeach()

  add_executable(test_scheduler_sim)
  kgen_sim_sources(test_scheduler_sim scheduler.cu)
  target_include_directories(test_scheduler_sim PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(test_scheduler_sim PRIVATE kgen_testing kgen_runtime_sim)
  _kgen_add_run(scheduler.sim test_scheduler_sim sim KGEN_TEST_DEVICE=sim)

  add_executable(test_old_driver_sim)
  kgen_sim_sources(test_old_driver_sim old_driver.cu)
  target_include_directories(test_old_driver_sim PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(test_old_driver_sim PRIVATE kgen_testing kgen_runtime_sim)
  _kgen_add_run(old_driver.sim test_old_driver_sim sim KGEN_TEST_DEVICE=sim KG_SIM_DRIVER=12020)
endif()
