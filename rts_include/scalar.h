// scalar.h: the meaning of every primitive operation that is more than a C operator or a libm
// function, for the compiler's folder and for generated C, CUDA C and OpenCL C. Nothing here traps
// or is undefined.
//
// The template ARR_stem_CLASS defines arr_stem_T for each type T of a class. The compiler
// instantiates them with the preprocessor; the emitter copies the prelude, then expands only the
// templates that a program needs, preferring those of cuda.h or opencl.h. The parameters are:
//   U, S  the unsigned and the signed integer of T's width
//   W     an unsigned integer that holds T and is not promoted to int
//   F     the suffix of T's math functions
// An f16 is its bits. Operations without an f16 template are done in f32 and rounded.
#ifndef ARRC_RTS_SCALAR_H
#define ARRC_RTS_SCALAR_H

// begin prelude
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef uint16_t f16;
typedef float f32;
typedef double f64;

#define ARR_FN static inline __attribute__((unused))
// end prelude

// For a block that is accessed at several types.
#define ARR_any_ANY(T) typedef T __attribute__((may_alias)) arr_any_##T;

// Integers.

#define ARR_quot_SIGNED(T, U, S, W)                                                                \
    ARR_FN T arr_quot_##T(T x, T y) { return y == 0 ? 0 : y == -1 ? (T)(0 - (W)x) : (T)(x / y); }
#define ARR_rem_SIGNED(T, U, S, W)                                                                 \
    ARR_FN T arr_rem_##T(T x, T y) { return y == 0 ? x : y == -1 ? 0 : (T)(x % y); }
#define ARR_div_SIGNED(T, U, S, W)                                                                 \
    ARR_FN T arr_div_##T(T x, T y) {                                                               \
        if (y == 0 || y == -1) return (T)((W)x * (W)y);                                            \
        T quotient = (T)(x / y), rest = (T)(x - quotient * y);                                     \
        return (T)(quotient - (rest != 0 && (rest ^ y) < 0));                                      \
    }
#define ARR_mod_SIGNED(T, U, S, W)                                                                 \
    ARR_FN T arr_mod_##T(T x, T y) {                                                               \
        T rest = arr_rem_##T(x, y);                                                                \
        return (T)(rest != 0 && (rest ^ y) < 0 ? rest + y : rest);                                 \
    }
#define ARR_quot_UNSIGNED(T, U, S, W)                                                              \
    ARR_FN T arr_quot_##T(T x, T y) { return y == 0 ? 0 : (T)(x / y); }
#define ARR_rem_UNSIGNED(T, U, S, W)                                                               \
    ARR_FN T arr_rem_##T(T x, T y) { return y == 0 ? x : (T)(x % y); }
#define ARR_div_UNSIGNED(T, U, S, W)                                                               \
    ARR_FN T arr_div_##T(T x, T y) { return arr_quot_##T(x, y); }
#define ARR_mod_UNSIGNED(T, U, S, W)                                                               \
    ARR_FN T arr_mod_##T(T x, T y) { return arr_rem_##T(x, y); }

// A negative exponent counts as the unsigned number with its bits.
#define ARR_pow_INT(T, U, S, W)                                                                    \
    ARR_FN T arr_pow_##T(T x, T y) {                                                               \
        W product = 1, square = (U)x;                                                              \
        for (W exponent = (U)y; exponent != 0; exponent >>= 1) {                                   \
            if (exponent & 1) product *= square;                                                   \
            square *= square;                                                                      \
        }                                                                                          \
        return (T)product;                                                                         \
    }

#define ARR_min_INT(T, U, S, W)                                                                    \
    ARR_FN T arr_min_##T(T x, T y) { return x < y ? x : y; }
#define ARR_max_INT(T, U, S, W)                                                                    \
    ARR_FN T arr_max_##T(T x, T y) { return x < y ? y : x; }
#define ARR_abs_INT(T, U, S, W)                                                                    \
    ARR_FN T arr_abs_##T(T x) { return x > 0 || (T)-1 > 0 ? x : (T)(0 - (W)x); }
#define ARR_sgn_INT(T, U, S, W)                                                                    \
    ARR_FN T arr_sgn_##T(T x) { return (T)(x > 0 ? 1 : x == 0 ? 0 : -1); }

