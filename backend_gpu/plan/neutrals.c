// neutrals.c: a kernel takes its neutral elements from the host, which in a loop would wait for one
// that comes from the device in every iteration. Such a reduction instead counts whether it has
// seen anything, and the neutral element joins afterwards, on the device.
//
//   reduce op xs[0] xs   =>   (seen, x) = reduce op' (false, 0) ...; if seen then op xs[0] x else
//   xs[0]
#include "backend_gpu/plan/steps.h"

typedef struct {
    size_t loop_depth;
    bool changed;
} Lifter;

static bool has_device_neutral(const Stm *par) {
    bool found = false;
    EACH (i, par->par.reductions) {
        Values neutral = par->par.reductions.at[i].neutral;
        EACH (k, neutral) {
            if (value_is_array(neutral.at[k])) return false;
            found |= comes_from_device(neutral.at[k]);
        }
    }
    return found;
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

static void lift(Builder *b, Stm *s) {
    Block *body = s->par.body;
    size_t at = s->par.row_count;
    Values yields = values_copy(b->arena, values_slice(body->yields, 0, at));
    Combiners reductions = {0};
    CoreTypes rows = {0};
    EACH (row, yields) PUSH(b->arena, &rows, core_row_type(s->results.at[row]->type, 1));
    EACH (i, s->par.reductions) {
        Combiner combiner = s->par.reductions.at[i];
        Values operands = values_slice(body->yields, at, combiner.neutral.len);
        PUSH_ALL(b->arena, &yields, operands);
        PUSH(b->arena, &yields, core_bool(b->program, true));
        Combiner with_flag = lifted(b->program, s->span, combiner);
        PUSH(b->arena, &reductions, with_flag);
        at += operands.len;
    }
    body->yields = yields;
    Values found = build_par(b, s->par.width, body, rows, reductions);
    add_guards(b->program, builder_last(b), s->guards);
    Values results = values_copy(b->arena, values_slice(found, 0, at = rows.len));
    EACH (i, s->par.reductions) {
        Combiner combiner = s->par.reductions.at[i];
        Values total = values_slice(found, at, combiner.neutral.len);
        at += total.len + 1;
        Values joined =
            combine_if(b, found.at[at - 1], combiner.op, combiner.neutral, total, combiner.neutral);
        PUSH_ALL(b->arena, &results, joined);
    }
    build_forward(b, s, results);
}

static void lift_in_loops(Builder *b, Stm *s, void *data) {
    Lifter *lifter = data;
    if (s->kind == STM_LOOP || s->kind == STM_IF) {
        lifter->loop_depth += s->kind == STM_LOOP;
        rewrite_inside(b, s, lift_in_loops, lifter);
        lifter->loop_depth -= s->kind == STM_LOOP;
    } else if (lifter->loop_depth && s->kind == STM_PAR && !s->attributes && !par_scan(s) &&
               has_device_neutral(s)) {
        lift(b, s);
        lifter->changed = true;
    } else {
        build_append(b, s);
    }
}

bool plan_neutrals(Program *p) {
    Lifter lifter = {0};
    rewrite_program(p, lift_in_loops, &lifter, &(Map){0});
    return lifter.changed;
}
