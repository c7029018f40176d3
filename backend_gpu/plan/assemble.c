// assemble.c: builds one kernel of a distributed nest: its levels, the prologues that bring in what
// it needs, and the statements, copy or update that it runs.
#include "backend_gpu/plan/distribute.h"

void home_set(Distributor *d, const Value *v, Value *stored, const Block *block) {
    Home *home = NEW(d->arena, Home);
    *home = (Home){stored, d->levels.len, block};
    map_put(d->arena, &d->homes, v, home);
    if (stored && !stored->name) stored->name = v->name;
}

Value *home_here(const Distributor *d, const Value *v) {
    const Home *home = map_get(&d->homes, v);
    return home && home->depth == d->levels.len ? home->stored : NULL;
}

static void use_all(Distributor *d, Kernel *k, Values values) {
    EACH (i, values) assemble_use(d, k, values.at[i]);
}

Value *assemble_use(Distributor *d, Kernel *k, Value *v) {
    if (v->is_constant || map_get(&k->renaming, v)) return renamed(&k->renaming, v);
    const Home *home = map_get(&d->homes, v);
    if (home && !home->stored) {
        use_all(d, k, nest_step(d->nest, v->def)->free);
        build_clone(d->b, &k->renaming, v->def);
        return renamed(&k->renaming, v);
    }
    Value *here = home ? home->stored : renamed(&d->host, v);
    if (home && v->type.kind == CORE_ACCUMULATOR) {
        map_put(d->arena, &k->accumulators, here, home);
    } else if (home) {
        here = build_row(d->b, here, values_slice(k->indices, 0, home->depth));
        here->name = v->name;
    }
    map_put(d->arena, &k->renaming, v, here);
    return here;
}

// Brings in whatever `needs` depend on that does not vary with any level not yet opened.
static void fill_prologue(Distributor *d, Kernel *k, Values needs, Map *seen) {
    EACH (i, needs) {
        Value *v = needs.at[i];
        const Home *home = map_get(&d->homes, v);
        if (!home || !map_add(d->arena, seen, v)) continue;
        if (home->depth <= k->indices.len)
            assemble_use(d, k, v);
        else if (!home->stored)
            fill_prologue(d, k, nest_step(d->nest, v->def)->free, seen);
    }
}

Kernel assemble_open(Distributor *d, Values needs) {
    Kernel k = {0};
    needs = values_copy(d->arena, needs);
    EACH (l, d->levels) PUSH_ALL(d->arena, &needs, d->levels.at[l].guards);
    EACH (l, d->levels) {
        const NestLevel *level = &d->levels.at[l];
        fill_prologue(d, &k, needs, &(Map){0});
        use_all(d, &k, level->guards);
        PUSH(d->arena, &k.guards, renamed_all(d->b, &k.renaming, level->guards));
        Value *index = build_open_par(d->b);
        PUSH(d->arena, &k.indices, index);
        if (!level->index) continue;
        index->name = level->index->name;
        map_put(d->arena, &k.renaming, level->index, index);
    }
    return k;
}

typedef struct {
    Arena *arena;
    const Kernel *kernel;
} Prefixing;

// An emit to a stored accumulator goes to this thread's row of it.
static void prefix_emit(Visitor *v, Stm *s) {
    const Prefixing *p = v->data;
    const Home *home =
        s->kind == STM_EMIT ? map_get(&p->kernel->accumulators, s->emit.accumulator) : NULL;
    if (!home) return;
    Values indices = values_copy(p->arena, values_slice(p->kernel->indices, 0, home->depth));
    PUSH_ALL(p->arena, &indices, s->emit.indices);
    s->emit.indices = indices;
}

Values assemble_close(Distributor *d, Kernel *k, Values yields, CoreTypes types) {
    Builder *b = d->b;
    Visitor v = {.block = block_visit, .stm = prefix_emit, .data = &(Prefixing){b->arena, k}};
    if (k->accumulators.len) block_visit(&v, b->block);
    EACH_REVERSE (l, d->levels) {
        yields = build_par(b, d->levels.at[l].width, build_close(b, yields), types, (Combiners){0});
        Stm *par = builder_last(b);
        par->par.level = LEVEL_GRID;
        par->span = d->levels.at[l].span;
        stm_wait_for(b, par, k->guards.at[l]);
        types = (CoreTypes){0};
        EACH (i, yields) PUSH(d->arena, &types, yields.at[i]->type);
    }
    return yields;
}

