// prepare_accumulators.c: reverse mode has rules for accumulators that sum, or that overwrite
// distinct elements. A histogram of minima or maxima becomes a gather of each bin's winner, and a
// scatter lets only the last writer of each element write. In any other case the emits become
// updates, in order, and the pars around them become loops.
#include <assert.h>

#include "compiler/opt/differentiate/ad.h"

static bool uses_value(Builder *b, Stm *s, const Value *v) {
    Values operands = stm_free_values(ad_scratch(b), s);
    EACH (i, operands) {
        if (operands.at[i] == v) return true;
    }
    return false;
}

typedef struct {
    const Stm *accumulate;
    Values arrays; // As they are after the statements so far.
} Threading;

static Values apply_operator(Builder *b, const Block *op, Values left, Values right) {
    assert(left.len);
    if (value_is_array(op->params.at[0]) || !value_is_array(left.at[0]))
        return build_inline(b, &(Map){0}, op, values_concat(b->arena, left, right));
    Values rows = rows_at(b, values_concat(b->arena, left, right), build_open_par(b));
    Values combined = apply_operator(b, op, values_slice(rows, 0, left.len),
                                     values_slice(rows, left.len, left.len));
    return build_map(b, left.at[0]->type.dims[0], build_close(b, combined));
}

static void thread_emit(Builder *b, Threading *t, const Stm *emit) {
    const Block *op = t->accumulate->accumulate.combiner.op;
    Values indices = emit->emit.indices, next = emit->emit.values, old = {0}, updated = {0};
    Value *inside = build_in_range(b, t->arrays.at[0], indices);
    build_open(b);
    if (op) {
        EACH (k, next) PUSH(b->arena, &old, build_copy(b, build_row(b, t->arrays.at[k], indices)));
        next = apply_operator(b, op, old, next);
    }
    EACH (k, next)
        PUSH(b->arena, &updated, build_update_row(b, t->arrays.at[k], indices, next.at[k]));
    Block *then = build_close(b, updated);
    build_open(b);
    t->arrays = build_if(b, inside, then, build_close(b, t->arrays));
    build_guarded(b, t->arrays.at[0], emit->guards);
}

static void thread_stm(Builder *b, Threading *t, Stm *s);

static void thread_block(Builder *b, Threading t, Block *block) {
    Stms old = block->stms;
    block->stms = (Stms){0};
    build_reopen(b, block);
    EACH (i, old) thread_stm(b, &t, old.at[i]);
    build_close(b, values_concat(b->arena, block->yields, t.arrays));
}

static void add_threaded_results(Builder *b, Threading *t, Stm *s) {
    Values results = {0};
    EACH (k, t->arrays) PUSH(b->arena, &results, stm_add_result(b, s, t->arrays.at[k]->type));
    t->arrays = results;
    build_append(b, s);
}

static void thread_loop(Builder *b, Threading *t, Stm *s) {
    Block *body = s->loop.body;
    Threading inner = {.accumulate = t->accumulate};
    EACH (k, t->arrays)
        PUSH(b->arena, &inner.arrays, core_value(b->program, t->arrays.at[k]->type, NULL));
    Value *index = LAST(body->params);
    body->params =
        values_concat(b->arena, values_slice(body->params, 0, s->results.len), inner.arrays);
    PUSH(b->arena, &body->params, index);
    s->loop.initial = values_concat(b->arena, s->loop.initial, t->arrays);
    thread_block(b, inner, body);
    add_threaded_results(b, t, s);
}

// The par, a map with sums, as a counted loop that is not yet in any block.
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
    EACH (k, own) {
        PUSH(b->arena, &yields,
             k < rows ? build_update_row(b, state.at[k], VALUES(index), own.at[k])
                      : build_sum(b, state.at[k], own.at[k]));
    }
    build_loop(b, initial, par->par.width, 0, build_close(b, yields));
    Stm *loop = b->block->stms.at[--b->block->stms.len];
    loop->guards = par->guards;
    return loop;
}

