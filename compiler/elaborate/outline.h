// outline.h: a definition that has become a Core function. outline.c makes these, and
// close_functions.c turns them into what Core demands: closed, and recursive only in themselves.
#ifndef ARRC_ELABORATE_OUTLINE_H
#define ARRC_ELABORATE_OUTLINE_H

#include "compiler/elaborate/closure.h"

typedef struct {
    Stm *stm;
    Block *block;
    bool is_recursive;
} CallSite;

struct Specialisation {
    Specialisation *next; // With the same hash.
    const ValueDef *def;
    const Frame *frame;
    Closures closures; // If it has a signature, that counts in place of `frame` and of functions.
    bool unsafe;
    Static *inputs; // The function's parameters, as a tuple.
    Static *result; // A shape.
    Function *function;
    bool is_finished;
    // A function that was being elaborated around this one and that this one calls; or NULL.
    Specialisation *leader;
    VEC(CallSite) calls;
    Values captured;
};

// The outermost of the functions that call each other along with this one.
static inline Specialisation *cycle_leader(Specialisation *s) {
    while (s->leader) s = s->leader;
    return s;
}

#endif
