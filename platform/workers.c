/* A fork-join pool that all calling threads share.
 *
 * A caller takes a free slot, describes its loop there as a number of tasks, and publishes it by raising the
 * slot's generation. Each worker looks for one task of it, the same in every call, so it finds its data in
 * its own cache. The caller does task 0, and then every task that no worker has claimed. It thus waits only
 * for tasks that are running: a worker that is asleep, busy with another caller's loop or missing costs
 * speed, and never blocks a call. */
#include "platform/workers.h"
#include "platform/address_space.h"
#include "platform/clock.h"
#include "platform/cpus.h"
#include "platform/eventcount.h"
#include "platform/float_mode.h"
#include "platform/stack.h"
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* How many calling threads can use the workers at once. A further caller runs its whole loop itself. */
enum { SLOTS = 8 };

/* An announcement is a generation and a number of tasks in one word. */
enum { TASK_BITS = 11 };
_Static_assert(KG_MAX_THREADS < 1 << TASK_BITS, "the number of tasks fits its bits");

/* A task's state is twice the last generation in which it was claimed, plus 1 once it is done. It only rises,
 * so a worker that acts late on an old announcement fails to claim. */
typedef struct task {
    _Alignas(2 * KG_CACHE_LINE) _Atomic uint64_t state; /* processors fetch lines in pairs */
} task;

typedef struct loop {
    kg_part_function *function;
    void *context;
    int64_t count;
    int parts;
} loop;

typedef struct slot {
    /* The cache line that workers poll. A worker reads `loop` only after claiming a task, since the caller
     * cannot return and reuse the slot until that task is done. */
    _Alignas(2 * KG_CACHE_LINE) _Atomic uint64_t announcement;
    atomic_size_t stack_bytes;
    atomic_int first_worker, worker_count; /* task k is for worker (first + k - 1) % count */
    loop loop;

    _Alignas(2 * KG_CACHE_LINE) atomic_bool taken;
    uint64_t generation;

    _Alignas(2 * KG_CACHE_LINE) kg_eventcount task_done;
    atomic_int callers_cpu; /* as of the last time that it found a worker asleep or late */
    task tasks[KG_MAX_THREADS];
} slot;

typedef struct worker {
    pthread_t thread;
    kg_stack stack;
} worker;

static slot slots[SLOTS];
static worker workers[KG_MAX_THREADS - 1];

static struct {
    _Alignas(2 * KG_CACHE_LINE) kg_eventcount announced;
    atomic_int started;
    atomic_bool stopping;
    _Atomic int64_t retry_at; /* no thread is started before this time, after a failure */
    atomic_bool growing;      /* a try-lock: one caller at a time starts threads */
    pid_t process;
} pool;

/* ---- Tasks. */
static int64_t part_start(const loop *work, int part) {
    return work->count / work->parts * part + kg_min(part, work->count % work->parts);
}

/* With fewer threads than parts, a task has several. */
static void run_task(const loop *work, int index, int tasks) {
    for (int part = index; part < work->parts; part += tasks)
        work->function(work->context, part, part_start(work, part), part_start(work, part + 1));
}

static bool claim(task *wanted, uint64_t generation) {
    uint64_t state = wanted->state;
    return state < 2 * generation && atomic_compare_exchange_strong(&wanted->state, &state, 2 * generation);
}

/* ---- A worker. */
typedef struct assignment {
    int worker;
    uint64_t seen[SLOTS]; /* the last announcement read from each slot */
    slot *slot;           /* NULL when it is time to stop */
    uint64_t generation;
    int task, tasks;
} assignment;

/* A futex wakes waiters by a 32-bit mask. The first 16 workers have a bit each, and later ones share bits
 * in groups. */
static uint32_t bit_of_worker(int index) {
    return UINT32_C(1) << (index < 16 ? index : kg_min(14 + index / 8, 31));
}

