# Each example is a folder with one spec and the C that calls it.

# add_example(<name> <spec> <source>...) builds the program <name>, whose ops are the library <name>_kernels.
function(add_example name spec)
  list(TRANSFORM ARGN PREPEND ${name}/ OUTPUT_VARIABLE sources)
  kgen_add_library(${name}_kernels SPECS ${name}/${spec})
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE ${name}_kernels)

  if(BUILD_TESTING)
    add_test(NAME example.${name} COMMAND ${name} --quick)
    set_tests_properties(example.${name} PROPERTIES LABELS example ENVIRONMENT OMP_WAIT_POLICY=passive)
  endif()
endfunction()

if(NOT TARGET kgen::kgen)
  return()
endif()

add_example(demo demo.kspec main.c)
add_example(cahn_hilliard phase.kspec main.c stepper.c)
add_example(diffusion heat.kspec main.c problems.c solver.c)
add_example(lidar cloud.kspec main.c pipeline.c scene.c)

if(KGEN_WITH_CUDA)
  target_compile_definitions(lidar PRIVATE WITH_CUDA_GRAPHS)
  target_link_libraries(lidar PRIVATE CUDA::cudart_static)
endif()
