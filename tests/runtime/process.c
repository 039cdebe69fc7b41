/* What happens once in a process: reading the environment, finding no driver, a fork, and the exit. The
 * program runs itself again for each case, with the name of a scene in KGEN_TEST_SCENE. */
#include "common.h"
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Scenes, which print what they see. */
static void show_report(kg_device device) {
    (void)device;
    kg_report(stdout);
    printf("default device %d\n", kg_default_device());
    kg_set_threads(5);
    kg_report(stdout);
}

static void show_new_memory(kg_device device) {
    kg_array a = {0}, b = {0};
    if (kg_new(KG_U8, device, KG_SHAPE(3), &a, NULL) || kg_to(&a, device, &b, NULL)) puts(kg_error());
    printf("%d waits\n", (int)kg_get_stats(device).waits);
    kg_print(stdout, &b, NULL);
    kg_free(&a, NULL), kg_free(&b, NULL);
}

static void show_what_works(kg_device device) {
    (void)device;
    kg_array a = {0};
    kg_stream stream = NULL;
    kg_status gpu_array = kg_new(KG_U8, KG_CUDA(0), KG_SHAPE(3), &a, NULL);
    printf("%d GPUs; %s, %s; ", kg_gpu_count(), kg_status_name(gpu_array),
           kg_status_name(kg_stream_new(KG_CUDA(0), &stream)));
    bool works = !kg_new_pinned(KG_U8, KG_SHAPE(3), &a) && !kg_to(&a, kg_default_device(), &a, NULL) &&
                 !kg_free(&a, NULL) && !kg_sync(NULL);
    printf("the CPU %s\n%s\n", works ? "works" : "fails", kg_error());
}

static void show_a_fork(kg_device device) {
    int32_t value = 7;
    kg_array host = kg_wrap(&value, KG_I32, KG_CPU, 0, NULL, NULL), a = {0};
    if (kg_to(&host, device, &a, NULL)) return;
    if (fork() == 0) {
        printf("child: %s\n", kg_status_name(kg_item(&a, KG_I32, &value, NULL)));
        if (device != KG_CPU) show_what_works(device);
        fflush(stdout);
        _exit(0);
    }
    wait(NULL);
    printf("parent: ");
    kg_print(stdout, &a, NULL);
    kg_free(&a, NULL);
}

static void leave_everything_behind(kg_device device) {
    static kg_array pinned, a;
    kg_stream stream = NULL;
    if (!kg_stream_new(device, &stream) && !kg_new_pinned(KG_U8, KG_SHAPE(MIB), &pinned) &&
        !kg_new(KG_U8, device, KG_SHAPE(MIB), &a, stream) && !kg_copy(&pinned, &a, stream))
        puts("leaving");
}

static const struct {
    const char *name;
    void (*show)(kg_device device);
} scenes[] = {{"report", show_report},
              {"new", show_new_memory},
              {"works", show_what_works},
              {"fork", show_a_fork},
              {"exit", leave_everything_behind}};

/* ---- Cases. */
static const char *program;

/* What the scene prints with these settings of the environment. It must end with status 0. */
static const char *play(const char *scene, const char *settings) {
    return test_output_of(
        "KG_DEVICE= KG_ISA= KG_REFERENCE= KG_DEBUG= KG_TRACE= KGEN_TEST_SCENE=%s %s '%s' %d 2>&1", scene,
        settings, program, test_device);
}

static void the_report_shows_the_environment(void) {
    const char *plain = play("report", "OMP_NUM_THREADS=3");
    CHECK(strstr(plain, "kgen " KG_VERSION ", built") && strstr(plain, "pool: 0.0 MiB in use") &&
          !strstr(plain, "KG_"));
    CHECK(strstr(plain, "without threads") || (strstr(plain, ", 3 threads") && strstr(plain, ", 5 threads")));
    if (test_device != KG_CPU) CHECK(strstr(plain, "\nGPU 0: ") && strstr(plain, "default device 1"));

    CHECK(strstr(play("report", "KG_DEVICE=cpu"), "default device 0"));
    CHECK(!strstr(play("report", "KG_ISA=baseline"), "avx"));
    CHECK(!strstr(play("report", "KG_ISA=avx2"), "avx512"));
    CHECK(strstr(play("report", "KG_REFERENCE=1"), "CPU: reference path, 1 thread\n"));
    CHECK(strstr(play("report", "KG_TRACE=1 KG_DEBUG=0"), ", KG_TRACE\n"));
    CHECK(strstr(play("report", "KG_ISA=AVX2"),
                 "KG_ISA=AVX2 is ignored: it may be baseline | avx2 | avx512\n"));
}

static void debugging_fills_new_memory_and_waits(void) {
    const char *wanted = test_device == KG_CPU ? "0 waits\n[255, 255, 255]\n" : "1 waits\n[255, 255, 255]\n";
    CHECK(strcmp(play("new", "KG_DEBUG=1"), wanted) == 0);
}

static void without_a_gpu_the_cpu_works(void) {
    const char *hidden = "CUDA_VISIBLE_DEVICES= KG_SIM_GPUS=0", *output = play("works", hidden);
    CHECK(strstr(output,
                 "0 GPUs; KG_ERR_NO_GPU, KG_ERR_NO_GPU; the CPU works\nkg_stream_new: there is no GPU: "));
    CHECK(strstr(play("report", hidden), "GPU: none, because "));
}

static void an_old_gpu_is_not_the_default(void) {
    if (!test_simulated) test_skip("only the simulated GPU can be made older");
    CHECK(strstr(play("report", "KG_SIM_CAPABILITY=61"), "default device 0"));
    const char *output = play("works", "KG_SIM_CAPABILITY=61");
    CHECK(strstr(output, "the CPU works") && strstr(output, "is sm_61, and kgen needs sm_70 or later"));
}

static void a_forked_child_has_no_gpu(void) {
    const char *output = play("fork", "");
    CHECK(strstr(output, "parent: 7\n"));
    CHECK(strstr(output, test_device == KG_CPU ? "child: KG_OK" : "child: KG_ERR_NO_GPU"));
    if (test_device != KG_CPU) CHECK(strstr(output, "the CPU works") && strstr(output, "was forked"));
}

static void live_arrays_do_not_spoil_the_exit(void) { CHECK(strcmp(play("exit", ""), "leaving\n") == 0); }

int main(int argc, char **argv) {
    static const test_case cases[] = {
        TEST(the_report_shows_the_environment), TEST(debugging_fills_new_memory_and_waits),
        TEST(without_a_gpu_the_cpu_works),      TEST(an_old_gpu_is_not_the_default),
        TEST(a_forked_child_has_no_gpu),        TEST(live_arrays_do_not_spoil_the_exit)};
    const char *scene = getenv("KGEN_TEST_SCENE");
    program = argv[0];
    if (!scene) return test_main(argc, argv, cases, COUNT_OF(cases));
    for (int i = 0; i < COUNT_OF(scenes); i++)
        if (strcmp(scene, scenes[i].name) == 0) scenes[i].show(atoi(argv[1]));
    return 0;
}
