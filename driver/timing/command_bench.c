// command_bench.c: arrc bench, which times programs on their datasets.
#include <math.h>
#include <string.h>

#include "driver/command/interrupt.h"
#include "driver/paths.h"
#include "driver/timing/bench_record.h"
#include "driver/timing/timed_program.h"
#include "runtime/cause.h"
#include "runtime/clock.h"
#include "runtime/file.h"

enum {
    FLAG_RUNS = FLAG_FIRST_AFTER_TIMING,
    FLAG_WARM_UP,
    FLAG_JSON,
    FLAG_COMPARE,
    FLAG_TUNING,
    FLAG_NO_TUNING,
    FLAG_TIMEOUT,
};

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_RUNS,      'r', "runs",      "N",       "time exactly N runs (20 or more, until the median is sure)"},
    {FLAG_WARM_UP,   0,   "warm-up",   "N",       "untimed runs before those (one, and then for 0.1 s)"},
    {FLAG_JSON,      0,   "json",      "FILE",    "write all the times there"},
    {FLAG_COMPARE,   0,   "compare",   "FILE",    "compare with the times in an earlier --json file"},
    {FLAG_TUNING,    0,   "tuning",    "FILE",    "the tuning file ($ARR_TUNING, or PROGRAM.tuning if it exists)"},
    {FLAG_NO_TUNING, 0,   "no-tuning", NULL,      "use the default sizes"},
    {FLAG_TIMEOUT,   0,   "timeout",   "SECONDS", "for each compilation and call; 0 for none (300)"},
    {0},
};
// clang-format on

// Times are in microseconds.
enum {
    UNSET = -1,
    USUAL_RUNS = 20,
    MOST_RUNS = 2000,
    WARM_UP_TIME = 100000,
    LEAST_TIME = 500000,
    TIME_TO_CONVERGE = 3000000,
    TIME_FOR_USUAL_RUNS = 20000000,
};
#define SURE_SHARE 0.02 // Of the median: an interval so narrow is enough.

typedef struct {
    Command *command;
    TimingOptions options;
    int64_t runs, warm_up_runs, timeout_seconds;
    const char *json_path, *earlier_path;
    Measurements measured, earlier;
    size_t failures, compared;
    double log_speed_ups;
} Job;

static ExitStatus take_argument(Job *job, int argument) {
    const Command *command = job->command;
    const char *value = command->args.value;
    switch (argument) {
    case FLAG_RUNS: return command_count(command, 1, &job->runs);
    case FLAG_WARM_UP: return command_count(command, 0, &job->warm_up_runs);
    case FLAG_TIMEOUT: return command_count(command, 0, &job->timeout_seconds);
    case FLAG_JSON: job->json_path = value; return EXIT_DONE;
    case FLAG_COMPARE: job->earlier_path = value; return EXIT_DONE;
    case FLAG_TUNING:
    case FLAG_NO_TUNING:
        PUSH(command->arena, &job->options.run_flags,
             value ? arena_format(command->arena, "--tuning=%s", value) : "--no-tuning");
        return EXIT_DONE;
    default: return timing_take_argument(&job->options, command, argument);
    }
}

static const char *warm_up(const Job *job, TimedProgram *p, Dataset *dataset) {
    double ignored;
    const char *why = timed_load(p, dataset);
    int64_t end = 0;
    for (int64_t run = 0; !why; run++) {
        if (run == 1) end = arr_clock() + WARM_UP_TIME; // The first may have compiled kernels.
        if (job->warm_up_runs == UNSET ? run > 0 && arr_clock() >= end : run == job->warm_up_runs)
            break;
        why = timed_call(p, dataset, &ignored);
        if (job->warm_up_runs == UNSET && ignored > TIME_TO_CONVERGE) break;
    }
    return why;
}

