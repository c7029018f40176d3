// residence.c: keeps resident values off the host. Each kernel that uses one repeats the read and
// the arithmetic that made it:
//
//   s = total[0]; m = s / n; par i { xs[i] - m }   =>   par i { s = total[0]; m = s / n; xs[i] - m
//   }
//
// Where that cannot be done, a kernel of one thread stores the value in a cell, an array of one
// element: to cross a loop or an `if`, before its array is killed, or when it costs too much.
// The statements that the host no longer needs are left for dead code removal.
#include <stdlib.h>

#include "backend_gpu/plan/distribute.h"
#include "backend_gpu/plan/residents.h"
#include "compiler/opt/opt.h"

// How a kernel computes the results of a resident statement.
typedef struct {
    const Stm *stm;
    Values free;
    size_t order, cost;
} Recipe;

typedef struct {
    const PlanTraits *traits;
    const Aliases *aliases;
    Arena *arena;
    Residents residents;
    Map recipes; // From values.
    Map replaced;
    Stms reads;     // Resident statements, in scope, that read an array that is not a cell.
    Values shadows; // The values whose recipe is a cell that only the current blocks see.
    VEC(const Recipe *) shadowed;
    Stms updates; // Of single elements, waiting to share one kernel.
    size_t order;
} Residence;

static void keep_stm(Builder *b, Residence *r, Stm *s);

static const Recipe *recipe_of(const Residence *r, const Value *v) {
    return map_get(&r->recipes, v);
}

static bool any_resident(const Residence *r, Values values) {
    EACH (i, values) {
        if (recipe_of(r, values.at[i])) return true;
    }
    return false;
}

static const Recipe *add_recipe(Residence *r, const Stm *s, Values free) {
    Recipe *recipe = NEW(r->arena, Recipe);
    *recipe = (Recipe){s, free, ++r->order, stm_repeat_cost(s)};
    EACH (i, free) {
        const Recipe *operand = recipe_of(r, free.at[i]);
        if (operand) recipe->cost += operand->cost;
    }
    if (recipe->cost > MOST_REPEATED_COST) recipe->cost = MOST_REPEATED_COST + 1;
    EACH (i, s->results) map_put(r->arena, &r->recipes, s->results.at[i], recipe);
    return recipe;
}

// From here on, kernels find `v` in the cell. Returns the host's read of it.
static Value *use_cell(Builder *b, Residence *r, const Value *v, Value *cell) {
    Value *read = build_index(b, cell, VALUES(core_i64(b->program, 0)));
    read->name = v->name;
    if (!cell->name) cell->name = v->name;
    Recipe *recipe = NEW(r->arena, Recipe);
    *recipe = (Recipe){.stm = read->def, .cost = stm_repeat_cost(read->def)};
    map_put(r->arena, &r->recipes, v, recipe);
    return read;
}

typedef struct {
    const Recipe *recipe;
    const Value *value;
} Ingredient;

// Reads of cells, whose order is 0, depend on nothing.
static int compare_ingredients(const void *x, const void *y) {
    const Ingredient *one = x, *other = y;
    if (one->recipe->order != other->recipe->order)
        return one->recipe->order < other->recipe->order ? -1 : 1;
    return (one->value->id > other->value->id) - (one->value->id < other->value->id);
}

// Appends the recipes of these values, and of what those use.
static void repeat_recipes(Builder *b, const Residence *r, Values wanted, Map *renaming) {
    VEC(Ingredient) list = {0};
    Map seen = {0};
    for (wanted = values_copy(r->arena, wanted); wanted.len;) {
        const Value *v = wanted.at[--wanted.len];
        const Recipe *recipe = recipe_of(r, v);
        if (!recipe || !map_add(r->arena, &seen, v)) continue;
        PUSH(r->arena, &list, (Ingredient){recipe, v});
        PUSH_ALL(r->arena, &wanted, recipe->free);
    }
    if (list.len) qsort(list.at, list.len, sizeof *list.at, compare_ingredients);
    EACH (i, list) {
        const Recipe *recipe = list.at[i].recipe;
        if (map_add(r->arena, &seen, recipe)) build_clone(b, renaming, recipe->stm);
        if (!recipe->order)
            map_put(r->arena, renaming, list.at[i].value,
                    renamed(renaming, recipe->stm->results.at[0]));
    }
}

