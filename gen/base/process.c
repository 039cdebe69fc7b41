#include "base/process.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Writes and reads in turn, so that neither pipe can fill while the other waits. Closes both. */
static void exchange(int to, int from, const char *input, Text *output) {
    struct pollfd ends[] = {{to, POLLOUT, 0}, {from, POLLIN, 0}};
    size_t left = strlen(input);
    fcntl(to, F_SETFL, O_NONBLOCK);
    for (bool open = true; open;) {
        if (poll(ends, 2, -1) < 0) {
            open = errno == EINTR;
            continue;
        }
        ssize_t done = ends[0].revents ? write(to, input, left) : 0;
        input += done > 0 ? done : 0;
        left = done >= 0 ? left - (size_t)done : errno == EAGAIN ? left : 0;
        if (!left && ends[0].fd >= 0) {
            close(to);
            ends[0].fd = -1;
        }
        char bytes[1 << 16];
        ssize_t got = ends[1].revents ? read(from, bytes, sizeof bytes) : 0;
        append_bytes(output, bytes, got > 0 ? (size_t)got : 0);
        open = !ends[1].revents || got > 0;
    }
    if (ends[0].fd >= 0) close(to);
    close(from);
}

typedef struct Pipe {
    int out, in;
} Pipe;

/* Both ends lie above the standard streams, even if our own are closed, and neither outlives an exec. */
static bool open_pipe(Pipe *opened) {
    int ends[2];
    if (pipe(ends)) return false;
    *opened = (Pipe){fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                     fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    close(ends[0]);
    close(ends[1]);
    return opened->out >= 0 && opened->in >= 0;
}

/* The child's part. If the program does not start, errno goes to `failure`. */
static _Noreturn void become(const char *const *command, const char *folder, int input, int output,
                             int failure) {
    if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && chdir(folder) == 0)
        execvp(command[0], (char *const *)command);
    int error = errno;
    _exit(write(failure, &error, sizeof error) < 0 ? 126 : 127);
}

const char *run_program(const char *const *command, const char *folder, const char *input,
                        const char **problem) {
    signal(SIGCHLD, SIG_DFL); /* If whoever started us ignores it, the exit status would be lost. */
    Pipe to = {-1, -1}, from = to, failure = to;
    pid_t child = open_pipe(&to) && open_pipe(&from) && open_pipe(&failure) ? fork() : -1;
    if (child == 0) become(command, folder, to.out, from.in, failure.in);
    int error = child < 0 ? errno : 0, status = 0;
    close(to.out);
    close(from.in);
    close(failure.in);
    bool started = child > 0 && read(failure.out, &error, sizeof error) == 0;
    close(failure.out);

    Text output = {0};
    if (started) {
        exchange(to.in, from.out, input, &output);
    } else {
        close(to.in);
        close(from.out);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (started && !status) return text_of(&output);
    *problem = !started              ? format("cannot be run: %s", strerror(error))
               : WIFSIGNALED(status) ? format("was ended by signal %d", WTERMSIG(status))
                                     : format("failed with status %d", WEXITSTATUS(status));
    return NULL;
}
