// box.h: a box of a nest's indices in which some linear inequalities hold. The compiler
// collects the inequalities, and the host works out the box before each launch.
#ifndef ARRC_LOWER_TILING_BOX_H
#define ARRC_LOWER_TILING_BOX_H

#include "backend_gpu/imp/builder.h"

// An i64 of the host's: `symbol + constant`. It is `sample` when sizes are typical.
typedef struct {
    ImpExp *symbol;
    int64_t constant, sample;
} Term;

// base + the sum of slopes[level] * index[level]. It wraps as an i64 does.
typedef struct {
    Term base, *slopes;
    size_t size; // Of its expressions.
} Affine;

typedef VEC(Affine) Affines;

typedef struct {
    ImpBuilder *b;
    ImpExps widths;
    int64_t *sample_widths, *margins; // A margin is what may be cut off each end.
    size_t first_whole; // Levels from here on are never cut: what is assumed holds all along them.
    Affines nonnegative;
    ImpExps conditions;
    // Made by box_measure, on the host.
    ImpExps first, end;
    ImpExp *holds; // The box has items, and every assumption is true of them all.
} Box;

ImpExp *term_exp(ImpBuilder *b, Term term);
Affine affine_uniform(const Box *box, ImpExp *value, int64_t sample);
Affine affine_constant(const Box *box, int64_t value);
Affine affine_index(const Box *box, size_t level);
bool affine_ignores(Affine x, size_t level);
bool affine_same(const Box *box, Affine x, Affine y); // Equal in form.
bool affine_is_uniform(const Box *box, Affine x);
// x + y * factor, where `factor` is uniform.
Affine affine_step(const Box *box, Affine x, Affine y, Affine factor);
Affine affine_difference(const Box *box, Affine x, Affine y);
Affine affine_plus(Affine x, int64_t n);
ImpExp *affine_at(const Box *box, Affine x, ImpExps indices);

// Its least and greatest values when sizes are typical, within the margins.
typedef struct {
    int64_t least, most;
} SampleRange;
SampleRange affine_sample_range(const Box *box, Affine x);

// Assumes that x does not wrap, and is so far from doing so that neither does a difference.
void box_assume_moderate(Box *box, Affine x);
// x must be moderate, or a sum of a few that are.
void box_assume_nonnegative(Box *box, Affine x);
void box_assume(Box *box, ImpExp *condition);
// In host code, after the last assumption.
void box_measure(Box *box);

#endif
