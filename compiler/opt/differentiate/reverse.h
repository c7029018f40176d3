// reverse.h: the state of reverse mode. "Original" values and statements are those being
// differentiated; they are in no function, and may refer to values that the builder has made, which
// count as constants.
#ifndef ARRC_OPT_REVERSE_H
#define ARRC_OPT_REVERSE_H

#include "compiler/opt/differentiate/ad.h"

typedef struct {
    Value *value; // NULL for zero.
    bool owned;   // An array that nothing else uses, and that the current block may kill.
} Adjoint;

typedef struct {
    Builder *b;
    Derivatives *derivatives;
    Map primal;       // From original values to the latest run of them.
    Map active;       // The original values that may depend on the point.
    Map contributed;  // What has reached each original value's adjoint so far.
    Map accumulators; // From an original accumulator to the adjoints of its arrays.
} Reverse;

static inline Value *primal_of(const Reverse *r, Value *v) { return renamed(&r->primal, v); }

// adjoint.c
void contribute(Reverse *r, Value *v, Adjoint adjoint);
void contribute_element(Reverse *r, Value *array, Values indices, Value *adjoint);
bool has_adjoint(const Reverse *r, const Value *v);
// The sum of the contributions to `v`, which then start again from zero.
Adjoint take_adjoint(Reverse *r, Value *v);
// The same, with zero made explicit; an `owned` one is also copied if need be.
Value *take_explicit(Reverse *r, Value *v);
Value *take_owned(Reverse *r, Value *v);

// The active values that inner blocks use from outside.
typedef struct {
    Values passed;  // Each inner block gives its contributions to these as values.
    Adjoint *outer; // What they had before.
} Captures;
// Arrays get an accumulator, but for those in `killed`, which are passed as scalars are.
Captures begin_captures(Reverse *r, Values free_values, Values killed);
void end_captures(Reverse *r, Captures captures, Values contributions);

// reverse.c
// Runs the block on `args` and then backward from `seeds`, one for each yield. The parameters'
// adjoints are left to be taken.
void reverse_block(Reverse *r, Block *block, Values args, const Adjoint *seeds);

// Gives the statement that was built last the guards and attributes of the original.
void keep_guards(Reverse *r, const Stm *original);

void reverse_par(Reverse *r, Stm *s);
void reverse_call(Reverse *r, const Stm *s);
void reverse_loop(Reverse *r, Stm *s);

#endif
