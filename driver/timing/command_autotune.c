// command_autotune.c: arrc autotune: the order of the searches, the final check against the
// defaults, and the file and the table that come of it.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/command/interrupt.h"
#include "driver/command/tuning_file.h"
#include "driver/paths.h"
#include "driver/timing/autotune.h"
#include "runtime/cause.h"
#include "runtime/clock.h"
#include "runtime/file.h"

enum { FLAG_BUDGET = FLAG_FIRST_AFTER_TIMING, FLAG_OUTPUT, FLAG_QUIET };

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_BUDGET, 0,   "time-budget", "SECONDS", "finish within this time, compiling included (90)"},
    {FLAG_BUDGET, 0,   "budget",      "SECONDS", NULL},
    {FLAG_OUTPUT, 'o', "tuning",      "FILE",    "the file to start from and update (PROGRAM.tuning)"},
    {FLAG_OUTPUT, 0,   "output",      "FILE",    NULL},
    {FLAG_QUIET,  'q', "quiet",       NULL,      "show no progress"},
    {0},
};
// clang-format on

enum { SECOND = 1000000 };

typedef struct {
    Command *command;
    TimingOptions options;
    double budget_seconds;
    const char *path; // Of the tuning file.
    Tuner tuner;
    Standing start;       // The file's sizes if they hold up, else the defaults.
    Estimate (*times)[3]; // For each dataset; NULL unless they are confirmed.
} Job;

static ExitStatus take_argument(Job *job, int argument) {
    const Command *command = job->command;
    switch (argument) {
    case FLAG_BUDGET: return command_share(command, &job->budget_seconds);
    case FLAG_OUTPUT: job->path = command->args.value; return EXIT_DONE;
    case FLAG_QUIET: job->tuner.is_quiet = true; return EXIT_DONE;
    default: return timing_take_argument(&job->options, command, argument);
    }
}

static bool differs(const Tuner *t, const Standing *a, const Standing *b) {
    return *tuner_changes(t, a->sizes, b->sizes, WHOLE_CALL) != '\0';
}

// An earlier run's result is the place to go on from, unless it has become wrong or slow.
static void start_from_file(Job *job) {
    Tuner *t = &job->tuner;
    Standing file = standing_copy(t, t->defaults);
    EACH (i, t->knobs) file.sizes[i] = t->knobs.at[i].from_file;
    job->start = t->defaults;
    if (!differs(t, &file, &t->defaults)) return;
    bool holds_up = standing_visit(t, &file, NULL);
    for (size_t d = 0; holds_up && d < tuner_dataset_count(t); d++) {
        Estimate times[3];
        Deadline deadline = arr_clock() + SECOND / 4;
        holds_up =
            tuner_confirm(t, &t->defaults, &file, d, deadline, times) && !falls_behind(times);
    }
    // Without a verdict, what the file says must not be lost.
    if (!holds_up && !interrupt_has_come() && arr_clock() < t->end) {
        tuner_say(t, "the sizes in %s do worse than the defaults; starting from those", job->path);
        return;
    }
    tuner_say(t, "starting from the sizes in %s", job->path);
    job->start = file;
    t->best = standing_copy(t, file);
}

// The cheap steps with the large gains come first, since the budget may end at any point.
static void search(Tuner *t) {
    search_from_cpu_defaults(t, &t->best);
    search_sizes(t, &t->best, NULL, NULL, REACH_OTHER_DEVICE);
    search_thresholds(t, &t->best, false);
    search_sizes(t, &t->best, NULL, NULL, REACH_NEAR);
    search_thresholds(t, &t->best, true);
    for (Reach reach = REACH_FURTHER; reach <= REACH_ANYWHERE; reach++)
        search_sizes(t, &t->best, NULL, NULL, reach);
    if (search_thresholds(t, &t->best, false)) search_sizes(t, &t->best, NULL, NULL, REACH_FURTHER);
}

// Gives the defaults back to everything that the dataset uses, or would use with them.
static void restore_defaults_for(Tuner *t, size_t dataset) {
    const Sighting *const sightings[] = {&t->best.seen[dataset], &t->defaults.seen[dataset]};
    for (size_t s = 0; s < COUNT_OF(sightings); s++) {
        const Sighting *seen = sightings[s];
        EACH (i, seen->comparisons) {
            size_t knob = seen->comparisons.at[i].knob;
            t->best.sizes[knob] = t->defaults.sizes[knob];
        }
        EACH (i, t->knobs) {
            size_t group = t->knobs.at[i].group;
            if (!t->groups.at[group].has_kernels || seen->group_times[group] > 0)
                t->best.sizes[i] = t->defaults.sizes[i];
        }
    }
}

