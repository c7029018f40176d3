// launch.c: a hand-written kernel's arguments, and the defaults for its grid, block and shared
// memory.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "libarrc/kernel/kernel.h"
#include "runtime/value.h"

enum { USUAL_BLOCK = 256, USUAL_SQUARE_SIDE = 16, WIDEST_ACCESS = 16 };

static bool is_integer(const ArrcField *param) {
    return param->type.leaves->rank == 0 && param->type.leaves->element <= ARRC_U64;
}

// The last size lies along x, and the kernel's last axis takes all the sizes that are left.
bool kernel_extent(const KernelInfo *info, size_t param, ArrcShape shape, int64_t extent[3]) {
    int axes = info->axes, rank = shape.rank, lanes = info->lanes[param];
    if (rank < axes) return false;
    if (rank > axes && lanes > 1 && shape.sizes[rank - 1] == lanes) {
        rank--;
        lanes = 1;
    }
    bool is_empty = false; // The other sizes may then be too large to multiply.
    for (int i = 0; i < rank; i++) is_empty |= shape.sizes[i] == 0;
    extent[0] = extent[1] = extent[2] = !is_empty;
    for (int i = 0; i < rank; i++) extent[i < axes ? i : axes - 1] *= shape.sizes[rank - 1 - i];
    extent[0] /= lanes;
    return true;
}

static void measure_first_array(KernelCall *call, size_t count) {
    call->extent[0] = call->extent[1] = call->extent[2] = -1;
    size_t i = 0;
    while (i < count && !call->values[i].array) i++;
    if (i < count)
        kernel_extent(call->info, i, arrc_array_shape(call->values[i].array), call->extent);
}

// A GPU does not survive a misaligned access, and only another library's memory can cause one.
static const ArrcError *check_alignment(const KernelCall *call, size_t count) {
    for (size_t i = 0; i < count && call->module->context->device.backend == ARRC_CUDA; i++) {
        const ArrcArray *array = call->values[i].array;
        if (!array) continue;
        size_t lanes = (size_t)call->info->lanes[i];
        size_t bytes = arr_prim_bytes((ArrPrim)array->element) * (lanes == 3 ? 1 : lanes);
        if (bytes > WIDEST_ACCESS) bytes = WIDEST_ACCESS;
        if (array->block->device % bytes != 0)
            return error_new(ARRC_VALUE_ERROR, "%s: parameter `%s` must be aligned to %zu bytes",
                             call->entry->name, call->entry->params[i].name, bytes);
    }
    return NULL;
}

static const ArrcError *fill_in_length(KernelCall *call) {
    const ArrcField *param = &call->entry->params[call->entry->param_count - 1];
    ArrPrim prim = (ArrPrim)param->type.leaves->element;
    size_t bits = 8 * arr_prim_bytes(prim) - arr_prim_is_signed(prim);
    int64_t length = call->extent[0];
    if (call->info->axes > 1)
        return error_new(
            ARRC_TYPE_ERROR,
            "%s: parameter `%s` is missing, and a kernel with %d axes has no one length",
            call->entry->name, param->name, call->info->axes);
    if (length < 0)
        return error_new(ARRC_TYPE_ERROR, "%s: parameter `%s` is missing, and there is no array",
                         call->entry->name, param->name);
    if (bits < 63 && length >> bits)
        return error_new(ARRC_VALUE_ERROR, "%s: parameter `%s` cannot hold the length %" PRId64,
                         call->entry->name, param->name, length);
    call->values[call->entry->param_count - 1] =
        (ArrcValue){(ArrcElement)prim, .scalar.i64 = length};
    return NULL;
}

const ArrcError *kernel_call_begin(KernelCall *call, ArrcModule *module, const char *name,
                                   const ArrcValue *arguments, size_t count) {
    *call = (KernelCall){.module = module};
    const ArrcError *error = module_find_entry(module, name, true, &call->index);
    if (error) return error;
    const ArrcEntry *entry = call->entry = &module->manifest.entries[call->index];
    call->info = &module->kernels[call->index];
    bool lacks_length = count + 1 == entry->param_count && is_integer(&entry->params[count]);
    if (count != entry->param_count && !lacks_length)
        return error_new(ARRC_TYPE_ERROR, "%s takes %zu arguments, not %zu", name,
                         entry->param_count, count);
    call->values = calloc(strlen(call->info->params) + 1, sizeof(ArrcValue) + sizeof(void *));
    if (!call->values) return error_of_memory();
    call->pointers = (const void **)(call->values + entry->param_count);
    for (size_t i = 0; i < count; i++) call->values[i] = arguments[i];
    if ((error = runtime_enter(module->runtime))) {
        free(call->values);
        return error;
    }
    error = arguments_check(module, entry, arguments, count);
    if (!error) error = check_alignment(call, count);
    measure_first_array(call, count);
    if (!error && lacks_length) error = fill_in_length(call);
    if (error) kernel_call_end(call, error);
    return error;
}

