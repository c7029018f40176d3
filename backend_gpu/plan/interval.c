// interval.c: interval arithmetic on a kernel's integers, with symbolic ends.
#include "backend_gpu/plan/interval.h"

#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/traits.h"

// Longer chains of arithmetic are left for a kernel to measure.
enum { DEEPEST_CHAIN = 200 };

static Interval interval_at(Intervals *in, Value *v, size_t depth);

static void note_owner(Visitor *v, Stm *s) {
    Intervals *in = v->data;
    const Block *body = s->kind == STM_PAR    ? s->par.body
                        : s->kind == STM_LOOP ? s->loop.body
                                              : NULL;
    if (body)
        EACH (i, body->params) map_put(builder_scratch(in->b), &in->owners, body->params.at[i], s);
}

Intervals intervals_start(Builder *b, Stm *kernel) {
    Arena *scratch = builder_scratch(b);
    Intervals in = {.b = b, .outside = values_set(scratch, stm_free_values(scratch, kernel))};
    Visitor v = {.block = block_visit, .stm = note_owner, .data = &in};
    note_owner(&v, kernel);
    stm_visit(&v, kernel);
    return in;
}

static Value *apply(Intervals *in, PrimOp op, Value *x, Value *y) {
    return x && y ? build_binary(in->b, op, x, y) : NULL;
}

static Value *constant(Intervals *in, int64_t n) { return core_i64(in->b->program, n); }

static Interval exactly(Intervals *in, Value *v) {
    bool fits = prim_is_signed(v->type.elem) || v->type.elem == PRIM_BOOL;
    Value *wide = v->type.kind == CORE_SCALAR && fits ? build_convert(in->b, PRIM_I64, v) : NULL;
    return (Interval){wide, wide, v, false};
}

static Interval either(Intervals *in, Interval x, Interval y) {
    return (Interval){apply(in, OP_MIN, x.low, y.low), apply(in, OP_MAX, x.high, y.high), NULL,
                      x.loose || y.loose};
}

// The tighter of two limits, of which either may be unknown.
static Value *tighter(Intervals *in, PrimOp op, Value *x, Value *y) {
    return x && y ? build_binary(in->b, op, x, y) : x ? x : y;
}

static Interval product(Intervals *in, Interval x, Interval y) {
    Interval corners[2];
    for (size_t i = 0; i < 2; i++) {
        Value *factor = i ? x.high : x.low;
        Value *one = apply(in, OP_MUL, factor, y.low), *other = apply(in, OP_MUL, factor, y.high);
        corners[i] = (Interval){apply(in, OP_MIN, one, other), apply(in, OP_MAX, one, other), NULL,
                                x.loose || y.loose};
    }
    return either(in, corners[0], corners[1]);
}

static bool is_positive(const Value *v) {
    int64_t n = 0;
    return v && value_as_int(v, &n) && n > 0;
}

static Interval of_arithmetic(Intervals *in, const Stm *s, Interval x, Interval y) {
    PrimOp op = s->prim.op;
    bool loose = x.loose || y.loose;
    switch (op) {
    case OP_ADD:
        return (Interval){apply(in, op, x.low, y.low), apply(in, op, x.high, y.high), NULL, loose};
    case OP_SUB:
        return (Interval){apply(in, op, x.low, y.high), apply(in, op, x.high, y.low), NULL,
                          loose || (!x.exact && !y.exact)};
    case OP_MUL: return product(in, x, y);
    case OP_DIV:
    case OP_QUOT:
        if (!is_positive(y.exact)) break;
        return (Interval){apply(in, op, x.low, y.exact), apply(in, op, x.high, y.exact), NULL,
                          loose};
    default: break;
    }
    return (Interval){0};
}

static Interval of_prim(Intervals *in, const Stm *s, size_t depth) {
    Interval operands[PRIM_MAX_ARITY] = {0};
    Value *exact[PRIM_MAX_ARITY] = {0};
    PrimType type = s->results.at[0]->type.elem, from = s->prim.args[0]->type.elem;
    bool all_exact = true;
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) {
        operands[i] = interval_at(in, s->prim.args[i], depth);
        exact[i] = operands[i].exact;
        all_exact &= exact[i] != NULL;
    }
    if (all_exact) return exactly(in, build_prim(in->b, s->prim.op, exact, type, (Values){0}));
    if (!prim_is_signed(type)) return (Interval){0};
    Interval x = operands[0], y = operands[1];
    bool loose = x.loose || y.loose;
    switch (s->prim.op) {
    case OP_SELECT: return either(in, y, operands[2]);
    case OP_MIN:
        return (Interval){apply(in, OP_MIN, x.low, y.low), tighter(in, OP_MIN, x.high, y.high),
                          NULL, loose && !x.exact && !y.exact};
    case OP_MAX:
        return (Interval){tighter(in, OP_MAX, x.low, y.low), apply(in, OP_MAX, x.high, y.high),
                          NULL, loose};
    case OP_MOD:
        if (!is_positive(y.exact)) return (Interval){0};
        return (Interval){constant(in, 0), apply(in, OP_SUB, y.high, constant(in, 1)), NULL, false};
    case OP_CONVERT:
        if (from == PRIM_BOOL) return (Interval){constant(in, 0), constant(in, 1), NULL, false};
        return prim_is_signed(from) && prim_type_bytes(from) <= prim_type_bytes(type)
                   ? x
                   : (Interval){0};
    default: return type == PRIM_I64 ? of_arithmetic(in, s, x, y) : (Interval){0};
    }
}

