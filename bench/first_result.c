/* first_result cpu|gpu: prints exp(1) from an array, for python/costs.py to time from the start of the
 * process. */
#include "maps.kg.h"

#include <string.h>

enum { LENGTH = 1000 };

int main(int argc, char **argv) {
    kg_device device = argc > 1 && strcmp(argv[1], "gpu") == 0 ? KG_CUDA(0) : KG_CPU;
    double values[LENGTH];
    for (int i = 0; i < LENGTH; i++) values[i] = 1;
    kg_array host = kg_wrap(values, KG_F64, KG_CPU, KG_SHAPE(LENGTH), NULL), x = {0};
    if (kg_to(&host, device, &x, NULL) || maps_exp(&x, &x, NULL) || kg_copy(&x, &host, NULL)) {
        fprintf(stderr, "%s\n", kg_error());
        return 1;
    }
    printf("%.17g\n", values[LENGTH - 1]);
    fflush(stdout);
    return kg_free(&x, NULL) != KG_OK;
}
