/* Conversions to and from DLPack. The numbers are those of its specification. */
#include DLPACK_HEADER
#include "lidar.kg.h"
#include "testing.h"
#include <kgen/dlpack.h>

static size_t bytes_in_use(void) { return kg_get_stats(test_device).in_use; }

static kg_array six_floats(void) {
    float numbers[] = {0, 1, 2, 3, 4, 5};
    kg_array host = kg_wrap(numbers, KG_F32, KG_CPU, KG_SHAPE(3, 2), NULL), a = {0};
    CHECK_OK(kg_to(&host, test_device, &a, test_stream));
    return a;
}

static void types(void) {
    static const struct {
        kg_dtype dtype;
        uint8_t code, bits;
    } known[] = {{KG_BOOL, 6, 8},  {KG_I8, 0, 8},   {KG_I16, 0, 16}, {KG_I32, 0, 32}, {KG_I64, 0, 64},
                 {KG_U8, 1, 8},    {KG_U16, 1, 16}, {KG_U32, 1, 32}, {KG_U64, 1, 64}, {KG_F16, 2, 16},
                 {KG_BF16, 4, 16}, {KG_F32, 2, 32}, {KG_F64, 2, 64}, {KG_C64, 5, 64}, {KG_C128, 5, 128}};
    for (int at = 0; at < COUNT_OF(known); at++) {
        DLDataType type = kg_dtype_to_dlpack(known[at].dtype);
        CHECK(type.code == known[at].code && type.bits == known[at].bits && type.lanes == 1);
        CHECK(kg_dtype_from_dlpack(type) == known[at].dtype);
    }
    CHECK(kg_dtype_from_dlpack((DLDataType){2, 32, 4}) == KG_NONE);
    CHECK(kg_dtype_from_dlpack((DLDataType){2, 8, 1}) == KG_NONE);
}

static void devices(void) {
    CHECK_EQ(kg_device_from_dlpack((DLDevice){kDLCUDAHost, 0}), KG_CPU);
    CHECK_EQ(kg_device_from_dlpack((DLDevice){kDLCUDAManaged, 2}), KG_CUDA(2));
    CHECK(kg_device_from_dlpack((DLDevice){kDLCUDA, -1}) < 0);
    DLDevice gpu = kg_device_to_dlpack(KG_CUDA(3)), cpu = kg_device_to_dlpack(KG_CPU);
    CHECK(gpu.device_type == 2 && gpu.device_id == 3 && cpu.device_type == 1 && cpu.device_id == 0);
}

/* Weak, since a build without CUDA links this too. */
__attribute__((weak)) int cudaMallocManaged(void **out, size_t bytes, unsigned flags);
__attribute__((weak)) int cudaFree(void *block);
__attribute__((weak)) int cudaSetDevice(int index);

static void managed_memory_goes_to_its_own_gpu(void) {
    if (test_device == KG_CPU || !cudaMallocManaged) test_skip("this needs a GPU");
    enum { ATTACH_GLOBAL = 1 };
    int last = kg_gpu_count() - 1;
    DLTensor tensor = {.device = {kDLCUDAManaged, 0}, .dtype = {kDLFloat, 32, 1}};
    CHECK(!cudaSetDevice(last) && !cudaMallocManaged(&tensor.data, 4, ATTACH_GLOBAL) && !cudaSetDevice(0));
    kg_array view;
    CHECK_OK(kg_from_dlpack(&tensor, &view));
    CHECK(view.device == KG_CUDA(last) && !cudaFree(tensor.data));
}

static void a_short_tensor_holds_little(void) {
    size_t before = bytes_in_use();
    kg_array a = {0}, back;
    CHECK_OK(kg_new(KG_I32, test_device, KG_SHAPE(100000), &a, test_stream));
    CHECK_OK(kg_copy(test_counted(TEST_LIST(KG_I32, 4, 5, 6), 2), &a, test_stream));
    DLManagedTensor *managed = NULL;
    CHECK_OK(kg_to_dlpack(&a, &managed, test_stream));
    CHECK(managed && bytes_in_use() - before < 4000);
    CHECK_OK(kg_from_dlpack(&managed->dl_tensor, &back));
    CHECK_LIST(&back, 4, 5);
    managed->deleter(managed);
}

