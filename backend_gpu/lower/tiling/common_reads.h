// common_reads.h: maps whose items all go through the same elements, but not in the one fold of a
// product: in several loops, or within another loop, as when particles meet those of each nearby
// box.
#ifndef ARRC_LOWER_TILING_COMMON_READS_H
#define ARRC_LOWER_TILING_COMMON_READS_H

#include "backend_gpu/lower/kernel/nest.h"

// Opens a host `if` that runs such a kernel, and returns how many `else` blocks it leaves open for
// the general kernel.
size_t common_reads_open(Nest *n);

#endif