static bool meets(Roots roots, const Map *killed) {
    EACH (i, roots) {
        if (map_get_int(killed, roots.at[i])) return true;
    }
    return false;
}

// A kernel kills nothing from outside, so a thread first takes the rows that it will update.
static void take_killed_rows(Distributor *d, Kernel *k, Group group, Values needs) {
    const Aliases *aliases = d->nest->aliases;
    Map killed = {0}, taken = {0};
    EACH (i, group.stms) {
        Roots roots = alias_kills(aliases, group.stms.at[i]);
        EACH (r, roots) map_put_int(d->arena, &killed, roots.at[r], d);
    }
    for (size_t i = 0; killed.len && i < needs.len; i++) {
        Value *v = needs.at[i];
        if (!value_is_array(v) || !meets(alias_roots(aliases, v), &killed)) continue;
        const Home *home = map_get(&d->homes, v);
        for (; home && !home->stored; home = map_get(&d->homes, v)) v = stm_viewed(v->def);
        if (!home || !map_add(d->arena, &taken, v)) continue;
        map_put(d->arena, &k->renaming, v, build_in_place(d->b, assemble_use(d, k, v)));
    }
}

Values assemble_group(Distributor *d, Group group, Values outputs, CoreTypes types) {
    Values needs = values_copy(d->arena, outputs);
    EACH (i, group.stms) {
        Values free = nest_step(d->nest, group.stms.at[i])->free;
        PUSH_ALL(d->arena, &needs, free);
    }
    Kernel k = assemble_open(d, needs);
    take_killed_rows(d, &k, group, needs);
    EACH (i, group.stms) {
        use_all(d, &k, nest_step(d->nest, group.stms.at[i])->free);
        build_clone(d->b, &k.renaming, group.stms.at[i]);
        if (group.spreads && i == 0) builder_last(d->b)->par.level = LEVEL_GRID;
    }
    use_all(d, &k, outputs);
    return assemble_close(d, &k, renamed_all(d->b, &k.renaming, outputs), types);
}

static void add_levels(Distributor *d, CoreType type) {
    for (size_t axis = 0; axis < type.rank; axis++)
        PUSH(d->arena, &d->levels, (NestLevel){.width = type.dims[axis], .span = d->b->span});
}

Value *assemble_copy(Distributor *d, Value *array, CoreType type) {
    size_t depth = d->levels.len;
    add_levels(d, type);
    Kernel k = assemble_open(d, VALUES(array));
    Value *source = assemble_use(d, &k, array);
    Value *element = build_index(d->b, source, values_slice(k.indices, depth, type.rank));
    Value *copy = assemble_close(d, &k, VALUES(element), (CoreTypes){&element->type, 1, 0}).at[0];
    d->levels.len = depth;
    return copy;
}

Value *assemble_update(Distributor *d, const Stm *update, Value *stored) {
    Builder *b = d->b;
    size_t depth = d->levels.len;
    const View *view = &update->update.view;
    Values needs = values_copy(d->arena, view->offsets);
    PUSH(d->arena, &needs, update->update.value);
    PUSH_ALL(d->arena, &needs, update->guards);
    EACH (i, view->steps) PUSH(d->arena, &needs, view->steps.at[i].stride);

    Value *accumulator = build_accumulate(b, VALUES(stored), (Combiner){0}, false);
    add_levels(d, renamed_type(b, &d->host, update->update.value->type));

    Kernel k = assemble_open(d, needs);
    use_all(d, &k, needs);
    Values place = values_copy(d->arena, values_slice(k.indices, 0, depth));
    Values offsets = renamed_all(b, &k.renaming, view->offsets);
    Values within = values_slice(k.indices, depth, view->steps.len);
    EACH (i, view->steps) {
        ViewStep step = view->steps.at[i];
        Value *distance = build_binary(b, OP_MUL, within.at[i], renamed(&k.renaming, step.stride));
        offsets.at[step.axis] = build_binary(b, OP_ADD, offsets.at[step.axis], distance);
    }
    PUSH_ALL(d->arena, &place, offsets);
    Value *element = build_index(b, renamed(&k.renaming, update->update.value), within);
    build_emit(b, accumulator, place, VALUES(element));
    stm_wait_for(b, builder_last(b), renamed_all(b, &k.renaming, update->guards));
    assemble_close(d, &k, (Values){0}, (CoreTypes){0});
    d->levels.len = depth;
    return build_finish(b, accumulator).at[0];
}
