cmake_minimum_required(VERSION 3.25)
project(kgen VERSION 0.1.0 LANGUAGES C DESCRIPTION "Compiles array kernels to CUDA and CPU code")

include(cmake/KgenOptions.cmake)
include(cmake/KgenLibrary.cmake)

# Within another project, only what that project links is built.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT KGEN_INSTALL)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

macro(kgen_add_folder folder)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endmacro()

kgen_add_folder(gen)
kgen_add_folder(runtime)
kgen_add_folder(specs)
if(KGEN_INSTALL)
  include(cmake/KgenPackage.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and benchmarks" ON)
  enable_testing()
  kgen_add_folder(examples)
  if(BUILD_TESTING)
    kgen_add_folder(tests)
    kgen_add_folder(bench)
  endif()
endif()
