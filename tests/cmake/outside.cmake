# Builds a copy of the outside project under a path with spaces, edits its specs, and watches what is rebuilt.
# Takes KGEN_SOURCE_DIR, WORK_DIR, GENERATOR and OPTIONS.
cmake_minimum_required(VERSION 3.25)

set(source "${WORK_DIR}/my project")
set(binary "${WORK_DIR}/my build")

function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(failed)
    message(FATAL_ERROR "${ARGN} failed:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Builds, and checks which modules were generated and compiled, and what the program then prints.
function(expect_build result)
  run(${CMAKE_COMMAND} --build "${binary}" --parallel 2)
  foreach(pattern "Generating the kgen module ([a-z_]+)" "Building [^\n]*/([a-z_]+)\\.kg\\.cu?\\.o")
    string(REGEX MATCHALL "${pattern}" modules "${output}")
    list(TRANSFORM modules REPLACE "${pattern}" "\\1")
    list(REMOVE_DUPLICATES modules)
    list(SORT modules)
    if(NOT "${modules}" STREQUAL "${ARGN}")
      message(FATAL_ERROR "'${pattern}' shows '${modules}', not '${ARGN}':\n${output}")
    endif()
  endforeach()
  run("${binary}/app/app")
  if(NOT output STREQUAL result)
    message(FATAL_ERROR "the program printed '${output}', not '${result}'")
  endif()
endfunction()

function(edit spec old new)
  file(READ "${source}/kernels/${spec}" text)
  string(REPLACE "${old}" "${new}" text "${text}")
  run(${CMAKE_COMMAND} -E sleep 1) # Some file systems keep times in whole seconds.
  file(WRITE "${source}/kernels/${spec}" "${text}")
endfunction()

file(REMOVE_RECURSE "${WORK_DIR}")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/outside/" DESTINATION "${source}")
run(${CMAKE_COMMAND} -S "${source}" -B "${binary}" -G "${GENERATOR}" "-DKGEN_SOURCE_DIR=${KGEN_SOURCE_DIR}"
    -DCMAKE_BUILD_TYPE=None ${OPTIONS})
expect_build(112 first_steps sums)
expect_build(112)

edit(renamed.kspec 100 200)
expect_build(212 sums)
edit(common/factor.kspec 2 3)
expect_build(218 first_steps)
expect_build(218)
