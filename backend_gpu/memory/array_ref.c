#include "backend_gpu/memory/array_ref.h"

ArrayRef ref_spaced(ImpBuilder *b, ArrayRef start, ImpExp *const *extents, ImpExp *step) {
    start.strides = NEW_ARRAY(b->arena, ImpExp *, start.rank);
    for (size_t d = start.rank; d-- > 0;) {
        start.strides[d] = step;
        if (d) step = imp_mul(b, extents[d], step);
    }
    return start;
}

ArrayRef ref_dense(ImpBuilder *b, ImpVar *memory, PrimType elem, size_t rank, ImpExp **dims) {
    ArrayRef start = {.memory = memory, .elem = elem, .rank = rank, .offset = imp_i64(b, 0)};
    start.dims = arena_copy(b->arena, dims, rank, sizeof *dims);
    return ref_spaced(b, start, dims, imp_i64(b, 1));
}

ArrayRef ref_row(ImpBuilder *b, ArrayRef array, ImpExp *const *indices, size_t count) {
    if (!count) return array;
    for (size_t d = 0; d < count; d++) {
        ImpExp *index = imp_convert(b, PRIM_I64, indices[d]);
        array.offset = imp_add(b, array.offset, imp_mul(b, index, array.strides[d]));
    }
    array.rank -= count;
    array.dims += count;
    array.strides += count;
    return array;
}

ImpExp *ref_count(ImpBuilder *b, ArrayRef array) {
    ImpExp *count = imp_i64(b, 1);
    for (size_t d = 0; d < array.rank; d++) count = imp_mul(b, count, array.dims[d]);
    return count;
}

enum { MOST_FACTORS = 16 };

typedef struct {
    uint64_t coefficient;
    const ImpExp *factors[MOST_FACTORS];
    size_t count;
} Product;

static bool multiply(Product *product, const ImpExp *e) {
    int64_t n = 0;
    if (imp_as_int(e, &n)) {
        product->coefficient *= (uint64_t)n;
        return true;
    }
    if (e->kind == IMP_PRIM && e->prim.op == OP_MUL)
        return multiply(product, e->prim.args[0]) && multiply(product, e->prim.args[1]);
    if (product->count == MOST_FACTORS) return false;
    product->factors[product->count++] = e;
    return true;
}

static bool cancel(Product *product, const ImpExp *factor) {
    for (size_t i = 0; i < product->count; i++) {
        if (!imp_same(product->factors[i], factor)) continue;
        product->factors[i] = product->factors[--product->count];
        return true;
    }
    return false;
}

bool ref_axes_join(ArrayRef array, size_t outer) {
    Product stride = {.coefficient = 1}, row = {.coefficient = 1};
    if (!multiply(&stride, array.strides[outer]) || !multiply(&row, array.dims[outer + 1]) ||
        !multiply(&row, array.strides[outer + 1]))
        return false;
    for (size_t i = 0; i < row.count; i++)
        if (!cancel(&stride, row.factors[i])) return false;
    return stride.count == 0 && stride.coefficient == row.coefficient;
}

bool ref_is_dense(ArrayRef array) {
    // An outer axis of one element is never stepped along.
    while (array.rank && imp_is_int(array.dims[0], 1)) array.rank--, array.dims++, array.strides++;
    if (!array.rank) return true;
    for (size_t d = 0; d + 1 < array.rank; d++)
        if (!ref_axes_join(array, d)) return false;
    return imp_is_int(array.strides[array.rank - 1], 1);
}

bool ref_same(ArrayRef x, ArrayRef y) {
    if (x.memory != y.memory || x.rank != y.rank || !imp_same(x.offset, y.offset)) return false;
    for (size_t d = 0; d < x.rank; d++)
        if (!imp_same(x.strides[d], y.strides[d])) return false;
    return true;
}

ImpExp *ref_read(ImpBuilder *b, const char *name, ArrayRef array, ImpExp *const *indices) {
    ImpExp *offset = ref_row(b, array, indices, array.rank).offset;
    return gen_read(b, name, array.elem, array.memory, offset);
}

void ref_write(ImpBuilder *b, ArrayRef array, ImpExp *const *indices, ImpExp *value) {
    gen_write(b, array.memory, ref_row(b, array, indices, array.rank).offset, value);
}
