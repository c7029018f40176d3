// sum_emits.c: an emit that adds to the same element for every index of some pars around it becomes
// a reduction over those. This is what reverse mode makes of a read in a matrix product:
//
//   par i { par j { par k { emit sums[k, j] (xs[i, k] * seeds[i, j]) } } }
//     =>   totals = par k { par j { par i { yield xs[i, k] * seeds[i, j] } reduce add } }
//
// The new nest stands after the old one and repeats the scalar statements that the emit needs. A
// scalar that takes more, such as an inner reduction, is stored by the old nest.
#include "compiler/opt/differentiate/ad.h"
#include "compiler/opt/differentiate/differentiate.h"
#include "compiler/opt/opt.h"
#include "compiler/opt/traits.h"

enum { MOST_LEVELS = 8, MOST_REPEATED_STMS = 96, MOST_ROUNDS = 4, FEWEST_WORTH_REDUCING = 16 };

typedef unsigned Levels; // One bit for each par of a nest, from the outermost.

// A value that the nest defines.
typedef struct {
    size_t level, order;
    Levels depends; // Known once it is needed.
    bool needed;
    Value *stored; // An array outside the nest that holds it for each index down to its level.
} Local;

// An array that is to be added to an accumulator's result.
typedef struct Addend {
    Value *array;
    struct Addend *next;
} Addend;

typedef struct {
    Program *program;
    Arena *arena;
    Map addends; // By accumulator.
    bool changed;
} Summing;

typedef struct {
    Summing *summing;
    Builder *b;
    const Map *accumulators; // Those of the block that the nest stands in.
    Stm *pars[MOST_LEVELS];  // Down to the statement being looked at.
    size_t depth, defined;
    Map locals;
    Values needed; // In the order of their definitions, for the emit being looked at.
    bool repeatable;
} Nest;

static Local *local_of(const Nest *n, const Value *v) { return map_get(&n->locals, v); }

static void define(Nest *n, Values values) {
    EACH (i, values) {
        Local *local = NEW(n->summing->arena, Local);
        *local = (Local){.level = n->depth - 1, .order = n->defined++};
        map_put(n->summing->arena, &n->locals, values.at[i], local);
    }
}

static bool is_narrow(const Stm *par) {
    int64_t width = 0;
    return value_as_int(par->par.width, &width) && width < FEWEST_WORTH_REDUCING;
}

static bool any_wide(const Nest *n, Levels levels) {
    for (size_t level = 0; level < n->depth; level++)
        if (levels >> level & 1 && !is_narrow(n->pars[level])) return true;
    return false;
}

static Levels down_to(size_t level) { return (2u << level) - 1; }

static bool is_repeated(const Value *v) {
    if (!v->def) return false;
    Stm *s = v->def;
    if (s->kind != STM_IF)
        return s->kind == STM_PRIM || s->kind == STM_INDEX || s->kind == STM_VIEW ||
               s->kind == STM_GUARD || s->kind == STM_ASSERT || s->kind == STM_FLATTEN;
    Traits traits = traits_of_stm(s);
    return !(traits.does & ~(unsigned)(DOES_CHECK | DOES_READ)) && traits.size < MOST_REPEATED_STMS;
}

static Levels need(Nest *n, Value *v);

static Levels need_all(Nest *n, Values values) {
    Levels depends = 0;
    EACH (i, values) depends |= need(n, values.at[i]);
    return depends;
}

// Returns the levels whose indices the value depends on.
static Levels need(Nest *n, Value *v) {
    Local *local = local_of(n, v);
    if (!local || local->needed || !n->repeatable) return local ? local->depends : 0;
    local->needed = true;
    PUSH(n->summing->arena, &n->needed, v);
    n->repeatable = n->needed.len <= MOST_REPEATED_STMS;
    if (!v->def) return local->depends = 1u << local->level;
    if (is_repeated(v))
        return local->depends = need_all(n, stm_free_values(n->summing->arena, v->def));
    // Storing pays only if each stored value serves many emits.
    n->repeatable &= v->type.kind == CORE_SCALAR && any_wide(n, ~down_to(local->level));
    return local->depends = down_to(local->level);
}

