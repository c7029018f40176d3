// neutrals.c: a kernel takes its neutral elements from the host, which in a loop would wait for one
// that comes from the device in every iteration. Such a reduction or scan instead counts whether it
// has seen anything, and the neutral element joins afterwards, on the device.
//
//   reduce op xs[0] xs
//     =>  (x, seen) = reduce op' (0, false) ...; if seen then op xs[0] x else xs[0]
//
// A primitive operation needs no count, since it has a neutral element of its own.
#include <assert.h>

#include "backend_gpu/plan/steps.h"

typedef struct {
    size_t loop_depth;
    bool changed;
} Lifter;

static bool has_device_neutral(Combiners combiners) {
    bool found = false;
    EACH (i, combiners) {
        Values neutral = combiners.at[i].neutral;
        EACH (k, neutral) {
            if (value_is_array(neutral.at[k])) return false;
            found |= comes_from_device(neutral.at[k]);
        }
    }
    return found;
}

// The constant that an operator of one primitive operation leaves every operand unchanged with.
static Value *own_neutral(Program *p, const Combiner *combiner) {
    const Block *op = combiner->op;
    const Stm *s = op->yields.len == 1 ? value_def(op->yields.at[0], STM_PRIM) : NULL;
    if (!s || prim_info(s->prim.op)->arity != 2) return NULL;
    bool swapped = s->prim.args[0] == op->params.at[1];
    if (s->prim.args[0] != op->params.at[swapped] || s->prim.args[1] != op->params.at[!swapped])
        return NULL;
    Scalar neutral;
    if (!prim_neutral(s->prim.op, op->yields.at[0]->type.elem, &neutral)) return NULL;
    return core_constant(p, neutral);
}

// `left` and `right` combined if `both`, else `alone`.
static Values combine_if(Builder *b, Value *both, const Block *op, Values left, Values right,
                         Values alone) {
    build_open(b);
    Block *then =
        build_close(b, build_inline(b, &(Map){0}, op, values_concat(b->arena, left, right)));
    build_open(b);
    return build_if(b, both, then, build_close(b, alone));
}

static Combiner lifted(Program *p, Span span, Combiner combiner) {
    Builder own = builder_start(p, &(Block){0}), *b = &own;
    b->span = span;
    size_t width = combiner.neutral.len;
    Values neutral = values_concat(b->arena, combiner.neutral, VALUES(core_bool(p, false)));
    EACH (k, combiner.neutral) neutral.at[k] = core_int(p, neutral.at[k]->type.elem, 0);
    Block *op = build_open(b);
    for (size_t k = 0; k < 2 * neutral.len; k++)
        build_param(b, neutral.at[k % neutral.len]->type, NULL);
    Values left = values_slice(op->params, 0, width),
           right = values_slice(op->params, width + 1, width);
    Value *has_left = op->params.at[width], *has_right = LAST(op->params);
    Values alone = {0};
    EACH (k, left) {
        Value *present = build_select(b, has_left, left.at[k], right.at[k]);
        PUSH(b->arena, &alone, present);
    }
    Value *both = build_binary(b, OP_AND, has_left, has_right);
    Values combined = combine_if(b, both, combiner.op, left, right, alone);
    Value *either = build_binary(b, OP_OR, has_left, has_right);
    build_close(b, values_concat(b->arena, combined, VALUES(either)));
    return (Combiner){op, neutral, combiner.commutes};
}

// The combiners with constant neutral elements.
static Combiners all_lifted(Builder *b, Combiners combiners) {
    Combiners all = {0};
    EACH (i, combiners) {
        Combiner one = combiners.at[i];
        Value *own = own_neutral(b->program, &one);
        if (own)
            one = clone_combiner(b, &(Map){0}, (Combiner){one.op, VALUES(own), one.commutes});
        else
            one = lifted(b->program, b->span, one);
        PUSH(b->arena, &all, one);
    }
    return all;
}

static bool is_counted(Program *p, const Combiner *combiner) { return !own_neutral(p, combiner); }

