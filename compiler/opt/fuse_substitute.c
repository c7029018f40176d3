// fuse_substitute.c: Substitute. A read of a par's row becomes the code that computes that element,
// whatever the subscripts are, so fusion passes through slices, transposes, gathers and
// concatenation alike.
//
//   ys = par i < n { yield f xs[i] }; par j < m { yield ys[j + 1] }
//     =>   par j < m { yield f xs[j + 1] }
//
// The sweep goes forward, so a producer is priced with all that has been put into it. The work
// that is repeated must cost less than the stores and loads that are saved; in a chain of stencils
// it soon does not.
#include "compiler/core/alias.h"
#include "compiler/opt/fuse.h"
#include "compiler/opt/reads.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum {
    SAVED_ACCESS = 12,       // A little more than COST_READ, since the array would be in memory.
    SAVED_INNER_ARRAY = 48,  // For each element of an array that a thread would have to make.
    MOST_PROLOGUE_COST = 24, // Of a row, when that is repeated for each of its elements.
    MOST_HOST_COST = 4 * COST_READ,
    LONG_FOLD_COST = 64 * COST_READ, // Beside which storing the total costs nothing.
    MOST_COPIED_SIZE = 600,
    MOST_GENERATIONS = 12, // Of producers put into each other in one sweep, each copied anew.
    MOST_ROWS = 128,
};

// How to compute one element of an array that a block yields: run the statements, and then go on
// into a par's body, or into the arms of an `if`, or read `leaf`.
typedef struct Recipe {
    Stms stms;
    const Stm *through;
    const struct Recipe *inner[2];
    Value *leaf;
} Recipe;

typedef struct {
    Recipe *recipe; // For the producer's body.
    Traits traits;
    size_t prologue_cost; // Of the statements that are shared by a whole row.
    bool reads_killed;
} Row;

typedef struct {
    uint32_t needed;     // The number of the last search that needed it.
    uint32_t generation; // Of a row that is substituted; else 0.
    const Recipe *recipe;
} ValueFacts;

typedef struct {
    Fusion *fusion;
    Program *program;
    Arena *scratch;
    const Aliases *aliases;
    RowReads **reads;
    size_t reads_count;
    ValueTable values;
    Map chosen; // From an `index` statement to its Read.
    uint32_t search, generation;
    Values arrays; // That the last search needed.
    bool changed;
} Substituter;

static ValueFacts *facts_of(Substituter *sub, const Value *v) {
    return value_record(&sub->values, v);
}

// Recipes.

static void need(Visitor *v, Value **slot) {
    Substituter *sub = v->data;
    if ((*slot)->is_constant || facts_of(sub, *slot)->needed == sub->search) return;
    facts_of(sub, *slot)->needed = sub->search;
    if (value_is_array(*slot)) PUSH(sub->scratch, &sub->arrays, *slot);
}

static bool is_needed(Substituter *sub, const Stm *s) {
    EACH (i, s->results) {
        if (facts_of(sub, s->results.at[i])->needed == sub->search) return true;
    }
    return false;
}

// The statement of this block that makes `array` and can be entered for a single element.
static const Stm *enterable(const Block *block, Value *array) {
    Stm *s = array->def;
    if (!s || !value_is_array(array)) return NULL;
    bool is_row = s->kind == STM_PAR && value_position(array) < s->par.row_count;
    if (!is_row && (s->kind != STM_IF || traits_of_stm(s).cost > MOST_PROLOGUE_COST)) return NULL;
    EACH (i, block->stms) {
        if (block->stms.at[i] == s) return s;
    }
    return NULL;
}

static Recipe *make_recipe(Substituter *sub, Row *row, const Block *block, Value *target) {
    Visitor needing = {.use = need, .block = block_visit, .data = sub};
    Recipe *recipe = NEW(sub->scratch, Recipe);
    const Stm *through = recipe->through = enterable(block, target);
    if (!through) {
        recipe->leaf = target;
        need(&needing, &target);
        if (value_is_array(target)) traits_add(&row->traits, (Traits){DOES_READ, 1, COST_READ});
    } else {
        EACH (i, through->guards) need(&needing, &through->guards.at[i]);
        if (through->kind == STM_IF) need(&needing, &target->def->branch.condition);
        for (size_t i = 0; i < 1 + (size_t)(through->kind == STM_IF); i++) {
            const Block *inner =
                through->kind == STM_IF ? through->branch.arms[i] : through->par.body;
            recipe->inner[i] =
                make_recipe(sub, row, inner, inner->yields.at[value_position(target)]);
        }
    }
    EACH_REVERSE (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (!is_needed(sub, s)) continue;
        stm_visit(&needing, s);
        PUSH(sub->scratch, &recipe->stms, s); // Last first.
        Traits traits = traits_of_stm(s);
        // A prefix is not computed from one index, and emits must not be copied or left behind.
        if (s->kind == STM_SCAN || s->kind == STM_FINISH) traits.does |= DOES_EMIT;
        traits_add(&row->traits, traits);
        if (value_is_array(target)) row->prologue_cost += traits.cost;
    }
    return recipe;
}

