/* A program that uses OpenMP, forks, and loads and unloads kgen, as Python with PyTorch does. Each scene runs
 * in a child whose parent has started OpenMP's threads. */
#include "probes.h"
#include <dlfcn.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>

static const char *path;
static void *plugin;
static bool (*copies)(void);
static void (*report)(FILE *file);

static void load(void) {
    plugin = dlopen(path, RTLD_NOW);
    REQUIRE(plugin);
    *(void **)&copies = dlsym(plugin, "plugin_copies");
    *(void **)&report = dlsym(plugin, "plugin_report");
}

/* kgen obeys a thread count above the number of CPUs, whatever the quota. */
static int many(void) { return omp_get_num_procs() + 1000; }

static void copy_on_new_workers(void) {
    omp_set_num_threads(many());
    REQUIRE(find_workers(NULL) == 0 && copies() && find_workers(NULL) == 15);
}

static void load_after_the_fork(void) {
    load();
    copy_on_new_workers();
}

static void unloading_leaves_nothing(void) {
    int64_t after_first = 0;
    for (int round = 0; round < 4; round++) {
        load_after_the_fork();
        REQUIRE(dlclose(plugin) == 0);
        if (dlopen(path, RTLD_NOW | RTLD_NOLOAD)) return; /* C++ in a build with CUDA can pin a library */
        /* A thread may still be listed for a moment after it has been joined. */
        while (find_workers(NULL)) sched_yield();
        if (round == 0) after_first = status_bytes("VmSize");
    }
    REQUIRE(status_bytes("VmSize") < after_first + 16 * MIB);
    REQUIRE(passes_in_child(load_after_the_fork));
}

/* A worker that called malloc would get an arena of its own, of 64 MiB. */
static void workers_map_only_their_stacks(void) {
    load();
    int64_t before = status_bytes("VmSize");
    copy_on_new_workers();
    REQUIRE(status_bytes("VmSize") < before + 15 * 9 * MIB + 64 * MIB);
}

static void workers_have_all_of_openmps_cpus(void) {
    load_after_the_fork();
    pid_t workers[MAX_WORKERS];
    cpu_set_t cpus;
    /* A worker narrows its mask for a moment when it moves. */
    do REQUIRE(find_workers(workers) && sched_getaffinity(workers[0], sizeof cpus, &cpus) == 0);
    while (CPU_COUNT(&cpus) != omp_get_num_procs());
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    path = argv[1];
    int team = 0;
#pragma omp parallel num_threads(2) reduction(+ : team)
    team++;
    REQUIRE(team == 2);

    REQUIRE(passes_in_child(load_after_the_fork));
    REQUIRE(passes_in_child(unloading_leaves_nothing));
    REQUIRE(passes_in_child(workers_map_only_their_stacks));
    REQUIRE(passes_in_child(workers_have_all_of_openmps_cpus));
    load();
    REQUIRE(passes_in_child(copy_on_new_workers));

    omp_set_num_threads(1);
    REQUIRE(threads_in_report(report) == 1);
    omp_set_num_threads(many());
#pragma omp parallel num_threads(2)
    REQUIRE(copies() && threads_in_report(report) == 1);
    REQUIRE(find_workers(NULL) == 0);
    copy_on_new_workers();
    return EXIT_SUCCESS;
}
