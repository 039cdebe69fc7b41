cmake_minimum_required(VERSION 3.25)
project(kgen VERSION 0.1.0 LANGUAGES C)

include(cmake/KgenOptions.cmake)
include(cmake/KgenLibrary.cmake)

add_subdirectory(gen)
add_subdirectory(runtime)
add_subdirectory(specs)

if(PROJECT_IS_TOP_LEVEL)
  include(CTest)
  add_subdirectory(examples)
  if(BUILD_TESTING)
    add_subdirectory(tests)
    add_subdirectory(bench)
  endif()
endif()
