# An application in C alone, which takes kgen from an installed package, or from git if KGEN_URL is set.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C)

add_subdirectory(kernels)
add_subdirectory(app)
