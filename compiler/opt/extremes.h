// extremes.h: makes a check of affine subscripts once, outside the loops around it, at the few
// iterations where it would fail if it failed at all.
#ifndef ARRC_OPT_EXTREMES_H
#define ARRC_OPT_EXTREMES_H

#include "compiler/opt/bounds.h"
#include "compiler/opt/rewrite.h"

// A block around the statement that a forward walk has reached.
typedef struct {
    Builder *b;       // Appends before that statement, or before the one that holds it.
    const Stm *owner; // NULL for a function's body.
    const Block *block;
} Enclosure;

typedef struct {
    Program *program;
    Bounds *bounds;
    VEC(Enclosure) around; // Outermost first.
    ValueTable depths;
} Extremes;

Extremes extremes_start(Program *p, Bounds *bounds);
// Call these on every value, in order of definition, and around every block.
void extremes_define(Extremes *x, const Value *v);
void extremes_enter(Extremes *x, Builder *b, const Stm *owner, const Block *block);
void extremes_leave(Extremes *x);
// If true, the assert now holds, and waits for the checks that stand for it.
bool extremes_move_check(Extremes *x, Stm *check);

#endif
