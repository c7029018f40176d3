// transpose.h: maps that read across the grain of what they write.
#ifndef ARRC_LOWER_TILING_TRANSPOSE_H
#define ARRC_LOWER_TILING_TRANSPOSE_H

#include "backend_gpu/lower/kernel/launch.h"

typedef struct {
    Accesses streams;    // Those that are contiguous along `across`; empty if there are none.
    size_t across;       // An outer level.
    size_t shared_bytes; // For each item of a tile: twice its own, which leaves room for padding.
} Transposition;

Transposition transposition_find(const Nest *n);
// Whether the two levels are large enough for tiles, at run time.
ImpExp *transposition_pays(Kernel *k, const Transposition *t);
void kernel_transpose(Kernel *k, const Transposition *t);

#endif
