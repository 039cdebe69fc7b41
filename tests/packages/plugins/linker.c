/* Prints an array from each library, and how many blocks the program's pool has given. */
#include "first.kg.h"
#include "second.kg.h"

int main(void) {
    kg_device device = kg_default_device();
    kg_array a = {0}, b = {0};
    bool failed = first_make(device, 3, &a, NULL) || second_make(device, 3, &b, NULL);
    int blocks = (int)kg_get_stats(device).allocations;
    failed = failed || kg_print(stdout, &a, NULL) || kg_print(stdout, &b, NULL);
    if (failed) puts(kg_error());
    printf("%d blocks\n", blocks);
    kg_free(&a, NULL);
    kg_free(&b, NULL);
    return failed;
}
