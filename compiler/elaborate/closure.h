// closure.h: tells apart what is static about a call's functions from the data that they hold. Two
// calls with one signature can share a Core function that takes that data as arguments, although
// their closures were made at different times.
#ifndef ARRC_ELABORATE_CLOSURE_H
#define ARRC_ELABORATE_CLOSURE_H

#include "compiler/elaborate/elaborator.h"

typedef struct {
    VEC(uint64_t) signature; // Empty if the call's closures cannot be taken apart.
    Statics data;            // With no function that can be called.
    size_t searches;         // Of a frame for a name, to find all that.
} Closures;

// Looks at the callee's own frame, and at the functions among its arguments.
Closures closures_of(Elaborator *el, const Callable *call);
// The call with other `data` in its closures, in the order that closures_of gave.
Callable with_closure_data(Elaborator *el, const Callable *call, Static *const *data);

#endif
