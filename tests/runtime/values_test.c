// Tests of the text and binary value formats: what is read, what is refused and with which words,
// and that whatever is printed reads back exactly.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/map.h"
#include "runtime/formats/literal.h"
#include "runtime/formats/reader.h"
#include "tests/expect.h"

typedef void Printer(FILE *, const ArrValue *);

static ArrBuffer printed(Printer *print, const ArrValue *value) {
    ArrBuffer out = {0};
    FILE *stream = open_memstream(&out.at, &out.len);
    print(stream, value);
    fclose(stream);
    return out;
}

// Reads exactly one value; otherwise `error` says why not.
static bool read_one(const void *bytes, size_t length, const ArrLeafType *type, ArrValue *value,
                     ArrBuffer *error) {
    ArrReader reader = {.in = length > 0 ? fmemopen((void *)bytes, length, "r")
                                         : fopen("/dev/null", "r")};
    bool done = arr_read_value(&reader, type, value) && arr_reader_finish(&reader);
    if (!done) arr_value_free(value);
    if (error) arr_buffer_put(error, arr_buffer_string(&reader.error));
    fclose(reader.in);
    arr_reader_free(&reader);
    return done;
}

// `outcome` is the value as printed, or the start of the message.
static void expect_reading(Tally *t, const char *text, const ArrLeafType *type,
                           const char *outcome) {
    ArrValue value;
    ArrBuffer got = {0};
    bool done = read_one(text, strlen(text), type, &value, &got);
    if (done) {
        arr_buffer_free(&got);
        got = printed(arr_value_print, &value);
    }
    if (!EXPECT(t, strncmp(arr_buffer_string(&got), outcome, strlen(outcome) + done) == 0))
        fprintf(stderr, "  %s gave %s\n", text, arr_buffer_string(&got));
    arr_buffer_free(&got);
    arr_value_free(&value);
}

static void test_spellings(Tally *t) {
    static const char *const rows[][2] = {
        {"7", "7i32"},
        {"-0x80i8", "-128i8"},
        {"0x8001i16", "-32767i16"},
        {"0b1111_0000u8", "240u8"},
        {"0x1f32", "7986i32"},
        {"010", "10i32"},
        {"[0099, 0b101]", "[99i32, 5i32]"},
        {"0xffffffffffffffffu64", "18446744073709551615u64"},
        {"[1e-10f32, 1e-45]", "[1e-10f32, 1e-45f32]"},
        {"[1e-20f64, 5e-324]", "[1e-20f64, 5e-324f64]"},
        {"-9223372036854775808i64", "-9223372036854775808i64"},
        {"18446744073709551615u64", "18446744073709551615u64"},
        {"[0x1p-44, 0x1p89]", "[5.684341886080802e-14f64, 6.189700196426902e+26f64]"},
        {"0x1p-96f32", "1.2621775e-29f32"},
        {"1.5", "1.5f64"},
        {"3f32", "3.0f32"},
        {"1e6f32", "1000000.0f32"},
        {"2.5E-9", "2.5e-09f64"},
        {"0x1.8p1f32", "3.0f32"},
        {"-0.0f16", "-0.0f16"},
        {"65519f16", "65500.0f16"},
        {"2049f16", "2048.0f16"},
        {"2051f16", "2052.0f16"},
        {"1.00000017881393432617187499f32", "1.0000001f32"},
        {"[f32.nan, -f32.inf]", "[f32.nan, -f32.inf]"},
        {"[1u8, 2, 3,]", "[1u8, 2u8, 3u8]"},
        {"-- first\r\n[[true] -- second\n, [false]]--", "[[true], [false]]"},
        {"\xef\xbb\xbf[-1]", "[-1i32]"},
        {"empty ( [2] [0]f16 )", "empty([2][0]f16)"},
        {"\"a\\n\"", "[97u8, 10u8]"},
    };
    for (size_t i = 0; i < ARR_COUNT_OF(rows); i++) expect_reading(t, rows[i][0], NULL, rows[i][1]);
    expect_reading(t, "[1, 2.5]", &(ArrLeafType){ARR_F32, 1}, "[1.0f32, 2.5f32]");
}

