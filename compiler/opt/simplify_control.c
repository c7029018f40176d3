// simplify_control.c: rules for `if`, loops and pars. Each removes the statement, or makes some of
// its results unused.
#include "compiler/opt/simplify.h"

enum {
    MOST_SPECULATED_COST = 12,   // Of the arms of an `if` that becomes selects.
    MOST_SELECTS = 8,            // Unless the arms are empty.
    MOST_COMPARED_RESULTS = 64,  // In the search for duplicates, which is quadratic.
    MOST_UNROLLED_SIZE = 100000, // In statements, when the user asks for it.
    SMALL_WIDTH = 4,
    SMALL_UNROLLED_SIZE = 96,
};

static void replace_all(Simplifier *sm, Values values, Values with) {
    EACH (i, values) simplify_replace(sm, values.at[i], with.at[i]);
}

bool simplify_if_before(Simplifier *sm, Stm *s) {
    const Stm *negation = value_prim(s->branch.condition, OP_NOT);
    if (negation && !negation->guards.len) {
        Block *then = s->branch.arms[0];
        s->branch.condition = negation->prim.args[0];
        s->branch.arms[0] = s->branch.arms[1];
        s->branch.arms[1] = then;
    }
    if (!s->branch.condition->is_constant) return false;
    const Block *taken = s->branch.arms[!s->branch.condition->constant.bits];
    build_in_place_of(sm->b, s, taken->stms);
    replace_all(sm, s->results, taken->yields);
    sm->again = true;
    return true;
}

// What it costs to run an arm whether or not it is taken; COST_UNBOUNDED if that is unsafe.
static size_t speculation_cost(const Block *arm) {
    size_t cost = 0;
    EACH (i, arm->stms) {
        Stm *s = arm->stms.at[i];
        if (s->kind != STM_PRIM && s->kind != STM_GUARD) return COST_UNBOUNDED;
        size_t own = traits_of_stm(s).cost;
        if (own >= COST_COSTLY) return COST_UNBOUNDED;
        cost += own;
    }
    return cost;
}

static bool becomes_selects(const Stm *s) {
    EACH (i, s->results) {
        if (value_is_array(s->results.at[i])) return false;
    }
    size_t cost = speculation_cost(s->branch.arms[0]) + speculation_cost(s->branch.arms[1]);
    return cost <= MOST_SPECULATED_COST && (!cost || s->results.len <= MOST_SELECTS);
}

// An earlier result of the same statement whose arms yield the same.
static Value *duplicate_result(const Stm *s, size_t position) {
    Values then = s->branch.arms[0]->yields, otherwise = s->branch.arms[1]->yields;
    for (size_t i = 0; i < position && i < MOST_COMPARED_RESULTS; i++)
        if (then.at[i] == then.at[position] && otherwise.at[i] == otherwise.at[position])
            return s->results.at[i];
    return NULL;
}

bool simplify_if_after(Simplifier *sm, Stm *s) {
    Block *then = s->branch.arms[0], *otherwise = s->branch.arms[1];
    bool dissolves = becomes_selects(s);
    if (dissolves) {
        build_in_place_of(sm->b, s, then->stms);
        build_in_place_of(sm->b, s, otherwise->stms);
    }
    EACH (i, s->results) {
        Value *result = s->results.at[i], *x = then->yields.at[i], *y = otherwise->yields.at[i];
        bool is_choice =
            !value_is_array(x) && simplify_is_outside(sm, x) && simplify_is_outside(sm, y);
        Value *equal = x == y ? x : NULL;
        if (!equal && (dissolves || is_choice))
            equal = build_select(sm->b, s->branch.condition, x, y);
        if (!equal) equal = duplicate_result(s, i);
        if (equal) simplify_replace(sm, result, equal);
        // Without this result, the rest may be cheap enough.
        sm->again |= equal && !dissolves;
    }
    return dissolves;
}

// Collects clones in a block of their own, to be spliced in.
static void splice_opened(Simplifier *sm, const Stm *s) {
    build_in_place_of(sm->b, s, build_close(sm->b, (Values){0})->stms);
    sm->again = true;
}

static void unroll_loop(Simplifier *sm, Stm *s, size_t count) {
    Values state = s->loop.initial;
    Map renaming = {0};
    build_open(sm->b);
    for (size_t i = 0; i < count; i++) {
        Values args = values_copy(sm->scratch, state);
        PUSH(sm->scratch, &args, core_int(sm->program, s->loop.count->type.elem, (int64_t)i));
        state = build_inline(sm->b, &renaming, s->loop.body, args);
    }
    splice_opened(sm, s);
    replace_all(sm, s->results, state);
}

