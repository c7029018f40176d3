// autotune_thresholds.c: the search for thresholds. A threshold matters only through which of the
// values compared with it reach it, so those values cut its range into a few pieces. Each dataset
// runs once in each piece that differs for it, and the piece with the least total time wins. The
// runs grow with the number of versions, and not with that of their combinations.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "driver/timing/autotune.h"
#include "runtime/clock.h"

enum {
    MOST_CUTS = 12,
    // A version that is so many times slower than the defaults is not worth tuning.
    HOPELESS_VERSION = 6,
};
#define CONFLICT_RATIO 1.1

typedef VEC(int64_t) Cuts;

// How many of the values that the run compared with the threshold stay below this setting of it.
static size_t count_below(const Sighting *seen, size_t knob, int64_t setting) {
    size_t count = 0;
    EACH (i, seen->comparisons)
        count += seen->comparisons.at[i].knob == knob && seen->comparisons.at[i].value < setting;
    return count;
}

static bool compares(const Sighting *seen, size_t knob) {
    return count_below(seen, knob, INT64_MAX) > 0;
}

// NULL if the setting changes nothing on any dataset.
static bool *datasets_changed(Tuner *t, const Standing *s, size_t knob, int64_t setting) {
    bool *changed = NEW_ARRAY(t->arena, bool, tuner_dataset_count(t)), any = false;
    for (size_t d = 0; d < tuner_dataset_count(t); d++)
        any |= changed[d] = count_below(&s->seen[d], knob, setting) !=
                            count_below(&s->seen[d], knob, s->sizes[knob]);
    return any ? changed : NULL;
}

static int ascending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

// The greatest setting in each piece, in order.
static Cuts cuts_of(Tuner *t, const Standing *s, size_t knob) {
    Cuts all = {0}, distinct = {0}, cuts = {0};
    for (const Sighting *seen = s->seen; seen < s->seen + tuner_dataset_count(t); seen++)
        EACH (i, seen->comparisons)
            if (seen->comparisons.at[i].knob == knob)
                PUSH(t->arena, &all, seen->comparisons.at[i].value);
    PUSH(t->arena, &all, INT64_MAX);
    qsort(all.at, all.len, sizeof *all.at, ascending);
    EACH (i, all)
        if (i == 0 || all.at[i] != all.at[i - 1]) PUSH(t->arena, &distinct, all.at[i]);
    if (distinct.len <= MOST_CUTS) return distinct;
    for (size_t i = 0; i < MOST_CUTS; i++)
        PUSH(t->arena, &cuts, distinct.at[i * (distinct.len - 1) / (MOST_CUTS - 1)]);
    return cuts;
}

// By monotonicity any setting in the piece is as good for the datasets. For other inputs the best
// guess is the default, or else the middle, or a little beyond the last value seen.
static int64_t setting_in_piece(const Tuner *t, const Standing *s, size_t knob, int64_t most) {
    int64_t below = 0, by_default = t->knobs.at[knob].by_default;
    for (const Sighting *seen = s->seen; seen < s->seen + tuner_dataset_count(t); seen++) {
        EACH (i, seen->comparisons) {
            Comparison c = seen->comparisons.at[i];
            if (c.knob == knob && c.value < most && c.value > below) below = c.value;
        }
    }
    if (by_default > below && by_default <= most) return by_default;
    if (most == INT64_MAX) return below < INT64_MAX / 2 ? 2 * below : most;
    if (below == 0) return (most + 1) / 2;
    int64_t middle = (int64_t)sqrt((double)below * (double)most);
    return middle > below && middle <= most ? middle : most;
}

// The time with this setting over the time as it stands: 1 if they cannot be told apart.
static double ratio_with(Tuner *t, Standing *s, size_t knob, int64_t setting, size_t dataset) {
    if (!tuner_may_go_on(t)) return INFINITY;
    int64_t start = arr_clock();
    bool *only = NEW_ARRAY(t->arena, bool, tuner_dataset_count(t));
    only[dataset] = true;
    Standing other = standing_copy(t, *s);
    other.sizes[knob] = setting;
    Contest contest = contest_new(t, WHOLE_CALL);
    bool ran = standing_visit(t, &other, only) && tuner_race(t, s, &other, only, &contest, 1);
    t->knobs.at[knob].was_searched = true;
    tuner_count_trial(t, start);
    if (!ran || (contest.result == RACE_OPEN && tuner_search_is_over(t))) return INFINITY;
    double ratio = contest.ratio.median;
    return contest.result == RACE_FASTER || contest.ratio.low > 1 || contest.ratio.count == 0
               ? ratio
               : 1;
}

// One ratio for each cut.
static double *ratios_on(Tuner *t, Standing *s, size_t knob, Cuts cuts, size_t dataset) {
    double *ratios = NEW_ARRAY(t->arena, double, cuts.len);
    const Sighting seen = s->seen[dataset];
    EACH (i, cuts) {
        size_t below = count_below(&seen, knob, cuts.at[i]);
        ratios[i] = below == count_below(&seen, knob, s->sizes[knob]) ? 1
                    : i > 0 && below == count_below(&seen, knob, cuts.at[i - 1])
                        ? ratios[i - 1]
                        : ratio_with(t, s, knob, cuts.at[i], dataset);
    }
    return ratios;
}

