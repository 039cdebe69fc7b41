/* A program that calls one map and prints nothing. linking.sh looks at what the linker has put in it. */
#include "linking.kg.h"

int main(void) {
    float numbers[] = {1, 2, 3};
    kg_array x = kg_wrap(numbers, KG_F32, KG_CPU, KG_SHAPE(3), NULL);
    return linking_axpy(2, &x, &x, &x, NULL) != KG_OK || numbers[2] != 9;
}
