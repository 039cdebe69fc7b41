# Checking a call, and the CPU back end's strategies.
if(NOT TARGET kgen::kgen)
  return()
endif()

kgen_add_test_modules(binding_ops SPECS binding.kspec)
kgen_add_test(binding SOURCES binding.c MODULES binding_ops RUNS serial)

kgen_add_test_modules(drivers_ops SPECS drivers.kspec)
kgen_add_test(drivers SOURCES drivers.c MODULES drivers_ops RUNS baseline avx2 avx512)
