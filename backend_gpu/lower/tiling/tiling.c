// tiling.c: see tiling.h.
#include "backend_gpu/lower/tiling/tiling.h"

#include "backend_gpu/lower/tiling/common_reads.h"
#include "backend_gpu/lower/tiling/product.h"
#include "backend_gpu/lower/tiling/stencil.h"
#include "backend_gpu/lower/tiling/whole_rows.h"

size_t tiling_open(Nest *n) {
    size_t versions = product_open(n);
    if (!versions) versions = stencil_open(n);
    if (!versions) versions = common_reads_open(n);
    return versions ? versions : whole_rows_open(n);
}
