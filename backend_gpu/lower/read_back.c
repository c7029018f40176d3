// read_back.c: scalars that the host reads one after another are stored side by side, and fetched
// in one transfer.
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/plan/traits.h"

enum { WIDEST_SCALAR = 8 };

// Scalars in one block of the device, and its copy on the host once that has been fetched.
typedef struct {
    ImpVar *device, *host;
    int64_t bytes;
} Bundle;

static bool reads_device(const Lowering *l) { return l->target.has_device && !l->thread; }

static void bundle_cells(Lowering *l, const Block *block, Stms reads) {
    ImpBuilder *b = l->b;
    Bundle *bundle = NEW(l->arena, Bundle);
    bundle->device = gen_memory(b, "scalars", SPACE_GLOBAL);
    // The widest first, so that each is aligned.
    for (int64_t width = WIDEST_SCALAR; width; width /= 2) {
        EACH (i, reads) {
            const Value *cell = reads.at[i]->index.array;
            if ((int64_t)prim_type_bytes(cell->type.elem) != width) continue;
            ArrayRef place = ref_dense(b, bundle->device, cell->type.elem, 1, lower_dims(l, cell));
            place.offset = imp_i64(b, bundle->bytes / width);
            lower_build_at(l, block, cell, place);
            map_put(l->arena, &l->bundles, reads.at[i], bundle);
            bundle->bytes += width;
        }
    }
    gen_allocate(b, bundle->device, PRIM_U8, imp_i64(b, bundle->bytes));
}

void lower_bundle_reads(Lowering *l, const Block *block) {
    for (size_t first = 0, end = 0; reads_device(l) && first < block->stms.len; first = ++end) {
        while (end < block->stms.len && stm_reads_cell(block->stms.at[end])) end++;
        if (end > first + 1) bundle_cells(l, block, (Stms){block->stms.at + first, end - first, 0});
    }
}

static ImpVar *fetched(ImpBuilder *b, Bundle *bundle) {
    if (bundle->host) return bundle->host;
    ImpExp *bytes = imp_i64(b, bundle->bytes), *zero = imp_i64(b, 0);
    bundle->host = gen_block(b, "fetched", SPACE_HOST, PRIM_U8, bytes);
    ImpExps strides = EXPS(imp_i64(b, 1));
    gen_copy(b, PRIM_U8, EXPS(bytes), (ImpRegion){bundle->host, zero, strides},
             (ImpRegion){bundle->device, zero, strides});
    return bundle->host;
}

ImpExp *lower_read(Lowering *l, const Stm *s) {
    ArrayRef array = lower_array(l, s->index.array);
    ImpExps indices = lower_scalars(l, s->index.indices);
    Bundle *bundle = reads_device(l) ? map_get(&l->bundles, s) : NULL;
    if (bundle && bundle->device == array.memory) array.memory = fetched(l->b, bundle);
    return ref_read(l->b, s->results.at[0]->name, array, indices.at);
}
