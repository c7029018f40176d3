// every_size_test ARRC HOW PATH...: no legal value of a size changes a result, or gives the
// simulator anything to find. The sizes, their ranges and the versions behind thresholds all come
// from the programs. HOW is one of:
//
//   apart      each value of each size, with its family's other sizes at their defaults
//   classes    each value of each class, on one size that has it
//   a number   so many random choices of all the sizes of each version
#include <stdlib.h>
#include <string.h>

#include "driver/command/interrupt.h"
#include "driver/command/programs.h"
#include "driver/devices.h"
#include "driver/timing/autotune.h"
#include "runtime/clock.h"
#include "runtime/context.h"
#include "tests/expect.h"

enum {
    MIXTURES_WHEN_APART = 8,
    DENSE_RANGE = 256,
    DATASETS_FOR_A_VALUE = 2,
    DATASETS_IN_A_SAMPLE = 3,
    PATIENCE = 600000000
};

typedef VEC(int64_t) Numbers;

typedef struct {
    Tally tally;
    Arena *arena;
    const char *arrc;
    bool apart, samples;
    size_t mixtures; // Random choices for each version.
    Map done;        // Each value of each class that has run.
    bool has_class[ARR_CLASS_USER + 1];
    size_t values_run[ARR_CLASS_USER + 1];
} Test;

typedef struct {
    Test *test;
    Tuner t;
    bool *is_covered; // For each group, and below for each threshold.
    bool *is_forced;
    size_t round;
} Sweep;

// All of a bounded range. Of a vast one: the small values, those round each power of four, the end.
static Numbers legal_values(Arena *arena, const Knob *knob) {
    Numbers values = {0};
    PUSH(arena, &values, knob->least);
    bool is_dense = knob->most - knob->least <= DENSE_RANGE;
    int64_t last = is_dense || knob->power_of_two ? knob->most : knob->least + 8;
    for (int64_t value = knob->least; (value += knob->power_of_two ? value : 1) <= last;)
        PUSH(arena, &values, value);
    if (last == knob->most) return values;
    for (int64_t power = 16; power < knob->most && power < 1 << 20; power *= 4)
        for (int64_t value = power - 1; value <= power + 1; value++)
            if (value > last) PUSH(arena, &values, value);
    PUSH(arena, &values, knob->most);
    return values;
}

// Different rounds take different ones of the datasets on which the group runs.
static void add_datasets(const Sweep *sweep, const Standing *s, size_t group, bool *datasets) {
    size_t count = tuner_dataset_count(&sweep->t),
           wanted = sweep->test->mixtures > 1 ? DATASETS_FOR_A_VALUE : 1;
    Numbers runs_on = {0};
    for (size_t d = count; d-- > 0;)
        if (s->seen[d].group_times[group] > 0) PUSH(sweep->t.arena, &runs_on, (int64_t)d);
    for (size_t i = 0; i < wanted && runs_on.len > 0; i++)
        datasets[runs_on.at[i * (1 + sweep->round) % runs_on.len]] = true;
}

// Takes the nth size of each new group through its values, all at the same time.
static void run_values(Sweep *sweep, const Standing *s, const bool *is_new, size_t nth) {
    Tuner *t = &sweep->t;
    Test *test = sweep->test;
    Numbers *values = NEW_ARRAY(t->arena, Numbers, t->groups.len);
    size_t rounds = 0;
    EACH (i, t->groups) {
        if (!is_new[i] || nth >= t->groups.at[i].knobs.len) continue;
        const Knob *knob = &t->knobs.at[t->groups.at[i].knobs.at[nth]];
        Numbers legal = legal_values(t->arena, knob);
        EACH (j, legal) {
            uint64_t key = hash_mix(knob->size_class, (uint64_t)legal.at[j]);
            if (!test->apart && map_get_int(&test->done, key)) continue;
            map_put_int(t->arena, &test->done, key, test);
            PUSH(t->arena, &values[i], legal.at[j]);
        }
        test->values_run[knob->size_class] += values[i].len;
        if (values[i].len > rounds) rounds = values[i].len;
    }
    for (size_t round = 0; round < rounds; round++, sweep->round++) {
        Standing trial = standing_copy(t, *s);
        bool *datasets = NEW_ARRAY(t->arena, bool, tuner_dataset_count(t));
        EACH (i, t->groups) {
            if (round >= values[i].len) continue;
            trial.sizes[t->groups.at[i].knobs.at[nth]] = values[i].at[round];
            add_datasets(sweep, s, i, datasets);
        }
        EXPECT(&test->tally, standing_visit(t, &trial, datasets));
    }
}

