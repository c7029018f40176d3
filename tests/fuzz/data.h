// data.h: what must hold of any value that a reader gives.
#ifndef ARRC_TESTS_FUZZ_DATA_H
#define ARRC_TESTS_FUZZ_DATA_H

#include "runtime/value.h"
#include "tests/fuzz/fuzz.h"

FILE *stream_of(const char *bytes, size_t length);
// Text does not tell one NaN from another, so neither does this.
bool values_agree(const ArrValue *a, const ArrValue *b);
// Written in each format, it reads back the same, whether or not the reader is told its type.
void require_round_trips(const ArrValue *value);
// Reads values until the bytes end or are refused with a place.
void read_all_values(const char *bytes, size_t length, const ArrLeafType *expected);

#endif
