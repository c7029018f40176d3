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
    return (Interval){wide, wide, v, 0};
}

static Interval either(Intervals *in, Interval x, Interval y) {
    return (Interval){apply(in, OP_MIN, x.low, y.low), apply(in, OP_MAX, x.high, y.high), NULL,
                      x.doubts | y.doubts};
}

// The tighter of two limits, of which either may be unknown.
static Value *tighter(Intervals *in, PrimOp op, Value *x, Value *y) {
    return x && y ? build_binary(in->b, op, x, y) : x ? x : y;
}

static bool is_positive(const Value *v) {
    int64_t n = 0;
    return v && value_as_int(v, &n) && n > 0;
}

// Applies the operation to two ends, and adds to `*wraps` whether that comes near to wrapping.
static Value *apply_watched(Intervals *in, PrimOp op, Value *x, Value *y, Value **wraps) {
    if (!x || !y) return NULL;
    Builder *b = in->b;
    Value *left = build_convert(b, PRIM_F64, x), *right = build_convert(b, PRIM_F64, y);
    Value *magnitude = build_unary(b, OP_ABS, build_binary(b, op, left, right));
    Value *limit = core_constant(b->program, scalar_from_double(PRIM_F64, 0x1p62));
    *wraps = build_binary(b, OP_OR, *wraps, build_binary(b, OP_LT, limit, magnitude));
    return build_binary(b, op, x, y);
}

static Interval product(Intervals *in, Interval x, Interval y, Value **wraps) {
    Interval corners[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        Value *one = apply_watched(in, OP_MUL, i ? x.high : x.low, y.low, wraps);
        Value *other = apply_watched(in, OP_MUL, i ? x.high : x.low, y.high, wraps);
        corners[i].low = apply(in, OP_MIN, one, other);
        corners[i].high = apply(in, OP_MAX, one, other);
    }
    return either(in, corners[0], corners[1]);
}

static bool lowers_by_constant(PrimOp op, Interval y) {
    int64_t n = 0;
    return y.exact && value_as_int(y.exact, &n) && (op == OP_SUB ? n >= 0 : op == OP_ADD && n <= 0);
}

static Interval of_wrapping(Intervals *in, PrimOp op, Interval x, Interval y) {
    Value *wraps = core_bool(in->b->program, false);
    Interval result = {0};
    if (op == OP_MUL) {
        result = product(in, x, y, &wraps);
    } else {
        result.low = apply_watched(in, op, x.low, op == OP_SUB ? y.high : y.low, &wraps);
        Value *term = op == OP_SUB ? y.low : y.high;
        result.high = lowers_by_constant(op, y) ? apply(in, op, x.high, term)
                                                : apply_watched(in, op, x.high, term, &wraps);
    }
    if (result.low) result.low = build_select(in->b, wraps, constant(in, INT64_MIN), result.low);
    if (result.high) result.high = build_select(in->b, wraps, constant(in, INT64_MAX), result.high);
    result.doubts = x.doubts | y.doubts | (op == OP_SUB && !x.exact && !y.exact ? DOUBT_LOOSE : 0);
    return result;
}

static Interval of_arithmetic(Intervals *in, PrimOp op, Interval x, Interval y) {
    if (op == OP_ADD || op == OP_SUB || op == OP_MUL) return of_wrapping(in, op, x, y);
    if ((op != OP_DIV && op != OP_QUOT) || !is_positive(y.exact)) return (Interval){0};
    return (Interval){apply(in, op, x.low, y.exact), apply(in, op, x.high, y.exact), NULL,
                      x.doubts};
}

Interval interval_under_condition(Interval x) {
    if (x.doubts & DOUBT_INDEXED) x.doubts |= DOUBT_LOOSE;
    return x;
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
    unsigned doubts = x.doubts | y.doubts;
    switch (s->prim.op) {
    case OP_SELECT: return interval_under_condition(either(in, y, operands[2]));
    case OP_MIN:
        return (Interval){apply(in, OP_MIN, x.low, y.low), tighter(in, OP_MIN, x.high, y.high),
                          NULL, x.exact || y.exact ? 0 : doubts};
    case OP_MAX:
        return (Interval){tighter(in, OP_MAX, x.low, y.low), apply(in, OP_MAX, x.high, y.high),
                          NULL, doubts};
    case OP_MOD:
        if (!is_positive(y.exact)) return (Interval){0};
        return (Interval){constant(in, 0), apply(in, OP_SUB, y.high, constant(in, 1)), NULL, 0};
    case OP_CONVERT:
        if (from == PRIM_BOOL) return (Interval){constant(in, 0), constant(in, 1), NULL, 0};
        return prim_is_signed(from) && prim_type_bytes(from) <= prim_type_bytes(type)
                   ? x
                   : (Interval){0};
    default: return type == PRIM_I64 ? of_arithmetic(in, s->prim.op, x, y) : (Interval){0};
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
    return (Interval){term.low, width.high, NULL, width.doubts};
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
        (Interval){.high = apply(in, OP_MAX, first.high, constant(in, 0)), .doubts = first.doubts};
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
                      limit.doubts | DOUBT_INDEXED};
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
        Interval otherwise = interval_at(in, s->branch.arms[1]->yields.at[position], depth);
        return interval_under_condition(either(in, then, otherwise));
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