static void run_at_random(Sweep *sweep, const Standing *s, const bool *is_new) {
    Tuner *t = &sweep->t;
    Standing trial = standing_copy(t, *s);
    bool *datasets = NEW_ARRAY(t->arena, bool, tuner_dataset_count(t));
    EACH (i, t->groups) {
        const Group *group = &t->groups.at[i];
        for (size_t j = 0; is_new[i] && j < group->knobs.len; j++) {
            const Knob *knob = &t->knobs.at[group->knobs.at[j]];
            Numbers values = legal_values(t->arena, knob);
            // A large patch takes long to compile.
            bool is_patch = knob->size_class == ARR_CLASS_REGISTER_TILE && values.len > 9;
            t->random_state = hash_mix(t->random_state, 1);
            trial.sizes[group->knobs.at[j]] =
                values.at[(t->random_state >> 32) % (is_patch ? 9 : values.len)];
            sweep->test->values_run[knob->size_class]++;
        }
        if (is_new[i]) add_datasets(sweep, s, i, datasets);
    }
    sweep->round++;
    EXPECT(&sweep->test->tally, standing_visit(t, &trial, datasets));
}

static void sweep_new_groups(Sweep *sweep, const Standing *s) {
    Tuner *t = &sweep->t;
    bool *is_new = NEW_ARRAY(t->arena, bool, t->groups.len);
    size_t most_knobs = 0;
    EACH (i, t->groups) {
        for (size_t d = 0; d < tuner_dataset_count(t); d++)
            is_new[i] |= !sweep->is_covered[i] && s->seen[d].group_times[i] > 0;
        sweep->is_covered[i] |= is_new[i];
        if (is_new[i] && t->groups.at[i].knobs.len > most_knobs)
            most_knobs = t->groups.at[i].knobs.len;
    }
    if (most_knobs == 0) return;
    for (size_t nth = 0; nth < most_knobs && !sweep->test->samples; nth++)
        run_values(sweep, s, is_new, nth);
    for (size_t i = 0; i < sweep->test->mixtures; i++) run_at_random(sweep, s, is_new);
}

// A threshold's legal values differ only in which comparisons they let through, so each is forced
// both ways, and then those that this reveals.
static void sweep_versions(Sweep *sweep, const Standing *s) {
    Tuner *t = &sweep->t;
    sweep_new_groups(sweep, s);
    EACH (knob, t->knobs) {
        for (int side = 0; side < 2; side++) {
            bool *datasets = NEW_ARRAY(t->arena, bool, tuner_dataset_count(t)), any = false;
            for (size_t d = 0; d < tuner_dataset_count(t); d++) {
                EACH (i, s->seen[d].comparisons) {
                    Comparison c = s->seen[d].comparisons.at[i];
                    any |= datasets[d] |= c.knob == knob && (s->sizes[knob] <= c.value) == side;
                }
            }
            if (!any || sweep->is_forced[2 * knob + (size_t)side]) continue;
            sweep->is_forced[2 * knob + (size_t)side] = true;
            Standing forced = standing_copy(t, *s);
            forced.sizes[knob] = side ? INT64_MAX : 1;
            sweep->test->values_run[ARR_CLASS_THRESHOLD]++;
            if (EXPECT(&sweep->test->tally, standing_visit(t, &forced, datasets)))
                sweep_versions(sweep, &forced);
        }
    }
}

