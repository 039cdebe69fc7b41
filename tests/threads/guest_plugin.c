/* A library with a runtime of its own, as a Python module is. */
#include <kgen/kgen.h>
#include <string.h>

void plugin_report(FILE *file) { kg_report(file); }

/* Large enough for 16 threads. */
bool plugin_copies(void) {
    enum { BYTES = 16 << 20 };
    kg_array from = {0}, to = {0};
    if (kg_new(KG_U8, KG_CPU, KG_SHAPE(BYTES), &from, NULL)) return false;
    for (int k = 0; k < BYTES; k += 1000) ((char *)from.data)[k] = (char)(k % 251);
    bool right = !kg_to(&from, KG_CPU, &to, NULL) && memcmp(from.data, to.data, BYTES) == 0;
    kg_free(&from, NULL);
    kg_free(&to, NULL);
    return right;
}
