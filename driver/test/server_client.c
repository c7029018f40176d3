// server_client.c: see server_client.h.
#include "driver/test/server_client.h"

#include <string.h>
#include <unistd.h>

#include "driver/test/test_block.h"
#include "runtime/cause.h"
#include "runtime/executable/executable.h"

static const char finished_line[] = "%%% OK\n", failure_line[] = "%%% FAILURE\n";

static const char *stop_by(ServerClient *server, Deadline deadline, bool was_expected) {
    Text rest = {.arena = server->arena}, log = {.arena = server->arena};
    Outcome outcome = process_finish(&server->process, deadline, &rest);
    anonymous_file_read(server->log_file, &log);
    close(server->log_file);
    server->log = text_string(&log);
    if (was_expected && outcome_is_exit(outcome, 0)) return NULL;
    return arena_format(server->arena, "the program %s", outcome_describe(server->arena, outcome));
}

const char *server_stop(ServerClient *server) {
    return server->process.id ? stop_by(server, deadline_after(server->timeout_seconds), true)
                              : NULL;
}

void server_kill(ServerClient *server) {
    if (server->process.id) stop_by(server, 0, true);
}

// As process_receive. A cancellation brings the deadline forward to now.
static bool receive(ServerClient *server, Deadline *deadline, Text *output) {
    enum { PATIENCE = 50000 };
    while (server->is_cancelled) {
        if (server->is_cancelled()) *deadline = arr_clock();
        Deadline next_look = arr_clock() + PATIENCE;
        if (next_look >= *deadline) break;
        if (process_receive(&server->process, next_look, output)) return true;
        if (arr_clock() < next_look) return false;
    }
    return process_receive(&server->process, *deadline, output);
}

static bool is_finished(const Text *output) {
    size_t length = strlen(finished_line);
    if (output->len < length ||
        strcmp(text_string(output) + output->len - length, finished_line) != 0)
        return false;
    return output->len == length || output->at[output->len - length - 1] == '\n';
}

static const char *await_answer(ServerClient *server, Words *answer) {
    Deadline deadline = deadline_after(server->timeout_seconds);
    if (server->deadline && server->deadline < deadline) deadline = server->deadline;
    Text output = {.arena = server->arena};
    while (!is_finished(&output))
        if (!receive(server, &deadline, &output)) return stop_by(server, deadline, false);
    const char *end = output.at + output.len - strlen(finished_line);
    Words lines = {0};
    for (const char *line = output.at; line < end; line += strcspn(line, "\n") + 1) {
        if (strncmp(line, failure_line, strlen(failure_line)) == 0) {
            const char *message = line + strlen(failure_line);
            server->program_failed = words_contain(lines, ARR_PROGRAM_FAILED_LINE);
            return arena_string(server->arena, message,
                                message < end ? (size_t)(end - message) - 1 : 0);
        }
        PUSH(server->arena, &lines, arena_string(server->arena, line, strcspn(line, "\n")));
    }
    if (answer) *answer = lines;
    return NULL;
}

static const char *start(ServerClient *server) {
    server->log = "";
    server->log_file = anonymous_file();
    if (server->log_file >= 0 && process_start(server->arena, &server->process, server->command,
                                               (Streams){-1, -1, server->log_file}))
        return await_answer(server, NULL);
    const char *why =
        arena_format(server->arena, "cannot start %s: %s", server->command.at[0], ARR_CAUSE(errno));
    if (server->log_file >= 0) close(server->log_file);
    return why;
}

const char *server_request(ServerClient *server, Words command, Words *answer) {
    server->program_failed = false;
    Text line = {.arena = server->arena};
    EACH (i, command) {
        if (strpbrk(command.at[i], "\"\n"))
            return arena_format(server->arena,
                                "the server protocol cannot carry a quote or a newline, as in %s",
                                command.at[i]);
        text_format(&line, "\"%s\"%c", command.at[i], i + 1 < command.len ? ' ' : '\n');
    }
    const char *why = server->process.id ? NULL : start(server);
    if (why) return why;
    process_send(&server->process, text_string(&line)); // If it has died, no answer comes.
    return await_answer(server, answer);
}

// `subject` may be NULL.
static Words begin_command(const ServerClient *server, const char *verb, const char *subject) {
    Words command = {0};
    PUSH(server->arena, &command, verb);
    if (subject) PUSH(server->arena, &command, subject);
    return command;
}

static const char *fresh_name(ServerClient *server) {
    return arena_format(server->arena, "v%zu", server->names_made++);
}

const char *server_parameter_types(ServerClient *server, const char *entry, Words *types) {
    *types = (Words){0};
    const char *why = server_request(server, begin_command(server, "inputs", entry), types);
    EACH (i, *types) types->at[i] += types->at[i][0] == '*';
    return why;
}

const char *server_restore(ServerClient *server, const char *path, Words types, Words *variables) {
    Words command = begin_command(server, "restore", path), names = {0};
    EACH (i, types) {
        PUSH(server->arena, &names, fresh_name(server));
        PUSH(server->arena, &command, LAST(names));
        PUSH(server->arena, &command, types.at[i]);
    }
    const char *why = server_request(server, command, NULL);
    if (!why) PUSH_ALL(server->arena, variables, names);
    return why;
}

const char *server_call(ServerClient *server, const char *entry, Words arguments, Words *results) {
    Words types = {0}, names = {0}, command = begin_command(server, "call", entry);
    const char *why = server_request(server, begin_command(server, "outputs", entry), &types);
    if (why) return why;
    EACH (i, types) PUSH(server->arena, &names, fresh_name(server));
    PUSH_ALL(server->arena, &command, names);
    PUSH_ALL(server->arena, &command, arguments);
    why = server_request(server, command, NULL);
    if (!why) PUSH_ALL(server->arena, results, names);
    return why;
}

const char *server_store(ServerClient *server, const char *path, Words variables) {
    Words command = begin_command(server, "store", path);
    PUSH_ALL(server->arena, &command, variables);
    return server_request(server, command, NULL);
}

const char *server_free(ServerClient *server, Words variables) {
    Words command = begin_command(server, "free", NULL);
    PUSH_ALL(server->arena, &command, variables);
    return server->process.id ? server_request(server, command, NULL) : NULL;
}

const char *server_run_entry(ServerClient *server, const char *entry, const char *input_path,
                             const char *output_path) {
    Words types, variables = {0}, results = {0};
    const char *why = server_parameter_types(server, entry, &types);
    if (!why) why = server_restore(server, input_path, types, &variables);
    if (!why) why = server_call(server, entry, variables, &results);
    if (!why) why = server_store(server, output_path, results);
    bool program_failed = server->program_failed;
    PUSH_ALL(server->arena, &variables, results);
    const char *freeing = server_free(server, variables);
    server->program_failed = program_failed;
    return why ? why : freeing;
}
