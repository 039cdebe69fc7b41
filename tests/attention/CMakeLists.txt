# Softmaxes of sums, which a GPU runs in one pass, against values computed in plain C.

kgen_add_test_modules(attention_ops SPECS attention.kspec)
kgen_add_test(attention SOURCES attention.c MODULES attention_ops RUNS threads sim gpu)
