# The library that programs link, made of platform/, runtime/ and kernels/.
# kgen::runtime is one of two libraries. From the static one a program takes only the parts that it uses, such as
# the GPU's sort. The shared one gives several shared libraries of kernels one pool.

# Sets `result` to the runtime's sources. CUDA is reached only from *_cuda.c and *.cu, and each *_absent.c
# stands in for them in a build without it.
function(kgen_runtime_sources result with_cuda)
  set(patterns "")
  foreach(folder platform runtime kernels)
    set(folder ${PROJECT_SOURCE_DIR}/${folder})
    list(APPEND patterns ${folder}/*.c ${folder}/*.cu)
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  if(with_cuda)
    list(FILTER sources EXCLUDE REGEX "_absent\\.c$")
  else()
    list(FILTER sources EXCLUDE REGEX "(_cuda\\.c|\\.cu)$")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Gives a target all that those sources need, but for CUDA itself.
function(kgen_configure_runtime target with_cuda)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${KGEN_INCLUDE_DIRS}>" PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE KG_WITH_CUDA=$<BOOL:${with_cuda}> KG_WITH_THREADS=$<BOOL:${KGEN_OPENMP}>
                                               _GNU_SOURCE)
  target_link_libraries(${target} PUBLIC m PRIVATE $<BUILD_INTERFACE:Threads::Threads>)
  kgen_use_kernel_flags(${target})
  # Otherwise position-independent code never inlines a function that other files can call.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-semantic-interposition>)
endfunction()

kgen_runtime_sources(sources ${KGEN_WITH_CUDA})
add_library(kgen_runtime STATIC ${sources})
kgen_configure_runtime(kgen_runtime ${KGEN_WITH_CUDA})

add_library(kgen_runtime_shared SHARED $<TARGET_OBJECTS:kgen_runtime>)
add_library(kgen::runtime_shared ALIAS kgen_runtime_shared)
add_dependencies(kgen_runtime_shared kgen_runtime)
kgen_configure_runtime(kgen_runtime_shared ${KGEN_WITH_CUDA})
if(NOT KGEN_SANITIZE)
  target_link_options(kgen_runtime_shared PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(kgen_runtime_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINKER_LANGUAGE C INSTALL_RPATH_USE_LINK_PATH ON)

add_library(kgen_runtime_choice INTERFACE)
add_library(kgen::runtime ALIAS kgen_runtime_choice)
set(is_shared $<BOOL:$<TARGET_PROPERTY:kgen_runtime_choice,KGEN_SHARED>>)
target_link_libraries(kgen_runtime_choice INTERFACE
                      $<IF:${is_shared},$<TARGET_NAME:kgen_runtime_shared>,$<TARGET_NAME:kgen_runtime>>)
_kgen_choose_runtime_for_project()

set_target_properties(kgen_runtime PROPERTIES OUTPUT_NAME kgen EXPORT_NAME runtime_static)
set_target_properties(kgen_runtime_shared PROPERTIES OUTPUT_NAME kgen EXPORT_NAME runtime_shared)
set_target_properties(kgen_runtime_choice PROPERTIES EXPORT_NAME runtime)

if(KGEN_WITH_CUDA)
  # Never libcuda, so that programs start on a machine with no driver. A kernel can be launched only through the
  # copy of cudart that registered it, so shared libraries must all use the shared one.
  target_link_libraries(kgen_runtime PRIVATE CUDA::cudart_static stdc++)
  target_link_libraries(kgen_runtime_shared PUBLIC CUDA::cudart PRIVATE stdc++)
  set_target_properties(kgen_runtime_shared PROPERTIES CUDA_RUNTIME_LIBRARY None)
  # The build waits for the sort, so its architectures are compiled side by side.
  set_property(SOURCE ../kernels/primitives/cuda/radix.cu APPEND PROPERTY COMPILE_OPTIONS --threads=0)
endif()