static bool find_assignment(void *context) {
    assignment *next = context;
    for (int s = 0; s < SLOTS; s++) {
        uint64_t announcement = slots[s].announcement;
        if (announcement == next->seen[s]) continue;
        next->seen[s] = announcement;
        int first = slots[s].first_worker, count = slots[s].worker_count;
        next->slot = &slots[s];
        next->generation = announcement >> TASK_BITS;
        next->tasks = (int)(announcement % (1 << TASK_BITS));
        next->task = 1 + next->worker - first + (next->worker < first ? count : 0);
        if (next->worker < count && next->task > 0 && next->task < next->tasks) return true;
    }
    next->slot = NULL;
    return pool.stopping;
}

static void do_assignment(void *context) {
    const assignment *next = context;
    task *own = &next->slot->tasks[next->task];
    if (!claim(own, next->generation)) return;
    run_task(&next->slot->loop, next->task, next->tasks);
    own->state = 2 * next->generation + 1;
    kg_eventcount_notify(&next->slot->task_done, KG_ALL_WAITERS);
}

/* Linux often starts or wakes a thread on the CPU of the thread that woke it, above all in a virtual
 * machine, and is slow to separate the two. A worker that finds itself on its caller's CPU therefore
 * moves. */
static void avoid_caller(const slot *from, int64_t *next_move) {
    int cpu = sched_getcpu();
    if (cpu != from->callers_cpu || kg_nanoseconds() < *next_move) return;
    kg_leave_cpu(cpu);
    *next_move = kg_nanoseconds() + 10 * KG_MILLISECOND;
}

static void *work(void *context) {
    const worker *self = context;
    assignment next = {.worker = (int)(self - workers)};
    kg_waiter waiter = {.bits = bit_of_worker(next.worker), .descheduled = true};
    kg_use_default_float_mode();
    for (int64_t next_move = 0;; waiter.descheduled = false) {
        kg_eventcount_wait(&pool.announced, &waiter, find_assignment, &next);
        if (!next.slot) return NULL;
        if (waiter.descheduled) avoid_caller(next.slot, &next_move);
        /* Without enough stack the task stays unclaimed, and so falls to the caller. */
        kg_with_known_stack(self->stack, next.slot->stack_bytes, do_assignment, &next);
    }
}

/* ---- Starting and stopping workers. */

/* Workers block signals, so that one sent to the process reaches a thread of the program's own. The signals
 * of a crash stay unblocked, so that the program's handlers see a crash in an `extern fn`. */
static void block_signals(sigset_t *before) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t k = 0; k < sizeof crashes / sizeof *crashes; k++) sigdelset(&blocked, crashes[k]);
    pthread_sigmask(SIG_SETMASK, &blocked, before);
}

static bool start_worker(int index) {
    enum { SHARE_OF_ADDRESS_SPACE = 16 }; /* the stacks take at most 1/16 of what is left */
    worker *fresh = &workers[index];
    size_t bytes = kg_default_stack_bytes();
    if ((size_t)(index + 1) * bytes > kg_address_space_left() / SHARE_OF_ADDRESS_SPACE) return false;
    /* The stack is mapped already in a forked child, or after a failed attempt. */
    if (!fresh->stack.low) fresh->stack = kg_map_stack(bytes);
    pthread_attr_t attributes;
    if (!fresh->stack.low || pthread_attr_init(&attributes)) return false;
    sigset_t before;
    block_signals(&before);
    bool started = !pthread_attr_setstack(&attributes, fresh->stack.low, fresh->stack.bytes) &&
                   !pthread_create(&fresh->thread, &attributes, work, fresh);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!started) return false;
    kg_unpin_thread(fresh->thread);
    pthread_setname_np(fresh->thread, "kgen");
    return true;
}

__attribute__((cold, noinline)) static void grow_pool(int wanted) {
    if (kg_nanoseconds() < pool.retry_at || atomic_exchange(&pool.growing, true)) return;
    pool.process = getpid();
    while (pool.started < wanted && start_worker(pool.started)) pool.started++;
    if (pool.started < wanted) pool.retry_at = kg_nanoseconds() + KG_SECOND;
    pool.growing = false;
}

/* Only the thread that forked exists in the child. So the other callers' loops are dropped, and workers are
 * started again on demand. */
static void forget_workers(void) {
    for (int s = 0; s < SLOTS; s++) {
        slots[s].announcement = 0;
        slots[s].taken = false;
    }
    pool.started = 0;
    pool.retry_at = 0;
    pool.growing = pool.stopping = false;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }

