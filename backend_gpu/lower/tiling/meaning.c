// meaning.c: see meaning.h.
#include "backend_gpu/lower/tiling/meaning.h"

enum { MOST_WRAPS = 4, DEEPEST_CHECK = 8 };

Meaning meaning_linear(Affine x) {
    return (Meaning){.is_linear = x.size <= LARGEST_FORMULA, .affine = x};
}

static Meaning hosted(Interior *in, ImpExp *value, Scalar sample, size_t size) {
    Meaning m = {.on_host = value, .size = size, .sample = sample};
    m.is_linear = prim_is_int(value->type);
    if (!m.is_linear) return m;
    m.affine =
        affine_uniform(&in->box, imp_convert(in->n->b, PRIM_I64, value), scalar_to_int(sample));
    m.affine.size = size;
    return m;
}

void meaning_set(Interior *in, const Value *v, Meaning m) {
    Arena *arena = in->n->l->arena;
    map_put(arena, &in->meanings, v, arena_copy(arena, &m, 1, sizeof m));
}

bool interior_owns(const Interior *in, const Value *v) {
    return !v->is_constant && v->id >= in->first_own_id;
}

bool interior_has_guards(const Interior *in, const Stm *s) {
    EACH (i, s->guards)
        if (interior_owns(in, renamed(&in->renaming, s->guards.at[i]))) return true;
    return false;
}

Affine assume_exact(Interior *in, const Value *v) {
    Meaning m = meaning_of(in, v);
    PrimType type = v->type.elem;
    Box *box = &in->box;
    bool narrow = prim_type_bytes(type) < sizeof(int64_t);
    if (narrow && m.on_host) return m.affine;
    box_assume_moderate(box, m.affine);
    if (type != PRIM_I64)
        box_assume_nonnegative(box, affine_plus(m.affine, -scalar_to_int(scalar_lowest(type))));
    if (narrow) {
        Affine highest = affine_constant(box, scalar_to_int(scalar_highest(type)));
        box_assume_nonnegative(box, affine_difference(box, highest, m.affine));
    }
    return m.affine;
}

// Whether `assume_exact` would assume something that is typically true.
static bool is_typically_exact(Interior *in, const Value *v) {
    Meaning m = meaning_of(in, v);
    if (!m.is_linear) return false;
    SampleRange range = affine_sample_range(&in->box, m.affine);
    int64_t least = prim_is_signed(v->type.elem) ? -((int64_t)1 << 48) : 0, most = (int64_t)1 << 48;
    if (prim_type_bytes(v->type.elem) < sizeof(int64_t)) {
        least = scalar_to_int(scalar_lowest(v->type.elem));
        most = scalar_to_int(scalar_highest(v->type.elem));
    }
    return least <= range.least && range.most <= most;
}

static Meaning meaning_on_host(Interior *in, const Stm *s) {
    ImpExp *args[PRIM_MAX_ARITY] = {0};
    Scalar samples[PRIM_MAX_ARITY];
    size_t size = 1;
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) {
        Meaning arg = meaning_of(in, s->prim.args[i]);
        args[i] = arg.on_host;
        samples[i] = arg.sample;
        size += arg.size;
        if (!arg.on_host || size > LARGEST_FORMULA) return (Meaning){0};
    }
    PrimType type = s->results.at[0]->type.elem;
    return hosted(in, imp_prim(in->n->b, s->prim.op, args, type),
                  prim_eval(s->prim.op, samples, type), size);
}

static Meaning meaning_of_conversion(Interior *in, const Value *from, PrimType to) {
    Meaning m = meaning_of(in, from);
    if (prim_type_bytes(to) <= prim_type_bytes(from->type.elem)) return meaning_linear(m.affine);
    if (!is_typically_exact(in, from)) return (Meaning){0};
    if (prim_is_unsigned(to)) box_assume_nonnegative(&in->box, m.affine);
    return meaning_linear(assume_exact(in, from));
}

