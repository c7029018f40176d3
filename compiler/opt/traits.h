// traits.h: what running a piece of Core involves, and what it costs, for passes that copy or move
// it.
#ifndef ARRC_OPT_TRAITS_H
#define ARRC_OPT_TRAITS_H

#include "compiler/core/core.h"

enum {
    DOES_CHECK = 1 << 0, // May fail.
    DOES_EMIT = 1 << 1,
    DOES_TRACE = 1 << 2,
    DOES_READ = 1 << 3,
    DOES_PAR = 1 << 4,
    DOES_LOOP = 1 << 5,
    DOES_CALL = 1 << 6,
    DOES_ALLOCATE = 1 << 7, // Makes or changes an array.
    DOES_HIDE = 1 << 8,     // Holds an `opaque` or a statement of differentiation.
};

// In simple operations. A read is priced between a cached one and one from memory.
enum { COST_READ = 8, COST_COSTLY = 8, COST_UNBOUNDED = 1 << 24 };

typedef struct {
    unsigned does;
    size_t size; // In statements.
    size_t cost; // Of one run; at most COST_UNBOUNDED.
} Traits;

// These take time linear in the code, but do not look into callees.
Traits traits_of_stm(Stm *s);
Traits traits_of_block(Block *block);
void traits_add(Traits *total, Traits part);
// The product, or COST_UNBOUNDED if that is less.
size_t cost_times(size_t x, size_t y);
// Whether a par only makes rows that are cheaper to compute than to read, as `iota` does.
bool par_is_trivial(const Stm *par);
// How often a par or a loop runs its body; COST_UNBOUNDED if that is not a constant.
size_t trip_count(const Stm *s);

#endif
