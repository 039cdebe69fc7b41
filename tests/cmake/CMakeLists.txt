# kgen as part of another project. Each test builds the generator and the runtime again, so only one has CUDA.

function(add_outside_test name generator program)
  set(options -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} ${ARGN})
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DKGEN_SOURCE_DIR=${PROJECT_SOURCE_DIR}
           -DWORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/${name} -DGENERATOR=${generator} "-DOPTIONS=${options}"
           -P ${CMAKE_CURRENT_SOURCE_DIR}/outside.cmake)
  find_program(KGEN_${program} ${program})
  string(REGEX MATCH "^[^;]+" one_architecture "${CMAKE_CUDA_ARCHITECTURES}")
  set_tests_properties(${name} PROPERTIES LABELS cmake COST 100 DISABLED $<NOT:$<BOOL:${KGEN_${program}}>>
                                          ENVIRONMENT CUDAARCHS=${one_architecture})
endfunction()

add_outside_test(outside.ninja Ninja ninja -DKGEN_CUDA=${KGEN_WITH_CUDA})
add_outside_test(outside.make "Unix Makefiles" make -DKGEN_CUDA=OFF -DKGEN_OPENMP=OFF)

# Compiled here too, so that warnings and clang-tidy cover it.
kgen_generate(outside CPU_ONLY DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/headers IMPORT_DIRS outside/kernels/common
              SPECS outside/kernels/first-steps.kspec outside/kernels/renamed.kspec)
list(TRANSFORM outside_C REPLACE "c$" "h" OUTPUT_VARIABLE outside_headers)
add_library(outside_main OBJECT outside/app/main.c ${outside_headers})
target_include_directories(outside_main PRIVATE ${outside_INCLUDE_DIRS})
target_link_libraries(outside_main PRIVATE kgen::runtime)
