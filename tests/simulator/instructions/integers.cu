// Integer and bit instructions, against answers worked out from the PTX manual.
// run: known 1 33
typedef unsigned long long u64;
#define R(x) "r"((unsigned)(x))
#define L(x) "l"((u64)(x))
#define H(x) "h"((unsigned short)(x))
#define IS(type, code, text, answer, ...)                                                          \
    {                                                                                              \
        type d;                                                                                    \
        asm volatile(text ";" : code(d) : __VA_ARGS__);                                            \
        assert(d == (type)(answer));                                                               \
    }
#define IS16(...) IS(unsigned short, "=h", __VA_ARGS__)
#define IS32(...) IS(unsigned, "=r", __VA_ARGS__)
#define IS64(...) IS(u64, "=l", __VA_ARGS__)
#define A " %0, %1"
#define AB A ", %2"
#define ABC AB ", %3"

KERNEL(known) {
    IS16("add.s16" AB, 0x8000, H(0x7FFF), H(1));
    IS32("sub.s32" AB, -3, R(2), R(5));
    IS32("add.sat.s32" AB, 0x7FFFFFFF, R(0x7FFFFFF0), R(100));
    IS32("sub.sat.s32" AB, 0x80000000, R(-0x7FFFFFF0), R(100));
    IS32("mul.hi.s32" AB, -1, R(-2), R(3));
    IS32("mul.hi.u32" AB, 2, R(-2), R(3));
    IS64("mul.hi.u64" AB, -2, L(-1), L(-1));
    IS64("mul.hi.s64" AB, 0, L(-1), L(-1));
    IS64("mul.wide.s32" AB, -6, R(-2), R(3));
    IS64("mad.wide.u32" ABC, 0x2FFFFFFFB, R(-2), R(3), L(1));
    IS32("mul.wide.s16" AB, -6, H(-2), H(3));
    IS32("mul24.lo.s32" AB, -5, R(0x7FFFFFF), R(5));
    IS32("mad24.hi.u32" ABC, 0x1000001, R(0x100000), R(0x100000), R(1));
    IS32("div.s32" AB, -2, R(-7), R(3));
    IS32("rem.s32" AB, -1, R(-7), R(3));
    IS32("div.u32" AB, 0x55555553, R(-7), R(3));
    IS64("div.s64" AB, 1ull << 63, L(1ull << 63), L(-1));
    IS16("rem.u16" AB, 5, H(-1), H(10));
    IS32("min.s32" AB, -1, R(-1), R(1));
    IS32("min.u32" AB, 1, R(-1), R(1));
    IS16("max.s16" AB, 1, H(-1), H(1));
    IS32("abs.s32" A, 5, R(-5));
    IS64("neg.s64" A, -5, L(5));
    IS32("add.s16x2" AB, 0x00030000, R(0x0001FFFF), R(0x00020001));
    IS32("max.s16x2.relu" AB, 0x00020000, R(0x0001FFFF), R(0x0002FFF0));
    IS32("vabsdiff4.u32.u32.u32.add" ABC, 254 + 3 + 10, R(0xFF02), R(0x0105), R(10));
    IS32("sad.s32" ABC, 17, R(-3), R(4), R(10));
    IS32("dp4a.s32.u32" ABC, -255 + 2 * 3 + 100, R(0x02FF), R(0x03FF), R(100));
    IS32("dp2a.hi.u32.s32" ABC, 2 * -1 + 3 * 4, R(0x30002), R(0x04FF0000), R(0));
    IS32("{ .reg .u32 t; add.cc.u32 t, %1, 1; addc.cc.u32 t, %1, 0; addc.u32 %0, 5, 0; }", 6,
         R(-1));
    IS64("{ .reg .u64 t; sub.cc.u64 t, 0, %1; subc.u64 %0, 5, 1; }", 3, L(1));
    IS32("{ .reg .u32 t; mad.lo.cc.u32 t, %1, %1, %1; madc.hi.u32 %0, %1, %1, 0; }", -1, R(-1));

    assert(((__int128)counting[5] << 100) / ((__int128)counting[3] << 90) == 1706);

    IS32("shl.b32" AB, 0, R(1), R(33));
    IS64("shl.b64" AB, 0, L(1), R(64));
    IS32("shr.s32" AB, -1, R(-8), R(100));
    IS32("shr.u32" AB, 0x7FFFFFFC, R(-8), R(1));
    IS16("shr.s16" AB, -4, H(-8), R(1));
    IS32("shf.l.wrap.b32" ABC, 0xBCDEF011, R(0x12345678), R(0xABCDEF01), R(36));
    IS32("shf.r.clamp.b32" ABC, 0xABCDEF01, R(0x12345678), R(0xABCDEF01), R(36));
    IS32("cnot.b32" A, 1, R(0));
    IS32("lop3.b32" ABC ", 0xE8", 0xE8, R(0xF0), R(0xCC), R(0xAA));
    IS32("popc.b64" A, 33, L(0x1FFFFFFFF));
    IS32("clz.b32" A, 32, R(0));
    IS32("clz.b64" A, 31, L(0x1FFFFFFFF));
    IS32("brev.b32" A, 0x1E6A2C48, R(0x12345678));
    IS32("bfind.s32" A, 2, R(-8));
    IS32("bfind.u32" A, -1, R(0));
    IS32("bfind.shiftamt.u64" A, 62, L(2));
    IS32("bfe.u32" ABC, 0x67, R(0x12345678), R(4), R(8));
    IS32("bfe.s32" ABC, -8, R(0x80000000), R(28), R(8));
    IS32("bfe.s32" ABC, -1, R(0x30), R(4), R(2));
    IS32("bfi.b32" ABC ", %4", 0x12345AB8, R(0xFAB), R(0x12345678), R(4), R(8));
    IS32("prmt.b32" ABC, 0xFFAB0178, R(0x12345678), R(0xABCDEF01), R(0xF740));
    IS32("fns.b32" ABC, 7, R(0xAA), R(2), R(3));
    IS32("bmsk.clamp.b32" AB, 0x70, R(4), R(3));
    IS32("szext.wrap.s32" AB, -2, R(0x16), R(3));

    IS64("cvt.s64.s8" A, -128, R(0x180));
    IS64("cvt.u64.u32" A, 0xFFFFFFFF, R(-1));
    IS32("cvt.sat.u8.s32" A, 0, R(-5));
    IS32("cvt.sat.s8.s32" A, -128, R(-500));
    IS32("cvt.sat.s32.u64" A, 0x7FFFFFFF, L(-1));
    IS64("mov.b64 %0, {%1, %2}", 0x2FFFFFFFF, R(-1), R(2));
    IS16("mov.b64 {_, _, %0, _}, %1", 0x3344, L(0x1122334455667788));
    IS32("set.lo.u32.u32" AB, -1, R(1), R(-1));
    IS32("set.lt.u32.s32" AB, 0, R(1), R(-1));
    IS32("slct.u32.s32" ABC, 2, R(1), R(2), R(-1));
    IS32("{ .reg .pred p, q; setp.eq.s32 p, %1, 4; setp.gt.xor.s32 p|q, %1, 0, !p; selp.u32 %0, 1, "
         "2, q; }",
         2, R(4));
}
