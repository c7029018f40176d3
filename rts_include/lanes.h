// lanes.h: templates (see scalar.h) for the vectors of 16 lanes that OpenCL CPU devices compute
// with. Each gives in every lane what its scalar namesake gives. A bool is an int that is 0 or -1.
// There are three more parameters: V is the vector of T, and VU and VS are those of U and S.

// begin prelude
#define ARR_EACH_LANE for (int arr_lane = 0; arr_lane < 16; arr_lane++)
#define ARR_EACH_LANE_UNROLLED _Pragma("unroll") ARR_EACH_LANE
#define ARR_CONVERT(x, type) __builtin_convertvector(x, type)
#define ARR_AS(x, type) __builtin_astype(x, type)
// ARR_BITS gives a bit for each lane of a mask, and ARR_PACK stores the active words side by side.
#if defined(__AVX512DQ__) && __has_builtin(__builtin_ia32_compresssi512_mask)
#define ARR_BITS(mask) ((u32)__builtin_ia32_cvtd2mask512(mask))
#define ARR_PACK(to, words, bits)                                                                  \
    __builtin_ia32_storedqusi512_mask((void *)(to),                                                \
                                      __builtin_ia32_compresssi512_mask(words, words, bits),       \
                                      (1u << __builtin_popcount(bits)) - 1)
#else
#define ARR_BITS(mask) arr_bits(mask)
#define ARR_PACK(to, words, bits)                                                                  \
    for (u32 lane = 0, next = 0; lane < 16; lane++)                                                \
        if ((bits) >> lane & 1) ((arr_word *)(to))[next++] = (words)[lane]
typedef i32 __attribute__((may_alias)) arr_word;
ARR_FN u32 arr_bits(int16 mask) {
    int16 bits = mask & (int16)1 << (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    int4 quarter = bits.lo.lo | bits.lo.hi | bits.hi.lo | bits.hi.hi;
    return quarter.x | quarter.y | quarter.z | quarter.w;
}
#endif
#define ARR_ANY(mask) (ARR_BITS(mask) != 0)
// One branch is mispredicted for each mask, and not one for every other lane.
#define ARR_EACH_LANE_OF(mask)                                                                     \
    for (u32 arr_left = ARR_BITS(mask), arr_lane;                                                  \
         arr_left && (arr_lane = __builtin_ctz(arr_left), true); arr_left &= arr_left - 1)
// A vector is stored again each time that a variable picks one of its lanes. An array is not.
#define ARR_SPREAD(type, array, x)                                                                 \
    type array[16] __attribute__((aligned(64)));                                                   \
    __builtin_memcpy(array, &x, sizeof array)
// OpenCL has no masked access, but the compiler makes one of such a loop.
#define ARR_EACH_LANE_AT_ONCE                                                                      \
    _Pragma("clang loop vectorize_width(16) unroll(disable)") ARR_EACH_LANE
// Whether so many stores from each block would only flush the cache. Going past it needs a fence.
#ifdef __SSE2__
#define ARR_OVERFLOWS_CACHE(bytes) ((bytes)*get_num_groups(0) > ARR_MAX(ARR_CACHE_BYTES, 16 << 20))
#define ARR_END_STREAMING() __builtin_ia32_sfence()
#else
#define ARR_OVERFLOWS_CACHE(bytes) false
#define ARR_END_STREAMING()
#endif
// end prelude

// Memory.

#define ARR_unaligned_ANY(T, V)                                                                    \
    typedef T __attribute__((ext_vector_type(16), aligned(sizeof(T)), may_alias)) arr_unaligned_##T;

#define ARR_lanes_load_ANY(T, V)                                                                   \
    ARR_FN V arr_lanes_load_##T(const __global T *from, int16 mask) {                              \
        T items[16] = {0};                                                                         \
        i32 active[16];                                                                            \
        *(arr_unaligned_i32 *)active = mask;                                                       \
        ARR_EACH_LANE_AT_ONCE if (active[arr_lane]) items[arr_lane] = from[arr_lane];              \
        return *(arr_unaligned_##T *)items;                                                        \
    }
#define ARR_lanes_store_ANY(T, V)                                                                  \
    ARR_FN void arr_lanes_store_##T(__global T *to, V x, int16 mask) {                             \
        T items[16];                                                                               \
        i32 active[16];                                                                            \
        *(arr_unaligned_i32 *)active = mask;                                                       \
        *(arr_unaligned_##T *)items = x;                                                           \
        ARR_EACH_LANE_AT_ONCE if (active[arr_lane]) to[arr_lane] = items[arr_lane];                \
    }

// A store that goes past the cache need not fetch what it replaces. The empty `asm`s keep the
// compiler from taking the two stores for one.
#define ARR_lanes_stream_ANY(T, V)                                                                 \
    ARR_FN void arr_lanes_stream_##T(__global T *to, V x, bool past_cache) {                       \
        if (past_cache && (size_t)to % sizeof x == 0) {                                            \
            __asm__ volatile("");                                                                  \
            __builtin_nontemporal_store(x, (__global V *)to);                                      \
            __asm__ volatile("");                                                                  \
        } else {                                                                                   \
            *(__global arr_unaligned_##T *)to = x;                                                 \
        }                                                                                          \
    }

// Stores the active lanes side by side.
#define ARR_lanes_pack_ANY(T, V)                                                                   \
    ARR_FN void arr_lanes_pack_##T(T *to, V x, int16 mask) {                                       \
        int16 words[2] = {0, 0};                                                                   \
        __builtin_memcpy(words, &x, sizeof x);                                                     \
        if (sizeof(T) == 4) {                                                                      \
            ARR_PACK(to, words[0], ARR_BITS(mask));                                                \
        } else if (sizeof(T) == 8) {                                                               \
            u32 low = ARR_BITS(mask.s0011223344556677), high = ARR_BITS(mask.s8899aabbccddeeff);   \
            ARR_PACK(to, words[0], low);                                                           \
            ARR_PACK(to + __builtin_popcount(low) / 2, words[1], high);                            \
        } else {                                                                                   \
            ARR_SPREAD(T, items, x);                                                               \
            ARR_EACH_LANE_OF(mask) *to++ = items[arr_lane];                                        \
        }                                                                                          \
    }

