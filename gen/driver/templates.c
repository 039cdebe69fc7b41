/* Finds the templates from where the program lies. */
#include "driver/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *find_templates(const char *program, Report *report) {
    const char *self = real_path("/proc/self/exe");
    self = self ? self : real_path(program);
    const char *home = self ? folder_of(self) : ".";
    const char *places[] = {format("%s/templates", home), format("%s/../share/kgen/templates", home)};
    for (int i = 0; i < COUNT_OF(places); i++)
        if (real_path(format("%s/records.m4", places[i]))) return real_path(places[i]);
    error_in(report, "kgen", "cannot find its templates in %s or %s", places[0], places[1]);
    return NULL;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

Strings list_templates(const char *folder, Report *report) {
    Strings paths = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0 && errno != ENOTDIR) error_in(report, folder, "cannot list it: %s", strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *path = format("%s/%s", folder, name),
                   *dot = strrchr(name, '.');
        Strings inner = dot ? (Strings){0} : list_templates(path, report);
        EACH (found, inner) PUSH(paths, found);
        if (dot && equal(dot, ".m4")) PUSH(paths, path);
        free(entries[i]);
    }
    free((void *)entries);
    return paths;
}
