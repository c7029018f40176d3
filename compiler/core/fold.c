// fold.c: constant folding and algebraic identities, applied as statements are built. Every rule
// gives an operand, a constant or a strictly simpler operation, so folding ends. Integer rules hold
// when arithmetic wraps, and float rules are exact: they hold for NaN, infinities and both zeros.
#include "compiler/core/builder.h"

static Value *constant_like(Builder *b, const Value *model, int64_t n) {
    return core_int(b->program, model->type.elem, n);
}

// A guarded operation is not looked into, because bypassing it would lose its check.
static const Stm *plain_prim(const Value *v, PrimOp op) {
    const Stm *s = value_prim(v, op);
    return s && !s->guards.len ? s : NULL;
}

static Value *fold_constants(Builder *b, PrimOp op, Value *const *args, PrimType result) {
    Scalar operands[PRIM_MAX_ARITY];
    for (size_t i = 0; i < prim_info(op)->arity; i++) {
        if (!args[i]->is_constant) return NULL;
        operands[i] = args[i]->constant;
    }
    return core_constant(b->program, prim_eval(op, operands, result));
}

// An integer as another plus a constant, modulo 2^64.
typedef struct {
    Value *base;
    uint64_t offset;
} Shifted;

static Shifted as_shifted(Value *v) {
    const Stm *sum = plain_prim(v, OP_ADD), *difference = plain_prim(v, OP_SUB);
    if (sum && sum->prim.args[1]->is_constant)
        return (Shifted){sum->prim.args[0], sum->prim.args[1]->constant.bits};
    if (sum && sum->prim.args[0]->is_constant)
        return (Shifted){sum->prim.args[1], sum->prim.args[0]->constant.bits};
    if (difference && difference->prim.args[1]->is_constant)
        return (Shifted){difference->prim.args[0], -difference->prim.args[1]->constant.bits};
    return (Shifted){v, 0};
}

// Joins the constants of (x + c) + d. A negative sum is subtracted, as people write it.
static Value *fold_offset(Builder *b, Value *x, uint64_t offset) {
    if (!offset) return x;
    Shifted shifted = as_shifted(x);
    if (shifted.base == x) return NULL;
    uint64_t total = shifted.offset + offset;
    bool negative = total >> (8 * prim_type_bytes(x->type.elem) - 1) & 1;
    Value *amount = constant_like(b, x, (int64_t)(negative ? -total : total));
    return build_binary(b, negative ? OP_SUB : OP_ADD, shifted.base, amount);
}

// (x - y) + y is x, and x + -y is x - y.
static Value *fold_ordered_sum(Builder *b, Value *x, Value *y) {
    const Stm *difference = plain_prim(x, OP_SUB), *negation = plain_prim(y, OP_NEG);
    if (difference && difference->prim.args[1] == y) return difference->prim.args[0];
    return negation ? build_binary(b, OP_SUB, x, negation->prim.args[0]) : NULL;
}

static Value *fold_sum(Builder *b, Value *x, Value *y) {
    if (y->is_constant) return fold_offset(b, x, y->constant.bits);
    Value *folded = fold_ordered_sum(b, x, y);
    return folded ? folded : fold_ordered_sum(b, y, x);
}

// The operand of a commutative operation that is not `known`; NULL if neither is.
static Value *other_operand(const Stm *s, const Value *known) {
    if (!s) return NULL;
    return s->prim.args[0] == known   ? s->prim.args[1]
           : s->prim.args[1] == known ? s->prim.args[0]
                                      : NULL;
}

static Value *fold_difference(Builder *b, Value *x, Value *y) {
    if (y->is_constant) return fold_offset(b, x, -y->constant.bits);
    Shifted left = as_shifted(x), right = as_shifted(y);
    if (left.base == right.base) return constant_like(b, x, (int64_t)(left.offset - right.offset));
    const Stm *sum = plain_prim(x, OP_ADD), *difference = plain_prim(y, OP_SUB);
    Value *rest = other_operand(sum, y);
    if (rest) return rest;
    if (difference && difference->prim.args[0] == x) return difference->prim.args[1];
    const Stm *subtracted = plain_prim(y, OP_ADD);
    for (size_t i = 0; subtracted && i < 2; i++) {
        rest = other_operand(sum, subtracted->prim.args[i]);
        if (rest) return build_binary(b, OP_SUB, rest, subtracted->prim.args[1 - i]);
    }
    return NULL;
}

