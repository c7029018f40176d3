// distribute.c: splits a nest into kernels, following the roles that nest.c gave its statements.
//
//   par i { s = par j { a[i, j] } reduce add;      t = par i { par j { a[i, j] } reduce add }
//           par j { a[i, j] / s } }           =>   par i { s = t[i]; par j { a[i, j] / s } }
//
// A loop or an `if` with uniform control moves outside the levels around it.
#include "backend_gpu/plan/distribute.h"

#include "backend_gpu/plan/versions.h"

// One block's progress: the statements that wait for a kernel, and what later ones need of them.
typedef struct {
    const Block *block;
    LastUses uses;
    Group group;
} Sweep;

// What a block is to give: old values, the host types of their rows, and whether the arrays that
// hold them must be apart from each other, as a par's results are.
typedef struct {
    Values values;
    CoreTypes types;
    bool apart;
} Outputs;

static Values distribute_block(Distributor *d, const Block *block, Outputs outputs);

static CoreType host_type(Distributor *d, const Value *v) {
    return renamed_type(d->b, &d->host, v->type);
}

static CoreType stored_type(Distributor *d, CoreType row) {
    EACH_REVERSE (l, d->levels) row = core_rows_type(d->b->program, d->levels.at[l].width, row);
    return row;
}

static void add_output(Distributor *d, Outputs *outputs, Value *v, CoreType type) {
    PUSH(d->arena, &outputs->values, v);
    PUSH(d->arena, &outputs->types, type);
}

// The values as stored arrays of the current levels, where the caller may kill them.
static Values store_all(Distributor *d, Values values) {
    return distribute_block(d, &(Block){0}, (Outputs){.values = values});
}

static void guard_last(Distributor *d, const Stm *old) {
    builder_last(d->b)->attributes = old->attributes;
    stm_wait_for(d->b, builder_last(d->b), renamed_all(d->b, &d->host, old->guards));
}

// Runs the waiting statements, storing what is needed from `position` on. Returns the `extra`s.
static Values flush(Distributor *d, Sweep *sweep, size_t position, Outputs extra) {
    size_t extra_count = extra.values.len;
    Group group = sweep->group;
    if (!group.stms.len && !extra_count) return (Values){0};
    EACH (i, group.stms) {
        Values results = group.stms.at[i]->results;
        EACH (r, results) {
            if (last_use(&sweep->uses, results.at[r]) > position)
                add_output(d, &extra, results.at[r], host_type(d, results.at[r]));
        }
    }
    Values stored = assemble_group(d, group, extra.values, extra.types);
    for (size_t i = extra_count; i < stored.len; i++)
        home_set(d, extra.values.at[i], stored.at[i], sweep->block);
    sweep->group = (Group){0};
    return values_slice(stored, 0, extra_count);
}

static bool bars_epilogue(const Stm *s, const void *unused) {
    return stm_makes_array(s, unused) || stm_iterates(s, unused) || s->kind == STM_UPDATE ||
           s->kind == STM_ACCUMULATE || stm_is_bulky(s, unused);
}

static void run_in_thread(Distributor *d, Sweep *sweep, size_t position) {
    Stm *s = sweep->block->stms.at[position];
    if (sweep->group.spreads && stm_any(s, bars_epilogue, NULL))
        flush(d, sweep, position, (Outputs){0});
    PUSH(d->arena, &sweep->group.stms, s);
    const char *reason = nest_step(d->nest, s)->reason;
    if (reason && stm_any(s, stm_is_bulky, NULL))
        program_remark(d->b->program, s->span, "plan", "runs within one thread: %s", reason);
}

static void run_on_host(Distributor *d, const Stm *s) {
    build_clone(d->b, &d->host, s);
    bool harmless = s->kind == STM_PRIM || s->kind == STM_TUNABLE || s->kind == STM_LITERAL;
    d->speculates |= !harmless && !stm_is_view(s);
    d->hoisted |= stm_any(s, stm_iterates, NULL);
}

