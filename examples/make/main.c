/* Calls one op of each module that the Makefile generates. */
#include "stats.kg.h"
#include "vec.kg.h"

int main(void) {
    float numbers[] = {2, -1, 5}, lowest = 0, highest = 0;
    kg_array host = kg_wrap(numbers, KG_F32, KG_CPU, KG_SHAPE(3), NULL), x = {0}, low = {0}, high = {0};

    bool failed = kg_to(&host, kg_default_device(), &x, NULL) || vec_axpy(2, &x, &x, &x, NULL) ||
                  stats_range(&x, &low, &high, NULL) || kg_item(&low, KG_F32, &lowest, NULL) ||
                  kg_item(&high, KG_F32, &highest, NULL);
    if (failed)
        fprintf(stderr, "%s\n", kg_error());
    else
        printf("from %g to %g\n", lowest, highest);

    kg_free(&high, NULL);
    kg_free(&low, NULL);
    kg_free(&x, NULL);
    return failed || lowest != -3 || highest != 15;
}