#define ARR_shl_INT(T, U, S, W)                                                                    \
    ARR_FN T arr_shl_##T(T x, T y) { return (T)((W)x << (y & (8 * (int)sizeof(T) - 1))); }
#define ARR_ashr_INT(T, U, S, W)                                                                   \
    ARR_FN T arr_ashr_##T(T x, T y) { return (T)((S)x >> (y & (8 * (int)sizeof(T) - 1))); }
#define ARR_lshr_INT(T, U, S, W)                                                                   \
    ARR_FN T arr_lshr_##T(T x, T y) { return (T)((U)x >> (y & (8 * (int)sizeof(T) - 1))); }

// For types of up to 32 bits.
#define ARR_mul_hi_INT(T, U, S, W)                                                                 \
    ARR_FN T arr_mul_hi_##T(T x, T y) { return (T)((u64)x * (u64)y >> 8 * sizeof(T)); }
#define ARR_mul_hi_u64()                                                                           \
    ARR_FN u64 arr_mul_hi_u64(u64 x, u64 y) {                                                      \
        return (u64)(__extension__(unsigned __int128) x * y >> 64);                                \
    }
#define ARR_mul_hi_i64()                                                                           \
    ARR_FN i64 arr_mul_hi_i64(i64 x, i64 y) { return (i64)(__extension__(__int128) x * y >> 64); }

#define ARR_popc_INT(T, U, S, W)                                                                   \
    ARR_FN i32 arr_popc_##T(T x) { return __builtin_popcountll((U)x); }
#define ARR_clz_INT(T, U, S, W)                                                                    \
    ARR_FN i32 arr_clz_##T(T x) {                                                                  \
        return (x == 0 ? 64 : __builtin_clzll((U)x)) - (64 - 8 * (int)sizeof(T));                  \
    }
#define ARR_ctz_INT(T, U, S, W)                                                                    \
    ARR_FN i32 arr_ctz_##T(T x) { return x == 0 ? 8 * (int)sizeof(T) : __builtin_ctzll((U)x); }

// f32 and f64.

#define ARR_to_bits_FLOAT(T, U, F)                                                                 \
    ARR_FN U arr_to_bits_##T(T x) {                                                                \
        U bits;                                                                                    \
        memcpy(&bits, &x, sizeof bits);                                                            \
        return bits;                                                                               \
    }
#define ARR_from_bits_FLOAT(T, U, F)                                                               \
    ARR_FN T arr_from_bits_##T(U bits) {                                                           \
        T x;                                                                                       \
        memcpy(&x, &bits, sizeof x);                                                               \
        return x;                                                                                  \
    }

// As fmin and fmax, which host compilers neither inline nor vectorise.
#define ARR_min_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_min_##T(T x, T y) { return y != y ? x : x < y ? x : y; }
#define ARR_max_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_max_##T(T x, T y) { return y != y ? x : x > y ? x : y; }
#define ARR_sgn_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_sgn_##T(T x) { return x != x ? x : (T)((x > 0) - (x < 0)); }
#define ARR_rsqrt_FLOAT(T, U, F)                                                                   \
    ARR_FN T arr_rsqrt_##T(T x) { return 1 / sqrt##F(x); }
#define ARR_isnan_FLOAT(T, U, F)                                                                   \
    ARR_FN bool arr_isnan_##T(T x) { return x != x; }
#define ARR_isinf_FLOAT(T, U, F)                                                                   \
    ARR_FN bool arr_isinf_##T(T x) { return isinf(x) != 0; }

// Whole turns are removed before multiplying by pi, so multiples of one half give exact results.
#define ARR_sinpi_FLOAT(T, U, F)                                                                   \
    ARR_FN T arr_sinpi_##T(T x) {                                                                  \
        T whole = rint##F(x), sine = sin##F((T)3.14159265358979323846 * (x - whole));              \
        return floor##F(whole / 2) == whole / 2 ? sine : 0 - sine;                                 \
    }
#define ARR_cospi_FLOAT(T, U, F)                                                                   \
    ARR_FN T arr_cospi_##T(T x) {                                                                  \
        T whole = rint##F(x), cosine = arr_sinpi_##T((T)0.5f - fabs##F(x - whole));                \
        return floor##F(whole / 2) == whole / 2 ? cosine : 0 - cosine;                             \
    }
