#include "check.h"

#include "data.kg.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LARGEST_WHOLE = 1 << 21, WINDOWS = 61, WINDOW_WIDTH = 5000 };
/* With fewer expected values than this, they are computed one after another, so that each can use all
 * threads. */
enum { MIN_SHARED = 64 };

int64_t bench_answer_position(const bench_answer *answer, int64_t k) {
    if (answer->windows == 1) return k;
    int64_t window = k / answer->width;
    return (answer->elements - answer->width) * window / (answer->windows - 1) + k % answer->width;
}

bench_answer bench_find_answer(bench_job *job, int output) {
    const bench_expectation *expect = &job->expect[output];
    int64_t elements = bench_output_bytes(job, output) / (int64_t)kg_dtype_size(expect->read_as);
    bench_answer answer = {elements, 1, elements, NULL};
    if (elements > LARGEST_WHOLE) answer = (bench_answer){elements, WINDOWS, WINDOW_WIDTH, NULL};
    int64_t count = answer.windows * answer.width;
    answer.values = calloc((size_t)count + 1, sizeof *answer.values);
    if (!answer.values) return answer;
#pragma omp parallel for if (expect->stateless && count >= MIN_SHARED)
    for (int64_t k = 0; k < count; k++) answer.values[k] = expect->at(job, bench_answer_position(&answer, k));
    return answer;
}

/* The output's memory as a flat uncounted array of another type. */
static kg_array raw_view(const kg_array *array, kg_dtype dtype, int64_t bytes) {
    return kg_wrap(array->data, dtype, array->device, KG_SHAPE(bytes / (int64_t)kg_dtype_size(dtype)), NULL);
}

kg_status bench_poison(bench_job *job) {
    job->host_length = -1;
    for (int k = 0; k < job->outputs; k++) {
        kg_array bytes = raw_view(&job->out[k], KG_U8, bench_output_bytes(job, k));
        BENCH_TRY(data_poison(job->device, bytes.shape[0], &bytes, job->stream));
        if (job->out[k].count) BENCH_TRY(kg_set_length(&job->out[k], 0, job->stream));
    }
    return KG_OK;
}

static double decode_half(uint16_t bits, int fraction_bits) {
    int top = (1 << (15 - fraction_bits)) - 1, exponent = bits >> fraction_bits & top;
    int fraction = bits & ((1 << fraction_bits) - 1);
    if (exponent == top) return NAN;
    double size =
        ldexp(exponent ? fraction + (1 << fraction_bits) : 2 * fraction, exponent - top / 2 - fraction_bits);
    return bits >> 15 ? -size : size;
}

static double element(const kg_array *host, int64_t i) {
    switch (host->dtype) {
    case KG_F64: return ((const double *)host->data)[i];
    case KG_F32: return ((const float *)host->data)[i];
    case KG_F16: return decode_half(((const uint16_t *)host->data)[i], 10);
    case KG_BF16: return decode_half(((const uint16_t *)host->data)[i], 7);
    case KG_BOOL:
    case KG_U8: return ((const uint8_t *)host->data)[i];
    case KG_U16: return ((const uint16_t *)host->data)[i];
    case KG_I32: return ((const int32_t *)host->data)[i];
    case KG_U32: return ((const uint32_t *)host->data)[i];
    case KG_I64: return (double)((const int64_t *)host->data)[i];
    case KG_U64: return (double)((const uint64_t *)host->data)[i];
    default: return NAN;
    }
}

static kg_status check_values(bench_job *job, int output, const bench_answer *answer, char *fault) {
    const bench_expectation *expect = &job->expect[output];
    kg_array flat = raw_view(&job->out[output], expect->read_as, bench_output_bytes(job, output)), host = {0};
    kg_status status = KG_OK;
    for (int64_t w = 0; w < answer->windows && !status && !*fault; w++) {
        int64_t start = bench_answer_position(answer, w * answer->width);
        kg_array window = kg_slice(&flat, 0, start, start + answer->width, 1);
        status = kg_to(&window, KG_CPU, &host, job->stream);
        for (int64_t i = 0; i < answer->width && !status && !*fault; i++) {
            double got = element(&host, i), wanted = answer->values[w * answer->width + i];
            if (fabs(got - wanted) <= expect->absolute + expect->relative * fabs(wanted)) continue;
            snprintf(fault, BENCH_MESSAGE, "element %" PRId64 " of output %d is %.17g, not %.17g", start + i,
                     output, got, wanted);
        }
    }
    kg_free(&host, job->stream);
    return status;
}

static kg_status check_written(bench_job *job, int output, char *fault) {
    kg_array words = raw_view(&job->out[output], KG_U64, bench_output_bytes(job, output)), count = {0};
    int64_t left = 0;
    kg_status status = data_poisoned(&words, &count, job->stream);
    if (!status) status = kg_item(&count, KG_I64, &left, job->stream);
    kg_free(&count, job->stream);
    if (left)
        snprintf(fault, BENCH_MESSAGE, "%" PRId64 " bytes of output %d are unwritten", 8 * left, output);
    return status;
}

static kg_status check_length(bench_job *job, char *fault) {
    int64_t length = job->host_length, wanted = job->expect[0].length;
    if (length < 0) BENCH_TRY(kg_length(&job->out[0], &length, job->stream));
    if (length != wanted)
        snprintf(fault, BENCH_MESSAGE, "the length is %" PRId64 ", not %" PRId64, length, wanted);
    return KG_OK;
}

kg_status bench_check(bench_job *job, const bench_answer *answers, char fault[BENCH_MESSAGE]) {
    if (job->out[0].count) BENCH_TRY(check_length(job, fault));
    for (int k = 0; k < job->outputs && !*fault; k++) {
        BENCH_TRY(check_values(job, k, &answers[k], fault));
        if (answers[k].windows > 1 && !*fault) BENCH_TRY(check_written(job, k, fault));
    }
    return KG_OK;
}