static Value *fold_product(Builder *b, Value *x, Value *y) {
    if (!y->is_constant) return NULL;
    if (value_is_int(y, 0)) return y;
    if (value_is_int(y, 1)) return x;
    if (value_is_int(y, -1)) return build_unary(b, OP_NEG, x);
    const Stm *product = plain_prim(x, OP_MUL);
    for (size_t i = 0; product && i < 2; i++) {
        if (!product->prim.args[i]->is_constant) continue;
        Value *factor = build_binary(b, OP_MUL, product->prim.args[i], y);
        return build_binary(b, OP_MUL, product->prim.args[1 - i], factor);
    }
    return NULL;
}

static bool is_complement(const Value *x, const Value *y) {
    const Stm *not_x = plain_prim(x, OP_NOT), *not_y = plain_prim(y, OP_NOT);
    return (not_x && not_x->prim.args[0] == y) || (not_y && not_y->prim.args[0] == x);
}

// `and`, `or`, `min` and `max` each ignore one constant, yield another, and absorb a repeat.
static Value *fold_lattice(PrimOp op, Value *x, Value *y, const Value *neutral, Value *absorbing) {
    if (x == y || y == neutral || other_operand(plain_prim(x, op), y)) return x;
    if (other_operand(plain_prim(y, op), x)) return y;
    bool logical = op == OP_AND || op == OP_OR;
    return y == absorbing || (logical && is_complement(x, y)) ? absorbing : NULL;
}

// Comparing a choice between constants, such as a sum's tag, is a test of its condition.
static Value *fold_compared_choice(Builder *b, PrimOp op, Value *x, Value *y) {
    const Stm *choice = plain_prim(x, OP_SELECT), *widened = plain_prim(x, OP_CONVERT);
    if (!y->is_constant) return NULL;
    Value *condition = x, *arms[2] = {constant_like(b, x, 1), constant_like(b, x, 0)};
    if (choice && choice->prim.args[1]->is_constant && choice->prim.args[2]->is_constant) {
        condition = choice->prim.args[0];
        arms[0] = choice->prim.args[1];
        arms[1] = choice->prim.args[2];
    } else if (widened) {
        condition = widened->prim.args[0];
    }
    if (condition->type.elem != PRIM_BOOL) return NULL;
    return build_select(b, condition, build_binary(b, op, arms[0], y),
                        build_binary(b, op, arms[1], y));
}

// On integers and bool, with any constant operand of a commutative operation on the right.
static Value *fold_exact_binary(Builder *b, PrimOp op, Value *x, Value *y) {
    Program *p = b->program;
    PrimType type = x->type.elem;
    bool zero = value_is_int(y, 0), one = value_is_int(y, 1);
    switch (op) {
    case OP_ADD: return fold_sum(b, x, y);
    case OP_SUB: return fold_difference(b, x, y);
    case OP_MUL: return fold_product(b, x, y);
    case OP_SHL:
    case OP_ASHR:
    case OP_LSHR: return zero ? x : NULL;
    case OP_DIV:
    case OP_QUOT: return one ? x : NULL;
    case OP_POW: return one ? x : value_is_int(y, 2) ? build_binary(b, OP_MUL, x, x) : NULL;
    case OP_MOD:
    case OP_REM: return one ? core_int(p, type, 0) : NULL;
    case OP_MIN:
    case OP_MAX: {
        Value *ends[] = {core_constant(p, scalar_lowest(type)),
                         core_constant(p, scalar_highest(type))};
        return fold_lattice(op, x, y, ends[op == OP_MIN], ends[op != OP_MIN]);
    }
    case OP_AND: return fold_lattice(op, x, y, core_int(p, type, -1), core_int(p, type, 0));
    case OP_OR: return fold_lattice(op, x, y, core_int(p, type, 0), core_int(p, type, -1));
    case OP_XOR: return zero ? x : x == y ? core_int(p, type, 0) : NULL;
    case OP_EQ:
    case OP_LE: return x == y ? core_bool(p, true) : fold_compared_choice(b, op, x, y);
    case OP_NE:
    case OP_LT: return x == y ? core_bool(p, false) : fold_compared_choice(b, op, x, y);
    default: return NULL;
    }
}

