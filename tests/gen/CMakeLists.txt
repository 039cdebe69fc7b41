# The generator by itself: its errors, its plans, its command line and its limits.

function(kgen_add_generator_test name script)
  add_test(NAME gen.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh $<TARGET_FILE:kgen> ${ARGN})
  set_tests_properties(gen.${name} PROPERTIES LABELS cpu TIMEOUT 300 ENVIRONMENT CC=${CMAKE_C_COMPILER})
endfunction()

file(GLOB error_specs CONFIGURE_DEPENDS errors/*.kspec)
foreach(spec IN LISTS error_specs)
  cmake_path(GET spec STEM topic)
  kgen_add_generator_test(errors.${topic} errors ${spec})
endforeach()

foreach(script plans command files limits)
  kgen_add_generator_test(${script} ${script})
endforeach()

if(KGEN_WITH_CUDA)
  kgen_add_generator_test(returns returns ${CMAKE_CUDA_COMPILER})
endif()

add_test(NAME gen.fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.sh ${CMAKE_CURRENT_BINARY_DIR}/fuzz -seed=1 -runs=10000)
set_tests_properties(gen.fuzz PROPERTIES LABELS slow SKIP_RETURN_CODE 77 TIMEOUT 1200)