static void thread_stm(Builder *b, Threading *t, Stm *s) {
    if (!uses_value(b, s, t->accumulate->results.at[0])) {
        build_append(b, s);
    } else if (s->kind == STM_EMIT) {
        thread_emit(b, t, s);
    } else if (s->kind == STM_FINISH) {
        build_forward(b, s, t->arrays);
    } else if (s->kind == STM_IF) {
        thread_block(b, *t, s->branch.arms[0]);
        thread_block(b, *t, s->branch.arms[1]);
        add_threaded_results(b, t, s);
    } else if (s->kind == STM_LOOP) {
        thread_loop(b, t, s);
    } else {
        Stm *loop = par_as_loop(b, s);
        thread_loop(b, t, loop);
        build_forward(b, s, values_slice(loop->results, 0, s->results.len));
    }
}

// The accumulator's one emit, if that stands directly in a par of this block.
static Stm *only_emit(Builder *b, Stms stms, const Value *accumulator, Stm **par) {
    Stm *emit = NULL;
    EACH (i, stms) {
        Stm *s = stms.at[i];
        if (s->kind == STM_FINISH || !uses_value(b, s, accumulator)) continue;
        if (s->kind != STM_PAR) return NULL;
        *par = s;
        EACH (k, s->par.body->stms) {
            Stm *inner = s->par.body->stms.at[k];
            if (!uses_value(b, inner, accumulator)) continue;
            if (emit || inner->kind != STM_EMIT) return NULL;
            emit = inner;
        }
    }
    return emit;
}

// For each bin, the first position whose value is the bin's; the number of values if there is none.
static Value *find_winners(Builder *b, Value *best, Values keys, Value *values) {
    Value *count = values->type.dims[0];
    Value *none = build_fill(b, core_array_type(PRIM_I64, best->type.rank, best->type.dims), count);
    Combiner first = build_combiner(b, OP_MIN, core_i64(b->program, INT64_MAX));
    Value *winners = build_accumulate(b, VALUES(none), first, false);
    Value *i = build_open_par(b);
    Values bin = rows_at(b, keys, i);
    Value *inside = build_in_range(b, best, bin);
    build_open(b);
    Value *value = build_index(b, values, VALUES(i));
    Value *wins = build_binary(b, OP_EQ, value, build_index(b, best, bin));
    build_emit(b, winners, bin, VALUES(build_select(b, wins, i, count)));
    Block *then = build_close(b, (Values){0});
    build_open(b);
    build_if(b, inside, then, build_close(b, (Values){0}));
    build_map(b, count, build_close(b, (Values){0}));
    return build_finish(b, winners).at[0];
}

static Value *gather_winners(Builder *b, Value *start, Value *best, Stm *par, const Stm *emit) {
    Map renaming = {0};
    mute_emits(b, &renaming, par);
    build_inline(b, &renaming, par->par.body, VALUES(build_open_par(b)));
    Values own =
        renamed_all(b, &renaming, values_concat(b->arena, emit->emit.indices, emit->emit.values));
    Values columns = build_map(b, par->par.width, build_close(b, own));
    Value *values = LAST(columns);
    Value *winners = find_winners(b, best, values_slice(columns, 0, columns.len - 1), values);
    Values bin = open_nest(b, best->type);
    Value *winner = build_index(b, winners, bin), *initial = build_index(b, start, bin);
    Value *unbeaten = build_binary(b, OP_EQ, initial, build_index(b, best, bin));
    Value *stays = build_binary(b, OP_OR, unbeaten, build_binary(b, OP_EQ, winner, par->par.width));
    build_open(b);
    Block *then = build_close(b, VALUES(initial));
    build_open(b);
    Block *otherwise = build_close(b, VALUES(build_index(b, values, VALUES(winner))));
    return close_nest(b, best->type, build_if(b, stays, then, otherwise).at[0]);
}

// The histogram stays, to find the winners; nothing is differentiated through it.
static void rewrite_extrema(Builder *b, Stm *accumulate, Stms later, Stm *par, const Stm *emit) {
    Value *start = accumulate->accumulate.arrays.at[0];
    accumulate->accumulate.arrays.at[0] = build_copy(b, start);
    build_append(b, accumulate);
    EACH (i, later) {
        Stm *s = later.at[i];
        if (s->kind != STM_FINISH || stm_accumulate(s) != accumulate) {
            build_append(b, s);
            continue;
        }
        Value *best = build_finish(b, s->operand).at[0];
        build_forward(b, s, VALUES(gather_winners(b, start, best, par, emit)));
    }
}

