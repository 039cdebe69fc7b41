# kgen_add_library, and the commands that run kgen for it.

include(${CMAKE_CURRENT_LIST_DIR}/KgenFlags.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KgenRuntimeChoice.cmake)

# The name of a spec's output files: its `module` item, or else its stem.
function(_kgen_module_name spec result)
  cmake_path(GET spec STEM LAST_ONLY name)
  string(REGEX REPLACE "[^A-Za-z0-9_]" "_" name "${name}")
  if(EXISTS "${spec}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${spec}")
    file(READ "${spec}" text)
    set(strings_and_comments "\"[^\"\r\n]*\"|(#|//)[^\r\n]*|/\\*[^*]*\\*+([^*/][^*]*\\*+)*/")
    string(REGEX REPLACE "${strings_and_comments}" " " text "${text}")
    if(" ${text}" MATCHES "[^A-Za-z0-9_]module[ \t\r\n]+([A-Za-z_][A-Za-z0-9_]*)")
      set(name ${CMAKE_MATCH_1})
    endif()
  endif()
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# The #line directives of generated code name files without their folders. This puts the folders into the debug
# information, unless a path has a character that the option or CMake would misread.
function(_kgen_locate_for_debuggers source spec)
  foreach(path IN ITEMS "${source}" "${spec}")
    if(path MATCHES "^[-A-Za-z0-9_./+ ]+$")
      cmake_path(GET path FILENAME name)
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS "-fdebug-prefix-map=${name}=${path}")
    endif()
  endforeach()
endfunction()

# kgen_generate(<prefix> DIRECTORY <dir> SPECS <spec>... [IMPORT_DIRS <dir>...] [CPU_ONLY] [PYTHON])
#
# Adds one command for each spec, which writes its module into <dir>. Sets <prefix>_C and <prefix>_CUDA to
# the sources, and <prefix>_INCLUDE_DIRS to where they find their own headers and those of `extern fn`s.
# <prefix>_MODULES gets the modules' names.
function(kgen_generate prefix)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CPU_ONLY;PYTHON" "DIRECTORY" "SPECS;IMPORT_DIRS")
  set(options "")
  set(include_dirs "${arg_DIRECTORY}")
  foreach(dir IN LISTS arg_IMPORT_DIRS)
    cmake_path(ABSOLUTE_PATH dir NORMALIZE)
    list(APPEND options -I "${dir}")
    list(APPEND include_dirs "${dir}")
  endforeach()
  if(arg_CPU_ONLY)
    list(APPEND options --cpu-only)
  endif()
  if(arg_PYTHON)
    list(APPEND options --python)
  endif()
  file(MAKE_DIRECTORY "${arg_DIRECTORY}")

  set(modules "")
  set(c_sources "")
  set(cuda_sources "")
  foreach(spec IN LISTS arg_SPECS)
    cmake_path(ABSOLUTE_PATH spec NORMALIZE)
    cmake_path(GET spec PARENT_PATH spec_dir)
    list(APPEND include_dirs "${spec_dir}")
    _kgen_module_name("${spec}" module)
    set(base "${arg_DIRECTORY}/${module}.kg")
    if("${base}.c" IN_LIST c_sources)
      message(FATAL_ERROR "${spec} is a second spec for the module '${module}'")
    endif()
    list(APPEND c_sources "${base}.c")
    set(outputs "${base}.h" "${base}.c")
    if(NOT arg_CPU_ONLY)
      list(APPEND cuda_sources "${base}.cu")
      list(APPEND outputs "${base}.cu")
    endif()
    list(APPEND outputs "${base}.json")
    if(arg_PYTHON)
      list(APPEND outputs "${base}.py.c" "${arg_DIRECTORY}/${module}.pyi")
    endif()
    list(APPEND modules ${module})

    # kgen leaves an unchanged file alone. Ninja notes that; Make would run the command on every build.
    set(touch "")
    if(NOT CMAKE_GENERATOR MATCHES "Ninja")
      set(touch COMMAND "${CMAKE_COMMAND}" -E touch ${outputs})
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND kgen::kgen -o "${arg_DIRECTORY}" ${options} --depfile "${base}.d" "${spec}"
      ${touch}
      DEPENDS "${spec}" kgen::kgen
      DEPFILE "${base}.d"
      COMMENT "Generating the kgen module ${module}"
      VERBATIM)
    _kgen_locate_for_debuggers("${base}.c" "${spec}")
  endforeach()

  list(REMOVE_DUPLICATES include_dirs)
  set(${prefix}_MODULES "${modules}" PARENT_SCOPE)
  set(${prefix}_C "${c_sources}" PARENT_SCOPE)
  set(${prefix}_CUDA "${cuda_sources}" PARENT_SCOPE)
  set(${prefix}_INCLUDE_DIRS "${include_dirs}" PARENT_SCOPE)
endfunction()

# kgen_add_library(<name> SPECS <spec>... [IMPORT_DIRS <dir>...] [STATIC | SHARED] [EXCLUDE_FROM_ALL])
#
# A library of the specs' ops, static by default. Linking it brings the generated headers and the runtime.
function(kgen_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;EXCLUDE_FROM_ALL" "" "SPECS;IMPORT_DIRS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SPECS)
    message(FATAL_ERROR "usage: kgen_add_library(${name} SPECS <spec>... [IMPORT_DIRS <dir>...] "
                        "[STATIC | SHARED] [EXCLUDE_FROM_ALL])")
  endif()
  set(kind STATIC)
  if(arg_SHARED)
    set(kind SHARED)
    _kgen_choose_runtime(ON)
  endif()
  set(devices CPU_ONLY)
  if(KGEN_WITH_CUDA)
    set(devices "")
  endif()

  kgen_generate(generated ${devices} DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}.kg"
                SPECS ${arg_SPECS} IMPORT_DIRS ${arg_IMPORT_DIRS})
  add_library(${name} ${kind} ${generated_C} ${generated_CUDA})
  if(arg_EXCLUDE_FROM_ALL) # an explicit FALSE would override the folder's exclusion
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL TRUE)
  endif()
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${generated_INCLUDE_DIRS}>")
  target_link_libraries(${name} PUBLIC kgen::runtime)
  kgen_use_kernel_flags(${name})
endfunction()
