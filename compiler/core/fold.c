// fold.c: constant folding and algebraic identities, applied as statements are built. Every rule
// gives an operand, a constant or a strictly simpler operation, so folding ends. Float rules are
// exact: they hold for NaN, infinities and both zeros.
#include "compiler/core/builder.h"

static bool is_all_ones(Builder *b, const Value *v) {
    return v == core_int(b->program, v->type.elem, -1);
}

static Value *fold_constants(Builder *b, PrimOp op, Value *const *args, PrimType result) {
    Scalar operands[PRIM_MAX_ARITY];
    for (size_t i = 0; i < prim_info(op)->arity; i++) {
        if (!args[i]->is_constant) return NULL;
        operands[i] = args[i]->constant;
    }
    return core_constant(b->program, prim_eval(op, operands, result));
}

// (x + y) - y is x, also when the sum wraps.
static Value *fold_difference(Builder *b, Value *x, Value *y) {
    if (x == y) return core_int(b->program, x->type.elem, 0);
    const Stm *sum = value_prim(x, OP_ADD);
    if (sum && sum->prim.args[1] == y) return sum->prim.args[0];
    if (sum && sum->prim.args[0] == y) return sum->prim.args[1];
    return value_is_int(y, 0) ? x : NULL;
}

// On integers and bool, with any constant operand of a commutative operation on the right.
static Value *fold_exact_binary(Builder *b, PrimOp op, Value *x, Value *y) {
    bool zero = value_is_int(y, 0), one = value_is_int(y, 1);
    switch (op) {
    case OP_SUB: return fold_difference(b, x, y);
    case OP_ADD:
    case OP_SHL:
    case OP_ASHR:
    case OP_LSHR: return zero ? x : NULL;
    case OP_MUL: return zero ? y : one ? x : NULL;
    case OP_DIV:
    case OP_QUOT:
    case OP_POW: return one ? x : NULL;
    case OP_MOD:
    case OP_REM: return one ? core_int(b->program, x->type.elem, 0) : NULL;
    case OP_MIN:
    case OP_MAX: return x == y ? x : NULL;
    case OP_AND: return zero ? y : x == y || is_all_ones(b, y) ? x : NULL;
    case OP_OR: return zero || x == y ? x : is_all_ones(b, y) ? y : NULL;
    case OP_XOR: return zero ? x : x == y ? core_int(b->program, x->type.elem, 0) : NULL;
    case OP_EQ:
    case OP_LE: return x == y ? core_bool(b->program, true) : NULL;
    case OP_NE:
    case OP_LT: return x == y ? core_bool(b->program, false) : NULL;
    default: return NULL;
    }
}

static Value *fold_binary(Builder *b, PrimOp op, Value *x, Value *y) {
    if (prim_info(op)->flags & PRIM_COMMUTES && x->is_constant) return fold_binary(b, op, y, x);
    if (!prim_is_float(x->type.elem)) return fold_exact_binary(b, op, x, y);
    bool scales = op == OP_MUL || op == OP_DIV;
    return scales && y == core_int(b->program, x->type.elem, 1) ? x : NULL;
}

static Value *fold_select(Builder *b, Value *condition, Value *x, Value *y) {
    if (condition->is_constant) return condition->constant.bits ? x : y;
    if (x == y) return x;
    if (x->type.elem != PRIM_BOOL) return NULL;
    if (value_is_int(y, false)) return build_binary(b, OP_AND, condition, x);
    if (value_is_int(x, true)) return build_binary(b, OP_OR, condition, y);
    return NULL;
}

Value *fold_prim(Builder *b, PrimOp op, Value *const *args, PrimType result) {
    Value *constant = fold_constants(b, op, args, result);
    if (constant) return constant;
    const Stm *again = value_prim(args[0], op);
    switch (op) {
    case OP_SELECT: return fold_select(b, args[0], args[1], args[2]);
    case OP_CONVERT:
    case OP_BITCAST: return args[0]->type.elem == result ? args[0] : NULL;
    case OP_NOT:
    case OP_NEG: return again ? again->prim.args[0] : NULL;
    default: return prim_info(op)->arity == 2 ? fold_binary(b, op, args[0], args[1]) : NULL;
    }
}
