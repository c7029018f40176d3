// host_blocks.h: a blocked form of the C backend's maps whose items each walk down a column, as in
// a matrix product.
#ifndef ARRC_LOWER_TILING_HOST_BLOCKS_H
#define ARRC_LOWER_TILING_HOST_BLOCKS_H

#include "backend_gpu/lower/lowering.h"

// Lowers a map in host code, if it is one. Float sums are made in runs of `run_length`.
bool lower_map_in_blocks(Lowering *l, Stm *map, int64_t run_length);

#endif
