// array.c: a device array is a shape and a reference to one of the runtime's blocks.
#include <stdlib.h>
#include <string.h>

#include "libarrc/objects.h"
#include "runtime/value.h"

_Static_assert((int)ARRC_BOOL == (int)ARR_BOOL && (int)ARRC_F16 == (int)ARR_F16,
               "an ArrcElement is cast to an ArrPrim");

static int64_t array_bytes(const ArrcArray *array) {
    return array->count * (int64_t)arr_prim_bytes((ArrPrim)array->element);
}

static bool count_elements(ArrcShape shape, int64_t *count) {
    return arr_shape_count((ArrLeafType){(ArrPrim)shape.element, shape.rank}, shape.sizes, count);
}

ArrcArray *array_without_block(ArrcContext *context, ArrcShape shape) {
    size_t size_bytes = (size_t)shape.rank * sizeof *shape.sizes;
    ArrcArray *array = calloc(1, sizeof *array + size_bytes);
    if (!array) return NULL;
    context_retain(context);
    array->context = context;
    array->element = shape.element;
    array->rank = shape.rank;
    memcpy(array->sizes, shape.sizes, size_bytes);
    count_elements(shape, &array->count);
    return array;
}

// Enters the runtime, unless it fails.
static const ArrcError *array_begin(ArrcContext *context, ArrcShape shape, ArrcArray **array) {
    int64_t count;
    *array = NULL;
    if ((unsigned)shape.element > ARRC_BOOL)
        return error_new(ARRC_VALUE_ERROR, "%d is not a type of element", (int)shape.element);
    if (shape.rank < 1 || shape.rank > ARR_MAX_RANK || !shape.sizes)
        return error_new(ARRC_VALUE_ERROR, "an array needs from 1 to %d sizes", ARR_MAX_RANK);
    if (!count_elements(shape, &count))
        return error_new(ARRC_VALUE_ERROR, "an array's shape is negative or too large");
    *array = array_without_block(context, shape);
    return *array ? runtime_enter(context->runtime) : error_of_memory();
}

static const ArrcError *array_hand_over(ArrcArray **array, const ArrcError *error) {
    if (!error) return NULL;
    arrc_array_free(*array);
    *array = NULL;
    return error;
}

const ArrcError *arrc_array_new(ArrcContext *context, ArrcShape shape, const void *elements,
                                ArrcArray **made) {
    const ArrcError *error = array_begin(context, shape, made);
    if (error || !*made) return array_hand_over(made, error);
    ArrcArray *array = *made;
    ArrContext *runtime = context->runtime;
    ArrStatus status = arr_alloc(runtime, &array->block, ARR_DEVICE, array_bytes(array), 1);
    if (status == ARR_OK && elements)
        status = arr_write(runtime, array->block, 0, elements, array_bytes(array));
    return array_hand_over(made, runtime_leave(runtime, error_of_status(runtime, status)));
}

const ArrcError *arrc_array_wrap(ArrcContext *context, ArrcShape shape, uint64_t memory,
                                 bool is_writable, ArrcArray **made) {
    const ArrcError *error = array_begin(context, shape, made);
    if (error || !*made) return array_hand_over(made, error);
    ArrcArray *array = *made;
    ArrContext *runtime = context->runtime;
    array->is_pinned = array->is_wrapped = true;
    array->is_read_only = !is_writable;
    // Other libraries give an empty array no memory.
    ArrStatus status = array->count == 0 ? arr_alloc(runtime, &array->block, ARR_DEVICE, 0, 1)
                                         : arr_wrap(runtime, &array->block, memory,
                                                    array_bytes(array), NULL, NULL);
    return array_hand_over(made, runtime_leave(runtime, error_of_status(runtime, status)));
}

const ArrcError *array_check_unconsumed(const ArrcArray *array) {
    return array->block ? NULL
                        : error_new(ARRC_VALUE_ERROR, "an entry point has consumed the array");
}

ArrStatus block_replace_by_copy(ArrContext *runtime, ArrBlock **block) {
    return arr_unshare(runtime, block, 0);
}

const ArrcError *array_prepare_write(ArrcArray *array, ArrContext *runtime) {
    if (array->is_read_only) return error_new(ARRC_VALUE_ERROR, "the array is read-only");
    if (array->is_pinned) return NULL;
    return error_of_status(runtime, arr_unshare(runtime, &array->block, 1));
}

const ArrcError *arrc_array_share(ArrcArray *array, uint64_t *memory) {
    ArrContext *runtime = array->context->runtime;
    *memory = 0;
    const ArrcError *error = runtime_enter(runtime);
    if (error) return error;
    error = array_check_unconsumed(array);
    if (!error && !array->is_pinned) error = array_prepare_write(array, runtime);
    if (!error) {
        array->is_pinned = true;
        *memory = array->block->host ? (uintptr_t)array->block->host : array->block->device;
    }
    return runtime_leave(runtime, error);
}

const ArrcError *arrc_array_read(const ArrcArray *array, void *elements) {
    ArrContext *runtime = array->context->runtime;
    const ArrcError *error = runtime_enter(runtime);
    if (error) return error;
    error = array_check_unconsumed(array);
    if (!error)
        error = error_of_status(runtime,
                                arr_read(runtime, elements, array->block, 0, array_bytes(array)));
    return runtime_leave(runtime, error);
}

ArrcShape arrc_array_shape(const ArrcArray *array) {
    return (ArrcShape){array->element, array->rank, array->sizes};
}

static void release_block(ArrcArray *array) {
    ArrcContext *context = array->context;
    // The caller may free wrapped memory next. If the wait fails, the next one says why.
    if (array->is_wrapped) arr_sync(context->runtime);
    if (array->is_pinned && !array->is_wrapped && context->device.backend == ARRC_CUDA)
        context_quarantine(context, &array->block);
    arr_release(context->runtime, &array->block);
}

void arrc_array_free(ArrcArray *array) {
    if (!array) return;
    arr_lock(array->context->runtime);
    if (array->block) release_block(array);
    arr_unlock(array->context->runtime);
    arrc_context_free(array->context);
    free(array);
}
