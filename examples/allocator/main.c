/* Puts the application's allocator in place of kgen's pool. Arrays, outputs and scratch then come from it. */
#include "budget.h"
#include "example.h"
#include "scores.kg.h"

#include <math.h>

enum { COUNT = 1 << 22, BYTES = COUNT * sizeof(float) };

static void show(const char *moment, const budget *b) {
    printf("%-22s %8zu bytes in use, %zu blocks given so far\n", moment, b->in_use, b->blocks_given);
}

static void expect(bool holds, const char *claim) {
    if (holds) return;
    fprintf(stderr, "It is not true that %s.\n", claim);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    (void)wants_quick_run(argc, argv);
    kg_device device = announce_device();
    kg_stream stream;
    must(kg_stream_new(device, &stream));

    /* Enough for two arrays and some scratch, but not for a third. */
    budget b = {.device = device, .limit = BYTES * 5 / 2};
    kg_allocator allocator = budget_allocator(&b);
    must(kg_set_allocator(device, &allocator));

    static float numbers[COUNT];
    for (int i = 0; i < COUNT; i++) numbers[i] = i % 2 ? 7 : 3;
    kg_array host = kg_wrap(numbers, KG_F32, KG_CPU, KG_SHAPE(COUNT), NULL), x = {0}, z = {0}, extra = {0};
    must(kg_to(&host, device, &x, stream));
    must(scores_standardise(&x, &z, stream));
    show("With x and z:", &b);
    expect(b.in_use >= 2 * BYTES, "both arrays are the allocator's");

    float first;
    kg_array first_score = kg_select(&z, 0, 0);
    must(kg_item(&first_score, KG_F32, &first, stream));
    expect(fabsf(first + 1) < 1e-6f, "3 lies one deviation below the mean");

    expect(scores_standardise(&x, &extra, stream) == KG_ERR_MEMORY, "a third array is refused");
    printf("A third is refused:    %s\n", kg_error());

    must(kg_free(&z, stream));
    must(kg_free(&x, stream));
    show("With both freed:", &b);
    expect(b.in_use == 0, "every block came back");

    must(kg_set_allocator(device, NULL));
    must(kg_stream_free(stream));
    return EXIT_SUCCESS;
}
