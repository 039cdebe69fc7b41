# Whole ops, from spec to result, against values computed in plain C.

foreach(module basics fields tensors lidar sparse)
  kgen_add_test_modules(${module}_ops SPECS ../specs/${module}.kspec)
endforeach()

set(clouds point_clouds.c ordering.c)
kgen_add_test(basics SOURCES basics.c MODULES basics_ops)
kgen_add_test(fields SOURCES fields.c MODULES fields_ops)
kgen_add_test(tensors SOURCES tensors.c MODULES tensors_ops)
kgen_add_test(lidar SOURCES lidar.c ${clouds} MODULES lidar_ops)
kgen_add_test(sparse SOURCES sparse.c ordering.c MODULES sparse_ops)

set(all_ops basics_ops fields_ops tensors_ops lidar_ops sparse_ops)
kgen_add_test(calls SOURCES calls.c MODULES basics_ops fields_ops tensors_ops)
kgen_add_test(counts SOURCES counts.c ${clouds} MODULES ${all_ops})
kgen_add_test(typed SOURCES typed.c ${clouds} MODULES ${all_ops} RUNS reference serial sim gpu)
kgen_add_test(graphs SOURCES graphs.c ${clouds} MODULES ${all_ops} RUNS sim gpu)
kgen_add_test(repeatable SOURCES repeatable.c MODULES tensors_ops sparse_ops RUNS baseline avx2 avx512 sim gpu)

kgen_add_test_modules(huge_ops SPECS specs/huge.kspec)
kgen_add_test(huge SOURCES huge.c MODULES huge_ops RUNS threads gpu LABELS huge)
