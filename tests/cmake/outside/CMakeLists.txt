# A user's project: it knows only C, and its program lies beside its kernels, not under them.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES C)

add_subdirectory("${KGEN_SOURCE_DIR}" kgen)
add_subdirectory(kernels)
add_subdirectory(app)
add_subdirectory(optional EXCLUDE_FROM_ALL)
