// server_client.h: drives a program through the server protocol, so that one process, with its
// kernels built once, serves many calls. Values travel in files.
#ifndef ARRC_DRIVER_TEST_SERVER_CLIENT_H
#define ARRC_DRIVER_TEST_SERVER_CLIENT_H

#include "driver/process.h"

// Fill in the first three fields, and the next two if need be. The server starts with the first
// request, and again after it has been stopped or has died.
typedef struct {
    Arena *arena;
    Words command;
    int64_t timeout_seconds;    // For each answer; 0 for none.
    Deadline deadline;          // For every answer; 0 for none.
    bool (*is_cancelled)(void); // Asked while it waits.

    bool program_failed; // The last failure was a failed check in the program.
    const char *log;     // What the server wrote on standard error, once it has stopped.
    Process process;
    int log_file;
    size_t names_made;
} ServerClient;

// Functions that return a string return NULL, or what went wrong.

// Sends one command. `answer`, unless NULL, receives the lines of its output.
const char *server_request(ServerClient *server, Words command, Words *answer);
// Ends the server if it is running. It is an error if that does not exit cleanly.
const char *server_stop(ServerClient *server);
// Ends it at once, whatever it is doing.
void server_kill(ServerClient *server);

const char *server_parameter_types(ServerClient *server, const char *entry, Words *types);
// These two append the new variables' names.
const char *server_restore(ServerClient *server, const char *path, Words types, Words *variables);
const char *server_call(ServerClient *server, const char *entry, Words arguments, Words *results);
const char *server_store(ServerClient *server, const char *path, Words variables);
// Does nothing if the server has stopped, and its variables with it.
const char *server_free(ServerClient *server, Words variables);

// All of that: runs an entry point on the values in one file, and writes its results to another.
const char *server_run_entry(ServerClient *server, const char *entry, const char *input_path,
                             const char *output_path);

#endif