const ArrcError *kernel_call_end(KernelCall *call, const ArrcError *error) {
    free(call->values);
    return runtime_leave(call->module->runtime, error);
}

// A kernel that is told no length cannot stop at the array's end, so its blocks must fit exactly.
static int64_t default_block_size(const KernelCall *call, int64_t usual, int64_t extent) {
    while (!call->info->knows_length && extent > 0 && extent % usual != 0) usual--;
    return usual;
}

static void choose_block(const KernelCall *call, const ArrcLaunch *wanted, int64_t block[3]) {
    const KernelInfo *info = call->info;
    const int64_t *given = wanted->block;
    if (!given[0] && !given[1] && !given[2]) given = info->required_block;
    for (int axis = 0; axis < 3; axis++) block[axis] = given[axis] ? given[axis] : 1;
    if (given[0] || given[1] || given[2]) return;
    int64_t threads = USUAL_BLOCK, most = call->module->runtime->device->info.max_threads;
    if (info->most_threads > 0 && info->most_threads < most) most = info->most_threads;
    if (threads > most) threads = most;
    bool covers = !wanted->grid[0];
    if (info->has_rows_of_threads && threads >= USUAL_SQUARE_SIDE) {
        block[1] = default_block_size(call, threads / USUAL_SQUARE_SIDE, covers * call->extent[1]);
        threads = USUAL_SQUARE_SIDE;
    }
    block[0] = default_block_size(call, threads, covers * call->extent[0]);
}

static bool is_sane(const ArrcLaunch *launch) {
    const int64_t sizes[] = {
        launch->grid[0],  launch->grid[1],  launch->grid[2],      launch->block[0],
        launch->block[1], launch->block[2], launch->shared_bytes, launch->shared_bytes_per_thread};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i] < 0 || sizes[i] > INT32_MAX) return false;
    return true;
}

const ArrcError *kernel_call_shape(const KernelCall *call, const ArrcLaunch *wanted,
                                   ArrLaunch *shape) {
    const char *name = call->entry->name;
    const ArrDeviceInfo *device = &call->module->runtime->device->info;
    if (!is_sane(wanted))
        return error_new(ARRC_VALUE_ERROR, "%s: a size of the launch is negative or too large",
                         name);
    choose_block(call, wanted, shape->block);
    int64_t threads = 1, most = device->max_threads;
    if (call->info->most_threads > 0 && call->info->most_threads < most)
        most = call->info->most_threads;
    for (int axis = 0; axis < 3 && threads <= most; axis++) threads *= shape->block[axis];
    if (threads > most || threads < 1)
        return error_new(ARRC_VALUE_ERROR, "%s: a block can have at most %" PRId64 " threads", name,
                         most);

    bool has_grid = wanted->grid[0] || wanted->grid[1] || wanted->grid[2];
    if (!has_grid && call->extent[0] < 0)
        return error_new(ARRC_VALUE_ERROR, "%s needs a grid, or a first array of rank %d or more",
                         name, call->info->axes);
    for (int axis = 0; axis < 3; axis++) {
        int64_t block = shape->block[axis], given = wanted->grid[axis] ? wanted->grid[axis] : 1;
        shape->grid[axis] = has_grid ? given : (call->extent[axis] + block - 1) / block;
    }

    bool has_shared = wanted->shared_bytes || wanted->shared_bytes_per_thread;
    int64_t per_thread = has_shared ? wanted->shared_bytes_per_thread : call->info->shared_item;
    shape->shared_bytes = wanted->shared_bytes + per_thread * threads;
    if (shape->shared_bytes > device->shared_bytes)
        return error_new(ARRC_VALUE_ERROR,
                         "%s: a block can have at most %" PRId64 " bytes of shared memory", name,
                         device->shared_bytes);
    return NULL;
}

ArrStatus kernel_call_launch(KernelCall *call, const ArrLaunch *shape, ArrBlock *const *blocks) {
    const char *codes = call->info->params;
    for (size_t i = 0, at = 0; codes[i]; i++) {
        if (codes[i] == 'l') continue;
        const ArrcValue *value = &call->values[at];
        call->pointers[i] = blocks && blocks[at] ? blocks[at]
                            : value->array       ? (const void *)value->array->block
                                                 : &value->scalar;
        at++;
    }
    return arr_launch(call->module->runtime, (int)call->index, shape, call->pointers);
}

const ArrcError *arrc_launch(ArrcModule *module, const char *name, const ArrcValue *arguments,
                             size_t count, const ArrcLaunch *launch) {
    KernelCall call;
    const ArrcError *error = kernel_call_begin(&call, module, name, arguments, count);
    if (error) return error;
    ArrLaunch shape;
    error = kernel_call_shape(&call, launch ? launch : &(ArrcLaunch){0}, &shape);
    for (size_t i = 0; !error && i < count; i++)
        if (call.entry->params[i].is_overwritten)
            error = array_prepare_write(arguments[i].array, module->runtime);
    if (!error) error = error_of_status(module->runtime, kernel_call_launch(&call, &shape, NULL));
    return kernel_call_end(&call, error);
}
