// kernel_product.c: see kernel_product.h.
#include "backend_gpu/lower/kernel_product.h"

#include "backend_gpu/tiling/product.h"
#include "backend_gpu/tiling/stencil.h"

size_t kernel_product_open(Nest *n) {
    size_t versions = product_open(n);
    return versions ? versions : stencil_open(n);
}
