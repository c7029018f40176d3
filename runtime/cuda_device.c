// cuda_device.c: the device table on the CUDA Driver API. It shares the primary context with other
// CUDA code in the process, and queues everything on one stream: the application's, or a
// non-blocking one of its own. The driver's synchronous copies would not be ordered with that, so
// it uses none of them.
#include "runtime/cuda_device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_api.h"
#include "runtime/cuda_compiler.h"

typedef struct {
    ArrDevice base;
    ArrCudaApi api;
    // Only the simulator has these three.
    unsigned (*recycle)(ArrCuPointer, size_t, ArrCuStream);
    unsigned (*pad)(ArrCuPointer, size_t, ArrCuStream);
    unsigned (*watch_failures)(ArrCuPointer);
    bool simulated, owns_stream, unified;
    ArrCudaTarget target;
    ArrCuContext context;
    ArrCuEvent origin; // The first timer's start, from which the others' are measured.
    ArrBuffer params;  // The pointers of one launch.
} ArrCuda;

#define CUDA_SYMBOL(field, symbol, parameters) {#symbol, offsetof(ArrCudaApi, field)},
static const ArrSymbol cuda_symbols[] = {ARR_CUDA_FUNCTIONS(CUDA_SYMBOL)};
#undef CUDA_SYMBOL

static bool cuda_error_is_permanent(unsigned result) {
    return result == ARR_CUDA_ERROR_ILLEGAL_ADDRESS || result == ARR_CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == ARR_CUDA_ERROR_ASSERT ||
           (result >= ARR_CUDA_ERROR_HARDWARE_STACK_ERROR &&
            result <= ARR_CUDA_ERROR_LAUNCH_FAILED);
}

static ArrStatus cuda_status(ArrCuda *cuda, unsigned result, const char *call) {
    if (result == 0) return ARR_OK;
    const char *name = NULL, *description = NULL;
    cuda->api.error_name(result, &name);
    cuda->api.error_string(result, &description);
    ArrStatus status =
        result == ARR_CUDA_ERROR_OUT_OF_MEMORY ? ARR_OUT_OF_MEMORY : ARR_SYSTEM_ERROR;
    arr_complain(cuda->base.error, status, "CUDA failed in %s: %s (%s, %u)", call,
                 description ? description : "no description", name ? name : "error", result);
    if (!cuda_error_is_permanent(result)) return status;
    cuda->base.is_lost = true;
    arr_buffer_put(cuda->base.error,
                   "; this error is permanent: the process must restart to use the device again");
    return status;
}

#define CUDA_CALL(cuda, field, ...) cuda_status(cuda, (cuda)->api.field(__VA_ARGS__), #field)

static ArrStatus cuda_enter(ArrDevice *device) {
    ArrCuda *cuda = (ArrCuda *)device;
    return CUDA_CALL(cuda, context_push, cuda->context);
}

static ArrStatus cuda_leave(ArrDevice *device) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrCuContext popped;
    ArrStatus status = CUDA_CALL(cuda, context_pop, &popped);
    if (status != ARR_OK) cuda->api.context_pop(&popped); // The application's must come back.
    return status;
}

static ArrStatus cuda_load(ArrCuda *cuda, ArrBuild *build, const void *image) {
    ArrCuModule module = NULL;
    ArrStatus status = CUDA_CALL(cuda, module_load, &module, image);
    if (status == ARR_OK) build->module = module;
    return status;
}

static ArrStatus cuda_build_as(ArrCuda *cuda, ArrBuild *build, const ArrCudaTarget *target,
                               bool *was_refused) {
    ArrBuffer image = {0};
    ArrStatus status = arr_cuda_compile(build, target, &image, NULL, cuda->base.error);
    if (status == ARR_OK) {
        if (build->listing) arr_buffer_append(build->listing, image.at, image.len);
        status = cuda_load(cuda, build, image.at);
        *was_refused = status != ARR_OK;
    }
    arr_buffer_free(&image);
    return status;
}

