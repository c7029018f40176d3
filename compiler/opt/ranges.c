// ranges.c: uses what indices, branches and earlier checks say about integers.
//
//   par i < n { if i == 0 {...} else { t = assert 0 <= i - 1 && i - 1 < n; xs[i - 1] [t] } }
//
// Here the assert goes. A check that follows from an earlier one comes to depend on that one, which
// might otherwise die with its own users. Decided branches, comparisons and clamps are folded, and
// a division that rounds down becomes a cheaper one where that gives the same.
#include "compiler/opt/bounds.h"
#include "compiler/opt/extremes.h"
#include "compiler/opt/opt.h"
#include "compiler/opt/rewrite.h"

enum { MOST_CONJUNCT_DEPTH = 6, ADDRESS_BITS = 57 };

typedef struct {
    Program *program;
    Bounds *bounds;
    Builder *b; // Appends before the current statement.
    Extremes extremes;
    bool follows_fusion, changed;
} Ranger;

static void range_block(Ranger *r, Block *block, const Stm *owner);

static bool at_least(Ranger *r, Value *v, int64_t low) {
    return bounds_prove_order(r->bounds, core_int(r->program, v->type.elem, low), v, false);
}

// The constant that a condition is here; else the condition.
static Value *decided(Ranger *r, Value *condition) {
    if (condition->is_constant) return condition;
    if (bounds_prove(r->bounds, condition, true, NULL)) return core_bool(r->program, true);
    if (bounds_prove(r->bounds, condition, false, NULL)) return core_bool(r->program, false);
    return condition;
}

// The parts of a conjunction that are not proved.
static Value *unproved(Ranger *r, Value *holds, Values *tokens, size_t depth) {
    const Stm *both = value_prim(holds, OP_AND);
    if (!both || both->guards.len || !depth)
        return bounds_prove(r->bounds, holds, true, tokens) ? core_bool(r->program, true) : holds;
    Value *first = unproved(r, both->prim.args[0], tokens, depth - 1);
    Value *second = unproved(r, both->prim.args[1], tokens, depth - 1);
    if (first == both->prim.args[0] && second == both->prim.args[1]) return holds;
    Value *rest = build_binary(r->b, OP_AND, first, second);
    if (rest != first && rest != second && rest->def) extremes_define(&r->extremes, rest);
    return rest;
}

static void range_assert(Ranger *r, Stm *s) {
    Values tokens = {0};
    s->check.holds = unproved(r, s->check.holds, &tokens, MOST_CONJUNCT_DEPTH);
    add_guards(r->program, s, tokens);
    Value *holds = s->check.holds;
    if (r->follows_fusion && !holds->is_constant) extremes_move_check(&r->extremes, s);
    bounds_assume(r->bounds, holds, true, s->results.at[0]);
}

static void range_division(Ranger *r, Stm *s) {
    Value **args = s->prim.args;
    PrimType type = args[0]->type.elem;
    bool is_quotient = s->prim.op == OP_DIV || s->prim.op == OP_QUOT;
    bool rounds_down = s->prim.op == OP_DIV || s->prim.op == OP_MOD;
    bool is_natural = at_least(r, args[0], 0);
    if (is_natural && bounds_prove_order(r->bounds, args[0], args[1], true)) {
        forward_result(s, is_quotient ? core_int(r->program, type, 0) : args[0]);
        return;
    }
    int64_t divisor = 0;
    bool is_power = value_as_int(args[1], &divisor) && divisor > 0 && !(divisor & (divisor - 1));
    if (is_power && (rounds_down || is_natural)) {
        s->prim.op = !is_quotient ? OP_AND : is_natural ? OP_LSHR : OP_ASHR;
        args[1] = core_int(r->program, type,
                           is_quotient ? __builtin_ctzll((uint64_t)divisor) : divisor - 1);
    } else if (rounds_down && is_natural && at_least(r, args[1], 0)) {
        s->prim.op = is_quotient ? OP_QUOT : OP_REM;
    }
}

