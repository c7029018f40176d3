// ragged.h: versions for a map whose body has a par of irregular width, as a sparse matrix's
// rows or a graph's edges give.
#ifndef ARRC_LOWER_ROWS_RAGGED_H
#define ARRC_LOWER_ROWS_RAGGED_H

#include "backend_gpu/lower/kernel/nest.h"

// If the nest suits one, launches it under a host `if` and opens the `else`. Returns how many
// blocks that leaves open.
size_t kernel_ragged_open(Nest *n);

#endif