// Any type.

#define ARR_lanes_select_ANY(T, V, VS)                                                             \
    ARR_FN V arr_lanes_select_##T(int16 mask, V x, V y) { return ARR_CONVERT(mask, VS) ? x : y; }

// Integers. OpenCL takes a shift's count modulo the width, as the language does.

#define ARR_lanes_from_INT(T, V)                                                                   \
    ARR_FN V arr_lanes_from_##T(T first) {                                                         \
        return arr_lanes_add_##T(first,                                                            \
                                 (V)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));       \
    }
#define ARR_lanes_add_INT(T, V, VU)                                                                \
    ARR_FN V arr_lanes_add_##T(V x, V y) { return ARR_AS(ARR_AS(x, VU) + ARR_AS(y, VU), V); }
#define ARR_lanes_sub_INT(T, V, VU)                                                                \
    ARR_FN V arr_lanes_sub_##T(V x, V y) { return ARR_AS(ARR_AS(x, VU) - ARR_AS(y, VU), V); }
#define ARR_lanes_mul_INT(T, V, VU)                                                                \
    ARR_FN V arr_lanes_mul_##T(V x, V y) { return ARR_AS(ARR_AS(x, VU) * ARR_AS(y, VU), V); }
#define ARR_lanes_neg_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_neg_##T(V x) { return arr_lanes_sub_##T((T)0, x); }
#define ARR_lanes_min_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_min_##T(V x, V y) { return x < y ? x : y; }
#define ARR_lanes_max_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_max_##T(V x, V y) { return x < y ? y : x; }
#define ARR_lanes_abs_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_abs_##T(V x) { return x < (T)0 ? arr_lanes_neg_##T(x) : x; }
#define ARR_lanes_sgn_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_sgn_##T(V x) { return ARR_AS((x < (T)0) - (x > (T)0), V); }
#define ARR_lanes_shl_INT(T, V, VU)                                                                \
    ARR_FN V arr_lanes_shl_##T(V x, V y) { return ARR_AS(ARR_AS(x, VU) << ARR_AS(y, VU), V); }
