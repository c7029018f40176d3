// reverse_loop.c: reverse mode for a counted loop. One run records the iterations on tapes; a
// second goes through them backward, replaying each from its record.
#include <assert.h>

#include "compiler/opt/differentiate/tape.h"

// Each array, after its dimensions, so that a loop can carry it whatever its shape becomes.
static Values with_dimensions(Builder *b, Values values) {
    Values all = {0};
    EACH (i, values) {
        PUSH_ALL(b->arena, &all, value_dims(values.at[i]));
        PUSH(b->arena, &all, values.at[i]);
    }
    return all;
}

static Values without_dimensions(Builder *b, Values all, Values like) {
    Values values = {0};
    size_t at = 0;
    EACH (i, like) {
        at += like.at[i]->type.rank;
        PUSH(b->arena, &values, all.at[at++]);
    }
    return values;
}

static Values add_carried_params(Builder *b, Values like) {
    Values params = {0};
    EACH (i, like) {
        Values dims = {0};
        for (size_t d = 0; d < like.at[i]->type.rank; d++)
            PUSH(b->arena, &dims, build_param(b, core_scalar_type(PRIM_I64), NULL));
        CoreType type = core_array_type(like.at[i]->type.elem, dims.len, dims.at);
        PUSH(b->arena, &params, build_param(b, type, NULL));
    }
    return params;
}

// Gives the adjoints of the initial values, then the contributions to what the body captures.
static Values run_backward(const Tapes *t, Block *replay, Values start, Values captured) {
    Reverse *r = t->r;
    const Stm *s = t->loop;
    Builder *b = r->b;
    Value *count = primal_of(r, s->loop.count);
    size_t carried = s->results.len;
    build_open(b);
    Values adjoints = add_carried_params(b, start), yields = {0};
    assert(carried <= adjoints.len && captured.len == adjoints.len - carried);
    Value *done = build_param(b, count->type, NULL);
    Value *last = build_binary(b, OP_SUB, count, core_int(b->program, count->type.elem, 1));
    Value *index = build_binary(b, OP_SUB, last, done);
    Adjoint *seeds = NEW_ARRAY(ad_scratch(b), Adjoint, carried);
    for (size_t i = 0; i < carried; i++) seeds[i] = (Adjoint){adjoints.at[i], true};
    reverse_block(r, replay, tapes_arguments(t, index), seeds);
    for (size_t i = 0; i < carried; i++)
        PUSH(b->arena, &yields, take_owned(r, replay->params.at[i]));
    EACH (i, captured) {
        Value *more = take_adjoint(r, captured.at[i]).value;
        PUSH(b->arena, &yields, build_sum(b, adjoints.at[carried + i], more));
    }
    Block *body = build_close(b, with_dimensions(b, yields));
    Values results = build_loop(b, with_dimensions(b, start), count, 0, body);
    keep_guards(r, s);
    return without_dimensions(b, results, start);
}

void reverse_loop(Reverse *r, Stm *s) {
    Builder *b = r->b;
    Tapes tapes = tapes_plan(r, s);
    tapes_record(&tapes);
    Block *replay = tapes_replay_body(&tapes);
    Values start = {0};
    EACH (i, s->results) {
        if (map_get(&r->active, s->loop.body->params.at[i]))
            map_add(ad_scratch(b), &r->active, replay->params.at[i]);
        PUSH(b->arena, &start, take_owned(r, s->results.at[i]));
    }
    mark_active(ad_scratch(b), &r->active, replay);
    Captures captures = begin_captures(r, block_free_values(ad_scratch(b), replay), (Values){0});
    EACH (i, captures.passed) PUSH(b->arena, &start, build_zero(b, captures.passed.at[i]->type));
    Values results = run_backward(&tapes, replay, start, captures.passed);
    assert(results.len >= s->results.len);
    end_captures(r, captures, values_slice(results, s->results.len, captures.passed.len));
    EACH (i, s->results) contribute(r, s->loop.initial.at[i], (Adjoint){results.at[i], true});
}
