# kgen as its users get it. Tests with the label package_slow are left to `./build.sh packages`.

# kgen_add_package_test(<name> <label> <script> <argument>...)
function(kgen_add_package_test name label script)
  cmake_path(ABSOLUTE_PATH script)
  add_test(NAME ${name} COMMAND ${script} ${ARGN})
  string(REGEX MATCH "^[^;]+" one_architecture "${CMAKE_CUDA_ARCHITECTURES}")
  set(environment KGEN_SOURCE_DIR=${PROJECT_SOURCE_DIR} KGEN_BINARY_DIR=${PROJECT_BINARY_DIR}
                  KGEN_WITH_CUDA=${KGEN_WITH_CUDA} CUDAARCHS=${one_architecture} OMP_WAIT_POLICY=passive)
  set_tests_properties(${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77
                                          TIMEOUT 1200)
  # A library with sanitizers is of no use to a project without them.
  if(KGEN_SANITIZE)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

kgen_add_package_test(editors.vim package editors.sh vim)
kgen_add_package_test(editors.vscode package editors.sh vscode ${CMAKE_CURRENT_BINARY_DIR}/venv)

function(add_mpi_test name program device)
  kgen_add_package_test(${name} package mpi.sh "${MPIEXEC_EXECUTABLE}" $<TARGET_FILE:${program}> ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT EXPECTED_DEVICE=${device})
endfunction()

if(TARGET diffusion_mpi)
  add_mpi_test(mpi.cpu diffusion_mpi CPU 1 2 4)
  set_property(TEST mpi.cpu APPEND PROPERTY ENVIRONMENT KG_DEVICE=cpu)
  if(KGEN_WITH_CUDA)
    add_mpi_test(mpi.gpu diffusion_mpi GPU 1 2 4)
  endif()
  if(TARGET kgen_runtime_sim)
    set(examples ${PROJECT_SOURCE_DIR}/examples)
    find_package(MPI QUIET COMPONENTS C)
    kgen_generate(strips DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/strips
                  SPECS ${examples}/diffusion/heat.kspec ${examples}/mpi/strip.kspec)
    get_target_property(sources diffusion_mpi SOURCES)
    list(TRANSFORM sources PREPEND ${examples}/)
    add_executable(diffusion_mpi_sim ${sources} ${strips_C})
    kgen_sim_sources(diffusion_mpi_sim ${strips_CUDA})
    kgen_use_kernel_flags(diffusion_mpi_sim)
    target_include_directories(diffusion_mpi_sim PRIVATE ${examples} ${strips_INCLUDE_DIRS})
    target_link_libraries(diffusion_mpi_sim PRIVATE kgen_runtime_sim MPI::MPI_C)
    add_mpi_test(mpi.sim diffusion_mpi_sim GPU 1 2 4)
  endif()
else()
  kgen_add_package_test(mpi.cpu package mpi.sh "Open MPI")
endif()

# The outside projects' C is compiled here too, so that warnings and clang-tidy cover it.
function(compile_outside_sources name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SPECS;SOURCES")
  kgen_generate(generated CPU_ONLY DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name} SPECS ${arg_SPECS})
  list(TRANSFORM generated_C REPLACE "c$" "h" OUTPUT_VARIABLE headers)
  add_library(${name} OBJECT ${arg_SOURCES} ${headers})
  target_include_directories(${name} PRIVATE ${generated_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE kgen::runtime)
endfunction()

set(make_example ${PROJECT_SOURCE_DIR}/examples/make)
compile_outside_sources(make_sources SOURCES ${make_example}/main.c
                        SPECS ${make_example}/specs/vec.kspec ${make_example}/specs/stats.kspec)
compile_outside_sources(package_sources
  SOURCES consumer/app/main.c consumer/app/std_main.c float_flags/main.c plugins/linker.c plugins/loader.c
  SPECS consumer/kernels/vec.kspec float_flags/probe.kspec plugins/first.kspec plugins/second.kspec
        ../../specs/kg_fill.kspec)

if(NOT KGEN_INSTALL)
  return()
endif()

foreach(script tree shared)
  kgen_add_package_test(package.${script} package ${script}.sh)
endforeach()
kgen_add_package_test(package.make_clang package find_package.sh "Unix Makefiles" make clang -DKGEN_CUDA=OFF)
kgen_add_package_test(package.ninja_gcc package find_package.sh Ninja ninja gcc)
kgen_add_package_test(package.pkg_config package pkg_config.sh CUDA=no)
set_property(TEST package.make_clang package.pkg_config APPEND PROPERTY ENVIRONMENT KG_DEVICE=cpu)

kgen_add_package_test(package.make_gcc package_slow find_package.sh "Unix Makefiles" make gcc)
kgen_add_package_test(package.ninja_clang package_slow find_package.sh Ninja ninja clang)
foreach(script archives libraries fetch_content aarch64)
  kgen_add_package_test(package.${script} package_slow ${script}.sh)
endforeach()
kgen_add_package_test(cuda_12 package_slow cuda_12.sh)

kgen_add_package_test(float_flags.source package_slow float_flags.sh source)
foreach(compiler gcc clang)
  kgen_add_package_test(float_flags.cmake_${compiler} package_slow float_flags.sh cmake ${compiler})
  kgen_add_package_test(float_flags.by_hand_${compiler} package float_flags.sh by_hand ${compiler})
endforeach()

if(KGEN_WITH_CUDA)
  kgen_add_package_test(package.pkg_config_cuda package_slow pkg_config.sh)
  kgen_add_package_test(float_flags.nvcc package_slow float_flags.sh nvcc ${CMAKE_CUDA_COMPILER})
  foreach(topic auto architectures package)
    kgen_add_package_test(cuda_choice.${topic} package_slow cuda_choice.sh ${CMAKE_CUDA_COMPILER} ${topic})
  endforeach()
endif()
