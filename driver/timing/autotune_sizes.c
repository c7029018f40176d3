// autotune_sizes.c: the search for block, grid, tile and item sizes and user parameters. They are
// not monotone, so each group descends from where it stands, by ever longer steps. Compiling is
// the main cost, so all groups that their own kernels' time can judge step in the same trial.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "driver/timing/autotune.h"
#include "runtime/clock.h"

enum {
    MOST_MOVES_AT_ONCE = 6,
    JUMPS = 6,
    LARGEST_GRID = 1 << 20,
    LEAST_SHARED_MEMORY = 1 << 10,
    FIRST_USER_VALUE = 16, // Where the search starts if the program computes its own.
    // A GPU thread has 255 registers. Larger patches surely spill, and take long to compile.
    LARGEST_PATCH = 256,
    HARMLESS_SPILL = 32, // Bytes a thread.
};

// A group with less of the time is left alone, since each one in a trial adds to its compile time.
static const double least_shares[] = {[REACH_OTHER_DEVICE] = 0.01,
                                      [REACH_NEAR] = 0.05,
                                      [REACH_FURTHER] = 0.02,
                                      [REACH_FAR] = 0.01,
                                      [REACH_ANYWHERE] = 0.05};

typedef struct {
    size_t group;
    int64_t *sizes; // For all knobs; only the group's count.
    Step step;
} Move;
typedef VEC(Move) Moves;

typedef struct {
    Tuner *t;
    Standing *s;
    const bool *groups, *datasets;
    Reach reach;
} Search;

// Proposing moves.

static int64_t scaled(const Knob *knob, int64_t value, double factor) {
    double least = (double)knob->least, most = fmin((double)knob->most, 0x1p62);
    if (knob->size_class == ARR_CLASS_GRID_SIZE) most = fmin(most, LARGEST_GRID);
    if (knob->size_class == ARR_CLASS_SHARED_MEMORY) least = fmax(least, LEAST_SHARED_MEMORY);
    double wanted = round((value > 0 ? (double)value : FIRST_USER_VALUE) * factor);
    int64_t result = (int64_t)fmin(fmax(wanted, least), most);
    while (knob->power_of_two && (result & (result - 1))) result &= result - 1;
    return result;
}

static bool runs_on(const Search *search, size_t group, size_t dataset) {
    return (!search->datasets || search->datasets[dataset]) &&
           (!search->t->groups.at[group].has_kernels ||
            search->s->seen[dataset].group_times[group] > 0);
}

// The same sizes are worth another try when the group serves other datasets.
static uint64_t key_of(const Search *search, size_t group, const int64_t *sizes) {
    const Group *g = &search->t->groups.at[group];
    uint64_t key = hash_mix(0, group);
    EACH (i, g->knobs) key = hash_mix(key, (uint64_t)sizes[g->knobs.at[i]]);
    for (size_t d = 0; d < tuner_dataset_count(search->t); d++)
        key = hash_mix(key, runs_on(search, group, d));
    return key;
}

static void mark_tried(const Search *search, size_t group, const int64_t *sizes) {
    map_put_int(search->t->arena, &search->t->tried, key_of(search, group, sizes), search->t);
}

static bool is_worth_trying(const Search *search, const Move *move) {
    const Tuner *t = search->t;
    const Group *group = &t->groups.at[move->group];
    double patch = 1;
    EACH (i, group->knobs)
        if (t->knobs.at[group->knobs.at[i]].size_class == ARR_CLASS_REGISTER_TILE)
            patch *= (double)move->sizes[group->knobs.at[i]];
    return patch <= LARGEST_PATCH &&
           !map_get_int(&t->tried, key_of(search, move->group, move->sizes));
}

static void start_from_incumbent(const Search *search, Move *move, Step step) {
    memcpy(move->sizes, search->s->sizes, search->t->knobs.len * sizeof *move->sizes);
    move->step = step;
}

