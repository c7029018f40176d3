// rules.c: the partial derivatives of the primitive operations.
#include "compiler/opt/differentiate/ad.h"

#define PI 3.14159265358979323846
#define LN_2 0.69314718055994530942
#define LN_10 2.30258509299404568402
#define TWO_OVER_ROOT_PI 1.12837916709551257390

static Value *number(Builder *b, const Value *like, double value) {
    PrimType type = like->type.elem;
    if (!prim_is_float(type)) return core_int(b->program, type, (int64_t)value);
    return core_constant(b->program, scalar_from_double(type, value));
}

static Value *times(Builder *b, Value *x, Value *y) { return build_binary(b, OP_MUL, x, y); }
static Value *over(Builder *b, Value *x, Value *y) { return build_binary(b, OP_DIV, x, y); }
static Value *negated(Builder *b, Value *x) { return build_unary(b, OP_NEG, x); }
static Value *scaled(Builder *b, double by, Value *x) { return times(b, number(b, x, by), x); }
static Value *inverse(Builder *b, Value *x) { return over(b, number(b, x, 1), x); }
static Value *shifted(Builder *b, double by, Value *x) {
    return build_binary(b, OP_ADD, x, number(b, x, by));
}

// By the recurrence up to x + 10, where the asymptotic series is exact to rounding, and by
// reflection below one half.
static Value *digamma(Builder *b, Value *x) {
    static const double series[] = {-1.0 / 12,  691.0 / 32760, -1.0 / 132, 1.0 / 240,
                                    -1.0 / 252, 1.0 / 120,     -1.0 / 12};
    enum { STEPS = 10 };
    Value *reflects = build_binary(b, OP_LT, x, number(b, x, 0.5));
    Value *y = build_select(b, reflects, shifted(b, 1, negated(b, x)), x);
    Value *far = shifted(b, STEPS, y);
    Value *small = inverse(b, times(b, far, far));
    Value *sum = number(b, x, 0);
    for (size_t i = 0; i < COUNT_OF(series); i++) sum = times(b, shifted(b, series[i], sum), small);
    sum = build_binary(b, OP_ADD, sum, build_unary(b, OP_LOG, far));
    sum = build_binary(b, OP_SUB, sum, over(b, number(b, x, 0.5), far));
    for (int i = 0; i < STEPS; i++)
        sum = build_binary(b, OP_SUB, sum, inverse(b, shifted(b, i, y)));
    Value *pole = over(b, number(b, x, PI), build_unary(b, OP_TANPI, x));
    return build_select(b, reflects, build_binary(b, OP_SUB, sum, pole), sum);
}

// 1 + sign * x^2
static Value *one_and_square(Builder *b, double sign, Value *x) {
    return shifted(b, 1, scaled(b, sign, times(b, x, x)));
}

static Value *inverse_root(Builder *b, Value *x) { return inverse(b, build_unary(b, OP_SQRT, x)); }

static Value *bell(Builder *b, double height, Value *x) {
    return scaled(b, height, build_unary(b, OP_EXP, negated(b, times(b, x, x))));
}

// The slope at x of a function of one argument whose value there is y.
static Value *unary_slope(Builder *b, PrimOp op, Value *x, Value *y) {
    switch (op) {
    case OP_ABS: return build_unary(b, OP_SGN, x);
    case OP_SQRT: return over(b, number(b, x, 0.5), y);
    case OP_RSQRT: return over(b, scaled(b, -0.5, y), x);
    case OP_CBRT: return inverse(b, scaled(b, 3, times(b, y, y)));
    case OP_EXP: return y;
    case OP_LOG: return inverse(b, x);
    case OP_LOG2: return inverse(b, scaled(b, LN_2, x));
    case OP_LOG10: return inverse(b, scaled(b, LN_10, x));
    case OP_LOG1P: return inverse(b, shifted(b, 1, x));
    case OP_SIN: return build_unary(b, OP_COS, x);
    case OP_COS: return negated(b, build_unary(b, OP_SIN, x));
    case OP_TAN: return one_and_square(b, 1, y);
    case OP_SINPI: return scaled(b, PI, build_unary(b, OP_COSPI, x));
    case OP_COSPI: return scaled(b, -PI, build_unary(b, OP_SINPI, x));
    case OP_TANPI: return scaled(b, PI, one_and_square(b, 1, y));
    case OP_ASIN: return inverse_root(b, one_and_square(b, -1, x));
    case OP_ACOS: return negated(b, inverse_root(b, one_and_square(b, -1, x)));
    case OP_ATAN: return inverse(b, one_and_square(b, 1, x));
    case OP_SINH: return build_unary(b, OP_COSH, x);
    case OP_COSH: return build_unary(b, OP_SINH, x);
    case OP_TANH: return one_and_square(b, -1, y);
    case OP_ASINH: return inverse_root(b, one_and_square(b, 1, x));
    case OP_ACOSH: return inverse_root(b, shifted(b, -1, times(b, x, x)));
    case OP_ATANH: return inverse(b, one_and_square(b, -1, x));
    case OP_GAMMA: return times(b, y, digamma(b, x));
    case OP_LGAMMA: return digamma(b, x);
    case OP_ERF: return bell(b, TWO_OVER_ROOT_PI, x);
    case OP_ERFC: return bell(b, -TWO_OVER_ROOT_PI, x);
    default: compilation_fault(b->program->c, "`%s` has no derivative", prim_info(op)->name);
    }
}

