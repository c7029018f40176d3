// array_operators.h: turns operators on arrays, and emits of rows, into ones on scalars.
#ifndef ARRC_OPT_ARRAY_OPERATORS_H
#define ARRC_OPT_ARRAY_OPERATORS_H

#include "compiler/core/core.h"

// Takes one dimension off each that it can. True if there was one; then simplify and call it again.
bool lower_array_operators(Program *p);

#endif
