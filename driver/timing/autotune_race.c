// autotune_race.c: decides which of two choices of sizes is faster, from runs made side by side.
#include <math.h>

#include "driver/timing/autotune.h"
#include "runtime/clock.h"

// Times are in microseconds.
enum {
    MOST_ROUNDS = 40,
    RACE_TIME = 400000,
    PROMISING_RACE_TIME = 2000000,
    COSTLY_ROUND = 100000,
    FEWEST_TO_CONFIRM = 2,
    ENOUGH_TO_CONFIRM = 30,
    CACHED_RUN = 5000, // A shorter run may depend on what the one before it left in the caches.
    UNNOTICED_TIME = 10,
};
#define UNNOTICED_RATIO 1.03
#define SUSPECT_RATIO 1.1
#define HOPELESS_RATIO 3
#define PROMISING_RATIO 0.93
#define NARROW_RATIO 0.8
#define LEAST_SCALE 0.02 // Of the slowest dataset's time: a far quicker one shows mostly noise.

bool exceeds_default(double time, double default_time) {
    return time > UNNOTICED_RATIO * default_time && time > default_time + UNNOTICED_TIME;
}

// Noise widens the interval, and must not thereby excuse a loss.
bool falls_behind(const Estimate estimates[3]) {
    Estimate ratio = estimates[RATIO];
    double before = estimates[BEFORE].median;
    return (race_is_lost(ratio) || ratio.median > SUSPECT_RATIO) &&
           exceeds_default(ratio.median * before, before);
}

Contest contest_new(Tuner *t, size_t group) {
    return (Contest){.group = group,
                     .dataset_ratios = NEW_ARRAY(t->arena, Samples, tuner_dataset_count(t))};
}

// With these weights a sum of times follows the geometric mean.
double standing_weight(const Tuner *t, const Standing *s, size_t dataset) {
    double slowest = 0;
    for (size_t d = 0; d < tuner_dataset_count(t); d++) slowest = fmax(slowest, s->seen[d].time);
    return 1 / (s->seen[dataset].time + LEAST_SCALE * slowest);
}

static double time_in(const Sighting *seen, size_t group) {
    return group == WHOLE_CALL ? seen->time : seen->group_times[group];
}

static double cost(const Tuner *t, const Standing *scale, const Sighting *seen,
                   const bool *datasets, size_t group) {
    double sum = 0;
    for (size_t d = 0; d < tuner_dataset_count(t); d++)
        if (!datasets || datasets[d])
            sum += standing_weight(t, scale, d) * time_in(&seen[d], group);
    return sum;
}

double standing_share(const Tuner *t, const Standing *s, const bool *datasets, size_t group) {
    return cost(t, s, s->seen, datasets, group) / cost(t, s, s->seen, datasets, WHOLE_CALL);
}

// The order alternates, since going first may help or hurt.
static bool run_pair(Tuner *t, const Standing *const sides[2], size_t dataset, size_t round,
                     bool times_kernels, Sighting *const seen[2]) {
    size_t first = round % 2, second = 1 - first;
    bool is_cold = t->last_run != &t->program.datasets.at[dataset] &&
                   sides[0]->seen[dataset].time < CACHED_RUN;
    return (!is_cold || tuner_run(t, sides[second]->sizes, dataset, times_kernels, seen[second])) &&
           tuner_run(t, sides[first]->sizes, dataset, times_kernels, seen[first]) &&
           tuner_run(t, sides[second]->sizes, dataset, times_kernels, seen[second]);
}

static void score(Tuner *t, const Standing *incumbent, Sighting *const seen[2],
                  const bool *datasets, Contest *c) {
    for (size_t d = 0; d < tuner_dataset_count(t); d++)
        if ((!datasets || datasets[d]) && time_in(&seen[0][d], c->group) > 0)
            PUSH(t->arena, &c->dataset_ratios[d],
                 time_in(&seen[1][d], c->group) / time_in(&seen[0][d], c->group));
    double before = cost(t, incumbent, seen[0], datasets, c->group);
    PUSH(t->arena, &c->ratios,
         before > 0 ? cost(t, incumbent, seen[1], datasets, c->group) / before : 1);
    c->ratio = samples_estimate(t->arena, c->ratios);
    c->result = race_result(c->ratio);
    // Among hundreds of candidates some win narrowly by chance, but seldom twice.
    if (c->result != RACE_FASTER || c->ratio.median < NARROW_RATIO || c->is_rematch) return;
    c->is_rematch = true;
    c->result = RACE_OPEN;
    c->ratios.len = 0;
}