static Row make_row(Substituter *sub, const Stm *par, size_t position) {
    Row row = {0};
    sub->search++;
    sub->arrays.len = 0;
    row.recipe = make_recipe(sub, &row, par->par.body, par->par.body->yields.at[position]);
    const Value *result = par->results.at[position];
    const Value *last = LAST(sub->reads[result->id]->reads).read->results.at[0];
    EACH (i, sub->arrays) {
        // One that the analysis does not know was made within the producer.
        Value *array = sub->arrays.at[i];
        row.reads_killed |= alias_roots(sub->aliases, array).len &&
                            alias_killed_between(sub->aliases, array, result, last);
    }
    return row;
}

// Decisions.

static bool is_through_flatten(const Read *read) {
    const Stm *step = view_step(read->read->index.array);
    while (step && step->kind != STM_FLATTEN) step = view_step(viewed_array(step));
    return step != NULL;
}

// What rules a row out, whatever it costs.
static const char *obstacle(const Stm *par, const Row *row, const RowReads *reads) {
    unsigned does = row->traits.does;
    if (does & (DOES_EMIT | DOES_TRACE | DOES_HIDE))
        return "its elements depend on a scan, a scatter, a trace or `opaque`";
    if (row->reads_killed) return "an array that it reads is updated before its result is used";
    if (reads->has_other_use && (does || row->traits.cost >= COST_READ))
        return "its result is needed as a whole array";
    if (row->prologue_cost > MOST_PROLOGUE_COST) return "each of its rows must be made whole";
    bool covered = false;
    EACH (i, reads->reads) {
        const Read *read = &reads->reads.at[i];
        covered |= read->covers;
        bool loses_nest = does & DOES_PAR &&
                          (!read->only_in_pars || par->attributes != read->consumer->attributes);
        if (loses_nest || (!read->in_par && row->traits.cost > MOST_HOST_COST))
            return "what reads it is less parallel";
        if (does & DOES_PAR && row->traits.cost > LONG_FOLD_COST && !reads->in_par &&
            is_through_flatten(read))
            return "its reductions could not be tiled behind `flatten`";
    }
    return does & DOES_CHECK && !covered ? "an element that is never read could fail a check"
                                         : NULL;
}

// Reads in one block, at the same subscripts of arrays of one shape, share one evaluation.
static uint64_t evaluation_key(const Read *read) {
    const Value *array = read->read->index.array;
    uint64_t key = hash_mix((uintptr_t)read->block,
                            view_step(array) ? (uintptr_t)array : (uintptr_t)array->def);
    EACH (i, read->read->index.indices) key = hash_mix(key, read->read->index.indices.at[i]->id);
    return key;
}

typedef struct {
    Map evaluations, stms;
    size_t count, weight, read_weight, rows;
    Traits traits;
    bool in_par, branches;
} Bill;

static void bill_recipe(Substituter *sub, Bill *bill, const Recipe *recipe) {
    if (!recipe) return;
    EACH (i, recipe->stms) {
        if (map_add(sub->scratch, &bill->stms, recipe->stms.at[i]))
            traits_add(&bill->traits, traits_of_stm(recipe->stms.at[i]));
        bill->branches |= recipe->stms.at[i]->kind == STM_IF;
    }
    bill->branches |= recipe->inner[1] != NULL;
    if (recipe->leaf && value_is_array(recipe->leaf))
        traits_add(&bill->traits, (Traits){DOES_READ, 1, COST_READ});
    bill_recipe(sub, bill, recipe->inner[0]);
    bill_recipe(sub, bill, recipe->inner[1]);
}

