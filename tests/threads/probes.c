#include "probes.h"
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void fail_requirement(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

bool passes_in_child(void (*function)(void)) {
    enum { SECONDS_OF_A_HANG = 200 };
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_OF_A_HANG);
        function();
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int find_workers(pid_t ids[MAX_WORKERS]) {
    glob_t threads;
    REQUIRE(glob("/proc/self/task/*/comm", 0, NULL, &threads) == 0);
    int count = 0;
    for (size_t k = 0; k < threads.gl_pathc; k++) {
        char name[32] = "";
        FILE *file = fopen(threads.gl_pathv[k], "r");
        if (!file) continue; /* it has just ended */
        if (fgets(name, sizeof name, file) && strcmp(name, "kgen\n") == 0) {
            if (ids && count < MAX_WORKERS)
                ids[count] = atoi(threads.gl_pathv[k] + strlen("/proc/self/task/"));
            count++;
        }
        fclose(file);
    }
    globfree(&threads);
    return count;
}

int64_t status_bytes(const char *name) {
    FILE *file = fopen("/proc/self/status", "r");
    REQUIRE(file);
    int64_t bytes = -1;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, name, strlen(name)) == 0) bytes = atoll(line + strlen(name) + 1) * 1024;
    fclose(file);
    REQUIRE(bytes >= 0);
    return bytes;
}

int threads_in_report(void (*report)(FILE *file)) {
    char text[4096] = "";
    FILE *file = fmemopen(text, sizeof text - 1, "w");
    REQUIRE(file);
    report(file);
    fclose(file);
    const char *found = strstr(text, " path, ");
    REQUIRE(found);
    return atoi(found + strlen(" path, "));
}
