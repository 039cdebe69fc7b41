// kgen.h as C++ sees it, and the values and layouts that never change.
#include <kgen/kgen.h>

#include "testing.h"
#include <type_traits>

static_assert(KG_OK == 0 && KG_ERR_ARGUMENT == 1 && KG_ERR_INDEX == 6 && KG_ERR_CUDA == 10);
static_assert(KG_BOOL == 0x100 && KG_F32 == 0x10B && KG_C128 == 0x10E);
static_assert(sizeof(kg_array) == 168 && offsetof(kg_array, shape) == 24 && offsetof(kg_array, count) == 152);
static_assert(sizeof(kg_scalar) == 24 && sizeof(kg_stats) == 48 && sizeof(kg_allocator) == 24);
static_assert(std::is_trivial_v<kg_array>);

static void a_shape_takes_any_integers_and_evaluates_them_once() {
    size_t rows = 2;
    short columns = 3;
    kg_array a = {};
    CHECK_OK(kg_new(KG_F32, KG_CPU, KG_SHAPE(rows++, columns, 4U), &a, nullptr));
    CHECK_SHAPE(&a, 2, 3, 4);
    CHECK_EQ(rows, 3);
    CHECK_OK(kg_free(&a, nullptr));
}

TEST_MAIN(TEST(a_shape_takes_any_integers_and_evaluates_them_once))
