// kernel_product.h: segmented reductions whose rows read the same elements, as in a matrix product
// or an all-pairs simulation.
#ifndef ARRC_LOWER_KERNEL_PRODUCT_H
#define ARRC_LOWER_KERNEL_PRODUCT_H

#include "backend_gpu/lower/kernel_operator.h"

// Opens a host `if` that runs tiled kernels when the rows are enough for them, and returns how many
// `else` blocks it leaves open for the general kernel: none if the nest shares no reads.
size_t kernel_product_open(Nest *n);

#endif
