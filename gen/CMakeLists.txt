find_program(KGEN_RE2C re2c)
find_program(KGEN_M4 m4)
if(NOT KGEN_RE2C OR NOT KGEN_M4)
  message(FATAL_ERROR "kgen needs re2c and m4. On Debian or Ubuntu: apt-get install re2c m4")
endif()

add_custom_command(
  OUTPUT lexer.c
  COMMAND "${KGEN_RE2C}" -W --no-generation-date -o lexer.c "${CMAKE_CURRENT_SOURCE_DIR}/syntax/lexer.re"
  DEPENDS syntax/lexer.re
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_executable(kgen ${sources} lexer.c)
if(CMAKE_CROSSCOMPILING)
  include(../cmake/KgenHostProgram.cmake)
  _kgen_import_host_program(${PROJECT_VERSION} "${PROJECT_SOURCE_DIR}")
else()
  add_executable(kgen::kgen ALIAS kgen)
endif()
target_include_directories(kgen PRIVATE . ../platform/include ../runtime/include)
target_compile_definitions(kgen PRIVATE _XOPEN_SOURCE=700)
target_compile_options(kgen PRIVATE -O1) # It runs for milliseconds, and every user's first build waits for it.
kgen_use_ieee_arithmetic(kgen) # It folds constants.
target_link_libraries(kgen PRIVATE Threads::Threads m)

# kgen seeks its templates beside itself.
add_custom_command(
  TARGET kgen POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E create_symlink "${PROJECT_SOURCE_DIR}/templates" "$<TARGET_FILE_DIR:kgen>/templates"
  VERBATIM)