static Values lifted_operands(Builder *b, Combiners combiners, Values operands) {
    Values all = {0};
    for (size_t i = 0, at = 0; i < combiners.len; i++) {
        size_t end = at + combiners.at[i].neutral.len;
        assert(end <= operands.len);
        for (; at < end; at++) PUSH(b->arena, &all, operands.at[at]);
        if (is_counted(b->program, &combiners.at[i]))
            PUSH(b->arena, &all, core_bool(b->program, true));
    }
    return all;
}

// What the combiners would have given, from the lifted ones' values at `*at`, which moves past
// them.
static Values joined_with_neutrals(Builder *b, Combiners combiners, Values found, size_t *at) {
    Values results = {0};
    EACH (i, combiners) {
        Combiner combiner = combiners.at[i];
        Values total = values_slice(found, *at, combiner.neutral.len);
        *at += total.len;
        Value *seen =
            is_counted(b->program, &combiner) ? found.at[(*at)++] : core_bool(b->program, true);
        Values joined = combine_if(b, seen, combiner.op, combiner.neutral, total, combiner.neutral);
        PUSH_ALL(b->arena, &results, joined);
    }
    return results;
}

static void lift_scan(Builder *b, Stm *s, void *data) {
    (void)data;
    if (s->kind != STM_SCAN) {
        build_append(b, s);
        return;
    }
    Combiners combiners = s->scan.combiners, constant = all_lifted(b, combiners);
    Values found = build_scan(b, constant, lifted_operands(b, combiners, s->scan.operands));
    size_t at = 0;
    Values inclusive = joined_with_neutrals(b, combiners, found, &at);
    Values exclusive = joined_with_neutrals(b, combiners, found, &at);
    build_forward(b, s, values_concat(b->arena, inclusive, exclusive));
}

static void lift(Builder *b, Stm *s) {
    Block *body = s->par.body;
    const Stm *scan = par_scan(s);
    Combiners scanned = scan ? scan->scan.combiners : (Combiners){0};
    if (scan) rewrite_block(b, body, lift_scan, NULL);
    size_t row_count = s->par.row_count;
    CoreTypes rows = {0};
    for (size_t row = 0; row < row_count; row++)
        PUSH(b->arena, &rows, core_row_type(s->results.at[row]->type, 1));
    Values operands = values_slice(body->yields, row_count, body->yields.len - row_count);
    body->yields = values_concat(b->arena, values_slice(body->yields, 0, row_count),
                                 lifted_operands(b, s->par.reductions, operands));
    Values found = build_par(b, s->par.width, body, rows, all_lifted(b, s->par.reductions));
    add_guards(b->program, builder_last(b), s->guards);
    size_t at = row_count;
    Values totals = joined_with_neutrals(b, scan ? scanned : s->par.reductions, found, &at);
    build_forward(b, s, values_concat(b->arena, values_slice(found, 0, row_count), totals));
}

static bool waits_for_neutral(const Stm *s) {
    if (s->kind != STM_PAR || s->attributes) return false;
    const Stm *scan = par_scan(s);
    if (scan && s->par.reductions.len) return false;
    return has_device_neutral(scan ? scan->scan.combiners : s->par.reductions);
}

// A histogram's bins have their own first values, so any neutral element will do.
static void replace_neutral(Builder *b, Combiner *combiner) {
    Value *own =
        has_device_neutral(combiners_of(combiner)) ? own_neutral(b->program, combiner) : NULL;
    if (own) combiner->neutral = values_copy(b->arena, VALUES(own));
}

static void lift_in_loops(Builder *b, Stm *s, void *data) {
    Lifter *lifter = data;
    if (s->kind == STM_LOOP || s->kind == STM_IF) {
        lifter->loop_depth += s->kind == STM_LOOP;
        rewrite_inside(b, s, lift_in_loops, lifter);
        lifter->loop_depth -= s->kind == STM_LOOP;
    } else if (lifter->loop_depth && waits_for_neutral(s)) {
        lift(b, s);
        lifter->changed = true;
    } else {
        if (lifter->loop_depth && s->kind == STM_ACCUMULATE && s->accumulate.combiner.op)
            replace_neutral(b, &s->accumulate.combiner);
        build_append(b, s);
    }
}

bool plan_neutrals(Program *p) {
    Lifter lifter = {0};
    rewrite_program(p, lift_in_loops, &lifter, &(Map){0});
    return lifter.changed;
}
