/* /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says which part of
 * a hierarchy is mounted where. A group is also bound by its ancestors, so the tightest quota between its
 * folder and the mount point counts. Version 1 has a hierarchy for each controller and version 2 has one for
 * all; a system may mix them. */
#include "platform/cgroup.h"
#include "platform/clock.h"
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Returns the number in the first line that `format` matches. It returns INT64_MAX if there is no quota,
 * which the files spell "max" or -1. */
__attribute__((format(scanf, 3, 0))) static int64_t read_number(const char *folder, const char *name,
                                                                const char *format) {
    FILE *file = open_in(folder, name);
    if (!file) return INT64_MAX;
    int64_t number = 0;
    for (char line[128]; fgets(line, sizeof line, file) && sscanf(line, format, &number) != 1;) continue;
    fclose(file);
    return number > 0 ? number : INT64_MAX;
}

/* ---- One group's own quota. */
typedef int64_t quota_reader(const char *folder, int version);

static int64_t memory_quota(const char *folder, int version) {
    if (version == 2)
        return min(read_number(folder, "memory.max", "%" SCNd64),
                   read_number(folder, "memory.high", "%" SCNd64));
    /* The hierarchical limit includes ancestors that a container cannot see. */
    return min(read_number(folder, "memory.limit_in_bytes", "%" SCNd64),
               read_number(folder, "memory.stat", "hierarchical_memory_limit %" SCNd64));
}

static int64_t cpu_quota(const char *folder, int version) {
    int64_t time = read_number(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", "%" SCNd64);
    if (time == INT64_MAX) return INT64_MAX;
    int64_t period = version == 2 ? read_number(folder, "cpu.max", "%*s %" SCNd64)
                                  : read_number(folder, "cpu.cfs_period_us", "%" SCNd64);
    return period == INT64_MAX ? INT64_MAX : (time - 1) / period + 1;
}

/* ---- Finding the groups. */
static bool is_listed(const char *word, char *list) {
    for (const char *item; (item = strsep(&list, ",\n"));)
        if (strcmp(item, word) == 0) return true;
    return false;
}

/* Finds the process's group for a controller, and returns the version of its hierarchy, or 0. A line is
 * "number:controllers:path", and that of version 2 lists no controller. */
static int find_group(const char *root, const char *controller, char group[PATH_MAX]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) return 0;
    int version = 0;
    char *line = NULL;
    for (size_t capacity = 0; version != 1 && getline(&line, &capacity, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest) continue;
        bool unified = !*controllers;
        if (!unified && !is_listed(controller, controllers)) continue;
        version = unified ? 2 : 1;
        snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    free(line);
    fclose(file);
    return version;
}

/* mountinfo spells a space in a path as \040. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool escaped = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(escaped ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0') : *from);
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return path;
}

typedef struct mount {
    int version;       /* 0 if it is not a cgroup file system */
    char *top, *point; /* the group that is mounted, and where */
    char *options;
} mount;

/* A line is "id parent device top point ... - type source options". */
static mount parse_mount(char *line) {
    char *tail = strstr(line, " - ");
    if (!tail) return (mount){0};
    *tail = '\0';
    tail += strlen(" - ");
    for (int skipped = 0; skipped < 3; skipped++) strsep(&line, " ");
    char *top = strsep(&line, " "), *point = strsep(&line, " "), *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (!point) return (mount){0};
    int version = strcmp(type, "cgroup2") == 0 ? 2 : strcmp(type, "cgroup") == 0;
    return (mount){version, unescape(top), unescape(point), tail};
}

static int64_t tightest_in_mount(const char *root, mount at, const char *group, quota_reader *read_quota) {
    size_t top = strcmp(at.top, "/") == 0 ? 0 : strlen(at.top);
    if (strncmp(group, at.top, top) != 0 || (group[top] != '/' && group[top] != '\0')) return INT64_MAX;
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, at.point, group + top) >= (int)sizeof folder)
        return INT64_MAX;
    const char *below_point = folder + strlen(root) + strlen(at.point);
    int64_t tightest = read_quota(folder, at.version);
    for (char *slash; (slash = strrchr(below_point, '/'));) {
        *slash = '\0';
        tightest = min(tightest, read_quota(folder, at.version));
    }
    return tightest;
}

static int64_t tightest_quota(const char *root, const char *controller, quota_reader *read_quota) {
    char group[PATH_MAX];
    int version = find_group(root, controller, group);
    FILE *file = version ? open_in(root, "proc/self/mountinfo") : NULL;
    if (!file) return INT64_MAX;
    int64_t tightest = INT64_MAX;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        mount at = parse_mount(line);
        if (at.version == version && (version == 2 || is_listed(controller, at.options)))
            tightest = min(tightest, tightest_in_mount(root, at, group, read_quota));
    }
    free(line);
    fclose(file);
    return tightest;
}

kg_quotas kg_read_quotas(const char *root) {
    return (kg_quotas){tightest_quota(root, "memory", memory_quota), tightest_quota(root, "cpu", cpu_quota)};
}

kg_quotas kg_get_quotas(void) {
    static _Atomic int64_t memory, cpus, good_until;
    int64_t now = kg_nanoseconds();
    if (now >= good_until) {
        kg_quotas fresh = kg_read_quotas("");
        memory = fresh.memory;
        cpus = fresh.cpus;
        good_until = now + KG_SECOND;
    }
    return (kg_quotas){memory, cpus};
}
