// expressions.c: builds Imp expressions, folding constants and integer identities. Every rule
// returns something smaller than it was given, so folding ends.
#include <assert.h>

#include "backend_gpu/imp/builder.h"

static ImpExp *new_exp(ImpBuilder *b, ImpExp contents) {
    return arena_copy(b->arena, &contents, 1, sizeof contents);
}

ImpExp *imp_constant(ImpBuilder *b, Scalar s) {
    return new_exp(b, (ImpExp){.kind = IMP_CONSTANT, .type = s.type, .constant = s});
}
ImpExp *imp_int(ImpBuilder *b, PrimType type, int64_t n) {
    return imp_constant(b, scalar_from_int(type, n));
}
ImpExp *imp_i64(ImpBuilder *b, int64_t n) { return imp_int(b, PRIM_I64, n); }
ImpExp *imp_i32(ImpBuilder *b, int32_t n) { return imp_int(b, PRIM_I32, n); }
ImpExp *imp_bool(ImpBuilder *b, bool truth) { return imp_int(b, PRIM_BOOL, truth); }

ImpExp *imp_use(ImpBuilder *b, ImpVar *var) {
    return new_exp(b, (ImpExp){.kind = IMP_VAR, .type = var->type, .var = var});
}

bool imp_as_int(const ImpExp *e, int64_t *n) {
    if (e->kind != IMP_CONSTANT || prim_is_float(e->type)) return false;
    *n = scalar_to_int(e->constant);
    return true;
}

bool imp_is_int(const ImpExp *e, int64_t n) {
    int64_t value;
    return imp_as_int(e, &value) && value == n;
}

bool imp_same(const ImpExp *x, const ImpExp *y) {
    if (x == y) return true;
    if (x->kind != y->kind || x->type != y->type) return false;
    switch (x->kind) {
    case IMP_CONSTANT: return x->constant.bits == y->constant.bits;
    case IMP_VAR: return x->var == y->var;
    case IMP_SIZE: return x->size == y->size;
    case IMP_SIZE_MAX: return x->size_class == y->size_class;
    case IMP_PRIM: break;
    }
    if (x->prim.op != y->prim.op) return false;
    for (size_t i = 0; i < prim_info(x->prim.op)->arity; i++)
        if (!imp_same(x->prim.args[i], y->prim.args[i])) return false;
    return true;
}

static bool is_op(const ImpExp *e, PrimOp op) { return e->kind == IMP_PRIM && e->prim.op == op; }

// For a constant `y` on the right of an operation on integers or booleans.
static ImpExp *fold_with_constant(ImpBuilder *b, PrimOp op, ImpExp *x, ImpExp *y) {
    int64_t n = scalar_to_int(y->constant);
    bool all_ones = y->constant.bits == scalar_from_int(y->type, -1).bits;
    bool power_of_two = n > 0 && (n & (n - 1)) == 0;
    switch (op) {
    case OP_ADD:
    case OP_MUL:
        if (n == (op == OP_MUL)) return x;
        if (n == 0) return y;
        if (!is_op(x, op) || x->prim.args[1]->kind != IMP_CONSTANT) return NULL;
        return imp_binary(b, op, x->prim.args[0], imp_binary(b, op, x->prim.args[1], y));
    case OP_SUB:
    case OP_XOR:
    case OP_SHL:
    case OP_ASHR:
    case OP_LSHR: return n == 0 ? x : NULL;
    case OP_QUOT: return n == 1 ? x : NULL;
    case OP_REM: return n == 1 ? imp_int(b, x->type, 0) : NULL;
    case OP_DIV:
        if (!power_of_two) return NULL;
        return imp_binary(b, prim_is_signed(x->type) ? OP_ASHR : OP_LSHR, x,
                          imp_unary(b, OP_CTZ, y));
    case OP_MOD: return power_of_two ? imp_and(b, x, imp_int(b, x->type, n - 1)) : NULL;
    case OP_AND: return n == 0 ? y : all_ones ? x : NULL;
    case OP_OR: return n == 0 ? x : all_ones ? y : NULL;
    default: return NULL;
    }
}

// For an operation on integers or booleans whose two operands are `x`.
static ImpExp *fold_with_itself(ImpBuilder *b, PrimOp op, ImpExp *x) {
    switch (op) {
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR: return x;
    case OP_SUB:
    case OP_XOR: return imp_int(b, x->type, 0);
    case OP_EQ:
    case OP_LE: return imp_bool(b, true);
    case OP_NE:
    case OP_LT: return imp_bool(b, false);
    default: return NULL;
    }
}