// A view that is alike in every row of a stored array is a view of that array.
static Value *lift_view(Distributor *d, const Stm *s, Values free) {
    if (s->kind != STM_VIEW && s->kind != STM_GUARD) return NULL;
    Builder *b = d->b;
    Value *stored = value_is_array(s->results.at[0]) ? home_here(d, stm_viewed(s)) : NULL;
    if (!stored) return NULL;
    EACH (i, free) {
        if (free.at[i] != stm_viewed(s) && nest_varies(d->nest, free.at[i])) return NULL;
    }
    Values guards = renamed_all(b, &d->host, s->guards);
    if (s->kind == STM_GUARD) return build_guard(b, stored, guards);
    size_t depth = d->levels.len;
    View view = view_of_row(b, depth, (Values){0});
    Values offsets = renamed_all(b, &d->host, s->view.view.offsets);
    PUSH_ALL(b->arena, &view.offsets, offsets);
    EACH (i, s->view.view.steps) {
        ViewStep step = s->view.view.steps.at[i];
        PUSH(b->arena, &view.steps, (ViewStep){step.axis + depth, renamed(&d->host, step.stride)});
    }
    CoreType type = stored_type(d, host_type(d, s->results.at[0]));
    return build_guarded(b, build_view(b, stored, view, (Values){type.dims, type.rank, 0}), guards);
}

static void repeat_later(Distributor *d, const Block *block, Stm *s) {
    Value *lifted = lift_view(d, s, nest_step(d->nest, s)->free);
    EACH (r, s->results) home_set(d, s->results.at[r], lifted, block);
}

// The host's values for a list that crosses control flow: stored arrays where the model varies.
static Values cross(Distributor *d, const Block *block, Values values, Values models) {
    Outputs outputs = {0};
    EACH (i, values) {
        if (nest_varies(d->nest, models.at[i])) PUSH(d->arena, &outputs.values, values.at[i]);
    }
    Values stored = distribute_block(d, block, outputs);
    Values crossed = renamed_all(d->b, &d->host, values);
    size_t next = 0;
    EACH (i, crossed) {
        if (nest_varies(d->nest, models.at[i])) crossed.at[i] = stored.at[next++];
    }
    return crossed;
}

static void settle(Distributor *d, const Block *block, Values old, Values host) {
    EACH (i, old) {
        if (nest_varies(d->nest, old.at[i]))
            home_set(d, old.at[i], host.at[i], block);
        else
            map_put(d->arena, &d->host, old.at[i], host.at[i]);
    }
}

static void open_loop_body(Distributor *d, Values old) {
    Builder *b = d->b;
    Values params = values_copy(b->arena, old);
    for (int arrays = 0; arrays < 2; arrays++)
        EACH (i, old) {
            bool varies = nest_varies(d->nest, old.at[i]);
            if ((varies || value_is_array(old.at[i])) != arrays) continue;
            CoreType type = host_type(d, old.at[i]);
            params.at[i] =
                core_value(b->program, varies ? stored_type(d, type) : type, old.at[i]->name);
            settle(d, NULL, VALUES(old.at[i]), VALUES(params.at[i]));
        }
    build_open(b)->params = params;
}

static Values distribute_loop(Distributor *d, const Stm *loop) {
    const Block *old = loop->loop.body;
    Values initial = cross(d, &(Block){0}, loop->loop.initial, old->params);
    open_loop_body(d, old->params);
    Block *body = build_close(d->b, cross(d, old, old->yields, old->params));
    Value *count = renamed(&d->host, loop->loop.count);
    Values results = build_loop(d->b, initial, count, loop->loop.condition, body);
    guard_last(d, loop);
    d->speculates = true;
    program_remark(d->b->program, loop->span, "plan", "runs on the host, around its kernels");
    return results;
}

static Values distribute_if(Distributor *d, const Stm *s) {
    Block *arms[2];
    for (size_t a = 0; a < 2; a++) {
        build_open(d->b);
        arms[a] =
            build_close(d->b, cross(d, s->branch.arms[a], s->branch.arms[a]->yields, s->results));
    }
    Values results = build_if(d->b, renamed(&d->host, s->branch.condition), arms[0], arms[1]);
    guard_last(d, s);
    return results;
}

static Value *distribute_accumulate(Distributor *d, const Stm *s) {
    Values arrays = store_all(d, s->accumulate.arrays);
    Combiner combiner = clone_combiner(d->b, &d->host, s->accumulate.combiner);
    Value *accumulator = build_accumulate(d->b, arrays, combiner, s->accumulate.distinct);
    guard_last(d, s);
    return accumulator;
}

// Joins the levels' dimensions too, then parts them again.
static Value *distribute_flatten(Distributor *d, const Stm *s) {
    Builder *b = d->b;
    Value *array = store_all(d, VALUES(s->operand)).at[0];
    Value *inner = host_type(d, s->results.at[0]).dims[0];
    for (size_t l = 0; l <= d->levels.len; l++) array = build_flatten(b, array);
    EACH_REVERSE (l, d->levels) {
        Value *rows = core_i64(b->program, 1);
        for (size_t k = 0; k <= l; k++) rows = build_binary(b, OP_MUL, rows, d->levels.at[k].width);
        array = build_unflatten(b, array, rows, inner);
        inner = d->levels.at[l].width;
    }
    return build_guard(b, array, renamed_all(b, &d->host, s->guards));
}