#define ARR_lanes_lshr_INT(T, V, VU)                                                               \
    ARR_FN V arr_lanes_lshr_##T(V x, V y) { return ARR_AS(ARR_AS(x, VU) >> ARR_AS(y, VU), V); }
#define ARR_lanes_ashr_INT(T, V, VS)                                                               \
    ARR_FN V arr_lanes_ashr_##T(V x, V y) { return ARR_AS(ARR_AS(x, VS) >> ARR_AS(y, VS), V); }
#define ARR_lanes_popc_INT(T, V, VU)                                                               \
    ARR_FN int16 arr_lanes_popc_##T(V x) { return ARR_CONVERT(popcount(ARR_AS(x, VU)), int16); }
#define ARR_lanes_clz_INT(T, V, VU)                                                                \
    ARR_FN int16 arr_lanes_clz_##T(V x) { return ARR_CONVERT(clz(ARR_AS(x, VU)), int16); }
#define ARR_lanes_ctz_INT(T, V)                                                                    \
    ARR_FN int16 arr_lanes_ctz_##T(V x) {                                                          \
        return arr_lanes_popc_##T(~x & arr_lanes_sub_##T(x, (T)1));                                \
    }

#define ARR_lanes_mul_hi_u32()                                                                     \
    ARR_FN uint16 arr_lanes_mul_hi_u32(uint16 x, uint16 y) {                                       \
        return ARR_CONVERT(ARR_CONVERT(x, ulong16) * ARR_CONVERT(y, ulong16) >> 32, uint16);       \
    }
#define ARR_lanes_mul_hi_u64()                                                                     \
    ARR_FN ulong16 arr_lanes_mul_hi_u64(ulong16 x, ulong16 y) {                                    \
        const u64 low = 0xffffffff;                                                                \
        ulong16 middle = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32);                    \
        ulong16 other = (x & low) * (y >> 32) + (middle & low);                                    \
        return (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32);                             \
    }

// The divisor of these four is a positive constant, so the compiler multiplies instead.
#define ARR_lanes_quot_INT(T, V)                                                                   \
    ARR_FN V arr_lanes_quot_##T(V x, V y) { return x / y; }
#define ARR_lanes_rem_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_rem_##T(V x, V y) { return x % y; }
#define ARR_lanes_div_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_div_##T(V x, V y) { return x / y + ARR_AS(x % y < (T)0, V); }
#define ARR_lanes_mod_INT(T, V)                                                                    \
    ARR_FN V arr_lanes_mod_##T(V x, V y) { return x % y + (ARR_AS(x % y < (T)0, V) & y); }

// Any divisor. A processor divides vectors only of floats, so this estimates the quotient as an f64
// and corrects it, which holds however the device rounds. Larger numbers go a lane at a time.
#define ARR_lanes_natural_quot_u64()                                                               \
    ARR_FN ulong16 arr_lanes_natural_quot_u64(ulong16 x, ulong16 y) {                              \
        long16 a = ARR_AS(x, long16), b = ARR_AS(y == 0 ? (ulong16)1 : y, long16), q;              \
        if (ARR_ANY(ARR_CONVERT((x | y) >> 48 != 0, int16))) {                                     \
            ARR_SPREAD(u64, items, a);                                                             \
            ARR_SPREAD(u64, divisors, b);                                                          \
            _Pragma("nounroll") ARR_EACH_LANE items[arr_lane] /= divisors[arr_lane];               \
            __builtin_memcpy(&q, items, sizeof q);                                                 \
        } else {                                                                                   \
            q = ARR_CONVERT(ARR_CONVERT(a, double16) / ARR_CONVERT(b, double16), long16);          \
            long16 rest = a - q * b;                                                               \
            q += (rest < 0) - (rest >= b);                                                         \
        }                                                                                          \
        return y == 0 ? (ulong16)0 : ARR_AS(q, ulong16);                                           \
    }
