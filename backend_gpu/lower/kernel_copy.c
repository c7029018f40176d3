// kernel_copy.c: a copy between strided arrays is the map that reads each element. Its axes are
// first joined where both arrays allow it, and the destination's densest goes innermost.
#include "backend_gpu/lower/kernel_nest.h"

// The array with axis `last` moved to the end.
static ArrayRef with_innermost(Arena *arena, ArrayRef array, size_t last) {
    ArrayRef moved = array;
    moved.dims = NEW_ARRAY(arena, ImpExp *, array.rank);
    moved.strides = NEW_ARRAY(arena, ImpExp *, array.rank);
    for (size_t level = 0; level < array.rank; level++) {
        size_t axis = level + 1 == array.rank ? last : level + (level >= last);
        moved.dims[level] = array.dims[axis];
        moved.strides[level] = array.strides[axis];
    }
    return moved;
}

static void join_with_next(ImpBuilder *b, ArrayRef *array, size_t outer) {
    array->dims = arena_copy(b->arena, array->dims, array->rank, sizeof *array->dims);
    array->strides = arena_copy(b->arena, array->strides, array->rank, sizeof *array->strides);
    array->dims[outer + 1] = imp_mul(b, array->dims[outer], array->dims[outer + 1]);
    array->rank--;
    for (size_t axis = outer; axis < array->rank; axis++) {
        array->dims[axis] = array->dims[axis + 1];
        array->strides[axis] = array->strides[axis + 1];
    }
}

static void join_axes(ImpBuilder *b, ArrayRef *to, ArrayRef *from) {
    for (size_t outer = to->rank - 1; outer--;) {
        if (!ref_axes_join(*to, outer) || !ref_axes_join(*from, outer)) continue;
        join_with_next(b, to, outer);
        join_with_next(b, from, outer);
    }
}

static void simplify_axes(Lowering *l, ArrayRef *to, ArrayRef *from) {
    join_axes(l->b, to, from);
    size_t densest = to->rank - 1;
    for (size_t axis = 0; axis < to->rank; axis++)
        if (imp_is_int(to->strides[axis], 1)) densest = axis;
    *to = with_innermost(l->arena, *to, densest);
    *from = with_innermost(l->arena, *from, densest);
}

void kernel_copy(Lowering *l, ArrayRef to, ArrayRef from) {
    Program *p = l->program;
    simplify_axes(l, &to, &from);
    Nest n = {.l = l, .b = l->b, .span = l->b->span, .kind = "copy"};
    Values dims = {0};
    for (size_t axis = 0; axis < to.rank; axis++) {
        PUSH(l->arena, &n.indices, core_value(p, core_scalar_type(PRIM_I64), NULL));
        PUSH(l->arena, &n.widths, to.dims[axis]);
        PUSH(l->arena, &dims, core_value(p, core_scalar_type(PRIM_I64), NULL));
        lower_bind_scalar(l, LAST(dims), to.dims[axis]);
    }
    Stm *read = NEW(l->arena, Stm);
    *read = (Stm){.kind = STM_INDEX, .span = n.span, .index.indices = n.indices};
    read->index.array = core_value(p, core_array_type(from.elem, dims.len, dims.at), NULL);
    lower_bind_array(l, read->index.array, from);
    Value *element = core_value(p, core_scalar_type(from.elem), NULL);
    element->def = read;
    PUSH(l->arena, &read->results, element);
    PUSH(l->arena, &n.body.stms, read);
    PUSH(l->arena, &n.body.outputs, (Output){element, to});
    nest_generate(&n);
}
