// autotune.h: what the parts of arrc autotune share. docs/tuning.md gives the method.
//
// Every decision comes from a race: the candidate and the incumbent run by turns in one process, so
// whatever else loads the machine loads both.
#ifndef ARRC_DRIVER_TIMING_AUTOTUNE_H
#define ARRC_DRIVER_TIMING_AUTOTUNE_H

#include "compiler/base/map.h"
#include "driver/timing/bench_record.h"
#include "driver/timing/timed_program.h"

#define WHOLE_CALL SIZE_MAX // In place of a group's number.

// One of the program's sizes.
typedef struct {
    const char *name;
    ArrSizeClass size_class;
    int64_t from_file, by_default, on_gpu, on_cpu, least, most;
    bool power_of_two;
    bool is_held;               // By --param.
    bool was_met, was_searched; // By some run; with more than one value.
    bool has_conflict;          // The user has been told so.
    bool is_open;               // A threshold whose versions are being explored.
    size_t group;
} Knob;

// A step from one choice of a group's sizes to another.
typedef struct {
    size_t knob, against; // Within the group. The second moves the other way; or it is the first.
    double factor;
} Step;

// Sizes that are searched together: those of a family of kernels, or one user parameter.
typedef struct {
    const char *name;
    bool has_kernels;  // Their own time judges it, so it can vary beside other groups.
    VEC(size_t) knobs; // Without thresholds and held sizes.
    Step last_gain;    // Its factor is 0 if there is none.
    size_t jumps;
} Group;

typedef struct {
    size_t knob;
    int64_t value;
} Comparison;

// What a run on one dataset showed. Times are in microseconds.
typedef struct {
    double time;
    double *group_times; // 0 for a group that launched nothing.
    VEC(Comparison) comparisons;
} Sighting;

// A value for each knob, and what it does on each dataset.
typedef struct {
    int64_t *sizes;
    Sighting *seen;
} Standing;

typedef struct {
    ValueList results; // With the default sizes.
    Words digests;     // Of results that are known to agree with those.
} Reference;

typedef struct {
    Arena *arena;
    TimedProgram program;
    VEC(Knob) knobs;
    VEC(Group) groups;
    VEC(size_t) kernel_groups;
    Reference *references;
    Standing defaults, best;
    Map tried;
    uint64_t random_state;

    int64_t *in_server;   // Its sizes now,
    size_t sizes_sent_in; // if this is its latest start.
    const Dataset *last_run;
    bool times_kernels; // In the server.

    int64_t start, end; // On arr_clock.
    int64_t first_visit_time, usual_trial_time, last_news;
    size_t trials;
    bool is_quiet;
} Tuner;

static inline size_t tuner_dataset_count(const Tuner *t) { return t->program.datasets.len; }

// autotune_run.c: running the program with chosen sizes.

// Reads the knobs and groups from the server's description.
void tuner_survey(Tuner *t);
// Runs the defaults and keeps their results. Returns NULL, or what went wrong.
const char *tuner_measure_defaults(Tuner *t);
void tuner_close(Tuner *t);
Standing standing_copy(Tuner *t, Standing from);
// Runs the sizes on these datasets (NULL for all), checks the results and records what it sees.
// False if a run failed or was wrong.
bool standing_visit(Tuner *t, Standing *s, const bool *datasets);
// Compiles for these sizes, and gives each kernel's spilled bytes, or -1 where they are unknown.
// NULL if the kernels cannot be built, which the user is told.
int64_t *tuner_spills(Tuner *t, const int64_t *sizes);
// One run, unchecked. On a GPU a kernel's timer costs about as much as its launch, so whole calls
// are compared without them; the sighting then has nothing but its time.
bool tuner_run(Tuner *t, const int64_t *sizes, size_t dataset, bool times_kernels, Sighting *seen);
// Makes the next run take a new process, whose constants are computed with these sizes.
void tuner_restart_with(Tuner *t, const int64_t *sizes);

// autotune_race.c: deciding which of two standings is faster.

typedef struct {
    size_t group; // Whose time counts.
    RaceResult result;
    bool is_rematch;
    Estimate ratio; // Of the candidate's time to the incumbent's, over all the datasets.
    Samples ratios;
    Samples *dataset_ratios;
} Contest;

Contest contest_new(Tuner *t, size_t group);
// The share of the tuner's objective that the group takes on these datasets.
double standing_share(const Tuner *t, const Standing *s, const bool *datasets, size_t group);
// How much a microsecond on a dataset counts.
double standing_weight(const Tuner *t, const Standing *s, size_t dataset);
// Both have been visited on these datasets. A candidate does not win if it would leave one of them
// slower than the defaults. False if a run failed.
bool tuner_race(Tuner *t, Standing *incumbent, Standing *candidate, const bool *datasets,
                Contest *contests, size_t count);
enum { BEFORE, AFTER, RATIO }; // The estimates that tuner_confirm gives.
// Races whole calls on one dataset until `deadline`, or until the times are well known.
bool tuner_confirm(Tuner *t, const Standing *before, const Standing *after, size_t dataset,
                   Deadline deadline, Estimate estimates[3]);
// Whether those estimates leave it likely that the second is the slower.
bool falls_behind(const Estimate estimates[3]);
// Whether a time is over the default's by more than is worth a user's notice.
bool exceeds_default(double time, double default_time);

// autotune_sizes.c and autotune_thresholds.c: the searches. They improve `s` in place.

typedef enum { REACH_OTHER_DEVICE, REACH_NEAR, REACH_FURTHER, REACH_FAR, REACH_ANYWHERE } Reach;
// Over these groups (NULL for all), on these datasets (likewise).
void search_sizes(Tuner *t, Standing *s, const bool *groups, const bool *datasets, Reach reach);
// One leap, of all sizes and thresholds at once, for a CPU that has been given a GPU's defaults.
void search_from_cpu_defaults(Tuner *t, Standing *s);
// With `tunes_versions`, a version that is not in use has its sizes tuned before it competes.
// True if a threshold changed.
bool search_thresholds(Tuner *t, Standing *s, bool tunes_versions);

// autotune_progress.c: the budget, and news for the user.

// Whether there is time for another trial, and for confirming the result after it.
bool tuner_may_go_on(const Tuner *t);
bool tuner_search_is_over(const Tuner *t);
void tuner_count_trial(Tuner *t, int64_t start);
void tuner_say(Tuner *t, const char *format, ...) PRINTF_LIKE(2);
// "NAME=VALUE ..." for each size that differs.
const char *tuner_changes(const Tuner *t, const int64_t *from, const int64_t *to, size_t group);

#endif
