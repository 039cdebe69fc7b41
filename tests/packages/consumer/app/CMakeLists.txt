if(NOT KGEN_URL)
  find_package(kgen REQUIRED) # A second search must do no harm.
endif()

add_executable(app main.c)
target_link_libraries(app PRIVATE kernels)

add_executable(std_app EXCLUDE_FROM_ALL std_main.c)
target_link_libraries(std_app PRIVATE kgen::std_fill)

if(WITH_THRUST)
  add_executable(thrust_app thrust_main.cu)
  target_link_libraries(thrust_app PRIVATE kgen::thrust)
endif()
