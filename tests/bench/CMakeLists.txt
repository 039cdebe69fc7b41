# The benchmarks' harness. It needs no GPU code, since its test rows run on the CPU.
set(bench ${PROJECT_SOURCE_DIR}/bench)
kgen_generate(data CPU_ONLY DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/data.kg SPECS ${bench}/specs/data.kspec)
file(GLOB harness CONFIGURE_DEPENDS ${bench}/harness/*.c)

kgen_add_test(bench_harness SOURCES harness.c ${harness} ${data_C} RUNS serial)
target_include_directories(test_bench_harness_objects PRIVATE ${bench} ${data_INCLUDE_DIRS})
kgen_use_kernel_flags(test_bench_harness_objects)

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME bench_report COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/report_test.py ${bench}/python)
  set_tests_properties(bench_report PROPERTIES LABELS python)
endif()
