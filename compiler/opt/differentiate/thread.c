#include "compiler/opt/differentiate/thread.h"

static void thread_block(Builder *b, Threading t, Block *block) {
    Stms old = block->stms;
    block->stms = (Stms){0};
    build_reopen(b, block);
    thread_statements(b, &t, old);
    build_close(b, values_concat(b->arena, block->yields, t.state));
}

static void append_with_state(Builder *b, Threading *t, Stm *s) {
    t->state = values_like(b, t->state);
    EACH (k, t->state) t->state.at[k]->def = s;
    s->results = values_concat(b->arena, s->results, t->state);
    build_append(b, s);
}

static void thread_loop(Builder *b, Threading *t, Stm *s) {
    Block *body = s->loop.body;
    Threading inner = *t;
    inner.state = values_like(b, t->state);
    Value *index = s->loop.count ? LAST(body->params) : NULL;
    body->params =
        values_concat(b->arena, values_slice(body->params, 0, s->results.len), inner.state);
    if (index) PUSH(b->arena, &body->params, index);
    s->loop.initial = values_concat(b->arena, s->loop.initial, t->state);
    thread_block(b, inner, body);
    append_with_state(b, t, s);
}

// The par as a counted loop that is not yet in any block.
static Stm *par_as_loop(Builder *b, const Stm *par) {
    Values initial = {0}, yields = {0};
    size_t rows = par->par.row_count;
    for (size_t r = 0; r < rows; r++)
        PUSH(b->arena, &initial, build_zero(b, par->results.at[r]->type));
    EACH (c, par->par.reductions) PUSH_ALL(b->arena, &initial, par->par.reductions.at[c].neutral);
    build_open(b);
    Values state = mirror_params(b, &(Map){0}, par->results);
    Value *index = build_param(b, core_scalar_type(PRIM_I64), NULL);
    Values own = build_inline(b, &(Map){0}, par->par.body, VALUES(index));
    for (size_t r = 0; r < rows; r++)
        PUSH(b->arena, &yields, build_update_row(b, state.at[r], VALUES(index), own.at[r]));
    EACH (c, par->par.reductions) {
        Combiner combiner = par->par.reductions.at[c];
        size_t width = combiner.neutral.len;
        Values combined = combine_with(b, combiner.op, values_slice(state, yields.len, width),
                                       values_slice(own, yields.len, width));
        EACH (k, combined) PUSH(b->arena, &yields, build_copy(b, combined.at[k]));
    }
    build_loop(b, initial, par->par.width, 0, build_close(b, yields));
    Stm *loop = b->block->stms.at[--b->block->stms.len];
    loop->guards = par->guards;
    return loop;
}

static void thread_within(Builder *b, Threading *t, Stm *s) {
    if (s->kind == STM_IF) {
        thread_block(b, *t, s->branch.arms[0]);
        thread_block(b, *t, s->branch.arms[1]);
        append_with_state(b, t, s);
    } else if (s->kind == STM_LOOP) {
        thread_loop(b, t, s);
    } else {
        Stm *loop = par_as_loop(b, s);
        thread_loop(b, t, loop);
        Values results = values_copy(b->arena, values_slice(loop->results, 0, s->results.len));
        for (size_t k = s->par.row_count; k < results.len; k++)
            results.at[k] = build_copy(b, results.at[k]); // It may be the neutral element.
        build_forward(b, s, results);
    }
}

void thread_statements(Builder *b, Threading *t, Stms stms) {
    EACH (i, stms) {
        Stm *s = stms.at[i];
        b->span = s->span;
        if (!t->concerns(b, t, s))
            build_append(b, s);
        else if (!t->step(b, t, s))
            thread_within(b, t, s);
    }
}
