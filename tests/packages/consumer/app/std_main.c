#include "kg_fill.kg.h"

int main(void) {
    int32_t numbers[] = {7, 8};
    kg_array x = kg_wrap(numbers, KG_I32, KG_CPU, KG_SHAPE(2), NULL);
    return kg_fill_ones_like(&x, &x, NULL) || kg_print(stdout, &x, NULL);
}
