# What `cmake --install` and `cpack` deliver. No installed file names the prefix, so the tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kgen)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(thrust_include_dir ${CMAKE_INSTALL_INCLUDEDIR}/kgen-thrust) # Apart, since it hides one of Thrust's headers.
cmake_path(SET data_dir NORMALIZE ${CMAKE_INSTALL_BINDIR}/../share/kgen) # The program seeks its templates here.
set(staging ${CMAKE_CURRENT_BINARY_DIR}/package)

# ---- Libraries

set_property(TARGET kgen_runtime APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<INSTALL_INTERFACE:pthread>)

install(TARGETS kgen_runtime kgen_runtime_shared kgen_runtime_choice EXPORT kgen
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(dir IN LISTS KGEN_INCLUDE_DIRS)
  install(DIRECTORY ${dir}/ TYPE INCLUDE)
endforeach()
if(TARGET kgen_thrust)
  install(TARGETS kgen_thrust EXPORT kgen INCLUDES DESTINATION ${thrust_include_dir})
  install(DIRECTORY bindings/thrust/include/ DESTINATION ${thrust_include_dir})
endif()

# ---- The program, and what is compiled in the user's build

install(TARGETS kgen)
install(DIRECTORY templates specs editors bindings/python DESTINATION ${data_dir})

configure_file(docs/kgen.1.in ${staging}/kgen.1 @ONLY)
install(FILES ${staging}/kgen.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/kgen)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/kgen PATTERN *.in EXCLUDE)

# ---- find_package(kgen)

configure_package_config_file(cmake/package/kgenConfig.cmake.in ${staging}/kgenConfig.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_BINDIR data_dir
                              NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(${staging}/kgenConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT kgen NAMESPACE kgen:: FILE kgenTargets.cmake DESTINATION ${package_dir})
install(FILES ${staging}/kgenConfig.cmake ${staging}/kgenConfigVersion.cmake cmake/KgenCuda.cmake
              cmake/KgenCudaArchitectures.cmake cmake/KgenFlags.cmake cmake/KgenHostProgram.cmake
              cmake/KgenLibrary.cmake cmake/KgenPython.cmake cmake/KgenRuntimeChoice.cmake
              cmake/aarch64-linux-gnu.cmake
        DESTINATION ${package_dir})

# ---- pkg-config

function(_kgen_write_pkgconfig path)
  cmake_path(ABSOLUTE_PATH pkgconfig_dir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH prefix ${pkgconfig_dir} ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "/$" "" prefix ${prefix})
  foreach(dir CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR data_dir)
    cmake_path(ABSOLUTE_PATH ${dir} BASE_DIRECTORY "\${prefix}")
  endforeach()

  # clang reads what follows -Wp last, so it holds even if the Makefile's own flags come after these.
  string(JOIN " " kernel_flags ${KGEN_KERNEL_C_FLAGS} ${KGEN_FLOAT_C_FLAGS} -Wp,-ffp-contract=off)
  set(cuda no)
  string(JOIN " " kernel_nvcc_flags -std=c++17 -O3 ${KGEN_FLOAT_CUDA_FLAGS})
  set(gencode "")
  set(cuda_flags "")
  set(cuda_libraries "")
  if(KGEN_WITH_CUDA)
    set(cuda yes)
    _kgen_architecture_options(kgen_runtime gencode)
    set(cuda_flags " -DKG_RUNTIME_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR}")
    set(cuda_libraries " -L\${cudalibdir} -lcudart -lstdc++")
  endif()
  configure_file(cmake/package/kgen.pc.in ${path} @ONLY)
endfunction()

_kgen_write_pkgconfig(${staging}/kgen.pc)
install(FILES ${staging}/kgen.pc DESTINATION ${pkgconfig_dir})

if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/KgenPackageArchives.cmake)
endif()
