// process.h: other programs, started without a shell. Threads may each run their own.
#ifndef ARRC_DRIVER_PROCESS_H
#define ARRC_DRIVER_PROCESS_H

#include <sys/types.h>

#include "driver/words.h"

// Microseconds on arr_clock.
typedef int64_t Deadline;
#define NO_DEADLINE INT64_MAX
Deadline deadline_after(int64_t seconds);

typedef struct {
    pid_t id;   // 0 if it is not running.
    int socket; // Its standard input and output.
} Process;

typedef enum { PROCESS_EXITED, PROCESS_SIGNALLED, PROCESS_TIMED_OUT, PROCESS_NOT_STARTED } Ending;

typedef struct {
    Ending ending;
    int number; // The exit status, the signal, or errno.
} Outcome;

// Descriptors for the child, or -1 for its socket.
typedef struct {
    int input, output, errors;
} Streams;

// The program is looked for on the PATH. False, with errno set, if it cannot be started.
bool process_start(Arena *arena, Process *process, Words command, Streams streams);
bool process_send(const Process *process, const char *text);
// Appends what arrives next. False at the end of the output or the deadline.
bool process_receive(const Process *process, Deadline deadline, Text *output);
// Ends its input, appends the rest of its output, and waits; at the deadline it is killed.
Outcome process_finish(Process *process, Deadline deadline, Text *output);
// All of the above. Whatever it writes to its socket is appended to `output`.
Outcome process_run(Arena *arena, Words command, Streams streams, Deadline deadline, Text *output);

static inline bool outcome_is_exit(Outcome outcome, int status) {
    return outcome.ending == PROCESS_EXITED && outcome.number == status;
}
// "exited with status 3", "was killed by signal 11"...
const char *outcome_describe(Arena *arena, Outcome outcome);

// An empty file that has no name and that children do not inherit; -1 with errno set on failure.
int anonymous_file(void);
// Appends all of it, whatever its position.
void anonymous_file_read(int file, Text *contents);
// Leaves its position at the start. False with errno set on failure.
bool anonymous_file_write(int file, const void *bytes, size_t length);

#endif
