#include "vec.kg.h"

int main(void) {
    float numbers[] = {1, 2, 3};
    kg_array host = kg_wrap(numbers, KG_F32, KG_CPU, KG_SHAPE(3), NULL), x = {0}, total = {0};
    bool failed = kg_to(&host, kg_default_device(), &x, NULL) || vec_twice(&x, &x, NULL) ||
                  vec_energy(&x, &total, NULL) || kg_print(stdout, &x, NULL) ||
                  kg_print(stdout, &total, NULL);
    if (failed) puts(kg_error());
    kg_free(&total, NULL);
    kg_free(&x, NULL);
    return failed;
}