static ArrStatus cuda_build(ArrDevice *device, ArrBuild *build) {
    ArrCuda *cuda = (ArrCuda *)device;
    if (build->image) return cuda_load(cuda, build, build->image);
    ArrCudaTarget target = cuda->target;
    target.ptx |= build->listing != NULL;
    bool was_refused = false;
    ArrStatus status = cuda_build_as(cuda, build, &target, &was_refused);
    if (!was_refused || target.ptx) return status;
    // A driver that refuses the CUBIN may still translate PTX.
    arr_buffer_clear(device->error);
    target.ptx = true;
    return cuda_build_as(cuda, build, &target, &was_refused);
}

static ArrStatus cuda_unload(ArrDevice *device, void *module) {
    return CUDA_CALL((ArrCuda *)device, module_unload, module);
}

static ArrStatus cuda_prepare_kernel(ArrCuda *cuda, const ArrKernel *kernel, ArrDeviceKernel *found,
                                     int64_t shared_bytes) {
    ArrCuFunction function = found->handle;
    ArrStatus status = ARR_OK;
    if (!function)
        status = CUDA_CALL(cuda, module_function, &function, found->module, kernel->name);
    if (status != ARR_OK) return status;
    found->handle = function;
    // Beyond 48 KiB, static and dynamic together, a kernel must ask; asking for less does no harm.
    if (shared_bytes <= found->shared_allowed) return ARR_OK;
    status = CUDA_CALL(cuda, function_set, function,
                       ARR_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared_bytes);
    if (status == ARR_OK) found->shared_allowed = shared_bytes;
    return status;
}

static ArrStatus cuda_launch(ArrDevice *device, const ArrKernel *kernel, ArrDeviceKernel *found,
                             const ArrLaunch *launch, const ArrArgument *args, size_t arg_count) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrStatus status = cuda_prepare_kernel(cuda, kernel, found, launch->shared_bytes);
    if (status != ARR_OK) return status;
    arr_buffer_clear(&cuda->params);
    void **params = arr_buffer_extend(&cuda->params, arg_count * sizeof *params);
    if (!params) return arr_complain_of_memory(device->error);
    for (size_t i = 0; i < arg_count; i++) params[i] = (void *)args[i].value;
    const int64_t *grid = launch->grid, *block = launch->block;
    return CUDA_CALL(cuda, launch, found->handle, (unsigned)grid[0], (unsigned)grid[1],
                     (unsigned)grid[2], (unsigned)block[0], (unsigned)block[1], (unsigned)block[2],
                     (unsigned)launch->shared_bytes, cuda->base.queue, params, NULL);
}

static ArrStatus cuda_spilled_bytes(ArrDevice *device, const ArrKernel *kernel,
                                    ArrDeviceKernel *found, int *bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrStatus status = cuda_prepare_kernel(cuda, kernel, found, 0);
    if (status != ARR_OK) return status;
    return CUDA_CALL(cuda, function_get, bytes, ARR_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                     found->handle);
}

static ArrStatus cuda_forget_kernel(ArrDevice *device, ArrDeviceKernel *kernel) {
    (void)device;
    kernel->handle = NULL; // It belongs to the module.
    return ARR_OK;
}

static ArrStatus cuda_alloc(ArrDevice *device, size_t bytes, uint64_t *memory) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrCuPointer pointer = 0;
    ArrStatus status =
        cuda->unified ? CUDA_CALL(cuda, alloc_unified, &pointer, bytes, ARR_CU_MEM_ATTACH_GLOBAL)
                      : CUDA_CALL(cuda, alloc, &pointer, bytes);
    *memory = pointer;
    return status;
}

static ArrStatus cuda_wait(ArrDevice *device) {
    ArrCuda *cuda = (ArrCuda *)device;
    return CUDA_CALL(cuda, stream_wait, cuda->base.queue);
}

static ArrStatus cuda_wait_for_all(ArrDevice *device) {
    ArrCuda *cuda = (ArrCuda *)device;
    return cuda_status(cuda, cuda->api.context_wait(), "context_wait");
}

static ArrStatus cuda_release(ArrDevice *device, uint64_t memory) {
    ArrCuda *cuda = (ArrCuda *)device;
    return CUDA_CALL(cuda, release, memory);
}

