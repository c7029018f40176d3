// autotune_run.c: runs the program with chosen sizes, checks its results, and notes which kernels
// ran and what the thresholds were compared with.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/command/interrupt.h"
#include "driver/pipeline.h"
#include "driver/timing/autotune.h"
#include "runtime/clock.h"
#include "runtime/context.h"

enum {
    TIME_TO_COMPILE = 15 * 1000000,
    SLOWEST_CANDIDATE = 20, // Times the defaults' time.
    RUNS_FOR_DEFAULTS = 5,
    TIME_FOR_DEFAULTS = 300000,
};

// What follows `word` and a blank in the line; NULL if it starts otherwise.
static const char *after(const char *line, const char *word) {
    size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && line[length] == ' ' ? line + length + 1 : NULL;
}

static int64_t take_number(const char **at) {
    char *end;
    int64_t number = strtoll(*at, &end, 10);
    *at = end;
    return number;
}

static size_t group_named(Tuner *t, const char *name, bool has_kernels) {
    EACH (i, t->groups)
        if (strcmp(t->groups.at[i].name, name) == 0) return i;
    PUSH(t->arena, &t->groups, (Group){.name = name, .has_kernels = has_kernels});
    return t->groups.len - 1;
}

// The longest start of the name that is a family's; else all before the last dot.
static size_t group_of(Tuner *t, const Knob *knob) {
    if (knob->size_class == ARR_CLASS_USER) return group_named(t, knob->name, false);
    const char *last_dot = strrchr(knob->name, '.');
    for (const char *end = last_dot; end && end > knob->name; end--) {
        size_t length = (size_t)(end - knob->name);
        for (size_t i = 0; *end == '.' && i < t->groups.len; i++)
            if (strncmp(t->groups.at[i].name, knob->name, length) == 0 &&
                !t->groups.at[i].name[length])
                return i;
    }
    size_t length = last_dot ? (size_t)(last_dot - knob->name) : strlen(knob->name);
    return group_named(t, arena_string(t->arena, knob->name, length), false);
}

static bool is_held(const Tuner *t, const char *name) {
    const char *flag = arena_format(t->arena, "--param=%s=", name);
    Words flags = t->program.options->run_flags;
    EACH (i, flags)
        if (strncmp(flags.at[i], flag, strlen(flag)) == 0) return true;
    return false;
}

static void add_knob(Tuner *t, const char *line) {
    Knob knob = {.size_class = ARR_CLASS_THRESHOLD};
    while (knob.size_class < ARR_CLASS_USER && !after(line, arr_size_class_name(knob.size_class)))
        knob.size_class++;
    line += strcspn(line, " ");
    int64_t *const numbers[] = {&knob.from_file, &knob.by_default, &knob.on_gpu,
                                &knob.on_cpu,    &knob.least,      &knob.most};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) *numbers[i] = take_number(&line);
    knob.power_of_two = take_number(&line) != 0;
    knob.name = line + (*line == ' ');
    knob.is_held = is_held(t, knob.name);
    // A user's own parameter may be set for its effect on the results.
    if (knob.is_held || knob.size_class == ARR_CLASS_USER) knob.by_default = knob.from_file;
    knob.group = group_of(t, &knob);
    if (!knob.is_held && knob.size_class != ARR_CLASS_THRESHOLD)
        PUSH(t->arena, &t->groups.at[knob.group].knobs, t->knobs.len);
    PUSH(t->arena, &t->knobs, knob);
}

void tuner_survey(Tuner *t) {
    const char *path = t->program.bench.program, *rest;
    // In Imp text a name does not tell which kernels a size shapes.
    bool knows_kernels = !path_is_imp(path);
    EACH (i, t->program.description) {
        const char *line = t->program.description.at[i];
        if ((rest = after(line, "kernel")))
            PUSH(t->arena, &t->kernel_groups, group_named(t, rest, knows_kernels));
        if ((rest = after(line, "size"))) add_knob(t, rest);
    }
    t->in_server = NEW_ARRAY(t->arena, int64_t, t->knobs.len);
}

void tuner_close(Tuner *t) {
    for (size_t d = 0; t->references && d < tuner_dataset_count(t); d++)
        values_free(&t->references[d].results);
    timed_close(&t->program);
}

Standing standing_copy(Tuner *t, Standing from) {
    return (Standing){arena_copy(t->arena, from.sizes, t->knobs.len, sizeof *from.sizes),
                      arena_copy(t->arena, from.seen, tuner_dataset_count(t), sizeof *from.seen)};
}

static const char *send_sizes(Tuner *t, const int64_t *sizes) {
    bool is_fresh = t->sizes_sent_in != t->program.starts;
    const char *why = NULL;
    for (size_t i = 0; i < t->knobs.len && !why; i++) {
        if (is_fresh) t->in_server[i] = t->knobs.at[i].from_file;
        if (sizes[i] == t->in_server[i]) continue;
        char value[32];
        snprintf(value, sizeof value, "%" PRId64, sizes[i] > 0 ? sizes[i] : 0);
        why =
            timed_request(&t->program, WORDS("set_tuning_param", t->knobs.at[i].name, value), NULL);
        t->in_server[i] = sizes[i];
    }
    t->times_kernels |= is_fresh;
    t->sizes_sent_in = t->program.starts;
    return why;
}

