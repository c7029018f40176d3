// nest.c: gives each statement of a nest its role. The analysis starts by taking everything to be
// uniform and free to spread, and repeats until it has nothing more to take back.
#include "backend_gpu/plan/nest.h"

#include "compiler/core/builder.h"

typedef struct {
    bool parallel; // Some statement is spread over more threads.
    bool hoists;   // Some heavy statement is uniform.
} Gains;

static Gains classify_block(Nest *nest, Block *block);

Step *nest_step(Nest *nest, Stm *s) {
    Step *step = map_get(&nest->steps, s);
    if (step) return step;
    step = NEW(nest->arena, Step);
    step->free = stm_free_values(nest->arena, s);
    map_put(nest->arena, &nest->steps, s, step);
    return step;
}

// Statements outside the nest have no step, and count as the host's.
static Role role_of(const Nest *nest, const Value *v) {
    const Step *step = v->def ? map_get(&nest->steps, v->def) : NULL;
    return step ? step->role : ROLE_HOST;
}

static void mark_varying(Nest *nest, const Value *v) {
    if (map_add(nest->arena, &nest->varying, v)) nest->changed = true;
}

static void pin(Nest *nest, Stm *s, const char *reason) {
    Step *step = nest_step(nest, s);
    if (step->pinned) return;
    step->pinned = nest->changed = true;
    step->reason = reason;
}

static bool any_varies(const Nest *nest, Values values) {
    EACH (i, values) {
        if (nest_varies(nest, values.at[i])) return true;
    }
    return false;
}

static bool is_regular(const Nest *nest, const Value *v) {
    return !any_varies(nest, value_dims(v));
}

static bool all_regular(const Nest *nest, Values values) {
    EACH (i, values) {
        if (!is_regular(nest, values.at[i])) return false;
    }
    return true;
}

bool nest_is_threads_own(Nest *nest, Value *array) {
    while (role_of(nest, array) == ROLE_REPEAT && stm_is_view(array->def))
        array = stm_viewed(array->def);
    return role_of(nest, array) == ROLE_THREAD;
}

static bool is_killed(const Nest *nest, Value *v) {
    return value_is_array(v) && alias_is_killed(nest->aliases, v);
}

// Each index needs its own copy of an array that it kills, and makes its own emits.
static bool is_uniform(const Nest *nest, const Stm *s, const Step *step) {
    if (step->pinned || any_varies(nest, s->results)) return false;
    EACH (i, step->free) {
        if (nest_varies(nest, step->free.at[i]) || step->free.at[i]->type.kind == CORE_ACCUMULATOR)
            return false;
    }
    EACH (i, s->results) {
        if (!stm_is_view(s) && is_killed(nest, s->results.at[i])) return false;
    }
    return true;
}

static bool combiners_are_uniform(Nest *nest, Combiners combiners) {
    EACH (i, combiners) {
        Block *op = combiners.at[i].op;
        if (any_varies(nest, combiners.at[i].neutral) ||
            (op && any_varies(nest, block_free_values(nest->arena, op))))
            return false;
    }
    return true;
}

static const char *combining_obstacle(Nest *nest, const Stm *par) {
    const Stm *scan = par_scan(par);
    Combiners combiners = scan ? scan->scan.combiners : par->par.reductions;
    if (combiners_take_arrays(combiners)) return "its operator takes arrays";
    if (!combiners_are_uniform(nest, combiners)) return "its operator depends on an outer index";
    if (scan && par->par.reductions.len) return "it both scans and reduces";
    if (scan && par_keeps_array_across_scan(nest->arena, par))
        return "an array lives across its scan";
    return NULL;
}

// Whether the block passes on a large array that no thread makes, so that copying it is parallel.
static bool copies_rows(Nest *nest, const Block *block) {
    EACH (i, block->yields) {
        Value *v = block->yields.at[i];
        if (!value_is_small(v) && !nest_is_threads_own(nest, v)) return true;
    }
    return false;
}

static size_t widest_rank(Values arrays) {
    size_t widest = 0;
    EACH (i, arrays) {
        Values dims = value_dims(arrays.at[i]);
        size_t rank = 0;
        EACH (d, dims) rank += !shape_is_small(VALUES(dims.at[d]));
        if (rank > widest) widest = rank;
    }
    return widest;
}

