/* The migration of specs from earlier versions. */
#ifndef KGEN_DRIVER_UPGRADE_H
#define KGEN_DRIVER_UPGRADE_H
#include "driver/files.h"
#include "driver/options.h"

/* Adds the new text of each spec that needs edits to `outputs`, and gives the list of edits for the user. An
 * error that no edit cures is reported, and the outputs must then not be written. */
const char *upgrade_specs(const Options *options, Outputs *outputs, Report *report);

#endif
