// test_program.h: runs the tests of one program. It is compiled and run in other processes, so a
// crash or an endless loop in either is one failure among the rest.
#ifndef ARRC_DRIVER_TEST_TEST_PROGRAM_H
#define ARRC_DRIVER_TEST_TEST_PROGRAM_H

#include "driver/command/command.h"

enum { NO_ENGINE = -1 };

typedef struct {
    const char *arrc;
    int engine;  // An index into engine_names.
    int compare; // Likewise, or NO_ENGINE: what cases without an expectation must agree with.
    bool only_check, forbid_stderr;
    Words compile_flags, interpreter_flags, program_flags;
    Words only_tags, excluded_tags, only_entries;
    int64_t runs, timeout_seconds;
    double tolerance;
} TestSettings;

typedef enum { TEST_PASSED, TEST_FAILED, TEST_SKIPPED } Verdict;

typedef struct {
    Verdict verdict;
    Text report; // Lines that say what failed or was skipped, and why.
    size_t cases_run, cases_unverified, cases_skipped;
} TestResult;

TestResult test_program(Arena *arena, const TestSettings *settings, const char *path);

#endif