// Two wide levels give a device enough threads. More parallelism is then not worth a temporary of
// four or more wide dimensions, if that is more than the nest's own data has.
static bool stores_too_much(Nest *nest, const Block *body) {
    enum { ENOUGH_LEVELS = 2, LARGE_RANK = 4 };
    if (nest->depth < ENOUGH_LEVELS) return false;
    EACH (i, body->stms) {
        Stm *s = body->stms.at[i];
        for (size_t r = 0; nest_step(nest, s)->role == ROLE_SPREAD && r < s->results.len; r++) {
            size_t rank = nest->depth + widest_rank(VALUES(s->results.at[r]));
            if (rank >= LARGE_RANK && rank > nest->data_rank) return true;
        }
    }
    return false;
}

static bool is_simple_fill(const Stm *s) {
    return s->kind == STM_COPY || s->kind == STM_BLANK ||
           (s->kind == STM_PAR && par_is_map(s) && !block_any(s->par.body, stm_iterates, NULL));
}

// Filling each row directly costs less than filling one and then copying it.
static void keep_filled_rows(Nest *nest, const Block *body) {
    EACH (i, body->yields) {
        const Stm *s = value_def(body->yields.at[i], STM_PAR);
        if (s && map_get(&nest->steps, s) && is_simple_fill(s))
            mark_varying(nest, body->yields.at[i]);
    }
}

static void classify_map(Nest *nest, Stm *map, Step *step) {
    Block *body = map->par.body;
    size_t outer_depth = nest->depth;
    step->parallel = !par_is_short(map);
    step->splits = false;
    mark_varying(nest, par_index(map));
    if (step->whole || map->attributes & ATTR_SEQUENTIAL_INNER) return;
    nest->depth += step->parallel;
    Gains gains = classify_block(nest, body);
    keep_filled_rows(nest, body);
    if (!nest->changed && stores_too_much(nest, body)) step->whole = nest->changed = true;
    nest->depth = outer_depth;
    gains.parallel |= copies_rows(nest, body);
    step->splits = gains.parallel || gains.hoists;
    step->parallel |= gains.parallel;
}

static const char *classify_par(Nest *nest, Stm *par, Step *step) {
    if (par->attributes & (ATTR_SEQUENTIAL | ATTR_SEQUENTIAL_OUTER))
        return "it is marked sequential";
    if (nest_varies(nest, par->par.width)) return "its width depends on an outer index";
    if (!all_regular(nest, par->results)) return "its rows' shape depends on an outer index";
    if (par_is_map(par)) {
        classify_map(nest, par, step);
    } else {
        const char *obstacle = combining_obstacle(nest, par);
        if (obstacle) return obstacle;
        step->parallel = !par_is_short(par);
    }
    return step->parallel ? NULL : "it is short";
}

static const char *classify_loop(Nest *nest, Stm *loop, Step *step) {
    Block *body = loop->loop.body;
    Values initial = loop->loop.initial, params = values_slice(body->params, 0, initial.len);
    Value *control = loop->loop.count ? loop->loop.count : body->params.at[loop->loop.condition];
    EACH (i, params) {
        if (nest_varies(nest, initial.at[i]) || is_killed(nest, params.at[i]) ||
            is_killed(nest, loop->results.at[i]))
            mark_varying(nest, params.at[i]);
    }
    if (nest_varies(nest, control) || any_varies(nest, loop->guards))
        return "how often it repeats depends on an outer index";
    step->parallel = classify_block(nest, body).parallel;
    EACH (i, params) {
        if (nest_varies(nest, body->yields.at[i])) mark_varying(nest, params.at[i]);
        if (nest_varies(nest, params.at[i])) mark_varying(nest, loop->results.at[i]);
    }
    if (!all_regular(nest, params) || !all_regular(nest, initial) ||
        !all_regular(nest, body->yields))
        return "the shape of what it carries depends on an outer index";
    return step->parallel ? NULL : "it has no parallelism";
}