static void range_prim(Ranger *r, Stm *s) {
    Value **args = s->prim.args;
    if (s->prim.op == OP_SELECT) args[0] = decided(r, args[0]);
    if (!prim_is_int(args[0]->type.elem)) return;
    switch (s->prim.op) {
    case OP_DIV:
    case OP_MOD:
    case OP_QUOT:
    case OP_REM: range_division(r, s); break;
    case OP_ABS:
        if (at_least(r, args[0], 0)) forward_result(s, args[0]);
        break;
    case OP_MIN:
    case OP_MAX:
        for (size_t i = 0; i < 2 && s->kind == STM_PRIM; i++)
            if (bounds_prove_order(r->bounds, args[1 - i], args[i], false))
                forward_result(s, args[s->prim.op == OP_MAX ? i : 1 - i]);
        break;
    default: break;
    }
}

static void range_if(Ranger *r, Stm *s) {
    s->branch.condition = decided(r, s->branch.condition);
    for (size_t arm = 0; arm < 2; arm++) {
        size_t mark = bounds_mark(r->bounds);
        bounds_assume(r->bounds, s->branch.condition, !arm, NULL);
        range_block(r, s->branch.arms[arm], s);
        EACH (i, s->results)
            bounds_note_yield(r->bounds, s->results.at[i], s->branch.arms[arm]->yields.at[i], !arm);
        bounds_forget(r->bounds, mark);
    }
}

// A while loop's condition is computed twice: from the initial values, and from the yields. Where
// both are the same comparison of what goes to the same parameters, it holds of those in the body.
static Value *carried_operand(const Stm *loop, Value *first, Value *next) {
    EACH (i, loop->loop.initial) {
        if (loop->loop.initial.at[i] == first && loop->loop.body->yields.at[i] == next)
            return loop->loop.body->params.at[i];
    }
    return first == next ? first : NULL;
}

static void assume_while(Ranger *r, const Stm *loop, Value *first, Value *next, size_t depth) {
    const Stm *x = value_def(first, STM_PRIM), *y = value_def(next, STM_PRIM);
    if (!x || !y || x->prim.op != y->prim.op) return;
    for (size_t i = 0; x->prim.op == OP_AND && depth && i < 2; i++)
        assume_while(r, loop, x->prim.args[i], y->prim.args[i], depth - 1);
    if ((x->prim.op != OP_LT && x->prim.op != OP_LE) || !prim_is_int(x->prim.args[0]->type.elem))
        return;
    Value *low = carried_operand(loop, x->prim.args[0], y->prim.args[0]);
    Value *high = carried_operand(loop, x->prim.args[1], y->prim.args[1]);
    if (low && high) bounds_assume_order(r->bounds, low, high, x->prim.op == OP_LT);
}

// A parameter that goes up by one each time stays above its initial value, unless it wraps; and it
// cannot wrap while it is below something.
static void assume_counters(Ranger *r, const Stm *s) {
    const Block *body = s->loop.body;
    EACH (i, s->loop.initial) {
        Value *param = body->params.at[i];
        const Stm *step = value_prim(body->yields.at[i], OP_ADD);
        if (!step || step->prim.args[0] != param || !value_is_int(step->prim.args[1], 1)) continue;
        Value *highest = core_constant(r->program, scalar_highest(param->type.elem));
        if (bounds_prove_order(r->bounds, param, highest, true))
            bounds_assume_order(r->bounds, s->loop.initial.at[i], param, false);
    }
}

static bool is_among(const Value *v, Values values) {
    if (values.at[0]->def) return v->def == values.at[0]->def;
    EACH (i, values) {
        if (values.at[i] == v) return true;
    }
    return false;
}

// A dimension that is defined along with its array is that array's extent.
static void define_all(Ranger *r, Values values) {
    EACH (i, values) bounds_define(r->bounds, values.at[i]);
    EACH (i, values) {
        Values dims = value_dims(values.at[i]);
        EACH (d, dims) {
            if (is_among(dims.at[d], values))
                bounds_assume_order(r->bounds, core_i64(r->program, 0), dims.at[d], false);
        }
    }
}