static const char *send_timers(Tuner *t, bool times_kernels) {
    if (t->times_kernels == times_kernels) return NULL;
    t->times_kernels = times_kernels;
    return timed_request(&t->program,
                         WORDS(times_kernels ? "unpause_profiling" : "pause_profiling"), NULL);
}

void tuner_restart_with(Tuner *t, const int64_t *sizes) {
    ServerClient *server = &t->program.server;
    server_kill(server);
    Words command = {0};
    for (size_t i = 0; i + 2 < server->command.len; i++)
        PUSH(t->arena, &command, server->command.at[i]);
    EACH (i, t->knobs)
        if (t->knobs.at[i].size_class == ARR_CLASS_USER && sizes[i] > 0)
            PUSH(t->arena, &command,
                 arena_format(t->arena, "--param=%s=%" PRId64, t->knobs.at[i].name, sizes[i]));
    PUSH_ALL(t->arena, &command, WORDS("--", t->program.bench.program));
    server->command = command;
}

static const char *observe(Tuner *t, Sighting *seen) {
    Words lines = {0};
    const char *why = timed_request(&t->program, WORDS("observe"), &lines), *rest;
    seen->group_times = NEW_ARRAY(t->arena, double, t->groups.len);
    EACH (i, lines) {
        if ((rest = after(lines.at[i], "ran"))) {
            size_t kernel = (size_t)take_number(&rest);
            double microseconds = fmax((double)take_number(&rest), 1) / 1000;
            if (kernel < t->kernel_groups.len)
                seen->group_times[t->kernel_groups.at[kernel]] += microseconds;
        } else if ((rest = after(lines.at[i], "compared"))) {
            size_t knob = (size_t)take_number(&rest);
            if (knob < t->knobs.len)
                PUSH(t->arena, &seen->comparisons, (Comparison){knob, take_number(&rest)});
        }
    }
    return why;
}

// A candidate that takes far longer than the defaults did is stopped.
static Deadline deadline_for(const Tuner *t, size_t dataset) {
    if (!t->best.seen) return t->end;
    int64_t allowed = TIME_TO_COMPILE + 2 * t->first_visit_time +
                      SLOWEST_CANDIDATE * (int64_t)t->defaults.seen[dataset].time;
    return t->end - arr_clock() > allowed ? arr_clock() + allowed : t->end;
}

typedef enum {
    RUN_WITHOUT_TIMERS,
    RUN_WITH_TIMERS,
    RUN_ON_WIPED_MEMORY, // With timers. No earlier result can show where this run fails to write.
} RunKind;

static const char *run_once(Tuner *t, const int64_t *sizes, size_t number, RunKind kind,
                            Sighting *seen) {
    TimedProgram *p = &t->program;
    bool wipes = kind == RUN_ON_WIPED_MEMORY;
    Dataset *dataset = &p->datasets.at[number];
    *seen = (Sighting){0};
    p->server.deadline = t->end;
    if (interrupt_has_come() || arr_clock() >= t->end) return "the time ran out";
    const char *why = timed_load(p, dataset);
    if (!why) why = send_sizes(t, sizes);
    if (!why) why = send_timers(t, kind != RUN_WITHOUT_TIMERS);
    if (!why && wipes) why = timed_drop_results(p);
    if (!why && wipes) why = timed_request(p, WORDS("wipe"), NULL);
    if (!why && wipes) why = observe(t, &(Sighting){0});
    p->server.deadline = deadline_for(t, number);
    if (!why) why = timed_call(p, dataset, &seen->time);
    p->server.deadline = t->end;
    seen->time = fmax(seen->time, 1);
    t->last_run = dataset;
    return why ? why : observe(t, seen);
}

bool tuner_run(Tuner *t, const int64_t *sizes, size_t dataset, bool times_kernels, Sighting *seen) {
    return !run_once(t, sizes, dataset, times_kernels ? RUN_WITH_TIMERS : RUN_WITHOUT_TIMERS, seen);
}

// Most candidates give bits that have been seen before, and then nothing need be fetched.
static const char *check_results(Tuner *t, size_t dataset) {
    Reference *reference = &t->references[dataset];
    Words digest = {0};
    const char *why =
        timed_request(&t->program, WORDS("digest", t->program.results.at[0]), &digest);
    if (why || digest.len != 1) return why ? why : "the program gave no digest";
    if (words_contain(reference->digests, digest.at[0])) return NULL;
    why = reference->digests.len > 0 ? timed_compare_results(&t->program, reference->results)
                                     : timed_fetch_results(&t->program, &reference->results);
    if (!why) PUSH(t->arena, &reference->digests, digest.at[0]);
    return why;
}

static void note_knobs_met(Tuner *t, const Sighting *seen) {
    EACH (i, seen->comparisons) t->knobs.at[seen->comparisons.at[i].knob].was_met = true;
    EACH (i, t->groups) {
        const Group *group = &t->groups.at[i];
        if (group->has_kernels && !(seen->group_times && seen->group_times[i] > 0)) continue;
        EACH (j, group->knobs) t->knobs.at[group->knobs.at[j]].was_met = true;
    }
}

