# kgen::runtime is a static archive, so a program links only the parts that it uses, such as the GPU's sort.

# Sets `result` to the runtime's sources. CUDA is reached only from *_cuda.c and *.cu, and each *_absent.c
# stands in for them in a build without it.
function(kgen_runtime_sources result with_cuda)
  set(patterns "")
  foreach(folder core call cpu cuda)
    set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${folder})
    list(APPEND patterns ${folder}/*.c ${folder}/*.cu)
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(with_cuda)
    list(FILTER sources EXCLUDE REGEX "_absent\\.c$")
  else()
    list(FILTER sources EXCLUDE REGEX "(_cuda\\.c|\\.cu)$")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Gives a target all that those sources need, but for CUDA itself.
function(kgen_configure_runtime target with_cuda)
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}/include> PRIVATE ${root})
  target_compile_definitions(${target} PRIVATE KG_WITH_CUDA=$<BOOL:${with_cuda}> _DEFAULT_SOURCE)
  target_link_libraries(${target} PUBLIC m PRIVATE Threads::Threads)
  if(KGEN_WITH_OPENMP)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
  endif()
  kgen_use_kernel_flags(${target})
endfunction()

kgen_runtime_sources(sources ${KGEN_WITH_CUDA})
add_library(kgen_runtime STATIC ${sources})
add_library(kgen::runtime ALIAS kgen_runtime)
set_target_properties(kgen_runtime PROPERTIES EXPORT_NAME runtime)
kgen_configure_runtime(kgen_runtime ${KGEN_WITH_CUDA})

if(KGEN_WITH_CUDA)
  # Static, and never libcuda, so that programs start on a machine with no driver.
  target_link_libraries(kgen_runtime PRIVATE CUDA::cudart_static)
  kgen_add_folder(thrust)
endif()
