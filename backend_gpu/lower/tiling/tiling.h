// tiling.h: the tiled versions of a nest, which are tried before its general kernel.
#ifndef ARRC_LOWER_TILING_TILING_H
#define ARRC_LOWER_TILING_TILING_H

#include "backend_gpu/lower/kernel/nest.h"

// Opens host `if`s that run tiled kernels when they apply, and returns how many `else` blocks it
// leaves open for the general kernel.
size_t tiling_open(Nest *n);

#endif
