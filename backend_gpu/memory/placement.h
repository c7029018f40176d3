// placement.h: gives fresh arrays of host code a `home`: existing memory to be built in. It runs
// last, on every target, since a pass that moved or removed statements would spoil its work.
#ifndef ARRC_MEMORY_PLACEMENT_H
#define ARRC_MEMORY_PLACEMENT_H

#include "compiler/core/core.h"

// Releases the scratch arena.
void memory_place(Program *p);

// Whether it reads a scalar that a kernel has left in an array of its own.
bool stm_reads_cell(const Stm *s);

// The rest is shared by the pass's files.

// Gives an entry point's arrays the sizes that their checks show them to have.
void adopt_checked_shapes(Program *p);
// Moves the reads of cells down to where the host needs their values.
void delay_reads(Program *p);
// Builds the values of updates in the arrays that they update, and reversed results backward.
void place_in_destinations(Program *p);
// Builds the result of a map over an input that dies there.
void place_over_inputs(Program *p);

// Calls `visit` on each block of host code, outer blocks first. `owner` is NULL for a function's.
typedef void (*HostBlockVisit)(Block *block, Stm *owner, void *data);
void visit_host_blocks(Program *p, HostBlockVisit visit, void *data);

// The nest that makes a row of a par, one scalar for each choice of its indices.
typedef struct {
    Values indices; // One for each dimension; the constant 0 where the width is 1.
    Map last_reads; // The `index` statements that each item runs once, before it stores its scalar.
} RowNest;
// False if the row is made in some other way, or an item could run twice.
bool row_nest_of(Program *p, const Value *row, RowNest *nest);

#endif
