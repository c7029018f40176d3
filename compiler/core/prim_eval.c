// prim_eval.c: evaluates primitive operations with the definitions that generated code uses.
#include "compiler/core/prim.h"

#include "rts_include/scalar.h"

// clang-format off
#define INT_HELPERS(SIGN, T, U, S, W)                                                              \
    ARR_quot_##SIGN(T, U, S, W) ARR_rem_##SIGN(T, U, S, W) ARR_div_##SIGN(T, U, S, W)              \
    ARR_mod_##SIGN(T, U, S, W) ARR_pow_INT(T, U, S, W) ARR_min_INT(T, U, S, W)                     \
    ARR_max_INT(T, U, S, W) ARR_abs_INT(T, U, S, W) ARR_sgn_INT(T, U, S, W)                        \
    ARR_shl_INT(T, U, S, W) ARR_ashr_INT(T, U, S, W) ARR_lshr_INT(T, U, S, W)                      \
    ARR_popc_INT(T, U, S, W) ARR_clz_INT(T, U, S, W) ARR_ctz_INT(T, U, S, W)

#define INT_EVALUATOR(SIGN, T, U, S, W)                                                            \
    INT_HELPERS(SIGN, T, U, S, W)                                                                  \
    static uint64_t eval_##T(PrimOp op, const Scalar *operands) {                                  \
        T x = (T)operands[0].bits, y = (T)operands[1].bits;                                        \
        switch (op) {                                                                              \
        case OP_ADD: return (U)((W)x + (W)y);                                                      \
        case OP_SUB: return (U)((W)x - (W)y);                                                      \
        case OP_MUL: return (U)((W)x * (W)y);                                                      \
        case OP_NEG: return (U)(0 - (W)x);                                                         \
        case OP_AND: return (U)(x & y);                                                            \
        case OP_OR: return (U)(x | y);                                                             \
        case OP_XOR: return (U)(x ^ y);                                                            \
        case OP_NOT: return (U)~x;                                                                 \
        case OP_EQ: return x == y;                                                                 \
        case OP_NE: return x != y;                                                                 \
        case OP_LT: return x < y;                                                                  \
        case OP_LE: return x <= y;                                                                 \
        case OP_DIV: return (U)arr_div_##T(x, y);                                                  \
        case OP_MOD: return (U)arr_mod_##T(x, y);                                                  \
        case OP_QUOT: return (U)arr_quot_##T(x, y);                                                \
        case OP_REM: return (U)arr_rem_##T(x, y);                                                  \
        case OP_POW: return (U)arr_pow_##T(x, y);                                                  \
        case OP_MIN: return (U)arr_min_##T(x, y);                                                  \
        case OP_MAX: return (U)arr_max_##T(x, y);                                                  \
        case OP_SHL: return (U)arr_shl_##T(x, y);                                                  \
        case OP_ASHR: return (U)arr_ashr_##T(x, y);                                                \
        case OP_LSHR: return (U)arr_lshr_##T(x, y);                                                \
        case OP_MUL_HI: return (U)arr_mul_hi_##T(x, y);                                            \
        case OP_ABS: return (U)arr_abs_##T(x);                                                     \
        case OP_SGN: return (U)arr_sgn_##T(x);                                                     \
        case OP_POPC: return (U)arr_popc_##T(x);                                                   \
        case OP_CLZ: return (U)arr_clz_##T(x);                                                     \
        case OP_CTZ: return (U)arr_ctz_##T(x);                                                     \
        default: return 0;                                                                         \
        }                                                                                          \
    }

#define FLOAT_HELPERS(T, U, F)                                                                     \
    ARR_to_bits_FLOAT(T, U, F) ARR_from_bits_FLOAT(T, U, F) ARR_min_FLOAT(T, U, F)                 \
    ARR_max_FLOAT(T, U, F) ARR_sgn_FLOAT(T, U, F) ARR_rsqrt_FLOAT(T, U, F)                         \
    ARR_isnan_FLOAT(T, U, F) ARR_isinf_FLOAT(T, U, F) ARR_sinpi_FLOAT(T, U, F)                     \
    ARR_cospi_FLOAT(T, U, F) ARR_tanpi_FLOAT(T, U, F) ARR_to_i32_FLOAT(T, U, F)                    \
    ARR_to_i64_FLOAT(T, U, F) ARR_to_u64_FLOAT(T, U, F)

