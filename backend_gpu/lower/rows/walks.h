// walks.h: a map whose threads each go along long rows of their own.
#ifndef ARRC_LOWER_ROWS_WALKS_H
#define ARRC_LOWER_ROWS_WALKS_H

#include "backend_gpu/lower/kernel/nest.h"

// Opens a host `if` that stages such rows through shared memory, a run of steps at a time, and
// returns how many `else` blocks it leaves open for the general kernel.
size_t kernel_walks_open(Nest *n);

#endif