static Values close_one_thread(Builder *b, Values yields) {
    Values stored = build_map(b, core_i64(b->program, 1), build_close(b, yields));
    builder_last(b)->par.level = LEVEL_GRID;
    return stored;
}

// A kernel of one thread that runs `s`, if there is one, and stores the values.
static Values run_once(Builder *b, const Residence *r, const Stm *s, Values free, Values values) {
    Map renaming = {0};
    build_open_par(b);
    repeat_recipes(b, r, free, &renaming);
    if (s) build_clone(b, &renaming, s);
    return close_one_thread(b, renamed_all(b, &renaming, values));
}

// The cell that a recipe reads and nothing kills, or NULL.
static Value *cell_read_by(const Residence *r, const Recipe *recipe) {
    if (!recipe || recipe->stm->kind != STM_INDEX || recipe->stm->guards.len) return NULL;
    Value *array = recipe->stm->index.array;
    if (!recipe->order) return array;
    bool is_total = array->type.rank == 1 && array->def && stm_is_grid(array->def) &&
                    value_is_int(array->type.dims[0], 1) && par_next_level(array->def);
    return is_total && !alias_is_killed(r->aliases, array) ? array : NULL;
}

static Values cells_of(Builder *b, const Residence *r, Values values) {
    Values cells = values_copy(r->arena, values), missing = {0};
    EACH (i, values) {
        cells.at[i] = cell_read_by(r, recipe_of(r, values.at[i]));
        if (!cells.at[i]) PUSH(r->arena, &missing, values.at[i]);
    }
    if (!missing.len) return cells;
    Value **stored = run_once(b, r, NULL, missing, missing).at;
    EACH (i, cells) {
        if (!cells.at[i]) cells.at[i] = *stored++;
    }
    return cells;
}

static void store_until_block_ends(Builder *b, Residence *r, Values values) {
    Values cells = values.len ? run_once(b, r, NULL, values, values) : values;
    EACH (i, values) {
        PUSH(r->arena, &r->shadows, values.at[i]);
        PUSH(r->arena, &r->shadowed, recipe_of(r, values.at[i]));
        use_cell(b, r, values.at[i], cells.at[i]);
    }
}

static void rename_use(Visitor *v, Value **slot) { *slot = renamed(v->data, *slot); }

// Gives a kernel, which is not yet appended, its own copies of the resident values that it uses.
static void sink_into(Builder *b, Residence *r, Stm *kernel, Values free) {
    if (!any_resident(r, free)) return;
    Values costly = {0};
    EACH (i, free) {
        const Recipe *recipe = recipe_of(r, free.at[i]);
        if (recipe && recipe->cost > MOST_REPEATED_COST && free.at[i]->type.kind == CORE_SCALAR)
            PUSH(r->arena, &costly, free.at[i]);
    }
    store_until_block_ends(b, r, costly);
    Map renaming = {0};
    build_open(b);
    repeat_recipes(b, r, free, &renaming);
    Stms stms = build_close(b, (Values){0})->stms;
    Block *body = kernel->par.body;
    block_visit(&(Visitor){.use = rename_use, .block = block_visit, .data = &renaming}, body);
    PUSH_ALL(b->arena, &stms, body->stms);
    body->stms = stms;
}

static bool updates_in_place(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_COPY && s->attributes & ATTR_IN_PLACE;
}

static bool reads_what_dies(const Residence *r, const Stm *read, const Stm *killer) {
    const HostStm *host = map_get(&r->residents.stms, read);
    EACH (i, host->free) {
        Value *v = host->free.at[i];
        if (value_is_array(v) && alias_stm_kills(r->aliases, killer, v)) return true;
    }
    return false;
}

// Stores the resident reads that `s` would spoil. Those that nothing uses later die again.
static void save_reads(Builder *b, Residence *r, const Stm *s) {
    if (!r->reads.len) return;
    bool spoils_all = stm_any(s, updates_in_place, NULL);
    if (!spoils_all && !alias_kills(r->aliases, s).len) return;
    Values saved = {0};
    EACH (i, r->reads) {
        Stm *read = r->reads.at[i];
        if (!read || (!spoils_all && !reads_what_dies(r, read, s))) continue;
        PUSH_ALL(r->arena, &saved, read->results);
        r->reads.at[i] = NULL;
    }
    while (r->reads.len && !LAST(r->reads)) r->reads.len--;
    Values cells = saved.len ? run_once(b, r, NULL, saved, saved) : saved;
    EACH (i, saved) use_cell(b, r, saved.at[i], cells.at[i]);
}