#define MATH_CASE_f32(id, function, args) case OP_##id: return function##f args;
#define MATH_CASE_f64(id, function, args) case OP_##id: return function args;
#define FLOAT_EVALUATOR(T, U, F)                                                                   \
    FLOAT_HELPERS(T, U, F)                                                                         \
    static T calculate_##T(PrimOp op, T x, T y, T z) {                                             \
        switch (op) {                                                                              \
        case OP_ADD: return x + y;                                                                 \
        case OP_SUB: return x - y;                                                                 \
        case OP_MUL: return x * y;                                                                 \
        case OP_DIV: return x / y;                                                                 \
        case OP_NEG: return -x;                                                                    \
        case OP_MIN: return arr_min_##T(x, y);                                                     \
        case OP_MAX: return arr_max_##T(x, y);                                                     \
        case OP_SGN: return arr_sgn_##T(x);                                                        \
        case OP_RSQRT: return arr_rsqrt_##T(x);                                                    \
        case OP_SINPI: return arr_sinpi_##T(x);                                                    \
        case OP_COSPI: return arr_cospi_##T(x);                                                    \
        case OP_TANPI: return arr_tanpi_##T(x);                                                    \
        PRIM_MATH_FUNCTIONS(MATH_CASE_##T)                                                         \
        default: return 0;                                                                         \
        }                                                                                          \
    }                                                                                              \
    static uint64_t eval_##T(PrimOp op, const Scalar *operands) {                                  \
        T x = arr_from_bits_##T((U)operands[0].bits), y = arr_from_bits_##T((U)operands[1].bits);  \
        T z = arr_from_bits_##T((U)operands[2].bits);                                              \
        switch (op) {                                                                              \
        case OP_EQ: return x == y;                                                                 \
        case OP_NE: return x != y;                                                                 \
        case OP_LT: return x < y;                                                                  \
        case OP_LE: return x <= y;                                                                 \
        case OP_ISNAN: return arr_isnan_##T(x);                                                    \
        case OP_ISINF: return arr_isinf_##T(x);                                                    \
        case OP_LDEXP: return arr_to_bits_##T(ldexp##F(x, (i32)operands[1].bits));                 \
        default: return arr_to_bits_##T(calculate_##T(op, x, y, z));                               \
        }                                                                                          \
    }

ARR_mul_hi_INT(i8, u8, i8, u32) ARR_mul_hi_INT(i16, u16, i16, u32) ARR_mul_hi_INT(i32, u32, i32, u32)
ARR_mul_hi_INT(u8, u8, i8, u32) ARR_mul_hi_INT(u16, u16, i16, u32) ARR_mul_hi_INT(u32, u32, i32, u32)
ARR_mul_hi_i64() ARR_mul_hi_u64()
// Here an i8 is a number, never a character.
// NOLINTBEGIN(bugprone-signed-char-misuse, bugprone-narrowing-conversions)
INT_EVALUATOR(SIGNED, i8, u8, i8, u32)
INT_EVALUATOR(SIGNED, i16, u16, i16, u32)
INT_EVALUATOR(SIGNED, i32, u32, i32, u32)
INT_EVALUATOR(SIGNED, i64, u64, i64, u64)
INT_EVALUATOR(UNSIGNED, u8, u8, i8, u32)
INT_EVALUATOR(UNSIGNED, u16, u16, i16, u32)
INT_EVALUATOR(UNSIGNED, u32, u32, i32, u32)
INT_EVALUATOR(UNSIGNED, u64, u64, i64, u64)
// NOLINTEND(bugprone-signed-char-misuse, bugprone-narrowing-conversions)
// lgamma also writes `signgam`, which nothing reads.
FLOAT_EVALUATOR(f32, u32, f) // NOLINT(concurrency-mt-unsafe)
FLOAT_EVALUATOR(f64, u64, )  // NOLINT(concurrency-mt-unsafe)
ARR_widen_f16() ARR_narrow_f64() ARR_narrow_f32()
ARR_neg_f16() ARR_abs_f16() ARR_copysign_f16() ARR_fma_f16() ARR_nextafter_f16()

