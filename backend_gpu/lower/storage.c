// storage.c: finds room for arrays, and copies between them. An array goes, by preference, where
// its consumer wants it; in private memory if it is small; in a thread's slice of one buffer for
// the whole kernel; or in a block of its own.
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/plan.h"

enum { MOST_PRIVATE_ELEMENTS = 128, MOST_UNROLLED_ELEMENTS = 16 };

Space lower_space(const Lowering *l) { return l->target.has_device ? SPACE_GLOBAL : SPACE_HOST; }

static const Value *largest(const Value *dim) { return dim->bound ? dim->bound : dim; }

ImpExp **lower_largest_dims(Lowering *l, const Value *v) {
    ImpExp **dims = NEW_ARRAY(l->arena, ImpExp *, v->type.rank);
    for (size_t d = 0; d < v->type.rank; d++) dims[d] = lower_scalar(l, largest(v->type.dims[d]));
    return dims;
}

// The most elements that the type can hold, if that is a small constant; else -1.
static int64_t small_capacity(CoreType type) {
    int64_t capacity = 1;
    for (size_t d = 0; d < type.rank; d++) {
        int64_t extent = 0;
        if (!value_as_int(largest(type.dims[d]), &extent)) return -1;
        if (extent < 0 || extent > MOST_PRIVATE_ELEMENTS) return -1;
        capacity *= extent;
        if (capacity > MOST_PRIVATE_ELEMENTS) return -1;
    }
    return capacity;
}

bool lower_fits_private(const Lowering *l, CoreType type) {
    return (l->thread || !l->target.has_device) && small_capacity(type) >= 0;
}

static ArrayRef allocate_block(Lowering *l, const char *name, PrimType elem, size_t rank,
                               ImpExp **dims) {
    ImpBuilder *b = l->b;
    ArrayRef ref = ref_dense(b, NULL, elem, rank, dims);
    ref.memory = gen_block(b, name, lower_space(l), elem, lower_element_count(l, ref));
    return ref;
}

ImpExp *lower_element_count(Lowering *l, ArrayRef shape) {
    ImpBuilder *b = l->b;
    ImpExp *count = ref_count(b, shape);
    size_t varying = 0;
    for (size_t d = 0; d < shape.rank; d++) varying += !imp_is_int(shape.dims[d], 1);
    if (varying < 2) return count;
    // A product that wraps must not look like a small array. Floats find it without a division.
    ImpExp *estimate = imp_constant(b, scalar_from_double(PRIM_F64, 1));
    for (size_t d = 0; d < shape.rank; d++)
        estimate = imp_mul(b, estimate, imp_convert(b, PRIM_F64, shape.dims[d]));
    ImpExp *too_many = imp_lt(b, imp_constant(b, scalar_from_double(PRIM_F64, 0x1p62)), estimate);
    return imp_select(b, too_many, imp_i64(b, INT64_MAX), count);
}

ArrayRef lower_allocate_scratch(Lowering *l, const Value *v, int64_t copies) {
    ImpBuilder *b = l->b;
    Thread *thread = l->thread;
    // Slots vary fastest, so that neighbouring threads touch neighbouring elements.
    size_t rank = v->type.rank + 1;
    ImpExp **extents = NEW_ARRAY(l->arena, ImpExp *, rank + 1);
    extents[0] = imp_i64(b, copies);
    for (size_t d = 1; d < rank; d++)
        extents[d] = imp_max(b, lower_scalar(l, largest(v->type.dims[d - 1])), imp_i64(b, 0));
    extents[rank] = thread->slot_count;
    gen_enter(b, b->host);
    ArrayRef all = allocate_block(l, lower_name(v, "scratch"), v->type.elem, rank + 1, extents);
    gen_leave(b);
    all.rank = rank;
    all.offset = thread->slot;
    if (!thread->alone) return all;
    all = ref_dense(b, all.memory, all.elem, rank, extents);
    all.offset = imp_mul(b, thread->slot, ref_count(b, all));
    return all;
}

static ArrayRef one_scratch_room(Lowering *l, const Value *v) {
    return ref_row(l->b, lower_allocate_scratch(l, v, 1), EXPS(imp_i64(l->b, 0)).at, 1);
}