// Whether the driver allocated or registered the memory, as opposed to knowing nothing of it.
static ArrStatus cuda_knows(ArrCuda *cuda, uint64_t address, bool *knows) {
    unsigned type = 0;
    unsigned result = cuda->api.pointer_info(&type, ARR_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    *knows = result == 0 && type != 0;
    return result == ARR_CUDA_ERROR_INVALID_VALUE ? ARR_OK
                                                  : cuda_status(cuda, result, "pointer_info");
}

static ArrStatus cuda_check_foreign(ArrDevice *device, uint64_t memory, size_t bytes) {
    bool has_start = false, has_end = false;
    ArrStatus status = cuda_knows((ArrCuda *)device, memory, &has_start);
    if (status == ARR_OK) status = cuda_knows((ArrCuda *)device, memory + bytes - 1, &has_end);
    if (status != ARR_OK || (has_start && has_end)) return status;
    return arr_complain(device->error, ARR_PROGRAM_ERROR,
                        "the %zu bytes at 0x%llx are not all CUDA memory", bytes,
                        (ArrCuPointer)memory);
}

static ArrStatus cuda_recycle(ArrDevice *device, uint64_t memory, size_t bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    return cuda->recycle && !cuda->unified
               ? cuda_status(cuda, cuda->recycle(memory, bytes, cuda->base.queue), "recycle")
               : ARR_OK;
}

static ArrStatus cuda_pad(ArrDevice *device, uint64_t memory, size_t bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    if (!cuda->pad || cuda->unified) return ARR_OK;
    return cuda_status(cuda, cuda->pad(memory, bytes, cuda->base.queue), "pad");
}

static ArrStatus cuda_watch_failures(ArrDevice *device, uint64_t record) {
    ArrCuda *cuda = (ArrCuda *)device;
    if (!cuda->watch_failures) return ARR_OK;
    return cuda_status(cuda, cuda->watch_failures(record), "watch_failures");
}

static ArrStatus cuda_write(ArrDevice *device, uint64_t to, size_t offset, const void *from,
                            size_t bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    // The driver stages pageable memory before it returns, but reads pinned memory later.
    bool is_pinned = false;
    ArrStatus status = cuda_knows(cuda, (uintptr_t)from, &is_pinned);
    if (status == ARR_OK)
        status = CUDA_CALL(cuda, copy_to_device, to + offset, from, bytes, cuda->base.queue);
    return status == ARR_OK && is_pinned ? cuda_wait(device) : status;
}

static ArrStatus cuda_read(ArrDevice *device, void *to, uint64_t from, size_t offset,
                           size_t bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    return CUDA_CALL(cuda, copy_to_host, to, from + offset, bytes, cuda->base.queue);
}

static ArrStatus cuda_copy(ArrDevice *device, uint64_t to, size_t to_offset, uint64_t from,
                           size_t from_offset, size_t bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    return CUDA_CALL(cuda, copy_on_device, to + to_offset, from + from_offset, bytes,
                     cuda->base.queue);
}

static ArrStatus cuda_zero(ArrDevice *device, uint64_t to, size_t offset, size_t bytes) {
    ArrCuda *cuda = (ArrCuda *)device;
    return CUDA_CALL(cuda, fill, to + offset, 0, bytes, cuda->base.queue);
}

static ArrStatus cuda_order(ArrDevice *device, void *first, void *then) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrCuEvent event = NULL;
    ArrStatus status = CUDA_CALL(cuda, event_create, &event, ARR_CU_EVENT_DISABLE_TIMING);
    if (status != ARR_OK) return status;
    status = CUDA_CALL(cuda, event_record, event, first);
    if (status == ARR_OK) status = CUDA_CALL(cuda, stream_follow, then, event, 0);
    return arr_first_failure(status, CUDA_CALL(cuda, event_destroy, event));
}

static ArrStatus cuda_mark_time(ArrCuda *cuda, void **mark) {
    ArrCuEvent event = NULL;
    ArrStatus status = CUDA_CALL(cuda, event_create, &event, 0);
    if (status != ARR_OK) return status;
    status = CUDA_CALL(cuda, event_record, event, cuda->base.queue);
    if (status == ARR_OK)
        *mark = event;
    else
        cuda->api.event_destroy(event);
    return status;
}

static ArrStatus cuda_start_timer(ArrDevice *device, ArrTimer *timer) {
    return cuda_mark_time((ArrCuda *)device, &timer->start);
}