static void test_refusals(Tally *t) {
    static const char *const rows[][2] = {
        {"", "line 1, column 1: expected a value, found the end of the input"},
        {"128i8", "line 1, column 1: 128i8 does not fit in i8"},
        {"0x100i8", "line 1, column 1: 0x100i8 does not fit in i8"},
        {"-1u64", "line 1, column 1: -1u64 does not fit in u64"},
        {"18446744073709551616u64", "line 1, column 1: 18446744073709551616u64 does not fit"},
        {"1e39f32", "line 1, column 1: 1e39f32 does not fit in f32"},
        {"1.5i32", "line 1, column 1: expected a value, found 1.5i32"},
        {"[1,\n  2.5]", "line 2, column 3: expected a value of type i32, found 2.5"},
        {"[1i8, 2i16]", "line 1, column 7: expected a value of type i8, found 2i16"},
        {"[1 2]", "line 1, column 4: expected ',' or ']', found '2'"},
        {"[1, 2", "line 1, column 6: expected ',' or ']', found the end of the input"},
        {"[[1, 2], [3]]",
         "line 1, column 12: this row has length 1, but the rows before it have length 2"},
        {"[[1], 2]", "line 1, column 7: expected '[', found 2"},
        {"[1, [2]]", "line 1, column 5: expected a scalar, found '['"},
        {"[]", "line 1, column 2: an empty array needs its type and shape"},
        {"empty([1]i32)", "line 1, column 13: expected a type with a size of 0"},
        {"1 2", "line 1, column 3: expected no more values, found '2'"},
        {"\xff\xfe[", "line 1, column 1: expected a value, found UTF-16 text"},
        {"b\1", "byte 1: the binary format has version 1"},
        {"b\2\1 x32", "byte 3: a binary value has no known element type"},
        {"b\2\1 i32\xff\xff\xff\xff\xff\xff\xff\x7f",
         "byte 7: a binary value has an impossible shape"},
        {"b\2\1  u8\1\1\1\1\1\1\1\1", "byte 15: the input ends inside a binary value"},
    };
    for (size_t i = 0; i < ARR_COUNT_OF(rows); i++) expect_reading(t, rows[i][0], NULL, rows[i][1]);
    expect_reading(t, "1", &(ArrLeafType){ARR_BOOL, 0},
                   "line 1, column 1: expected a value of type bool");
    expect_reading(t, "empty([0]i8)", &(ArrLeafType){ARR_I8, 2},
                   "line 1, column 13: expected a value of type [][]i8, but the one that ends here "
                   "has type [0]i8");

    char deep[1000] = {0};
    memset(deep, '[', sizeof deep - 1);
    expect_reading(t, deep, NULL, "line 1, column 256: an array has at most 255 dimensions");
    ArrValue value;
    EXPECT(t, !read_one("b\2\0bool\2", 8, NULL, &value, NULL));
}

static bool reads_back(Printer *print, const ArrValue *value) {
    ArrBuffer text = printed(print, value);
    ArrValue again;
    bool same =
        read_one(text.at, text.len, NULL, &again, NULL) && again.type.prim == value->type.prim &&
        again.type.rank == value->type.rank &&
        memcmp(again.shape, value->shape, (size_t)value->type.rank * sizeof(int64_t)) == 0 &&
        memcmp(again.data, value->data, arr_value_bytes(value)) == 0;
    arr_value_free(&again);
    arr_buffer_free(&text);
    return same;
}

// Text has one spelling for every NaN.
static void set_unless_nan(ArrValue *value, int64_t index, uint64_t bits) {
    ArrScalar scalar = {.u64 = value->type.prim == ARR_BOOL ? bits & 1 : bits};
    double number = arr_scalar_to_double(value->type.prim, scalar);
    arr_value_set(value, index, number == number ? scalar : (ArrScalar){0});
}

