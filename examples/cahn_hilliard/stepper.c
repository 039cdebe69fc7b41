#include "stepper.h"

#include "example.h"

#include <math.h>

static const double FIRST_DT = 1e-3;

static void swap(kg_array *a, kg_array *b) {
    kg_array kept = *a;
    *a = *b;
    *b = kept;
}

/* Leaves the next field in `trial` and its rate in k[3]. Reading the error is the step's only wait. */
static kg_status try_step(stepper *s, double dt, double *error, kg_stream stream) {
    kg_array *k = s->k;
    TRY_KG(phase_nudge(&s->c, &k[0], 0.5 * dt, &s->trial, stream));
    TRY_KG(phase_rate(&s->trial, s->gamma, &k[1], stream));
    TRY_KG(phase_nudge(&s->c, &k[1], 0.75 * dt, &s->trial, stream));
    TRY_KG(phase_rate(&s->trial, s->gamma, &k[2], stream));
    TRY_KG(phase_third_order(&s->c, &k[0], &k[1], &k[2], dt, &s->trial, stream));
    TRY_KG(phase_rate(&s->trial, s->gamma, &k[3], stream));
    TRY_KG(phase_step_error(&k[0], &k[1], &k[2], &k[3], dt, &s->error, stream));
    return kg_item(&s->error, KG_F64, error, stream);
}

kg_status stepper_advance(stepper *s, double until, kg_stream stream) {
    if (s->dt == 0) {
        TRY_KG(phase_rate(&s->c, s->gamma, &s->k[0], stream));
        s->dt = FIRST_DT;
    }
    while (s->time < until) {
        bool last = s->time + s->dt >= until;
        double dt = last ? until - s->time : s->dt, error;
        TRY_KG(try_step(s, dt, &error, stream));
        if (isnan(error)) return KG_ERR_ARGUMENT;
        s->dt = dt * fmin(4, fmax(0.2, 0.9 * cbrt(s->tolerance / error)));
        if (error > s->tolerance) {
            s->rejected++;
            continue;
        }
        swap(&s->c, &s->trial);
        swap(&s->k[0], &s->k[3]); /* this step's last rate is the next one's first */
        s->time = last ? until : s->time + dt;
        s->accepted++;
    }
    return KG_OK;
}

kg_status stepper_measure(const stepper *s, phase_Totals *totals, kg_stream stream) {
    kg_array on_device = {0};
    TRY_KG(phase_measure(&s->c, s->gamma, &on_device, stream));
    kg_status status = kg_item(&on_device, phase_Totals_dtype, totals, stream);
    kg_free(&on_device, stream);
    return status;
}

void stepper_free(stepper *s, kg_stream stream) {
    kg_array *arrays[] = {&s->c, &s->k[0], &s->k[1], &s->k[2], &s->k[3], &s->trial, &s->error};
    for (size_t i = 0; i < sizeof arrays / sizeof(kg_array *); i++) kg_free(arrays[i], stream);
}