static ArrStatus cuda_stop_timer(ArrDevice *device, ArrTimer *timer) {
    return cuda_mark_time((ArrCuda *)device, &timer->end);
}

static ArrStatus cuda_read_timer(ArrDevice *device, ArrTimer *timer, double *microseconds) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrStatus status = ARR_OK;
    float milliseconds = 0, since_origin = 0;
    if (timer->start && timer->end) {
        status = CUDA_CALL(cuda, event_wait, timer->end);
        if (status == ARR_OK)
            status = CUDA_CALL(cuda, event_elapsed, &milliseconds, timer->start, timer->end);
        if (status == ARR_OK && !cuda->origin) cuda->origin = timer->start;
        if (status == ARR_OK)
            status = CUDA_CALL(cuda, event_elapsed, &since_origin, cuda->origin, timer->start);
    }
    timer->started = 1000.0 * since_origin;
    if (timer->start && timer->start != cuda->origin)
        status = arr_first_failure(status, CUDA_CALL(cuda, event_destroy, timer->start));
    if (timer->end) status = arr_first_failure(status, CUDA_CALL(cuda, event_destroy, timer->end));
    *microseconds = 1000.0 * milliseconds;
    return status;
}

static ArrStatus cuda_release_context(ArrCuda *cuda) {
    ArrStatus status = cuda_enter(&cuda->base);
    if (status == ARR_OK || cuda_enter(&cuda->base) == ARR_OK) {
        if (cuda->origin)
            status = arr_first_failure(status, CUDA_CALL(cuda, event_destroy, cuda->origin));
        if (cuda->base.staging)
            status = arr_first_failure(status, CUDA_CALL(cuda, release_pinned, cuda->base.staging));
        if (cuda->owns_stream)
            status = arr_first_failure(status, CUDA_CALL(cuda, stream_destroy, cuda->base.queue));
        status = arr_first_failure(status, cuda_leave(&cuda->base));
    }
    return arr_first_failure(status, CUDA_CALL(cuda, context_release, cuda->base.info.ordinal));
}

static ArrStatus cuda_close(ArrDevice *device) {
    ArrCuda *cuda = (ArrCuda *)device;
    ArrStatus status = cuda->context ? cuda_release_context(cuda) : ARR_OK;
    arr_buffer_free(&cuda->params);
    free(cuda);
    return status;
}

static const ArrDeviceOps cuda_ops = {
    .enter = cuda_enter,
    .leave = cuda_leave,
    .build = cuda_build,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .spilled_bytes = cuda_spilled_bytes,
    .forget_kernel = cuda_forget_kernel,
    .alloc = cuda_alloc,
    .release = cuda_release,
    .check_foreign = cuda_check_foreign,
    .recycle = cuda_recycle,
    .pad = cuda_pad,
    .watch_failures = cuda_watch_failures,
    .write = cuda_write,
    .read = cuda_read,
    .copy = cuda_copy,
    .zero = cuda_zero,
    .wait = cuda_wait,
    .wait_for_all = cuda_wait_for_all,
    .order = cuda_order,
    .start_timer = cuda_start_timer,
    .stop_timer = cuda_stop_timer,
    .read_timer = cuda_read_timer,
    .close = cuda_close,
};

static ArrStatus cuda_absent(ArrCuda *cuda, const char *cause, const char *detail) {
    if (cuda->simulated)
        arr_complain(
            cuda->base.error, ARR_SYSTEM_ERROR,
            "cannot use the simulator (%s%s); set ARR_SIMULATOR to the path of libarrsim.so", cause,
            detail);
    else
        arr_complain(cuda->base.error, ARR_SYSTEM_ERROR,
                     "no CUDA device (%s%s); install NVIDIA's driver, use the simulator with -d "
                     "sim, or compile with --backend=opencl or c",
                     cause, detail);
    return ARR_SYSTEM_ERROR;
}

