// ranks.h: proves that the subscripts of a scatter are distinct, where they are ranks: counts of
// the earlier items of a class, from a scan, plus the sizes of the classes that go before.
#ifndef ARRC_OPT_RANKS_H
#define ARRC_OPT_RANKS_H

#include "compiler/opt/bounds.h"

typedef struct {
    bool distinct;   // Among those that are not a negative constant.
    bool permutes;   // They are all the numbers below the par's width.
    int64_t longest; // The greatest width for which both hold: counters may be narrow.
} Ranking;

// `subscript` is computed once for each index of the par. `bounds` has defined every value.
Ranking ranking_of(Program *p, Bounds *bounds, Stm *par, Value *subscript);

#endif
