# The standard library. tests/ops covers layouts, sizes and thread counts; here each op meets each of its types.

set(specs ${PROJECT_SOURCE_DIR}/specs)
function(add_std_test name)
  list(TRANSFORM ARGN REPLACE ".+" "${specs}/kg_\\0.kspec" OUTPUT_VARIABLE paths)
  kgen_add_test_modules(std_${name}_ops SPECS ${paths})
  kgen_add_test(std_${name} SOURCES ${name}.c MODULES std_${name}_ops RUNS reference avx2 serial sim gpu)
  target_link_libraries(test_std_${name}_objects PUBLIC math_oracle)
endfunction()

add_std_test(elementwise fill convert arith compare)
add_std_test(functions math trig float random)
add_std_test(arrays reduce index order)
add_std_test(fields field)

# The runs of std_fields compare with cases that py-pde writes first.
set(cases ${CMAKE_CURRENT_BINARY_DIR}/py_pde_cases.txt)
target_compile_definitions(test_std_fields_objects PRIVATE PY_PDE_CASES="${cases}")
add_test(NAME std_py_pde COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/py_pde.sh ${CMAKE_CURRENT_BINARY_DIR}/venv ${cases})
set_tests_properties(std_py_pde PROPERTIES FIXTURES_SETUP py_pde LABELS python SKIP_RETURN_CODE 77 COST 100)
get_directory_property(runs TESTS)
list(FILTER runs INCLUDE REGEX "^std_fields\\.")
set_tests_properties(${runs} PROPERTIES FIXTURES_REQUIRED py_pde)