// The change in the objective; infinite if some dataset would fall behind the defaults.
static double loss_at(const Tuner *t, const Standing *s, double *const *ratios, size_t cut) {
    double loss = 0;
    for (size_t d = 0; d < tuner_dataset_count(t); d++) {
        double time = s->seen[d].time, ratio = ratios[d][cut];
        if (ratio > 1 && exceeds_default(ratio * time, fmax(time, t->defaults.seen[d].time)))
            return INFINITY;
        loss += standing_weight(t, s, d) * time * log(ratio);
    }
    return loss;
}

static void report_conflicts(Tuner *t, size_t knob, double *const *ratios, size_t count,
                             size_t chosen) {
    if (t->knobs.at[knob].has_conflict) return;
    for (size_t d = 0; d < tuner_dataset_count(t); d++) {
        double best = 1, taken = chosen < count ? ratios[d][chosen] : 1;
        for (size_t i = 0; i < count; i++) best = fmin(best, ratios[d][i]);
        t->knobs.at[knob].has_conflict |= taken > CONFLICT_RATIO * best;
        if (taken > CONFLICT_RATIO * best)
            tuner_say(t, "no value of %s suits every dataset; by itself %s could be %.2fx faster",
                      t->knobs.at[knob].name, t->program.datasets.at[d].label, taken / best);
    }
}

static bool choose_setting(Tuner *t, Standing *s, size_t knob) {
    Cuts cuts = cuts_of(t, s, knob);
    double **ratios = NEW_ARRAY(t->arena, double *, tuner_dataset_count(t));
    for (size_t d = 0; d < tuner_dataset_count(t); d++) ratios[d] = ratios_on(t, s, knob, cuts, d);
    size_t chosen = cuts.len;
    double least = 0;
    EACH (i, cuts) {
        double loss = loss_at(t, s, ratios, i);
        if (loss < least) least = loss, chosen = i;
    }
    report_conflicts(t, knob, ratios, cuts.len, chosen);
    if (chosen == cuts.len) return false;
    Standing better = standing_copy(t, *s);
    better.sizes[knob] = setting_in_piece(t, s, knob, cuts.at[chosen]);
    if (!standing_visit(t, &better, datasets_changed(t, s, knob, better.sizes[knob]))) return false;
    double gain = 1;
    for (size_t d = 0; d < tuner_dataset_count(t); d++) gain = fmax(gain, 1 / ratios[d][chosen]);
    tuner_say(t, "up to %.2fx faster: %s=%" PRId64, gain, t->knobs.at[knob].name,
              better.sizes[knob]);
    *s = better;
    return true;
}

static bool tune_threshold(Tuner *t, Standing *s, size_t knob, bool tunes_versions);

// Tunes the kernels that run with `other` and not with `s`.
static void tune_new_kernels(Tuner *t, const Standing *s, Standing *other, bool *datasets) {
    bool *is_new = NEW_ARRAY(t->arena, bool, t->groups.len), any = false;
    EACH (i, t->groups) is_new[i] = t->groups.at[i].has_kernels;
    for (size_t d = 0; d < tuner_dataset_count(t); d++) {
        EACH (i, t->groups) is_new[i] &= s->seen[d].group_times[i] == 0;
        any |= datasets[d] &= other->seen[d].time < HOPELESS_VERSION * t->defaults.seen[d].time;
    }
    if (any) search_sizes(t, other, is_new, datasets, REACH_OTHER_DEVICE);
    any = false;
    for (size_t d = 0; d < tuner_dataset_count(t); d++)
        any |= datasets[d] &= other->seen[d].time < 2 * s->seen[d].time;
    if (any) search_sizes(t, other, is_new, datasets, REACH_NEAR);
}

// A version must compete at its best, so the choices that only it makes are settled first.
static void prepare_version(Tuner *t, Standing *s, size_t knob, int64_t forcing,
                            bool tunes_versions) {
    bool *datasets = datasets_changed(t, s, knob, forcing);
    Standing other = standing_copy(t, *s);
    other.sizes[knob] = forcing;
    if (!datasets || !tuner_may_go_on(t) || !standing_visit(t, &other, datasets)) return;
    if (tunes_versions) tune_new_kernels(t, s, &other, datasets);
    EACH_REVERSE (inner, t->knobs) {
        bool is_revealed = false;
        for (size_t d = 0; d < tuner_dataset_count(t); d++)
            is_revealed |= compares(&other.seen[d], inner) && !compares(&s->seen[d], inner);
        if (is_revealed) tune_threshold(t, &other, inner, tunes_versions);
    }
    other.sizes[knob] = s->sizes[knob];
    if (!*tuner_changes(t, s->sizes, other.sizes, WHOLE_CALL)) return;
    if (standing_visit(t, &other, NULL)) *s = other;
}

static bool tune_threshold(Tuner *t, Standing *s, size_t knob, bool tunes_versions) {
    Knob *k = &t->knobs.at[knob];
    if (k->size_class != ARR_CLASS_THRESHOLD || k->is_held || k->is_open) return false;
    k->is_open = true;
    prepare_version(t, s, knob, 1, tunes_versions);
    prepare_version(t, s, knob, INT64_MAX, tunes_versions);
    k->is_open = false;
    return choose_setting(t, s, knob);
}

// An inner choice is declared after those around it.
bool search_thresholds(Tuner *t, Standing *s, bool tunes_versions) {
    bool changed = false;
    EACH_REVERSE (knob, t->knobs)
        if (tuner_may_go_on(t)) changed |= tune_threshold(t, s, knob, tunes_versions);
    return changed;
}
