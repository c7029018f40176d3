// Rounding modes, flushing, NaNs, conversions and 16-bit floats, as exact bits.
// run: known 1 33
typedef unsigned long long u64;
#define F(bits) "f"(__uint_as_float(bits))
#define D(bits) "d"(__longlong_as_double(bits))
#define H(bits) "h"((unsigned short)(bits))
#define R(bits) "r"((unsigned)(bits))
#define IS(type, code, view, text, answer, ...)                                                    \
    {                                                                                              \
        type d;                                                                                    \
        asm volatile(text ";" : code(d) : __VA_ARGS__);                                            \
        assert(view(d) == (answer));                                                               \
    }
#define SINGLE(...) IS(float, "=f", __float_as_uint, __VA_ARGS__)
#define DOUBLE(...) IS(double, "=d", (u64)__double_as_longlong, __VA_ARGS__)
#define HALF(...) IS(unsigned short, "=h", , __VA_ARGS__)
#define WORD(...) IS(unsigned, "=r", , __VA_ARGS__)
#define LONG(...) IS(u64, "=l", , __VA_ARGS__)
#define A " %0, %1"
#define AB A ", %2"
#define ABC AB ", %3"
enum : unsigned {
    ONE = 0x3F800000,
    THREE = 0x40400000,
    TINY = 0x30000000,
    INF = 0x7F800000,
    QNAN = 0x7FC00000,
    MINUS = 0x80000000
};

KERNEL(known) {
    SINGLE("add.rn.f32" AB, ONE, F(ONE), F(TINY));
    SINGLE("add.rp.f32" AB, ONE + 1, F(ONE), F(TINY));
    SINGLE("sub.rz.f32" AB, ONE - 1, F(ONE), F(TINY));
    SINGLE("sub.rm.f32" AB, MINUS, F(ONE), F(ONE));
    SINGLE("div.rn.f32" AB, 0x3EAAAAAB, F(ONE), F(THREE));
    SINGLE("div.rm.ftz.f32" AB, 0x3EAAAAAA, F(ONE), F(THREE));
    SINGLE("rcp.rz.f32" A, 0x3EAAAAAA, F(THREE));
    SINGLE("fma.rn.f32" ABC, 0x28800000, F(ONE + 1), F(ONE + 1), F(MINUS + ONE + 2));
    SINGLE("sqrt.rp.f32" A, 0x3FB504F4, F(0x40000000));
    SINGLE("mul.f32" AB, 3, F(1), F(THREE));
    SINGLE("mul.ftz.f32" AB, MINUS, F(MINUS + 1), F(THREE));
    SINGLE("add.sat.f32" AB, ONE, F(ONE), F(ONE));
    SINGLE("sub.f32" AB, 0x7FFFFFFF, F(INF), F(INF));
    SINGLE("min.f32" AB, ONE, F(QNAN), F(ONE));
    SINGLE("min.f32" AB, MINUS, F(0), F(MINUS));
    SINGLE("max.f32" AB, 0, F(0), F(MINUS));
    SINGLE("max.NaN.f32" AB, 0x7FFFFFFF, F(QNAN), F(ONE));
    SINGLE("copysign.f32" AB, MINUS + THREE, F(MINUS), F(THREE));
    SINGLE("ex2.approx.f32" A, 0x41000000, F(THREE));
    DOUBLE("div.rp.f64" AB, 0x3FD5555555555556, D(0x3FF0000000000000), D(0x4008000000000000));
    DOUBLE("neg.f64" A, 1ull << 63, D(0));
    DOUBLE("add.f64 %0, %1, 1.5e1", 0x4030000000000000, D(0x3FF0000000000000));

    WORD("set.lt.u32.f32" AB, 0, F(QNAN), F(ONE));
    WORD("set.ltu.u32.f32" AB, ~0u, F(QNAN), F(ONE));
    WORD("set.ne.u32.f32" AB, 0, F(QNAN), F(ONE));
    WORD("set.nan.u32.f32" AB, 0, F(ONE), F(THREE));
    SINGLE("set.eq.f32.f32" AB, ONE, F(0), F(MINUS));
    WORD("{ .reg .pred p; testp.subnormal.f32 p, %1; selp.u32 %0, 1, 0, p; }", 1, F(5));

    WORD("cvt.rni.s32.f32" A, 2, F(0x40200000));
    WORD("cvt.rmi.s32.f32" A, -3u, F(0xC0200000));
    WORD("cvt.rzi.s32.f32" A, 0x7FFFFFFF, F(INF));
    WORD("cvt.rzi.u32.f32" A, 0, F(MINUS + THREE));
    WORD("cvt.rzi.s32.f32" A, 0, F(QNAN));
    LONG("cvt.rzi.u64.f64" A, 1ull << 63, D(0x43E0000000000000));
    SINGLE("cvt.rpi.f32.f32" A, THREE, F(0x40200000));
    SINGLE("cvt.rn.f32.u32" A, 0x4F800000, R(-1));
    SINGLE("cvt.rz.f32.u32" A, 0x4F7FFFFF, R(-1));
    SINGLE("cvt.rn.f32.u64" A, 0x5E800001, "l"(0x4000004000000001ull));
    SINGLE("cvt.rz.f32.f64" A, 0x7F7FFFFF, D(0x7FE0000000000000));
    SINGLE("cvt.rp.f32.f64" A, 1, D(1));
    SINGLE("cvt.sat.f32.f32" A, 0, F(QNAN));

    HALF("cvt.rn.f16.f32" A, 0x3555, F(0x3EAAAAAB));
    HALF("cvt.rn.f16.f32" A, 0x7C00, F(0x477FF000));
    HALF("cvt.rn.f16.f32" A, 0x7BFF, F(0x477FEFFF));
    HALF("cvt.rn.f16.f32" A, 2, F(0x33C00000));
    HALF("cvt.rn.f16.f64" A, 0x3C01, D(0x3FF0020000000001));
    HALF("cvt.rn.bf16.f32" A, 0x3EAB, F(0x3EAAAAAB));
    SINGLE("cvt.f32.f16" A, 0xB3800000, H(0x8001));
    WORD("cvt.rn.f16x2.f32" AB, 0x3C004200, F(ONE), F(THREE));
    HALF("add.rn.f16" AB, 0x6800, H(0x6800), H(0x3C00));
    HALF("fma.rn.relu.f16" ABC, 0, H(0xBC00), H(0x4000), H(0x3C00));
    WORD("mul.f16x2" AB, 0x4600C000, R(0x42003C00), R(0x4000C000));
    WORD("set.gt.f16x2.f16x2" AB, 0x3C000000, R(0x42003C00), R(0x40004000));
}
