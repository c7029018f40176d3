// prim_test.c: the primitive operations against answers worked out from the language's definition.
// operations_test.c then holds every backend to prim_eval.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/imp/generated.h"

typedef struct {
    PrimOp op;
    PrimType type;
    int64_t x, y, result;
} IntegerCase;

static const IntegerCase integer_cases[] = {
    {OP_ADD, PRIM_I8, 127, 1, -128},
    {OP_MUL, PRIM_U16, 65535, 65535, 1},
    {OP_DIV, PRIM_I32, -7, 2, -4},
    {OP_DIV, PRIM_I32, 7, -2, -4},
    {OP_DIV, PRIM_I32, -7, -2, 3},
    {OP_DIV, PRIM_I64, INT64_MIN, -1, INT64_MIN},
    {OP_DIV, PRIM_I16, 5, 0, 0},
    {OP_DIV, PRIM_U8, 200, 255, 0},
    {OP_MOD, PRIM_I32, -7, 2, 1},
    {OP_MOD, PRIM_I32, 7, -2, -1},
    {OP_MOD, PRIM_I32, -5, 0, -5},
    {OP_MOD, PRIM_I32, INT32_MIN, -1, 0},
    {OP_QUOT, PRIM_I32, -7, 2, -3},
    {OP_QUOT, PRIM_I32, INT32_MIN, -1, INT32_MIN},
    {OP_REM, PRIM_I32, -7, 2, -1},
    {OP_POW, PRIM_I32, 0, 0, 1},
    {OP_POW, PRIM_I8, -3, 5, 13},
    {OP_ABS, PRIM_I8, -128, 0, -128},
    {OP_ABS, PRIM_U8, 200, 0, 200},
    {OP_SGN, PRIM_I64, -9, 0, -1},
    {OP_SGN, PRIM_U32, 4000000000, 0, 1},
    {OP_SHL, PRIM_I32, 1, 33, 2},
    {OP_SHL, PRIM_I64, 1, 33, 8589934592},
    {OP_ASHR, PRIM_U8, 200, 1, 228},
    {OP_LSHR, PRIM_I8, -2, 1, 127},
    {OP_MUL_HI, PRIM_I8, -128, 3, -2},
    {OP_MUL_HI, PRIM_U32, 0xffffffff, 0xffffffff, 0xfffffffe},
    {OP_MUL_HI, PRIM_I64, -1, 1, -1},
    {OP_MUL_HI, PRIM_U64, -1, 2, 1},
    {OP_POPC, PRIM_I16, -1, 0, 16},
    {OP_CLZ, PRIM_U8, 0, 0, 8},
    {OP_CLZ, PRIM_I64, 1, 0, 63},
    {OP_CTZ, PRIM_I16, 0, 0, 16},
    {OP_CTZ, PRIM_I64, INT64_MIN, 0, 63},
    {OP_LT, PRIM_U64, 1, -1, 1},
    {OP_LT, PRIM_BOOL, 0, 1, 1},
    {OP_NOT, PRIM_BOOL, 1, 0, 0},
};

typedef struct {
    PrimOp op;
    PrimType type;
    double x, y, result;
} FloatCase;

static const FloatCase float_cases[] = {
    {OP_MOD, PRIM_F64, -7.5, 2, -1.5},
    {OP_MIN, PRIM_F32, NAN, 2, 2},
    {OP_MAX, PRIM_F16, 2, NAN, 2},
    {OP_SGN, PRIM_F32, NAN, 0, NAN},
    {OP_ROUND, PRIM_F32, 2.5, 0, 2},
    {OP_TRUNC, PRIM_F32, -1e30, 0, -1e30},
    {OP_GAMMA, PRIM_F64, 5, 0, 24},
    {OP_RSQRT, PRIM_F64, 4, 0, 0.5},
    {OP_SINPI, PRIM_F64, 1001.5, 0, -1},
    {OP_COSPI, PRIM_F32, -3, 0, -1},
    {OP_TANPI, PRIM_F32, 0.5, 0, INFINITY},
    {OP_ADD, PRIM_F16, 2048, 1, 2048},
    {OP_ADD, PRIM_F16, 65504, 16, INFINITY},
    {OP_NEXTAFTER, PRIM_F16, 0, -1, -0x1p-24},
    {OP_NEXTAFTER, PRIM_F16, -1, 0, -1 + 0x1p-11},
    {OP_NEXTAFTER, PRIM_F64, 1, 2, 1 + 0x1p-52},
};

static Scalar evaluate(PrimOp op, Scalar x, Scalar y) {
    return prim_eval(op, (Scalar[]){x, y}, prim_result_type(op, &x.type));
}