static bool classify_if(Nest *nest, Stm *s, Step *step) {
    if (nest_varies(nest, s->branch.condition) || any_varies(nest, s->guards)) return false;
    step->parallel = false;
    for (size_t a = 0; a < 2; a++) {
        Block *arm = s->branch.arms[a];
        step->parallel |= classify_block(nest, arm).parallel;
        step->parallel |= copies_rows(nest, arm);
        if (!all_regular(nest, arm->yields)) return false;
        EACH (i, arm->yields) {
            if (nest_varies(nest, arm->yields.at[i]) || is_killed(nest, s->results.at[i]))
                mark_varying(nest, s->results.at[i]);
        }
    }
    return step->parallel && all_regular(nest, s->results);
}

static bool is_large_and_regular(const Nest *nest, const Value *v) {
    return !value_is_small(v) && is_regular(nest, v);
}

static bool can_share_accumulator(Nest *nest, Stm *s) {
    return accumulator_suits_kernels(nest->traits, s) && !any_varies(nest, s->guards) &&
           all_regular(nest, s->accumulate.arrays) &&
           combiners_are_uniform(nest, combiners_of(&s->accumulate.combiner));
}

static bool can_spread(Nest *nest, Stm *s, Step *step) {
    step->parallel = false;
    switch (s->kind) {
    case STM_PAR: return !(step->reason = classify_par(nest, s, step));
    case STM_LOOP: return !(step->reason = classify_loop(nest, s, step));
    case STM_IF: return classify_if(nest, s, step);
    case STM_ACCUMULATE: return can_share_accumulator(nest, s);
    case STM_FINISH: return role_of(nest, s->operand) == ROLE_SPREAD;
    case STM_BLANK: return is_large_and_regular(nest, s->results.at[0]);
    case STM_COPY:
    case STM_FLATTEN:
        return step->parallel =
                   is_large_and_regular(nest, s->operand) && is_regular(nest, s->results.at[0]) &&
                   !any_varies(nest, s->guards) && !nest_is_threads_own(nest, s->operand);
    case STM_UPDATE:
        return step->parallel = is_large_and_regular(nest, s->update.value) &&
                                is_regular(nest, s->update.array) &&
                                !nest_is_threads_own(nest, s->update.value);
    default: return false;
    }
}

// `open` holds the statements that will share the kernel that is being filled. A scalar computed
// from their results joins them, so that it is stored instead of its operands.
static bool can_repeat(Nest *nest, const Stm *s, Step *step, const Map *open) {
    step->cost = stm_repeat_cost(s);
    if (step->cost == SIZE_MAX) return false;
    bool names_array = stm_is_view(s) && value_is_array(s->results.at[0]);
    bool joins = false;
    EACH (i, step->free) {
        Value *v = step->free.at[i];
        if (!nest_varies(nest, v)) continue;
        Role role = role_of(nest, v);
        if (role == ROLE_REPEAT) step->cost += nest_step(nest, v->def)->cost;
        if (role == ROLE_THREAD && !is_regular(nest, v)) return false;
        if (!names_array && is_killed(nest, v) && nest_varies(nest, alias_base(v))) return false;
        joins |= v->def && map_get(open, v->def);
    }
    if (step->cost > MOST_REPEATED_COST) step->cost = MOST_REPEATED_COST + 1;
    return names_array || s->kind == STM_ASSERT || (!joins && step->cost <= MOST_REPEATED_COST);
}

static Role choose_role(Nest *nest, Stm *s, Step *step, const Map *open) {
    if (is_uniform(nest, s, step)) return ROLE_HOST;
    if (!step->pinned && can_spread(nest, s, step)) return ROLE_SPREAD;
    return can_repeat(nest, s, step, open) ? ROLE_REPEAT : ROLE_THREAD;
}

size_t last_use(const LastUses *uses, const Value *v) {
    const size_t *position = map_get(&uses->positions, v);
    return position ? *position : 0;
}

static void note_uses(Nest *nest, LastUses *uses, Values values, const size_t *position) {
    EACH (i, values) {
        if (last_use(uses, values.at[i]) < *position)
            map_put(nest->arena, &uses->positions, values.at[i], position);
    }
}

