// values.c: a stream of text, binary and .npy values, read without a type and with one.
#include "tests/fuzz/data.h"

void fuzz_target(char *text, size_t length) {
    read_all_values(text, length, NULL);
    ArrLeafType type = {(ArrPrim)(length % ARR_PRIM_COUNT), (int)(length / ARR_PRIM_COUNT % 3)};
    read_all_values(text, length, &type);
}