#define ARR_lanes_any_quot_INT(T, V, VU)                                                           \
    ARR_FN V arr_lanes_any_quot_##T(V x, V y) {                                                    \
        ulong16 a = ARR_CONVERT(ARR_AS(arr_lanes_abs_##T(x), VU), ulong16);                        \
        ulong16 b = ARR_CONVERT(ARR_AS(arr_lanes_abs_##T(y), VU), ulong16);                        \
        V q = ARR_CONVERT(arr_lanes_natural_quot_u64(a, b), V);                                    \
        return (x ^ y) < (T)0 ? arr_lanes_neg_##T(q) : q;                                          \
    }
#define ARR_lanes_any_rem_INT(T, V)                                                                \
    ARR_FN V arr_lanes_any_rem_##T(V x, V y) {                                                     \
        return arr_lanes_sub_##T(x, arr_lanes_mul_##T(arr_lanes_any_quot_##T(x, y), y));           \
    }
#define ARR_lanes_any_div_INT(T, V)                                                                \
    ARR_FN V arr_lanes_any_div_##T(V x, V y) {                                                     \
        V q = arr_lanes_any_quot_##T(x, y), rest = arr_lanes_sub_##T(x, arr_lanes_mul_##T(q, y));  \
        return q + ARR_AS((y != (T)0) & (rest != (T)0) & ((rest ^ y) < (T)0), V);                  \
    }
#define ARR_lanes_any_mod_INT(T, V)                                                                \
    ARR_FN V arr_lanes_any_mod_##T(V x, V y) {                                                     \
        V rest = arr_lanes_any_rem_##T(x, y);                                                      \
        return (rest != (T)0) & ((rest ^ y) < (T)0) ? arr_lanes_add_##T(rest, y) : rest;           \
    }

// f32 and f64.

#define ARR_lanes_min_FLOAT(T, V)                                                                  \
    ARR_FN V arr_lanes_min_##T(V x, V y) { return y != y ? x : x < y ? x : y; }
#define ARR_lanes_max_FLOAT(T, V)                                                                  \
    ARR_FN V arr_lanes_max_##T(V x, V y) { return y != y ? x : x > y ? x : y; }
#define ARR_lanes_sgn_FLOAT(T, V)                                                                  \
    ARR_FN V arr_lanes_sgn_##T(V x) { return x != x ? x : ARR_CONVERT((x < 0) - (x > 0), V); }
#define ARR_lanes_rsqrt_FLOAT(T, V)                                                                \
    ARR_FN V arr_lanes_rsqrt_##T(V x) { return rsqrt(x); }
#define ARR_lanes_isnan_FLOAT(T, V)                                                                \
    ARR_FN int16 arr_lanes_isnan_##T(V x) { return ARR_CONVERT(x != x, int16); }
#define ARR_lanes_isinf_FLOAT(T, V)                                                                \
    ARR_FN int16 arr_lanes_isinf_##T(V x) { return ARR_CONVERT(fabs(x) == (T)INFINITY, int16); }
#define ARR_lanes_to_i32_FLOAT(T, V)                                                               \
    ARR_FN int16 arr_lanes_to_i32_##T(V x) {                                                       \
        int16 fits = ARR_CONVERT(fabs(x) < (T)2147483648.0f, int16);                               \
        return fits ? ARR_CONVERT(x, int16) : ARR_CONVERT(x - x == 0, int16) << 31;                \
    }
#define ARR_lanes_to_i64_FLOAT(T, V)                                                               \
    ARR_FN long16 arr_lanes_to_i64_##T(V x) {                                                      \
        long16 fits = ARR_CONVERT(fabs(x) < (T)9223372036854775808.0f, long16);                    \
        return fits ? ARR_CONVERT(x, long16) : ARR_CONVERT(x - x == 0, long16) << 63;              \
    }

