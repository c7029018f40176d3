// cuda.h: the prelude of CUDA C kernels, and the templates (see scalar.h) that are special to them.
// NVRTC has no headers, so nothing is included. An atomic that has no template here becomes a loop
// around atomic_cmpxchg.

// begin prelude
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned short f16;
typedef float f32;
typedef double f64;

#define ARR_FN static __device__ __forceinline__
// end prelude

#define ARR_mul_hi_i64()                                                                           \
    ARR_FN i64 arr_mul_hi_i64(i64 x, i64 y) { return __mul64hi(x, y); }
#define ARR_mul_hi_u64()                                                                           \
    ARR_FN u64 arr_mul_hi_u64(u64 x, u64 y) { return __umul64hi(x, y); }
#define ARR_mul_hi_i32()                                                                           \
    ARR_FN i32 arr_mul_hi_i32(i32 x, i32 y) { return __mulhi(x, y); }
#define ARR_mul_hi_u32()                                                                           \
    ARR_FN u32 arr_mul_hi_u32(u32 x, u32 y) { return __umulhi(x, y); }
#define ARR_popc_INT(T, U, S, W)                                                                   \
    ARR_FN i32 arr_popc_##T(T x) { return sizeof(T) == 8 ? __popcll((U)x) : __popc((U)x); }
#define ARR_clz_INT(T, U, S, W)                                                                    \
    ARR_FN i32 arr_clz_##T(T x) {                                                                  \
        return sizeof(T) == 8 ? __clzll((U)x) : __clz((U)x) - (32 - 8 * (int)sizeof(T));           \
    }
#define ARR_ctz_INT(T, U, S, W)                                                                    \
    ARR_FN i32 arr_ctz_##T(T x) { return arr_popc_##U((U)(~(W)x & ((W)x - 1))); }

// The same number, but unknown to NVRTC's optimiser. It has at most 32 bits.
#define ARR_veiled_INT(T, U, S, W)                                                                 \
    ARR_FN T arr_veiled_##T(T x) {                                                                 \
        u32 word = x;                                                                              \
        asm("" : "+r"(word));                                                                      \
        return word;                                                                               \
    }

#define ARR_to_bits_f32()                                                                          \
    ARR_FN u32 arr_to_bits_f32(f32 x) { return __float_as_uint(x); }
#define ARR_from_bits_f32()                                                                        \
    ARR_FN f32 arr_from_bits_f32(u32 bits) { return __uint_as_float(bits); }
#define ARR_to_bits_f64()                                                                          \
    ARR_FN u64 arr_to_bits_f64(f64 x) { return __double_as_longlong(x); }
#define ARR_from_bits_f64()                                                                        \
    ARR_FN f64 arr_from_bits_f64(u64 bits) { return __longlong_as_double(bits); }
#define ARR_min_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_min_##T(T x, T y) { return fmin##F(x, y); }
#define ARR_max_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_max_##T(T x, T y) { return fmax##F(x, y); }
#define ARR_rsqrt_FLOAT(T, U, F)                                                                   \
    ARR_FN T arr_rsqrt_##T(T x) { return rsqrt##F(x); }

#define ARR_widen_f16()                                                                            \
    ARR_FN f32 arr_widen_f16(f16 x) {                                                              \
        f32 wide;                                                                                  \
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));                                          \
        return wide;                                                                               \
    }
#define ARR_narrow_f32()                                                                           \
    ARR_FN f16 arr_narrow_f32(f32 x) {                                                             \
        f16 narrow;                                                                                \
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));                                     \
        return narrow;                                                                             \
    }
#define ARR_narrow_f64()                                                                           \
    ARR_FN f16 arr_narrow_f64(f64 x) {                                                             \
        f16 narrow;                                                                                \
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(narrow) : "d"(x));                                     \
        return narrow;                                                                             \
    }

// A whole struct is loaded or stored with one instruction. Private memory is touched an element at
// a time, so that it can stay in registers.
#define ARR_vector()                                                                               \
    template <typename Element, int count> struct __align__(sizeof(Element) * count) arr_vector {  \
        Element at[count];                                                                         \
    };
#define ARR_load()                                                                                 \
    template <int count, typename Element>                                                         \
    ARR_FN void arr_load(Element *to, const Element *from) {                                       \
        arr_vector<Element, count> loaded = *(const arr_vector<Element, count> *)from;             \
        for (int i = 0; i < count; i++) to[i] = loaded.at[i];                                      \
    }