static void sort_needed(Nest *n) {
    Value **needed = n->needed.at;
    EACH (i, n->needed) {
        Value *v = needed[i];
        size_t at = i;
        for (; at && local_of(n, needed[at - 1])->order > local_of(n, v)->order; at--)
            needed[at] = needed[at - 1];
        needed[at] = v;
    }
}

static Value *add_row(Program *p, Stm *par, Value *row) {
    Value *rows = core_value(p, core_rows_type(p, par->par.width, row->type), row->name);
    rows->def = par;
    Values *lists[] = {&par->results, &par->par.body->yields};
    size_t at = par->par.row_count++;
    for (size_t k = 0; k < COUNT_OF(lists); k++) {
        Values old = *lists[k];
        *lists[k] = values_concat(p->c->arena, values_slice(old, 0, at), VALUES(k ? row : rows));
        PUSH_ALL(p->c->arena, lists[k], values_slice(old, at, old.len - at));
    }
    return rows;
}

static Value *read_stored(Nest *n, Value *v, Value *const *indices) {
    Local *local = local_of(n, v);
    if (!local->stored) {
        local->stored = v;
        for (size_t level = local->level + 1; level-- > 0;)
            local->stored = add_row(n->b->program, n->pars[level], local->stored);
    }
    Values at = {0};
    for (size_t level = 0; level <= local->level; level++) PUSH(n->b->arena, &at, indices[level]);
    return build_index(n->b, local->stored, at);
}

// Appends the needed statements that depend on no level but these, and are not yet in the renaming.
// A read waits for the checks of the pars that it was in.
static void repeat_needed(Nest *n, Map *renaming, Value *const *indices, Levels open) {
    Builder *b = n->b;
    EACH (i, n->needed) {
        Value *v = n->needed.at[i];
        const Local *local = local_of(n, v);
        if (local->depends & ~open || map_get(renaming, v)) continue;
        size_t before = b->block->stms.len;
        if (is_repeated(v))
            build_clone(b, renaming, v->def);
        else
            map_put(n->summing->arena, renaming, v,
                    v->def ? read_stored(n, v, indices) : indices[local->level]);
        if (b->block->stms.len == before || LAST(b->block->stms)->kind == STM_PRIM) continue;
        for (size_t level = 1; level <= local->level; level++)
            add_guards(b->program, LAST(b->block->stms),
                       needed_guards(b, renaming, n->pars[level]->guards));
    }
}

// The levels of the emit's indices in order, if these run over the whole of the array once.
static bool covers_array(const Nest *n, const Stm *emit, Levels kept, size_t *order) {
    const Value *array = stm_accumulate(emit)->accumulate.arrays.at[0];
    Levels seen = 0;
    EACH (d, emit->emit.indices) {
        const Value *index = emit->emit.indices.at[d];
        const Local *local = local_of(n, index);
        if (!local || index->def || seen >> local->level & 1 ||
            !same_extent(n->pars[local->level]->par.width, array->type.dims[d]))
            return false;
        seen |= 1u << local->level;
        order[d] = local->level;
    }
    return seen == kept && map_get(n->accumulators, emit->emit.accumulator);
}

// Opens a par for each of these levels, outermost first, and appends them to `order`.
static size_t open_levels(Nest *n, Levels levels, Value **indices, size_t *order) {
    size_t count = 0;
    for (size_t level = 0; level < n->depth; level++) {
        if (!(levels >> level & 1)) continue;
        indices[level] = build_open_par(n->b);
        order[count++] = level;
    }
    return count;
}

