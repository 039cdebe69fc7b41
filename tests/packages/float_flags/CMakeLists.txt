# A project that wants fast maths. Each of LATE_FLAGS goes on a library of kernels once that is made.
cmake_minimum_required(VERSION 3.25)
project(float_flags LANGUAGES C)

add_compile_options(${FOLDER_FLAGS})
if(KGEN_SOURCE_DIR)
  add_subdirectory("${KGEN_SOURCE_DIR}" kgen)
else()
  find_package(kgen REQUIRED)
endif()

foreach(flag IN LISTS LATE_FLAGS)
  string(MAKE_C_IDENTIFIER app${flag} app)
  kgen_add_library(${app}_kernels SHARED SPECS probe.kspec)
  target_compile_options(${app}_kernels PRIVATE ${flag})
  add_executable(${app} main.c)
  target_link_libraries(${app} PRIVATE ${app}_kernels)
  kgen_use_ieee_arithmetic(${app}) # Then only kgen's libraries can spoil a result.
endforeach()

if(KGEN_WITH_CUDA)
  foreach(name plain relaxed)
    kgen_add_library(${name} SPECS functions.kspec EXCLUDE_FROM_ALL)
  endforeach()
  target_compile_options(relaxed PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math;-ftz=true;-prec-div=false>")
endif()
