// scanner.c: parts a body at its scan, and finds what must pass from one part to the other.
#include "backend_gpu/lower/kernel/scanner.h"

enum { MOST_REPEATED_COST = 4 };

static Value *inclusive_of(const Scanner *s, size_t i) { return s->scan->results.at[i]; }

static Value *exclusive_of(const Scanner *s, size_t i) {
    return s->scan->results.at[s->op.neutral.len + i];
}

static void add_all(Arena *arena, Map *set, Values values) {
    EACH (i, values) map_add(arena, set, values.at[i]);
}

// The statements that are a few cheap operations on the indices and the streams.
static Map find_cheap(const Scanner *s) {
    Arena *arena = s->n->l->arena;
    Map cheap = {0}, costs = {0};
    EACH (i, s->before.stms) {
        const Stm *stm = s->before.stms.at[i];
        size_t *cost = NEW(arena, size_t);
        if (!nest_stream(s->n, stm))
            *cost = stm->kind == STM_PRIM ? cost_of((Stms){&s->before.stms.at[i], 1, 0})
                                          : COST_UNBOUNDED;
        for (size_t k = 0; stm->kind == STM_PRIM && k < prim_info(stm->prim.op)->arity; k++) {
            const Stm *source = stm->prim.args[k]->def;
            const size_t *earlier = source ? map_get(&costs, source) : NULL;
            if (earlier && *cost < COST_UNBOUNDED) *cost += *earlier;
        }
        map_put(arena, &costs, stm, cost);
        if (stm->kind == STM_PRIM && *cost <= MOST_REPEATED_COST) map_add(arena, &cheap, stm);
    }
    return cheap;
}

// Views and cheap scalars from before the scan are made again after it. Other scalars are kept, at
// the price of a register for each item.
static void find_live(Scanner *s, Map *used) {
    Arena *arena = s->n->l->arena;
    Map cheap = find_cheap(s);
    // The operands are wanted before any of the code after the scan has run.
    for (size_t i = 0; s->has_operands && i < s->scan->scan.operands.len; i++) {
        const Value *operand = s->scan->scan.operands.at[i];
        map_add(arena, used, operand);
        if (operand->def) map_put(arena, &cheap, operand->def, NULL);
    }
    Stms replayed = {0};
    EACH_REVERSE (i, s->before.stms) {
        Stm *stm = s->before.stms.at[i];
        bool replays = false;
        EACH (k, stm->results)
            replays |= map_get(used, stm->results.at[k]) &&
                       (value_is_array(stm->results.at[k]) || map_get(&cheap, stm));
        if (replays) {
            PUSH(arena, &replayed, stm);
            add_all(arena, used, stm_free_values(arena, stm));
            continue;
        }
        EACH (k, stm->results) {
            Value *v = stm->results.at[k];
            if (v->type.kind == CORE_SCALAR && map_get(used, v)) PUSH(arena, &s->live, v);
        }
    }
    Stms after = {0};
    EACH_REVERSE (i, replayed) PUSH(arena, &after, replayed.at[i]);
    PUSH_ALL(arena, &after, s->after.stms);
    s->after.stms = after;
}

static void find_needed(Scanner *s, Map *used) {
    Arena *arena = s->n->l->arena;
    size_t count = s->op.neutral.len;
    bool inclusive = false;
    s->needed = NEW_ARRAY(arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        inclusive |= map_get(used, inclusive_of(s, i)) != NULL;
        s->exclusive |= map_get(used, exclusive_of(s, i)) != NULL;
        s->needed[i] = map_get(used, inclusive_of(s, i)) || map_get(used, exclusive_of(s, i));
    }
    s->exclusive |= s->filter.stm != NULL;
    if (inclusive != s->exclusive && !s->filter.stm) return;
    for (size_t i = 0; i < count; i++) s->needed[i] = true;
    s->has_operands = s->exclusive;
}

void scanner_part_body(Scanner *s) {
    Nest *n = s->n;
    Arena *arena = n->l->arena;
    s->before = s->after = (Stage){.block = n->body.block};
    s->after.outputs = n->body.outputs;
    Stage *stage = &s->before;
    EACH (i, n->body.stms) {
        if (n->body.stms.at[i] == s->scan)
            stage = &s->after;
        else
            PUSH(arena, &stage->stms, n->body.stms.at[i]);
    }
    s->filter = filter_find(n, s->scan, s->after.stms);
    Map used = {0};
    add_all(arena, &used, stage_inputs(n, &s->after));
    find_needed(s, &used);
    find_live(s, &used);
}

Stage scanner_unfiltered(const Scanner *s) {
    Stage rest = {.block = s->after.block, .outputs = s->after.outputs};
    EACH (i, s->after.stms)
        if (s->after.stms.at[i] != s->filter.stm)
            PUSH(s->n->l->arena, &rest.stms, s->after.stms.at[i]);
    return rest;
}

Values scanner_operands_and(const Scanner *s, Values more) {
    return values_concat(s->n->l->arena, s->scan->scan.operands, more);
}

void scanner_bind_prefixes(const Scanner *s, ImpExps inclusive, ImpExps exclusive) {
    EACH (i, inclusive) lower_bind_scalar(s->n->l, inclusive_of(s, i), inclusive.at[i]);
    EACH (i, exclusive) lower_bind_scalar(s->n->l, exclusive_of(s, i), exclusive.at[i]);
}

ImpExps scanner_run_item(Scanner *s, const Stage *before, const Stage *after, Values wanted,
                         ImpExps carry) {
    Nest *n = s->n;
    ImpExps values = nest_run(n, before, scanner_operands_and(s, s->live), s->op.neutral);
    lower_bind_scalars(s->n->l, s->live, tuple_from(values, carry.len));
    ImpExps inclusive = operator_apply(&s->op, carry, values),
            exclusive = tuple_vars(n->b, "before", carry);
    tuple_set(n->b, carry, inclusive);
    scanner_bind_prefixes(s, inclusive, exclusive);
    return nest_run(n, after, wanted, (ImpExps){0});
}
