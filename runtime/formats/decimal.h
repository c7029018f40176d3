// decimal.h: reads the floats that fill most data files several times faster than strtod, and to
// the same bits.
#ifndef ARRC_RUNTIME_FORMATS_DECIMAL_H
#define ARRC_RUNTIME_FORMATS_DECIMAL_H

#include <stdbool.h>

// Reads digits[.digits][e[+-]digits], and returns what follows. NULL if it is anything else, has
// over 19 significant digits, or is very large or small. With `is_single` it rounds to a float.
const char *arr_read_short_decimal(const char *text, bool is_single, double *value);

#endif