static bool is_plain_sum(const Combiner *combiner, size_t k) {
    const Block *op = combiner->op;
    const Stm *add = value_prim(op->yields.at[k], OP_ADD);
    Value *left = op->params.at[k], *right = op->params.at[op->yields.len + k];
    return add && value_is_int(combiner->neutral.at[k], 0) &&
           ((add->prim.args[0] == left && add->prim.args[1] == right) ||
            (add->prim.args[0] == right && add->prim.args[1] == left));
}

// A count, such as a filter's: a sum of zeros and ones is at most the par's width.
static Interval of_total(Intervals *in, const Value *v, size_t depth) {
    const Stm *par = v->def, *scan = par_scan(par);
    size_t position = value_position(v) - par->par.row_count;
    if (scan && par->par.reductions.len) return (Interval){0};
    Combiners combiners = scan ? scan->scan.combiners : par->par.reductions;
    Value *operand = scan ? scan->scan.operands.at[position]
                          : par->par.body->yields.at[par->par.row_count + position];
    const Combiner *combiner = combiners.at;
    for (; position >= combiner->neutral.len; combiner++) position -= combiner->neutral.len;
    Interval term = interval_at(in, operand, depth), width = interval_at(in, par->par.width, depth);
    if (!is_plain_sum(combiner, position) || !term.low || !term.high ||
        !value_is_int(term.low, 0) || !value_is_int(term.high, 1))
        return (Interval){0};
    return (Interval){term.low, width.high, NULL, width.loose};
}

// Whether x evidently does not exceed `limit`, which is not negative.
static bool is_at_most(const Value *x, const Value *limit) {
    if (x == limit) return true;
    const Stm *s = value_def(x, STM_PRIM);
    int64_t n = 0;
    if (!s || prim_info(s->prim.op)->arity != 2) return value_as_int(x, &n) && n <= 0;
    Value *left = s->prim.args[0], *right = s->prim.args[1];
    switch (s->prim.op) {
    case OP_MIN: return is_at_most(left, limit) || is_at_most(right, limit);
    case OP_MAX: return is_at_most(left, limit) && is_at_most(right, limit);
    case OP_ADD: return value_as_int(right, &n) && n <= 0 && is_at_most(left, limit);
    case OP_SUB:
    case OP_DIV:
    case OP_QUOT: return is_positive(right) && is_at_most(left, limit);
    default: return false;
    }
}

// Supposes that a loop's parameter never grows, and forgets all that followed if it may.
static Interval of_carried(Intervals *in, const Stm *loop, size_t position, size_t depth) {
    Arena *scratch = builder_scratch(in->b);
    const Value *param = loop->loop.body->params.at[position];
    Interval first = interval_at(in, loop->loop.initial.at[position], depth);
    if (!first.high || map_get(&in->growing, param)) return (Interval){0};
    Interval *supposed = NEW(scratch, Interval);
    *supposed =
        (Interval){.high = apply(in, OP_MAX, first.high, constant(in, 0)), .loose = first.loose};
    map_put(scratch, &in->known, param, supposed);
    Value *next = interval_at(in, loop->loop.body->yields.at[position], depth).high;
    if (next && is_at_most(next, supposed->high)) return *supposed;
    in->known = (Map){0};
    map_add(scratch, &in->growing, param);
    return (Interval){0};
}

static Interval of_param(Intervals *in, const Value *v, size_t depth) {
    const Stm *owner = map_get(&in->owners, v);
    if (!owner) return (Interval){0};
    for (size_t i = 0; owner->kind == STM_LOOP && i < owner->loop.initial.len; i++)
        if (owner->loop.body->params.at[i] == v) return of_carried(in, owner, i, depth);
    Value *count = owner->kind == STM_PAR ? owner->par.width : owner->loop.count;
    Interval limit = interval_at(in, count, depth);
    return (Interval){constant(in, 0), apply(in, OP_SUB, limit.high, constant(in, 1)), NULL,
                      limit.loose};
}

static Interval of_definition(Intervals *in, Value *v, size_t depth) {
    const Stm *s = v->def;
    if (!s) return of_param(in, v, depth);
    size_t position = value_position(v);
    switch (s->kind) {
    case STM_PRIM: return of_prim(in, s, depth);
    case STM_GUARD:
    case STM_OPAQUE: return interval_at(in, s->operand, depth);
    case STM_LOOP: return interval_at(in, s->loop.body->params.at[position], depth);
    case STM_PAR: return of_total(in, v, depth);
    case STM_IF: {
        Interval then = interval_at(in, s->branch.arms[0]->yields.at[position], depth);
        return either(in, then, interval_at(in, s->branch.arms[1]->yields.at[position], depth));
    }
    default: return (Interval){0};
    }
}

static Interval interval_at(Intervals *in, Value *v, size_t depth) {
    if (v->is_constant || map_get(&in->outside, v)) return exactly(in, v);
    Interval *known = map_get(&in->known, v);
    if (known) return *known;
    known = NEW(builder_scratch(in->b), Interval);
    if (depth < DEEPEST_CHAIN) *known = of_definition(in, v, depth + 1);
    map_put(builder_scratch(in->b), &in->known, v, known);
    return *known;
}

Interval interval_of(Intervals *in, Value *v) { return interval_at(in, v, 0); }
