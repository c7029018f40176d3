// meaning.h: follows each integer of an interior's code as a linear function of the indices, and
// decides comparisons, clamps, remainders and checks by assuming what typical sizes suggest.
#ifndef ARRC_LOWER_TILING_MEANING_H
#define ARRC_LOWER_TILING_MEANING_H

#include "backend_gpu/lower/tiling/interior.h"

enum { LARGEST_FORMULA = 96 };

// What is known of a scalar of the copy. An integer equals `affine` modulo its type's range.
typedef struct {
    ImpExp *on_host; // NULL unless the host can compute it.
    size_t size;     // Of that expression.
    Scalar sample;
    bool is_linear;
    Affine affine;
} Meaning;

Meaning meaning_linear(Affine x);
Meaning meaning_of(Interior *in, const Value *v);
void meaning_set(Interior *in, const Value *v, Meaning m);
// Whether the copy defines the value, and not the host.
bool interior_owns(const Interior *in, const Value *v);
// Assumes that the value is its linear function exactly.
Affine assume_exact(Interior *in, const Value *v);

// These take statements of the original code.
// What the operation gives throughout the box, or NULL.
Value *decide_prim(Interior *in, const Stm *s);
// Assumes that the check holds, unless the host cannot tell where it does.
bool assume_check(Interior *in, const Stm *check);

#endif