// The math functions are OpenCL's own, but for these. PoCL's are several times slower, and its
// vector sin, cos and tan go wrong beside a lane that is large. The polynomials are minimax fits,
// and the results are within 2 units in the last place.

#define ARR_lanes_erf_f32()                                                                        \
    ARR_FN float16 arr_lanes_erf_f32(float16 x) {                                                  \
        float16 t = fabs(x) > 4 ? (float16)4 : fabs(x), s = t * t;                                 \
        float16 near = (-0.000596579979f * s + 0.00498830713f) * s - 0.0267633293f;                \
        near = ((near * s + 0.112817265f) * s - 0.376124859f) * s + 0.128379151f;                  \
        float16 far = (-1.12312755e-05f * t + 0.000322803564f) * t - 0.003642458f;                 \
        far = (((far * t + 0.0237620603f) * t - 0.106236875f) * t - 0.635151327f) * t;             \
        far = (far - 0.12864849f) * t - t;                                                         \
        return copysign(t > 0.92f ? 1 - exp(far) : near * t + t, x);                               \
    }
// The sine of x and so many quarter turns, for |x| below a million.
#define ARR_lanes_sine_f32()                                                                       \
    ARR_FN float16 arr_lanes_sine_f32(float16 x, i32 quarters) {                                   \
        double16 wide = ARR_CONVERT(x, double16), shifted = wide * M_2_PI + 0x1.8p52;              \
        double16 turns = shifted - 0x1.8p52;                                                       \
        wide = wide - turns * 0x1.921fb544p0 - turns * 0x1.0b4611a626331p-34;                      \
        int16 quadrant = ARR_CONVERT(ARR_AS(shifted, long16), int16) + quarters;                   \
        float16 r = ARR_CONVERT(wide, float16), s = r * r;                                         \
        float16 sine = ((-0.000195136206f * s + 0.00833214913f) * s - 0.166666538f) * s * r + r;   \
        float16 cosine = (2.43814102e-05f * s - 0.00138866587f) * s + 0.0416666195f;               \
        float16 y = (quadrant & 1) != 0 ? (cosine * s - 0.5f) * s + 1 : sine;                      \
        return (quadrant & 2) != 0 ? -y : y;                                                       \
    }
#define ARR_lanes_sin_f32()                                                                        \
    ARR_FN float16 arr_lanes_sin_f32(float16 x) {                                                  \
        float16 y = x == 0 ? x : arr_lanes_sine_f32(x, 0);                                         \
        int16 large = fabs(x) >= 1e6f;                                                             \
        return ARR_ANY(large) ? large ? ARR_CONVERT(sin(ARR_CONVERT(x, double16)), float16) : y    \
                              : y;                                                                 \
    }
#define ARR_lanes_cos_f32()                                                                        \
    ARR_FN float16 arr_lanes_cos_f32(float16 x) {                                                  \
        float16 y = arr_lanes_sine_f32(x, 1);                                                      \
        int16 large = fabs(x) >= 1e6f;                                                             \
        return ARR_ANY(large) ? large ? ARR_CONVERT(cos(ARR_CONVERT(x, double16)), float16) : y    \
                              : y;                                                                 \
    }
#define ARR_lanes_tan_f32()                                                                        \
    ARR_FN float16 arr_lanes_tan_f32(float16 x) {                                                  \
        return ARR_CONVERT(tan(ARR_CONVERT(x, double16)), float16);                                \
    }
#define ARR_lanes_pow_f32()                                                                        \
    ARR_FN float16 arr_lanes_pow_f32(float16 x, float16 y) {                                       \
        double16 power = ARR_CONVERT(y, double16) * log(ARR_CONVERT(fabs(x), double16));           \
        float16 z = y == 0 || fabs(x) == 1 && y == y ? 1 : ARR_CONVERT(exp(power), float16);       \
        int16 whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2;                         \
        z = x < 0 && x > -INFINITY && !whole ? NAN : odd ? copysign(z, x) : z;                     \
        return x == 1 ? 1 : z;                                                                     \
    }
