// whole_rows.h: maps whose items each work through a short row of their own, in any order, or build
// one. Neighbouring threads would touch elements a row apart, so a block moves its rows between
// global and shared memory as one contiguous run.
#ifndef ARRC_LOWER_TILING_WHOLE_ROWS_H
#define ARRC_LOWER_TILING_WHOLE_ROWS_H

#include "backend_gpu/lower/kernel/nest.h"

// Opens a host `if` that runs such a kernel when the rows fit, and returns how many `else` blocks
// it leaves open for the general kernel.
size_t whole_rows_open(Nest *n);

#endif
