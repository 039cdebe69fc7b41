/* Calls from a thread with the 128 KiB of stack that musl gives, and from a coroutine. */
#include "large.kg.h"
#include "platform/stack.h"
#include "probes.h"
#include "stage_ops.h"
#include <kgen/kernel/op.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#ifdef __SANITIZE_ADDRESS__
enum { STACK_BYTES = 256 << 10 }; /* its frames are larger */
#else
enum { STACK_BYTES = 128 << 10 };
#endif
/* A large frame could step over a guard of one page. */
enum { GUARD_BYTES = 16 << 20, WORDS = 8192, PAGES = 40 };

/* The call to make, and its arguments. */
static kg_status (*call)(void);
static kg_status status;
static const kg_array *x, *other;
static kg_array *y;

static void make_call(void) { status = call(); }

static void *thread_main(void *unused) {
    make_call();
    return unused;
}

static kg_status on_small_thread(kg_status (*function)(void)) {
    pthread_attr_t attributes;
    pthread_t thread;
    call = function;
    REQUIRE(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, STACK_BYTES) &&
            !pthread_attr_setguardsize(&attributes, GUARD_BYTES));
    REQUIRE(!pthread_create(&thread, &attributes, thread_main, NULL) && !pthread_join(thread, NULL));
    pthread_attr_destroy(&attributes);
    return status;
}

#define FOR_THREADS(threads) for (int(threads) = 1; kg_set_threads(threads), (threads) <= 3; (threads) += 2)

/* ---- Ordinary elements. */
static const stage_op *current;
static kg_status call_stage_op(void) { return current->call(x, y, test_stream); }

static void every_kind_of_stage_runs(void) {
    FOR_THREADS(threads) FOR_EACH(int64_t, n, 10, test_simulated ? 500 : 100000) FOR_STAGE_OPS(op) {
        test_context("%s, %d elements, %d threads", op->name, (int)n, threads);
        const int64_t *values = stage_input(n);
        current = op;
        x = test_upload(KG_I64, STRIDED, values, KG_SHAPE(n));
        y = stage_output(op, REVERSED, n);
        CHECK_OK(on_small_thread(call_stage_op));
        check_stage_result(op, values, n, y);
        test_release();
    }
}

/* The ops of large.kspec have no CUDA code. */
static void need_cpu(void) {
    if (test_device != KG_CPU) test_skip("for the CPU");
}

/* An op of thousands of statements would take minutes to compile, so a short one gets more temporaries. */
extern const kg_op *const kg_ops_of_stages[];
static kg_op long_op;
static kg_status call_long_op(void) {
    return kg_call_op(&long_op, KG_CPU, NULL, (const void *[]){x, y}, test_stream);
}

static void an_op_has_thousands_of_temporaries(void) {
    enum { OPERANDS = 2000 };
    const kg_op *const *op = kg_ops_of_stages;
    while (strcmp((*op)->name, "stages_reduce") != 0) op++;
    kg_variant variant = (*op)->variants[0];
    kg_operand_def *operands = test_alloc(OPERANDS, sizeof *operands);
    for (int p = 0; p < OPERANDS; p++)
        operands[p] = p < variant.operand_count
                          ? variant.operands[p]
                          : (kg_operand_def){"t", KG_ROLE_TEMPORARY, KG_I64, .capacity = -1, .like = -1};
    variant.operands = operands;
    variant.operand_count = OPERANDS;
    long_op = **op;
    long_op.variants = &variant;
    x = TEST_LIST(KG_I64, 1, 2, 3);
    y = test_empty();
    CHECK_OK(on_small_thread(call_long_op));
    CHECK_LIST(y, 6);
}

enum { SIDE = 600 };
static kg_status call_transposed_sum(void) { return large_transposed_sum(x, x, y, NULL); }

/* Its panel is the largest buffer of any driver. */
static void check_transposed_sum(kg_status (*run)(kg_status (*function)(void))) {
    need_cpu();
    real *values = test_whole_numbers(SIDE * SIDE), *wanted = test_values(SIDE * SIDE);
    for (int k = 0; k < SIDE * SIDE; k++) wanted[k] = values[k] + values[k % SIDE * SIDE + k / SIDE];
    x = test_array(KG_F32, DENSE, values, KG_SHAPE(SIDE, SIDE));
    y = test_empty();
    CHECK_OK(run(call_transposed_sum));
    CHECK_VALUES(y, wanted, SIDE * SIDE);
}

static void a_transposed_map_runs(void) { FOR_THREADS(threads) check_transposed_sum(on_small_thread); }

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
static kg_status in_coroutine(kg_status (*function)(void)) {
    static ucontext_t caller, coroutine;
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(guard != MAP_FAILED && !mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE));
    call = function;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guard + GUARD_BYTES, .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, make_call, 0);
    swapcontext(&caller, &coroutine);
    munmap(coroutine.uc_stack.ss_sp, STACK_BYTES);
    return status;
}

static void a_coroutine_may_call(void) { check_transposed_sum(in_coroutine); }
#else
static void a_coroutine_may_call(void) { test_skip("there is no makecontext"); }
#endif

