# The planner: the plans that specs/ states, proof that those statements can fail, the verifier, and --explain.

if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(test_plan_verifier verifier.c "$<FILTER:$<TARGET_OBJECTS:kgen>,EXCLUDE,/driver/main[.]c>")
add_dependencies(test_plan_verifier kgen)
target_include_directories(test_plan_verifier PRIVATE $<TARGET_PROPERTY:kgen,INCLUDE_DIRECTORIES>)
target_link_libraries(test_plan_verifier PRIVATE Threads::Threads m)
add_test(NAME planner.verifier COMMAND test_plan_verifier ${CMAKE_CURRENT_SOURCE_DIR}/specs)
add_test(NAME planner.explain COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/explain.sh $<TARGET_FILE:kgen>)

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  file(GLOB specs CONFIGURE_DEPENDS specs/*.kspec)
  add_test(NAME planner.statements COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/statements.py
                                           $<TARGET_FILE:kgen> ${specs})
  set_tests_properties(planner.statements PROPERTIES ENVIRONMENT KGEN_VERIFY=1)
endif()
# The mutants are linked without a sanitizer's runtime.
if(Python3_FOUND AND NOT KGEN_SANITIZE)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
  add_test(NAME planner.mutations COMMAND_EXPAND_LISTS
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/mutations.py ${CMAKE_C_COMPILER}
                   $<TARGET_OBJECTS:kgen> ${flags})
endif()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS cpu TIMEOUT 300)
