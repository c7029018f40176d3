// reads.h: where the rows of each par are read, and how often each element is, for Substitute.
#ifndef ARRC_OPT_READS_H
#define ARRC_OPT_READS_H

#include "compiler/core/core.h"

enum { READ_ONCE = 64, READ_UNBOUNDED = READ_ONCE << 12 };

// An `index` of a row, perhaps through views.
typedef struct {
    Stm *read;
    const Block *block; // That it stands in.
    Stm *consumer;      // The statement in the producer's block that holds it, or is it.
    size_t weight;      // Reads for each element, on average, in units of 1 / READ_ONCE.
    bool covers;        // It reads every element.
    bool only_in_pars;  // No `if` or sequential loop is between the producer and it.
    bool in_par;        // Some par is around it, at any depth.
} Read;

typedef struct {
    VEC(Read) reads;    // In program order.
    bool has_other_use; // So the array is made whatever happens to its reads.
    bool in_par;        // The producer is.
} RowReads;

// By value id, for each row of a par; NULL for other values. In the scratch arena.
RowReads **find_reads(Program *p);
// The statement that makes `v` a view, flattening or guard of another array; else NULL.
const Stm *view_step(const Value *v);
Value *viewed_array(const Stm *step);

#endif
