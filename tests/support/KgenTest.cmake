# Registers one test source for each CPU path, the simulated device and a real GPU.

# Sets `result` to the runtimes that tests link: `real`, `sim` or both. Without CUDA the simulated runtime
# also serves the CPU tests, so that generated C is compiled once.
function(_kgen_test_runtimes result)
  if(NOT TARGET kgen_runtime_sim)
    set(${result} real PARENT_SCOPE)
  elseif(KGEN_WITH_CUDA)
    set(${result} real sim PARENT_SCOPE)
  else()
    set(${result} sim PARENT_SCOPE)
  endif()
endfunction()

# kgen_add_test_modules(<name> SPECS <spec>... [IMPORT_DIRS <dir>...])
#
# Generates the specs and compiles their C once, as <name>. <name>_real and <name>_sim add the CUDA code and
# the runtime of each kind.
function(kgen_add_test_modules name)
  _kgen_test_runtimes(runtimes)
  set(devices CPU_ONLY)
  if(KGEN_WITH_CUDA OR TARGET kgen_runtime_sim)
    set(devices "")
  endif()
  kgen_generate(generated ${devices} DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}.kg" ${ARGN})
  add_library(${name} OBJECT ${generated_C})
  target_include_directories(${name} PUBLIC ${generated_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/runtime/include)
  kgen_use_kernel_flags(${name})

  foreach(runtime IN LISTS runtimes)
    set(library ${name}_${runtime})
    add_library(${library} STATIC)
    target_link_libraries(${library} PUBLIC ${name})
    if(runtime STREQUAL "sim")
      kgen_sim_sources(${library} ${generated_CUDA})
      target_link_libraries(${library} PUBLIC kgen_runtime_sim)
    else()
      target_sources(${library} PRIVATE ${generated_CUDA})
      target_link_libraries(${library} PUBLIC kgen::runtime)
      kgen_use_kernel_flags(${library})
    endif()
  endforeach()
endfunction()

# One run of a test program. The arguments after the label are its environment.
function(_kgen_add_run name program label)
  add_test(NAME ${name} COMMAND ${program})
  # Tests share the cores, so a thread that spins while it waits would starve the others.
  set(environment OMP_WAIT_POLICY=passive ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${label}" ENVIRONMENT "${environment}"
                                          SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# kgen_add_test(<name> SOURCES <file>... [MODULES <name>...] [RUNS <run>...] [LABELS <label>...])
#
# Builds test_<name> and test_<name>_sim, and registers <name>.<run> for each run. By default these are
# reference, baseline, avx2, avx512, serial (the best CPU path, on one thread), sim and gpu. Compile options
# go on the target test_<name>_objects.
function(kgen_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;MODULES;RUNS;LABELS")
  if(NOT arg_RUNS)
    set(arg_RUNS reference baseline avx2 avx512 serial sim gpu)
  endif()
  set(objects test_${name}_objects)
  add_library(${objects} OBJECT ${arg_SOURCES})
  target_link_libraries(${objects} PUBLIC kgen_testing ${arg_MODULES})
  target_compile_options(${objects} PRIVATE -O1 -ffp-contract=off)

  _kgen_test_runtimes(runtimes)
  set(real_program test_${name})
  set(sim_program test_${name}_sim)
  set(real_runtime kgen::runtime)
  set(sim_runtime kgen_runtime_sim)
  if(NOT "real" IN_LIST runtimes)
    set(real_program ${sim_program})
  elseif(NOT "sim" IN_LIST arg_RUNS)
    set(runtimes real)
  endif()
  foreach(runtime IN LISTS runtimes)
    list(TRANSFORM arg_MODULES APPEND _${runtime} OUTPUT_VARIABLE libraries)
    add_executable(${${runtime}_program})
    target_link_libraries(${${runtime}_program} PRIVATE ${objects} kgen_testing ${libraries}
                                                        ${${runtime}_runtime})
  endforeach()

  set(reference KG_REFERENCE=1)
  set(baseline KG_ISA=baseline OMP_NUM_THREADS=3)
  set(avx2 KG_ISA=avx2 OMP_NUM_THREADS=2)
  set(avx512 KG_ISA=avx512 OMP_NUM_THREADS=4)
  set(serial OMP_NUM_THREADS=1)
  foreach(run IN LISTS arg_RUNS)
    if(run STREQUAL "sim")
      if(TARGET kgen_runtime_sim)
        _kgen_add_run(${name}.sim ${sim_program} "sim;${arg_LABELS}" KGEN_TEST_DEVICE=sim)
      endif()
    elseif(run STREQUAL "gpu")
      set(device none)
      if(KGEN_WITH_CUDA)
        set(device gpu)
      endif()
      _kgen_add_run(${name}.gpu ${real_program} "gpu;${arg_LABELS}" KGEN_TEST_DEVICE=${device})
    else()
      _kgen_add_run(${name}.${run} ${real_program} "cpu;${arg_LABELS}" KGEN_TEST_DEVICE=cpu ${${run}})
    endif()
  endforeach()
endfunction()
