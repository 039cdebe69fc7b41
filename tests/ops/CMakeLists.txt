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

# The rest of the language.
foreach(module numbers mixed bools reductions indexing pieces plans sequences constants huge)
  kgen_add_test_modules(${module}_ops SPECS specs/${module}.kspec)
endforeach()
kgen_add_test_modules(upgraded_ops SPECS ../gen/upgrade/after.kspec)
kgen_add_test_modules(items_ops SPECS specs/items.kspec specs/library/geometry.kspec IMPORT_DIRS specs/library)

kgen_add_test(numbers SOURCES numbers.c MODULES numbers_ops)
kgen_add_test(bools SOURCES bools.c MODULES bools_ops)
kgen_add_test(mixed SOURCES mixed.c MODULES mixed_ops)
kgen_add_test(upgraded SOURCES upgraded.c MODULES upgraded_ops RUNS serial gpu)
kgen_add_test(items SOURCES items.c MODULES items_ops)
kgen_add_test(reductions SOURCES reductions.c MODULES reductions_ops)
kgen_add_test(indexing SOURCES indexing.c MODULES indexing_ops)
kgen_add_test(pieces SOURCES pieces.c MODULES pieces_ops)
kgen_add_test(plans SOURCES plans.c MODULES plans_ops RUNS threads sim gpu)
kgen_add_test(constants SOURCES constants.c MODULES constants_ops)
kgen_add_test(sequences SOURCES sequences.c ordering.c MODULES sequences_ops)
kgen_add_test(huge SOURCES huge.c ${clouds} MODULES huge_ops lidar_ops sparse_ops RUNS threads gpu LABELS huge)
