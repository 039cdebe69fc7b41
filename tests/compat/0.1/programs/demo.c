/* A first program: two ops from demo.kspec, on each device there is. */
#include "demo.kg.h"
#include "example.h"

#include <float.h>
#include <math.h>

static void require(bool condition, const char *complaint) {
    if (condition) return;
    fprintf(stderr, "%s\n", complaint);
    exit(EXIT_FAILURE);
}

/* The largest relative difference from libm, in units of DBL_EPSILON. */
static double distance_from_libm(const double *x, const double *y, int64_t n) {
    double worst = 0;
    for (int64_t i = 0; i < n; i++) {
        double distance = fabs(y[i] / exp(x[i]) - 1) / DBL_EPSILON;
        if (distance > worst || isnan(distance)) worst = distance;
    }
    return worst;
}

static void time_exp(const kg_array *host_x, kg_device device, kg_stream stream) {
    int64_t n = kg_size(host_x), calls = n < 100000 ? 1000 : 100000000 / n + 2;
    kg_array x = {0}, y = {0}, host_y = {0};
    must(kg_to(host_x, device, &x, stream));
    must(demo_exp(&x, &y, stream)); /* y is empty, so the op allocates it */
    must(kg_sync(stream));

    double start = seconds_now();
    for (int64_t i = 0; i < calls; i++) must(demo_exp(&x, &y, stream)); /* now y is reused */
    must(kg_sync(stream));                                              /* a GPU call only queues its work */
    double seconds = (seconds_now() - start) / (double)calls;

    must(kg_free(&x, stream));
    must(kg_to(&y, KG_CPU, &host_y, stream));
    double distance = distance_from_libm(host_x->data, host_y.data, n);
    printf("  %9.0e %12.2f %9.1f %14.1f eps\n", (double)n, 1e6 * seconds,
           2e-9 * sizeof(double) * (double)n / seconds, distance);
    fflush(stdout);
    require(distance <= 3, "exp differs from libm's");
    must(kg_free(&y, stream));
    must(kg_free(&host_y, stream));
}

typedef void make_ones(const kg_array *like, kg_array *ones, kg_stream stream);

static void by_op(const kg_array *like, kg_array *ones, kg_stream stream) {
    must(demo_ones_like(like, ones, stream));
}

static void by_upload(const kg_array *like, kg_array *ones, kg_stream stream) {
    kg_array host;
    must(kg_new(KG_F32, KG_CPU, like->ndim, like->shape, &host, stream));
    float *values = host.data;
    for (int64_t i = 0, n = kg_size(&host); i < n; i++) values[i] = 1;
    must(kg_to(&host, like->device, ones, stream));
    must(kg_free(&host, stream));
}

static void time_ones(const char *how, make_ones *make, const kg_array *like, int calls, kg_stream stream) {
    kg_array ones = {0}, host = {0};
    make(like, &ones, stream);
    must(kg_sync(stream));

    double start = seconds_now();
    for (int i = 0; i < calls; i++) {
        must(kg_free(&ones, stream)); /* back to the pool, in stream order */
        make(like, &ones, stream);
    }
    must(kg_sync(stream));
    printf("  %-28s %9.2f us a call\n", how, 1e6 * (seconds_now() - start) / calls);

    must(kg_to(&ones, KG_CPU, &host, stream));
    for (int64_t i = 0; i < kg_size(like); i++) require(((float *)host.data)[i] == 1, "an element is not 1");
    must(kg_free(&ones, stream));
    must(kg_free(&host, stream));
}

static void show_device(kg_device device, const kg_array *numbers, int fill_calls) {
    kg_stream stream;
    must(kg_stream_new(device, &stream));

    printf("\n%s: exp of doubles\n  %9s %12s %9s %18s\n", device_name(device), "n", "us a call", "GB/s",
           "from libm");
    for (int64_t n = 10000; n <= kg_size(numbers); n *= 10) {
        kg_array first = kg_slice(numbers, 0, 0, n, 1); /* a view: nothing to free */
        time_exp(&first, device, stream);
    }

    printf("%s: %d new arrays of 32 x 32 x 3 x 32 ones\n", device_name(device), fill_calls);
    kg_array like;
    must(kg_new(KG_F32, device, KG_SHAPE(32, 32, 3, 32), &like, stream));
    time_ones("ones_like", by_op, &like, fill_calls, stream);
    time_ones("fill on the host, then copy", by_upload, &like, fill_calls, stream);
    must(kg_free(&like, stream));
    must(kg_stream_free(stream));
}

int main(int argc, char **argv) {
    bool quick = wants_quick_run(argc, argv);
    kg_report(stdout);

    int64_t n = quick ? 100000 : 100000000;
    kg_array numbers;
    must(kg_new(KG_F64, KG_CPU, KG_SHAPE(n), &numbers, NULL));
    for (int64_t i = 0; i < n; i++) ((double *)numbers.data)[i] = (double)(i * 7919 % 1000003) * 2e-5 - 10;

    int fill_calls = quick ? 100 : 10000, gpus = kg_default_device() == KG_CPU ? 0 : kg_gpu_count();
    for (int gpu = 0; gpu < gpus; gpu++) show_device(KG_CUDA(gpu), &numbers, fill_calls);
    show_device(KG_CPU, &numbers, fill_calls);
    must(kg_free(&numbers, NULL));
    return 0;
}