static bool offer_step(const Search *search, Move *move, Step step) {
    const Tuner *t = search->t;
    const Group *group = &t->groups.at[move->group];
    size_t knob = group->knobs.at[step.knob], against = group->knobs.at[step.against];
    start_from_incumbent(search, move, step);
    move->sizes[knob] = scaled(&t->knobs.at[knob], move->sizes[knob], step.factor);
    if (against != knob)
        move->sizes[against] = scaled(&t->knobs.at[against], move->sizes[against], 1 / step.factor);
    return is_worth_trying(search, move);
}

// The compiler's choices for the two kinds of device lie too far apart for a descent to cross.
static bool offer_defaults(const Search *search, Move *move, bool of_cpu) {
    const Group *group = &search->t->groups.at[move->group];
    start_from_incumbent(search, move, (Step){0});
    EACH (i, group->knobs) {
        const Knob *knob = &search->t->knobs.at[group->knobs.at[i]];
        if (knob->size_class != ARR_CLASS_USER)
            move->sizes[group->knobs.at[i]] = of_cpu ? knob->on_cpu : knob->on_gpu;
    }
    return is_worth_trying(search, move);
}

// Scales each size by the factor, and by its inverse.
static bool offer_scalings(const Search *search, Move *move, double factor, double inverse) {
    EACH (i, search->t->groups.at[move->group].knobs)
        if (offer_step(search, move, (Step){i, i, factor}) ||
            offer_step(search, move, (Step){i, i, inverse}))
            return true;
    return false;
}

// Doubles one size and halves another, which keeps a tile's area.
static bool offer_trades(const Search *search, Move *move) {
    const Tuner *t = search->t;
    const Group *group = &t->groups.at[move->group];
    EACH (i, group->knobs) {
        EACH (j, group->knobs) {
            ArrSizeClass first = t->knobs.at[group->knobs.at[i]].size_class;
            ArrSizeClass second = t->knobs.at[group->knobs.at[j]].size_class;
            bool has_block = first == ARR_CLASS_BLOCK_SIZE || second == ARR_CLASS_BLOCK_SIZE;
            if (i != j && (has_block || first == second) &&
                offer_step(search, move, (Step){i, j, 2}))
                return true;
        }
    }
    return false;
}

// A restart: every size moves at random, and if that is better the descent goes on from there.
static bool offer_jump(const Search *search, Move *move) {
    Tuner *t = search->t;
    Group *group = &t->groups.at[move->group];
    while (group->jumps < JUMPS) {
        group->jumps++;
        start_from_incumbent(search, move, (Step){0});
        EACH (i, group->knobs) {
            size_t knob = group->knobs.at[i];
            t->random_state = hash_mix(t->random_state, knob + 1);
            int doublings = (int)((t->random_state >> 32) % 7) - 3;
            move->sizes[knob] = scaled(&t->knobs.at[knob], move->sizes[knob], ldexp(1, doublings));
        }
        if (is_worth_trying(search, move)) return true;
    }
    return false;
}

static bool propose(const Search *search, Move *move) {
    const Group *group = &search->t->groups.at[move->group];
    Reach reach = search->reach;
    mark_tried(search, move->group, search->s->sizes);
    if (offer_defaults(search, move, search->t->program.device_kind == DEVICE_CPU)) return true;
    if (reach < REACH_NEAR) return false;
    if (group->last_gain.factor > 0 && offer_step(search, move, group->last_gain)) return true;
    if (offer_scalings(search, move, 2, 0.5)) return true;
    if (reach < REACH_FURTHER) return false;
    if (offer_scalings(search, move, 4, 0.25) || offer_trades(search, move)) return true;
    if (reach < REACH_FAR) return false;
    if (offer_scalings(search, move, 16, 1. / 16) || offer_scalings(search, move, 1.5, 0.75) ||
        offer_scalings(search, move, 256, 1. / 256))
        return true;
    return reach == REACH_ANYWHERE &&
           (offer_defaults(search, move, false) || offer_jump(search, move));
}

