# <kgen/kgen.hpp> and <kgen/dlpack.h>.
kgen_add_test(cpp SOURCES cpp.cpp MODULES basics_ops lidar_ops RUNS serial sim gpu)

# The conversions are tested with the real dlpack.h if there is one, and with the layouts that the Python binding
# declares, so that the versioned functions are covered everywhere.
function(add_dlpack_test name header)
  kgen_add_test(${name} SOURCES dlpack.c MODULES lidar_ops RUNS serial sim gpu)
  target_compile_definitions(test_${name}_objects PRIVATE "DLPACK_HEADER=\"${header}\"")
endfunction()

add_dlpack_test(dlpack_own ${PROJECT_SOURCE_DIR}/bindings/python/dlpack_abi.h)
find_file(KGEN_DLPACK_HEADER dlpack/dlpack.h DOC "The dlpack.h that tests use")
if(KGEN_DLPACK_HEADER)
  add_dlpack_test(dlpack ${KGEN_DLPACK_HEADER})
  target_sources(test_dlpack_objects PRIVATE dlpack_header.cpp)
  if(KGEN_INSTALL)
    kgen_add_package_test(docs.interop package_slow manual.sh ${KGEN_DLPACK_HEADER})
  endif()
endif()
