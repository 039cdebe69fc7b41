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

add_example(allocator scores.kspec main.c budget.c)
if(KGEN_WITH_CUDA)
  target_compile_definitions(allocator PRIVATE WITH_CUDA)
  target_include_directories(allocator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  kgen_add_library(diffusion_mpi_kernels SPECS mpi/strip.kspec)
  target_link_libraries(diffusion_mpi_kernels PUBLIC diffusion_kernels)
  add_executable(diffusion_mpi mpi/main.c mpi/split_solver.c diffusion/problems.c diffusion/solver.c)
  target_include_directories(diffusion_mpi PRIVATE .)
  target_link_libraries(diffusion_mpi PRIVATE diffusion_mpi_kernels MPI::MPI_C)
endif()
