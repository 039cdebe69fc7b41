# kgen::thrust puts one header of its own before Thrust's on the include path, which moves the temporary storage
# of Thrust's algorithms onto the pool. Files that include no Thrust header pay nothing.
add_library(kgen_thrust STATIC temporary.c)
add_library(kgen::thrust ALIAS kgen_thrust)
target_include_directories(kgen_thrust PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                       PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kgen_thrust PUBLIC kgen::runtime)
# As a system folder it would be searched after the toolkit's.
set_target_properties(kgen_thrust PROPERTIES EXPORT_NAME thrust EXPORT_NO_SYSTEM ON SYSTEM OFF)
