#include "platform/address_space.h"
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Columns of /proc/self/statm. */
enum { ALL_PAGES = 0, DATA_PAGES = 5 };

static size_t mapped_bytes(int column) {
    char text[256] = "", *next = text;
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    size_t pages = 0;
    for (int at = 0; length > 0 && at <= column; at++) pages = strtoul(next, &next, 10);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

static size_t left_under(int resource, int column) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
    size_t used = mapped_bytes(column);
    return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

size_t kg_address_space_left(void) {
    size_t all = left_under(RLIMIT_AS, ALL_PAGES), data = left_under(RLIMIT_DATA, DATA_PAGES);
    return all < data ? all : data;
}
