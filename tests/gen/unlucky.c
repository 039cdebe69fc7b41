/* Linked into kgen with --wrap. Call number $FAIL_AT of these functions fails, or gets the signal $SIGNAL.
 * With $FOR_GOOD set, later calls of that function fail too. Without $UNNAMED, there is no O_TMPFILE. */
#define _GNU_SOURCE /* NOLINT: for O_TMPFILE */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static bool fails(const char *function, int error) {
    static int calls;
    static const char *broken;
    if (++calls == setting("FAIL_AT")) {
        fprintf(stderr, "unlucky: %s\n", function);
        if (setting("SIGNAL")) return kill(getpid(), setting("SIGNAL"));
        broken = setting("FOR_GOOD") ? function : NULL;
    } else if (function != broken) {
        return false;
    }
    errno = error;
    return true;
}

/* NOLINTBEGIN: the linker chooses these names. */
#define WRAP(type, name, parameters, arguments, error, failure)                                              \
    type __real_##name parameters;                                                                           \
    type __wrap_##name parameters { return fails(#name, error) ? failure : __real_##name arguments; }

WRAP(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
WRAP(int, pthread_create, (pthread_t * id, const void *how, void *run, void *with), (id, how, run, with), 0,
     EAGAIN)
WRAP(int, pipe, (int *ends), (ends), EMFILE, -1)
WRAP(pid_t, fork, (void), (), EAGAIN, -1)
WRAP(FILE *, fopen, (const char *path, const char *mode), (path, mode), ENOMEM, NULL)
WRAP(int, scandir, (const char *path, void *list, void *keep, void *order), (path, list, keep, order), ENOMEM,
     -1)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), EROFS, -1)
WRAP(int, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags), EPERM,
     -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), EIO, -1)

int __real_open(const char *path, int flags, mode_t mode);
int __wrap_open(const char *path, int flags, mode_t mode) {
    errno = EOPNOTSUPP;
    if ((flags & O_TMPFILE) == O_TMPFILE && !setting("UNNAMED")) return -1;
    return fails("open", EROFS) ? -1 : __real_open(path, flags, mode);
}

/* A file is written in pieces, so that trouble can come in the middle. */
ssize_t __real_write(int file, const void *bytes, size_t size);
ssize_t __wrap_write(int file, const void *bytes, size_t size) {
    bool is_pipe = lseek(file, 0, SEEK_CUR) < 0;
    if (!is_pipe && fails("write", ENOSPC)) return -1;
    return __real_write(file, bytes, !is_pipe && lseek(file, 0, SEEK_CUR) == 0 ? (size + 1) / 2 : size);
}
/* NOLINTEND */
