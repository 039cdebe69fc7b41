# Steps that the CPU runs slice by slice, at sizes for which it does so.

kgen_add_test_modules(chains_ops SPECS chains.kspec)
kgen_add_test(chains SOURCES chains.c MODULES chains_ops RUNS avx2 avx512 serial)

# Those that a GPU runs tile by tile.
kgen_add_test_modules(chain_tiles_ops SPECS tiles.kspec)
kgen_add_test(chain_tiles SOURCES tiles.c MODULES chain_tiles_ops RUNS sim gpu)