// New runs, since those that chose the winners flatter them.
static bool measure_both(Job *job, Deadline deadline) {
    Tuner *t = &job->tuner;
    size_t count = tuner_dataset_count(t);
    Estimate(*times)[3] = arena_alloc(t->arena, count, sizeof *times);
    job->times = NULL;
    for (size_t d = 0; d < count; d++) {
        Deadline share = arr_clock() + (deadline - arr_clock()) / (int64_t)(count - d);
        if (!tuner_confirm(t, &t->defaults, &t->best, d, share, times[d])) return false;
    }
    job->times = times;
    return true;
}

static bool moved_a_user_parameter(const Job *job) {
    const Tuner *t = &job->tuner;
    EACH (i, t->knobs)
        if (t->knobs.at[i].size_class == ARR_CLASS_USER && t->best.sizes[i] != job->start.sizes[i])
            return true;
    return false;
}

// Top-level constants were computed before the parameter moved, and may depend on it.
static void check_in_new_process(Job *job) {
    Tuner *t = &job->tuner;
    Words command = t->program.server.command;
    tuner_restart_with(t, t->best.sizes);
    Standing checked = standing_copy(t, t->best);
    bool is_right = standing_visit(t, &checked, NULL);
    server_kill(&t->program.server);
    t->program.server.command = command;
    EACH (i, t->knobs)
        if (!is_right && t->knobs.at[i].size_class == ARR_CLASS_USER)
            t->best.sizes[i] = job->start.sizes[i];
}

static bool warm_up_both(Tuner *t) {
    Standing defaults = standing_copy(t, t->defaults), best = standing_copy(t, t->best);
    return standing_visit(t, &defaults, NULL) && standing_visit(t, &best, NULL);
}

static bool any_dataset(const Job *job, bool (*test)(const Estimate[3])) {
    for (size_t d = 0; d < tuner_dataset_count(&job->tuner); d++)
        if (test(job->times[d])) return true;
    return false;
}

static bool gains(const Estimate times[3]) {
    Estimate ratio = times[RATIO];
    return ratio.count < FEWEST_FOR_CONFIDENCE ? ratio.high < 1 : race_result(ratio) == RACE_FASTER;
}

static void confirm(Job *job) {
    Tuner *t = &job->tuner;
    if (interrupt_has_come() || !differs(t, &t->best, &t->defaults)) return;
    tuner_say(t, "%zu candidates tried; confirming the best against the defaults", t->trials);
    if (moved_a_user_parameter(job)) check_in_new_process(job);
    if (t->sizes_sent_in != t->program.starts || !t->program.server.process.id)
        if (!warm_up_both(t)) return;
    if (!measure_both(job, arr_clock() + (t->end - arr_clock()) * 2 / 3)) return;
    if (any_dataset(job, falls_behind)) {
        for (size_t d = 0; d < tuner_dataset_count(t); d++) {
            if (!falls_behind(job->times[d])) continue;
            tuner_say(t, "%s is slower, so its kernels get their defaults back",
                      t->program.datasets.at[d].label);
            restore_defaults_for(t, d);
        }
        if (!warm_up_both(t) || !measure_both(job, t->end - SECOND / 4) ||
            any_dataset(job, falls_behind))
            t->best = t->defaults, job->times = NULL;
    } else if (!any_dataset(job, gains) && differs(t, &t->best, &job->start)) {
        tuner_say(t, "no gain stands out from the noise");
        t->best = job->start, job->times = NULL;
    }
}

static int64_t final_size(const Tuner *t, size_t knob) {
    return t->knobs.at[knob].was_met ? t->best.sizes[knob] : t->knobs.at[knob].from_file;
}

// Sizes that were searched are written even where the default won, since they won together.
static SizeValues settings_found(const Tuner *t) {
    SizeValues settings = {0};
    for (size_t i = 0; t->best.sizes && i < t->knobs.len; i++) {
        const Knob *knob = &t->knobs.at[i];
        int64_t value = final_size(t, i);
        bool is_proven = knob->was_searched && knob->was_met && knob->size_class != ARR_CLASS_USER;
        if (!knob->is_held && value > 0 && (is_proven || value != knob->from_file))
            PUSH(t->arena, &settings, (SizeValue){knob->name, value});
    }
    return settings;
}

static void print_table(const Job *job) {
    const Tuner *t = &job->tuner;
    bool is_default = !differs(t, &t->best, &t->defaults);
    int width = (int)strlen("geometric mean");
    EACH (d, t->program.datasets)
        width = (int)fmax(width, (double)strlen(t->program.datasets.at[d].label));
    printf("%-*s  %10s  %10s  %8s\n", width, "dataset", "before", "after", "speed-up");
    double log_sum = 0;
    EACH (d, t->program.datasets) {
        double before = job->times ? job->times[d][BEFORE].median : t->defaults.seen[d].time;
        double after = job->times   ? job->times[d][AFTER].median
                       : is_default ? before
                                    : t->best.seen[d].time;
        printf("%-*s  %10s  %10s  %7.2fx\n", width, t->program.datasets.at[d].label,
               format_duration(t->arena, before), format_duration(t->arena, after), before / after);
        log_sum += log(before / after);
    }
    if (tuner_dataset_count(t) > 1)
        printf("%-*s  %10s  %10s  %7.2fx\n", width, "geometric mean", "", "",
               exp(log_sum / (double)tuner_dataset_count(t)));
    if (is_default)
        printf("Nothing was found to beat the defaults.\n");
    else if (!job->times)
        printf("These times are from the search, and were not confirmed.\n");
}

