# The examples' solvers and pipeline, against exact solutions and plain C.

# add_example_test(<example> <spec> <source>...), with the spec and the sources in the example's folder.
function(add_example_test example spec)
  set(examples ${PROJECT_SOURCE_DIR}/examples)
  set(name example_${example})
  list(TRANSFORM ARGN PREPEND ${examples}/${example}/ OUTPUT_VARIABLE sources)
  kgen_add_test_modules(${name}_ops SPECS ${examples}/${example}/${spec})
  kgen_add_test(${name} SOURCES ${example}.c ${sources} MODULES ${name}_ops RUNS reference threads sim gpu)
  target_include_directories(test_${name}_objects PRIVATE ${examples})
endfunction()

add_example_test(cahn_hilliard phase.kspec stepper.c)
add_example_test(diffusion heat.kspec problems.c solver.c)
add_example_test(lidar cloud.kspec pipeline.c reference.c scene.c)