static bool has_enough(const Job *job, Samples samples, int64_t elapsed) {
    if (job->runs != UNSET) return (int64_t)samples.len >= job->runs;
    if (samples.len < USUAL_RUNS)
        return samples.len >= FEWEST_FOR_CONFIDENCE && elapsed >= TIME_FOR_USUAL_RUNS;
    if (samples.len >= MOST_RUNS || elapsed >= TIME_TO_CONVERGE) return true;
    if (elapsed < LEAST_TIME || samples.len % USUAL_RUNS != 0) return false;
    Estimate so_far = samples_estimate(job->command->arena, samples);
    return so_far.high - so_far.low <= SURE_SHARE * so_far.median;
}

// `auto output` stands for the results of plain C.
static const char *check_against_c(const Job *job, TimedProgram *p, const Dataset *dataset) {
    Arena *arena = p->arena;
    ServerClient reference = {.arena = arena,
                              .command = WORDS(p->server.command.at[0], "run", "--server",
                                               "--backend=c", "--", p->bench.program),
                              .timeout_seconds = job->timeout_seconds,
                              .is_cancelled = interrupt_has_come};
    const char *path = arena_format(arena, "%s/reference", p->bench.folder);
    const char *why = server_run_entry(&reference, dataset->test.entry, dataset->input, path);
    server_kill(&reference);
    if (why) return arena_format(arena, "the reference run on c failed: %s", why);
    ValueList expected = {0};
    why = values_load(arena, path, &expected);
    if (!why) why = timed_compare_results(p, expected);
    values_free(&expected);
    return why;
}

static const char *measure(const Job *job, TimedProgram *p, Dataset *dataset, Samples *samples) {
    const char *why = warm_up(job, p, dataset);
    for (int64_t start = arr_clock(); !why && !has_enough(job, *samples, arr_clock() - start);) {
        double microseconds = 0;
        why = timed_call(p, dataset, &microseconds);
        PUSH(p->arena, samples, microseconds);
    }
    if (why) return why;
    bool needs_c = dataset->test.expectation == EXPECT_AUTO_OUTPUT && strcmp(p->device, "c") != 0 &&
                   !arr_has_extension(p->bench.program, ".imp");
    return needs_c ? check_against_c(job, p, dataset) : timed_check_stated(p, dataset);
}

// A change counts only if the two intervals lie apart.
static void print_comparison(Job *job, const Measurement *m) {
    const Measurement *earlier = measurements_find(job->earlier, m);
    if (!earlier) {
        printf("; not in %s", job->earlier_path);
        return;
    }
    Estimate now = m->estimate, before = earlier->estimate;
    double speed_up = fmax(before.median, 1) / fmax(now.median, 1);
    printf("; was %s: ", format_duration(job->command->arena, before.median));
    if (now.high < before.low)
        printf("%.2fx faster", speed_up);
    else if (now.low > before.high)
        printf("%.2fx slower", 1 / speed_up);
    else
        printf("%.2fx, within the noise", speed_up);
    if (earlier->device && strcmp(earlier->device, m->device) != 0)
        printf(" (that was on %s)", earlier->device);
    job->log_speed_ups += log(speed_up);
    job->compared++;
}

static void print_times(Job *job, const Measurement *m) {
    Arena *arena = job->command->arena;
    printf("median %s, %s %s to %s, %zu run%s", format_duration(arena, m->estimate.median),
           m->estimate.count >= FEWEST_FOR_CONFIDENCE ? "95% confidence interval" : "range",
           format_duration(arena, m->estimate.low), format_duration(arena, m->estimate.high),
           m->estimate.count, m->estimate.count == 1 ? "" : "s");
    if (job->earlier_path) print_comparison(job, m);
    printf("\n");
}

static void bench_dataset(Job *job, TimedProgram *p, Dataset *dataset, int label_width) {
    Measurement m = {.program =
                         arena_format(p->arena, "%s:%s", p->bench.program, dataset->test.entry),
                     .dataset = dataset->name,
                     .device = p->device};
    m.error = measure(job, p, dataset, &m.microseconds);
    if (interrupt_has_come()) return;
    m.estimate = samples_estimate(p->arena, m.microseconds);
    printf("  %-*s  ", label_width, dataset->label);
    if (m.error)
        printf("FAILED: %s\n", m.error);
    else
        print_times(job, &m);
    fflush(stdout);
    job->failures += m.error != NULL;
    PUSH(p->arena, &job->measured, m);
    // The next dataset gets a fresh process if this one's is in doubt.
    if (timed_unload(p, dataset) || m.error) server_kill(&p->server);
}

