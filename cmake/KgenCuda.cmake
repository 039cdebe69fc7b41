# Turns KGEN_CUDA into KGEN_WITH_CUDA, and enables the language for the whole build.

set(KGEN_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE KGEN_CUDA PROPERTY STRINGS AUTO ON OFF)

# CMake describes a language in variables of the folder that enabled it, yet needs them in every folder
# that links CUDA code. Holding them in the cache spares a C-only parent project from enabling CUDA.
function(_kgen_share_cuda_variables)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^_?CMAKE_.*CUDA")
  set(shared "")
  foreach(name IN LISTS names)
    if(NOT DEFINED CACHE{${name}} AND NOT name MATCHES "^CMAKE_CUDA_STANDARD$")
      set(${name} "${${name}}" CACHE INTERNAL "")
      list(APPEND shared ${name})
    endif()
  endforeach()
  set(KGEN_SHARED_CUDA_VARIABLES "${shared}" CACHE INTERNAL "")
endfunction()

# This machine's GPUs, or else code that the driver can translate for any GPU from Turing on.
function(_kgen_default_architectures result)
  execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE failed OUTPUT_VARIABLE gpus ERROR_QUIET)
  if(NOT CMAKE_CROSSCOMPILING AND NOT failed AND gpus MATCHES "GPU")
    set(${result} native PARENT_SCOPE)
  else()
    set(${result} 75 PARENT_SCOPE)
  endif()
endfunction()

foreach(name IN LISTS KGEN_SHARED_CUDA_VARIABLES)
  unset(${name} CACHE)
endforeach()

string(TOUPPER "${KGEN_CUDA}" kgen_cuda_wish)
if(NOT kgen_cuda_wish MATCHES "^(AUTO|ON|OFF)$")
  message(FATAL_ERROR "KGEN_CUDA is '${KGEN_CUDA}', but must be AUTO, ON or OFF")
endif()

set(KGEN_WITH_CUDA OFF CACHE INTERNAL "Whether the CUDA back end is built")
if(kgen_cuda_wish STREQUAL "OFF")
  return()
endif()

# Left to itself, nvcc would compile for this machine.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  if(kgen_cuda_wish STREQUAL "ON")
    message(FATAL_ERROR "KGEN_CUDA is ON in a cross build: set CMAKE_CUDA_HOST_COMPILER to the target's C++ compiler")
  endif()
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc PATHS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT CMAKE_CUDA_COMPILER)
    if(kgen_cuda_wish STREQUAL "ON")
      message(FATAL_ERROR "KGEN_CUDA is ON, but nvcc was not found: put it on PATH or set CUDACXX")
    endif()
    unset(CMAKE_CUDA_COMPILER CACHE)
    return()
  endif()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  _kgen_default_architectures(kgen_architectures)
  set(CMAKE_CUDA_ARCHITECTURES ${kgen_architectures} CACHE STRING "The GPU architectures to compile for")
endif()

enable_language(CUDA)
if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  _kgen_share_cuda_variables()
endif()
find_package(CUDAToolkit REQUIRED)
if(CUDAToolkit_VERSION VERSION_LESS 12.1)
  message(FATAL_ERROR "kgen needs CUDA 12.1 or later, not ${CUDAToolkit_VERSION}: set CUDACXX to a newer nvcc, or KGEN_CUDA to OFF")
endif()
set(KGEN_WITH_CUDA ON CACHE INTERNAL "Whether the CUDA back end is built")