#define ARR_tanpi_FLOAT(T, U, F)                                                                   \
    ARR_FN T arr_tanpi_##T(T x) { return arr_sinpi_##T(x) / arr_cospi_##T(x); }

// NaN and the infinities give 0, and other values out of range the lowest integer. Narrower types
// wrap the result of to_i32, and u32 that of to_i64.
#define ARR_to_i32_FLOAT(T, U, F)                                                                  \
    ARR_FN i32 arr_to_i32_##T(T x) {                                                               \
        return (i32)(fabs##F(x) < 2147483648.0f ? x : x - x == 0 ? -2147483648.0f : 0);            \
    }
#define ARR_to_i64_FLOAT(T, U, F)                                                                  \
    ARR_FN i64 arr_to_i64_##T(T x) {                                                               \
        return (i64)(fabs##F(x) < 0x1p63f ? x : x - x == 0 ? -0x1p63f : 0);                        \
    }
#define ARR_to_u64_FLOAT(T, U, F)                                                                  \
    ARR_FN u64 arr_to_u64_##T(T x) {                                                               \
        return x >= 0 && x < 18446744073709551616.0f ? (u64)x : (u64)arr_to_i64_##T(x);            \
    }

// f16.

#define ARR_widen_f16()                                                                            \
    ARR_FN f32 arr_widen_f16(f16 x) {                                                              \
        u32 magnitude = x & 0x7fffu, bits = (magnitude << 13) + 0x38000000u;                       \
        if (magnitude >= 0x7c00u) bits += 0x38000000u;                                             \
        if (magnitude < 0x400u) bits = arr_to_bits_f32((f32)magnitude / 16777216.0f);              \
        return arr_from_bits_f32((u32)(x & 0x8000u) << 16 | bits);                                 \
    }
// Adding a number whose last bit is worth one f16 step makes the hardware do the rounding.
#define ARR_narrow_f64()                                                                           \
    ARR_FN f16 arr_narrow_f64(f64 x) {                                                             \
        u64 sign = arr_to_bits_f64(x) >> 63 << 15, exponent = arr_to_bits_f64(fabs(x)) >> 52;      \
        if (x != x) return (f16)(sign | 0x7e00u);                                                  \
        if (exponent > 1023 + 15) return (f16)(sign | 0x7c00u);                                    \
        if (exponent < 1023 - 14) exponent = 1023 - 14;                                            \
        u64 anchor = (exponent + 42) << 52;                                                        \
        u64 steps = arr_to_bits_f64(fabs(x) + arr_from_bits_f64(anchor)) - anchor;                 \
        return (f16)(sign | (((exponent - (1023 - 14)) << 10) + steps));                           \
    }
#define ARR_narrow_f32()                                                                           \
    ARR_FN f16 arr_narrow_f32(f32 x) { return arr_narrow_f64(x); }

#define ARR_neg_f16()                                                                              \
    ARR_FN f16 arr_neg_f16(f16 x) { return (f16)(x ^ 0x8000u); }
#define ARR_abs_f16()                                                                              \
    ARR_FN f16 arr_abs_f16(f16 x) { return (f16)(x & 0x7fffu); }
#define ARR_copysign_f16()                                                                         \
    ARR_FN f16 arr_copysign_f16(f16 x, f16 y) { return (f16)((x & 0x7fffu) | (y & 0x8000u)); }
// In f32 the sum would be rounded twice.
#define ARR_fma_f16()                                                                              \
    ARR_FN f16 arr_fma_f16(f16 x, f16 y, f16 z) {                                                  \
        return arr_narrow_f64((f64)arr_widen_f16(x) * arr_widen_f16(y) + arr_widen_f16(z));        \
    }
#define ARR_nextafter_f16()                                                                        \
    ARR_FN f16 arr_nextafter_f16(f16 x, f16 y) {                                                   \
        f32 from = arr_widen_f16(x), to = arr_widen_f16(y);                                        \
        if (from != from || to != to) return 0x7e00u;                                              \
        if (from == to) return y;                                                                  \
        if (from == 0) return (f16)((y & 0x8000u) | 1);                                            \
        return (f16)((from < to) == (from > 0) ? x + 1 : x - 1);                                   \
    }

#endif
