# kgen_add_python_module. docs/reference/python.md describes what it builds.

# bindings/python is compiled in the project that uses it, once, against that project's Python.
function(_kgen_add_python_binding)
  if(TARGET kgen_python)
    return()
  endif()
  if(TARGET Python::Module)
    set(include_dirs ${Python_INCLUDE_DIRS})
    set(abi "${Python_SOABI}")
  else()
    find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
    set(include_dirs ${Python3_INCLUDE_DIRS})
    set(abi "${Python3_SOABI}")
  endif()
  # Free-threaded Python has no stable ABI, so an extension for it serves that one version.
  if(NOT abi MATCHES "^cpython-[0-9]+t")
    set(abi abi3)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS "${KGEN_PYTHON_SOURCE_DIR}/*.c")
  add_library(kgen_python OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(kgen_python SYSTEM PRIVATE ${include_dirs})
  target_include_directories(kgen_python PUBLIC $<TARGET_PROPERTY:kgen::runtime,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_features(kgen_python PUBLIC c_std_11)
  target_compile_options(kgen_python PRIVATE -O2 -fno-plt)
  kgen_use_ieee_arithmetic(kgen_python)
  set_target_properties(kgen_python PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                               KGEN_PYTHON_ABI ${abi})
endfunction()

# Gives an extension whose name is not that of its one module an entry point of its own.
function(_kgen_write_python_entry path name modules)
  list(TRANSFORM modules PREPEND kg_python_of_)
  list(JOIN modules ", " declared)
  list(JOIN modules ", &" listed)
  file(CONFIGURE OUTPUT "${path}" CONTENT "#include <kgen/kernel/python.h>
extern const kg_python_module ${declared};
KG_PYTHON_EXTENSION(${name}, &${listed})
")
endfunction()

# What Python calls a module that is one of several, as gen/emit/python.c has it.
function(_kgen_submodule_name module result)
  set(taken kgen False None True and as assert async await break class continue def del elif else except finally for
            from global if import in is lambda nonlocal not or pass raise return try while with yield)
  if(module IN_LIST taken OR module MATCHES "^__.+__$")
    string(APPEND module _)
  endif()
  set(${result} ${module} PARENT_SCOPE)
endfunction()

# Sets `result` to the stubs' places in `folder`: one file, or a package of them for several modules.
function(_kgen_add_python_stubs target name modules generated folder result)
  set(copy "${CMAKE_COMMAND}" -E copy_if_different)
  list(LENGTH modules count)
  if(count EQUAL 1)
    set(stubs "${folder}/${name}.pyi")
    set(steps COMMAND ${copy} "${generated}/${modules}.pyi" "${stubs}")
  else()
    set(stubs "${folder}/${name}")
    set(steps COMMAND "${CMAKE_COMMAND}" -E make_directory "${stubs}" COMMAND ${copy} "${generated}/__init__.pyi" "${stubs}")
    set(imports "")
    foreach(module IN LISTS modules)
      _kgen_submodule_name(${module} submodule)
      string(APPEND imports "from . import ${submodule} as ${submodule}\n")
      list(APPEND steps COMMAND ${copy} "${generated}/${module}.pyi" "${stubs}/${submodule}.pyi")
    endforeach()
    file(CONFIGURE OUTPUT "${generated}/__init__.pyi" CONTENT "${imports}from .${submodule} import kgen as kgen\n")
  endif()
  add_custom_command(TARGET ${target} POST_BUILD ${steps} VERBATIM)
  set(${result} "${stubs}" PARENT_SCOPE)
endfunction()

# kgen_add_python_module(<target> SPECS <spec>... [IMPORT_DIRS <dir>...] [NAME <name>] [LIBRARIES <library>...]
#                        [DESTINATION <dir>] [EXCLUDE_FROM_ALL])
#
# Builds <name>.abi3.so and its stub; <name> is <target> by default. LIBRARIES hold the specs' ops and the runtime
# already, so that those are not compiled again. DESTINATION installs both there, as the component `python`.
function(kgen_add_python_module target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXCLUDE_FROM_ALL" "NAME;DESTINATION" "SPECS;IMPORT_DIRS;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SPECS)
    message(FATAL_ERROR "usage: kgen_add_python_module(${target} SPECS <spec>... [IMPORT_DIRS <dir>...] "
                        "[NAME <name>] [LIBRARIES <library>...] [DESTINATION <dir>] [EXCLUDE_FROM_ALL])")
  endif()
  set(name ${target})
  if(arg_NAME)
    set(name ${arg_NAME})
  endif()
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "Python cannot import a module named '${name}'; give kgen_add_python_module a NAME")
  endif()
  _kgen_add_python_binding()

  set(devices CPU_ONLY)
  if(KGEN_WITH_CUDA AND NOT arg_LIBRARIES)
    set(devices "")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.kg")
  kgen_generate(generated PYTHON ${devices} DIRECTORY "${folder}" SPECS ${arg_SPECS} IMPORT_DIRS ${arg_IMPORT_DIRS})
  list(TRANSFORM generated_MODULES APPEND .kg.py.c OUTPUT_VARIABLE sources)
  list(TRANSFORM sources PREPEND "${folder}/")
  list(LENGTH generated_MODULES count)
  if(count GREATER 1 AND name IN_LIST generated_MODULES)
    message(FATAL_ERROR "the extension '${name}' has several modules, so none may have its name")
  elseif(NOT name STREQUAL generated_MODULES)
    _kgen_write_python_entry("${folder}/entry.c" ${name} "${generated_MODULES}")
    list(APPEND sources "${folder}/entry.c")
  endif()

  add_library(${target} MODULE ${sources})
  if(arg_LIBRARIES)
    target_link_libraries(${target} PRIVATE kgen_python ${arg_LIBRARIES} ${CMAKE_DL_LIBS})
  else()
    target_sources(${target} PRIVATE ${generated_C} ${generated_CUDA})
    target_include_directories(${target} PRIVATE ${generated_INCLUDE_DIRS})
    target_link_libraries(${target} PRIVATE kgen_python kgen::runtime ${CMAKE_DL_LIBS})
  endif()
  kgen_use_kernel_flags(${target})

  # With no other symbol showing, a framework's own CUDA runtime cannot get mixed up with the one in here.
  file(CONFIGURE OUTPUT "${folder}/exports.map" CONTENT "{ global: PyInit_${name}; local: *; };\n")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${folder}/exports.map")
  get_target_property(abi kgen_python KGEN_PYTHON_ABI)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .${abi}.so)
  if(arg_EXCLUDE_FROM_ALL) # an explicit FALSE would override the folder's exclusion
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL TRUE)
  endif()

  _kgen_add_python_stubs(${target} ${name} "${generated_MODULES}" "${folder}" "$<TARGET_FILE_DIR:${target}>" stubs)
  if(DEFINED arg_DESTINATION)
    install(TARGETS ${target} LIBRARY DESTINATION "${arg_DESTINATION}" COMPONENT python)
    # A package cannot rely on kgen's own prefix. Packages that each bring a copy still load only the first.
    set(shared $<BOOL:$<TARGET_PROPERTY:kgen::runtime,KGEN_SHARED>>)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $<${shared}:$ORIGIN>)
    install(FILES $<${shared}:$<TARGET_FILE:kgen::runtime_shared>> RENAME $<TARGET_SONAME_FILE_NAME:kgen::runtime_shared>
            DESTINATION "${arg_DESTINATION}" COMPONENT python)
    if(count EQUAL 1)
      install(FILES "${stubs}" DESTINATION "${arg_DESTINATION}" COMPONENT python)
    else()
      install(DIRECTORY "${stubs}" DESTINATION "${arg_DESTINATION}" COMPONENT python)
    endif()
  endif()
endfunction()
