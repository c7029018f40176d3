// command_test.c: arrc test, which finds programs, tests them on several threads and counts them.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/command/compile.h"
#include "driver/command/programs.h"
#include "driver/command/values.h"
#include "driver/devices.h"
#include "driver/paths.h"
#include "driver/test/test_program.h"
#include "runtime/cause.h"
#include "runtime/executable/executable.h"

enum {
    FLAG_BACKEND = FLAG_FIRST_OWN,
    FLAG_DEVICE,
    FLAG_JOBS,
    FLAG_TIMEOUT,
    FLAG_TAG,
    FLAG_EXCLUDE,
    FLAG_ENTRY,
    FLAG_COMPARE,
    FLAG_RUNS,
    FLAG_TOLERANCE,
    FLAG_FP,
    FLAG_PROGRAM_OPTION,
    FLAG_PLAN,
    FLAG_STOP_AFTER,
    FLAG_ONLY_CHECK,
    FLAG_FORBID_STDERR,
    FLAG_SKIP_WITHOUT_DEVICE,
    FLAG_VERBOSE,
};

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_BACKEND,        0,   "backend",       "NAME",    "cuda, opencl, c (the default) or interpreter"},
    {FLAG_DEVICE,         'd', "device",        "NAME",    "as for an executable"},
    {FLAG_JOBS,           'j', "jobs",          "N",       "programs at once (one for each core)"},
    {FLAG_JOBS,           0,   "concurrency",   "N",       NULL},
    {FLAG_TIMEOUT,        0,   "timeout",       "SECONDS", "for each compilation and call; 0 for none (300)"},
    {FLAG_TAG,            0,   "tag",           "TAG",     "run only cases with this tag, notest or not"},
    {FLAG_EXCLUDE,        0,   "exclude",       "TAG",     "skip programs and cases with this tag"},
    {FLAG_ENTRY,          'e', "entry-point",   "NAME",    "run only this entry point's cases"},
    {FLAG_COMPARE,        0,   "compare",       "BACKEND", "its results are expected where a case gives none"},
    {FLAG_RUNS,           'r', "runs",          "N",       "check N calls of each case in one process"},
    {FLAG_TOLERANCE,      0,   "tolerance",     "SHARE",   "for floats, of the largest expected one (0.002)"},
    {FLAG_FP,             0,   "fp",            "MODE",    "as for compiling"},
    {FLAG_PROGRAM_OPTION, 0,   "pass-option",   "OPTION",  "give each executable this option"},
    {FLAG_PLAN,           0,   "plan",          "BACKEND", "as for arrc run"},
    {FLAG_STOP_AFTER,     0,   "stop-after",    "PASS",    "as for arrc run"},
    {FLAG_ONLY_CHECK,     't', "only-check",    NULL,      "check the programs, but run nothing"},
    {FLAG_FORBID_STDERR,  0,   "forbid-stderr", NULL,      "fail a program that writes on standard error"},
    {FLAG_SKIP_WITHOUT_DEVICE, 0, "skip-without-device", NULL, "exit with status 77 if there is no device"},
    {FLAG_VERBOSE,        'v', "verbose",       NULL,      "name the programs that pass too"},
    {0},
};
// clang-format on

enum { MOST_JOBS = 256, QUIET_MICROSECONDS = 20 * 1000000 };

typedef struct {
    Command *command;
    TestSettings settings;
    const char *device;
    int64_t jobs;
    bool skip_without_device, verbose, on_terminal;
    Words programs;

    pthread_mutex_t lock; // Guards the rest, and the output.
    size_t started, finished, verdicts[TEST_SKIPPED + 1];
    size_t cases_run, cases_unverified, cases_skipped;
    int64_t last_progress;
} Job;

static ExitStatus take_argument(Job *job, int argument) {
    const Command *command = job->command;
    const char *value = command->args.value;
    TestSettings *settings = &job->settings;
    switch (argument) {
    case ARR_ARGUMENT_OPERAND: return programs_add(command->arena, value, &job->programs);
    case FLAG_BACKEND: return command_choice(command, engine_names, &settings->engine);
    case FLAG_COMPARE: return command_choice(command, engine_names, &settings->compare);
    case FLAG_DEVICE:
        job->device = value;
        return command_pass_on(command, &settings->program_flags);
    case FLAG_JOBS: return command_count(command, 1, &job->jobs);
    case FLAG_TIMEOUT: return command_count(command, 0, &settings->timeout_seconds);
    case FLAG_RUNS: return command_count(command, 1, &settings->runs);
    case FLAG_TAG: return command_keep_value(command, &settings->only_tags);
    case FLAG_EXCLUDE: return command_keep_value(command, &settings->excluded_tags);
    case FLAG_ENTRY: return command_keep_value(command, &settings->only_entries);
    case FLAG_PROGRAM_OPTION: return command_keep_value(command, &settings->program_flags);
    case FLAG_TOLERANCE: return command_share(command, &settings->tolerance);
    case FLAG_FP:
        if (compile_read_fp(command, &(bool){false}) != EXIT_DONE) return EXIT_USAGE;
        return command_pass_on(command, &settings->compile_flags);
    case FLAG_PLAN:
    case FLAG_STOP_AFTER: return command_pass_on(command, &settings->interpreter_flags);
    case FLAG_ONLY_CHECK: settings->only_check = true; return EXIT_DONE;
    case FLAG_FORBID_STDERR: settings->forbid_stderr = true; return EXIT_DONE;
    case FLAG_SKIP_WITHOUT_DEVICE: job->skip_without_device = true; return EXIT_DONE;
    case FLAG_VERBOSE: job->verbose = true; return EXIT_DONE;
    default: return command_bad_argument(command, argument);
    }
}