static void test_tables(Tally *t) {
    for (size_t i = 0; i < COUNT_OF(integer_cases); i++) {
        IntegerCase c = integer_cases[i];
        Scalar result = evaluate(c.op, scalar_from_int(c.type, c.x), scalar_from_int(c.type, c.y));
        if (!EXPECT(t, scalar_to_int(result) == c.result))
            fprintf(stderr, "  integer case %zu\n", i);
    }
    for (size_t i = 0; i < COUNT_OF(float_cases); i++) {
        FloatCase c = float_cases[i];
        Scalar result =
            evaluate(c.op, scalar_from_double(c.type, c.x), scalar_from_double(c.type, c.y));
        bool same = isnan(c.result) ? isnan(scalar_to_double(result))
                                    : result.bits == scalar_from_double(c.type, c.result).bits;
        if (!EXPECT(t, same)) fprintf(stderr, "  float case %zu\n", i);
    }
}

static int64_t converted(Scalar x, PrimType to) {
    return scalar_to_int(prim_eval(OP_CONVERT, &x, to));
}

static void test_conversions(Tally *t) {
    EXPECT(t, converted(scalar_from_int(PRIM_I8, -128), PRIM_U32) == 128);
    EXPECT(t, converted(scalar_from_int(PRIM_I8, -128), PRIM_I32) == -128);
    EXPECT(t, converted(scalar_from_int(PRIM_U8, 200), PRIM_I64) == 200);
    EXPECT(t, converted(scalar_from_int(PRIM_I32, 256), PRIM_BOOL) == 1);
    EXPECT(t, converted(scalar_from_double(PRIM_F32, -3.5), PRIM_U32) == 4294967293);
    EXPECT(t, converted(scalar_from_double(PRIM_F64, -2147483648.5), PRIM_I32) == INT32_MIN);
    EXPECT(t, converted(scalar_from_double(PRIM_F64, 0x1p63), PRIM_U64) == INT64_MIN);
    EXPECT(t, converted(scalar_from_double(PRIM_F16, -INFINITY), PRIM_I64) == 0);
    EXPECT(t, converted(scalar_from_double(PRIM_F32, NAN), PRIM_I8) == 0);
    EXPECT(t, converted(scalar_from_double(PRIM_F32, NAN), PRIM_BOOL) == 1);
    // Rounded through a double, this would tie and go down.
    EXPECT(t, scalar_to_double(scalar_from_int(PRIM_F32, 0x1000001000000001)) == 0x1.000002p60);
}

// Each finite f16 has the value that its fields give, and owns the doubles that are nearest to it.
static void test_every_f16(Tally *t, Arena *arena) {
    bool widens = true, narrows = true, prints = true;
    for (uint64_t bits = 0; bits < 0x7c00; bits++) {
        int exponent = (int)(bits >> 10);
        double step = ldexp(1, (exponent ? exponent : 1) - 25);
        double value = step * (double)((bits & 0x3ff) + (exponent ? 0x400 : 0)),
               middle = value + step / 2;
        widens &= scalar_to_double((Scalar){PRIM_F16, bits | 0x8000}) == -value;
        narrows &= scalar_from_double(PRIM_F16, -value).bits == (bits | 0x8000) &&
                   scalar_from_double(PRIM_F16, nextafter(middle, 0)).bits == bits &&
                   scalar_from_double(PRIM_F16, middle).bits == bits + bits % 2 &&
                   scalar_from_double(PRIM_F16, nextafter(middle, INFINITY)).bits == bits + 1;
        prints &=
            scalar_from_double(PRIM_F16, strtod(scalar_text(arena, (Scalar){PRIM_F16, bits}), NULL))
                .bits == bits;
    }
    EXPECT(t, widens);
    EXPECT(t, narrows);
    EXPECT(t, prints);
}

static void run(Compilation *c, void *tally) {
    Tally *t = tally;
    test_tables(t);
    test_conversions(t);
    test_every_f16(t, c->arena);
    EXPECT(t, strcmp(scalar_text(c->arena, scalar_from_double(PRIM_F32, 0.1)), "0.1f32") == 0);
    EXPECT(t, strcmp(scalar_text(c->arena, scalar_from_double(PRIM_F64, 0.1 + 0.2)),
                     "0.30000000000000004f64") == 0);
    EXPECT(t, strcmp(scalar_text(c->arena, scalar_lowest(PRIM_F64)), "-f64.inf") == 0);
    EXPECT(t, strcmp(scalar_text(c->arena, scalar_lowest(PRIM_I8)), "-128i8") == 0);
}

int main(void) {
    Tally tally = {0};
    Compilation *c = compilation_new();
    EXPECT(&tally, c && compilation_run(c, run, &tally) == UNWIND_NONE);
    compilation_free(c);
    return tally_status(&tally);
}