// A dataset may give up some of its gain for the others' sake, but not fall behind the defaults.
static bool sacrifices_a_dataset(Tuner *t, const Standing *incumbent, const Contest *c) {
    for (size_t d = 0; d < tuner_dataset_count(t); d++) {
        Estimate ratio = samples_estimate(t->arena, c->dataset_ratios[d]);
        if (ratio.median <= UNNOTICED_RATIO) continue;
        const Sighting *seen = &incumbent->seen[d];
        double time = seen->time + (ratio.median - 1) * time_in(seen, c->group);
        if (time > seen->time + UNNOTICED_TIME && exceeds_default(time, t->defaults.seen[d].time))
            return true;
    }
    return false;
}

static bool is_worth_another_round(const Contest *contests, size_t count, int64_t elapsed) {
    for (const Contest *c = contests; c < contests + count; c++) {
        int64_t allowed =
            c->is_rematch || c->ratio.median < PROMISING_RATIO ? PROMISING_RACE_TIME : RACE_TIME;
        if (c->result == RACE_OPEN && c->ratios.len < MOST_ROUNDS &&
            (c->ratios.len < FEWEST_FOR_CONFIDENCE || elapsed < allowed))
            return true;
    }
    return false;
}

// Noise only ever adds time.
static void keep_quicker(Sighting *kept, const Sighting *seen) {
    if (seen->time < kept->time) *kept = *seen;
}

bool tuner_race(Tuner *t, Standing *incumbent, Standing *candidate, const bool *datasets,
                Contest *contests, size_t count) {
    size_t dataset_count = tuner_dataset_count(t);
    Sighting *const seen[2] = {NEW_ARRAY(t->arena, Sighting, dataset_count),
                               NEW_ARRAY(t->arena, Sighting, dataset_count)};
    const Standing *const sides[2] = {incumbent, candidate};
    // One run may be an accident, so it decides only where more would be costly.
    double round_time = 0;
    bool times_kernels = false;
    for (size_t d = 0; d < dataset_count; d++)
        if (!datasets || datasets[d]) round_time += candidate->seen[d].time;
    for (Contest *c = contests; c < contests + count; c++) {
        times_kernels |= c->group != WHOLE_CALL;
        c->ratio.median = cost(t, incumbent, candidate->seen, datasets, c->group) /
                          cost(t, incumbent, incumbent->seen, datasets, c->group);
        if (c->ratio.median > HOPELESS_RATIO && round_time > COSTLY_ROUND)
            c->result = RACE_NOT_FASTER;
    }
    int64_t start = arr_clock();
    for (size_t round = 0;
         is_worth_another_round(contests, count, arr_clock() - start) && !tuner_search_is_over(t);
         round++) {
        for (size_t d = 0; d < dataset_count; d++) {
            if (datasets && !datasets[d]) continue;
            if (!run_pair(t, sides, d, round, times_kernels,
                          (Sighting *[]){&seen[0][d], &seen[1][d]}))
                return false;
            if (!times_kernels) continue;
            keep_quicker(&incumbent->seen[d], &seen[0][d]);
            keep_quicker(&candidate->seen[d], &seen[1][d]);
        }
        for (Contest *c = contests; c < contests + count; c++)
            if (c->result == RACE_OPEN) score(t, incumbent, seen, datasets, c);
    }
    for (Contest *c = contests; c < contests + count; c++)
        if (c->result == RACE_FASTER && sacrifices_a_dataset(t, incumbent, c))
            c->result = RACE_NOT_FASTER;
    return true;
}

bool tuner_confirm(Tuner *t, const Standing *before, const Standing *after, size_t dataset,
                   Deadline deadline, Estimate estimates[3]) {
    const Standing *const sides[2] = {before, after};
    Samples samples[3] = {{0}};
    Sighting old, new;
    for (int64_t round_time = 0; samples[0].len < ENOUGH_TO_CONFIRM;) {
        int64_t start = arr_clock();
        if (samples[0].len >= FEWEST_TO_CONFIRM && start + round_time > deadline) break;
        if (!run_pair(t, sides, dataset, samples[0].len, false, (Sighting *[]){&old, &new}))
            return false;
        PUSH(t->arena, &samples[0], old.time);
        PUSH(t->arena, &samples[1], new.time);
        PUSH(t->arena, &samples[2], new.time / old.time);
        round_time = arr_clock() - start;
    }
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        estimates[i] = samples_estimate(t->arena, samples[i]);
    return true;
}
