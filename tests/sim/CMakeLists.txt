# kgen_runtime_sim: the whole runtime over a simulated CUDA, built by the host's compilers alone.

# kgen_sim_sources(<target> <file.cu>...)
#
# Compiles CUDA sources as C++ for the simulated device. Each gets a wrapper, since nvcc may compile the same
# file for another target. A misaligned access traps, as it does on a GPU.
function(kgen_sim_sources target)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${target}.sim/${name}.cpp")
    file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"${source}\"\n")
    target_sources(${target} PRIVATE "${wrapper}")
    set(flags -O1 -ffp-contract=off -fno-strict-aliasing -fwrapv -fno-exceptions -Wno-unknown-pragmas
              -fsanitize=alignment -fsanitize-undefined-trap-on-error -fno-sanitize=thread)
    set_source_files_properties("${wrapper}" PROPERTIES
      OBJECT_DEPENDS "${source}"
      INCLUDE_DIRECTORIES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include"
      COMPILE_OPTIONS "${flags}")
  endforeach()
endfunction()

kgen_runtime_sources(sources ON)
set(kernels ${sources})
list(FILTER sources EXCLUDE REGEX "\\.cu$")
list(FILTER kernels INCLUDE REGEX "\\.cu$")

add_library(kgen_runtime_sim STATIC ${sources} contexts.cpp fiber.cpp machine.cpp memory.cpp scheduler.cpp
                                    streams.cpp)
# ThreadSanitizer cannot follow fibers, so neither they nor kernels are instrumented.
set_source_files_properties(fiber.cpp scheduler.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
kgen_configure_runtime(kgen_runtime_sim ON)
target_include_directories(kgen_runtime_sim BEFORE PUBLIC include)

# A file here with the name of one of the runtime's replaces it: CUB cannot be simulated.
file(GLOB replacements CONFIGURE_DEPENDS *.cpp)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM stem)
  if("${CMAKE_CURRENT_SOURCE_DIR}/${stem}.cpp" IN_LIST replacements)
    set(kernel ${stem}.cpp)
  endif()
  kgen_sim_sources(kgen_runtime_sim ${kernel})
endforeach()