static ArrValue random_value(uint64_t *seed) {
    int64_t shape[3];
    for (int d = 0; d < 3; d++) shape[d] = (int64_t)((*seed = hash_mix(*seed, 1)) >> 32) % 5;
    *seed = hash_mix(*seed, 1);
    ArrValue value;
    arr_value_new(&value,
                  (ArrLeafType){(ArrPrim)((*seed >> 32) % ARR_PRIM_COUNT), (int)(*seed >> 62)},
                  shape);
    for (int64_t i = 0; i < value.count; i++) set_unless_nan(&value, i, *seed = hash_mix(*seed, 1));
    return value;
}

static void test_round_trips(Tally *t) {
    ArrValue halves;
    arr_value_new(&halves, (ArrLeafType){ARR_F16, 1}, (int64_t[]){1 << 16});
    for (int64_t i = 0; i < halves.count; i++) set_unless_nan(&halves, i, (uint64_t)i);
    EXPECT(t, reads_back(arr_value_print, &halves));
    arr_value_free(&halves);

    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        ArrValue value = random_value(&seed);
        EXPECT(t,
               reads_back(arr_value_print, &value) && reads_back(arr_value_write_binary, &value));
        arr_value_free(&value);
    }
}

// A value that is cut short is always refused; one with a changed byte is refused with a message,
// or read as some sound value.
static void test_damage(Tally *t, Printer *print) {
    uint64_t seed = 2;
    for (int round = 0; round < 40; round++) {
        ArrValue value = random_value(&seed), got;
        ArrBuffer bytes = printed(print, &value);
        for (size_t at = 0; at < bytes.len && value.type.rank > 0; at++) {
            EXPECT(t, !read_one(bytes.at, at, NULL, &got, NULL));
            char original = bytes.at[at];
            bytes.at[at] = (char)((seed = hash_mix(seed, 1)) >> 56);
            ArrBuffer error = {0};
            EXPECT(t, read_one(bytes.at, bytes.len, NULL, &got, &error)
                          ? reads_back(arr_value_write_binary, &got)
                          : error.len > 0);
            bytes.at[at] = original;
            arr_buffer_free(&error);
            arr_value_free(&got);
        }
        arr_buffer_free(&bytes);
        arr_value_free(&value);
    }
}

// Short decimals take a quicker way than strtod, which must round alike, also beside either type's
// ties.
static void test_rounding(Tally *t) {
    for (uint64_t round = 1; round <= 100000; round++) {
        uint64_t bits = round * 0x9e3779b97f4a7c15;
        uint64_t odd = round % 3 ? bits >> 39 | 1 << 24 | 1 : bits >> 10 | 1ull << 53 | 1;
        long double tie = ldexpl(odd, (int)(bits % 120) - 90);
        char text[64];
        snprintf(text, sizeof text, round % 2 ? "%.*Le" : "%.*Lf", (int)(bits >> 8 & 255) % 21,
                 tie);
        ArrPrim found;
        ArrScalar narrow, wide;
        arr_parse_literal(text, &(ArrPrim){ARR_F32}, false, &found, &narrow);
        arr_parse_literal(text, &(ArrPrim){ARR_F64}, false, &found, &wide);
        if (!EXPECT(t, narrow.f32 == strtof(text, NULL) && wide.f64 == strtod(text, NULL))) return;
    }
}

static void test_binary_layout(Tally *t) {
    static const char layout[] = "b\2\1 i16\2\0\0\0\0\0\0\0\1\0\xfe\xff";
    ArrValue value;
    EXPECT(t, read_one("[1i16, -2]", 10, NULL, &value, NULL));
    ArrBuffer bytes = printed(arr_value_write_binary, &value);
    EXPECT(t, bytes.len == sizeof layout - 1 && memcmp(bytes.at, layout, bytes.len) == 0);
    arr_buffer_free(&bytes);
    arr_value_free(&value);
}

int main(void) {
    Tally t = {0};
    test_spellings(&t);
    test_refusals(&t);
    test_round_trips(&t);
    test_damage(&t, arr_value_print);
    test_damage(&t, arr_value_write_binary);
    test_rounding(&t);
    test_binary_layout(&t);
    return tally_status(&t);
}
