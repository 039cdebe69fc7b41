# The compiler flags that kgen's code relies on, whatever flags the project around it has.
#
# A project's -ffast-math and its kin are undone by flags of the opposite sense. Those are set on each source file,
# because CMake puts a file's options after all others, even ones that are added to the target later.

set(KGEN_KERNEL_C_FLAGS -O3 -fopenmp-simd CACHE INTERNAL "What makes the kernels' loops fast")

function(_kgen_choose_float_flags)
  # The two after -fno-fast-math change no result, and let loops vectorise.
  set(flags -fno-fast-math -fno-trapping-math -fno-math-errno -ffp-contract=off)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|i.86)$")
    list(APPEND flags -msse2 -mfpmath=sse)
  endif()
  set(KGEN_FLOAT_C_FLAGS ${flags} CACHE INTERNAL "IEEE 754 arithmetic, in flags that gcc and clang both take")

  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    set(flags -fno-single-precision-constant)
    if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 10)
      list(APPEND flags -fno-allow-store-data-races) # -Ofast allows them.
    endif()
  elseif(CMAKE_C_COMPILER_VERSION VERSION_LESS 18)
    set(flags -Wno-overriding-t-option)
  else()
    set(flags -Wno-overriding-option)
  endif()
  set(KGEN_FLOAT_OWN_C_FLAGS ${flags} CACHE INTERNAL "The flags for IEEE 754 arithmetic that only this compiler takes")
endfunction()
_kgen_choose_float_flags()

# Gives IEEE 754 arithmetic to the sources that a target has so far. Call it in the target's folder.
function(kgen_use_ieee_arithmetic target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    if(source MATCHES "\\.c$")
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS ${KGEN_FLOAT_C_FLAGS} ${KGEN_FLOAT_OWN_C_FLAGS})
    elseif(source MATCHES "\\.cu$")
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS --ftz=false --prec-div=true --prec-sqrt=true)
    endif()
  endforeach()
  # Linking with -Ofast or either of these adds start-up code that flushes subnormals to zero in the whole process.
  target_link_options(${target} PRIVATE "$<HOST_LINK:SHELL:-O3 -fno-fast-math -fno-unsafe-math-optimizations>")
endfunction()

# Gives a target, once it has its sources, all that generated code and the kernel headers rely on.
function(kgen_use_kernel_flags target)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${KGEN_KERNEL_C_FLAGS}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:-O3>")
  target_compile_features(${target} PUBLIC c_std_11)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
  kgen_use_ieee_arithmetic(${target})
  if(KGEN_WITH_CUDA)
    _kgen_drop_old_architectures(${target})
  endif()
endfunction()
