// prepare_accumulators.c: reverse mode has rules for accumulators that sum, or that overwrite
// distinct elements. Any other's arrays are passed from statement to statement. A par logs its
// emits, which are then applied in parallel; an emit outside any par becomes an update.
#include "compiler/opt/differentiate/emit_log.h"
#include "compiler/opt/differentiate/thread.h"

static bool uses_accumulator(Builder *b, const Threading *t, Stm *s) {
    const Stm *accumulate = t->data;
    return stm_uses(b, s, accumulate->results.at[0]);
}

static Values update_by_emit(Builder *b, Values arrays, const Block *op, const Stm *emit) {
    Values indices = emit->emit.indices, next = emit->emit.values, old = {0}, updated = {0};
    Value *inside = build_in_range(b, arrays.at[0], indices);
    build_open(b);
    if (op) {
        EACH (k, next) PUSH(b->arena, &old, build_copy(b, build_row(b, arrays.at[k], indices)));
        next = combine_with(b, op, old, next);
    }
    EACH (k, next) PUSH(b->arena, &updated, build_update_row(b, arrays.at[k], indices, next.at[k]));
    arrays = build_or_else(b, inside, build_close(b, updated), arrays);
    build_guarded(b, arrays.at[0], emit->guards);
    return arrays;
}

static Values apply_log(Builder *b, Values arrays, Combiner combiner, EmitLog log) {
    if (!combiner.op) return scatter_logged(b, arrays, log);
    if (log.values.at[0]->type.rank == 1 && combiner_extremum(&combiner) != OP_ADD)
        return keep_logged_extrema(b, arrays.at[0], log, combiner);
    return combine_logged(b, arrays, log, combiner);
}

static bool replace_use(Builder *b, Threading *t, Stm *s) {
    const Stm *accumulate = t->data;
    Combiner combiner = accumulate->accumulate.combiner;
    switch (s->kind) {
    case STM_EMIT: t->state = update_by_emit(b, t->state, combiner.op, s); return true;
    case STM_FINISH: build_forward(b, s, t->state); return true;
    case STM_PAR: {
        EmitLogs logs = log_emits(b, s, accumulate);
        EACH (i, logs) t->state = apply_log(b, t->state, combiner, logs.at[i]);
        return logs.len > 0;
    }
    default: return false;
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

static void remove_accumulator(Program *p, Block *block, size_t at) {
    Stm *accumulate = block->stms.at[at];
    Stms later = {block->stms.at + at + 1, block->stms.len - at - 1, 0};
    Builder b = builder_rewrite(p, block, at);
    Threading threading = {accumulate->accumulate.arrays, uses_accumulator, replace_use,
                           accumulate};
    thread_statements(&b, &threading, later);
}

static void prepare_block(Visitor *v, Block *block) {
    const Preparation *p = v->data;
    EACH (i, block->stms) stm_visit(v, block->stms.at[i]);
    EACH (i, block->stms) {
        while (i < block->stms.len && lacks_rule(p, block->stms.at[i]))
            remove_accumulator(p->program, block, i);
    }
}

void prepare_accumulators(Program *p, Block *body) {
    Preparation preparation = {.program = p};
    EACH (i, body->params) map_add(p->c->scratch, &preparation.active, body->params.at[i]);
    mark_active(p->c->scratch, &preparation.active, body);
    prepare_block(&(Visitor){.block = prepare_block, .data = &preparation}, body);
}
