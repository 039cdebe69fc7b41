# It links no runtime: each test program brings the real one or the simulated one.
add_library(kgen_testing OBJECT run.c check.c values.c arrays.c trials.c graph.c)
target_include_directories(kgen_testing PUBLIC . ${KGEN_INCLUDE_DIRS})
target_link_libraries(kgen_testing PUBLIC m Threads::Threads)
