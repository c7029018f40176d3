// values.c: a stream of text, binary and .npy values, read without a type and with one.
#include "runtime/formats/decimal.h"
#include "tests/fuzz/data.h"

static void require_same_as_strtod(char *text) {
    double single, wide;
    const char *end = arr_read_short_decimal(text, true, &single);
    if (!end) return;
    REQUIRE(arr_read_short_decimal(text, false, &wide) == end);
    text[end - text] = '\0';
    REQUIRE(wide == strtod(text, NULL) && (float)single == strtof(text, NULL));
}

void fuzz_target(char *text, size_t length) {
    read_all_values(text, length, NULL);
    ArrLeafType type = {(ArrPrim)(length % ARR_PRIM_COUNT), (int)(length / ARR_PRIM_COUNT % 3)};
    read_all_values(text, length, &type);
    require_same_as_strtod(text);
}
