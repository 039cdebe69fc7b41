# Two shared libraries of kernels: one program links them, and one loads each in private.
cmake_minimum_required(VERSION 3.25)
project(plugins LANGUAGES C)
find_package(kgen REQUIRED)

kgen_add_library(first SHARED SPECS first.kspec)
kgen_add_library(second SHARED SPECS second.kspec)

add_executable(loader loader.c)
add_dependencies(loader first second)
target_include_directories(loader PRIVATE $<TARGET_PROPERTY:first,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(loader PRIVATE ${CMAKE_DL_LIBS})

add_executable(linker linker.c)
target_link_libraries(linker PRIVATE first second)
