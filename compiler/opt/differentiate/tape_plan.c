// tape_plan.c: finds the arrays that a loop updates in place, and every read of them.
#include "compiler/opt/differentiate/tape.h"

typedef struct {
    Tapes *tapes;
    Builder *b;
    Values indices, counts; // Of the loops and pars around the statement being looked at.
    bool recordable;        // No use of such an array has been other than a read or an update.
} ReadSearch;

static bool is_in_place(const ReadSearch *t, const Value *v) {
    return map_get(&t->tapes->in_place, v);
}

static void share_memory(ReadSearch *t, const Value *v, const Value *with) {
    if (is_in_place(t, with)) map_add(ad_scratch(t->b), &t->tapes->in_place, v);
}

static void forbid_in_place(ReadSearch *t, Values values) {
    EACH (i, values) t->recordable &= !is_in_place(t, values.at[i]);
}

static Record record_of(Arena *arena, Value *value, Values indices, Values counts) {
    return (Record){.value = value,
                    .indices = values_copy(arena, indices),
                    .extents = values_concat(arena, counts, value_dims(value))};
}

static void note_read(ReadSearch *t, Value *value) {
    PUSH(t->b->arena, &t->tapes->records, record_of(t->b->arena, value, t->indices, t->counts));
}

static void find_reads(ReadSearch *t, const Block *block);

static void find_reads_repeated(ReadSearch *t, const Block *body, Value *count) {
    PUSH(t->b->arena, &t->indices, LAST(body->params));
    PUSH(t->b->arena, &t->counts, count);
    find_reads(t, body);
    t->indices.len--;
    t->counts.len--;
}

static void find_reads_in_loop(ReadSearch *t, const Stm *s) {
    const Block *body = s->loop.body;
    find_reads_repeated(t, body, s->loop.count);
    EACH (i, s->results) {
        t->recordable &= is_in_place(t, body->params.at[i]) || !is_in_place(t, body->yields.at[i]);
        share_memory(t, s->results.at[i], body->params.at[i]);
    }
}

static void find_reads_in_par(ReadSearch *t, Stm *s) {
    // A scan's or a reduction's reads must stay as prepare.c left them.
    if (par_scan(s) || (s->par.reductions.len && !combiner_is_sum(s->par.reductions.at))) {
        forbid_in_place(t, stm_free_values(ad_scratch(t->b), s));
        return;
    }
    find_reads_repeated(t, s->par.body, s->par.width);
    forbid_in_place(t, s->par.body->yields);
}

static void find_reads_in_stm(ReadSearch *t, Stm *s) {
    Values results = s->results;
    switch (s->kind) {
    case STM_INDEX:
        if (is_in_place(t, s->index.array)) note_read(t, results.at[0]);
        break;
    case STM_COPY:
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_FLATTEN:
        if (s->kind != STM_COPY && value_is_array(s->operand))
            share_memory(t, results.at[0], s->operand);
        else if (is_in_place(t, s->operand))
            note_read(t, results.at[0]);
        break;
    case STM_VIEW: share_memory(t, results.at[0], s->view.array); break;
    case STM_UPDATE:
        share_memory(t, results.at[0], s->update.array);
        if (!is_in_place(t, results.at[0])) forbid_in_place(t, VALUES(s->update.value));
        break;
    case STM_ACCUMULATE: break;
    case STM_FINISH:
        EACH (i, results)
            share_memory(t, results.at[i], stm_accumulate(s)->accumulate.arrays.at[i]);
        break;
    case STM_IF:
        for (size_t which = 0; which < 2; which++) {
            const Block *arm = s->branch.arms[which];
            find_reads(t, arm);
            EACH (i, results) share_memory(t, results.at[i], arm->yields.at[i]);
        }
        break;
    case STM_LOOP:
        // A while loop only counts another loop's iterations. An `opaque` reads the count.
        if (!s->loop.count) {
            map_add(ad_scratch(t->b), &t->tapes->in_place, LAST(results));
            break;
        }
        EACH (i, results) share_memory(t, s->loop.body->params.at[i], s->loop.initial.at[i]);
        find_reads_in_loop(t, s);
        break;
    case STM_PAR: find_reads_in_par(t, s); break;
    default: forbid_in_place(t, stm_free_values(ad_scratch(t->b), s)); break;
    }
}

static void find_reads(ReadSearch *t, const Block *block) {
    EACH (i, block->stms) find_reads_in_stm(t, block->stms.at[i]);
}

static void find_updated_params(Tapes *t) {
    // As an arm, without its parameters, the body has them as operands.
    Block statements = {.stms = t->loop->loop.body->stms};
    Stm once = {.kind = STM_IF, .branch.arms = {&statements}};
    Values killed = killed_operands(t->r->b, &once);
    EACH (i, killed) {
        if (!map_get(&t->outside, killed.at[i]))
            map_add(ad_scratch(t->r->b), &t->in_place, killed.at[i]);
    }
}

static void record_params(Tapes *t) {
    Arena *arena = t->r->b->arena;
    Values params = t->loop->loop.body->params;
    EACH (i, t->loop->results) {
        if (map_get(&t->in_place, params.at[i])) continue;
        PUSH(arena, &t->records,
             record_of(arena, params.at[i], VALUES(LAST(params)), VALUES(t->loop->loop.count)));
    }
    t->param_count = t->records.len;
}

Tapes tapes_plan(Reverse *r, Stm *loop) {
    Tapes t = {.r = r, .loop = loop};
    Values free_values = stm_free_values(ad_scratch(r->b), loop);
    EACH (i, free_values) map_add(ad_scratch(r->b), &t.outside, free_values.at[i]);
    find_updated_params(&t);
    record_params(&t);
    if (!t.in_place.len) return t;
    ReadSearch search = {.tapes = &t, .b = r->b, .recordable = true};
    find_reads_in_loop(&search, loop);
    if (search.recordable) return t;
    t.in_place = (Map){0};
    t.records.len = 0;
    record_params(&t);
    return t;
}
