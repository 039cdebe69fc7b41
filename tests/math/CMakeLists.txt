# Arithmetic: <kgen/kernel/math.h> on its own, then the functions as whole ops on each path.

add_library(math_oracle STATIC oracle.c)
target_include_directories(math_oracle PUBLIC . $<TARGET_PROPERTY:kgen_testing,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(math_loops STATIC loops.c)
target_link_libraries(math_loops PUBLIC math_oracle)
kgen_use_kernel_flags(math_loops)

kgen_add_test(math_exact SOURCES exact.c RUNS serial)
target_link_libraries(test_math_exact_objects PUBLIC math_loops)

# clang warns of an `omp simd` loop that stays scalar. gcc has to be asked.
if(KGEN_SANITIZE)
  target_compile_options(math_loops PRIVATE $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
elseif(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12
       AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(report ${CMAKE_CURRENT_BINARY_DIR}/vectorised.txt)
  target_compile_options(math_loops PRIVATE -fopt-info-vec-optimized-missed=${report})
  set_target_properties(math_loops PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy would refuse that flag
  add_test(NAME math_vectorised COMMAND ${CMAKE_COMMAND} -E cat ${report})
  set_tests_properties(math_vectorised PROPERTIES LABELS cpu PASS_REGULAR_EXPRESSION "loop vectorized"
                                                  FAIL_REGULAR_EXPRESSION "couldn't vectorize loop")
endif()

if(NOT TARGET kgen::kgen)
  return()
endif()

foreach(module inexact same)
  kgen_add_test_modules(math_${module}_ops SPECS specs/${module}.kspec)
endforeach()

add_library(math_measure STATIC measure.c true_values.c)
target_link_libraries(math_measure PUBLIC math_oracle)
if(KGEN_WITH_OPENMP)
  target_link_libraries(math_measure PUBLIC OpenMP::OpenMP_C)
else()
  target_compile_options(math_measure PUBLIC -Wno-unknown-pragmas)
endif()

find_path(KGEN_MPFR_INCLUDE_DIR mpfr.h)
find_path(KGEN_GMP_INCLUDE_DIR gmp.h)
find_library(KGEN_MPFR_LIBRARY mpfr)
find_library(KGEN_GMP_LIBRARY gmp)
if(KGEN_MPFR_INCLUDE_DIR AND KGEN_GMP_INCLUDE_DIR AND KGEN_MPFR_LIBRARY AND KGEN_GMP_LIBRARY)
  target_compile_definitions(math_measure PRIVATE KGEN_HAVE_MPFR)
  target_include_directories(math_measure SYSTEM PRIVATE ${KGEN_MPFR_INCLUDE_DIR} ${KGEN_GMP_INCLUDE_DIR})
  target_link_libraries(math_measure PUBLIC ${KGEN_MPFR_LIBRARY} ${KGEN_GMP_LIBRARY})
else()
  message(STATUS "kgen: MPFR was not found, so the accuracy tests compare with long double libm")
endif()

function(add_measuring_test name)
  kgen_add_test(math_${name} SOURCES ${name}.c MODULES ${ARGN})
  target_link_libraries(test_math_${name}_objects PUBLIC math_measure)
endfunction()

# The x86 baseline runs the reference's loops, so one test of it is enough.
set(paths reference avx2 avx512 sim gpu)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND paths serial)
endif()
add_measuring_test(accuracy std_functions_ops math_inexact_ops numbers_ops RUNS baseline ${paths})
target_compile_definitions(test_math_accuracy_objects
                           PRIVATE NUMPY_TABLES="${PROJECT_SOURCE_DIR}/../shared/data/numpy-umath")
add_measuring_test(fastmath math_inexact_ops RUNS ${paths})
add_measuring_test(fast_paths std_functions_ops math_same_ops RUNS ${paths})
add_measuring_test(complex numbers_ops RUNS ${paths})

# A device is compared with the best CPU path. The simulated one also meets the others, which links them all.
add_measuring_test(same_bits math_same_ops numbers_ops RUNS sim gpu)
if(TARGET kgen_runtime_sim)
  _kgen_add_run(math_same_bits.sim_reference test_math_same_bits_sim sim KGEN_TEST_DEVICE=sim KG_REFERENCE=1)
  _kgen_add_run(math_same_bits.sim_avx2 test_math_same_bits_sim sim KGEN_TEST_DEVICE=sim KG_ISA=avx2)
endif()

add_measuring_test(every_f32 std_functions_ops SOURCES screen.c RUNS threads LABELS slow)
target_compile_options(test_math_every_f32_objects PRIVATE -O3 -fno-trapping-math -fno-math-errno)
