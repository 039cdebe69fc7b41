cmake_minimum_required(VERSION 3.25)
project(kgen VERSION 0.1.0 LANGUAGES C DESCRIPTION "Compiles array kernels to CUDA and CPU code")

include(cmake/KgenOptions.cmake)
include(cmake/KgenLibrary.cmake)
include(cmake/KgenPython.cmake)
set(KGEN_PYTHON_SOURCE_DIR "${PROJECT_SOURCE_DIR}/bindings/python" CACHE INTERNAL "")

# The public headers of each layer, from the bottom up. They are installed into one folder.
set(KGEN_INCLUDE_DIRS platform runtime kernels bindings)
list(TRANSFORM KGEN_INCLUDE_DIRS PREPEND "${PROJECT_SOURCE_DIR}/")
list(TRANSFORM KGEN_INCLUDE_DIRS APPEND /include)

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
if(KGEN_WITH_CUDA)
  kgen_add_folder(bindings/thrust)
endif()

# Only the runtime is installed as machine code, so the rest of kgen's own build needs just one architecture.
if(PROJECT_IS_TOP_LEVEL AND KGEN_WITH_CUDA AND CMAKE_CUDA_ARCHITECTURES STREQUAL KGEN_PORTABLE_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75)
endif()

kgen_add_folder(specs)
if(KGEN_INSTALL)
  include(cmake/KgenPackage.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and benchmarks" ON)
  enable_testing()
  kgen_add_folder(examples)
  if(BUILD_TESTING)
    if(KGEN_OPENMP)
      find_package(OpenMP COMPONENTS C) # for the tests' and benchmarks' own loops
    endif()
    set(KGEN_WITH_OPENMP ${OpenMP_C_FOUND})
    kgen_add_folder(tests)
    kgen_add_folder(bench)
  endif()
endif()