static ArrayRef allocate_large(Lowering *l, const Value *v) {
    ImpExp **dims = lower_dims(l, v);
    if (!l->thread) {
        ArrayRef block =
            allocate_block(l, lower_name(v, "array"), v->type.elem, v->type.rank, dims);
        // A filter within a map leaves the end of each row unwritten, and kernels move whole rows.
        if (l->target.has_device && value_def(v, STM_BLANK) && v->type.rank > 1)
            LAST(*l->b->block)->extent.padded = true;
        return block;
    }
    ArrayRef room = one_scratch_room(l, v);
    room.dims = dims;
    return ref_spaced(l->b, room, dims,
                      l->thread->alone ? imp_i64(l->b, 1) : l->thread->slot_count);
}

ArrayRef lower_allocate_private(Lowering *l, const Value *v) {
    ImpBuilder *b = l->b;
    int64_t capacity = small_capacity(v->type);
    ImpExp *count = imp_i64(b, capacity ? capacity : 1);
    ImpVar *memory = gen_block(b, lower_name(v, "array"), SPACE_PRIVATE, v->type.elem, count);
    return ref_dense(b, memory, v->type.elem, v->type.rank, lower_largest_dims(l, v));
}

ArrayRef lower_allocate(Lowering *l, const Value *v) {
    if (!lower_fits_private(l, v->type)) return allocate_large(l, v);
    ImpVar *memory = lower_allocate_private(l, v).memory;
    return ref_dense(l->b, memory, v->type.elem, v->type.rank, lower_dims(l, v));
}

void lower_build_at(Lowering *l, const Block *block, const Value *v, ArrayRef place) {
    if (!value_is_array(v)) return;
    const Value *origin = memory_origin(l->facts, v);
    Binding *binding = lower_binding(l, origin);
    if (memory_block_of(l->facts, origin) != block || binding->destination) return;
    if (memory_is_fresh(origin) || value_def(origin, STM_IF))
        binding->destination = arena_copy(l->arena, &place, 1, sizeof place);
}

bool lower_take_destination(Lowering *l, const Value *v, ArrayRef *place) {
    const ArrayRef *wanted = lower_binding(l, v)->destination;
    lower_binding(l, v)->destination = NULL;
    if (!wanted && v->home) *place = lower_array(l, v->home);
    if (!wanted) return v->home != NULL;
    // A size coercion may be yet to fail, and a larger array would overrun its place.
    for (size_t d = 0; d < v->type.rank; d++) {
        const Value *dim = v->type.dims[d];
        if (dim->bound && imp_same(wanted->dims[d], lower_scalar(l, dim->bound))) continue;
        if (dim->def == v->def || !imp_same(wanted->dims[d], lower_scalar(l, dim))) return false;
    }
    // Registers beat a place in global memory, which would be written at every update.
    if (l->thread && wanted->memory->space != SPACE_PRIVATE && lower_fits_private(l, v->type))
        return false;
    *place = *wanted;
    return true;
}

ArrayRef lower_new_array(Lowering *l, const Value *v) {
    ArrayRef place;
    bool placed = lower_take_destination(l, v, &place);
    const Value *updated = l->target.has_device && !l->thread ? plan_updated_array(v) : NULL;
    if (updated)
        place = lower_array(l, updated);
    else if (!placed)
        place = lower_allocate(l, v);
    place.dims = lower_dims(l, v);
    lower_bind_array(l, v, place);
    return place;
}

ImpExps lower_open_loops(Lowering *l, ArrayRef shape) {
    int64_t count = 0;
    bool unroll = l->thread && imp_as_int(ref_count(l->b, shape), &count) && count > 0 &&
                  count <= MOST_UNROLLED_ELEMENTS;
    ImpExps indices = {0};
    for (size_t d = 0; d < shape.rank; d++)
        PUSH(l->arena, &indices, gen_open_for(l->b, "i", NULL, shape.dims[d], NULL, unroll));
    return indices;
}

void lower_close_loops(Lowering *l, ImpExps indices) {
    EACH (i, indices) gen_leave(l->b);
}

