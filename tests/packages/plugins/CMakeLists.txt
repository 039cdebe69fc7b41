# Two shared libraries of kernels: one program links them, and one loads each in private.
cmake_minimum_required(VERSION 3.25)
project(plugins LANGUAGES C)
find_package(kgen REQUIRED)

foreach(name first second)
  if(OWN_LIBRARIES)
    kgen_add_library(${name}_kernels SPECS ${name}.kspec)
    file(CONFIGURE OUTPUT ${name}.c CONTENT "int ${name}_version = 1;\n")
    add_library(${name} SHARED ${name}.c)
    target_link_libraries(${name} PUBLIC $<LINK_LIBRARY:WHOLE_ARCHIVE,${name}_kernels>)
  else()
    kgen_add_library(${name} SHARED SPECS ${name}.kspec)
  endif()
endforeach()

add_executable(loader loader.c)
add_dependencies(loader first second)
target_include_directories(loader PRIVATE $<TARGET_PROPERTY:first,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(loader PRIVATE ${CMAKE_DL_LIBS})

add_executable(linker linker.c)
target_link_libraries(linker PRIVATE first second)