static Value *fold_binary(Builder *b, PrimOp op, Value *x, Value *y) {
    if (prim_info(op)->flags & PRIM_COMMUTES && x->is_constant) return fold_binary(b, op, y, x);
    if (!prim_is_float(x->type.elem)) return fold_exact_binary(b, op, x, y);
    if (!y->is_constant || (op != OP_MUL && op != OP_DIV && op != OP_POW)) return NULL;
    if (y == constant_like(b, x, 1)) return x;
    return op == OP_POW && y == constant_like(b, x, 2) ? build_binary(b, OP_MUL, x, x) : NULL;
}

static Value *fold_logical_select(Builder *b, Value *condition, Value *x, Value *y) {
    if (value_is_int(y, false)) return build_binary(b, OP_AND, condition, x);
    if (value_is_int(x, true)) return build_binary(b, OP_OR, condition, y);
    if (!x->is_constant && !y->is_constant) return NULL;
    Value *opposite = build_unary(b, OP_NOT, condition);
    return x->is_constant ? build_binary(b, OP_AND, opposite, y)
                          : build_binary(b, OP_OR, opposite, x);
}

static Value *fold_select(Builder *b, Value *condition, Value *x, Value *y) {
    if (condition->is_constant) return condition->constant.bits ? x : y;
    if (x == y) return x;
    const Stm *negation = plain_prim(condition, OP_NOT);
    if (negation) return build_select(b, negation->prim.args[0], y, x);
    const Stm *first = plain_prim(x, OP_SELECT), *second = plain_prim(y, OP_SELECT);
    if (first && first->prim.args[0] == condition)
        return build_select(b, condition, first->prim.args[1], y);
    if (second && second->prim.args[0] == condition)
        return build_select(b, condition, x, second->prim.args[2]);
    return x->type.elem == PRIM_BOOL ? fold_logical_select(b, condition, x, y) : NULL;
}

// Negating a float's `<` would be wrong for NaN.
static Value *fold_not(Builder *b, const Value *x) {
    const Stm *s = value_def(x, STM_PRIM);
    if (!s || s->guards.len) return NULL;
    Value *left = s->prim.args[0], *right = s->prim.args[1];
    bool ordered = !prim_is_float(left->type.elem);
    switch (s->prim.op) {
    case OP_NOT: return left;
    case OP_EQ: return build_binary(b, OP_NE, left, right);
    case OP_NE: return build_binary(b, OP_EQ, left, right);
    case OP_LT: return ordered ? build_binary(b, OP_LE, right, left) : NULL;
    case OP_LE: return ordered ? build_binary(b, OP_LT, right, left) : NULL;
    default: return NULL;
    }
}

// A round trip through an integer at least as wide, or through other bits, changes nothing.
static Value *fold_cast(PrimOp op, Value *x, PrimType result) {
    if (x->type.elem == result) return x;
    const Stm *first = plain_prim(x, op);
    if (!first || first->prim.args[0]->type.elem != result) return NULL;
    bool widened = prim_is_int(x->type.elem) && !prim_is_float(result) &&
                   prim_type_bytes(x->type.elem) >= prim_type_bytes(result);
    return op == OP_BITCAST || widened ? first->prim.args[0] : NULL;
}

Value *fold_prim(Builder *b, PrimOp op, Value *const *args, PrimType result) {
    Value *constant = fold_constants(b, op, args, result);
    if (constant) return constant;
    const Stm *again = plain_prim(args[0], op);
    switch (op) {
    case OP_SELECT: return fold_select(b, args[0], args[1], args[2]);
    case OP_CONVERT:
    case OP_BITCAST: return fold_cast(op, args[0], result);
    case OP_NOT: return fold_not(b, args[0]);
    case OP_NEG: return again ? again->prim.args[0] : NULL;
    default: return prim_info(op)->arity == 2 ? fold_binary(b, op, args[0], args[1]) : NULL;
    }
}