bool simplify_loop_before(Simplifier *sm, Stm *s) {
    bool never_runs = !s->loop.count && value_is_int(s->loop.initial.at[s->loop.condition], false);
    size_t count = never_runs ? 0 : trip_count(s);
    if (count <= 1 || (s->attributes & ATTR_UNROLL &&
                       cost_times(count, traits_of_stm(s).size) <= MOST_UNROLLED_SIZE)) {
        unroll_loop(sm, s, count);
        return true;
    }
    EACH (i, s->results) {
        Value *param = s->loop.body->params.at[i];
        if (!simplify_invariant(sm, s->results.at[i])) continue;
        simplify_replace(sm, param, s->loop.initial.at[i]);
        simplify_replace(sm, s->results.at[i], s->loop.initial.at[i]);
    }
    return false;
}

// The state of a par's combiners while it is unrolled.
static Values neutral_state(Simplifier *sm, Combiners combiners) {
    Values state = {0};
    EACH (i, combiners) PUSH_ALL(sm->scratch, &state, combiners.at[i].neutral);
    return state;
}

static Values combine(Simplifier *sm, Combiners combiners, Values state, Values operands) {
    Values next = {0};
    EACH (i, combiners) {
        size_t width = combiners.at[i].neutral.len;
        Values args = values_copy(sm->scratch, values_slice(state, next.len, width));
        Values right = values_slice(operands, next.len, width);
        PUSH_ALL(sm->scratch, &args, right);
        Values combined = build_inline(sm->b, &(Map){0}, combiners.at[i].op, args);
        PUSH_ALL(sm->scratch, &next, combined);
    }
    return next;
}

// Builds one iteration, and returns its yields.
static Values unroll_iteration(Simplifier *sm, const Stm *s, size_t index, Values *scanned) {
    Map renaming = {0};
    const Block *body = s->par.body;
    rename_all(sm->b, &renaming, body->params, VALUES(core_i64(sm->program, (int64_t)index)));
    EACH (i, body->stms) {
        const Stm *stm = body->stms.at[i];
        if (stm->kind != STM_SCAN) {
            build_clone(sm->b, &renaming, stm);
            continue;
        }
        Values before = *scanned, operands = renamed_all(sm->b, &renaming, stm->scan.operands);
        *scanned = combine(sm, stm->scan.combiners, before, operands);
        rename_all(sm->b, &renaming, values_slice(stm->results, 0, before.len), *scanned);
        rename_all(sm->b, &renaming, values_slice(stm->results, before.len, before.len), before);
    }
    return renamed_all(sm->b, &renaming, body->yields);
}

static Value *array_of_rows(Simplifier *sm, CoreType type, Values rows) {
    Program *p = sm->program;
    type = core_rows_type(p, core_i64(p, (int64_t)rows.len), core_row_type(type, 1));
    if (type.rank == 1) return build_literal(sm->b, type, rows);
    Value *array = build_blank(sm->b, type);
    EACH (i, rows)
        array = build_update_row(sm->b, array, VALUES(core_i64(p, (int64_t)i)), rows.at[i]);
    return array;
}

static void unroll_par(Simplifier *sm, Stm *s, size_t width) {
    size_t rows = s->par.row_count;
    const Stm *scan = par_scan(s);
    Values reduced = neutral_state(sm, s->par.reductions);
    Values scanned = scan ? neutral_state(sm, scan->scan.combiners) : (Values){0};
    Values *items = NEW_ARRAY(sm->scratch, Values, rows), results = {0};
    build_open(sm->b);
    for (size_t i = 0; i < width; i++) {
        Values yields = unroll_iteration(sm, s, i, &scanned);
        for (size_t row = 0; row < rows; row++) PUSH(sm->scratch, &items[row], yields.at[row]);
        reduced = combine(sm, s->par.reductions, reduced, values_slice(yields, rows, reduced.len));
    }
    for (size_t row = 0; row < rows; row++)
        PUSH(sm->scratch, &results, array_of_rows(sm, s->results.at[row]->type, items[row]));
    PUSH_ALL(sm->scratch, &reduced, scanned);
    EACH (i, reduced) PUSH(sm->scratch, &results, build_copy(sm->b, reduced.at[i]));
    splice_opened(sm, s);
    replace_all(sm, s->results, results);
}

typedef struct {
    Simplifier *sm;
    bool found;
} MemorySearch;

static void find_memory(Visitor *v, Value **slot) {
    MemorySearch *search = v->data;
    bool is_memory = (*slot)->type.kind == CORE_ACCUMULATOR ||
                     (value_is_array(*slot) && !value_def(*slot, STM_LITERAL));
    search->found |= is_memory && simplify_is_outside(search->sm, *slot);
}

// A tiny par on scalars is better as scalars. One that touches memory is unrolled only to reduce
// within another par: on the host each access would be a transfer, and rows keep their nest.
static bool pays_to_unroll(Simplifier *sm, Stm *s, size_t width) {
    if (width > SMALL_WIDTH) return false;
    Traits traits = traits_of_block(s->par.body);
    if (traits.does & ~(DOES_READ | DOES_CHECK) || width * traits.size > SMALL_UNROLLED_SIZE)
        return false;
    EACH (i, s->results) {
        if (s->results.at[i]->type.rank > (i < s->par.row_count)) return false;
    }
    if (sm->par_depth && !s->par.row_count) return true;
    MemorySearch search = {sm, false};
    block_visit(&(Visitor){.use = find_memory, .block = block_visit, .data = &search}, s->par.body);
    return !search.found && !(sm->par_depth && s->par.row_count && !(traits.does & DOES_READ));
}

