# Scatters: how accurate their sums and products are, and what memory they touch.

kgen_add_test_modules(scatters_ops SPECS scatters.kspec)
kgen_add_test(scatter_sums SOURCES sums.c MODULES scatters_ops)
kgen_add_test(scatter_edges SOURCES edges.c MODULES scatters_ops RUNS threads sim gpu)

kgen_add_test_modules(half_bytes_ops SPECS half_bytes.kspec)
kgen_add_test(half_bytes SOURCES half_bytes.c MODULES half_bytes_ops RUNS avx2 sim gpu)

kgen_add_test_modules(passes_ops SPECS passes.kspec)
kgen_add_test(scatter_passes SOURCES passes.c MODULES passes_ops RUNS reference threads serial sim gpu)
