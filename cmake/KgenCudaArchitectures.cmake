# Which GPU architectures kgen's code is compiled for.
#
# nvidia-smi is asked, not CUDA, since it answers even where CUDA cannot open the GPU. Architectures are written as
# in CMAKE_CUDA_ARCHITECTURES: `90` is machine code and PTX, and `90-real` machine code alone.

# Sets `result` to the architectures that both `nvcc` and kgen support, oldest first.
function(_kgen_supported_architectures nvcc result)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" architectures "${listing}")
  list(FILTER architectures EXCLUDE REGEX "^[1-6].$") # Kernels need Volta's independent thread scheduling.
  list(REMOVE_DUPLICATES architectures)
  list(SORT architectures COMPARE NATURAL)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# Sets `result` to the compute capabilities of this machine's GPUs, such as 86.
function(_kgen_local_gpus result)
  set(capabilities "")
  if(NOT CMAKE_CROSSCOMPILING)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE listing ERROR_QUIET)
    string(REPLACE "\n" ";" capabilities "${listing}")
    list(FILTER capabilities INCLUDE REGEX "^[0-9]+\\.[0-9]$")
    list(TRANSFORM capabilities REPLACE "\\." "")
  endif()
  set(${result} ${capabilities} PARENT_SCOPE)
endfunction()

# Sets `result` to the newest supported architecture that each GPU can run, which is none for one that is too old.
function(_kgen_architectures_for_gpus gpus result)
  set(chosen "")
  foreach(gpu IN LISTS gpus)
    set(newest "")
    foreach(architecture IN LISTS KGEN_SUPPORTED_ARCHITECTURES)
      if(architecture LESS_EQUAL gpu)
        set(newest ${architecture})
      endif()
    endforeach()
    list(APPEND chosen ${newest})
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  list(TRANSFORM chosen REPLACE "^90$" "90a") # which adds the instruction wgmma
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Sets `result` to machine code for each major architecture, and PTX for GPUs that are newer than nvcc. PTX alone
# would not do, since a driver that is older than the toolkit refuses it. CMake's `all-major` knows only the toolkits
# that are older than CMake.
function(_kgen_portable_architectures result)
  set(chosen "")
  set(previous "")
  foreach(architecture IN LISTS KGEN_SUPPORTED_ARCHITECTURES)
    math(EXPR major "${architecture} / 10")
    # A Jetson runs only machine code of its own minor version.
    if(NOT major EQUAL previous OR (CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND architecture MATCHES "^(72|87)$"))
      list(APPEND chosen ${architecture})
    endif()
    set(previous ${major})
  endforeach()
  list(POP_BACK chosen newest)
  list(TRANSFORM chosen REPLACE "^90$" "90a")
  list(TRANSFORM chosen APPEND -real)
  set(${result} ${chosen} ${newest} PARENT_SCOPE)
endfunction()

# A project's own CUDA code may be for older GPUs than kgen's can be. So is CMake's default with CUDA 12, which is 52.
function(_kgen_drop_old_architectures target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "all")
    set(architectures ${KGEN_SUPPORTED_ARCHITECTURES})
  elseif(architectures STREQUAL "all-major")
    set(architectures ${KGEN_PORTABLE_ARCHITECTURES})
  elseif(architectures MATCHES "^[1-9]")
    list(FILTER architectures EXCLUDE REGEX "^[1-6].(-.*)?$")
    if(NOT architectures)
      set(architectures ${KGEN_DEFAULT_ARCHITECTURES})
    endif()
  else()
    return()
  endif()
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
endfunction()

# Sets `result` to a target's architectures as nvcc's options, for builds without CMake.
function(_kgen_architecture_options target result)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  set(options "")
  foreach(architecture IN LISTS architectures)
    string(REGEX MATCH "^[0-9]+[a-z]?" number ${architecture})
    if(architecture STREQUAL "native")
      list(APPEND options -arch=native)
    endif()
    if(number AND NOT architecture MATCHES "-virtual$")
      list(APPEND options -gencode=arch=compute_${number},code=sm_${number})
    endif()
    if(number AND NOT architecture MATCHES "-real$")
      list(APPEND options -gencode=arch=compute_${number},code=compute_${number})
    endif()
  endforeach()
  list(JOIN options " " options)
  set(${result} "${options}" PARENT_SCOPE)
endfunction()