// Keeps each entry point's last few, which are usually the largest.
static void thin_datasets(TimedProgram *p) {
    size_t kept = 0;
    EACH (i, p->datasets) {
        size_t later = 0;
        for (size_t j = i + 1; j < p->datasets.len; j++)
            later += strcmp(p->datasets.at[i].test.entry, p->datasets.at[j].test.entry) == 0;
        if (later < DATASETS_IN_A_SAMPLE) p->datasets.at[kept++] = p->datasets.at[i];
    }
    p->datasets.len = kept;
}

static void sweep_program(Test *test, const char *path) {
    Arena *arena = test->arena;
    TimingOptions options = {.tolerance = TEST_TOLERANCE,
                             .ignores_times = true,
                             .run_flags = WORDS("--backend=cuda", "--device=sim"),
                             .excluded_tags = WORDS("notest")};
    Sweep sweep = {test,
                   {.arena = arena,
                    .start = arr_clock(),
                    .end = NO_DEADLINE,
                    .is_quiet = true,
                    .program = {.arena = arena, .options = &options, .arrc = test->arrc}},
                   NULL,
                   NULL,
                   0};
    Tuner *t = &sweep.t;
    const char *why =
        timed_open(&t->program, path, WORDS("--live-sizes", "--profile", "--no-tuning"));
    if (test->samples) thin_datasets(&t->program);
    if (!why) tuner_survey(t);
    if (!why) why = tuner_measure_defaults(t);
    if (EXPECT(&test->tally, !why)) {
        EACH (i, t->knobs) test->has_class[t->knobs.at[i].size_class] = true;
        t->is_quiet = false; // It says which sizes fail, and how.
        t->first_visit_time = PATIENCE;
        sweep.is_covered = NEW_ARRAY(arena, bool, t->groups.len);
        sweep.is_forced = NEW_ARRAY(arena, bool, 2 * t->knobs.len);
        sweep_versions(&sweep, &t->defaults);
        EACH (i, t->groups)
            if (!sweep.is_covered[i] && t->groups.at[i].knobs.len > 0 && !test->samples)
                printf("%s: no dataset reaches %s\n", path, t->groups.at[i].name);
    }
    printf("%s: %s\n", path, why ? why : arena_format(arena, "%zu rounds", sweep.round));
    fflush(stdout);
    tuner_close(t);
}

static int run(Test *test, char **paths) {
    const char *name, *why = devices_find(test->arena, BACKEND_CUDA, "sim", NULL, &name);
    if (why) {
        printf("skipped: %s\n", why);
        return TEST_SKIPPED;
    }
    Words programs = {0};
    for (; *paths; paths++)
        EXPECT(&test->tally, programs_add(test->arena, *paths, &programs) == EXIT_DONE);
    interrupt_catch();
    EACH (i, programs) sweep_program(test, programs.at[i]);
    for (ArrSizeClass c = ARR_CLASS_THRESHOLD; c < ARR_CLASS_USER; c++) {
        printf("%s: %zu values\n", arr_size_class_name(c), test->values_run[c]);
        EXPECT(&test->tally, (test->values_run[c] > 0) == test->has_class[c]);
    }
    return tally_status(&test->tally);
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    jmp_buf escape;
    Arena arena = {.escape = &escape};
    if (setjmp(escape) != UNWIND_NONE) return 1;
    Test test = {.arena = &arena,
                 .arrc = argv[1],
                 .apart = strcmp(argv[2], "apart") == 0,
                 .mixtures = strtoul(argv[2], NULL, 10)};
    test.samples = test.mixtures > 0;
    if (test.apart) test.mixtures = MIXTURES_WHEN_APART;
    int status = run(&test, argv + 3);
    arena_release(&arena);
    return status;
}