static Value *build_total(Nest *n, const Stm *emit, Map *renaming, Value **indices, Levels kept) {
    Builder *b = n->b;
    size_t order[MOST_LEVELS], count = open_levels(n, ~kept, indices, order);
    repeat_needed(n, renaming, indices, ~0u);
    Value *total = build_guard(b, renamed(renaming, emit->emit.values.at[0]),
                               renamed_all(b, renaming, emit->guards));
    while (count--) {
        Block *body = build_close(b, VALUES(total));
        Combiner sum = sum_combiner(b, total->type.elem);
        total =
            build_par(b, n->pars[order[count]]->par.width, body, (CoreTypes){0}, combiners_of(&sum))
                .at[0];
    }
    return total;
}

static void add_whole_array(Nest *n, const Stm *emit, Levels kept, const size_t *order) {
    Builder *b = n->b;
    Value *indices[MOST_LEVELS] = {0};
    EACH (d, emit->emit.indices) indices[order[d]] = build_open_par(b);
    Value *totals = build_total(n, emit, &(Map){0}, indices, kept);
    EACH_REVERSE (d, emit->emit.indices)
        totals = build_map(b, n->pars[order[d]]->par.width, build_close(b, VALUES(totals))).at[0];
    Summing *summing = n->summing;
    Addend *addend = NEW(summing->arena, Addend);
    *addend = (Addend){totals, map_get(&summing->addends, emit->emit.accumulator)};
    map_put(summing->arena, &summing->addends, emit->emit.accumulator, addend);
}

// The indices may fail to compute, so that is not tried if the old nest would have run no emit.
static void emit_totals(Nest *n, const Stm *emit, Levels kept) {
    Builder *b = n->b;
    Value *indices[MOST_LEVELS] = {0}, *runs = core_bool(b->program, true);
    for (size_t level = 0; level < n->depth; level++) {
        Value *some = build_binary(b, OP_LT, core_i64(b->program, 0), n->pars[level]->par.width);
        if (!(kept >> level & 1)) runs = build_binary(b, OP_AND, runs, some);
    }
    build_open(b);
    Map renaming = {0};
    size_t order[MOST_LEVELS], count = open_levels(n, kept, indices, order);
    Value *total = build_total(n, emit, &renaming, indices, kept);
    renaming = (Map){0};
    repeat_needed(n, &renaming, indices, kept);
    build_emit(b, emit->emit.accumulator, renamed_all(b, &renaming, emit->emit.indices),
               VALUES(total));
    while (count--) build_map(b, n->pars[order[count]]->par.width, build_close(b, (Values){0}));
    Block *then = build_close(b, (Values){0});
    build_open(b);
    build_if(b, runs, then, build_close(b, (Values){0}));
}

static bool adds_scalar(const Nest *n, const Stm *emit) {
    const Combiner *combiner = &stm_accumulate(emit)->accumulate.combiner;
    return combiner->op && emit->emit.values.len == 1 && !value_is_array(emit->emit.values.at[0]) &&
           !local_of(n, emit->emit.accumulator) && combiner_is_sum(combiner);
}

static bool replace_emit(Nest *n, const Stm *emit) {
    if (!adds_scalar(n, emit)) return false;
    EACH (i, n->needed) local_of(n, n->needed.at[i])->needed = false;
    n->needed.len = 0;
    n->repeatable = true;
    Levels kept = need_all(n, emit->emit.indices);
    for (size_t level = 1; level < n->depth; level++) kept |= need_all(n, n->pars[level]->guards);
    if (!any_wide(n, ~kept)) return false;
    need_all(n, emit->emit.values);
    need_all(n, emit->guards);
    if (!n->repeatable) return false;
    sort_needed(n);
    size_t order[MOST_LEVELS];
    n->b->span = emit->span;
    if (covers_array(n, emit, kept, order))
        add_whole_array(n, emit, kept, order);
    else
        emit_totals(n, emit, kept);
    add_guards(n->b->program, LAST(n->b->block->stms), n->pars[0]->guards);
    return n->summing->changed = true;
}

