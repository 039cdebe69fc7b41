# The arithmetic of <kgen/kernel/math.h> on its own. tests/std runs it through whole ops, on each device.

add_library(math_oracle STATIC oracle.c)
target_include_directories(math_oracle PUBLIC . $<TARGET_PROPERTY:kgen_testing,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(math_loops STATIC loops.c)
target_link_libraries(math_loops PUBLIC math_oracle)
kgen_use_kernel_flags(math_loops)

foreach(part accuracy exact complex)
  kgen_add_test(math_${part} SOURCES ${part}.c RUNS serial)
  target_link_libraries(test_math_${part}_objects PUBLIC math_loops)
endforeach()
target_compile_definitions(test_math_accuracy_objects
                           PRIVATE NUMPY_TABLES="${PROJECT_SOURCE_DIR}/../shared/data/numpy-umath")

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