static uint64_t eval_f16(PrimOp op, const Scalar *operands) {
    // clang-format on
    f16 x = (f16)operands[0].bits, y = (f16)operands[1].bits;
    switch (op) {
    case OP_NEG: return arr_neg_f16(x);
    case OP_ABS: return arr_abs_f16(x);
    case OP_COPYSIGN: return arr_copysign_f16(x, y);
    case OP_NEXTAFTER: return arr_nextafter_f16(x, y);
    case OP_FMA: return arr_fma_f16(x, y, (f16)operands[2].bits);
    default: break;
    }
    Scalar wide[PRIM_MAX_ARITY];
    for (size_t i = 0; i < PRIM_MAX_ARITY; i++) {
        wide[i] = operands[i];
        if (wide[i].type == PRIM_F16)
            wide[i] = (Scalar){PRIM_F32, arr_to_bits_f32(arr_widen_f16((f16)wide[i].bits))};
    }
    uint64_t result = eval_f32(op, wide);
    if (prim_info(op)->signature == SIGNATURE_TO_BOOL) return result;
    return arr_narrow_f32(arr_from_bits_f32((u32)result));
}

static uint64_t eval_bool(PrimOp op, const Scalar *operands) { return eval_u8(op, operands) & 1; }

Scalar scalar_from_double(PrimType type, double value) {
    if (type == PRIM_F16) return (Scalar){type, arr_narrow_f64(value)};
    return (Scalar){type, type == PRIM_F32 ? arr_to_bits_f32((f32)value) : arr_to_bits_f64(value)};
}

double scalar_to_double(Scalar s) {
    switch (s.type) {
    case PRIM_F16: return arr_widen_f16((f16)s.bits);
    case PRIM_F32: return arr_from_bits_f32((u32)s.bits);
    case PRIM_F64: return arr_from_bits_f64(s.bits);
    default: return prim_is_signed(s.type) ? (double)scalar_to_int(s) : (double)s.bits;
    }
}

static Scalar convert_float(double x, PrimType to) {
    if (prim_is_float(to)) return scalar_from_double(to, x);
    if (to == PRIM_BOOL) return (Scalar){to, x != 0};
    if (to == PRIM_U64) return (Scalar){to, arr_to_u64_f64(x)};
    bool through_i64 = to == PRIM_I64 || to == PRIM_U32;
    return scalar_from_int(to, through_i64 ? arr_to_i64_f64(x) : arr_to_i32_f64(x));
}

static Scalar convert(Scalar x, PrimType to) {
    if (x.type == to) return x;
    if (prim_is_float(x.type)) return convert_float(scalar_to_double(x), to);
    bool is_signed = prim_is_signed(x.type);
    if (to == PRIM_F32) // Through a double, a 64-bit integer would be rounded twice.
        return (Scalar){to, arr_to_bits_f32(is_signed ? (f32)scalar_to_int(x) : (f32)x.bits)};
    if (prim_is_float(to)) return scalar_from_double(to, scalar_to_double(x));
    return scalar_from_int(to, prim_is_signed(to) ? scalar_to_int(x) : (int64_t)x.bits);
}

Scalar prim_eval(PrimOp op, const Scalar *operands, PrimType result) {
    static uint64_t (*const evaluators[])(PrimOp, const Scalar *) = {
        [PRIM_I8] = eval_i8,   [PRIM_I16] = eval_i16, [PRIM_I32] = eval_i32,
        [PRIM_I64] = eval_i64, [PRIM_U8] = eval_u8,   [PRIM_U16] = eval_u16,
        [PRIM_U32] = eval_u32, [PRIM_U64] = eval_u64, [PRIM_F16] = eval_f16,
        [PRIM_F32] = eval_f32, [PRIM_F64] = eval_f64, [PRIM_BOOL] = eval_bool,
    };
    if (op == OP_SELECT) return operands[operands[0].bits ? 1 : 2];
    if (op == OP_CONVERT) return convert(operands[0], result);
    if (op == OP_BITCAST) return (Scalar){result, operands[0].bits};
    Scalar padded[PRIM_MAX_ARITY] = {0};
    memcpy(padded, operands, prim_info(op)->arity * sizeof *padded);
    return (Scalar){result, evaluators[operands[0].type](op, padded)};
}