// An executable finds the simulator through the run path that arrc gave it. Drivers are never
// unloaded: their threads and exit handlers outlive a context.
static ArrStatus cuda_load_driver(ArrCuda *cuda) {
    const char *path = cuda->simulated ? getenv("ARR_SIMULATOR") : "libcuda.so.1";
    if (!path || !*path) path = "libarrsim.so";
    void *library = dlopen(path, RTLD_NOW);
    if (!library) return cuda_absent(cuda, "cannot load ", path);
    const char *missing =
        arr_load_symbols(library, cuda_symbols, ARR_COUNT_OF(cuda_symbols), &cuda->api);
    if (missing) return cuda_absent(cuda, "the driver lacks ", missing);
    const ArrSymbol extras[] = {{"arrsim_recycle", offsetof(ArrCuda, recycle)},
                                {"arrsim_pad", offsetof(ArrCuda, pad)},
                                {"arrsim_watch_failures", offsetof(ArrCuda, watch_failures)}};
    arr_load_symbols(library, extras, ARR_COUNT_OF(extras), cuda);
    unsigned result = cuda->api.init(0);
    if (result == 0) return ARR_OK;
    const char *name = NULL;
    char number[16];
    snprintf(number, sizeof number, "%u", result);
    cuda->api.error_name(result, &name);
    return cuda_absent(cuda, "cuInit gave ", name ? name : number);
}

static ArrStatus cuda_describe(ArrCuda *cuda, int ordinal, ArrDeviceInfo *info) {
    *info = (ArrDeviceInfo){.platform = "CUDA", .is_checker = cuda->simulated, .ordinal = ordinal};
    int64_t major = 0, minor = 0;
    const struct {
        unsigned attribute;
        int64_t *value;
    } wanted[] = {
        {ARR_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->compute_units},
        {ARR_CU_DEVICE_ATTRIBUTE_WARP_SIZE, &info->lockstep_width},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_threads},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &info->max_block[0]},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &info->max_block[1]},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &info->max_block[2]},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &info->max_grid[0]},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &info->max_grid[1]},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &info->max_grid[2]},
        {ARR_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info->shared_bytes},
        {ARR_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &info->cache_bytes},
        {ARR_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {ARR_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
    };
    size_t memory = 0;
    ArrStatus status = CUDA_CALL(cuda, device_name, info->name, sizeof info->name - 1, ordinal);
    if (status == ARR_OK) status = CUDA_CALL(cuda, device_memory, &memory, ordinal);
    info->memory_bytes = (int64_t)memory;
    for (size_t i = 0; i < ARR_COUNT_OF(wanted) && status == ARR_OK; i++) {
        int value = 0;
        status = CUDA_CALL(cuda, device_attribute, &value, wanted[i].attribute, ordinal);
        *wanted[i].value = value;
    }
    info->architecture = (int)(10 * major + minor);
    return status;
}

static ArrStatus cuda_find_devices(ArrCuda *cuda, ArrDeviceList *list) {
    int count = 0;
    ArrStatus status = cuda_load_driver(cuda);
    if (status == ARR_OK) status = CUDA_CALL(cuda, device_count, &count);
    if (status == ARR_OK && count == 0) status = cuda_absent(cuda, "the driver lists none", "");
    list->len = 0;
    while (status == ARR_OK && list->len < count && list->len < ARR_MAX_DEVICES) {
        int ordinal = 0;
        status = CUDA_CALL(cuda, device_get, &ordinal, list->len);
        if (status == ARR_OK) status = cuda_describe(cuda, ordinal, &list->at[list->len++]);
    }
    return status;
}

ArrStatus arr_cuda_list(bool simulated, ArrDeviceList *list, ArrBuffer *error) {
    ArrCuda cuda = {.base.error = error, .simulated = simulated};
    return cuda_find_devices(&cuda, list);
}

static ArrStatus cuda_choose_target(ArrCuda *cuda) {
    int version = 0;
    ArrStatus status = cuda->simulated ? ARR_OK : CUDA_CALL(cuda, driver_version, &version);
    cuda->target = (ArrCudaTarget){.architecture = cuda->base.info.architecture,
                                   .driver_version = version,
                                   .ptx = cuda->simulated,
                                   .line_info = cuda->simulated};
    return status;
}

static ArrStatus cuda_choose_memory(ArrCuda *cuda, int unified_memory) {
    int unified = unified_memory;
    ArrStatus status = unified_memory == 2 ? CUDA_CALL(cuda, device_attribute, &unified,
                                                       ARR_CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY,
                                                       cuda->base.info.ordinal)
                                           : ARR_OK;
    cuda->unified = unified != 0;
    return status;
}

