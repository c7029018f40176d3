// executable.h: what the two kinds of executable do once their command line is read and their
// context is open. A failure leaves its message in the context.
#ifndef ARRC_RUNTIME_EXECUTABLE_EXECUTABLE_H
#define ARRC_RUNTIME_EXECUTABLE_EXECUTABLE_H

#include <stdio.h>

#include "runtime/clock.h"
#include "runtime/executable/arguments.h"
#include "runtime/formats/input.h"
#include "runtime/formats/output.h"

typedef struct {
    const ArrEntry *entry;
    int64_t runs; // Timed runs after one to warm up; 0 for a single cold run.
    FILE *times;  // Receives each timed run's microseconds; may be NULL.
    ArrInputOptions input;
    ArrOutputOptions output;
    bool no_output;
} ArrRunOptions;

// Reads the entry point's arguments, runs it and writes its results. The streams serve where the
// options name no files.
ArrStatus arr_run_entry(ArrContext *ctx, const ArrRunOptions *options, FILE *in, FILE *out);

// A server prints this before it reports a failed check, as opposed to a fault of the device.
#define ARR_PROGRAM_FAILED_LINE "cause: program"

// Answers commands until `in` ends. docs/usage.md lists them.
ArrStatus arr_serve(ArrContext *ctx, FILE *in, FILE *out);

// NULL, with a message that lists the entry points, if there is none of that name.
const ArrEntry *arr_find_entry(const ArrProgram *program, const char *name, ArrBuffer *error);

// The flags of every executable, and those that a server lacks.
enum { ARR_FIRST_EXECUTABLE_FLAG = 1000 };
extern const ArrFlag arr_context_flags[], arr_run_flags[];

#endif