static bool is_carried(const Residence *r, const Value *result) {
    return map_get(&r->residents.carried, result) != NULL;
}

// Replaces the values that are at the positions of carried results by cells.
static void carry_in_cells(Builder *b, const Residence *r, const Stm *s, Values values) {
    Values carried = {0};
    EACH (i, s->results) {
        if (is_carried(r, s->results.at[i])) PUSH(r->arena, &carried, values.at[i]);
    }
    Value **cells = cells_of(b, r, carried).at;
    EACH (i, s->results) {
        if (is_carried(r, s->results.at[i])) values.at[i] = *cells++;
    }
}

// Puts a cell in the place of a parameter or a result.
static void define_as_cell(Builder *b, Residence *r, Value **definition) {
    Value *v = *definition, *one = core_i64(b->program, 1);
    Value *cell = core_value(b->program, core_array_type(v->type.elem, 1, &one), v->name);
    cell->def = v->def;
    *definition = cell;
    map_put(r->arena, &r->replaced, v, use_cell(b, r, v, cell));
    if (!map_get(&r->residents.resident, v)) map_put(r->arena, &r->recipes, v, NULL);
}

// One thread makes all the waiting updates, each to an array that none of the others touches.
static void flush_updates(Builder *b, Residence *r) {
    Stms updates = r->updates;
    if (!updates.len) return;
    r->updates = (Stms){0};
    Values accumulators = {0}, free = {0};
    EACH (i, updates) {
        const HostStm *host = map_get(&r->residents.stms, updates.at[i]);
        Value *array = updates.at[i]->update.array;
        Value *accumulator = build_accumulate(b, VALUES(array), (Combiner){0}, true);
        PUSH(r->arena, &accumulators, accumulator);
        PUSH_ALL(r->arena, &free, host->free);
    }
    Map renaming = {0};
    build_open_par(b);
    repeat_recipes(b, r, free, &renaming);
    EACH (i, updates) {
        const Stm *s = updates.at[i];
        build_emit(b, accumulators.at[i], renamed_all(b, &renaming, s->update.view.offsets),
                   VALUES(renamed(&renaming, s->update.value)));
        stm_wait_for(b, builder_last(b), renamed_all(b, &renaming, s->guards));
    }
    close_one_thread(b, (Values){0});
    EACH (i, updates)
        rename_all(b, &r->replaced, updates.at[i]->results, build_finish(b, accumulators.at[i]));
}

// Scalar work can go ahead of the waiting updates, and so can other updates of elements.
static bool can_overtake(const Residence *r, const Stm *s, const HostStm *host) {
    enum { MOST_WAITING = 16 };
    bool is_scalar_update = s->kind == STM_UPDATE && !value_is_array(s->update.value);
    if ((host->use != HOST_GLUE && !is_scalar_update) || r->updates.len >= MOST_WAITING)
        return false;
    EACH (i, host->free) {
        EACH (k, r->updates) {
            if (host->free.at[i]->def == r->updates.at[k]) return false;
        }
    }
    return true;
}

// `control` is the loop or `if` whose carried results the block yields, or NULL.
static void keep_block(Builder *b, Residence *r, Block *block, const Stm *control) {
    size_t shadows = r->shadows.len;
    Stms old = block->stms, outer_reads = r->reads;
    block->stms = r->reads = (Stms){0};
    build_reopen(b, block);
    for (size_t i = 0; control && control->kind == STM_LOOP && i < control->results.len; i++)
        if (is_carried(r, control->results.at[i])) define_as_cell(b, r, &block->params.at[i]);
    EACH (i, old) {
        b->span = old.at[i]->span;
        keep_stm(b, r, old.at[i]);
    }
    flush_updates(b, r);
    if (control) carry_in_cells(b, r, control, block->yields);
    build_close(b, block->yields);
    r->reads = outer_reads;
    while (r->shadows.len > shadows)
        map_put(r->arena, &r->recipes, r->shadows.at[--r->shadows.len],
                r->shadowed.at[--r->shadowed.len]);
}

typedef struct {
    Builder *b;
    Residence *r;
    const Stm *control;
} Within;

