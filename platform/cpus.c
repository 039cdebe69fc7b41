/* kgen does not need OpenMP, but it follows the program's if there is one: the references below are weak, and
 * are null without it. None of these functions starts or waits for a thread, so they are safe after a fork.
 */
#include "platform/cpus.h"
#include "platform/cgroup.h"
#include "platform/settings.h"
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((weak)) int omp_in_parallel(void);
__attribute__((weak)) int omp_get_max_threads(void);
__attribute__((weak)) int omp_get_num_places(void);
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int *ids);

/* ---- The affinity mask. One cpu_set_t is too small for the largest machines. */
typedef struct cpu_mask {
    cpu_set_t sets[8];
} cpu_mask;

static cpu_mask mask_at_load;

static void add_thread(cpu_mask *mask, pid_t thread) {
    cpu_mask own;
    if (sched_getaffinity(thread, sizeof own, own.sets) == 0)
        CPU_OR_S(sizeof own, mask->sets, mask->sets, own.sets);
}

static void add_openmp_places(cpu_mask *mask) {
    if (!omp_get_num_places || !omp_get_place_num_procs || !omp_get_place_proc_ids) return;
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place), ids[count + 1];
        omp_get_place_proc_ids(place, ids);
        for (int k = 0; k < count; k++) CPU_SET_S((size_t)ids[k], sizeof *mask, mask->sets);
    }
}

static cpu_mask process_mask(void) {
    cpu_mask mask = {0};
    /* If one of these is set, OpenMP pins the main thread when it is loaded, which may be before or after
     * kgen is. So neither the mask at load nor the present one need show all the process's CPUs. */
    if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY")) {
        mask = mask_at_load;
        add_openmp_places(&mask);
    }
    add_thread(&mask, getpid());
    add_thread(&mask, 0);
    return mask;
}

void kg_unpin_thread(pthread_t thread) {
    cpu_mask mask = process_mask();
    pthread_setaffinity_np(thread, sizeof mask, mask.sets);
}

void kg_leave_cpu(int cpu) {
    cpu_mask allowed;
    if (sched_getaffinity(0, sizeof allowed, allowed.sets)) return;
    cpu_mask others = allowed;
    CPU_CLR_S((size_t)cpu, sizeof others, others.sets);
    if (sched_setaffinity(0, sizeof others, others.sets) == 0)
        sched_setaffinity(0, sizeof allowed, allowed.sets);
}

/* ---- Counts. */
static atomic_int chosen_threads;
static atomic_int usable_cpus, online_cpus; /* the first is 0 until both are known */

static void forget_cpus(void) { usable_cpus = 0; }

__attribute__((constructor)) static void watch_cpus(void) {
    add_thread(&mask_at_load, 0);
    /* A forked child is often given other CPUs, so it counts them again. */
    pthread_atfork(NULL, NULL, forget_cpus);
}

static int clamp_threads(int64_t count) {
    return count < 1 ? 1 : count < KG_MAX_THREADS ? (int)count : KG_MAX_THREADS;
}

__attribute__((cold, noinline)) static int count_cpus(void) {
    cpu_mask mask = process_mask();
    int64_t allowed = CPU_COUNT_S(sizeof mask, mask.sets), quota = kg_get_quotas().cpus;
    int count = clamp_threads(allowed < quota ? allowed : quota);
    online_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    usable_cpus = count;
    return count;
}

int kg_cpu_count(void) {
    int count = usable_cpus;
    return count ? count : count_cpus();
}

void kg_set_threads(int threads) {
    chosen_threads = threads;
    if (threads <= 0) forget_cpus();
}

int kg_thread_count(void) {
    const kg_settings *settings = kg_get_settings();
    if (!KG_WITH_THREADS || settings->reference || (omp_in_parallel && omp_in_parallel())) return 1;
    int chosen = chosen_threads;
    if (chosen > 0) return clamp_threads(chosen);
    if (!omp_get_max_threads) return settings->threads ? settings->threads : kg_cpu_count();

    /* OpenMP's default is the number of CPUs, and ignores cgroup quotas. A value between the usable and the
     * online CPUs may be that default, so it is lowered. Any other must come from omp_set_num_threads. */
    int openmp = clamp_threads(omp_get_max_threads());
    if (settings->threads) return openmp;
    int cpus = kg_cpu_count();
    return openmp < cpus || openmp > online_cpus ? openmp : cpus;
}
