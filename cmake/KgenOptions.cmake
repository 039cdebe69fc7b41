# The build's options, and the compiler flags that follow from them.

option(KGEN_INSTALL "Install kgen's program, runtime and package files" ${PROJECT_IS_TOP_LEVEL})
option(KGEN_OPENMP "Run CPU ops on several threads" ON)
option(KGEN_WERROR "Treat compiler warnings as errors" OFF)
set(KGEN_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(${CMAKE_CURRENT_LIST_DIR}/KgenCuda.cmake)

find_package(Threads REQUIRED)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(KGEN_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()

if(KGEN_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${KGEN_SANITIZE};-fno-sanitize-recover=all;-g1>")
  string(REPLACE "," "$<COMMA>" kgen_sanitizers "${KGEN_SANITIZE}")
  add_link_options("$<HOST_LINK:-fsanitize=${kgen_sanitizers}>")
endif()

message(STATUS "kgen: CUDA ${KGEN_WITH_CUDA}, threads ${KGEN_OPENMP}")
