// small_arrays.h: takes arrays of small constant shape apart into scalars, and puts them together
// again as literals, which later reads see through.
#ifndef ARRC_OPT_SMALL_ARRAYS_H
#define ARRC_OPT_SMALL_ARRAYS_H

#include "compiler/core/builder.h"

// How many scalars a value of this type holds; 0 if that is not a small constant.
size_t small_element_count(CoreType type);
// The elements, in row-major order, of values that have the small shapes of `models`.
Values build_elements(Builder *b, Values values, Values models);
// The reverse, for as many repeats of `models` as the elements fill.
Values build_arrays(Builder *b, Values elements, Values models);

#endif
