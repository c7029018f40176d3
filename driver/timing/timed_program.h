// timed_program.h: what arrc bench and arrc autotune share: their options, a program's datasets,
// and timed calls in a server that keeps the arguments on the device.
#ifndef ARRC_DRIVER_TIMING_TIMED_PROGRAM_H
#define ARRC_DRIVER_TIMING_TIMED_PROGRAM_H

#include "driver/test/test_data.h"

typedef struct {
    Words programs, data_files;
    Words run_flags; // For arrc run, which becomes the server.
    Words only_tags, excluded_tags, only_entries, only_names;
    double tolerance;
    bool ignores_times;
} TimingOptions;

enum { FLAG_FIRST_AFTER_TIMING = 200 };
extern const ArrFlag timing_flags[];

// Takes one of timing_flags or an operand, and rejects anything else.
ExitStatus timing_take_argument(TimingOptions *options, const Command *command, int argument);

typedef struct {
    TestCase test;
    const char *name;  // Unique for its entry point.
    const char *label; // With the entry point.
    const char *input; // A scratch file, once it has been made.
    Words arguments, types;
    size_t loaded_in; // Which start of the server has those variables; from 1.
} Dataset;

typedef enum { DEVICE_CPU, DEVICE_GPU, DEVICE_CHECKER } DeviceKind;

typedef struct {
    Arena *arena;
    const TimingOptions *options;
    const char *arrc; // NULL for the running executable.
    TestBench bench;
    ServerClient server;
    size_t starts;
    Words description; // The server's answer to `describe`.
    const char *device;
    DeviceKind device_kind;
    VEC(Dataset) datasets;
    Words results; // Of the latest call.
} TimedProgram;

// Functions that return a string return NULL, or what went wrong.

// Starts the server with these flags besides the options', passes its warnings on, and chooses the
// datasets. Fill in `arena` and `options` first, and any limits of `server`. Close it in any case.
const char *timed_open(TimedProgram *p, const char *path, Words flags);
void timed_close(TimedProgram *p);

// The words are the command. A server that has stopped is started again.
const char *timed_request(TimedProgram *p, Words words, Words *answer);
// Puts the arguments on the device, unless they are there.
const char *timed_load(TimedProgram *p, Dataset *dataset);
const char *timed_unload(TimedProgram *p, Dataset *dataset);
const char *timed_drop_results(TimedProgram *p);
// From arguments on the device to results on the device.
const char *timed_call(TimedProgram *p, Dataset *dataset, double *microseconds);
const char *timed_fetch_results(TimedProgram *p, ValueList *values);
// Compares the latest results with those that the dataset's case states, if it does.
const char *timed_check_stated(TimedProgram *p, const Dataset *dataset);
const char *timed_compare_results(TimedProgram *p, ValueList expected);

// "850 us", "12.3 ms", "1.25 s".
const char *format_duration(Arena *arena, double microseconds);

#endif
