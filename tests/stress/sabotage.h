/* Fault injection. It makes the runtime's calls to the C library and to CUDA fail, and records the resources
 * that they hand out, to find leaks. The linker's --wrap intercepts the calls, so it works with the real CUDA
 * too. It is for one thread only. */
#ifndef KGEN_TESTS_STRESS_SABOTAGE_H
#define KGEN_TESTS_STRESS_SABOTAGE_H
#include <stdbool.h>

typedef enum sabotage_mode {
    ONE_FAULT,    /* one call fails */
    ONE_SHORTAGE, /* one call fails, and CUDA says that it is out of memory */
    ALL_FAULTS,   /* so does every call after it */
    FULL_MEMORY,  /* every allocation from one on fails, and nothing else */
    SABOTAGE_MODES
} sabotage_mode;

typedef struct sabotage_report {
    const char *struck; /* the first function that was made to fail, or NULL */
    bool wrote;         /* a kernel, copy or fill was queued */
    bool error_left;    /* cudaGetLastError would give one of these failures */
} sabotage_report;

/* Starts injecting failures, after this many calls have succeeded. */
void sabotage_begin(sabotage_mode chosen, int calls);
sabotage_report sabotage_end(void);
/* Returns the name of a function whose block, stream or event, created during an injection, is still held; or
 * NULL. It then clears the record. */
const char *sabotage_find_leak(void);

/* ---- For the wrappers. */
typedef enum call_kind { ALLOCATES, WRITES, OTHER } call_kind;

extern _Thread_local sabotage_report sabotage_so_far;
/* How deeply wrapped calls are nested. Calls that CUDA or CUB makes internally are not the runtime's, so
 * above 0 only writes are made to fail, and above 1 nothing is. */
extern _Thread_local int sabotage_depth;

bool sabotage_strikes(const char *function, call_kind kind);
bool sabotage_means_shortage(void);
void sabotage_note_taken(const char *function, const void *handle);
void sabotage_note_returned(const void *handle);

/* Declares real_NAME, and begins the definition of what the program gets in its place. */
#define WRAP(type, name, ...) WRAP_SYMBOL(type, real_##name, wrapped_##name, name, __VA_ARGS__)
#define WRAP_SYMBOL(type, real, wrapped, symbol, ...) WRAP_SPELT(type, real, wrapped, symbol, __VA_ARGS__)
#define WRAP_SPELT(type, real, wrapped, symbol, ...)                                                         \
    type real(__VA_ARGS__) __asm__("__real_" #symbol);                                                       \
    type wrapped(__VA_ARGS__) __asm__("__wrap_" #symbol);                                                    \
    type wrapped(__VA_ARGS__)

#endif
