# The manual's examples, taken from its pages as they stand, and its links.

kgen_add_package_test(docs.specs cpu specs.sh $<TARGET_FILE:kgen>)

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_Interpreter_FOUND)
  add_test(NAME docs.links COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/links.py ${PROJECT_SOURCE_DIR})
  set_tests_properties(docs.links PROPERTIES LABELS cpu)
endif()

kgen_add_package_test(docs.ports.thrust package_slow peer.sh thrust ${CUDAToolkit_INCLUDE_DIRS})
foreach(peer pycuda cupy numba julia)
  kgen_add_package_test(docs.ports.${peer} package_slow peer.sh ${peer})
endforeach()

kgen_add_package_test(docs.readme package_slow readme.sh)
if(KGEN_INSTALL)
  kgen_add_package_test(docs.fragments package_slow fragments.sh)
  kgen_add_package_test(docs.tutorial package follow.sh docs/guide/tutorial.md "## From Python")
  kgen_add_package_test(docs.tutorial_python package_slow follow.sh docs/guide/tutorial.md)
  kgen_add_package_test(docs.ports package_slow follow.sh docs/guide/ports.md)
endif()
