# The generator by itself: its errors, its command line and its limits.

function(kgen_add_generator_test name script)
  add_test(NAME gen.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh $<TARGET_FILE:kgen> ${ARGN})
  set_tests_properties(gen.${name} PROPERTIES LABELS cpu TIMEOUT 300 ENVIRONMENT CC=${CMAKE_C_COMPILER})
endfunction()

file(GLOB error_specs CONFIGURE_DEPENDS errors/*.kspec)
foreach(spec IN LISTS error_specs)
  cmake_path(GET spec STEM topic)
  kgen_add_generator_test(errors.${topic} errors ${spec})
endforeach()

foreach(script command files m4 advice upgrade layers dumps)
  kgen_add_generator_test(${script} ${script})
endforeach()

add_executable(test_verifier verifier.c $<FILTER:$<TARGET_OBJECTS:kgen>,EXCLUDE,driver/main>)
add_dependencies(test_verifier kgen)
target_include_directories(test_verifier PRIVATE ${PROJECT_SOURCE_DIR}/gen)
target_link_libraries(test_verifier PRIVATE m)
add_test(NAME gen.verifier COMMAND test_verifier)
set_tests_properties(gen.verifier PROPERTIES LABELS cpu)

# kgen itself, but for a system that fails on request. It lies beside kgen, where the templates are.
add_executable(kgen_unlucky unlucky.c $<TARGET_OBJECTS:kgen>)
add_dependencies(kgen_unlucky kgen)
set_target_properties(kgen_unlucky PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:kgen>)
target_link_libraries(kgen_unlucky PRIVATE Threads::Threads m)
foreach(function calloc pthread_create pipe fork fopen scandir mkdir open write linkat rename)
  target_link_options(kgen_unlucky PRIVATE LINKER:--wrap=${function})
endforeach()

# A sanitizer takes more time and address space than the limits allow.
if(KGEN_SANITIZE)
  kgen_add_generator_test(limits limits unbounded)
else()
  kgen_add_generator_test(limits limits bounded)
  kgen_add_generator_test(failures failures $<TARGET_FILE:kgen_unlucky>)
  kgen_add_generator_test(growth growth)
  kgen_add_generator_test(paths paths ${CMAKE_COMMAND})
  set_tests_properties(gen.growth gen.paths PROPERTIES SKIP_RETURN_CODE 77)
endif()

if(KGEN_WITH_CUDA)
  kgen_add_generator_test(returns returns ${CMAKE_CUDA_COMPILER})
endif()

add_test(NAME gen.fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.sh ${CMAKE_CURRENT_BINARY_DIR}/fuzz -seed=1 -runs=10000)
set_tests_properties(gen.fuzz PROPERTIES LABELS slow SKIP_RETURN_CODE 77 TIMEOUT 1200)