#define ARR_store()                                                                                \
    template <int count, typename Element>                                                         \
    ARR_FN void arr_store(Element *to, const Element *from) {                                      \
        arr_vector<Element, count> stored;                                                         \
        for (int i = 0; i < count; i++) stored.at[i] = from[i];                                    \
        *(arr_vector<Element, count> *)to = stored;                                                \
    }

// The match instruction takes longer the more values there are. Written in C, the votes would take
// twice the instructions.
#define ARR_match()                                                                                \
    ARR_FN u32 arr_match(u32 byte) {                                                               \
        u32 peers = ~0u, votes;                                                                    \
        for (u32 bit = 0; bit < 8; bit++) {                                                        \
            asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0; "          \
                         "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"               \
                         : "=&r"(votes)                                                            \
                         : "r"(byte), "r"(1u << bit));                                             \
            peers &= votes;                                                                        \
        }                                                                                          \
        return peers;                                                                              \
    }

// Lighter than __threadfence, which also puts all such fences in one order.
#define ARR_fence_global()                                                                         \
    ARR_FN void arr_fence_global() { asm volatile("fence.acq_rel.gpu;" : : : "memory"); }
#define ARR_fence_local()                                                                          \
    ARR_FN void arr_fence_local() { asm volatile("fence.acq_rel.cta;" : : : "memory"); }

#define ARR_atomic_read_UNSIGNED(T)                                                                \
    ARR_FN T arr_atomic_read_##T(T *at) { return *(volatile T *)at; }
#define ARR_atomic_acquire_u32()                                                                   \
    ARR_FN u32 arr_atomic_acquire_u32(u32 *at) {                                                   \
        u32 value;                                                                                 \
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");           \
        return value;                                                                              \
    }
#define ARR_atomic_acquire_u64()                                                                   \
    ARR_FN u64 arr_atomic_acquire_u64(u64 *at) {                                                   \
        u64 value;                                                                                 \
        asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");           \
        return value;                                                                              \
    }
#define ARR_atomic_release_u32()                                                                   \
    ARR_FN void arr_atomic_release_u32(u32 *at, u32 value) {                                       \
        asm volatile("st.release.gpu.u32 [%0], %1;" : : "l"(at), "r"(value) : "memory");           \
    }
#define ARR_atomic_release_u64()                                                                   \
    ARR_FN void arr_atomic_release_u64(u64 *at, u64 value) {                                       \
        asm volatile("st.release.gpu.u64 [%0], %1;" : : "l"(at), "l"(value) : "memory");           \
    }
#define ARR_atomic_cmpxchg_WORD(T)                                                                 \
    ARR_FN T arr_atomic_cmpxchg_##T(T *at, T expected, T value) {                                  \
        return atomicCAS(at, expected, value);                                                     \
    }
#define ARR_atomic_fadd_FLOAT(T)                                                                   \
    ARR_FN T arr_atomic_fadd_##T(T *at, T value) { return atomicAdd(at, value); }
#define ARR_atomic_add_WORD(T)                                                                     \
    ARR_FN T arr_atomic_add_##T(T *at, T value) { return atomicAdd(at, value); }
#define ARR_atomic_smax_WORD(T)                                                                    \
    ARR_FN T arr_atomic_smax_##T(T *at, T value) { return atomicMax(at, value); }
#define ARR_atomic_smin_WORD(T)                                                                    \
    ARR_FN T arr_atomic_smin_##T(T *at, T value) { return atomicMin(at, value); }
#define ARR_atomic_umax_WORD(T)                                                                    \
    ARR_FN T arr_atomic_umax_##T(T *at, T value) { return atomicMax(at, value); }
#define ARR_atomic_umin_WORD(T)                                                                    \
    ARR_FN T arr_atomic_umin_##T(T *at, T value) { return atomicMin(at, value); }
#define ARR_atomic_and_WORD(T)                                                                     \
    ARR_FN T arr_atomic_and_##T(T *at, T value) { return atomicAnd(at, value); }
#define ARR_atomic_or_WORD(T)                                                                      \
    ARR_FN T arr_atomic_or_##T(T *at, T value) { return atomicOr(at, value); }
#define ARR_atomic_xor_WORD(T)                                                                     \
    ARR_FN T arr_atomic_xor_##T(T *at, T value) { return atomicXor(at, value); }
#define ARR_atomic_xchg_WORD(T)                                                                    \
    ARR_FN T arr_atomic_xchg_##T(T *at, T value) { return atomicExch(at, value); }
