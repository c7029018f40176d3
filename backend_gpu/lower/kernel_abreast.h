// kernel_abreast.h: a CPU's version of a reduction that takes many rows side by side.
#ifndef ARRC_LOWER_KERNEL_ABREAST_H
#define ARRC_LOWER_KERNEL_ABREAST_H

#include "backend_gpu/lower/kernel_nest.h"

// If the nest suits it, launches it under a host `if` and opens the `else`. Returns how many blocks
// that leaves open.
size_t kernel_abreast_open(Nest *n);

#endif
