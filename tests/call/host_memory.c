/* The host reads the caller's own pinned, registered and managed memory in stream order. */
#include "agreement.kg.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

/* Weak, since a build without CUDA links this too. */
#define WEAK __attribute__((weak))
WEAK int cudaHostAlloc(void **out, size_t bytes, unsigned flags);
WEAK int cudaFreeHost(void *block);
WEAK int cudaHostRegister(void *block, size_t bytes, unsigned flags);
WEAK int cudaHostUnregister(void *block);
WEAK int cudaMallocManaged(void **out, size_t bytes, unsigned flags);
WEAK int cudaFree(void *block);

enum { PAGE = 1 << 16, MANAGED_GLOBALLY = 1 };

typedef struct shared {
    int32_t values[4];
    int64_t count;
} shared;

/* Returns a CPU view of `memory`, with a pending copy of the elements 5, 6, 7 and the count 3 into it. */
static kg_array arriving(shared *memory, kg_device written_as) {
    kg_array *source = test_counted(TEST_LIST(KG_I32, 5, 6, 7, 8), 3);
    *memory = (shared){{0}, 0};
    kg_array view = kg_wrap(memory->values, KG_I32, written_as, KG_SHAPE(4), NULL);
    view.count = &memory->count;
    test_hold_up(test_stream);
    CHECK_OK(kg_copy(source, &view, test_stream));
    view.device = KG_CPU;
    return view;
}

static void check_readers(shared *memory, kg_device written_as) {
    kg_array first = kg_wrap(memory->values, KG_I32, KG_CPU, 0, NULL, NULL);
    int32_t value = 0, copied[3] = {0};
    arriving(memory, written_as);
    CHECK(!kg_item(&first, KG_I32, &value, test_stream) && value == 5);

    int64_t length = 0;
    kg_array view = arriving(memory, written_as);
    CHECK(!kg_length(&view, &length, test_stream) && length == 3);

    char text[32] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    view = arriving(memory, written_as);
    CHECK(file && !kg_print(file, &view, test_stream) && !fclose(file) && strcmp(text, "[5, 6, 7]\n") == 0);

    kg_array three = kg_wrap(memory->values, KG_I32, KG_CPU, KG_SHAPE(3), NULL),
             pageable = kg_wrap(copied, KG_I32, KG_CPU, KG_SHAPE(3), NULL);
    arriving(memory, written_as);
    CHECK(!kg_copy(&three, &pageable, test_stream) && copied[2] == 7);

    kg_array reversed = kg_slice(&three, 0, 2, -1, -1);
    FOR_EACH(kg_device, device, KG_CPU, test_device) {
        kg_array *out = test_empty();
        arriving(memory, written_as);
        CHECK_OK(kg_to(&reversed, device, out, test_stream));
        CHECK_LIST(out, 7, 6, 5);
    }

    kg_array *ones = TEST_LIST(KG_I32, 1, 1), *sums = test_empty();
    arriving(memory, written_as);
    CHECK_OK(agreement_add(ones, &first, sums, test_stream));
    CHECK_LIST(sums, 6, 6);

    arriving(memory, written_as);
    CHECK(!agreement_add(&three, &three, &pageable, test_stream) && copied[2] == 14);
}

static void allocated_memory(void) {
    void *memory = NULL;
    CHECK_EQ(cudaHostAlloc(&memory, sizeof(shared), 0), 0);
    check_readers(memory, KG_CPU);
    CHECK_EQ(cudaFreeHost(memory), 0);
}

static void registered_memory(void) {
    void *memory = aligned_alloc(PAGE, PAGE);
    CHECK(memory && !cudaHostRegister(memory, PAGE, 0));
    check_readers(memory, KG_CPU);
    CHECK_EQ(cudaHostUnregister(memory), 0);
    free(memory);
}

static void managed_memory(void) {
    void *memory = NULL;
    CHECK_EQ(cudaMallocManaged(&memory, sizeof(shared), MANAGED_GLOBALLY), 0);
    check_readers(memory, test_device);
    CHECK_EQ(cudaFree(memory), 0);
}

static void pageable_memory_needs_no_wait(void) {
    int32_t value = 0;
    kg_array *x = TEST_LIST(KG_I32, 1), host = kg_wrap(&(int32_t){2}, KG_I32, KG_CPU, 0, NULL, NULL);
    uint64_t waits = kg_get_stats(test_device).waits;
    test_hold_up(test_stream);
    CHECK(!agreement_add(x, &host, x, test_stream) && !agreement_add(&host, &host, &host, test_stream));
    CHECK(!kg_item(&host, KG_I32, &value, test_stream) && value == 4);
    CHECK_EQ(kg_get_stats(test_device).waits, waits);
}

TEST_MAIN(TEST(allocated_memory), TEST(registered_memory), TEST(managed_memory),
          TEST(pageable_memory_needs_no_wait))
