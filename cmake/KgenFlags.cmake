# The compiler flags that kgen's code relies on, whatever flags the project around it has.
#
# A project's -ffast-math and its kin are undone by flags of the opposite sense. Those are set on each source file,
# because CMake puts a file's options after all others, even ones that are added to the target later.

set(KGEN_KERNEL_C_FLAGS -O3 -fopenmp-simd CACHE INTERNAL "What makes the kernels' loops fast")
if(KGEN_SANITIZE)
  # Sanitizers' checks keep loops scalar, so -O3 would only take longer to compile.
  set(KGEN_KERNEL_C_FLAGS -O1 -fopenmp-simd CACHE INTERNAL "")
endif()

# The two after -fno-fast-math change no result, and let loops vectorise.
set(kgen_float_flags -fno-fast-math -fno-trapping-math -fno-math-errno -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|i.86)$")
  list(APPEND kgen_float_flags -msse2 -mfpmath=sse)
endif()
set(KGEN_FLOAT_C_FLAGS ${kgen_float_flags} CACHE INTERNAL "IEEE 754 arithmetic, in flags that gcc and clang both take")
set(KGEN_FLOAT_CUDA_FLAGS --ftz=false --prec-div=true --prec-sqrt=true CACHE INTERNAL "The same for nvcc")

# Gives IEEE 754 arithmetic to the sources that a target has so far. Call it in the target's folder.
function(kgen_use_ieee_arithmetic target)
  set(c_flags ${KGEN_FLOAT_C_FLAGS})
  get_target_property(options ${target} COMPILE_OPTIONS)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    # The warning that one flag overrides another has this name since clang 18, and the other one before.
    list(APPEND c_flags -Wno-unknown-warning-option -Wno-overriding-option -Wno-overriding-t-option)
  elseif("${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${config}} ${options}" MATCHES "-fsingle-precision-constant")
    list(APPEND c_flags -fno-single-precision-constant) # Only on need, since clang-tidy and clangd refuse it.
  endif()

  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    if(source MATCHES "\\.c$")
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS ${c_flags})
    elseif(source MATCHES "\\.cu$")
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS ${KGEN_FLOAT_CUDA_FLAGS})
    endif()
  endforeach()
  # Linking with -Ofast or either of these adds start-up code that flushes subnormals to zero in the whole process.
  target_link_options(${target} PRIVATE "$<HOST_LINK:SHELL:-O3 -fno-fast-math -fno-unsafe-math-optimizations>")
endfunction()

# Gives a target, once it has its sources, all that generated code and the kernel headers rely on.
function(kgen_use_kernel_flags target)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${KGEN_KERNEL_C_FLAGS}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:-O3>")
  # For Nsight Compute's source view. nvcc warns if it also gets -G, which includes it.
  if(NOT "${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_FLAGS_DEBUG}" MATCHES "(^| )(-G|--device-debug)")
    target_compile_options(${target} PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<CONFIG:Debug,RelWithDebInfo>>:-lineinfo>")
  endif()
  target_compile_features(${target} PUBLIC c_std_11)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
  kgen_use_ieee_arithmetic(${target})
  if(KGEN_WITH_CUDA)
    _kgen_drop_old_architectures(${target})
  endif()
endfunction()
