// process.c: see process.h. A socket stands in for two pipes: writing to a child that has died is
// then an error rather than a signal.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for memfd_create.
#include "driver/process.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/cause.h"
#include "runtime/executable/executable.h"

Deadline deadline_after(int64_t seconds) {
    return seconds <= 0 || seconds > INT32_MAX ? NO_DEADLINE : arr_clock() + seconds * 1000000;
}

static int spawn(pid_t *id, char *const *argv, const int descriptors[3]) {
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error != 0) return error;
    for (int i = 0; i < 3 && error == 0; i++)
        error = posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
    if (error == 0) error = posix_spawnp(id, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool process_start(Arena *arena, Process *process, Words command, Streams streams) {
    char **argv = NEW_ARRAY(arena, char *, command.len + 1);
    EACH (i, command) argv[i] = (char *)command.at[i];
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
    int descriptors[3] = {streams.input, streams.output, streams.errors};
    for (int i = 0; i < 3; i++)
        if (descriptors[i] < 0) descriptors[i] = ends[1];
    pid_t id = 0;
    int error = spawn(&id, argv, descriptors);
    close(ends[1]);
    if (error == 0)
        *process = (Process){id, ends[0]};
    else
        close(ends[0]);
    errno = error;
    return error == 0;
}

bool process_send(const Process *process, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        ssize_t sent = send(process->socket, text, left, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent < 0) return false;
        text += sent;
        left -= (size_t)sent;
    }
    return true;
}

bool process_receive(const Process *process, Deadline deadline, Text *output) {
    for (int64_t left; (left = deadline - arr_clock()) > 0;) {
        struct pollfd wanted = {.fd = process->socket, .events = POLLIN};
        int ready = poll(&wanted, 1, left / 1000 < INT32_MAX ? (int)(left / 1000) + 1 : -1);
        if (ready == 0 || (ready < 0 && errno == EINTR)) continue;
        char chunk[1 << 14];
        ssize_t got = read(process->socket, chunk, sizeof chunk);
        if (got > 0) text_append(output, chunk, (size_t)got);
        return got > 0;
    }
    return false;
}

Outcome process_finish(Process *process, Deadline deadline, Text *output) {
    shutdown(process->socket, SHUT_WR);
    while (process_receive(process, deadline, output)) continue;
    bool is_late = arr_clock() >= deadline;
    if (is_late) kill(process->id, SIGKILL);
    int status = 0;
    while (waitpid(process->id, &status, 0) < 0 && errno == EINTR) continue;
    close(process->socket);
    process->id = 0;
    if (WIFEXITED(status)) return (Outcome){PROCESS_EXITED, WEXITSTATUS(status)};
    return (Outcome){is_late ? PROCESS_TIMED_OUT : PROCESS_SIGNALLED, WTERMSIG(status)};
}

Outcome process_run(Arena *arena, Words command, Streams streams, Deadline deadline, Text *output) {
    Process process;
    if (!process_start(arena, &process, command, streams))
        return (Outcome){PROCESS_NOT_STARTED, errno};
    return process_finish(&process, deadline, output);
}

const char *outcome_describe(Arena *arena, Outcome outcome) {
    switch (outcome.ending) {
    case PROCESS_EXITED: return arena_format(arena, "exited with status %d", outcome.number);
    case PROCESS_SIGNALLED: return arena_format(arena, "was killed by signal %d", outcome.number);
    case PROCESS_TIMED_OUT: return "ran out of time";
    case PROCESS_NOT_STARTED: break;
    }
    return arena_format(arena, "could not be started (%s)", ARR_CAUSE(outcome.number));
}

int anonymous_file(void) { return memfd_create("arrc", MFD_CLOEXEC); }

void anonymous_file_read(int file, Text *contents) {
    char chunk[1 << 14];
    ssize_t got;
    for (off_t at = 0; (got = pread(file, chunk, sizeof chunk, at)) > 0; at += got)
        text_append(contents, chunk, (size_t)got);
}

bool anonymous_file_write(int file, const void *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        ssize_t put = pwrite(file, (const char *)bytes + at, length - at, (off_t)at);
        if (put < 0) return false;
        at += (size_t)put;
    }
    return true;
}
