# The manual's examples, taken from its pages as they stand.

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
