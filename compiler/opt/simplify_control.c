// simplify_control.c: rules for `if` and loops. Each removes the statement, or makes some of
// its results unused.
#include "compiler/opt/simplify.h"
#include "compiler/opt/small_arrays.h"

enum {
    MOST_SPECULATED_COST = 12, // Of the arms of an `if` that becomes selects.
    MOST_SPELLED_ELEMENTS = 12,
    MOST_SPELLED_SIZE = 1024,
    MOST_SELECTS = 8, // Unless the arms are empty.
};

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
    EACH (i, s->results) simplify_replace(sm, s->results.at[i], taken->yields.at[i]);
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

// Within a par, small arrays that an arm or a loop's body makes as literals cross control flow as
// their elements, so that they can stay in registers.
static bool is_scalarised(const Simplifier *sm, const Stm *s, Values made, Values also_made) {
    bool has_literal = false;
    for (size_t i = 0; sm->par_depth && i < s->results.len; i++) {
        if (!small_element_count(s->results.at[i]->type)) return false;
        has_literal |=
            value_def(made.at[i], STM_LITERAL) || value_def(also_made.at[i], STM_LITERAL);
    }
    return has_literal;
}

static bool scalarise_if(Simplifier *sm, Stm *s) {
    Block **arms = s->branch.arms;
    if (!is_scalarised(sm, s, arms[0]->yields, arms[1]->yields)) return false;
    for (size_t i = 0; i < 2; i++) {
        build_reopen(sm->b, arms[i]);
        build_close(sm->b, build_elements(sm->b, arms[i]->yields, s->results));
    }
    build_open(sm->b);
    Values elements = build_if(sm->b, s->branch.condition, arms[0], arms[1]);
    simplify_replace_by_opened(sm, s, build_arrays(sm->b, elements, s->results));
    return true;
}

// Asks that the map which makes a small array be unrolled, with those that make its rows.
static void spell_out(Simplifier *sm, const Value *v) {
    Stm *par = value_def(v, STM_PAR);
    if (!par || par->attributes || !value_is_array(v) || simplify_is_outside(sm, v)) return;
    par->attributes = ATTR_UNROLL;
    sm->again = true;
    if (value_position(v) < par->par.row_count)
        spell_out(sm, par->par.body->yields.at[value_position(v)]);
}

// A light loop whose state is a few elements, such as a sum of vectors, should make literals.
static void spell_out_state(Simplifier *sm, const Stm *s) {
    size_t elements = 0;
    bool has_map = false;
    EACH (i, s->results) {
        size_t count = small_element_count(s->results.at[i]->type);
        if (!count) return;
        elements += count;
        has_map |= count > 1 && value_def(s->loop.body->yields.at[i], STM_PAR);
    }
    if (!sm->par_depth || !has_map || elements > MOST_SPELLED_ELEMENTS) return;
    Traits traits = traits_of_block(s->loop.body);
    if (traits.cost >= COST_UNBOUNDED || elements * traits.size > MOST_SPELLED_SIZE) return;
    EACH (i, s->results) spell_out(sm, s->loop.body->yields.at[i]);
}

bool simplify_loop_after(Simplifier *sm, Stm *s) {
    const Block *body = s->loop.body;
    if (!is_scalarised(sm, s, body->yields, body->yields)) {
        spell_out_state(sm, s);
        return false;
    }
    Builder *b = sm->b;
    build_open(b);
    Values initial = build_elements(b, s->loop.initial, s->results);
    Block *scalar_body = build_open(b);
    EACH (i, initial) build_param(b, initial.at[i]->type, NULL);
    Values args = build_arrays(b, scalar_body->params, s->results);
    size_t condition = 0;
    while (!s->loop.count && scalar_body->params.at[condition] != args.at[s->loop.condition])
        condition++;
    Value *index =
        s->loop.count ? build_param(b, s->loop.count->type, LAST(body->params)->name) : NULL;
    if (index) PUSH(sm->scratch, &args, index);
    build_close(b, build_elements(b, build_inline(b, &(Map){0}, body, args), s->results));
    Values elements = build_loop(b, initial, s->loop.count, condition, scalar_body);
    elements.at[0]->def->attributes = s->attributes;
    simplify_replace_by_opened(sm, s, build_arrays(b, elements, s->results));
    return true;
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
    if (scalarise_if(sm, s)) return true;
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

void simplify_replace_by_opened(Simplifier *sm, const Stm *s, Values results) {
    build_in_place_of(sm->b, s, build_close(sm->b, (Values){0})->stms);
    EACH (i, results) simplify_replace(sm, s->results.at[i], results.at[i]);
    sm->again = true;
}

static void unroll_loop(Simplifier *sm, Stm *s, size_t count) {
    Values state = s->loop.initial;
    Map renaming = {0};
    build_open(sm->b);
    for (size_t i = 0; s->loop.count && i < count; i++) {
        Values args = values_copy(sm->scratch, state);
        PUSH(sm->scratch, &args, core_int(sm->program, s->loop.count->type.elem, (int64_t)i));
        state = build_inline(sm->b, &renaming, s->loop.body, args);
    }
    simplify_replace_by_opened(sm, s, state);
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
        if (!simplify_is_invariant(sm, s->results.at[i])) continue;
        simplify_replace(sm, param, s->loop.initial.at[i]);
        simplify_replace(sm, s->results.at[i], s->loop.initial.at[i]);
    }
    return false;
}
