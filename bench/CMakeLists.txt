# kgen_bench is built only when asked for. Its tests have the label `perf`.
if(NOT TARGET kgen::kgen)
  return()
endif()
set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)

set(examples ${PROJECT_SOURCE_DIR}/examples)
kgen_add_library(bench_kernels SPECS specs/data.kspec specs/maps.kspec specs/indexed.kspec
                                     specs/reductions.kspec specs/prefixes.kspec specs/applications.kspec)

function(add_cpu_kernels name)
  kgen_generate(generated CPU_ONLY DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}.kg SPECS ${ARGN})
  add_library(${name} STATIC ${generated_C})
  target_include_directories(${name} PUBLIC ${generated_INCLUDE_DIRS})
  target_link_libraries(${name} PUBLIC kgen::runtime)
  kgen_use_kernel_flags(${name})
endfunction()

# The standard library's finite differences are timed only beside py-pde, which has no GPU path.
add_cpu_kernels(bench_fields ../specs/kg_field.kspec)

add_executable(kgen_bench
  main.c rows.c peers/host.c
  harness/check.c harness/job.c harness/measure.c harness/report.c harness/supervise.c harness/totals.c
  workloads/applications.c workloads/indexed.c workloads/lidar.c workloads/maps.c workloads/prefixes.c
  workloads/reductions.c
  ${examples}/lidar/reference.c ${examples}/lidar/scene.c)
target_include_directories(kgen_bench PRIVATE . ${examples})
target_compile_options(kgen_bench PRIVATE "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off>")
target_link_libraries(kgen_bench PRIVATE bench_kernels bench_fields lidar_kernels Threads::Threads)
if(KGEN_WITH_OPENMP)
  target_link_libraries(kgen_bench PRIVATE OpenMP::OpenMP_C)
else()
  target_compile_options(kgen_bench PRIVATE "$<$<COMPILE_LANGUAGE:C>:-Wno-unknown-pragmas>")
endif()

option(KGEN_BENCH_SWEEPS "Give kgen_bench its sweeps and maths functions, which are most of its compile time" ON)
if(KGEN_BENCH_SWEEPS)
  file(GLOB swept_specs CONFIGURE_DEPENDS sweeps/specs/*.kspec)
  kgen_add_library(bench_swept SPECS ${swept_specs})
  target_include_directories(bench_swept PRIVATE .)
  add_cpu_kernels(bench_functions sweeps/exact.kspec ../specs/kg_float.kspec ../specs/kg_math.kspec
                                  ../specs/kg_trig.kspec)
  target_sources(kgen_bench PRIVATE sweeps/elements.c sweeps/folds.c sweeps/functions.c sweeps/maps.c
                                    sweeps/moves.c sweeps/points.c)
  target_link_libraries(kgen_bench PRIVATE bench_swept bench_functions)
  set_source_files_properties(rows.c PROPERTIES COMPILE_DEFINITIONS BENCH_SWEEPS)
endif()

if(KGEN_WITH_CUDA)
  set(frame_peers peers/cub_frame.cu peers/thrust_frame.cu)
  target_sources(kgen_bench PRIVATE peers/plain.cu peers/cub.cu peers/thrust.cu ${frame_peers})
  set_source_files_properties(${frame_peers} PROPERTIES COMPILE_OPTIONS --fmad=false)
  set_source_files_properties(peers/host.c PROPERTIES COMPILE_DEFINITIONS BENCH_CUDA_PEERS)
endif()

add_executable(first_result first_result.c)
target_link_libraries(first_result PRIVATE bench_kernels)
add_dependencies(kgen_bench first_result)

# The steps share results.json. The report is written even if an earlier step met a wrong result.
add_test(NAME bench.native COMMAND kgen_bench --json results.json)
set(steps bench.native)
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/python)
  add_test(NAME bench.python_peers COMMAND Python3::Interpreter -B ${scripts}/peers.py results.json)
  add_test(NAME bench.costs COMMAND Python3::Interpreter -B ${scripts}/costs.py results.json ${PROJECT_BINARY_DIR}
           --cc ${CMAKE_C_COMPILER} $<$<BOOL:${CMAKE_CUDA_COMPILER}>:--nvcc=${CMAKE_CUDA_COMPILER}> COMMAND_EXPAND_LISTS)
  add_test(NAME bench.ordinary
           COMMAND Python3::Interpreter -B ${scripts}/ordinary.py ${PROJECT_BINARY_DIR} --json ordinary.json)
  add_test(NAME bench.report
           COMMAND Python3::Interpreter -B ${scripts}/report.py ordinary.json results.json --page report.html --plots .)
  set_tests_properties(bench.python_peers PROPERTIES DEPENDS bench.native)
  set_tests_properties(bench.costs PROPERTIES DEPENDS bench.python_peers)
  set_tests_properties(bench.report PROPERTIES DEPENDS "bench.costs;bench.ordinary;bench.python_calls")
  list(APPEND steps bench.python_peers bench.costs bench.ordinary bench.report)
endif()
find_package(Python3 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python3_FOUND)
  kgen_add_python_module(bench_vec NAME vec SPECS ${examples}/python/vec.kspec)
  add_dependencies(kgen_bench bench_vec)
  add_test(NAME bench.python_calls COMMAND Python3::Interpreter -B ${scripts}/call_costs.py $<TARGET_FILE_DIR:bench_vec>)
  list(APPEND steps bench.python_calls)
endif()
set_tests_properties(${steps} PROPERTIES LABELS perf RUN_SERIAL ON TIMEOUT 3600)