static void keep_inner_block(Visitor *v, Block *block) {
    const Within *within = v->data;
    keep_block(within->b, within->r, block, within->control);
}

static void keep_within(Builder *b, Residence *r, Stm *s, bool controls) {
    if (controls && s->kind == STM_LOOP) carry_in_cells(b, r, s, s->loop.initial);
    build_append(b, s);
    stm_visit(&(Visitor){.block = keep_inner_block, .data = &(Within){b, r, controls ? s : NULL}},
              s);
    b->span = s->span;
    for (size_t i = 0; controls && i < s->results.len; i++)
        if (is_carried(r, s->results.at[i])) define_as_cell(b, r, &s->results.at[i]);
}

// An update or a copy becomes a kernel with a thread for each element.
static void write_by_threads(Builder *b, Residence *r, Stm *s) {
    Nest nest = {.traits = r->traits, .aliases = r->aliases, .arena = r->arena};
    Distributor d = {.b = b, .nest = &nest, .arena = r->arena};
    Value *result = s->results.at[0];
    build_open(b);
    Value *written = s->kind == STM_UPDATE ? assemble_update(&d, s, s->update.array)
                                           : assemble_copy(&d, s->operand, result->type);
    Stms stms = build_close(b, (Values){0})->stms;
    EACH (i, stms) {
        if (stm_is_grid(stms.at[i]))
            sink_into(b, r, stms.at[i], stm_free_values(r->arena, stms.at[i]));
    }
    PUSH_ALL(b->arena, &b->block->stms, stms);
    map_put(r->arena, &r->replaced, result, written);
}

static void keep_write(Builder *b, Residence *r, Stm *s, Values free) {
    if (!any_resident(r, free)) {
        build_append(b, s);
    } else if (s->kind == STM_UPDATE && !value_is_array(s->update.value)) {
        PUSH(r->arena, &r->updates, s);
    } else if (s->kind == STM_UPDATE || (s->kind == STM_COPY && !s->guards.len)) {
        write_by_threads(b, r, s);
    } else {
        Values stored = run_once(b, r, s, free, s->results);
        EACH (i, stored) {
            Value *row = build_row(b, stored.at[i], VALUES(core_i64(b->program, 0)));
            map_put(r->arena, &r->replaced, s->results.at[i], row);
        }
    }
}

static void keep_scalars(Builder *b, Residence *r, Stm *s, const HostStm *host) {
    build_append(b, s);
    if (!s->results.len || !map_get(&r->residents.resident, s->results.at[0])) return;
    if (host->use == HOST_COSTLY) {
        Values cells = run_once(b, r, s, host->free, s->results);
        EACH (i, cells) use_cell(b, r, s->results.at[i], cells.at[i]);
        return;
    }
    add_recipe(r, s, host->free);
    if (stm_contains(s, STM_INDEX)) PUSH(r->arena, &r->reads, s);
}

static void keep_stm(Builder *b, Residence *r, Stm *s) {
    const HostStm *host = map_get(&r->residents.stms, s);
    if (!can_overtake(r, s, host)) flush_updates(b, r);
    if (host->use != HOST_GLUE) save_reads(b, r, s);
    switch (host->use) {
    case HOST_GLUE:
    case HOST_COSTLY: keep_scalars(b, r, s, host); break;
    case HOST_WRITE: keep_write(b, r, s, host->free); break;
    case HOST_CONTROL: keep_within(b, r, s, true); break;
    case HOST_KERNEL:
        sink_into(b, r, s, host->free);
        build_append(b, s);
        break;
    case HOST_OTHER:
        if (stm_has_host_blocks(r->traits, s))
            keep_within(b, r, s, false);
        else
            build_append(b, s);
        break;
    }
}

void plan_residence(Program *p, Target target) {
    if (!target.has_device) return;
    PlanTraits t = traits_analyse(p, target);
    Residence r = {.traits = &t, .arena = t.arena, .residents = residents_analyse(p, &t)};
    if (r.residents.resident.len) {
        r.aliases = alias_analyse(p);
        Builder b = builder_start(p, NULL);
        keep_block(&b, &r, p->init, NULL);
        EACH (i, p->functions) keep_block(&b, &r, p->functions.at[i]->body, NULL);
        program_replace(p, &r.replaced);
        core_remove_dead(p);
    }
    arena_release(p->c->scratch);
}
