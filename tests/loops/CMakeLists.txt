# The loop IR: its verifier, what some specs lower to, and the #line directives of the C that is spelt from it.

if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(test_loop_verifier verifier.c "$<FILTER:$<TARGET_OBJECTS:kgen>,EXCLUDE,/driver/main[.]c>")
add_dependencies(test_loop_verifier kgen)
target_include_directories(test_loop_verifier PRIVATE $<TARGET_PROPERTY:kgen,INCLUDE_DIRECTORIES>)
target_link_libraries(test_loop_verifier PRIVATE Threads::Threads m)
add_test(NAME loops.verifier COMMAND test_loop_verifier)

foreach(script dumps lines)
  add_test(NAME loops.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh $<TARGET_FILE:kgen>)
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS cpu TIMEOUT 300 ENVIRONMENT CC=${CMAKE_C_COMPILER})
