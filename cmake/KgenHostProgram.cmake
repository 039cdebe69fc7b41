# In a cross build, kgen::kgen is a kgen that runs on this machine.

function(_kgen_check_host_program version)
  execute_process(COMMAND "${KGEN_HOST_PROGRAM}" --version RESULT_VARIABLE failed OUTPUT_VARIABLE answer
                  ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "KGEN_HOST_PROGRAM is '${KGEN_HOST_PROGRAM}', which does not run on this machine")
  elseif(NOT answer STREQUAL "kgen ${version}")
    message(FATAL_ERROR "KGEN_HOST_PROGRAM is '${KGEN_HOST_PROGRAM}', which is '${answer}', not 'kgen ${version}'")
  endif()
endfunction()

# Adds the target kgen_host, which builds `source` with this machine's default compiler.
function(_kgen_build_host_program source result)
  set(binary "${CMAKE_CURRENT_BINARY_DIR}/host")
  set(cross_variables CC CFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE)
  list(TRANSFORM cross_variables PREPEND --unset=)
  add_custom_command(
    OUTPUT "${binary}/cmake_install.cmake"
    COMMAND "${CMAKE_COMMAND}" -E env ${cross_variables} "${CMAKE_COMMAND}" -S "${source}" -B "${binary}"
            -G "${CMAKE_GENERATOR}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" --log-level=WARNING
            -DKGEN_CUDA=OFF -DKGEN_OPENMP=OFF -DKGEN_INSTALL=OFF -DBUILD_TESTING=OFF
            "-DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE=${binary}/bin"
    COMMENT "Configuring kgen for this machine"
    VERBATIM)
  add_custom_target(kgen_host
    COMMAND "${CMAKE_COMMAND}" --build "${binary}" --config Release --target kgen
    DEPENDS "${binary}/cmake_install.cmake"
    BYPRODUCTS "${binary}/bin/kgen"
    VERBATIM)
  set(${result} "${binary}/bin/kgen" PARENT_SCOPE)
endfunction()

# Takes KGEN_HOST_PROGRAM if it is set. Otherwise builds kgen from `source`, or with none seeks it on PATH.
function(_kgen_import_host_program version source)
  if(NOT source)
    find_program(KGEN_HOST_PROGRAM kgen NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_PACKAGE_ROOT_PATH
                 NO_CMAKE_SYSTEM_PATH NO_CMAKE_FIND_ROOT_PATH DOC "A kgen that runs on this machine")
  endif()
  add_executable(kgen::kgen IMPORTED GLOBAL)
  if(KGEN_HOST_PROGRAM)
    _kgen_check_host_program(${version})
    set(program "${KGEN_HOST_PROGRAM}")
  elseif(source)
    _kgen_build_host_program("${source}" program)
    add_dependencies(kgen::kgen kgen_host)
  else()
    message(FATAL_ERROR "A cross build needs this machine's own kgen ${version}: put it on PATH, or set KGEN_HOST_PROGRAM")
  endif()
  set_target_properties(kgen::kgen PROPERTIES IMPORTED_LOCATION "${program}")
endfunction()