static void bill_row(Substituter *sub, Bill *bill, const Row *row, const RowReads *reads) {
    bill_recipe(sub, bill, row->recipe);
    bill->rows += !reads->has_other_use;
    bill->in_par = reads->in_par;
    EACH (i, reads->reads) {
        const Read *read = &reads->reads.at[i];
        bill->read_weight += read->weight;
        if (map_get_int(&bill->evaluations, evaluation_key(read))) continue;
        map_put_int(sub->scratch, &bill->evaluations, evaluation_key(read), read);
        bill->count++;
        bill->weight += read->weight;
    }
}

// A producer that stays, for its other results, is taken to do all of the work once more.
static bool pays(const Bill *bill, bool producer_stays) {
    size_t weight = bill->weight + (producer_stays ? READ_ONCE : 0);
    uint64_t spent = weight > READ_ONCE ? (uint64_t)(weight - READ_ONCE) * bill->traits.cost : 0;
    uint64_t saved = SAVED_ACCESS * (uint64_t)bill->read_weight +
                     bill->rows * READ_ONCE * (bill->in_par ? SAVED_INNER_ARRAY : SAVED_ACCESS);
    // An element that is read again and again comes from a cache, which no branch can beat.
    if (bill->branches && bill->weight >= READ_UNBOUNDED) return false;
    size_t copies = bill->count + producer_stays - 1;
    return spent <= saved &&
           (bill->traits.size <= 4 || copies * bill->traits.size <= MOST_COPIED_SIZE);
}

// A par that a map was merged into has the place of its reduction, which would mislead.
static Span row_span(const Stm *par, size_t position) {
    const Stm *def = par->par.body->yields.at[position]->def;
    return par->par.reductions.len && def ? def->span : par->span;
}

static void choose(Substituter *sub, const Stm *par, size_t position, const Row *row) {
    const Value *result = par->results.at[position];
    facts_of(sub, result)->recipe = row->recipe;
    facts_of(sub, result)->generation = sub->generation + 1;
    const RowReads *reads = sub->reads[result->id];
    EACH (i, reads->reads)
        map_put(sub->scratch, &sub->chosen, reads->reads.at[i].read, &reads->reads.at[i]);
    program_remark(sub->program, row_span(par, position), "fuse",
                   "is computed where it is read, and never stored");
    sub->changed = true;
}

static const RowReads *reads_of(const Substituter *sub, const Value *row) {
    const RowReads *reads = row->id < sub->reads_count ? sub->reads[row->id] : NULL;
    return reads && reads->reads.len ? reads : NULL;
}

// The rows are tried together, since they may share work, and then each alone.
static void decide(Substituter *sub, Stm *par) {
    size_t count = par->par.row_count, candidates = 0;
    if (count > MOST_ROWS || sub->generation >= MOST_GENERATIONS) return;
    Row *rows = NEW_ARRAY(sub->scratch, Row, count);
    Bill together = {0};
    for (size_t i = 0; i < count; i++) {
        const RowReads *reads = reads_of(sub, par->results.at[i]);
        if (!reads) continue;
        Row row = make_row(sub, par, i);
        const char *reason = obstacle(par, &row, reads);
        if (reason) fusion_refuse(sub->fusion, row_span(par, i), reason);
        if (reason) continue;
        rows[i] = row;
        candidates++;
        bill_row(sub, &together, &row, reads);
    }
    if (!candidates) return;
    bool all_pay = pays(&together, together.rows < par->results.len ||
                                       block_contains(par->par.body, STM_EMIT));
    for (size_t i = 0; i < count; i++) {
        if (!rows[i].recipe) continue;
        Bill alone = {0};
        if (!all_pay) bill_row(sub, &alone, &rows[i], reads_of(sub, par->results.at[i]));
        if (all_pay || pays(&alone, true))
            choose(sub, par, i, &rows[i]);
        else
            fusion_refuse(sub->fusion, row_span(par, i),
                          "computing an element at each read would cost more than storing it");
    }
}

// Expansion.

// What has been copied for one producer at one list of subscripts, in one block.
typedef struct {
    const Stm *producer;
    Values indices;
    Map renaming;
} Evaluation;

// A check from outside the producer is needed by the whole consumer, and one from inside by this
// read.
static void carry_guards(Substituter *sub, const Read *read, Map *renaming, Values tokens,
                         Values *inner) {
    EACH (i, tokens) {
        Value *token = renamed(renaming, tokens.at[i]);
        if (token == tokens.at[i])
            add_guards(sub->program, read->consumer, VALUES(token));
        else
            PUSH(sub->scratch, inner, token);
    }
}