static void search_par(Nest *n, Stm *par) {
    if (n->depth == MOST_LEVELS || local_of(n, par->par.width) || par->attributes) return;
    n->pars[n->depth++] = par;
    Block *body = par->par.body;
    define(n, body->params);
    size_t kept = 0;
    EACH (i, body->stms) {
        Stm *s = body->stms.at[i];
        if (s->kind == STM_EMIT && replace_emit(n, s)) continue;
        if (s->kind == STM_PAR) search_par(n, s);
        define(n, s->results);
        body->stms.at[kept++] = s;
    }
    body->stms.len = kept;
    n->depth--;
}

static void finish_with_addends(Builder *b, const Stm *s, const Addend *addend) {
    Value *array = build_finish(b, s->operand).at[0];
    CoreType type = array->type;
    Values indices = open_nest(b, type);
    Value *sum = build_index(b, array, indices);
    for (; addend; addend = addend->next)
        sum = build_sum(b, sum, build_index(b, addend->array, indices));
    build_forward(b, s, VALUES(close_nest(b, type, sum)));
}

typedef struct {
    Summing *summing;
    Map accumulators;
} BlockState;

static void sum_in_block(Visitor *v, Block *block);

// Outer nests come first, since they have the most levels to sum over.
static void sum_in_stm(Builder *b, Stm *s, void *data) {
    BlockState *state = data;
    Summing *summing = state->summing;
    const Addend *addend = s->kind == STM_FINISH ? map_get(&summing->addends, s->operand) : NULL;
    if (addend) {
        finish_with_addends(b, s, addend);
        return;
    }
    build_append(b, s);
    if (s->kind == STM_ACCUMULATE) map_add(summing->arena, &state->accumulators, s->results.at[0]);
    if (s->kind == STM_PAR && stm_contains(s, STM_EMIT))
        search_par(&(Nest){.summing = summing, .b = b, .accumulators = &state->accumulators}, s);
    stm_visit(&(Visitor){.block = sum_in_block, .data = summing}, s);
}

static void sum_in_block(Visitor *v, Block *block) {
    Summing *summing = v->data;
    if (!block_contains(block, STM_EMIT)) return;
    Builder b = {.program = summing->program, .arena = summing->program->c->arena};
    rewrite_block(&b, block, sum_in_stm, &(BlockState){.summing = summing});
}

typedef struct {
    Arena *arena;
    Map accumulators;
} EmittedTo;

static void note_emit(Visitor *v, Stm *s) {
    EmittedTo *found = v->data;
    if (s->kind == STM_EMIT) map_add(found->arena, &found->accumulators, s->emit.accumulator);
}

static bool drop_if_unused(Builder *b, Stm *s, void *emitted_to) {
    if (s->kind != STM_FINISH || map_get(emitted_to, s->operand)) return false;
    Stm *accumulate = stm_accumulate(s);
    Values arrays = accumulate->accumulate.arrays;
    if (arrays.len != 1) return false;
    // The accumulate becomes the array itself, which it has no need to kill.
    forward_result(accumulate, arrays.at[0]);
    s->operand->type = renamed_type(b, &(Map){0}, arrays.at[0]->type);
    build_forward(b, s, VALUES(build_copy(b, s->operand)));
    return true;
}

static void drop_unused_accumulators(Program *p) {
    EmittedTo found = {.arena = p->c->scratch};
    program_visit(p, block_visit,
                  &(Visitor){.block = block_visit, .stm = note_emit, .data = &found});
    replace_in_program(p, drop_if_unused, &found.accumulators);
}

// Fusion can dissolve an array once the par that makes it has no emit, which may free another emit.
void core_sum_emits(Program *p) {
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        Summing summing = {.program = p, .arena = p->c->scratch};
        program_visit(p, sum_in_block, &(Visitor){.block = sum_in_block, .data = &summing});
        if (summing.changed) drop_unused_accumulators(p);
        arena_release(p->c->scratch);
        if (!summing.changed) return;
        core_simplify(p);
        core_hoist_before_fusion(p);
        core_fuse(p);
    }
}