// Spares the compilation of the many programs in a folder that have nothing to time.
static bool may_have_datasets(const Job *job, const char *path) {
    TestSpec spec;
    if (job->options.data_files.len > 0 || test_spec_load(job->command->arena, path, &spec))
        return true;
    return spec.cases.len > 0 && !words_contain(spec.tags, "disable") &&
           !words_contain(spec.tags, "nobench");
}

static void bench_program(Job *job, const char *path) {
    TimedProgram p = {
        .arena = job->command->arena,
        .options = &job->options,
        .server = {.timeout_seconds = job->timeout_seconds, .is_cancelled = interrupt_has_come}};
    const char *why = may_have_datasets(job, path) ? timed_open(&p, path, (Words){0}) : NULL;
    if (why && !interrupt_has_come()) {
        command_error("%s: %s", path, why);
        job->failures++;
    } else if (p.datasets.len > 0) {
        printf("%s on %s\n", path, p.device);
    }
    int width = 0;
    EACH (i, p.datasets) width = (int)fmax(width, (double)strlen(p.datasets.at[i].label));
    for (size_t i = 0; !why && i < p.datasets.len && !interrupt_has_come(); i++)
        bench_dataset(job, &p, &p.datasets.at[i], width);
    timed_close(&p);
}

static ExitStatus bench_all(Job *job) {
    interrupt_catch();
    for (size_t i = 0; i < job->options.programs.len && !interrupt_has_come(); i++)
        bench_program(job, job->options.programs.at[i]);
    if (job->compared > 1)
        printf("speed-up over %s: %.2fx, the geometric mean of %zu datasets\n", job->earlier_path,
               exp(job->log_speed_ups / (double)job->compared), job->compared);
    if (interrupt_has_come()) return command_error("interrupted");
    if (job->measured.len + job->failures == 0)
        return command_error("there is no dataset to time; add an input to a test block, or name "
                             "a data file after the program");
    return job->failures > 0 ? EXIT_REJECTED : command_finish_output();
}

// The file is opened first, so that no measurement is wasted. It may be the one compared with.
static ExitStatus bench_into_file(Job *job) {
    EACH (i, job->options.programs)
        if (paths_are_one_file(job->json_path, job->options.programs.at[i]))
            return command_misuse(job->command, "--json would replace the program %s",
                                  job->json_path);
    ArrNewFile file;
    if (arr_file_begin(&file, job->json_path, 0666)) {
        ExitStatus status = bench_all(job);
        bool keep = job->measured.len > 0 && !interrupt_has_come();
        if (keep) fputs(measurements_json(job->command->arena, job->measured), file.stream);
        if (arr_file_end(&file, keep) || !keep) return status;
    }
    return command_error("cannot write %s: %s", job->json_path, ARR_CAUSE(errno));
}

ExitStatus command_bench(Command *command) {
    const ArrFlag *const flags[] = {timing_flags, own_flags, help_flags, NULL};
    Job job = {.command = command,
               .options.tolerance = TEST_TOLERANCE,
               .runs = UNSET,
               .warm_up_runs = UNSET,
               .timeout_seconds = 300};
    for (int argument; (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(
                command, "PROGRAM... [DATA]...",
                "Times programs on the datasets of their test blocks, or on data files.", flags);
        ExitStatus status = take_argument(&job, argument);
        if (status != EXIT_DONE) return status;
    }
    if (job.options.programs.len == 0) return command_misuse(command, "no program was given");
    const char *why =
        job.earlier_path ? measurements_load(command->arena, job.earlier_path, &job.earlier) : NULL;
    if (why) return command_error("%s", why);
    return job.json_path ? bench_into_file(&job) : bench_all(&job);
}