static Meaning meaning_of_prim(Interior *in, const Stm *s) {
    Meaning none = {0}, on_host = meaning_on_host(in, s);
    PrimType type = s->results.at[0]->type.elem;
    if (on_host.on_host || !prim_is_int(type)) return on_host;
    const Box *box = &in->box;
    Meaning x = meaning_of(in, s->prim.args[0]);
    if (!x.is_linear) return none;
    Affine zero = affine_constant(box, 0);
    if (s->prim.op == OP_CONVERT) return meaning_of_conversion(in, s->prim.args[0], type);
    if (s->prim.op == OP_NEG) return meaning_linear(affine_difference(box, zero, x.affine));
    if (prim_info(s->prim.op)->arity != 2) return none;
    Meaning y = meaning_of(in, s->prim.args[1]);
    if (!y.is_linear) return none;
    switch (s->prim.op) {
    case OP_ADD:
        return meaning_linear(affine_step(box, x.affine, y.affine, affine_constant(box, 1)));
    case OP_SUB: return meaning_linear(affine_difference(box, x.affine, y.affine));
    case OP_MUL:
        if (y.on_host) return meaning_linear(affine_step(box, zero, x.affine, y.affine));
        return x.on_host ? meaning_linear(affine_step(box, zero, y.affine, x.affine)) : none;
    default: return none;
    }
}

// A statement's operands are given their meanings before it is, so this never recurses far.
Meaning meaning_of(Interior *in, const Value *v) {
    const Meaning *known = map_get(&in->meanings, v);
    if (known) return *known;
    Meaning m = {0};
    if (v->type.kind != CORE_SCALAR || prim_is_float(v->type.elem)) return m;
    if (!interior_owns(in, v))
        m = hosted(in, lower_scalar(in->n->l, v),
                   scalar_from_int(v->type.elem, sample_of(&in->samples, v)), 1);
    else if (value_def(v, STM_PRIM) && !interior_has_guards(in, v->def))
        m = meaning_of_prim(in, v->def);
    // The indices may cancel, as in the length of a slice.
    if (m.is_linear && !m.on_host && v->type.elem == PRIM_I64 &&
        affine_is_uniform(&in->box, m.affine))
        m = hosted(in, term_exp(in->n->b, m.affine.base),
                   scalar_from_int(PRIM_I64, m.affine.base.sample), m.affine.size);
    meaning_set(in, v, m);
    return m;
}

// Deciding.

static bool can_compare(Interior *in, const Value *x, const Value *y) {
    return is_typically_exact(in, x) && is_typically_exact(in, y);
}

static void note_simplified(Interior *in, Affine x) {
    in->simplified += !affine_ignores(x, in->n->inner + (in->channels.count > 0));
}

// Assumes that x + gap <= y.
static void assume_ordered(Interior *in, const Value *x, int64_t gap, const Value *y) {
    Affine from = assume_exact(in, x),
           distance = affine_difference(&in->box, assume_exact(in, y), from);
    box_assume_nonnegative(&in->box, affine_plus(distance, -gap));
    note_simplified(in, distance);
}

// Assumes that x + gap <= y, if that is typical and depends on an index.
static bool try_ordered(Interior *in, const Value *x, int64_t gap, const Value *y) {
    if (!can_compare(in, x, y)) return false;
    Meaning from = meaning_of(in, x), to = meaning_of(in, y);
    if (from.on_host && to.on_host) return false;
    Affine distance = affine_difference(&in->box, to.affine, from.affine);
    if (affine_sample_range(&in->box, distance).least < gap) return false;
    assume_ordered(in, x, gap, y);
    return true;
}

// Assumes that a check holds, if the host can tell where it does. It may do so in part, and fail.
static bool try_truth(Interior *in, const Value *v, bool truth, size_t depth) {
    ImpBuilder *b = in->n->b;
    ImpExp *on_host = meaning_of(in, v).on_host;
    if (on_host && !imp_is_int(on_host, !truth)) {
        box_assume(&in->box, truth ? on_host : imp_not(b, on_host));
        return true;
    }
    const Stm *s = on_host || !depth ? NULL : value_def(v, STM_PRIM);
    if (!s) return false;
    Value *const *args = s->prim.args;
    if (s->prim.op == OP_NOT) return try_truth(in, args[0], !truth, depth - 1);
    if (s->prim.op == (truth ? OP_AND : OP_OR))
        return try_truth(in, args[0], truth, depth - 1) && try_truth(in, args[1], truth, depth - 1);
    bool strict = s->prim.op == OP_LT;
    if ((!strict && s->prim.op != OP_LE) || !can_compare(in, args[0], args[1])) return false;
    assume_ordered(in, args[!truth], strict == truth, args[truth]);
    return true;
}

