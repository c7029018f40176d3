// reader.h: reads a stream of values, in text, binary and .npy form freely mixed. It trusts nothing
// in the stream: every fault is a message with its place.
#ifndef ARRC_RUNTIME_FORMATS_READER_H
#define ARRC_RUNTIME_FORMATS_READER_H

#include "runtime/value.h"

// Start one with `ArrReader r = {.in = stream}`.
typedef struct {
    FILE *in;
    bool wrap_literals; // As Futhark's test blocks do, take 255i8 for -1i8.
    ArrBuffer error;    // "line 2, column 5: expected ..."

    int ahead[8], ahead_count;
    int64_t line, column, offset; // From 0.
    int64_t leading_tabs;         // On this line. In a table, they end empty cells.
    bool saw_binary;              // Lines then mean nothing, and places are given in bytes.
    ArrBuffer token;
} ArrReader;

void arr_reader_free(ArrReader *r);
// Skips blanks and comments, and says whether that was all.
bool arr_reader_at_end(ArrReader *r);
// False, with a message, if anything is left or the stream could not be read.
bool arr_reader_finish(ArrReader *r);
// With `expected` the value must have that type, which unsuffixed literals then take.
bool arr_read_value(ArrReader *r, const ArrLeafType *expected, ArrValue *value);

// Does a value of that array type start next, rather than what may be a CSV table?
bool arr_reader_at_array(ArrReader *r, const ArrLeafType *type);
// Takes all that is left. Unless it is known to be CSV, it must look like a table of several cells:
// a lone scalar is more likely an argument in the wrong place.
bool arr_reader_take_table(ArrReader *r, bool is_known, ArrBuffer *text);

#endif
