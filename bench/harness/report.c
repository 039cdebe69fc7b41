#include "report.h"

#include <inttypes.h>

static const char *const SETTINGS[] = {"gpu", "cpu1", "cpu"};
static const char *const OUTCOMES[] = {"right", "wrong", "failed", "skipped"};

const char *bench_row_id(const bench_row *row, char id[BENCH_ID_SIZE]) {
    snprintf(id, BENCH_ID_SIZE, "%s/%s/%s", SETTINGS[row->setting], row->family, row->name);
    return id;
}

/* Smaller points of a sweep measure the cost of a launch, or fit in a cache. */
static bool has_targets(const bench_result *result) {
    return !result->row->sweep.axis || result->bytes > 100e6;
}

void bench_print_heading(const char *machine) {
    printf("%s\n%-9s %-43s %10s %7s %8s  %s\n", machine, "", "row", "us a call", "GB/s", "launches",
           "kgen's speed over each peer's (target)");
}

static void print_peer(const bench_result *result, const bench_entry *peer) {
    const bench_entry *kgen = &result->entries[0];
    if (kgen->outcome != BENCH_RIGHT) {
        printf("  %s %.3f us", peer->name, 1e6 * peer->seconds);
        return;
    }
    double speed = peer->seconds / kgen->seconds;
    printf("  %s %.3f", peer->name, speed);
    const bench_target *target = bench_target_for(result->row, peer->name);
    if (target && has_targets(result))
        printf(" (%.3g%s)", target->speed, speed < target->speed ? " MISSED" : "");
}

void bench_print_result(const bench_result *result, int number, int total) {
    const bench_entry *kgen = &result->entries[0];
    char id[BENCH_ID_SIZE];
    printf("[%3d/%3d] %-43s ", number, total, bench_row_id(result->row, id));
    if (kgen->outcome == BENCH_RIGHT) {
        double longest = result->row->max_seconds;
        printf("%10.3f %7.1f %8" PRIu64, 1e6 * kgen->seconds, 1e-9 * result->bytes / kgen->seconds,
               result->launches);
        if (longest > 0) printf("  (%g us%s)", 1e6 * longest, kgen->seconds > longest ? " MISSED" : "");
        uint64_t max = result->row->max_launches;
        if (max) printf("  (%" PRIu64 " launch%s)", max, result->launches > max ? " MISSED" : "");
    } else {
        printf("%27s", OUTCOMES[kgen->outcome]);
    }
    for (int k = 1; k < result->entry_count; k++) {
        if (result->entries[k].outcome == BENCH_RIGHT) print_peer(result, &result->entries[k]);
    }
    putchar('\n');
    for (const bench_entry *entry = kgen; entry < kgen + result->entry_count; entry++) {
        if (entry->outcome == BENCH_RIGHT) continue;
        printf("        %s, %s: %s\n", entry->name, OUTCOMES[entry->outcome], entry->message);
    }
    fflush(stdout);
}

static void write_string(FILE *file, const char *text) {
    fputc('"', file);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\') {
            fprintf(file, "\\u%04x", *c);
        } else {
            fputc(*c, file);
        }
    }
    fputc('"', file);
}

static const char *comma(int k) { return k ? ", " : ""; }

static void write_integers(FILE *file, const int64_t *values, int count) {
    fputc('[', file);
    for (int k = 0; k < count; k++) fprintf(file, "%s%" PRId64, comma(k), values[k]);
    fputc(']', file);
}

static void write_job(FILE *file, const bench_result *result) {
    const bench_job *job = &result->job;
    fputs("{\"inputs\": [", file);
    for (int k = 0; k < job->inputs; k++) {
        kg_dtype dtype = job->in[k].dtype;
        fprintf(file, "%s{\"dtype\": \"%s\", \"low\": %.17g, \"span\": %.17g, \"shape\": ", comma(k),
                kg_dtype_name(dtype), job->ranges[k].low, job->ranges[k].span);
        write_integers(file, job->in[k].shape, job->in[k].ndim);
        fputc('}', file);
    }
    const bench_expectation *expect = &job->expect[0];
    fprintf(file, "], \"elements\": %" PRId64 ", \"absolute\": %.17g, \"relative\": %.17g, \"positions\": ",
            bench_output_bytes(job, 0) / (int64_t)kg_dtype_size(expect->read_as), expect->absolute,
            expect->relative);
    write_integers(file, result->positions, BENCH_SAMPLES);
    fputs(", \"values\": [", file);
    for (int s = 0; s < BENCH_SAMPLES; s++) fprintf(file, "%s%.17g", comma(s), result->values[s]);
    fputs("]}", file);
}

static void write_entries(FILE *file, const bench_result *result) {
    for (int k = 0; k < result->entry_count; k++) {
        const bench_entry *entry = &result->entries[k];
        fprintf(file, "%s\"%s\": {\"outcome\": \"%s\", ", comma(k), entry->name, OUTCOMES[entry->outcome]);
        if (entry->outcome == BENCH_RIGHT) {
            fprintf(file, "\"seconds\": %.6g, \"spread\": %.3g", entry->seconds, entry->spread);
        } else {
            fputs("\"message\": ", file);
            write_string(file, entry->message);
        }
        fputc('}', file);
    }
}

static void write_result(FILE *file, const bench_result *result) {
    const bench_row *row = result->row;
    fprintf(file, "{\"setting\": \"%s\", \"family\": \"%s\", \"name\": \"%s\", \"workload\": \"%s\",\n",
            SETTINGS[row->setting], row->family, row->name, row->workload->name);
    fprintf(file, " \"bytes\": %.0f, \"launches\": %" PRIu64 ", \"waits\": %" PRIu64 ", \"longest\": %g,\n",
            result->bytes, result->launches, result->waits, row->max_seconds);
    fprintf(file, " \"most_launches\": %" PRIu64 ", \"targets\": {", row->max_launches);
    for (int t = 0; t < BENCH_MAX_TARGETS && row->targets[t].peers && has_targets(result); t++) {
        fprintf(file, "%s\"%s\": %.4g", comma(t), row->targets[t].peers, row->targets[t].speed);
    }
    fputs("},\n \"entries\": {", file);
    write_entries(file, result);
    fputc('}', file);
    if (row->sweep.axis) {
        fprintf(file, ",\n \"axis\": \"%s\", \"at\": %.17g", row->sweep.axis, row->sweep.at);
    } else if (result->job.outputs) {
        fputs(",\n \"job\": ", file);
        write_job(file, result);
    }
    fputc('}', file);
}

bool bench_write_json(const char *path, const char *machine, const bench_result *results, int count) {
    FILE *file = fopen(path, "w");
    if (!file) return false;
    fputs("{\"machine\": ", file);
    write_string(file, machine);
    fputs(",\n\"rows\": [\n", file);
    for (int r = 0; r < count; r++) {
        write_result(file, &results[r]);
        fputs(r + 1 < count ? ",\n" : "\n", file);
    }
    fputs("]}\n", file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}
