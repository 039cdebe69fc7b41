# The Python binding. Its extensions link the ops that the other tests have built.
find_package(Python3 3.11 QUIET COMPONENTS Interpreter Development.Module)
# Python cannot load a library that needs a sanitizer's runtime.
if(NOT Python3_FOUND OR KGEN_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

kgen_add_test_modules(corners_ops SPECS specs/corners.kspec)
file(GLOB std_specs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/specs/*.kspec)
list(FILTER std_specs EXCLUDE REGEX kg_types)

# Builds the extension <name> in the folder <runtime>.
function(add_extension name runtime)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SPECS;MODULES")
  list(TRANSFORM arg_MODULES APPEND _${runtime} OUTPUT_VARIABLE libraries)
  kgen_add_python_module(python_${name}_${runtime} NAME ${name} SPECS ${arg_SPECS} LIBRARIES ${libraries})
  set_target_properties(python_${name}_${runtime} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${runtime})
endfunction()

_kgen_test_runtimes(runtimes)
foreach(runtime IN LISTS runtimes)
  add_extension(corners ${runtime} SPECS specs/corners.kspec MODULES corners_ops)
endforeach()
if("sim" IN_LIST runtimes)
  # With no version script, tests can call the simulated CUDA as another library would.
  set_property(TARGET python_corners_sim PROPERTY LINK_OPTIONS "")
endif()
list(GET runtimes 0 host)
add_extension(samples ${host} SPECS ../specs/basics.kspec ../specs/lidar.kspec MODULES basics_ops lidar_ops)
add_extension(std ${host} SPECS ${std_specs}
              MODULES std_elementwise_ops std_functions_ops std_arrays_ops std_fields_ops)

function(add_python_run name device runtime)
  add_test(NAME python_${name}.${device} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                                                 ${device} ${CMAKE_CURRENT_BINARY_DIR}/${runtime} ${ARGN})
  set_tests_properties(python_${name}.${device} PROPERTIES LABELS "${device};python" SKIP_RETURN_CODE 77
                                                           ENVIRONMENT OMP_WAIT_POLICY=passive TIMEOUT 600)
endfunction()

add_python_run(binding cpu ${host} calls arrays structs counts module frameworks torch failures processes)
add_python_run(std cpu ${host} std)
if("sim" IN_LIST runtimes)
  add_python_run(binding sim sim devices streams cuda_array outside_work)
endif()
if(KGEN_WITH_CUDA)
  add_python_run(binding gpu real devices frameworks torch gpu)
  add_python_run(cuda_array gpu real cuda_array)
  add_python_run(std gpu real std)
endif()

if(KGEN_INSTALL)
  kgen_add_package_test(python_example package example.sh ${Python3_EXECUTABLE})
  kgen_add_package_test(python_example_in_checkout package_slow example.sh ${Python3_EXECUTABLE} checkout)
  kgen_add_package_test(docs.python package_slow ../docs/python.sh ${Python3_EXECUTABLE})
  kgen_add_package_test(python_outside package_slow outside.sh ${Python3_EXECUTABLE})
  kgen_add_package_test(python_free_threaded package_slow free_threaded.sh)
endif()