static bool unrolls(Simplifier *sm, Stm *s, size_t width) {
    const Stm *scan = width < COST_UNBOUNDED ? par_scan(s) : NULL;
    if (width == COST_UNBOUNDED || (scan && scan->guards.len) ||
        (int64_t)s->par.width->constant.bits < 0)
        return false;
    if (!width || pays_to_unroll(sm, s, width)) return true;
    return s->attributes & ATTR_UNROLL &&
           cost_times(width, traits_of_stm(s).size) <= MOST_UNROLLED_SIZE;
}

// The view of an array from outside that a par's row merely reads: its index is one offset, and
// nothing else varies.
static bool find_read_view(Simplifier *sm, const Stm *par, const Stm *read, View *view) {
    View inner = read->kind == STM_VIEW ? read->view.view : (View){.offsets = read->index.indices};
    view->offsets = values_copy(sm->scratch, inner.offsets);
    EACH (axis, inner.offsets) {
        if (inner.offsets.at[axis] == par_index(par) && !view->steps.len) {
            PUSH(sm->scratch, &view->steps, (ViewStep){axis, core_i64(sm->program, 1)});
            view->offsets.at[axis] = core_i64(sm->program, 0);
        } else if (!simplify_is_outside(sm, inner.offsets.at[axis])) {
            return false;
        }
    }
    if (!view->steps.len) return false;
    EACH (i, inner.steps) {
        if (!simplify_is_outside(sm, inner.steps.at[i].stride)) return false;
        PUSH(sm->scratch, &view->steps, inner.steps.at[i]);
    }
    return true;
}

// A row that only reads an array is a copy of it, which later reads bypass. A par that rearranges
// another par's rows stays, because fusion can join those two.
static Value *identity_row(Simplifier *sm, const Stm *s, size_t row) {
    const Stm *read = s->par.body->yields.at[row]->def;
    if (!read || (read->kind != STM_INDEX && read->kind != STM_VIEW)) return NULL;
    EACH (i, read->guards) {
        if (!simplify_is_outside(sm, read->guards.at[i])) return NULL;
    }
    Value *array = read->kind == STM_VIEW ? read->view.array : read->index.array;
    View view = {0};
    if (!simplify_is_outside(sm, array) || !find_read_view(sm, s, read, &view)) return NULL;
    Value *seen = build_view(sm->b, array, view, value_dims(s->results.at[row]));
    if (value_def(array, STM_PAR) && !array_is_contiguous(seen)) return NULL;
    add_guards(sm->program, seen->def, s->guards);
    add_guards(sm->program, seen->def, read->guards);
    return build_guarded(sm->b, build_copy(sm->b, seen), s->guards);
}

static Value *duplicate_row(Simplifier *sm, const Stm *s, size_t row) {
    Values yields = s->par.body->yields;
    for (size_t i = 0; i < row && i < MOST_COMPARED_RESULTS; i++)
        if (yields.at[i] == yields.at[row] &&
            alias_can_share(sm->aliases, s->results.at[row], s->results.at[i]))
            return s->results.at[i];
    return NULL;
}

// A row that is an `iota` or a `replicate` from outside is made in place, so the nest is perfect
// and the array outside can go.
static void sink_trivial_rows(Simplifier *sm, const Stm *s) {
    Block *body = s->par.body;
    for (size_t row = 0; row < s->par.row_count; row++) {
        Value *yield = body->yields.at[row];
        const Stm *source = value_def(yield, STM_PAR);
        if (!source || !simplify_is_outside(sm, yield) || source->par.level != LEVEL_SEQUENTIAL ||
            !par_is_trivial(source))
            continue;
        Builder b = builder_start(sm->program, body);
        Map renaming = {0};
        build_clone(&b, &renaming, source);
        body->yields.at[row] = renamed(&renaming, yield);
    }
}

bool simplify_par_after(Simplifier *sm, Stm *s) {
    if (s->par.level != LEVEL_SEQUENTIAL || s->attributes & ~ATTR_UNROLL) return false;
    if (unrolls(sm, s, trip_count(s))) {
        unroll_par(sm, s, trip_count(s));
        return true;
    }
    Values yields = s->par.body->yields;
    EACH (i, yields) yields.at[i] = simplify_read_source(sm, yields.at[i]);
    for (size_t row = 0; row < s->par.row_count; row++) {
        Value *equal = identity_row(sm, s, row);
        if (!equal) equal = duplicate_row(sm, s, row);
        if (equal) simplify_replace(sm, s->results.at[row], equal);
        sm->again |= equal != NULL;
    }
    sink_trivial_rows(sm, s);
    return false;
}