static void views_go_both_ways(void) {
    kg_array a = six_floats(), backwards = kg_slice(&a, 0, 2, -1, -1), back;
    DLTensor tensor = {0};
    CHECK_OK(kg_as_dlpack(&backwards, &tensor));
    CHECK(tensor.data == (float *)a.data + 4 && tensor.ndim == 2 && tensor.shape[0] == 3 &&
          tensor.strides[0] == -2);
    CHECK_OK(kg_from_dlpack(&tensor, &back));
    CHECK(!back.owner);
    CHECK_LIST(&back, 4, 5, 2, 3, 0, 1);

    DLTensor later = {a.data, tensor.device, 2, tensor.dtype, (int64_t[]){2, 2}, NULL, sizeof(float)};
    CHECK_OK(kg_from_dlpack(&later, &back));
    CHECK_LIST(&back, 1, 2, 3, 4);
    CHECK_OK(kg_free(&a, test_stream));
}

static void a_managed_tensor_owns_its_array(void) {
    size_t before = bytes_in_use();
    kg_array a = six_floats(), back = {0};
    CHECK_OK(kg_set_length(&a, 2, test_stream));
    DLManagedTensor *managed = NULL;
    CHECK_OK(kg_to_dlpack(&a, &managed, test_stream));
    CHECK(managed && !a.data && !a.owner && !a.ndim && bytes_in_use() > before);
    CHECK_OK(kg_from_dlpack(&managed->dl_tensor, &back));
    CHECK_LIST(&back, 0, 1, 2, 3);
    managed->deleter(managed);
    CHECK_EQ(bytes_in_use(), before);
}

static void refusals(void) {
    kg_array a = six_floats(), empty = {0}, view = {0}, points;
    DLTensor good = {0}, bad;
    DLManagedTensor *managed = NULL;
    CHECK_OK(kg_as_dlpack(&a, &good));
    bad = good, bad.dtype.lanes = 2;
    CHECK_STATUS(kg_from_dlpack(&bad, &view), KG_ERR_TYPE);
    bad = good, bad.device.device_type = 10;
    CHECK_STATUS(kg_from_dlpack(&bad, &view), KG_ERR_DEVICE);
    bad = good, bad.ndim = 9;
    CHECK_STATUS(kg_from_dlpack(&bad, &view), KG_ERR_ARGUMENT);
    bad = good, bad.byte_offset = 1;
    CHECK_STATUS(kg_from_dlpack(&bad, &view), KG_ERR_ARGUMENT);
    CHECK_ERROR_SAYS("aligned");
    CHECK_STATUS(kg_from_dlpack(NULL, &view), KG_ERR_ARGUMENT);
    CHECK_STATUS(kg_to_dlpack(&empty, &managed, test_stream), KG_ERR_ARGUMENT);
    CHECK_STATUS(kg_to_dlpack(&a, NULL, test_stream), KG_ERR_ARGUMENT);
    CHECK_OK(kg_set_length(&a, 1, test_stream));
    CHECK_STATUS(kg_as_dlpack(&a, &bad), KG_ERR_SHAPE);

    CHECK_OK(kg_new(lidar_Point_dtype, test_device, KG_SHAPE(2), &points, test_stream));
    CHECK_STATUS(kg_to_dlpack(&points, &managed, test_stream), KG_ERR_TYPE);
    CHECK_ERROR_SAYS("DLPack has no structs");
    CHECK(!managed && !view.data && a.owner && points.owner);
    CHECK_OK(kg_free(&points, test_stream));
    CHECK_OK(kg_free(&a, test_stream));
}

static void versioned_tensors(void) {
#ifdef DLPACK_MAJOR_VERSION
    kg_array a = six_floats(), back = {0};
    DLManagedTensorVersioned *managed = NULL;
    CHECK_OK(kg_to_dlpack_versioned(&a, &managed, test_stream));
    CHECK(managed && managed->version.major == 1 && managed->flags == 0 && !a.owner);
    CHECK_OK(kg_from_dlpack_versioned(managed, true, &back));
    CHECK_LIST(&back, 0, 1, 2, 3, 4, 5);
    managed->flags = 1;
    CHECK_OK(kg_from_dlpack_versioned(managed, false, &back));
    CHECK_STATUS(kg_from_dlpack_versioned(managed, true, &back), KG_ERR_ARGUMENT);
    CHECK_ERROR_SAYS("read-only");
    managed->version.major = 2;
    CHECK_STATUS(kg_from_dlpack_versioned(managed, false, &back), KG_ERR_ARGUMENT);
    managed->deleter(managed);
#else
    test_skip("this DLPack is older than 1.0");
#endif
}

TEST_MAIN(TEST(types), TEST(devices), TEST(managed_memory_goes_to_its_own_gpu),
          TEST(a_short_tensor_holds_little), TEST(views_go_both_ways), TEST(a_managed_tensor_owns_its_array),
          TEST(refusals), TEST(versioned_tensors))
