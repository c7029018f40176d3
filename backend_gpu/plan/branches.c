// branches.c: moves an `if` inside the maps that its arms yield. A condition that varies within a
// nest would keep both arms in one thread; this way the map around it can be spread.
//
//   if c { par j < m { f j } } else { row }   =>   par j < m { if c { f j } else { row[j] } }
#include "backend_gpu/plan/steps.h"

typedef struct {
    const PlanTraits *traits;
    Map replaced, outside;
    bool changed;
} Sinking;

// The arm is cheap enough to run for each element, but for maps that only it yields.
static bool is_elementwise(Arena *arena, Block *arm, bool *has_map) {
    size_t cost = 0;
    Map rows = {0};
    EACH (i, arm->stms) {
        Stm *s = arm->stms.at[i];
        Values free = stm_free_values(arena, s);
        EACH (k, free) {
            if (map_get(&rows, free.at[k])) return false;
        }
        if (s->kind == STM_PAR && par_is_map(s) && !s->attributes && !stm_contains(s, STM_EMIT)) {
            EACH (r, s->results) map_add(arena, &rows, s->results.at[r]);
            *has_map = true;
        } else if (stm_repeat_cost(s) > MOST_REPEATED_COST - cost) {
            return false;
        } else {
            cost += stm_repeat_cost(s);
        }
    }
    return true;
}

static bool is_yielded(const Block *block, const Value *v) {
    EACH (i, block->yields) {
        if (block->yields.at[i] == v) return true;
    }
    return false;
}

// Without a map in it, the `if` only chooses between arrays, which is free unless they are copied.
static bool can_sink(const Sinking *sinking, const Block *around, const Stm *s) {
    if (!s->results.len || map_get(&sinking->outside, s->branch.condition)) return false;
    bool copied = true, has_map = false;
    EACH (r, s->results) {
        const Value *result = s->results.at[r];
        if (value_is_small(result) || result->type.dims[0] != s->results.at[0]->type.dims[0])
            return false;
        Values dims = value_dims(result);
        EACH (d, dims) {
            if (!dims.at[d]->is_constant && !map_get(&sinking->outside, dims.at[d])) return false;
        }
        copied &= is_yielded(around, result);
    }
    Arena *arena = sinking->traits->arena;
    return is_elementwise(arena, s->branch.arms[0], &has_map) &&
           is_elementwise(arena, s->branch.arms[1], &has_map) && (has_map || copied);
}

static Block *arm_at(Builder *b, const Block *arm, Value *index) {
    Map renaming = {0}, rows = {0};
    build_open(b);
    EACH (i, arm->stms) {
        const Stm *s = arm->stms.at[i];
        if (s->kind != STM_PAR) {
            build_clone(b, &renaming, s);
            continue;
        }
        Values guards = renamed_all(b, &renaming, s->guards);
        Value *place = build_guard(b, index, guards);
        Values yields = build_inline(b, &renaming, s->par.body, VALUES(place));
        EACH (r, yields) yields.at[r] = build_guard(b, yields.at[r], guards);
        rename_all(b, &rows, s->results, yields);
    }
    Values yields = values_copy(builder_scratch(b), arm->yields);
    EACH (r, yields) {
        Value *row = map_get(&rows, yields.at[r]);
        yields.at[r] = row ? row : build_row(b, renamed(&renaming, yields.at[r]), VALUES(index));
    }
    return build_close(b, yields);
}

static void sink_branch(Builder *b, Stm *s, void *data) {
    Sinking *sinking = data;
    if (s->kind == STM_PAR && par_is_map(s) && !s->attributes) {
        rewrite_inside(b, s, sink_branch, data);
        return;
    }
    if (s->kind != STM_IF) {
        build_append(b, s);
        return;
    }
    // Inner branches go first. Their results are replaced only after the sweep, so this one waits.
    size_t replaced = sinking->replaced.len;
    rewrite_inside(b, s, sink_branch, data);
    if (sinking->replaced.len != replaced || !can_sink(sinking, b->block, s)) return;
    b->block->stms.len--;
    Value *index = build_open_par(b);
    Block *then = arm_at(b, s->branch.arms[0], index);
    Block *otherwise = arm_at(b, s->branch.arms[1], index);
    Values rows = build_if(b, s->branch.condition, then, otherwise);
    CoreTypes types = {0};
    EACH (r, s->results) PUSH(builder_scratch(b), &types, core_row_type(s->results.at[r]->type, 1));
    Value *width = s->results.at[0]->type.dims[0];
    Values arrays = build_par(b, width, build_close(b, rows), types, (Combiners){0});
    stm_wait_for(b, builder_last(b), s->guards);
    rename_all(b, &sinking->replaced, s->results, arrays);
    sinking->changed = true;
}

static bool is_array_branch(const Stm *s, const void *unused) {
    return s->kind == STM_IF && stm_makes_array(s, unused);
}

static void find_nests(Builder *b, Stm *s, void *data) {
    Sinking *sinking = data;
    if (stm_has_host_blocks(sinking->traits, s)) {
        rewrite_inside(b, s, find_nests, data);
    } else if (stm_is_unplanned(s) && stm_any(s, is_array_branch, NULL)) {
        sinking->outside = values_set(builder_scratch(b), stm_free_values(builder_scratch(b), s));
        sink_branch(b, s, data);
    } else {
        build_append(b, s);
    }
}

bool plan_branches(Program *p, const PlanTraits *t) {
    Sinking sinking = {.traits = t};
    rewrite_program(p, find_nests, &sinking, &sinking.replaced);
    return sinking.changed;
}
