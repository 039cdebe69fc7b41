/* Adaptive Runge-Kutta steps of the Cahn-Hilliard equation, on the device where the field lies. */
#ifndef CAHN_HILLIARD_STEPPER_H
#define CAHN_HILLIARD_STEPPER_H
#include "phase.kg.h"

/* Set the first three members and zero the rest. */
typedef struct stepper {
    kg_array c;       /* the field, which the stepper owns */
    double gamma;     /* the cost of an interface */
    double tolerance; /* on each step's error in any cell */

    double time, dt;
    int accepted, rejected;
    kg_array k[4], trial, error; /* allocated by the ops in the first step, and reused */
} stepper;

/* Steps until the time is exactly `until`. A field that is not finite is KG_ERR_ARGUMENT. */
kg_status stepper_advance(stepper *s, double until, kg_stream stream);
kg_status stepper_measure(const stepper *s, phase_Totals *totals, kg_stream stream);
void stepper_free(stepper *s, kg_stream stream);

#endif
