// lockstep_copy.c: finds the loops and reductions whose length is the same for all items, and makes
// them all plain loops.
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/lower/tiling/interior.h"
#include "backend_gpu/lower/tiling/lockstep.h"

typedef struct {
    LockstepCode *copy;
    Builder builder;
    Map renaming;
    int64_t run_length;
    bool has_check, is_unsafe; // The second: a check comes before the end of a loop.
} Copier;

static Values copy_block(Copier *c, const Block *block, Values args);

static void mark_varying(Copier *c, Values values) {
    EACH (i, values) map_add(c->builder.arena, &c->copy->varying, values.at[i]);
}

// Classifies the statements of the open block from `first` on.
static void note_new(Copier *c, size_t first) {
    for (Stms stms = c->builder.block->stms; first < stms.len; first++) {
        Stm *s = stms.at[first];
        Values operands = stm_free_values(c->builder.arena, s);
        EACH (i, operands)
            if (map_get(&c->copy->varying, operands.at[i])) mark_varying(c, s->results);
        c->has_check |= stm_contains(s, STM_ASSERT) || stm_contains(s, STM_CALL);
    }
}

// Opens a loop's body, and returns its parameters: what it carries, and then the index.
static Values open_loop(Copier *c, Values initial, const Value *count) {
    Block *body = build_open(&c->builder);
    EACH (i, initial) build_param(&c->builder, initial.at[i]->type, NULL);
    mark_varying(c, body->params);
    build_param(&c->builder, count->type, NULL);
    return body->params;
}

static Values close_loop(Copier *c, Values initial, Value *count, Values next) {
    Values results = build_loop(&c->builder, initial, count, 0, build_close(&c->builder, next));
    PUSH(c->builder.arena, &c->copy->loops, results.at[0]->def);
    mark_varying(c, results);
    c->is_unsafe |= c->has_check;
    return results;
}

static Values copy_operator(void *c, const Block *op, Values args) {
    return copy_block(c, op, args);
}

static Values combine(Copier *c, Combiners combiners, Values left, Values right) {
    return combine_by_copying(c->builder.arena, combiners, left, right, copy_operator, c);
}

static Values copy_run(Copier *c, const Stm *par, Values neutral, Value *first, Value *count) {
    Values params = open_loop(c, neutral, count);
    Value *index = build_binary(&c->builder, OP_ADD, first, LAST(params));
    Values operands = copy_block(c, par->par.body, VALUES(index));
    return close_loop(c, neutral, count, combine(c, par->par.reductions, params, operands));
}

static Values copy_reduction(Copier *c, const Stm *par, Value *width) {
    Builder *b = &c->builder;
    Values neutral = {0};
    EACH (i, par->par.reductions) PUSH_ALL(b->arena, &neutral, par->par.reductions.at[i].neutral);
    neutral = renamed_all(b, &c->renaming, neutral);
    if (!c->run_length || !combiner_is_float_sum(&par->par.reductions.at[0]))
        return copy_run(c, par, neutral, core_i64(b->program, 0), width);
    Value *length = core_i64(b->program, c->run_length), *one = core_i64(b->program, 1);
    Value *last_run = build_binary(b, OP_DIV, build_binary(b, OP_SUB, width, one), length);
    Value *runs = build_binary(b, OP_ADD, last_run, one);
    Values params = open_loop(c, neutral, runs);
    Value *first = build_binary(b, OP_MUL, LAST(params), length);
    Value *count = build_binary(b, OP_MIN, build_binary(b, OP_SUB, width, first), length);
    Values part = copy_run(c, par, neutral, first, count);
    return close_loop(c, neutral, runs, combine(c, par->par.reductions, params, part));
}

static Values copy_loop(Copier *c, const Stm *loop, Value *count) {
    Values initial = renamed_all(&c->builder, &c->renaming, loop->loop.initial);
    Values next = copy_block(c, loop->loop.body, open_loop(c, initial, count));
    return close_loop(c, initial, count, next);
}

static bool goes_together(const Copier *c, const Stm *s) {
    Value *trips = fold_trips(s);
    if (!trips || !s->results.len || map_get(&c->copy->varying, renamed(&c->renaming, trips)))
        return false;
    // One loop cannot take some of its operands in runs.
    for (size_t i = 1; c->run_length && s->kind == STM_PAR && i < s->par.reductions.len; i++)
        if (combiner_is_float_sum(&s->par.reductions.at[i]) !=
            combiner_is_float_sum(&s->par.reductions.at[0]))
            return false;
    return true;
}

static Values copy_block(Copier *c, const Block *block, Values args) {
    Builder *b = &c->builder;
    rename_all(b, &c->renaming, block->params, args);
    EACH (i, block->stms) {
        const Stm *s = block->stms.at[i];
        size_t first = b->block->stms.len;
        b->span = s->span;
        if (goes_together(c, s)) {
            Value *count = renamed(&c->renaming, fold_trips(s));
            Values results = (s->kind == STM_LOOP ? copy_loop : copy_reduction)(c, s, count);
            rename_all(b, &c->renaming, s->results, results);
        } else {
            build_clone(b, &c->renaming, s);
            note_new(c, first);
        }
    }
    return renamed_all(b, &c->renaming, block->yields);
}

bool lockstep_copy(LockstepCode *copy, Lowering *l, const Block *code, Values indices,
                   int64_t run_length) {
    *copy = (LockstepCode){.code = NEW(l->arena, Block)};
    Block own = {.stms = code->stms, .yields = code->yields};
    EACH (i, own.yields)
        if (value_is_array(own.yields.at[i])) return false;
    if (!interior_can_copy(own.stms) || block_contains(&own, STM_TRACE) ||
        (!block_contains(&own, STM_LOOP) && !block_contains(&own, STM_PAR)))
        return false;
    Copier c = {copy, builder_start(l->program, copy->code), .run_length = run_length};
    mark_varying(&c, indices);
    copy->code->yields = copy_block(&c, &own, (Values){0});
    return copy->loops.len && !c.is_unsafe;
}
