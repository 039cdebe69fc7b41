cmake_minimum_required(VERSION 3.25)
project(vec LANGUAGES C)

# An installed kgen if there is one, or else the checkout that this example lies in.
find_package(kgen QUIET)
if(NOT kgen_FOUND)
  add_subdirectory(../.. kgen)
endif()

kgen_add_python_module(vec SPECS vec.kspec DESTINATION .)