typedef struct {
    Substituter *sub;
    Builder *b;
    const Read *read;
    Map *renaming;
} Expansion;

// In an arm, everything is copied afresh, since nothing there outlives the arm.
static Value *expand(const Expansion *e, const Recipe *recipe, Values indices, bool in_arm) {
    Builder *b = e->b;
    EACH_REVERSE (i, recipe->stms) {
        const Stm *s = recipe->stms.at[i];
        if (in_arm || !map_get(e->renaming, s->results.at[0])) build_clone(b, e->renaming, s);
    }
    const Stm *through = recipe->through;
    if (!through) return build_row(b, renamed(e->renaming, recipe->leaf), indices);
    Values tokens = {0};
    carry_guards(e->sub, e->read, e->renaming, through->guards, &tokens);
    if (!recipe->inner[1]) {
        map_put(e->sub->scratch, e->renaming, par_index(through), indices.at[0]);
        Value *element =
            expand(e, recipe->inner[0], values_slice(indices, 1, indices.len - 1), in_arm);
        return build_guard(b, element, tokens);
    }
    Block *arms[2];
    for (size_t i = 0; i < 2; i++) {
        build_open(b);
        Value *element = expand(e, recipe->inner[i], indices, true);
        arms[i] = build_close(b, VALUES(element));
    }
    Value *chosen =
        build_if(b, renamed(e->renaming, through->branch.condition), arms[0], arms[1]).at[0];
    return build_guard(b, chosen, tokens);
}

static Evaluation *evaluation_at(Substituter *sub, Map *evaluations, const Stm *producer,
                                 Values indices) {
    uint64_t key = hash_mix(0, (uintptr_t)producer);
    EACH (i, indices) key = hash_mix(key, indices.at[i]->id);
    Evaluation *known = map_get_int(evaluations, key);
    bool same = known && known->producer == producer && known->indices.len == indices.len;
    for (size_t i = 0; same && i < indices.len; i++) same = known->indices.at[i] == indices.at[i];
    if (same) return known;
    known = NEW(sub->scratch, Evaluation);
    *known = (Evaluation){.producer = producer, .indices = indices};
    map_put_int(sub->scratch, evaluations, key, known);
    return known;
}

static void substitute_read(Substituter *sub, Builder *b, Map *evaluations, const Read *read) {
    Stm *s = read->read;
    Value *array = s->index.array;
    Values indices = s->index.indices;
    b->span = s->span;
    for (const Stm *step = view_step(array); step; step = view_step(array)) {
        add_guards(sub->program, s, step->guards);
        array = viewed_array(step);
        if (step->kind == STM_VIEW) indices = compose_offsets(b, step->view.view, indices);
        if (step->kind == STM_FLATTEN) indices = unflatten_indices(b, array, indices);
    }
    const Stm *producer = array->def;
    ValueFacts facts = *facts_of(sub, array);
    if (facts.generation > sub->generation) sub->generation = facts.generation;
    Expansion e = {sub, b, read, &evaluation_at(sub, evaluations, producer, indices)->renaming};
    Recipe whole = {.through = producer, .inner = {facts.recipe}};
    forward_result(s, expand(&e, &whole, indices, false));
}

static void substitute_block(Visitor *v, Block *block) {
    Substituter *sub = v->data;
    Stms stms = block->stms;
    Builder b = {0};
    Map evaluations = {0};
    EACH (i, stms) {
        Stm *s = stms.at[i];
        const Read *read = s->kind == STM_INDEX ? map_get(&sub->chosen, s) : NULL;
        if (read && !b.block) b = builder_rewrite(sub->program, block, i);
        if (read) substitute_read(sub, &b, &evaluations, read);
        if (b.block) build_append(&b, s);
        if (s->kind == STM_PRIM || read) continue;
        uint32_t outer = sub->generation;
        sub->generation = 0;
        stm_visit(v, s);
        if (s->kind == STM_PAR) decide(sub, s);
        if (outer > sub->generation) sub->generation = outer;
    }
}

bool fuse_substitute(Fusion *f) {
    Program *p = f->program;
    Substituter sub = {
        .fusion = f,
        .program = p,
        .scratch = p->c->scratch,
        .aliases = alias_analyse(p),
        .reads = find_reads(p),
        .reads_count = p->value_count,
        .values = value_table(p, sizeof(ValueFacts)),
    };
    program_visit(p, substitute_block, &(Visitor){.block = substitute_block, .data = &sub});
    arena_release(sub.scratch);
    return sub.changed;
}