LastUses nest_last_uses(Nest *nest, const Block *block, Values outputs) {
    LastUses uses = {0};
    size_t count = block->stms.len, *positions = NEW_ARRAY(nest->arena, size_t, count + 1);
    positions[count] = count + 1;
    note_uses(nest, &uses, outputs, &positions[count]);
    EACH_REVERSE (i, block->stms) {
        Stm *s = block->stms.at[i];
        const Step *step = nest_step(nest, s);
        positions[i] = step->role == ROLE_REPEAT ? 0 : i + 1;
        for (size_t r = 0; step->role == ROLE_REPEAT && r < s->results.len; r++)
            if (last_use(&uses, s->results.at[r]) > positions[i])
                positions[i] = last_use(&uses, s->results.at[r]);
        note_uses(nest, &uses, step->free, &positions[i]);
    }
    return uses;
}

// What cannot be stored between kernels keeps everything in its thread for as long as it lives.
static void pin_within_lifetimes(Nest *nest, const Block *block) {
    LastUses uses = nest_last_uses(nest, block, block->yields);
    size_t until = 0;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        const Step *step = nest_step(nest, s);
        if (step->role == ROLE_SPREAD && i < until)
            pin(nest, s->kind == STM_FINISH ? stm_accumulate(s) : s,
                "a thread's own array, of varying size or accumulating, lives across it");
        for (size_t r = 0; step->role == ROLE_THREAD && r < s->results.len; r++) {
            const Value *v = s->results.at[r];
            if ((v->type.kind == CORE_ACCUMULATOR || !is_regular(nest, v)) &&
                last_use(&uses, v) > until)
                until = last_use(&uses, v);
        }
    }
}

// Spreading pays only if something parallel follows: an array that a thread goes on to update is
// best made by that thread, and an accumulator that only threads emit to needs no atomics.
static void pin_for_threads(Nest *nest, const Block *block) {
    Map shared = {0};
    EACH_REVERSE (i, block->stms) {
        Stm *s = block->stms.at[i];
        const Step *step = nest_step(nest, s);
        if (s->kind == STM_ACCUMULATE && step->role == ROLE_SPREAD &&
            !map_get(&shared, s->results.at[0]))
            pin(nest, s, NULL);
        bool sequential = step->role == ROLE_THREAD && s->kind != STM_UPDATE;
        EACH (k, step->free) {
            Value *v = step->free.at[k];
            if (step->role == ROLE_SPREAD && step->parallel) map_add(nest->arena, &shared, v);
            if (!sequential || !value_is_array(v) || !alias_stm_kills(nest->aliases, s, v))
                continue;
            while (value_def(v, STM_UPDATE) && !value_is_array(v->def->update.value))
                v = v->def->update.array;
            if (role_of(nest, v) == ROLE_SPREAD && is_simple_fill(v->def))
                pin(nest, v->def, "a thread goes on to update its result");
        }
    }
}

static bool takes_epilogue(const Stm *s) {
    return s->kind == STM_PAR && !par_is_map(s) && !s->par.row_count;
}

static Gains classify_block(Nest *nest, Block *block) {
    Gains gains = {0};
    Map open = {0};
    bool spreads = false;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        Step *step = nest_step(nest, s);
        step->role = choose_role(nest, s, step, &open);
        if (step->role == ROLE_HOST) {
            gains.hoists |= s->kind != STM_PRIM && stm_any(s, stm_is_bulky, NULL);
            continue;
        }
        if (step->role == ROLE_SPREAD) {
            spreads = true;
            gains.parallel |= step->parallel;
            open = (Map){0};
        }
        if (step->role == ROLE_THREAD || (step->role == ROLE_SPREAD && takes_epilogue(s)))
            map_add(nest->arena, &open, s);
        if (step->role != ROLE_SPREAD || (s->kind != STM_LOOP && s->kind != STM_IF))
            EACH (r, s->results) mark_varying(nest, s->results.at[r]);
    }
    if (spreads) {
        pin_within_lifetimes(nest, block);
        pin_for_threads(nest, block);
    }
    return gains;
}

Nest nest_analyse(const PlanTraits *t, const Aliases *aliases, Stm *map) {
    Nest nest = {.traits = t, .aliases = aliases, .arena = t->arena};
    Step *step = nest_step(&nest, map);
    size_t taken = widest_rank(step->free), given = widest_rank(map->results);
    nest.data_rank = taken > given ? taken : given;
    do {
        nest.changed = false;
        classify_map(&nest, map, step);
    } while (nest.changed);
    return nest;
}
