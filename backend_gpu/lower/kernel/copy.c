// copy.c: a copy between strided arrays is the map that reads each element. Its axes are
// first joined where both arrays allow it, and the destination's densest goes innermost.
// Copies of one kind share a host function, and so their kernels and sizes.
#include "backend_gpu/lower/kernel/launch.h"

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

static void launch_copy(Lowering *l, ArrayRef to, ArrayRef from, bool tiny) {
    Program *p = l->program;
    Nest n = {.l = l, .b = l->b, .span = l->b->span, .kind = "strided", .tiny = tiny};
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

// Called for each thing that a copy function takes; the result stands in for it.
typedef ImpExp *OperandMap(ImpBuilder *b, void *list, const char *name, ImpExp *value);

static ArrayRef map_placement(ImpBuilder *b, ArrayRef array, OperandMap *each, void *list) {
    array.memory = each(b, list, "array", imp_use(b, array.memory))->var;
    array.offset = each(b, list, "offset", array.offset);
    array.strides = arena_copy(b->arena, array.strides, array.rank, sizeof *array.strides);
    for (size_t axis = 0; axis < array.rank; axis++)
        if (!imp_is_int(array.strides[axis], 1))
            array.strides[axis] = each(b, list, "stride", array.strides[axis]);
    return array;
}

static void map_operands(ImpBuilder *b, ArrayRef *to, ArrayRef *from, OperandMap *each,
                         void *list) {
    *to = map_placement(b, *to, each, list);
    *from = map_placement(b, *from, each, list);
    ImpExp **dims = NEW_ARRAY(b->arena, ImpExp *, to->rank);
    for (size_t axis = 0; axis < to->rank; axis++)
        dims[axis] = each(b, list, "size", to->dims[axis]);
    to->dims = from->dims = dims;
}

static ImpExp *as_parameter(ImpBuilder *b, void *list, const char *name, ImpExp *value) {
    ImpVars *params = list;
    bool is_memory = value->kind == IMP_VAR && value->var->is_memory;
    PUSH(b->arena, params,
         is_memory ? imp_memory_var(b, name, SPACE_GLOBAL) : imp_scalar_var(b, name, PRIM_I64));
    return imp_use(b, LAST(*params));
}

static ImpExp *as_argument(ImpBuilder *b, void *list, const char *name, ImpExp *value) {
    (void)name;
    ImpExps *args = list;
    PUSH(b->arena, args, value);
    return value;
}

// Says how wide the elements are and which strides are 1, as in "copy32_n1_1n" for a transpose.
static const char *kind_of_copy(Lowering *l, ArrayRef to, ArrayRef from, bool tiny) {
    Text name = {.arena = l->arena};
    text_format(&name, "%scopy%zu", tiny ? "tiny_" : "", 8 * prim_type_bytes(to.elem));
    const ArrayRef sides[] = {to, from};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        text_char(&name, '_');
        for (size_t axis = 0; axis < to.rank; axis++)
            text_char(&name, imp_is_int(sides[side].strides[axis], 1) ? '1' : 'n');
    }
    return text_string(&name);
}

static ImpFunction *copy_function(Lowering *l, ArrayRef to, ArrayRef from) {
    ImpBuilder *b = l->b;
    int64_t count = 0;
    bool tiny = imp_as_int(ref_count(b, to), &count) && count <= TINY_ITEMS;
    const char *kind = kind_of_copy(l, to, from, tiny);
    const char *key = arena_format(l->arena, "%s in %s", kind, l->entry_name);
    ImpFunction *f = kernel_recall(l, key);
    if (f) return f;
    f = NEW(b->arena, ImpFunction);
    f->name = intern(l->program->c, kind);
    to.elem = from.elem = prim_unsigned_of_bytes(prim_type_bytes(to.elem));
    map_operands(b, &to, &from, as_parameter, &f->params);
    const char *caller = l->function_name;
    l->function_name = l->shared_name = f->name;
    gen_enter(b, &f->body);
    launch_copy(l, to, from, tiny);
    gen_leave(b);
    l->function_name = caller;
    l->shared_name = NULL;
    PUSH(b->arena, &b->program->functions, f);
    kernel_remember(l, key, f);
    return f;
}

void kernel_copy(Lowering *l, ArrayRef to, ArrayRef from) {
    simplify_axes(l, &to, &from);
    ImpFunction *f = copy_function(l, to, from);
    ImpExps args = {0};
    map_operands(l->b, &to, &from, as_argument, &args);
    gen_call(l->b, f, args, (ImpVars){0});
}
