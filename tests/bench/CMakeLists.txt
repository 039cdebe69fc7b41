# The benchmarks' harness. It needs no GPU code, since its test rows run on the CPU.
set(bench ${PROJECT_SOURCE_DIR}/bench)
kgen_generate(data CPU_ONLY DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/data.kg SPECS ${bench}/specs/data.kspec)
file(GLOB harness CONFIGURE_DEPENDS ${bench}/harness/*.c)

kgen_add_test(bench_harness SOURCES harness.c ${harness} ${data_C} RUNS serial)
target_include_directories(test_bench_harness_objects PRIVATE ${bench} ${data_INCLUDE_DIRS})
kgen_use_kernel_flags(test_bench_harness_objects)
