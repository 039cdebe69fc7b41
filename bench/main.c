/* kgen_bench: times kgen beside its native peers, and checks every result. */
#include "harness/report.h"
#include "harness/supervise.h"
#include "peers/peers.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, MAX_SKIPS = 16 };

static const char USAGE[] =
    "usage: kgen_bench [options] [pattern...]\n"
    "Runs the rows whose names hold a pattern, such as 'gpu/', 'cpu1/maps' or 'gpu/*scan'; by default all.\n"
    "  --json FILE    write the results there\n"
    "  --list         print the rows' names and run nothing\n"
    "  --peers LIST   run only these peers, such as CUB,Thrust; copy and bare launch always run\n"
    "  --rounds N     take the median of N rounds (7)\n"
    "  --skip PATTERN leave these rows out, such as 'sweep'; may be repeated\n"
    "  --shrink N     divide each row's first length by N, to try the rows quickly (1)\n"
    "  --timeout N    give up on a step after N seconds (120)\n";

struct command {
    bench_options options;
    bool list;
    char **patterns, *skips[MAX_SKIPS + 1]; /* both end with NULL */
};

static int whole_number(const char *text, long max) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > max) {
        fprintf(stderr, "kgen_bench: '%s' is not a whole number from 1 to %ld\n", text, max);
        exit(EXIT_USAGE);
    }
    return (int)value;
}

static bool is_peer(const char *name, size_t length) {
    for (int setting = 0; setting < BENCH_SETTINGS; setting++) {
        for (const bench_peer *const *list = bench_peers(setting); *list; list++) {
            for (const bench_peer *peer = *list; peer->workload; peer++) {
                if (strlen(peer->name) == length && strncmp(peer->name, name, length) == 0) return true;
            }
        }
    }
    return false;
}

static const char *known_peers(const char *names) {
    for (const char *name = names; *name;) {
        size_t length = strcspn(name, ",");
        if (!is_peer(name, length)) {
            fprintf(stderr, "kgen_bench: this build has no peer called '%.*s'\n", (int)length, name);
            exit(EXIT_USAGE);
        }
        name += length + (name[length] == ',');
    }
    return names;
}

static struct command parse(int argc, char **argv) {
    static const struct option known[] = {
        {"json", required_argument, NULL, 'j'},
        {"list", no_argument, NULL, 'l'},
        {"peers", required_argument, NULL, 'p'},
        {"rounds", required_argument, NULL, 'r'},
        {"shrink", required_argument, NULL, 's'},
        {"timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {"skip", required_argument, NULL, 'k'},
        {0},
    };
    struct command command = {.options = {.rounds = 7, .shrink = 1, .timeout = 120}};
    for (int option, skips = 0; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'j': command.options.json = optarg; break;
        case 'l': command.list = true; break;
        case 'p': command.options.peers = known_peers(optarg); break;
        case 'r': command.options.rounds = whole_number(optarg, BENCH_MAX_ROUNDS); break;
        case 's': command.options.shrink = whole_number(optarg, INT_MAX); break;
        case 't': command.options.timeout = whole_number(optarg, INT_MAX); break;
        case 'k':
            if (skips == MAX_SKIPS) {
                fprintf(stderr, "kgen_bench: --skip can be given at most %d times\n", MAX_SKIPS);
                exit(EXIT_USAGE);
            }
            command.skips[skips++] = optarg;
            break;
        case 'h': fputs(USAGE, stdout); exit(EXIT_SUCCESS);
        default: fputs(USAGE, stderr); exit(EXIT_USAGE);
        }
    }
    command.patterns = argv + optind;
    return command;
}

static bool matches(const bench_row *row, char *const *patterns) {
    char id[BENCH_ID_SIZE], anywhere[2 * BENCH_ID_SIZE];
    for (; *patterns; patterns++) {
        snprintf(anywhere, sizeof anywhere, "*%s*", *patterns);
        if (fnmatch(anywhere, bench_row_id(row, id), 0) == 0) return true;
    }
    return false;
}

/* A copy or a headline also runs for the sake of the rows that are compared with it. */
static void enter_rows(bench_run *run, const struct command *command) {
    const bench_row *rows;
    int count = bench_list_rows(&rows);
    bool wanted[BENCH_MAX_ROWS] = {0};
    for (int r = count - 1; r >= 0; r--) {
        wanted[r] = (!*command->patterns || matches(&rows[r], command->patterns)) &&
                    !matches(&rows[r], command->skips);
        for (int later = r + 1; later < count; later++) {
            wanted[r] |= wanted[later] && bench_is_compared_with(&rows[later], &rows[r]);
        }
    }
    for (int r = 0; r < count; r++) {
        if (wanted[r]) bench_enter_row(run, &rows[r]);
    }
}

/* A peer that cannot run is no fault of kgen's, but a wrong result from anyone voids the comparison. */
static int count_faults(const bench_run *run) {
    int faults = 0;
    for (const bench_result *result = run->results; result < run->results + run->count; result++) {
        faults += result->entries[0].outcome == BENCH_FAILED;
        for (int k = 0; k < result->entry_count; k++) faults += result->entries[k].outcome == BENCH_WRONG;
    }
    return faults;
}

static int give_up(const char *what) {
    fprintf(stderr, "kgen_bench: %s: %s\n", what, strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    struct command command = parse(argc, argv);
    bench_run *run = bench_new_run();
    if (!run) return give_up("cannot hold the results");
    enter_rows(run, &command);
    if (run->count == 0) {
        fputs("kgen_bench: no row matches; --list prints them all\n", stderr);
        return EXIT_USAGE;
    }
    if (command.list) {
        char id[BENCH_ID_SIZE];
        for (int r = 0; r < run->count; r++) puts(bench_row_id(run->results[r].row, id));
        return EXIT_SUCCESS;
    }

    const char *json = command.options.json;
    if (json && !bench_write_json(json, "", run->results, 0)) return give_up(json);
    if (!bench_supervise(run, &command.options)) {
        fputs("kgen_bench: the measuring process could not start\n", stderr);
        return EXIT_FAILURE;
    }
    if (json && !bench_write_json(json, run->machine, run->results, run->count)) return give_up(json);
    int faults = count_faults(run);
    printf("%d rows, %d wrong or missing results\n", run->count, faults);
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