static Value *distribute_copy(Distributor *d, const Stm *s) {
    Value *stored = home_here(d, s->operand);
    Value *copy =
        stored ? build_copy(d->b, stored) : assemble_copy(d, s->operand, host_type(d, s->operand));
    stm_wait_for(d->b, builder_last(d->b), renamed_all(d->b, &d->host, s->guards));
    return copy;
}

static Value *distribute_single(Distributor *d, const Stm *s) {
    switch (s->kind) {
    case STM_ACCUMULATE: return distribute_accumulate(d, s);
    case STM_COPY: return distribute_copy(d, s);
    case STM_FLATTEN: return distribute_flatten(d, s);
    case STM_UPDATE: return assemble_update(d, s, store_all(d, VALUES(s->update.array)).at[0]);
    default: break;
    }
    Value *blank = build_blank(d->b, stored_type(d, host_type(d, s->results.at[0])));
    EACH (i, s->guards) {
        if (!nest_varies(d->nest, s->guards.at[i]))
            build_guarded(d->b, blank, VALUES(renamed(&d->host, s->guards.at[i])));
    }
    return blank;
}

static Values distribute_stm(Distributor *d, Stm *s) {
    switch (s->kind) {
    case STM_PAR: return distribute_map(d, s);
    case STM_LOOP:
        build_open(d->b);
        return versions_of_inner_loop(d, s, build_close(d->b, distribute_loop(d, s)));
    case STM_IF: return distribute_if(d, s);
    case STM_FINISH: return build_finish(d->b, home_here(d, s->operand));
    default: return values_copy(d->arena, VALUES(distribute_single(d, s)));
    }
}

static void spread(Distributor *d, Sweep *sweep, size_t position) {
    Stm *s = sweep->block->stms.at[position];
    if (s->kind != STM_BLANK) flush(d, sweep, position, (Outputs){0});
    if (s->kind != STM_PAR || nest_step(d->nest, s)->splits) {
        settle(d, sweep->block, s->results, distribute_stm(d, s));
        return;
    }
    if (nest_step(d->nest, s)->whole)
        program_remark(d->b->program, s->span, "plan",
                       "its body runs within one thread: spreading it would store too much");
    sweep->group.spreads = true;
    PUSH(d->arena, &sweep->group.stms, s);
    if (s->par.row_count || par_is_map(s)) flush(d, sweep, position + 1, (Outputs){0});
}

// The stored array that can serve as output `i` as it is, or NULL. Stored scalars are arrays where
// the old code had none, so they are never shared between two values that cross control flow.
static Value *ready_output(Distributor *d, const Block *block, Outputs outputs, size_t i) {
    Value *v = outputs.values.at[i], *stored = home_here(d, v);
    if (!stored) return NULL;
    if (!value_is_array(v) && ((const Home *)map_get(&d->homes, v))->block != block) return NULL;
    for (size_t k = 0; k < i; k++) {
        Value *other = outputs.values.at[k];
        if (value_is_array(v) ? outputs.apart && value_is_array(other) && home_here(d, other) &&
                                    alias_overlap(d->nest->aliases, v, other)
                              : other == v)
            return NULL;
    }
    return stored;
}

// The last kernel of a block also yields the outputs that a thread has at hand. Large arrays from
// elsewhere are copied afterwards, by kernels of their own.
static Values finish_block(Distributor *d, Sweep *sweep, Outputs outputs) {
    size_t count = outputs.values.len, end = sweep->block->stms.len;
    size_t *positions = NEW_ARRAY(d->arena, size_t, count); // Of the direct outputs.
    bool has_arrays = false;
    EACH (i, outputs.values) has_arrays |= value_is_array(outputs.values.at[i]);
    if (sweep->group.spreads && has_arrays) flush(d, sweep, end, (Outputs){0});
    Values results = {NEW_ARRAY(d->arena, Value *, count), count, count}, later = {0};
    Outputs direct = {0};
    EACH (i, outputs.values) {
        Value *v = outputs.values.at[i];
        results.at[i] = ready_output(d, sweep->block, outputs, i);
        if (results.at[i]) continue;
        CoreType type = outputs.types.at[i];
        if (!shape_is_small((Values){type.dims, type.rank, 0}) &&
            (home_here(d, v) || !nest_is_threads_own(d->nest, v))) {
            PUSH(d->arena, &later, v);
            continue;
        }
        positions[direct.values.len] = i;
        add_output(d, &direct, v, type);
    }
    sweep->uses = nest_last_uses(d->nest, sweep->block, later);
    Values yielded = flush(d, sweep, end, direct);
    EACH (i, yielded) results.at[positions[i]] = yielded.at[i];
    EACH (i, results) {
        if (!results.at[i])
            results.at[i] = assemble_copy(d, outputs.values.at[i], outputs.types.at[i]);
    }
    return results;
}