// Trying them.

static void put_move(const Tuner *t, const Move *move, int64_t *sizes) {
    const Group *group = &t->groups.at[move->group];
    EACH (i, group->knobs) sizes[group->knobs.at[i]] = move->sizes[group->knobs.at[i]];
}

static bool *datasets_of(const Search *search, Moves moves) {
    bool *datasets = NEW_ARRAY(search->t->arena, bool, tuner_dataset_count(search->t));
    for (size_t d = 0; d < tuner_dataset_count(search->t); d++)
        EACH (i, moves) datasets[d] |= runs_on(search, moves.at[i].group, d);
    return datasets;
}

// A version gives way to another when its sizes do not fit, and its own time then tells nothing.
static bool still_runs(const Search *search, const Standing *candidate, const bool *datasets,
                       size_t group) {
    for (size_t d = 0; d < tuner_dataset_count(search->t); d++)
        if (datasets[d] && (candidate->seen[d].group_times[group] > 0) != runs_on(search, group, d))
            return false;
    return true;
}

static void adopt(const Search *search, Moves moves, const Contest *contests,
                  const bool *datasets) {
    Tuner *t = search->t;
    Standing better = standing_copy(t, *search->s);
    size_t gains = 0;
    EACH (i, moves) {
        t->groups.at[moves.at[i].group].last_gain =
            contests[i].result == RACE_FASTER ? moves.at[i].step : (Step){0};
        if (contests[i].result != RACE_FASTER) continue;
        put_move(t, &moves.at[i], better.sizes);
        gains++;
    }
    if (gains == 0 || !standing_visit(t, &better, datasets)) return;
    EACH (i, moves)
        if (contests[i].result == RACE_FASTER)
            tuner_say(t, "%.2fx faster%s: %s", 1 / contests[i].ratio.median,
                      contests[i].group == WHOLE_CALL ? "" : " kernel",
                      tuner_changes(t, search->s->sizes, better.sizes, moves.at[i].group));
    *search->s = better;
}

// Twice the items may need twice the local arrays; growth beyond that is registers running out.
static bool spills(const Search *search, const Move *move, const int64_t *before,
                   const int64_t *after) {
    Tuner *t = search->t;
    EACH (i, t->kernel_groups) {
        bool is_its =
            t->kernel_groups.at[i] == move->group || !t->groups.at[move->group].has_kernels;
        if (!is_its || before[i] < 0 || after[i] <= 2 * before[i] + HARMLESS_SPILL) continue;
        tuner_say(t, "rejected %s: each thread spills %" PRId64 " bytes",
                  tuner_changes(t, search->s->sizes, move->sizes, move->group), after[i]);
        return true;
    }
    return false;
}

// Puts into the candidate the moves that do not spill, and keeps only those. False if the kernels
// cannot be built.
static bool screen_moves(const Search *search, Moves *moves, Standing *candidate) {
    Tuner *t = search->t;
    int64_t *all = standing_copy(t, *candidate).sizes;
    EACH (i, *moves) put_move(t, &moves->at[i], all);
    const int64_t *before = tuner_spills(t, search->s->sizes);
    const int64_t *after = before ? tuner_spills(t, all) : NULL;
    if (!after) return false;
    Moves kept = {0};
    EACH (i, *moves) {
        if (spills(search, &moves->at[i], before, after)) continue;
        put_move(t, &moves->at[i], candidate->sizes);
        PUSH(t->arena, &kept, moves->at[i]);
    }
    *moves = kept;
    return true;
}

static void try_moves(const Search *search, Moves moves);

static void try_each_alone(const Search *search, Moves moves) {
    for (size_t i = 0; i < moves.len && tuner_may_go_on(search->t); i++)
        try_moves(search, (Moves){&moves.at[i], 1, 0});
}