static ImpExp *fold_identity(ImpBuilder *b, PrimOp op, ImpExp *const *args, PrimType result) {
    ImpExp *x = args[0];
    if (op == OP_SELECT && x->kind == IMP_CONSTANT) return args[x->constant.bits ? 1 : 2];
    if (op == OP_SELECT) return imp_same(args[1], args[2]) ? args[1] : NULL;
    if (op == OP_CONVERT || op == OP_BITCAST) return x->type == result ? x : NULL;
    if (op == OP_NOT) return is_op(x, OP_NOT) ? x->prim.args[0] : NULL;
    if (prim_info(op)->arity != 2 || prim_is_float(x->type)) return NULL;
    ImpExp *y = args[1];
    if (y->kind == IMP_CONSTANT) return fold_with_constant(b, op, x, y);
    if (x->kind == IMP_CONSTANT && (prim_info(op)->flags & PRIM_COMMUTES))
        return imp_binary(b, op, y, x);
    return imp_same(x, y) ? fold_with_itself(b, op, x) : NULL;
}

ImpExp *imp_prim_as_written(ImpBuilder *b, PrimOp op, ImpExp *const *args, PrimType result) {
    ImpExp *e = new_exp(b, (ImpExp){.kind = IMP_PRIM, .type = result, .prim.op = op});
    size_t arity = prim_info(op)->arity;
    assert(arity <= PRIM_MAX_ARITY);
    for (size_t i = 0; i < arity; i++) e->prim.args[i] = args[i];
    return e;
}

ImpExp *imp_prim(ImpBuilder *b, PrimOp op, ImpExp *const *args, PrimType result) {
    size_t arity = prim_info(op)->arity, known = 0;
    Scalar values[PRIM_MAX_ARITY];
    for (; known < arity && known < COUNT_OF(values) && args[known]->kind == IMP_CONSTANT; known++)
        values[known] = args[known]->constant;
    if (known == arity) return imp_constant(b, prim_eval(op, values, result));
    ImpExp *folded = fold_identity(b, op, args, result);
    return folded ? folded : imp_prim_as_written(b, op, args, result);
}

// These fill the unused operands too, so that a wrong arity is a type error and not a crash.
ImpExp *imp_unary(ImpBuilder *b, PrimOp op, ImpExp *x) {
    return imp_prim(b, op, (ImpExp *[]){x, x, x}, prim_result_type(op, &x->type));
}

// An integer constant as the integer type of the operand beside it.
static ImpExp *adapted(ImpBuilder *b, ImpExp *e, const ImpExp *other) {
    bool adapts = e->kind == IMP_CONSTANT && prim_is_int(e->type) && prim_is_int(other->type);
    if (!adapts || e->type == other->type) return e;
    return imp_int(b, other->type, scalar_to_int(e->constant));
}

ImpExp *imp_binary(ImpBuilder *b, PrimOp op, ImpExp *x, ImpExp *y) {
    y = adapted(b, y, x);
    x = adapted(b, x, y);
    return imp_prim(b, op, (ImpExp *[]){x, y, y}, prim_result_type(op, &x->type));
}

ImpExp *imp_convert(ImpBuilder *b, PrimType to, ImpExp *x) {
    return imp_prim(b, OP_CONVERT, (ImpExp *[]){x, x, x}, to);
}
ImpExp *imp_bitcast(ImpBuilder *b, PrimType to, ImpExp *x) {
    return imp_prim(b, OP_BITCAST, (ImpExp *[]){x, x, x}, to);
}

ImpExp *imp_select(ImpBuilder *b, ImpExp *condition, ImpExp *x, ImpExp *y) {
    y = adapted(b, y, x);
    x = adapted(b, x, y);
    return imp_prim(b, OP_SELECT, (ImpExp *[]){condition, x, y}, x->type);
}

ImpExp *imp_add(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_ADD, x, y); }
ImpExp *imp_sub(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_SUB, x, y); }
ImpExp *imp_mul(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_MUL, x, y); }
ImpExp *imp_quot(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_QUOT, x, y); }
ImpExp *imp_rem(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_REM, x, y); }
ImpExp *imp_min(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_MIN, x, y); }
ImpExp *imp_max(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_MAX, x, y); }
ImpExp *imp_eq(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_EQ, x, y); }
ImpExp *imp_ne(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_NE, x, y); }
ImpExp *imp_lt(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_LT, x, y); }
ImpExp *imp_le(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_LE, x, y); }
ImpExp *imp_and(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_AND, x, y); }
ImpExp *imp_or(ImpBuilder *b, ImpExp *x, ImpExp *y) { return imp_binary(b, OP_OR, x, y); }
ImpExp *imp_not(ImpBuilder *b, ImpExp *x) { return imp_unary(b, OP_NOT, x); }

ImpExp *imp_div_up(ImpBuilder *b, ImpExp *x, ImpExp *y) {
    return imp_quot(b, imp_add(b, x, imp_sub(b, y, imp_i64(b, 1))), y);
}

ImpExp *imp_size_function(ImpBuilder *b, ImpExp *e) {
    if (e->kind == IMP_VAR) return e->var->constant;
    if (e->kind != IMP_PRIM) return e;
    ImpExp *args[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        args[i] = imp_size_function(b, e->prim.args[i]);
        if (!args[i]) return NULL;
    }
    return imp_prim_as_written(b, e->prim.op, args, e->type);
}
