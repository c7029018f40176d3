// skew.c: see skew.h.
#include "backend_gpu/lower/tiling/skew.h"

enum { BANK_BITS = 5 };

Skew skew_new(ImpBuilder *b, ImpExp *length, PrimType elem) {
    // With B banks, starts repeat after B / gcd(B, length) lines. Wide elements see half as many.
    int32_t bank_bits = BANK_BITS - (prim_type_bytes(elem) > sizeof(int32_t));
    ImpExp *shift = imp_sub(b, imp_i32(b, bank_bits), imp_unary(b, OP_CTZ, length));
    ImpExp *reciprocal =
        imp_add(b, imp_quot(b, imp_i64(b, (int64_t)1 << 31), length), imp_i64(b, 1));
    Skew skew = {.length = length, .shift = gen_let(b, "skew", at_least(b, shift, 0))};
    skew.reciprocal = gen_let(b, "reciprocal", imp_convert(b, PRIM_U32, reciprocal));
    return skew;
}

ImpExp *skew_cells(ImpBuilder *b, Skew skew, ImpExp *lines) {
    return imp_add(b, imp_mul(b, lines, skew.length),
                   imp_binary(b, OP_LSHR, lines, as_i64(b, skew.shift)));
}

ImpExp *skew_line_start(ImpBuilder *b, Skew skew, ImpExp *line) {
    return imp_add(b, imp_mul(b, line, as_i32(b, skew.length)),
                   imp_binary(b, OP_LSHR, line, skew.shift));
}

ImpExp *skew_line_of(ImpBuilder *b, Skew skew, ImpExp *element) {
    ImpExp *doubled = imp_convert(b, PRIM_U32, imp_add(b, element, element));
    return as_i32(b, imp_binary(b, OP_MUL_HI, doubled, skew.reciprocal));
}
