# Random specs against an independent evaluator. random_specs.py compiles its own modules, with the tools and
# runtimes that toolchain.json names. Python cannot load a library that needs a sanitizer's runtime.

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND OR KGEN_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(describe_runtime result name target)
  set(link "$<TARGET_FILE:${target}>" ${ARGN} ${OpenMP_C_LIBRARIES} -pthread -lm)
  list(JOIN link "\", \"" link)
  set(${result} ${${result}} "\"${name}\": [\"${link}\"]" PARENT_SCOPE)
endfunction()

set(runtimes "")
if(KGEN_WITH_CUDA)
  set(cudart "$<TARGET_FILE:CUDA::cudart_static>" -ldl -lrt)
  describe_runtime(runtimes gpu kgen_runtime ${cudart})
endif()
describe_runtime(runtimes cpu kgen_runtime ${cudart})
add_custom_target(random_tools ALL)
add_dependencies(random_tools kgen kgen_runtime)
if(TARGET kgen_runtime_sim)
  describe_runtime(runtimes sim kgen_runtime_sim)
  add_dependencies(random_tools kgen_runtime_sim)
endif()
list(JOIN runtimes ", " runtimes)

set(toolchain ${CMAKE_CURRENT_BINARY_DIR}/toolchain.json)
file(GENERATE OUTPUT ${toolchain} CONTENT "{
  \"root\": \"${PROJECT_SOURCE_DIR}\",
  \"kgen\": \"$<TARGET_FILE:kgen::kgen>\",
  \"cc\": \"${CMAKE_C_COMPILER}\",
  \"cxx\": \"${CMAKE_CXX_COMPILER}\",
  \"nvcc\": \"${CMAKE_CUDA_COMPILER}\",
  \"runtimes\": {${runtimes}}
}
")

# add_random_test(<name> <label> <argument>...)
function(add_random_test name label)
  add_test(NAME random.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/random_specs.py
                                       ${toolchain} ${ARGN})
  set_tests_properties(random.${name} PROPERTIES LABELS "${label};python" TIMEOUT 900 SKIP_RETURN_CODE 77
                                                 SKIP_REGULAR_EXPRESSION "No module named 'numpy'")
endfunction()

set(found --specs ${CMAKE_CURRENT_SOURCE_DIR}/found.kspec ${CMAKE_CURRENT_SOURCE_DIR}/hoisted.kspec)
add_random_test(cpu cpu ${found} --ops 3 --module-size 50)
add_random_test(work cpu --work --specs ${CMAKE_CURRENT_SOURCE_DIR}/work.kspec --kinds reuse --ops 8 --module-size 50)
if(TARGET kgen_runtime_sim)
  add_random_test(sim sim --specs ${CMAKE_CURRENT_SOURCE_DIR}/tiled.kspec --seed 100 --ops 2 --paths sim)
endif()
if(KGEN_WITH_CUDA)
  add_random_test(gpu gpu ${found} --seed 200 --ops 4 --module-size 6 --jobs 8 --paths gpu)
endif()