// Without types, the outputs have their own.
static Values distribute_block(Distributor *d, const Block *block, Outputs outputs) {
    Sweep sweep = {.block = block, .uses = nest_last_uses(d->nest, block, outputs.values)};
    Span outer = d->b->span;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        d->b->span = s->span;
        switch (nest_step(d->nest, s)->role) {
        case ROLE_HOST: run_on_host(d, s); break;
        case ROLE_REPEAT: repeat_later(d, block, s); break;
        case ROLE_THREAD: run_in_thread(d, &sweep, i); break;
        case ROLE_SPREAD: spread(d, &sweep, i); break;
        }
    }
    d->b->span = outer;
    for (size_t i = outputs.types.len; i < outputs.values.len; i++)
        PUSH(d->arena, &outputs.types, host_type(d, outputs.values.at[i]));
    return finish_block(d, &sweep, outputs);
}

static bool has_dims(const Value *v, CoreType type) {
    for (size_t axis = 0; axis < type.rank; axis++)
        if (v->type.dims[axis] != type.dims[axis]) return false;
    return true;
}

// With no index, the map would do none of its uniform work, and its rows would have just the shape
// that it declares.
static Values unless_empty(Distributor *d, Value *width, Block *work, CoreTypes types) {
    Builder *b = d->b;
    Values blanks = {0};
    build_open(b);
    EACH (i, types) PUSH(d->arena, &blanks, build_blank(b, types.at[i]));
    Block *nothing = build_close(b, blanks);
    return build_if(b, build_binary(b, OP_LT, core_i64(b->program, 0), width), work, nothing);
}

static bool is_result_dim(const Stm *map, const Value *size) {
    EACH (i, map->results)
        for (size_t d = 0; d < map->results.at[i]->type.rank; d++)
            if (map->results.at[i]->type.dims[d] == size) return true;
    return false;
}

// Range analysis may have dropped the clamp of a size such as `n - 1`, since the map has an index.
static bool may_have_negative_width(Distributor *d, const Stm *map) {
    EACH (i, map->par.body->stms) {
        Stm *s = map->par.body->stms.at[i];
        if (s->kind != STM_PAR || nest_step(d->nest, s)->role != ROLE_SPREAD) continue;
        Value *width = s->par.width;
        if ((value_prim(width, OP_SUB) || value_prim(width, OP_ADD)) && !is_result_dim(map, width))
            return true;
    }
    return false;
}

Values distribute_map(Distributor *d, Stm *map) {
    Builder *b = d->b;
    Value *width = renamed(&d->host, map->par.width);
    Outputs outputs = {.values = map->par.body->yields, .apart = true};
    CoreTypes types = {0};
    EACH (i, map->results) {
        CoreType type = host_type(d, map->results.at[i]);
        PUSH(d->arena, &outputs.types, core_row_type(type, 1));
        PUSH(d->arena, &types, stored_type(d, type));
    }
    bool outer_speculates = d->speculates, outer_whole = d->kept_whole;
    d->kept_whole = map_keeps_rows_whole(d, map);
    d->speculates = may_have_negative_width(d, map);
    PUSH(d->arena, &d->levels, (NestLevel){par_index(map), width, map->guards, map->span});
    build_open(b);
    Block *work = build_close(b, distribute_block(d, map->par.body, outputs));
    d->levels.len--;
    d->kept_whole = outer_whole;
    EACH (i, types) d->speculates |= !has_dims(work->yields.at[i], types.at[i]);
    bool may_skip = d->speculates && (!width->is_constant || value_is_int(width, 0));
    d->speculates |= outer_speculates;
    if (may_skip) {
        build_open(b);
        work = build_close(b, unless_empty(d, width, work, types));
    }
    return versions_of(d, map, work);
}
