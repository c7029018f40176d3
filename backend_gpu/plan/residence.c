// residence.c: keeps resident values off the host. Each kernel that uses one repeats the read and
// the arithmetic that made it:
//
//   s = total[0]; m = s / n; par i { xs[i] - m }   =>   par i { s = total[0]; m = s / n; xs[i] - m
//   }
//
// Where that cannot be done, a kernel of one thread stores the value in a cell, an array of one
// element: to cross a loop or an `if`, before its array is killed, or when it costs too much.
// Updates of single elements that use such values are gathered into kernels of one thread too.

#include <stdlib.h>

#include "backend_gpu/plan/distribute.h"
#include "backend_gpu/plan/residents.h"
#include "backend_gpu/plan/steps.h"
#include "compiler/opt/opt.h"

// How a kernel computes the results of a resident statement.
typedef struct {
    const Stm *stm;
    Values free;
    size_t order, cost;
    size_t depth; // The longest chain of recipes that ends in this one.
} Recipe;

// Updates of single elements, and the scalar work between them, that wait to share one thread.
typedef struct {
    Stms stms;
    Map members;
    Values saved; // Earlier reads that the updates spoil.
} Batch;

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
    Batch batch;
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
    *recipe = (Recipe){s, free, ++r->order, stm_repeat_cost(s), 1};
    EACH (i, free) {
        const Recipe *operand = recipe_of(r, free.at[i]);
        if (!operand) continue;
        recipe->cost += operand->cost;
        if (operand->depth >= recipe->depth) recipe->depth = operand->depth + 1;
    }
    if (recipe->cost > MOST_REPEATED_COST) recipe->cost = MOST_REPEATED_COST + 1;
    EACH (i, s->results) map_put(r->arena, &r->recipes, s->results.at[i], recipe);
    return recipe;
}

