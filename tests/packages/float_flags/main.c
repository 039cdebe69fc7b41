/* Prints the probe's results, and then half of the smallest normal number, which is 0 if a library has turned
 * on flush-to-zero. */
#include "probe.kg.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { ROWS = 64 };

int main(void) {
    static const double row[] = {NAN, 0x1p60, 1 + 0x1p-27, 1 + 0x1p-26, 5, -0.0};
    double x[ROWS][6], y[ROWS][7];
    for (int i = 0; i < ROWS; i++) memcpy(x[i], row, sizeof row);
    if (probe_arithmetic_cpu(x[0], y[0], ROWS)) return 1;
    for (int k = 0; k < 7; k++) printf("%.17g ", y[0][k]);
    volatile float smallest = FLT_MIN;
    printf("%g", smallest / 2);
    return 0;
}
