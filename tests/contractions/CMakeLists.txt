# Reductions that run in tiles, against values computed in plain C.

kgen_add_test_modules(contractions_ops SPECS contractions.kspec)
kgen_add_test(products SOURCES products.c MODULES contractions_ops RUNS avx2 avx512 threads sim gpu)
kgen_add_test(contractions SOURCES contractions.c MODULES contractions_ops RUNS avx2 avx512 threads sim gpu)
