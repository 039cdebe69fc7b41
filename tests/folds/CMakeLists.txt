# The start, the order and the range of scans and reductions, and the fns that they refuse.

kgen_add_test_modules(folds_ops SPECS folds.kspec)
kgen_add_test(folds SOURCES folds.c MODULES folds_ops)
kgen_add_test_modules(skipping_ops SPECS skipping.kspec)
kgen_add_test(skipping SOURCES skipping.c MODULES skipping_ops)

add_test(NAME folds.refused COMMAND ${PROJECT_SOURCE_DIR}/tests/gen/errors.sh $<TARGET_FILE:kgen>
                                    ${CMAKE_CURRENT_SOURCE_DIR}/refused.kspec)
add_test(NAME folds.combiners COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/combiners.sh $<TARGET_FILE:kgen>)
set_tests_properties(folds.refused folds.combiners PROPERTIES LABELS cpu TIMEOUT 300
                                                              ENVIRONMENT CC=${CMAKE_C_COMPILER})
