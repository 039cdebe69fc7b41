option(KGEN_TEST_SIM "Also run the CUDA code on the simulated device" ON)

enable_language(CXX)
include(support/KgenTest.cmake)

kgen_add_folder(support)
if(KGEN_TEST_SIM)
  kgen_add_folder(sim)
endif()
foreach(folder gen runtime math std ops thrust cmake)
  kgen_add_folder(${folder})
endforeach()