static void reject(Tuner *t, const int64_t *sizes, const char *context, const char *why) {
    if (interrupt_has_come() || arr_clock() >= t->end) return;
    tuner_say(t, "rejected %s: %s%.*s", tuner_changes(t, t->best.sizes, sizes, WHOLE_CALL), context,
              (int)strcspn(why, "\n"), why);
}

int64_t *tuner_spills(Tuner *t, const int64_t *sizes) {
    int64_t *bytes = NEW_ARRAY(t->arena, int64_t, t->kernel_groups.len + 1);
    EACH (i, t->kernel_groups) bytes[i] = -1;
    if (!t->program.server.process.id) return bytes;
    Words lines = {0};
    const char *why = send_sizes(t, sizes), *rest;
    t->program.server.deadline = deadline_for(t, 0);
    if (!why) why = timed_request(&t->program, WORDS("prepare"), &lines);
    t->program.server.deadline = t->end;
    if (why) {
        reject(t, sizes, "", why);
        return NULL;
    }
    EACH (i, lines) {
        size_t kernel =
            (rest = after(lines.at[i], "spills")) ? (size_t)take_number(&rest) : SIZE_MAX;
        if (kernel < t->kernel_groups.len) bytes[kernel] = take_number(&rest);
    }
    return bytes;
}

// A fault may have left the device unusable, but a launch that did not fit has not. A new process
// must compile every kernel and load every dataset again, so one that still works is kept.
static void recover(Tuner *t, size_t dataset) {
    ServerClient *server = &t->program.server;
    if (server->program_failed || !server->process.id) return;
    if (run_once(t, t->best.sizes, dataset, RUN_ON_WIPED_MEMORY, &(Sighting){0}) ||
        check_results(t, dataset))
        server_kill(server);
}

bool standing_visit(Tuner *t, Standing *s, const bool *datasets) {
    for (size_t d = 0; d < tuner_dataset_count(t); d++) {
        if (datasets && !datasets[d]) continue;
        // The first run may have to compile, so it is checked and the second is timed.
        const char *failure = run_once(t, s->sizes, d, RUN_ON_WIPED_MEMORY, &s->seen[d]);
        const char *difference = failure ? NULL : check_results(t, d);
        if (!failure && !difference)
            failure = run_once(t, s->sizes, d, RUN_WITH_TIMERS, &s->seen[d]);
        if (failure || difference) {
            bool is_wrong = difference && t->program.server.process.id;
            reject(t, s->sizes,
                   arena_format(t->arena, "on %s, %s", t->program.datasets.at[d].label,
                                is_wrong ? "the output changed: " : ""),
                   failure ? failure : difference);
            if (failure) recover(t, d);
            return false;
        }
        note_knobs_met(t, &s->seen[d]);
    }
    return true;
}

static const char *measure_default(Tuner *t, size_t d) {
    Sighting *best = &t->defaults.seen[d], again;
    const char *why = timed_load(&t->program, &t->program.datasets.at[d]);
    int64_t start = arr_clock();
    if (!why) why = run_once(t, t->defaults.sizes, d, RUN_ON_WIPED_MEMORY, best);
    if (arr_clock() - start > t->first_visit_time) t->first_visit_time = arr_clock() - start;
    if (!why) why = timed_check_stated(&t->program, &t->program.datasets.at[d]);
    if (!why) why = check_results(t, d);
    if (!why) why = run_once(t, t->defaults.sizes, d, RUN_ON_WIPED_MEMORY, best);
    if (why) return why;
    if ((why = check_results(t, d)))
        return arena_format(
            t->arena, "its results vary between runs, so no candidate could be checked: %s", why);
    start = arr_clock();
    for (int run = 1; t->program.device_kind != DEVICE_CHECKER && run < RUNS_FOR_DEFAULTS &&
                      arr_clock() - start + (int64_t)best->time < TIME_FOR_DEFAULTS;
         run++)
        if (tuner_run(t, t->defaults.sizes, d, true, &again) && again.time < best->time)
            *best = again;
    note_knobs_met(t, best);
    return NULL;
}

const char *tuner_measure_defaults(Tuner *t) {
    TimedProgram *p = &t->program;
    t->references = NEW_ARRAY(t->arena, Reference, p->datasets.len);
    t->defaults = (Standing){NEW_ARRAY(t->arena, int64_t, t->knobs.len),
                             NEW_ARRAY(t->arena, Sighting, p->datasets.len)};
    EACH (i, t->knobs) t->defaults.sizes[i] = t->knobs.at[i].by_default;
    EACH (d, p->datasets) {
        const char *why = measure_default(t, d);
        if (why) return arena_format(t->arena, "%s: %s", p->datasets.at[d].label, why);
        tuner_say(t, "%s takes %s with the defaults", p->datasets.at[d].label,
                  format_duration(t->arena, t->defaults.seen[d].time));
    }
    t->best = standing_copy(t, t->defaults);
    return NULL;
}