// From here on, kernels find `v` in the cell. Returns the host's read of it.
static Value *use_cell(Builder *b, Residence *r, const Value *v, Value *cell) {
    Value *read = build_only_row(b, cell);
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

// Whether it reads a wrapped statement's scalar, whose array nothing else knows of.
static bool reads_total(const Stm *s) {
    const Value *array = s->kind == STM_INDEX ? s->index.array : NULL;
    return array && array->type.rank == 1 && array->def && stm_is_grid(array->def) &&
           array->def->attributes & ATTR_WRAPPER && !s->guards.len;
}

static Value *cell_read_by(const Recipe *recipe) {
    return recipe && (!recipe->order || reads_total(recipe->stm)) ? recipe->stm->index.array : NULL;
}

static Values cells_of(Builder *b, const Residence *r, Values values) {
    Values cells = values_copy(r->arena, values), missing = {0};
    EACH (i, values) {
        cells.at[i] = cell_read_by(recipe_of(r, values.at[i]));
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

// An operator sees nothing that its kernel defines, so it reads resident values from cells.
static void sink_into_operator(Builder *b, const Residence *r, Block *op) {
    Values used = block_free_values(r->arena, op), resident = {0};
    EACH (i, used) {
        if (recipe_of(r, used.at[i])) PUSH(r->arena, &resident, used.at[i]);
    }
    if (!resident.len) return;
    Values cells = cells_of(b, r, resident);
    Map renaming = {0};
    build_open(b);
    EACH (i, cells) map_put(r->arena, &renaming, resident.at[i], build_only_row(b, cells.at[i]));
    Stms stms = build_close(b, (Values){0})->stms;
    block_replace(op, &renaming);
    PUSH_ALL(b->arena, &stms, op->stms);
    op->stms = stms;
}

static void sink_into_operators(Builder *b, const Residence *r, const Stm *kernel) {
    while (par_next_level(kernel)) kernel = par_next_level(kernel);
    const Stm *scan = par_scan(kernel);
    Combiners combiners = scan ? scan->scan.combiners : kernel->par.reductions;
    EACH (i, combiners) sink_into_operator(b, r, combiners.at[i].op);
}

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
    sink_into_operators(b, r, kernel);
    Map renaming = {0};
    build_open(b);
    repeat_recipes(b, r, free, &renaming);
    Stms stms = build_close(b, (Values){0})->stms;
    Block *body = kernel->par.body;
    block_replace(body, &renaming);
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

// The resident reads that `s` would spoil, which are then forgotten.
static Values take_spoiled_reads(Residence *r, const Stm *s) {
    Values spoiled = {0};
    if (!r->reads.len) return spoiled;
    bool spoils_all = stm_any(s, updates_in_place, NULL);
    if (!spoils_all && !alias_kills(r->aliases, s).len) return spoiled;
    size_t kept = 0;
    EACH (i, r->reads) {
        Stm *read = r->reads.at[i];
        if (spoils_all || reads_what_dies(r, read, s))
            PUSH_ALL(r->arena, &spoiled, read->results);
        else
            r->reads.at[kept++] = read;
    }
    r->reads.len = kept;
    return spoiled;
}

// The cells that nothing goes on to use die again.
static void save_reads(Builder *b, Residence *r, const Stm *s) {
    Values spoiled = take_spoiled_reads(r, s);
    Values cells = spoiled.len ? run_once(b, r, NULL, spoiled, spoiled) : spoiled;
    EACH (i, spoiled) use_cell(b, r, spoiled.at[i], cells.at[i]);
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

static bool is_batched(const Batch *batch, const Value *v) {
    return v->def && map_get(&batch->members, v->def);
}

// Opens the batch's kernel. Its reads from outside come first, while their arrays are unchanged.
static void open_batch(Builder *b, const Residence *r, const Batch *batch, Map *renaming) {
    Values inputs = values_copy(r->arena, batch->saved), arrays = {0}, wrapped = {0};
    EACH (i, batch->stms) {
        const Stm *s = batch->stms.at[i];
        const HostStm *host = map_get(&r->residents.stms, s);
        EACH (k, host->free) {
            if (!is_batched(batch, host->free.at[k])) PUSH(r->arena, &inputs, host->free.at[k]);
        }
        if (s->kind != STM_UPDATE || is_batched(batch, s->update.array)) continue;
        PUSH(r->arena, &arrays, s->update.array);
        PUSH(r->arena, &wrapped, build_as_only_row(b, s->update.array));
    }
    Value *index = build_open_par(b);
    repeat_recipes(b, r, inputs, renaming);
    EACH (i, arrays) {
        Value *own = build_in_place(b, build_row(b, wrapped.at[i], VALUES(index)));
        map_put(r->arena, renaming, arrays.at[i], own);
    }
}

static void flush_batch(Builder *b, Residence *r) {
    Batch batch = r->batch;
    if (!batch.stms.len) return;
    r->batch = (Batch){0};
    Values outputs = batch.saved;
    Map renaming = {0}, superseded = {0};
    EACH (i, batch.stms) {
        const Stm *s = batch.stms.at[i];
        if (s->kind == STM_UPDATE) map_add(r->arena, &superseded, s->update.array);
    }
    open_batch(b, r, &batch, &renaming);
    EACH (i, batch.stms) {
        const Stm *s = batch.stms.at[i];
        build_clone(b, &renaming, s);
        for (size_t k = 0; s->kind != STM_ASSERT && k < s->results.len; k++)
            if (!map_get(&superseded, s->results.at[k])) PUSH(r->arena, &outputs, s->results.at[k]);
    }
    Values stored = close_one_thread(b, renamed_all(b, &renaming, outputs));
    EACH (i, outputs) {
        Value *v = outputs.at[i];
        if (value_is_array(v))
            map_put(r->arena, &r->replaced, v, build_only_row(b, stored.at[i]));
        else
            use_cell(b, r, v, stored.at[i]);
    }
}

static bool is_resident(const Residence *r, const Stm *s) {
    return s->results.len && map_get(&r->residents.resident, s->results.at[0]);
}

static bool uses_batch(const Residence *r, Values values) {
    EACH (i, values) {
        if (is_batched(&r->batch, values.at[i])) return true;
    }
    return false;
}

static bool joins_batch(const Residence *r, const Stm *s, const HostStm *host) {
    if (s->kind == STM_UPDATE && !value_is_array(s->update.value))
        return r->batch.stms.len || any_resident(r, host->free);
    return host->use == HOST_GLUE && is_resident(r, s) && !value_is_array(s->results.at[0]) &&
           uses_batch(r, host->free);
}

static void add_to_batch(Builder *b, Residence *r, Stm *s, const HostStm *host) {
    enum { MOST_BATCHED = 256 }; // A kernel has limited room for arguments.
    Values spoiled = take_spoiled_reads(r, s);
    PUSH_ALL(r->arena, &r->batch.saved, spoiled);
    PUSH(r->arena, &r->batch.stms, s);
    map_add(r->arena, &r->batch.members, s);
    if (s->kind == STM_ASSERT) add_recipe(r, s, host->free);
    if (r->batch.stms.len == MOST_BATCHED) flush_batch(b, r);
}

// The host reads a `while` loop's condition whole, from a cell of its own, and last.
static void read_condition(Builder *b, const Residence *r, Value **condition) {
    if (!recipe_of(r, *condition)) return;
    Values stored = VALUES(*condition);
    *condition = build_only_row(b, run_once(b, r, NULL, stored, stored).at[0]);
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
    flush_batch(b, r);
    if (control) carry_in_cells(b, r, control, block->yields);
    if (control && control->kind == STM_LOOP && !control->loop.count)
        read_condition(b, r, &block->yields.at[control->loop.condition]);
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
    } else if (s->kind == STM_UPDATE || (s->kind == STM_COPY && !s->guards.len)) {
        write_by_threads(b, r, s);
    } else {
        Values stored = run_once(b, r, s, free, s->results);
        EACH (i, stored) {
            Value *row = build_only_row(b, stored.at[i]);
            map_put(r->arena, &r->replaced, s->results.at[i], row);
        }
    }
}

// If each of many kernels repeated all of a chain so far, their size would be quadratic.
static bool ends_long_chain(const Recipe *recipe) {
    enum { LONGEST_CHAIN = 128 };
    Values results = recipe->stm->results;
    EACH (i, results) {
        if (results.at[i]->type.kind != CORE_SCALAR) return false;
    }
    return recipe->depth >= LONGEST_CHAIN;
}

static void keep_scalars(Builder *b, Residence *r, Stm *s, const HostStm *host) {
    if (!is_resident(r, s)) {
        build_append(b, s);
        return;
    }
    if (host->use == HOST_COSTLY || ends_long_chain(add_recipe(r, s, host->free))) {
        Values cells = run_once(b, r, s, host->free, s->results);
        EACH (i, cells) use_cell(b, r, s->results.at[i], cells.at[i]);
    } else if (stm_contains(s, STM_INDEX) && !reads_total(s)) {
        PUSH(r->arena, &r->reads, s);
    }
}

static void keep_stm(Builder *b, Residence *r, Stm *s) {
    const HostStm *host = map_get(&r->residents.stms, s);
    if (joins_batch(r, s, host)) {
        add_to_batch(b, r, s, host);
        return;
    }
    if (host->use != HOST_GLUE || uses_batch(r, host->free)) flush_batch(b, r);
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
        for (size_t i = 0; i <= p->functions.len; i++) {
            Block *body = i ? p->functions.at[i - 1]->body : p->init;
            keep_block(&b, &r, body, NULL);
            block_replace(body, &r.replaced);
        }
        core_remove_dead(p);
        if (plan_epilogues(p)) core_remove_dead(p);
    }
    arena_release(p->c->scratch);
}