/* Workers must be gone before dlclose unmaps their code. The slots stay taken, so later calls work alone. If
 * one is in use the process is exiting in the middle of a call, and the workers can end with it. */
__attribute__((destructor)) static void stop_workers(void) {
    for (int s = 0; s < SLOTS; s++)
        if (atomic_exchange(&slots[s].taken, true)) return;
    if (pool.started && pool.process != getpid()) return; /* a child of clone, which runs no fork handlers */
    pool.stopping = true;
    kg_eventcount_notify(&pool.announced, KG_ALL_WAITERS);
    for (int index = 0; index < pool.started; index++) pthread_join(workers[index].thread, NULL);
    for (int index = 0; index < KG_MAX_THREADS - 1 && workers[index].stack.low; index++) {
        kg_unmap_stack(workers[index].stack);
        workers[index].stack = (kg_stack){0};
    }
}

/* ---- A caller. */
static slot *take_slot(void) {
    for (slot *at = slots; at < slots + SLOTS; at++)
        if (!at->taken && !atomic_exchange(&at->taken, true)) return at;
    return NULL;
}

/* Publishes the loop, wakes its workers and returns the number of tasks. Concurrent callers get disjoint
 * sets of workers while there are enough CPUs, and otherwise share them. */
static int announce(slot *own, const loop *work) {
    int helpers = (int)kg_min(work->parts, KG_MAX_THREADS) - 1, first = (int)(own - slots) * helpers;
    int count = first ? (int)kg_min(first + helpers, kg_max(helpers, kg_cpu_count() - 1)) : helpers;
    if (pool.started < count) {
        own->callers_cpu = sched_getcpu();
        grow_pool(count);
        count = (int)kg_min(count, pool.started);
        helpers = (int)kg_min(helpers, count);
    }
    if (count < 1) return 1;
    if (first >= count) first %= count;
    uint32_t bits = 0;
    for (int k = first; k < first + helpers; k++) bits |= bit_of_worker(k < count ? k : k - count);
    if (kg_has_sleepers(&pool.announced, bits)) own->callers_cpu = sched_getcpu();
    size_t stack_bytes = kg_stack_bytes_needed();

    own->loop = *work;
    atomic_store_explicit(&own->stack_bytes, stack_bytes, memory_order_relaxed);
    atomic_store_explicit(&own->first_worker, first, memory_order_relaxed);
    atomic_store_explicit(&own->worker_count, count, memory_order_relaxed);
    own->announcement = ++own->generation << TASK_BITS | (uint64_t)(helpers + 1);
    kg_eventcount_notify(&pool.announced, bits);
    return helpers + 1;
}

typedef struct join {
    const task *next, *end;
    uint64_t done;
} join;

static bool all_done(void *context) {
    join *left = context;
    /* Prefetching overlaps the cache misses on the tasks' states. */
    for (const task *at = left->next; at < left->end; at++) __builtin_prefetch(at);
    while (left->next < left->end && left->next->state == left->done) left->next++;
    return left->next == left->end;
}

static void finish_tasks(slot *own, const loop *work, int tasks) {
    join left = {own->tasks + 1, own->tasks + tasks, 2 * own->generation + 1};
    if (all_done(&left)) return;
    /* Run the tasks that no worker has claimed. Workers are woken in rising order, so the last task is the
     * least likely to be claimed soon. */
    for (int index = tasks - 1; index > 0; index--) {
        if (!claim(&own->tasks[index], own->generation)) continue;
        own->callers_cpu = sched_getcpu();
        run_task(work, index, tasks);
        own->tasks[index].state = left.done;
    }
    kg_eventcount_wait(&own->task_done, &(kg_waiter){.bits = KG_ALL_WAITERS}, all_done, &left);
}

void kg_run_on_workers(int parts, int64_t count, kg_part_function *function, void *context) {
    const loop work = {function, context, count, parts};
    slot *own = KG_WITH_THREADS ? take_slot() : NULL;
    int tasks = own ? announce(own, &work) : 1;
    run_task(&work, 0, tasks);
    if (!own) return;
    finish_tasks(own, &work, tasks);
    atomic_store_explicit(&own->taken, false, memory_order_release);
}
