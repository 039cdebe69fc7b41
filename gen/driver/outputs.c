/* Writes files so that a failure or a kill leaves each either as it was or whole. */
#define _GNU_SOURCE /* NOLINT: for O_TMPFILE */
#include "driver/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A new text, which waits under the name `pending` until all the others are written too. */
typedef struct Change {
    Output output;
    const char *target, *folder, *pending;
    mode_t mode; /* of the file that it replaces, or 0 */
} Change;
typedef LIST(Change) Changes;

static bool make_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) return true;
    return errno == ENOENT && make_folder(folder_of(path)) && (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static bool is_unchanged(Output output) {
    size_t length = 0, wanted = strlen(output.text);
    const char *old = read_file(output.path, wanted, &length);
    return old && length == wanted && memcmp(old, output.text, length) == 0;
}

static void plan_change(Changes *changes, Output output, Report *report) {
    struct stat status;
    bool exists = stat(output.path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        error_in(report, output.path, "cannot write it: it is not a regular file");
        return;
    }
    if (exists && is_unchanged(output)) return;
    const char *target = exists ? real_path(output.path) : output.path; /* A link stays a link. */
    if (target && make_folder(folder_of(target)))
        PUSH(*changes, (Change){output, target, folder_of(target),
                                format("%s.%ld.tmp", target, (long)getpid()), exists ? status.st_mode : 0});
    else
        error_in(report, output.path, "cannot write it: %s", strerror(errno));
}

static bool write_all(int file, Change change) {
    const char *text = change.output.text;
    if (change.mode)
        fchmod(file, change.mode); /* Some file systems have no modes, which is no reason to stop. */
    for (size_t left = strlen(text); left;) {
        ssize_t done = write(file, text, left);
        if (done < 0) return false;
        text += done;
        left -= (size_t)done;
    }
    return true;
}

/* The file gets its name only when it is whole, so not even SIGKILL leaves a part. Not every file system can.
 */
static bool write_then_name(Change change) {
    int file = open(change.folder, O_TMPFILE | O_WRONLY, 0666);
    if (file < 0) return false;
    char handle[64];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", file);
    bool named =
        write_all(file, change) && linkat(AT_FDCWD, handle, AT_FDCWD, change.pending, AT_SYMLINK_FOLLOW) == 0;
    return close(file) == 0 && named;
}

static bool name_then_write(Change change) {
    int file = open(change.pending, O_CREAT | O_TRUNC | O_WRONLY | O_NOFOLLOW, 0666);
    if (file < 0) return false;
    bool written = write_all(file, change);
    return close(file) == 0 && written;
}

/* Gives the change that failed, with errno set, or NULL. It takes no memory, so nothing can end it midway. */
static const Change *apply(Changes changes) {
    const Change *failed = NULL;
    EACH (change, changes)
        if (!failed && !write_then_name(change) && !name_then_write(change))
            failed = &changes.items[change_at];
    EACH (change, changes)
        if (!failed && rename(change.pending, change.target) != 0) failed = &changes.items[change_at];
    int error = errno;
    EACH (change, changes)
        if (failed) unlink(change.pending);
    errno = error;
    return failed;
}

void write_outputs(Outputs outputs, Report *report) {
    Changes changes = {0};
    int errors = report->errors;
    EACH (output, outputs)
        if (report->errors == errors) plan_change(&changes, output, report);
    if (report->errors > errors) return;

    /* An interrupt waits until the files are all old or all new. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const Change *failed = apply(changes);
    if (failed) error_in(report, failed->output.path, "cannot write it: %s", strerror(errno));
    sigprocmask(SIG_SETMASK, &before, NULL);
}
