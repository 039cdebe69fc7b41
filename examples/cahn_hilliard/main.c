/* Two liquids unmix. Prints its progress, then draws the field and writes it to cahn_hilliard.pgm. */
#include "example.h"
#include "stepper.h"

#include <math.h>

enum { REPORTS = 50, PICTURE_COLUMNS = 64 };

/* A character is about twice as tall as it is wide. */
static void draw(const uint8_t *pixels, int n) {
    static const char shades[] = " .:-=+#@";
    int step = n > PICTURE_COLUMNS ? n / PICTURE_COLUMNS : 1;
    for (int i = 0; i < n; i += 2 * step) {
        for (int j = 0; j < n; j += step) putchar(shades[pixels[i * n + j] / 32]);
        putchar('\n');
    }
}

static bool write_picture(const char *path, const uint8_t *pixels, int n) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    fprintf(file, "P5\n%d %d\n255\n", n, n);
    bool written = fwrite(pixels, (size_t)n, (size_t)n, file) == (size_t)n;
    return fclose(file) == 0 && written;
}

static void show(const kg_array *c, kg_stream stream) {
    static const char path[] = "cahn_hilliard.pgm";
    kg_array pixels = {0}, host = {0};
    must(phase_grey(c, &pixels, stream));
    must(kg_to(&pixels, KG_CPU, &host, stream));
    draw(host.data, (int)host.shape[0]);
    if (!write_picture(path, host.data, (int)host.shape[0])) perror(path);
    must(kg_free(&pixels, stream));
    must(kg_free(&host, stream));
}

int main(int argc, char **argv) {
    bool quick = wants_quick_run(argc, argv);
    int n = quick ? 32 : 128;
    double end = quick ? 30 : 400;

    kg_device device = announce_device();
    kg_stream stream;
    must(kg_stream_new(device, &stream));
    stepper s = {.gamma = 1, .tolerance = 1e-4};
    must(phase_mixture(device, n, 2024, &s.c, stream));

    phase_Totals first, totals;
    must(stepper_measure(&s, &first, stream));
    printf("Cahn-Hilliard on %d x %d cells\n", n, n);
    double start = seconds_now();
    for (int report = 1; report <= REPORTS; report++) {
        must(stepper_advance(&s, end * report / REPORTS, stream));
        must(stepper_measure(&s, &totals, stream));
        printf("\r%3d%%  t = %5.1f  energy %.5f  %d steps, %d rejected  %.1f s", 100 * report / REPORTS,
               s.time, totals.energy, s.accepted, s.rejected, seconds_now() - start);
        fflush(stdout);
    }
    double drift = fabs(totals.mass - first.mass);
    printf("\nThe energy fell from %.5f to %.5f, and the mass drifted by %.1e.\n", first.energy,
           totals.energy, drift);
    show(&s.c, stream);

    stepper_free(&s, stream);
    must(kg_stream_free(stream));
    return totals.energy < first.energy && drift < 1e-12 ? EXIT_SUCCESS : EXIT_FAILURE;
}
