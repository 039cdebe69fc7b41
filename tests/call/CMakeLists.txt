# Checking a call, and the CPU back end's strategies.
if(NOT TARGET kgen::kgen)
  return()
endif()

kgen_add_test_modules(binding_ops SPECS binding.kspec)
kgen_add_test(binding SOURCES binding.c MODULES binding_ops RUNS serial)

kgen_add_test_modules(agreement_ops SPECS agreement.kspec)
kgen_add_test(agreement SOURCES agreement.c MODULES agreement_ops RUNS serial sim gpu)
kgen_add_test(late_errors SOURCES late_errors.c MODULES agreement_ops RUNS sim gpu)
kgen_add_test(host_memory SOURCES host_memory.c MODULES agreement_ops RUNS sim gpu)

kgen_add_test_modules(drivers_ops SPECS drivers.kspec)
kgen_add_test(drivers SOURCES drivers.c MODULES drivers_ops RUNS baseline avx2 avx512)

# Sanitizers' checks keep loops scalar.
if(CMAKE_OBJDUMP AND NOT KGEN_SANITIZE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64")
  kgen_generate(vectors CPU_ONLY DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/vector_loops.kg SPECS vectors.kspec)
  add_library(vector_loops OBJECT ${vectors_C})
  target_include_directories(vector_loops PRIVATE ${vectors_INCLUDE_DIRS} ${KGEN_INCLUDE_DIRS})
  kgen_use_kernel_flags(vector_loops)
  add_test(NAME vectorised
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/vectorised.sh ${CMAKE_OBJDUMP} $<TARGET_OBJECTS:vector_loops> 15)
  set_tests_properties(vectorised PROPERTIES LABELS cpu)
endif()