// x less the multiple of y that typically leaves its remainder.
static Value *decide_remainder(Interior *in, PrimOp op, Value *x, Value *y) {
    Meaning divisor = meaning_of(in, y);
    if (!divisor.on_host || !can_compare(in, x, y) || meaning_of(in, x).on_host) return NULL;
    int64_t size = scalar_to_int(divisor.sample);
    SampleRange range = affine_sample_range(&in->box, meaning_of(in, x).affine);
    if (size <= 0 || size > INT32_MAX || (op == OP_REM && range.least < 0)) return NULL;
    int64_t times = range.least / size - (range.least % size < 0);
    if (times < -MOST_WRAPS || times > MOST_WRAPS || range.most >= (times + 1) * size) return NULL;
    Box *box = &in->box;
    Affine modulus = assume_exact(in, y);
    Affine rest = affine_step(box, assume_exact(in, x), modulus, affine_constant(box, -times));
    box_assume_nonnegative(box, rest);
    box_assume_nonnegative(box, affine_plus(affine_difference(box, modulus, rest), -1));
    note_simplified(in, rest);
    Builder *b = &in->builder;
    Value *multiple = build_binary(b, OP_MUL, y, core_int(b->program, x->type.elem, times));
    return build_binary(b, OP_SUB, x, multiple);
}

// A remainder by a constant power of two has become a mask by now.
static Value *decide_mask(Interior *in, Value *x, const Value *mask) {
    int64_t bits = 0;
    if (!value_as_int(mask, &bits) || bits <= 0 || bits >= INT32_MAX || (bits & (bits + 1)))
        return NULL;
    Value *modulus = core_int(in->builder.program, x->type.elem, bits + 1);
    return decide_remainder(in, OP_MOD, x, modulus);
}

// Whether x runs over a whole grid and y is a size, which is then typically the grid's.
static bool is_flat_subscript(Interior *in, const Value *x, const Value *y) {
    if (y->def || y->is_constant || interior_owns(in, y) || !can_compare(in, x, y)) return false;
    int64_t size = scalar_to_int(meaning_of(in, y).sample);
    return size > SAMPLE_EDGE &&
           affine_sample_range(&in->box, meaning_of(in, x).affine).least > 4 * size;
}

static Value *decide_order(Interior *in, bool strict, Value *x, Value *y) {
    Program *p = in->builder.program;
    if (!strict && y == core_constant(p, scalar_highest(y->type.elem))) return core_bool(p, true);
    if (is_flat_subscript(in, x, y)) {
        assume_ordered(in, x, strict, y);
        return core_bool(p, true);
    }
    if (try_ordered(in, x, strict, y)) return core_bool(p, true);
    return try_ordered(in, y, !strict, x) ? core_bool(p, false) : NULL;
}

// What the operation gives throughout the box, or NULL.
static Value *decide(Interior *in, PrimOp op, Value *x, Value *y) {
    Program *p = in->builder.program;
    switch (op) {
    case OP_LT:
    case OP_LE: return decide_order(in, op == OP_LT, x, y);
    case OP_QUOT: // A check that has left its loop divides by the subscript's stride.
        return prim_is_signed(y->type.elem) && value_is_int(y, -1)
                   ? build_unary(&in->builder, OP_NEG, x)
                   : NULL;
    case OP_EQ:
    case OP_NE:
        return try_ordered(in, x, 1, y) || try_ordered(in, y, 1, x) ? core_bool(p, op == OP_NE)
                                                                    : NULL;
    case OP_MIN:
    case OP_MAX:
        if (try_ordered(in, x, 0, y)) return op == OP_MIN ? x : y;
        return try_ordered(in, y, 0, x) ? (op == OP_MIN ? y : x) : NULL;
    case OP_ABS: return try_ordered(in, core_int(p, x->type.elem, 0), 0, x) ? x : NULL;
    case OP_AND: return decide_mask(in, x, y);
    case OP_MOD:
    case OP_REM: return decide_remainder(in, op, x, y);
    default: return NULL;
    }
}

Value *decide_prim(Interior *in, const Stm *s) {
    Value *x = renamed(&in->renaming, s->prim.args[0]);
    if (!prim_is_int(x->type.elem)) return NULL;
    Value *y = renamed(&in->renaming, s->prim.args[prim_info(s->prim.op)->arity > 1]);
    return decide(in, s->prim.op, x, y);
}

bool assume_check(Interior *in, const Stm *check) {
    return try_truth(in, renamed(&in->renaming, check->check.holds), true, DEEPEST_CHECK);
}