/* ---- Elements of 64 KiB. */
static large_Page *numbered_pages(void) {
    need_cpu();
    large_Page *pages = test_alloc(PAGES, sizeof *pages);
    for (int k = 0; k < PAGES * WORDS; k++) pages[k / WORDS].words[k % WORDS] = k;
    return pages;
}

static kg_status call_reverse(void) { return large_reverse(x, y, NULL); }
static kg_status call_pick(void) { return large_pick(x, y, NULL); }
static kg_status call_place(void) { return large_place(x, other, y, NULL); }
static kg_status call_copy(void) { return kg_to(x, KG_CPU, y, NULL); }

static void check_pages(kg_status (*function)(void), const large_Page *wanted, int64_t count) {
    FOR_THREADS(threads) FOR_EACH(test_layout, layout, DENSE, REVERSED) {
        test_context("%s, %d threads", test_layout_name(layout), threads);
        x = test_upload(large_Page_dtype, layout, numbered_pages(), KG_SHAPE(PAGES));
        y = test_empty();
        CHECK_OK(on_small_thread(function));
        CHECK_BYTES(y, wanted, count);
    }
}

static void large_structs_are_mapped(void) {
    large_Page *wanted = numbered_pages();
    for (int k = 0; k < PAGES * WORDS; k++) wanted[k / WORDS].words[WORDS - 1 - k % WORDS] = k;
    check_pages(call_reverse, wanted, PAGES);
}

static void large_structs_are_filtered(void) {
    large_Page *wanted = numbered_pages();
    for (int k = 3; k < PAGES; k += 3) wanted[k / 3] = wanted[k];
    check_pages(call_pick, wanted, (PAGES + 2) / 3);
}

static void large_structs_are_scattered(void) {
    large_Page *pages = numbered_pages(), *wanted = numbered_pages();
    int64_t at[PAGES];
    for (int k = 0; k < PAGES; k++) wanted[at[k] = k * 7 % PAGES] = pages[k];
    other = test_upload(KG_I64, DENSE, at, KG_SHAPE(PAGES));
    check_pages(call_place, wanted, PAGES);
}

static void large_structs_are_copied(void) { check_pages(call_copy, numbered_pages(), PAGES); }

static FILE *file;
static kg_status call_print(void) {
    setvbuf(file, NULL, _IONBF, 0); /* the C library then formats on the stack */
    kg_report(file);
    return kg_print(file, x, NULL);
}

static void large_structs_are_printed(void) {
    char *text = test_alloc(MIB, 1);
    x = test_upload(large_Page_dtype, DENSE, numbered_pages(), KG_SHAPE(1));
    file = fmemopen(text, MIB, "w");
    CHECK_OK(on_small_thread(call_print));
    fclose(file);
    CHECK(strstr(text, "[{words: [0, 1, 2, ") && strstr(text, ", 8191]}]\n"));
}

static const large_Page *table;
static kg_status call_look_up(void) { return large_look_up(*table, x, y, NULL); }

static void a_large_struct_is_passed_by_value(void) {
    table = numbered_pages() + 1;
    x = TEST_LIST(KG_I64, 0, 5, -1);
    y = test_empty();
    CHECK_OK(on_small_thread(call_look_up));
    CHECK_LIST(y, WORDS, WORDS + 5, 2 * WORDS - 1);
}

static kg_status call_tables(void) { return large_tables(x, y, NULL); }

static void a_fn_has_large_variables(void) {
    need_cpu();
    x = TEST_LIST(KG_I64, 0, 10);
    y = test_empty();
    CHECK_OK(on_small_thread(call_tables));
    CHECK_LIST(y, 6, 96);
}

/* ---- More than any thread has, as for a state of many kilobytes. */
enum { HUGE_FRAME = 20 << 20 };

static kg_status fill_huge_frame(void *sum) {
    volatile char frame[HUGE_FRAME];
    for (int k = 0; k < HUGE_FRAME; k += 4096) frame[k] = 1;
    for (int k = 0; k < HUGE_FRAME; k += 4096) *(int *)sum += frame[k];
    return KG_OK;
}

static void a_stack_is_as_large_as_is_asked(void) {
    int sum = 0;
    CHECK_OK(kg_with_stack("test", HUGE_FRAME + MIB, fill_huge_frame, &sum));
    CHECK(sum == HUGE_FRAME / 4096);
    CHECK_STATUS(kg_with_stack("test", SIZE_MAX / 2, fill_huge_frame, &sum), KG_ERR_MEMORY);
    CHECK_ERROR_SAYS("stack is too small");
}

TEST_MAIN(TEST(every_kind_of_stage_runs), TEST(an_op_has_thousands_of_temporaries),
          TEST(a_transposed_map_runs), TEST(a_coroutine_may_call), TEST(large_structs_are_mapped),
          TEST(large_structs_are_filtered), TEST(large_structs_are_scattered), TEST(large_structs_are_copied),
          TEST(large_structs_are_printed), TEST(a_large_struct_is_passed_by_value),
          TEST(a_fn_has_large_variables), TEST(a_stack_is_as_large_as_is_asked))
