#include "base/process.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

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

const char *run_program(const char *const *command, const char *input, const char **problem) {
    int ends[4] = {-1, -1, -1, -1}, status = 0;
    pid_t child = 0;
    int error = pipe(ends) || pipe(ends + 2) ? errno : 0;
    if (!error) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[3], STDOUT_FILENO);
        for (int i = 0; i < COUNT_OF(ends); i++) fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(ends[0]);
    close(ends[3]);
    if (error) {
        close(ends[1]);
        close(ends[2]);
        *problem = format("cannot be run: %s", strerror(error));
        return NULL;
    }
    Text output = {0};
    exchange(ends[1], ends[2], input, &output);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    *problem = WIFSIGNALED(status)   ? format("was ended by signal %d", WTERMSIG(status))
               : WEXITSTATUS(status) ? format("failed with status %d", WEXITSTATUS(status))
                                     : "wrote nothing";
    return status || !output.length ? NULL : text_of(&output);
}
