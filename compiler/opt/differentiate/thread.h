// thread.h: passes state from statement to statement, in the order in which they run. The `if`s and
// loops between those statements come to carry it, and the pars become loops.
#ifndef ARRC_OPT_THREAD_H
#define ARRC_OPT_THREAD_H

#include "compiler/opt/differentiate/ad.h"

typedef struct Threading Threading;
struct Threading {
    Values state; // As it is after the statements so far. One may be another's dimension.
    // Whether the statement, or one within it, uses the state.
    bool (*concerns)(Builder *, const Threading *, Stm *);
    // Appends what takes such a statement's place and returns true. It may return false for an
    // `if`, a loop or a par with no scan, to be asked about the statements within.
    bool (*step)(Builder *, Threading *, Stm *);
    void *data;
};

// Appends the statements, which it changes.
void thread_statements(Builder *b, Threading *t, Stms stms);

#endif
