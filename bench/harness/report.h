/* Results as lines of a table, and as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H
#include "measure.h"

enum { BENCH_ID_SIZE = 96 };

/* "gpu/maps/exp f64 1e8". Returns `id`. */
const char *bench_row_id(const bench_row *row, char id[BENCH_ID_SIZE]);

void bench_print_heading(const char *machine);
/* `number` counts from 1. */
void bench_print_result(const bench_result *result, int number, int total);

/* `machine` is the text of kg_report. Returns false, with errno set, if the file cannot be written. */
bool bench_write_json(const char *path, const char *machine, const bench_result *results, int count);

#endif
