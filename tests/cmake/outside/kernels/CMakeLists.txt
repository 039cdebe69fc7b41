kgen_add_library(kernels SPECS first-steps.kspec renamed.kspec IMPORT_DIRS common)