// A terminal has one line that is rewritten; a log gets a line now and then.
static void show_progress(Job *job) {
    if (!job->on_terminal && arr_clock() - job->last_progress < QUIET_MICROSECONDS) return;
    job->last_progress = arr_clock();
    fprintf(stderr, "%zu of %zu programs done, %zu failed%s", job->finished, job->programs.len,
            job->verdicts[TEST_FAILED], job->on_terminal ? "" : "\n");
}

static void erase_progress(const Job *job) {
    if (job->on_terminal) fputs("\r\033[K", stderr);
}

static void record(Job *job, const char *path, Verdict verdict, const TestResult *result) {
    pthread_mutex_lock(&job->lock);
    job->finished++;
    job->verdicts[verdict]++;
    erase_progress(job);
    if (result) {
        job->cases_run += result->cases_run;
        job->cases_unverified += result->cases_unverified;
        job->cases_skipped += result->cases_skipped;
        fputs(text_string(&result->report), stdout);
    } else {
        printf("FAIL %s\n    out of memory\n", path);
    }
    if (job->verbose && verdict == TEST_PASSED) printf("PASS %s\n", path);
    fflush(stdout);
    show_progress(job);
    pthread_mutex_unlock(&job->lock);
}

static void test_or_unwind(Job *job, const char *path, Arena *arena) {
    jmp_buf escape;
    arena->escape = &escape;
    if (setjmp(escape) == UNWIND_NONE) {
        TestResult result = test_program(arena, &job->settings, path);
        record(job, path, result.verdict, &result);
    } else {
        record(job, path, TEST_FAILED, NULL);
    }
    arena->escape = NULL;
}

static void *work(void *data) {
    Job *job = data;
    for (;;) {
        pthread_mutex_lock(&job->lock);
        size_t next = job->started++;
        pthread_mutex_unlock(&job->lock);
        if (next >= job->programs.len) return NULL;
        Arena arena = {0};
        test_or_unwind(job, job->programs.at[next], &arena);
        arena_release(&arena);
    }
}

static void test_all(Job *job) {
    job->on_terminal = isatty(STDERR_FILENO);
    job->last_progress = arr_clock();
    show_progress(job);
    pthread_t helpers[MOST_JOBS];
    size_t count = 0;
    while ((int64_t)count + 1 < job->jobs && count + 1 < job->programs.len && count < MOST_JOBS &&
           pthread_create(&helpers[count], NULL, work, job) == 0)
        count++;
    work(job);
    while (count > 0) pthread_join(helpers[--count], NULL);
    erase_progress(job);
    if (job->cases_run + job->cases_skipped > 0)
        printf("cases: %zu run (%zu with nothing to compare), %zu skipped\n", job->cases_run,
               job->cases_unverified, job->cases_skipped);
}

static ExitStatus settle(Job *job) {
    const Command *command = job->command;
    TestSettings *settings = &job->settings;
    if (job->programs.len == 0) return command_misuse(command, "no file or folder was given");
    if (settings->interpreter_flags.len > 0 && settings->engine != ENGINE_INTERPRETER)
        return command_misuse(command, "--plan and --stop-after need --backend=interpreter");
    if (settings->compare == settings->engine)
        return command_misuse(command, "--compare needs another backend than --backend");
    settings->arrc = path_of_arrc(command->arena);
    if (!settings->arrc) return command_error("cannot find arrc's own path in /proc");
    if (settings->only_check || settings->engine == ENGINE_INTERPRETER) return EXIT_DONE;

    const char *name,
        *why = devices_find(command->arena, (Backend)settings->engine, job->device, NULL, &name);
    if (why && !job->skip_without_device) return command_error("%s", why);
    if (why)
        printf("SKIP all: %s\n", why);
    else
        printf("testing with %s on %s\n", engine_names[settings->engine], name);
    return why ? EXIT_SKIPPED : EXIT_DONE;
}

ExitStatus command_test(Command *command) {
    const ArrFlag *const flags[] = {own_flags, help_flags, NULL};
    Job job = {.command = command,
               .settings = {.engine = BACKEND_C,
                            .compare = NO_ENGINE,
                            .runs = 1,
                            .timeout_seconds = 300,
                            .tolerance = TEST_TOLERANCE},
               .jobs = sysconf(_SC_NPROCESSORS_ONLN),
               .lock = PTHREAD_MUTEX_INITIALIZER};
    PUSH(command->arena, &job.settings.compile_flags, "--verify-passes");
    ExitStatus status = EXIT_DONE;
    for (int argument;
         status == EXIT_DONE && (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(command, "PATH...",
                                "Runs the test blocks of programs, and of the programs in folders.",
                                flags);
        status = take_argument(&job, argument);
    }
    if (status == EXIT_DONE) status = settle(&job);
    if (status != EXIT_DONE && status != EXIT_SKIPPED) return status;

    if (status == EXIT_SKIPPED)
        job.verdicts[TEST_SKIPPED] = job.programs.len;
    else
        test_all(&job);
    printf("%zu passed, %zu failed, %zu skipped\n", job.verdicts[TEST_PASSED],
           job.verdicts[TEST_FAILED], job.verdicts[TEST_SKIPPED]);
    return command_finish_output() != EXIT_DONE || job.verdicts[TEST_FAILED] > 0 ? EXIT_REJECTED
                                                                                 : status;
}