// For each element that the par's emit can reach, the last index that writes it.
static Value *find_last_writers(Builder *b, Stm *par, const Stm *emit) {
    Value **dims = stm_accumulate(emit)->accumulate.arrays.at[0]->type.dims;
    Value *nobody = core_i64(b->program, -1);
    Value *none = build_fill(b, core_array_type(PRIM_I64, emit->emit.indices.len, dims), nobody);
    Value *writers = build_accumulate(b, VALUES(none), build_combiner(b, OP_MAX, nobody), false);
    Map renaming = {0};
    mute_emits(b, &renaming, par);
    Value *i = build_open_par(b);
    build_inline(b, &renaming, par->par.body, VALUES(i));
    build_emit(b, writers, renamed_all(b, &renaming, emit->emit.indices), VALUES(i));
    build_map(b, par->par.width, build_close(b, (Values){0}));
    LAST(b->block->stms)->guards = values_copy(b->arena, par->guards);
    return build_finish(b, writers).at[0];
}

// Sends the emit out of range unless this index is its element's writer.
static void emit_if_writer(Builder *b, Stm *emit, Value *writers, Value *index) {
    Values indices = emit->emit.indices;
    Value *nowhere = core_i64(b->program, -1), *inside = build_in_range(b, writers, indices);
    build_open(b);
    Block *then = build_close(b, VALUES(build_index(b, writers, indices)));
    build_open(b);
    Value *writer = build_if(b, inside, then, build_close(b, VALUES(nowhere))).at[0];
    indices.at[0] = build_select(b, build_binary(b, OP_EQ, writer, index), indices.at[0], nowhere);
}

static void rewrite_scatter(Builder *b, Stm *accumulate, Stms later, Stm *par, Stm *emit) {
    accumulate->accumulate.distinct = true;
    build_append(b, accumulate);
    EACH (i, later) {
        if (later.at[i] == par) {
            Value *writers = find_last_writers(b, par, emit);
            Stms old = par->par.body->stms;
            Builder inner = builder_rewrite(b->program, par->par.body, 0);
            EACH (k, old) {
                if (old.at[k] == emit) emit_if_writer(&inner, emit, writers, par_index(par));
                build_append(&inner, old.at[k]);
            }
        }
        build_append(b, later.at[i]);
    }
}

typedef struct {
    Program *program;
    Map active;
} Preparation;

static bool lacks_rule(const Preparation *p, const Stm *s) {
    if (s->kind != STM_ACCUMULATE || !map_get(&p->active, s->results.at[0])) return false;
    const Combiner *combiner = &s->accumulate.combiner;
    return combiner->op ? !combiner_is_sum(combiner) : !s->accumulate.distinct;
}

static void rewrite_accumulator(Preparation *p, Block *block, size_t at) {
    Stm *accumulate = block->stms.at[at], *par = NULL;
    Stms later = {block->stms.at + at + 1, block->stms.len - at - 1, 0};
    Builder b = builder_rewrite(p->program, block, at);
    b.span = accumulate->span;
    map_put(ad_scratch(&b), &p->active, accumulate->results.at[0], NULL);
    Stm *emit = only_emit(&b, later, accumulate->results.at[0], &par);
    const Combiner *combiner = &accumulate->accumulate.combiner;
    if (emit && !combiner->op) {
        rewrite_scatter(&b, accumulate, later, par, emit);
    } else if (emit && !value_is_array(emit->emit.values.at[0]) &&
               combiner_extremum(combiner) != OP_ADD) {
        rewrite_extrema(&b, accumulate, later, par, emit);
    } else {
        Threading threading = {accumulate, accumulate->accumulate.arrays};
        EACH (i, later) thread_stm(&b, &threading, later.at[i]);
    }
}

static void prepare_block(Visitor *v, Block *block) {
    EACH (i, block->stms) stm_visit(v, block->stms.at[i]);
    EACH (i, block->stms) {
        while (i < block->stms.len && lacks_rule(v->data, block->stms.at[i]))
            rewrite_accumulator(v->data, block, i);
    }
}

void prepare_accumulators(Program *p, Block *body) {
    Preparation preparation = {.program = p};
    EACH (i, body->params) map_add(p->c->scratch, &preparation.active, body->params.at[i]);
    mark_active(p->c->scratch, &preparation.active, body);
    prepare_block(&(Visitor){.block = prepare_block, .data = &preparation}, body);
}