static void assume_iteration(Ranger *r, const Stm *s, const Block *body) {
    if (s->kind == STM_PAR && body == s->par.body) {
        bounds_assume_index(r->bounds, par_index(s), s->par.width);
        for (size_t row = 0; r->follows_fusion && row < s->par.row_count; row++)
            bounds_assume_allocated(r->bounds, s->results.at[row]);
    } else if (s->kind == STM_LOOP && s->loop.count) {
        bounds_assume_index(r->bounds, LAST(body->params), s->loop.count);
    } else if (s->kind == STM_LOOP) {
        size_t at = s->loop.condition;
        assume_while(r, s, s->loop.initial.at[at], body->yields.at[at], MOST_CONJUNCT_DEPTH);
        assume_counters(r, s);
    }
}

typedef struct {
    Ranger *ranger;
    const Stm *owner;
} Nested;

static void range_nested(Visitor *v, Block *block) {
    const Nested *nested = v->data;
    Ranger *r = nested->ranger;
    size_t mark = bounds_mark(r->bounds);
    define_all(r, block->params);
    assume_iteration(r, nested->owner, block);
    range_block(r, block, nested->owner);
    bounds_forget(r->bounds, mark);
}

static void range_stm(Ranger *r, Stm *s) {
    switch (s->kind) {
    case STM_PRIM: range_prim(r, s); break;
    case STM_ASSERT: range_assert(r, s); break;
    case STM_IF: range_if(r, s); break;
    default: stm_visit(&(Visitor){.block = range_nested, .data = &(Nested){r, s}}, s);
    }
    define_all(r, s->results);
}

static bool differs(const Stm *before, const Stm *s) {
    if (s->kind != before->kind) return true;
    if (s->kind == STM_ASSERT) return s->check.holds != before->check.holds;
    if (s->kind == STM_IF) return s->branch.condition != before->branch.condition;
    return s->kind == STM_PRIM &&
           (s->prim.op != before->prim.op || s->prim.args[0] != before->prim.args[0]);
}

static void range_block(Ranger *r, Block *block, const Stm *owner) {
    Builder *outer = r->b, b = builder_start(r->program, block);
    Stms stms = block->stms;
    block->stms = (Stms){NEW_ARRAY(b.arena, Stm *, stms.len), 0, stms.len};
    r->b = &b;
    extremes_enter(&r->extremes, &b, owner, block);
    EACH (i, block->params) extremes_define(&r->extremes, block->params.at[i]);
    EACH (i, stms) {
        b.span = stms.at[i]->span;
        Stm before = *stms.at[i];
        range_stm(r, stms.at[i]);
        r->changed |= differs(&before, stms.at[i]);
        EACH (k, before.results) extremes_define(&r->extremes, before.results.at[k]);
        build_append(&b, stms.at[i]);
    }
    extremes_leave(&r->extremes);
    r->b = outer;
}

// An argument from outside is in memory, so its length is far from overflowing.
static void assume_arguments(Ranger *r, Values params) {
    EACH (i, params) {
        bounds_assume_allocated(r->bounds, params.at[i]);
        if (params.at[i]->type.rank == 1)
            bounds_assume_order(r->bounds, params.at[i]->type.dims[0],
                                core_i64(r->program, (int64_t)1 << ADDRESS_BITS), false);
    }
}

static void ranges(Program *p, bool follows_fusion) {
    Ranger r = {.program = p, .bounds = bounds_new(p), .follows_fusion = follows_fusion};
    r.extremes = extremes_start(p, r.bounds);
    range_block(&r, p->init, NULL);
    EACH (i, p->functions) {
        Block *body = p->functions.at[i]->body;
        size_t mark = bounds_mark(r.bounds);
        define_all(&r, body->params);
        if (p->functions.at[i]->entry) assume_arguments(&r, body->params);
        range_block(&r, body, NULL);
        bounds_forget(r.bounds, mark);
    }
    arena_release(p->c->scratch);
    if (r.changed) core_simplify(p);
}

void core_ranges(Program *p) { ranges(p, false); }

void core_ranges_after_fusion(Program *p) { ranges(p, true); }
