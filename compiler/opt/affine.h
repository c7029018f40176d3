// affine.h: an integer as a constant plus constant multiples of other values, modulo 2^64. Unlike
// the forms of bounds.h these hold even where the arithmetic wraps, so they answer only questions
// of equality.
#ifndef ARRC_OPT_AFFINE_H
#define ARRC_OPT_AFFINE_H

#include "compiler/core/core.h"

enum { MOST_AFFINE_TERMS = 10 };

typedef struct {
    Value *value;
    uint64_t factor;
} AffineTerm;

typedef struct {
    AffineTerm terms[MOST_AFFINE_TERMS];
    size_t len;
    uint64_t constant;
    bool unknown; // It needed too many terms, or is not affine. Nothing then holds of it.
} Affine;

// Looks through a few sums, differences and constant multiples.
Affine affine_of(Value *v);
// `v` as one term, whatever defines it.
Affine affine_term(Value *v);
static inline Affine affine_constant(uint64_t n) { return (Affine){.constant = n}; }
// x + factor * y
Affine affine_sum(Affine x, uint64_t factor, Affine y);
static inline Affine affine_difference(Affine x, Affine y) { return affine_sum(x, UINT64_MAX, y); }
bool affine_as_int(Affine x, int64_t *n);
bool affine_is_int(Affine x, int64_t n);

#endif