void lower_copy(Lowering *l, ArrayRef to, ArrayRef from) {
    ImpBuilder *b = l->b;
    if (ref_same(to, from)) return;
    to.dims = from.dims;
    bool in_blocks =
        !l->thread && to.memory->space != SPACE_PRIVATE && from.memory->space != SPACE_PRIVATE;
    if (in_blocks && ref_is_dense(to) && ref_is_dense(from)) {
        ImpExps adjacent = EXPS(imp_i64(b, 1));
        gen_copy(b, to.elem, EXPS(ref_count(b, from)), (ImpRegion){to.memory, to.offset, adjacent},
                 (ImpRegion){from.memory, from.offset, adjacent});
    } else if (in_blocks && l->target.has_device) {
        kernel_copy(l, to, from);
    } else {
        ImpExps indices = lower_open_loops(l, from);
        ref_write(b, to, indices.at, ref_read(b, NULL, from, indices.at));
        lower_close_loops(l, indices);
    }
}

void lower_store(Lowering *l, ArrayRef place, const Value *v) {
    if (value_is_array(v))
        lower_copy(l, place, lower_array(l, v));
    else
        gen_write(l->b, place.memory, place.offset, lower_scalar(l, v));
}

static ArrayRef copy_to_block(Lowering *l, ArrayRef array) {
    ArrayRef copy = allocate_block(l, array.memory->name, array.elem, array.rank, array.dims);
    lower_copy(l, copy, array);
    return copy;
}

ArrayRef lower_spill(Lowering *l, const Value *like, ArrayRef array) {
    if (array.memory->space != SPACE_PRIVATE) return array;
    if (!l->thread) return copy_to_block(l, array);
    ArrayRef room = one_scratch_room(l, like);
    room.dims = array.dims;
    lower_copy(l, room, array);
    return room;
}

ArrayRef lower_regular(Lowering *l, ArrayRef array, Layout layout) {
    ImpBuilder *b = l->b;
    if (array.memory->space == SPACE_PRIVATE) return copy_to_block(l, array);
    if (layout == LAYOUT_STRIDED) return array;
    if (!ref_is_dense(array) || (layout != LAYOUT_DENSE && !imp_is_int(array.offset, 0)))
        program_remark(l->program, b->span, "place",
                       "a view is copied unless it is in row-major order, since a loop, a call or "
                       "a result needs it so");
    if (!ref_is_dense(array)) return copy_to_block(l, array);
    if (layout == LAYOUT_DENSE || imp_is_int(array.offset, 0)) return array;
    if (array.offset->kind == IMP_CONSTANT) return copy_to_block(l, array);
    ImpVar *memory = gen_memory(b, array.memory->name, lower_space(l));
    GEN_IF (b, imp_eq(b, array.offset, imp_i64(b, 0))) gen_share(b, memory, array.memory);
    GEN_ELSE (b) gen_share(b, memory, copy_to_block(l, array).memory);
    return ref_dense(b, memory, array.elem, array.rank, array.dims);
}

typedef struct {
    const MemoryFacts *facts;
    bool count_small; // Whether arrays that fit private memory count.
    bool found;
} RoomSearch;

static bool needs_room(const RoomSearch *search, const Value *v) {
    if (!value_is_array(v) || value_def(v, STM_VIEW)) return false;
    if (memory_origin(search->facts, v) != v) return false;
    if (v->def->kind == STM_PAR && v->def->par.level == LEVEL_GRID) return false;
    return search->count_small || small_capacity(v->type) < 0;
}

static void search_stm(Visitor *v, Stm *s) {
    RoomSearch *search = v->data;
    EACH (i, s->results) search->found |= needs_room(search, s->results.at[i]);
}

bool lower_needs_scratch(Lowering *l, Stm *s) {
    RoomSearch search = {.facts = l->facts};
    Visitor visitor = {.block = block_visit, .stm = search_stm, .data = &search};
    search_stm(&visitor, s);
    stm_visit(&visitor, s);
    return search.found;
}

bool lower_makes_arrays(Lowering *l, Block *block) {
    RoomSearch search = {.facts = l->facts, .count_small = true};
    block_visit(&(Visitor){.block = block_visit, .stm = search_stm, .data = &search}, block);
    return search.found;
}