static ExitStatus finish(Job *job) {
    Tuner *t = &job->tuner;
    if (interrupt_has_come()) command_error("interrupted; keeping the best so far");
    const char *device = t->program.device ? t->program.device : "";
    SizeValues settings = settings_found(t);
    const char *why = tuning_file_update(t->arena, job->path, device, settings);
    if (why) {
        fputs(tuning_text_updated(t->arena, "", device, settings), stdout);
        return command_error("%s; its new lines are on standard output", why);
    }
    if (t->best.sizes) print_table(job);
    if (t->best.sizes)
        printf("Wrote %zu size%s for %s to %s.\n", settings.len, settings.len == 1 ? "" : "s",
               device, job->path);
    else
        printf("Nothing was measured, so %s has no new sizes.\n", job->path);
    return command_finish_output();
}

static const char *tune(Job *job) {
    Tuner *t = &job->tuner;
    Words flags = {0};
    PUSH(t->arena, &flags, "--live-sizes");
    PUSH(t->arena, &flags, "--profile");
    PUSH(t->arena, &flags, "--no-tuning");
    if (access(job->path, F_OK) == 0)
        PUSH(t->arena, &flags, arena_format(t->arena, "--tuning=%s", job->path));
    const char *why = timed_open(&t->program, job->options.programs.at[0], flags);
    if (why) return why;
    if (tuner_dataset_count(t) == 0)
        return "there is no dataset to tune on; add an input to a test block, or name a data file "
               "after the program";
    tuner_survey(t);
    tuner_say(t, "tuning %zu sizes on %s, for at most %g s", t->knobs.len, t->program.device,
              job->budget_seconds);
    if ((why = tuner_measure_defaults(t))) return why;
    start_from_file(job);
    search(t);
    confirm(job);
    return NULL;
}

// Finds a file that cannot be written before the time is spent.
static ExitStatus check_output(const Job *job) {
    if (paths_are_one_file(job->path, job->options.programs.at[0]))
        return command_misuse(job->command, "the tuning file would replace the program %s",
                              job->path);
    bool exists = access(job->path, F_OK) == 0;
    const char *target = exists ? job->path : path_beside(job->command->arena, job->path, ".");
    if (access(target, W_OK) == 0) return EXIT_DONE;
    return command_error("cannot write %s: %s", job->path, ARR_CAUSE(errno));
}

static ExitStatus run(Job *job) {
    Tuner *t = &job->tuner;
    t->arena = job->command->arena;
    t->start = t->last_news = arr_clock();
    t->end = t->start + (int64_t)(fmin(job->budget_seconds, INT32_MAX) * SECOND);
    t->program = (TimedProgram){.arena = t->arena,
                                .options = &job->options,
                                .server = {.deadline = t->end, .is_cancelled = interrupt_has_come}};
    interrupt_catch();
    const char *why = tune(job);
    bool was_cut_short = interrupt_has_come() || arr_clock() >= t->end;
    if (why && was_cut_short && !interrupt_has_come())
        command_error("warning: the budget ended before the defaults had been timed");
    ExitStatus status = why && !was_cut_short
                            ? command_error("%s: %s", job->options.programs.at[0], why)
                            : finish(job);
    tuner_close(t);
    return status;
}

ExitStatus command_autotune(Command *command) {
    const ArrFlag *const flags[] = {timing_flags, own_flags, help_flags, NULL};
    Job job = {.command = command, .options.tolerance = TEST_TOLERANCE, .budget_seconds = 90};
    PUSH(command->arena, &job.options.excluded_tags, "notune");
    for (int argument; (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(
                command, "PROGRAM [DATA]...",
                "Finds the sizes that make a program fastest on this device, on the datasets "
                "of\nits test blocks or on data files, and writes them to its tuning file.",
                flags);
        ExitStatus status = take_argument(&job, argument);
        if (status != EXIT_DONE) return status;
    }
    if (job.options.programs.len != 1)
        return command_misuse(command, "it tunes one program, and was given %zu",
                              job.options.programs.len);
    if (job.budget_seconds == 0) return command_misuse(command, "--time-budget must be above 0");
    if (!job.path) job.path = tuning_path_of(command->arena, job.options.programs.at[0]);
    ExitStatus status = check_output(&job);
    return status == EXIT_DONE ? run(&job) : status;
}