static void try_moves(const Search *search, Moves moves) {
    Tuner *t = search->t;
    int64_t start = arr_clock();
    EACH (i, moves) {
        const Group *group = &t->groups.at[moves.at[i].group];
        mark_tried(search, moves.at[i].group, moves.at[i].sizes);
        EACH (j, group->knobs) t->knobs.at[group->knobs.at[j]].was_searched = true;
    }
    Standing candidate = standing_copy(t, *search->s);
    bool is_built = screen_moves(search, &moves, &candidate);
    const bool *datasets = datasets_of(search, moves);
    bool is_sound = is_built && standing_visit(t, &candidate, datasets);
    Moves judged = {0}, unclear = {0};
    VEC(Contest) contests = {0};
    EACH (i, moves) {
        size_t group = moves.at[i].group;
        bool is_clear = is_sound && t->groups.at[group].has_kernels &&
                        still_runs(search, &candidate, datasets, group);
        if (is_clear || (is_sound && moves.len == 1)) {
            PUSH(t->arena, &judged, moves.at[i]);
            PUSH(t->arena, &contests, contest_new(t, is_clear ? group : WHOLE_CALL));
        } else if (moves.len > 1) {
            PUSH(t->arena, &unclear, moves.at[i]);
        }
    }
    if (judged.len > 0 && tuner_race(t, search->s, &candidate, datasets, contests.at, contests.len))
        adopt(search, judged, contests.at, datasets);
    tuner_count_trial(t, start);
    try_each_alone(search, unclear);
}

static double share_of(const Search *search, size_t group) {
    const Group *g = &search->t->groups.at[group];
    if (g->knobs.len == 0 || (search->groups && !search->groups[group])) return 0;
    return g->has_kernels ? standing_share(search->t, search->s, search->datasets, group) : 1;
}

// One move for each of the groups that take the most time, and for each that must go alone.
static void gather_moves(const Search *search, Moves *together, Moves *alone) {
    Tuner *t = search->t;
    double *shares = NEW_ARRAY(t->arena, double, t->groups.len);
    EACH (i, t->groups) shares[i] = share_of(search, i);
    while (together->len < MOST_MOVES_AT_ONCE) {
        size_t top = 0;
        EACH (i, t->groups) top = shares[i] > shares[top] ? i : top;
        if (t->groups.len == 0 || shares[top] < least_shares[search->reach]) break;
        shares[top] = 0;
        Move move = {.group = top, .sizes = NEW_ARRAY(t->arena, int64_t, t->knobs.len)};
        Moves *moves = t->groups.at[top].has_kernels ? together : alone;
        if (propose(search, &move)) PUSH(t->arena, moves, move);
    }
}

void search_sizes(Tuner *t, Standing *s, const bool *groups, const bool *datasets, Reach reach) {
    const Search search = {t, s, groups, datasets, reach};
    while (tuner_may_go_on(t)) {
        Moves together = {0}, alone = {0};
        gather_moves(&search, &together, &alone);
        if (together.len + alone.len == 0) return;
        if (together.len > 0) try_moves(&search, together);
        try_each_alone(&search, alone);
    }
}

void search_from_cpu_defaults(Tuner *t, Standing *s) {
    Standing other = standing_copy(t, *s);
    bool is_new = false;
    EACH (i, t->knobs) {
        const Knob *knob = &t->knobs.at[i];
        if (knob->is_held || knob->size_class == ARR_CLASS_USER) continue;
        other.sizes[i] = knob->on_cpu;
        is_new |= knob->on_cpu != knob->by_default;
    }
    if (!is_new || t->program.device_kind != DEVICE_CPU || !tuner_may_go_on(t)) return;
    int64_t start = arr_clock();
    Contest contest = contest_new(t, WHOLE_CALL);
    if (standing_visit(t, &other, NULL) && tuner_race(t, s, &other, NULL, &contest, 1) &&
        contest.result == RACE_FASTER) {
        tuner_say(t, "%.2fx faster: the sizes and versions meant for a CPU",
                  1 / contest.ratio.median);
        *s = other;
    }
    tuner_count_trial(t, start);
}