static Value *only_if(Builder *b, Value *condition, Value *x) {
    return build_select(b, condition, x, number(b, x, 0));
}

// x ** 0 is flat in x, and x ** y is flat in y where log x does not exist.
static Value *power_slope(Builder *b, Value *x, Value *y, Value *power, size_t k) {
    Value *zero = number(b, x, 0);
    if (k == 0) {
        Value *slope = times(b, y, build_binary(b, OP_POW, x, shifted(b, -1, y)));
        return only_if(b, build_binary(b, OP_NE, y, zero), slope);
    }
    PrimType real = prim_is_float(x->type.elem) ? x->type.elem : PRIM_F64;
    Value *log = build_unary(b, OP_LOG, build_convert(b, real, x));
    Value *slope = build_convert(b, x->type.elem, times(b, build_convert(b, real, power), log));
    return only_if(b, build_binary(b, OP_LT, zero, x), slope);
}

static Value *remainder_slope(Builder *b, PrimOp op, Value *x, Value *y) {
    Value *quotient = build_binary(b, op == OP_REM ? OP_QUOT : OP_DIV, x, y);
    if (prim_is_float(x->type.elem)) quotient = build_unary(b, OP_TRUNC, quotient);
    return negated(b, quotient);
}

static Value *slope(Builder *b, PrimOp op, Value *const *args, Value *result, size_t k) {
    Value *x = args[0], *y = args[1];
    switch (op) {
    case OP_MUL:
    case OP_FMA: return args[1 - k];
    case OP_MOD:
    case OP_REM: return remainder_slope(b, op, x, y);
    case OP_POW: return power_slope(b, x, y, result, k);
    case OP_HYPOT: return over(b, args[k], result);
    case OP_ATAN2: {
        Value *square = times(b, x, x);
        Value *radius = build_binary(b, OP_ADD, square, times(b, y, y));
        return over(b, k ? negated(b, x) : y, radius);
    }
    case OP_COPYSIGN: {
        if (k) return NULL;
        Value *sign = build_unary(b, OP_SGN, x);
        return times(b, sign, build_unary(b, OP_SGN, result));
    }
    // Steps and bit operations are flat.
    case OP_SGN:
    case OP_CEIL:
    case OP_FLOOR:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_ASHR:
    case OP_LSHR:
    case OP_MUL_HI:
    case OP_POPC:
    case OP_CLZ:
    case OP_CTZ: return NULL;
    default: return unary_slope(b, op, x, result);
    }
}

static Value *if_chosen(Builder *b, Value *first_chosen, bool is_first, Value *seed) {
    Value *zero = number(b, seed, 0);
    return build_select(b, first_chosen, is_first ? seed : zero, is_first ? zero : seed);
}

Value *derive_prim(Builder *b, PrimOp op, Value *const *args, Value *result, size_t k, Value *seed,
                   PrimType to) {
    bool logical = result->type.elem == PRIM_BOOL || args[k]->type.elem == PRIM_BOOL;
    if (op == OP_SELECT) return k ? if_chosen(b, args[0], k == 1, seed) : NULL;
    if (logical) return op == OP_NOT ? seed : NULL;
    switch (op) {
    case OP_ADD: return seed;
    case OP_SUB: return k ? negated(b, seed) : seed;
    case OP_NEG:
    case OP_NOT: return negated(b, seed);
    // A derivative's bits travel with the value's, so a round trip through an integer keeps it.
    case OP_BITCAST:
    case OP_CONVERT: return build_prim(b, op, (Value *[PRIM_MAX_ARITY]){seed}, to, (Values){0});
    case OP_NEXTAFTER: return k ? NULL : seed;
    case OP_LDEXP: return k ? NULL : build_binary(b, OP_LDEXP, seed, args[1]);
    case OP_SHL: return k ? NULL : build_binary(b, OP_SHL, seed, args[1]);
    case OP_DIV:
    case OP_QUOT:
        return build_binary(b, op, k ? negated(b, times(b, seed, result)) : seed, args[1]);
    // A tie goes to the left operand.
    case OP_MIN:
    case OP_MAX: return if_chosen(b, build_binary(b, OP_EQ, args[0], result), k == 0, seed);
    default: break;
    }
    if ((op == OP_FMA && k == 2) || ((op == OP_MOD || op == OP_REM) && k == 0)) return seed;
    Value *factor = slope(b, op, args, result, k);
    return factor ? times(b, seed, factor) : NULL;
}
