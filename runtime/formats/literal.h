// literal.h: scalars and array types as they are spelt in data, such as -0x1fi8, 2.5e3, f32.nan and
// [2][0]u8.
#ifndef ARRC_RUNTIME_FORMATS_LITERAL_H
#define ARRC_RUNTIME_FORMATS_LITERAL_H

#include "runtime/value.h"

typedef enum { ARR_LITERAL_OK, ARR_LITERAL_MALFORMED, ARR_LITERAL_OUT_OF_RANGE } ArrLiteralResult;

bool arr_prim_from_name(const char *name, ArrPrim *prim);

// A literal without a suffix takes the type `*usual`, or if that is NULL i32 or f64. With `wrap`,
// an integer keeps its low bits and a float may overflow. `*prim` is set unless it is malformed.
ArrLiteralResult arr_parse_literal(const char *text, const ArrPrim *usual, bool wrap, ArrPrim *prim,
                                   ArrScalar *scalar);

// A type with all its sizes given.
bool arr_parse_type(const char *text, ArrLeafType *type, int64_t shape[ARR_MAX_RANK]);

// A number from 0 up, in decimal digits and nothing else.
bool arr_parse_count(const char *text, int64_t *count);

#endif
