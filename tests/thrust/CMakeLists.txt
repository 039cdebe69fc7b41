# Thrust needs nvcc and a real GPU. The linker sends the calls that stall a device through counters.c.
if(NOT TARGET kgen::thrust)
  return()
endif()

add_executable(test_thrust algorithms.cu vector.cu counters.c main.c)
target_link_libraries(test_thrust PRIVATE kgen::thrust kgen_testing)
foreach(function cudaMalloc cudaFree cudaMemset cudaMallocAsync cudaStreamSynchronize)
  target_link_options(test_thrust PRIVATE LINKER:--wrap=${function})
endforeach()
_kgen_add_run(thrust.gpu test_thrust gpu KGEN_TEST_DEVICE=gpu)
