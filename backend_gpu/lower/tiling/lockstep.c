// lockstep.c: see lockstep.h. An item's state has a private array with an element for each item.
// Index arithmetic has none: each stretch of code between loops works it out again.
#include "backend_gpu/lower/tiling/lockstep.h"

#include "backend_gpu/lower/tiling/interior.h"

void lockstep_close(const Lockstep *x) {
    for (size_t loop = 0; loop < x->depth; loop++) gen_leave(x->l->b);
}

Stms lockstep_resume(Lockstep *x, ImpExp *item, Values wanted) {
    Lowering *l = x->l;
    Stms needed = stms_needed(l->arena, x->visible, wanted, &x->stored, &(Map){0});
    Values inputs = block_free_values(l->arena, &(Block){.stms = needed, .yields = wanted});
    EACH (i, inputs) {
        const Column *column = map_get(&x->stored, inputs.at[i]);
        if (column && column->memory)
            lower_bind_scalar(l, inputs.at[i],
                              gen_read(l->b, "x", column->type, column->memory, item));
        else if (!column && x->supply)
            x->supply(x, inputs.at[i]);
    }
    return needed;
}

ImpExps lockstep_compute(Lockstep *x, ImpExp *item, Values wanted) {
    Stms stms = lockstep_resume(x, item, wanted);
    EACH (i, stms) lower_stm(x->l, stms.at[i]);
    return lower_scalars(x->l, wanted);
}

static void compute_into(Lockstep *x, Columns columns, Values wanted) {
    ImpBuilder *b = x->l->b;
    ImpExp *item = x->open(x);
    columns_write(b, columns, item, lockstep_compute(x, item, wanted));
    lockstep_close(x);
}

static void find_in(Lockstep *x, Values values, const Column *columns) {
    EACH (i, values) map_put(x->l->arena, &x->stored, values.at[i], &columns[i]);
}

// Whether it is more than index arithmetic. Floats stand for whatever else is costly.
static bool is_worth_keeping(Lockstep *x, Value *v) {
    if (v->type.kind != CORE_SCALAR || map_get(&x->stored, v)) return false;
    Stms stms = stms_needed(x->l->arena, x->visible, VALUES(v), &x->stored, &(Map){0});
    return stms.len && (prim_is_float(v->type.elem) || !stms_are_harmless(stms));
}

// Returns the loop's state, which starts with what it carries.
static Columns start_loop(Lockstep *x, Stm *loop) {
    Arena *arena = x->l->arena;
    ImpBuilder *b = x->l->b;
    Values used = block_free_values(arena, loop->loop.body), kept = {0};
    EACH (i, used)
        if (is_worth_keeping(x, used.at[i])) PUSH(arena, &kept, used.at[i]);
    Values all = values_concat(arena, loop->loop.initial, kept);
    Columns state = columns_new(b, "state", SPACE_PRIVATE, tuple_like(b, all), x->items);
    compute_into(x, state, all);
    find_in(x, kept, state.at + loop->loop.initial.len);
    return state;
}

ImpExps lockstep_common(Lockstep *x, const Stm *loop, ImpExp *trip, Values wanted) {
    size_t visible = x->visible.len;
    lower_bind_scalar(x->l, LAST(loop->loop.body->params), gen_let(x->l->b, "trip", trip));
    PUSH_ALL(x->l->arena, &x->visible, loop->loop.body->stms);
    ImpExps values = lockstep_compute(x, imp_i32(x->l->b, 0), wanted);
    x->visible.len = visible;
    return values;
}

void lockstep_trip(Lockstep *x, const Stm *loop, ImpExp *trip, Values given) {
    const Block *body = loop->loop.body;
    size_t visible = x->visible.len;
    find_in(x, given, NEW_ARRAY(x->l->arena, Column, given.len));
    lower_bind_scalar(x->l, LAST(body->params), gen_let(x->l->b, "trip", trip));
    lockstep_run_loops(x, body->stms);
    Columns carried = {map_get(&x->stored, body->params.at[0]), body->yields.len, 0};
    compute_into(x, carried, body->yields);
    x->visible.len = visible;
}

static void run_loop(Lockstep *x, Stm *loop) {
    ImpBuilder *b = x->l->b;
    Columns state = start_loop(x, loop);
    find_in(x, values_slice(loop->loop.body->params, 0, loop->results.len), state.at);
    ImpExp *count = lockstep_compute(x, imp_i32(b, 0), VALUES(loop->loop.count)).at[0];
    if (x->repeat) {
        x->repeat(x, loop, count);
    } else {
        // The items give a device's compiler enough to overlap, and unrolling would cost registers.
        GEN_ROLLED (b, trip, NULL, count, NULL) lockstep_trip(x, loop, trip, (Values){0});
    }
    find_in(x, loop->results, state.at);
}

void lockstep_run_loops(Lockstep *x, Stms stms) {
    EACH (i, stms) {
        bool is_shared = false;
        EACH (k, x->loops) is_shared |= x->loops.at[k] == stms.at[i];
        if (is_shared)
            run_loop(x, stms.at[i]);
        else
            PUSH(x->l->arena, &x->visible, stms.at[i]);
    }
}