// The handles 0, 1 and 2 stand for the default streams of whichever context is current.
static bool cuda_names_stream(const ArrDeviceRequest *request) {
    return request->has_queue && (uintptr_t)request->queue > 2;
}

static ArrStatus cuda_adopt_stream(ArrCuda *cuda, const ArrDeviceRequest *request) {
    ArrCuContext owner = cuda->context;
    cuda->base.queue = request->queue;
    ArrStatus status = cuda_names_stream(request)
                           ? CUDA_CALL(cuda, stream_context, request->queue, &owner)
                           : ARR_OK;
    if (status != ARR_OK || owner == cuda->context) return status;
    return arr_complain(cuda->base.error, ARR_SYSTEM_ERROR,
                        "the stream does not belong to the primary context of %s",
                        cuda->base.info.name);
}

static ArrStatus cuda_create_stream(ArrCuda *cuda) {
    ArrCuStream stream = NULL;
    ArrStatus status = CUDA_CALL(cuda, stream_create, &stream, ARR_CU_STREAM_NON_BLOCKING);
    cuda->owns_stream = status == ARR_OK;
    cuda->base.queue = stream;
    return status;
}

static ArrStatus cuda_start(ArrCuda *cuda, const ArrDeviceRequest *request) {
    ArrCuContext context = NULL;
    ArrStatus status = CUDA_CALL(cuda, context_retain, &context, cuda->base.info.ordinal);
    if (status != ARR_OK) return status;
    cuda->context = context;
    if ((status = cuda_enter(&cuda->base)) != ARR_OK) return status;
    void *staging = NULL;
    status = request->has_queue ? cuda_adopt_stream(cuda, request) : cuda_create_stream(cuda);
    if (status == ARR_OK) status = CUDA_CALL(cuda, alloc_pinned, &staging, ARR_STAGING_BYTES);
    if (status == ARR_OK) cuda->base.staging = staging;
    return arr_first_failure(status, cuda_leave(&cuda->base));
}

// Leaves `*index` alone if the driver will not say, as when this thread has no context.
static ArrStatus cuda_find_stream(ArrCuda *cuda, ArrCuStream stream, const ArrDeviceList *list,
                                  int *index) {
    ArrCuContext owner = NULL;
    int ordinal = -1;
    if (list->len == 1 || cuda->api.stream_context(stream, &owner) != 0) return ARR_OK;
    ArrStatus status = CUDA_CALL(cuda, context_push, owner);
    if (status != ARR_OK) return status;
    status = CUDA_CALL(cuda, context_device, &ordinal);
    for (int i = 0; i < list->len; i++)
        if (list->at[i].ordinal == ordinal) *index = i;
    return arr_first_failure(status, cuda_leave(&cuda->base));
}

static ArrStatus cuda_choose_device(ArrCuda *cuda, const ArrDeviceRequest *request) {
    ArrDeviceList list;
    int index = 0;
    ArrStatus status = cuda_find_devices(cuda, &list);
    if (status == ARR_OK && !cuda->simulated)
        status = arr_device_choose(&list, request, &index, cuda->base.error);
    if (status == ARR_OK && cuda_names_stream(request))
        status = cuda_find_stream(cuda, request->queue, &list, &index);
    if (status == ARR_OK) cuda->base.info = list.at[index];
    return status;
}

ArrStatus arr_cuda_open(const ArrDeviceRequest *request, ArrBuffer *error, ArrDevice **device) {
    ArrCuda *cuda = calloc(1, sizeof *cuda);
    if (!cuda) return arr_complain_of_memory(error);
    *device = &cuda->base;
    cuda->base.ops = &cuda_ops;
    cuda->base.error = error;
    cuda->simulated = strcmp(request->device, "sim") == 0;
    ArrStatus status = cuda_choose_device(cuda, request);
    if (status == ARR_OK) status = cuda_choose_target(cuda);
    if (status == ARR_OK) status = cuda_choose_memory(cuda, request->unified_memory);
    return status == ARR_OK ? cuda_start(cuda, request) : status;
}
