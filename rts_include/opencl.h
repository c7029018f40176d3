// opencl.h: the prelude of OpenCL C 1.2 kernels, and the templates (see scalar.h and device.h) that
// are special to them. An atomic that has no template here becomes a loop around atomic_cmpxchg.

// begin prelude
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef __clang__ // Sizes are constants here, and Oclgrind prints warnings in spite of -w.
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef ushort f16;
typedef float f32;

#define ARR_FN static inline
// If a branch is all that follows a barrier, PoCL 3.1 may send a whole block the way of one thread.
// An optimiser brings that about by computing the condition earlier, so something must stay
// between.
#if defined(POCL_DEVICE_ADDRESS_BITS) && !defined(__SPIR__)
#define ARR_BARRIER(fences)                                                                        \
    do {                                                                                           \
        barrier(fences);                                                                           \
        __asm__ volatile("");                                                                      \
    } while (0)
#else
#define ARR_BARRIER(fences) barrier(fences)
#endif
// Independent loops run in vectors (see lanes.h), which takes a clang that makes machine code.
#if ARR_CPU_SCHEDULE && defined(__clang__) && !defined(__SPIR__) && defined(cl_khr_fp64)
#define ARR_IN_LANES 1
#endif
#if defined(__x86_64__) || defined(__aarch64__)
#define ARR_COHERENT_LOADS 1
#else
#define ARR_COHERENT_LOADS 0
#endif
// end prelude

#define ARR_mul_hi_INT(T, U, S, W)                                                                 \
    ARR_FN T arr_mul_hi_##T(T x, T y) { return mul_hi(x, y); }
#define ARR_popc_INT(T, U, S, W)                                                                   \
    ARR_FN i32 arr_popc_##T(T x) { return popcount((U)x); }
#define ARR_clz_INT(T, U, S, W)                                                                    \
    ARR_FN i32 arr_clz_##T(T x) { return clz((U)x); }
#define ARR_ctz_INT(T, U, S, W)                                                                    \
    ARR_FN i32 arr_ctz_##T(T x) { return popcount((U)(~(W)x & ((W)x - 1))); }

#define ARR_to_bits_f32()                                                                          \
    ARR_FN u32 arr_to_bits_f32(f32 x) { return as_uint(x); }
#define ARR_from_bits_f32()                                                                        \
    ARR_FN f32 arr_from_bits_f32(u32 bits) { return as_float(bits); }
#define ARR_to_bits_f64()                                                                          \
    ARR_FN u64 arr_to_bits_f64(f64 x) { return as_ulong(x); }
#define ARR_from_bits_f64()                                                                        \
    ARR_FN f64 arr_from_bits_f64(u64 bits) { return as_double(bits); }
#define ARR_min_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_min_##T(T x, T y) { return fmin(x, y); }
#define ARR_max_FLOAT(T, U, F)                                                                     \
    ARR_FN T arr_max_##T(T x, T y) { return fmax(x, y); }
#define ARR_rsqrt_FLOAT(T, U, F)                                                                   \
    ARR_FN T arr_rsqrt_##T(T x) { return rsqrt(x); }

#define ARR_widen_f16()                                                                            \
    ARR_FN f32 arr_widen_f16(f16 x) { return vload_half(0, (const half *)&x); }
#define ARR_narrow_f32()                                                                           \
    ARR_FN f16 arr_narrow_f32(f32 x) {                                                             \
        f16 narrow;                                                                                \
        vstore_half_rte(x, 0, (half *)&narrow);                                                    \
        return narrow;                                                                             \
    }

#define ARR_fence_global()                                                                         \
    ARR_FN void arr_fence_global(void) { mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
#define ARR_fence_local()                                                                          \
    ARR_FN void arr_fence_local(void) { mem_fence(CLK_LOCAL_MEM_FENCE); }

// OpenCL 1.2 does not promise that a volatile load sees other threads' atomics. A CPU's does.
#define ARR_atomic_read_WORD(T, AT, SPACE)                                                         \
    ARR_FN T arr_atomic_read_##T##AT(SPACE T *at) {                                                \
        return ARR_COHERENT_LOADS ? *(volatile SPACE T *)at : arr_atomic_add_##T##AT(at, 0);       \
    }
#define ARR_atomic_read_NARROW(T, AT, SPACE)                                                       \
    ARR_FN T arr_atomic_read_##T##AT(SPACE T *at) {                                                \
        u32 offset = (u32)(size_t)at & 3;                                                          \
        return (T)(arr_atomic_read_u32##AT((SPACE u32 *)((SPACE u8 *)at - offset)) >> 8 * offset); \
    }
#define ARR_atomic_cmpxchg_u32(AT, SPACE)                                                          \
    ARR_FN u32 arr_atomic_cmpxchg_u32##AT(SPACE u32 *at, u32 expected, u32 value) {                \
        return atomic_cmpxchg(at, expected, value);                                                \
    }
#define ARR_atomic_cmpxchg_u64(AT, SPACE)                                                          \
    ARR_FN u64 arr_atomic_cmpxchg_u64##AT(SPACE u64 *at, u64 expected, u64 value) {                \
        return atom_cmpxchg(at, expected, value);                                                  \
    }
#define ARR_atomic_add_u32(AT, SPACE)                                                              \
    ARR_FN u32 arr_atomic_add_u32##AT(SPACE u32 *at, u32 value) { return atomic_add(at, value); }
#define ARR_atomic_smax_i32(AT, SPACE)                                                             \
    ARR_FN i32 arr_atomic_smax_i32##AT(SPACE i32 *at, i32 value) { return atomic_max(at, value); }
#define ARR_atomic_smin_i32(AT, SPACE)                                                             \
    ARR_FN i32 arr_atomic_smin_i32##AT(SPACE i32 *at, i32 value) { return atomic_min(at, value); }
#define ARR_atomic_umax_u32(AT, SPACE)                                                             \
    ARR_FN u32 arr_atomic_umax_u32##AT(SPACE u32 *at, u32 value) { return atomic_max(at, value); }
#define ARR_atomic_umin_u32(AT, SPACE)                                                             \
    ARR_FN u32 arr_atomic_umin_u32##AT(SPACE u32 *at, u32 value) { return atomic_min(at, value); }
#define ARR_atomic_and_u32(AT, SPACE)                                                              \
    ARR_FN u32 arr_atomic_and_u32##AT(SPACE u32 *at, u32 value) { return atomic_and(at, value); }
#define ARR_atomic_or_u32(AT, SPACE)                                                               \
    ARR_FN u32 arr_atomic_or_u32##AT(SPACE u32 *at, u32 value) { return atomic_or(at, value); }
#define ARR_atomic_xor_u32(AT, SPACE)                                                              \
    ARR_FN u32 arr_atomic_xor_u32##AT(SPACE u32 *at, u32 value) { return atomic_xor(at, value); }
#define ARR_atomic_xchg_u32(AT, SPACE)                                                             \
    ARR_FN u32 arr_atomic_xchg_u32##AT(SPACE u32 *at, u32 value) { return atomic_xchg(at, value); }
#define ARR_atomic_add_u64(AT, SPACE)                                                              \
    ARR_FN u64 arr_atomic_add_u64##AT(SPACE u64 *at, u64 value) { return atom_add(at, value); }
#define ARR_atomic_xchg_u64(AT, SPACE)                                                             \
    ARR_FN u64 arr_atomic_xchg_u64##AT(SPACE u64 *at, u64 value) { return atom_xchg(at, value); }
