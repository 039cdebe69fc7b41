#include "first_steps.kg.h"
#include "sums.kg.h"

int main(void) {
    float values[] = {1, 2, 3}, total = 0;
    kg_array host = kg_wrap(values, KG_F32, KG_CPU, KG_SHAPE(3), NULL), x = {0}, sum = {0};
    bool failed = kg_to(&host, kg_default_device(), &x, NULL) || first_steps_scale(&x, &x, NULL) ||
                  sums_total(&x, &sum, NULL) || kg_item(&sum, KG_F32, &total, NULL);
    if (failed) fprintf(stderr, "%s\n", kg_error());
    printf("%g", total);
    kg_free(&x, NULL);
    kg_free(&sum, NULL);
    return failed;
}
