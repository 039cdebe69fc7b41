# What a project written for kgen 0.1 says.

kgen_add_library(frozen_vec SPECS specs/vec.kspec IMPORT_DIRS specs/library STATIC EXCLUDE_FROM_ALL)

add_executable(frozen_calls programs/calls.c programs/layouts.c)
target_link_libraries(frozen_calls PRIVATE frozen_vec kgen::runtime)

if(WITH_PYTHON)
  kgen_add_python_module(frozen_python NAME vec SPECS specs/vec.kspec IMPORT_DIRS specs/library LIBRARIES frozen_vec)
endif()

foreach(target kgen::kgen kgen::std kgen::std_fill kgen::std_field kgen::runtime_shared)
  if(NOT TARGET ${target})
    message(SEND_ERROR "kgen 0.1 had the target ${target}")
  endif()
endforeach()
