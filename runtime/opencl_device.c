// opencl_device.c: the device table on OpenCL 1.2, with one in-order queue.
#include "runtime/opencl_device.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cache.h"
#include "runtime/opencl_api.h"

enum {
    OPENCL_MOST_PLATFORMS = 16,
    OPENCL_MOST_DIMENSIONS = 16,
    OPENCL_FEW_KERNELS = 4,
    OPENCL_WIDEST_PATTERN = 64,
    OPENCL_LONGEST_QUEUE = 4096, // A driver need not limit it, and each launch takes memory.
};

typedef struct {
    ArrClPlatform platform;
    ArrClDevice id;
} ArrClPlace;

typedef struct {
    ArrDevice base;
    ArrOpenclApi api;
    ArrClPlace place;
    ArrClContext context;
    ArrBuffer retired; // The handles of released buffers that a checker is not yet told of.
    int launches_queued;
    bool is_timing;
    ArrClEvent event; // Of the operation being timed.
} ArrOpencl;

#define OPENCL_SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(ArrOpenclApi, field)},
static const ArrSymbol opencl_symbols[] = {ARR_OPENCL_FUNCTIONS(OPENCL_SYMBOL)};
#undef OPENCL_SYMBOL

static const char *opencl_error_name(int32_t code) {
#define OPENCL_ERROR_CASE(name, value)                                                             \
    case value: return #name;
    switch (code) {
        ARR_OPENCL_ERRORS(OPENCL_ERROR_CASE)
    default: return "error";
    }
#undef OPENCL_ERROR_CASE
}

static ArrStatus opencl_status(ArrOpencl *cl, int32_t code, const char *call) {
    if (code == 0) return ARR_OK;
    bool is_memory = code == ARR_CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                     code == ARR_CL_OUT_OF_HOST_MEMORY || code == ARR_CL_INVALID_BUFFER_SIZE;
    ArrStatus status = is_memory ? ARR_OUT_OF_MEMORY : ARR_SYSTEM_ERROR;
    arr_complain(cl->base.error, status, "OpenCL failed in %s: %s (%d)", call,
                 opencl_error_name(code), (int)code);
    return status;
}

#define OPENCL_CALL(cl, field, ...) opencl_status(cl, (cl)->api.field(__VA_ARGS__), #field)
#define OPENCL_ENQUEUE(cl, field, ...)                                                             \
    OPENCL_CALL(cl, field, (cl)->base.queue, __VA_ARGS__, 0, NULL,                                 \
                (cl)->is_timing ? &(cl)->event : NULL)

_Static_assert(sizeof(ArrClMemory) == sizeof(uint64_t), "a kernel argument is a block's `device`");

static ArrClMemory opencl_memory(uint64_t memory) {
    ArrClMemory handle;
    memcpy(&handle, &memory, sizeof handle);
    return handle;
}

// An OpenCL context is not bound to a thread.
static ArrStatus opencl_switch_thread(ArrDevice *device) {
    (void)device;
    return ARR_OK;
}

static ArrStatus opencl_finish_program(ArrOpencl *cl, ArrClProgram program, const char *options) {
    ArrStatus status = OPENCL_CALL(cl, build, program, 1, &cl->place.id, options, NULL, NULL);
    size_t size = 0;
    if (status == ARR_OK ||
        cl->api.build_info(program, cl->place.id, ARR_CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != 0)
        return status;
    char *log = calloc(size + 1, 1);
    if (log &&
        cl->api.build_info(program, cl->place.id, ARR_CL_PROGRAM_BUILD_LOG, size, log, NULL) == 0)
        arr_buffer_format(cl->base.error, "\n%s", log);
    free(log);
    return status;
}

static ArrStatus opencl_build_source(ArrOpencl *cl, ArrBuild *build, const char *options) {
    int32_t code = 0;
    build->module = cl->api.from_source(cl->context, 1, &build->source, NULL, &code);
    ArrStatus status = opencl_status(cl, code, "from_source");
    return status == ARR_OK ? opencl_finish_program(cl, build->module, options) : status;
}

static ArrStatus opencl_build_binary(ArrOpencl *cl, ArrBuild *build, const unsigned char *bytes,
                                     size_t length, const char *options) {
    int32_t code = 0;
    build->module =
        cl->api.from_binary(cl->context, 1, &cl->place.id, &length, &bytes, NULL, &code);
    ArrStatus status = opencl_status(cl, code, "from_binary");
    return status == ARR_OK ? opencl_finish_program(cl, build->module, options) : status;
}

// A binary that the driver no longer takes is only a miss.
static bool opencl_build_cached(ArrOpencl *cl, ArrBuild *build, const char *directory,
                                const ArrDigest *key, const char *options) {
    ArrBuffer binary = {0};
    if (arr_cache_load(directory, key, &binary) &&
        opencl_build_binary(cl, build, (const void *)binary.at, binary.len, options) != ARR_OK) {
        if (build->module) cl->api.program_release(build->module);
        build->module = NULL;
        arr_buffer_clear(cl->base.error);
    }
    arr_buffer_free(&binary);
    return build->module != NULL;
}

static bool opencl_fetch_binary(ArrOpencl *cl, ArrClProgram program, ArrBuffer *binary) {
    size_t size = 0;
    if (cl->api.program_info(program, ARR_CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != 0)
        return false;
    void *room = size > 0 ? arr_buffer_extend(binary, size) : NULL;
    return room &&
           cl->api.program_info(program, ARR_CL_PROGRAM_BINARIES, sizeof room, &room, NULL) == 0;
}

static void opencl_store_binary(ArrOpencl *cl, ArrClProgram program, const char *directory,
                                const ArrDigest *key) {
    ArrBuffer binary = {0};
    if (*directory && opencl_fetch_binary(cl, program, &binary))
        arr_cache_store(directory, key, binary.at, binary.len);
    arr_buffer_free(&binary);
}

static ArrStatus opencl_options(ArrOpencl *cl, const ArrBuild *build, ArrBuffer *options) {
    uint64_t floats = 0;
    ArrStatus status = OPENCL_CALL(cl, device_info, cl->place.id, ARR_CL_DEVICE_SINGLE_FP_CONFIG,
                                   sizeof floats, &floats, NULL);
    arr_buffer_put(options, "-w "); // PoCL prints a count of the warnings on standard error.
    // Oclgrind executes some of what the optimiser makes wrongly, such as a switch on two bits.
    // So it gets the code as written, unless the user names a level.
    if (cl->base.info.is_checker && !strstr(build->options, "-O"))
        arr_buffer_put(options, "-cl-opt-disable ");
    if (floats & ARR_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        arr_buffer_put(options, "-cl-fp32-correctly-rounded-divide-sqrt ");
    for (const char *c = build->options; *c; c++)
        arr_buffer_append(options, *c == '\n' ? " " : c, 1);
    return options->exhausted ? arr_complain_of_memory(cl->base.error) : status;
}

static ArrStatus opencl_cache_key(ArrOpencl *cl, const char *source, const char *options,
                                  ArrDigest *key) {
    char driver[256] = {0};
    ArrStatus status = OPENCL_CALL(cl, device_info, cl->place.id, ARR_CL_DRIVER_VERSION,
                                   sizeof driver - 1, driver, NULL);
    ArrBuffer inputs = {0};
    arr_buffer_format(&inputs, "%s\n%s\n%s\n%s\n%s", cl->base.info.platform, cl->base.info.name,
                      driver, options, source);
    *key = arr_digest(inputs.at, inputs.len);
    if (inputs.exhausted) status = arr_complain_of_memory(cl->base.error);
    arr_buffer_free(&inputs);
    return status;
}

// PoCL does unless that is turned off, and asked for a binary it compiles every kernel once more.
// But its own cache takes ten times as long to load from, which with few kernels soon outweighs
// that.
static bool opencl_caches_for_itself(const ArrDevice *device, const ArrBuild *build) {
    if (device->reloads_often && build->kernel_count <= OPENCL_FEW_KERNELS) return false;
    const char *setting = getenv("POCL_KERNEL_CACHE");
    return strcmp(device->info.platform, "Portable Computing Language") == 0 &&
           !(setting && strcmp(setting, "0") == 0);
}

static ArrStatus opencl_compile(ArrOpencl *cl, ArrBuild *build, const char *options) {
    const char *directory =
        opencl_caches_for_itself(&cl->base, build) ? "" : build->cache_directory;
    ArrDigest key = {0};
    ArrStatus status = *directory ? opencl_cache_key(cl, build->source, options, &key) : ARR_OK;
    if (status != ARR_OK) return status;
    if ((build->was_cached = opencl_build_cached(cl, build, directory, &key, options)))
        return ARR_OK;
    status = opencl_build_source(cl, build, options);
    if (status == ARR_OK) opencl_store_binary(cl, build->module, directory, &key);
    return status;
}

static ArrStatus opencl_build(ArrDevice *device, ArrBuild *build) {
    ArrOpencl *cl = (ArrOpencl *)device;
    ArrBuffer options = {0};
    ArrStatus status = opencl_options(cl, build, &options);
    if (status == ARR_OK)
        status = build->image
                     ? opencl_build_binary(cl, build, build->image, build->image_bytes, options.at)
                     : opencl_compile(cl, build, options.at);
    if (status == ARR_OK && build->listing &&
        !opencl_fetch_binary(cl, build->module, build->listing))
        status = arr_complain(device->error, ARR_SYSTEM_ERROR, "OpenCL gives no binary to write");
    arr_buffer_free(&options);
    return status;
}

static ArrStatus opencl_unload(ArrDevice *device, void *module) {
    return OPENCL_CALL((ArrOpencl *)device, program_release, module);
}

static ArrStatus opencl_wait(ArrDevice *device) {
    ArrOpencl *cl = (ArrOpencl *)device;
    cl->launches_queued = 0;
    return OPENCL_CALL(cl, finish, cl->base.queue);
}

// The queues may be of different contexts, which no event can join.
static ArrStatus opencl_order(ArrDevice *device, void *first, void *then) {
    (void)then;
    return OPENCL_CALL((ArrOpencl *)device, finish, first);
}

static ArrStatus opencl_launch(ArrDevice *device, const ArrKernel *kernel, ArrDeviceKernel *found,
                               const ArrLaunch *launch, const ArrArgument *args, size_t arg_count) {
    ArrOpencl *cl = (ArrOpencl *)device;
    int32_t code = 0;
    if (!found->handle) found->handle = cl->api.kernel_create(found->module, kernel->name, &code);
    ArrStatus status = opencl_status(cl, code, "kernel_create");
    for (size_t i = 0; i < arg_count && status == ARR_OK; i++)
        status =
            OPENCL_CALL(cl, set_argument, found->handle, (uint32_t)i, args[i].bytes, args[i].value);
    if (status == ARR_OK && (kernel->flags & ARR_KERNEL_DYNAMIC_SHARED)) {
        size_t bytes =
            launch->shared_bytes > 0 ? (size_t)launch->shared_bytes : 16; // 0 is an error.
        status = OPENCL_CALL(cl, set_argument, found->handle, (uint32_t)arg_count, bytes, NULL);
    }
    if (status == ARR_OK && ++cl->launches_queued > OPENCL_LONGEST_QUEUE)
        status = opencl_wait(device);
    if (status != ARR_OK) return status;
    size_t global[3], local[3];
    for (int d = 0; d < 3; d++) {
        local[d] = (size_t)launch->block[d];
        global[d] = (size_t)launch->grid[d] * local[d];
    }
    return OPENCL_ENQUEUE(cl, launch, found->handle, 3, NULL, global, local);
}

static ArrStatus opencl_forget_kernel(ArrDevice *device, ArrDeviceKernel *kernel) {
    return OPENCL_CALL((ArrOpencl *)device, kernel_release, kernel->handle);
}

static ArrStatus opencl_release_retired(ArrOpencl *cl) {
    const uint64_t *handles = (const void *)cl->retired.at;
    ArrStatus status = ARR_OK;
    for (size_t i = 0; i < cl->retired.len / sizeof *handles; i++)
        status = arr_first_failure(status, OPENCL_CALL(cl, release, opencl_memory(handles[i])));
    arr_buffer_free(&cl->retired);
    return status;
}

static ArrStatus opencl_alloc(ArrDevice *device, size_t bytes, uint64_t *memory) {
    ArrOpencl *cl = (ArrOpencl *)device;
    int32_t code = 0;
    *memory = (uintptr_t)cl->api.alloc(cl->context, ARR_CL_MEM_READ_WRITE, bytes, NULL, &code);
    if (code == 0 || cl->retired.len == 0) return opencl_status(cl, code, "alloc");
    ArrStatus status = opencl_release_retired(cl);
    return status == ARR_OK ? opencl_alloc(device, bytes, memory) : status;
}

// Oclgrind gives a released buffer's address to the next one together with the old record of what
// was initialised, and then reports reads that are sound. So there a buffer goes as late as it can.
static ArrStatus opencl_release(ArrDevice *device, uint64_t memory) {
    ArrOpencl *cl = (ArrOpencl *)device;
    if (device->info.is_checker) arr_buffer_append(&cl->retired, &memory, sizeof memory);
    if (device->info.is_checker && !cl->retired.exhausted) return ARR_OK;
    return OPENCL_CALL(cl, release, opencl_memory(memory));
}

static ArrStatus opencl_check_foreign(ArrDevice *device, uint64_t memory, size_t bytes) {
    ArrOpencl *cl = (ArrOpencl *)device;
    ArrClContext owner = NULL;
    size_t size = 0;
    ArrStatus status = OPENCL_CALL(cl, memory_info, opencl_memory(memory), ARR_CL_MEM_CONTEXT,
                                   sizeof(void *), &owner, NULL);
    if (status == ARR_OK)
        status = OPENCL_CALL(cl, memory_info, opencl_memory(memory), ARR_CL_MEM_SIZE, sizeof size,
                             &size, NULL);
    if (status == ARR_OK && owner != cl->context)
        return arr_complain(device->error, ARR_PROGRAM_ERROR,
                            "the buffer belongs to another OpenCL context; share a command queue");
    if (status != ARR_OK || size >= bytes) return status;
    return arr_complain(device->error, ARR_PROGRAM_ERROR,
                        "the buffer has %zu bytes, but the array needs %zu", size, bytes);
}

static ArrStatus opencl_write(ArrDevice *device, uint64_t to, size_t offset, const void *from,
                              size_t bytes) {
    ArrOpencl *cl = (ArrOpencl *)device;
    // A fill copies its pattern at once, so a scalar need not wait for the queue as a write must.
    if (bytes <= 8 && (bytes & (bytes - 1)) == 0 && offset % bytes == 0 && !device->info.is_checker)
        return OPENCL_ENQUEUE(cl, fill, opencl_memory(to), from, bytes, offset, bytes);
    return OPENCL_ENQUEUE(cl, write, opencl_memory(to), true, offset, bytes, from);
}

static ArrStatus opencl_read(ArrDevice *device, void *to, uint64_t from, size_t offset,
                             size_t bytes) {
    return OPENCL_ENQUEUE((ArrOpencl *)device, read, opencl_memory(from), false, offset, bytes, to);
}

static ArrStatus opencl_copy(ArrDevice *device, uint64_t to, size_t to_offset, uint64_t from,
                             size_t from_offset, size_t bytes) {
    return OPENCL_ENQUEUE((ArrOpencl *)device, copy, opencl_memory(from), opencl_memory(to),
                          from_offset, to_offset, bytes);
}

// Oclgrind takes memory that a fill has written to be uninitialised still.
static ArrStatus opencl_zero_by_writing(ArrDevice *device, uint64_t to, size_t offset,
                                        size_t bytes) {
    void *zeros = calloc(bytes, 1);
    ArrStatus status = zeros ? opencl_write(device, to, offset, zeros, bytes)
                             : arr_complain_of_memory(device->error);
    free(zeros);
    return status;
}

static ArrStatus opencl_zero(ArrDevice *device, uint64_t to, size_t offset, size_t bytes) {
    if (device->info.is_checker) return opencl_zero_by_writing(device, to, offset, bytes);
    const char zeros[OPENCL_WIDEST_PATTERN] = {0};
    size_t width = sizeof zeros; // A wide pattern is faster.
    while ((offset | bytes) % width != 0) width /= 2;
    return OPENCL_ENQUEUE((ArrOpencl *)device, fill, opencl_memory(to), zeros, width, offset,
                          bytes);
}

static ArrStatus opencl_start_timer(ArrDevice *device, ArrTimer *timer) {
    ArrOpencl *cl = (ArrOpencl *)device;
    cl->is_timing = true;
    timer->start = cl->event = NULL;
    return ARR_OK;
}

static ArrStatus opencl_stop_timer(ArrDevice *device, ArrTimer *timer) {
    ArrOpencl *cl = (ArrOpencl *)device;
    cl->is_timing = false;
    timer->end = cl->event;
    return ARR_OK;
}

static ArrStatus opencl_read_timer(ArrDevice *device, ArrTimer *timer, double *microseconds) {
    ArrOpencl *cl = (ArrOpencl *)device;
    ArrClEvent event = timer->end;
    if (!event) return ARR_OK;
    uint64_t start = 0, end = 0;
    ArrStatus status = OPENCL_CALL(cl, event_wait, 1, &event);
    if (status == ARR_OK)
        status = OPENCL_CALL(cl, event_time, event, ARR_CL_PROFILING_COMMAND_START, sizeof start,
                             &start, NULL);
    if (status == ARR_OK)
        status = OPENCL_CALL(cl, event_time, event, ARR_CL_PROFILING_COMMAND_END, sizeof end, &end,
                             NULL);
    timer->started = (double)start / 1000;
    if (status == ARR_OK) *microseconds = (double)(end - start) / 1000;
    return arr_first_failure(status, OPENCL_CALL(cl, event_release, event));
}

static ArrStatus opencl_close(ArrDevice *device) {
    ArrOpencl *cl = (ArrOpencl *)device;
    ArrStatus status = opencl_release_retired(cl);
    if (cl->base.queue)
        status = arr_first_failure(status, OPENCL_CALL(cl, queue_release, cl->base.queue));
    if (cl->context)
        status = arr_first_failure(status, OPENCL_CALL(cl, context_release, cl->context));
    free(device->staging);
    free(cl);
    return status;
}

static const ArrDeviceOps opencl_ops = {
    .enter = opencl_switch_thread,
    .leave = opencl_switch_thread,
    .build = opencl_build,
    .unload = opencl_unload,
    .launch = opencl_launch,
    .forget_kernel = opencl_forget_kernel,
    .alloc = opencl_alloc,
    .release = opencl_release,
    .check_foreign = opencl_check_foreign,
    .write = opencl_write,
    .read = opencl_read,
    .copy = opencl_copy,
    .zero = opencl_zero,
    .wait = opencl_wait,
    .order = opencl_order,
    .start_timer = opencl_start_timer,
    .stop_timer = opencl_stop_timer,
    .read_timer = opencl_read_timer,
    .close = opencl_close,
};

static ArrStatus opencl_absent(ArrOpencl *cl, const char *cause, const char *detail) {
    arr_complain(cl->base.error, ARR_SYSTEM_ERROR,
                 "no OpenCL device (%s%s); install a driver, such as Debian's pocl-opencl-icd, or "
                 "compile with --backend=c",
                 cause, detail);
    return ARR_SYSTEM_ERROR;
}

static ArrStatus opencl_describe(ArrOpencl *cl, ArrClPlace place, ArrDeviceInfo *info) {
    *info = (ArrDeviceInfo){.lockstep_width = 1};
    for (int d = 0; d < 3; d++) info->max_grid[d] = INT32_MAX;
    uint64_t type = 0;
    uint32_t units = 0;
    int64_t block[OPENCL_MOST_DIMENSIONS] = {0};
    const struct {
        uint32_t query;
        size_t bytes;
        void *value;
    } wanted[] = {
        {ARR_CL_DEVICE_NAME, sizeof info->name - 1, info->name},
        {ARR_CL_DEVICE_TYPE, sizeof type, &type},
        {ARR_CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units},
        {ARR_CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof info->max_threads, &info->max_threads},
        {ARR_CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof block, block},
        {ARR_CL_DEVICE_LOCAL_MEM_SIZE, sizeof info->shared_bytes, &info->shared_bytes},
        {ARR_CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, sizeof info->cache_bytes, &info->cache_bytes},
        {ARR_CL_DEVICE_GLOBAL_MEM_SIZE, sizeof info->memory_bytes, &info->memory_bytes},
    };
    ArrStatus status = OPENCL_CALL(cl, platform_info, place.platform, ARR_CL_PLATFORM_NAME,
                                   sizeof info->platform - 1, info->platform, NULL);
    for (size_t i = 0; i < ARR_COUNT_OF(wanted) && status == ARR_OK; i++)
        status = OPENCL_CALL(cl, device_info, place.id, wanted[i].query, wanted[i].bytes,
                             wanted[i].value, NULL);
    info->is_cpu = (type & ARR_CL_DEVICE_TYPE_CPU) && !(type & ARR_CL_DEVICE_TYPE_GPU);
    info->is_checker = strcmp(info->platform, "Oclgrind") == 0;
    info->compute_units = units;
    memcpy(info->max_block, block, sizeof info->max_block);
    return status;
}

// A platform that cannot list its devices has none to offer, and must not hide the others'.
static ArrStatus opencl_add_devices(ArrOpencl *cl, ArrClPlatform platform, ArrDeviceList *list,
                                    ArrClPlace *places) {
    ArrClDevice ids[ARR_MAX_DEVICES];
    uint32_t count = 0;
    uint64_t kinds =
        ARR_CL_DEVICE_TYPE_CPU | ARR_CL_DEVICE_TYPE_GPU | ARR_CL_DEVICE_TYPE_ACCELERATOR;
    if (cl->api.devices(platform, kinds, ARR_MAX_DEVICES, ids, &count) != 0) return ARR_OK;
    ArrStatus status = ARR_OK;
    for (uint32_t i = 0; i < count && list->len < ARR_MAX_DEVICES && status == ARR_OK; i++) {
        places[list->len] = (ArrClPlace){platform, ids[i]};
        status = opencl_describe(cl, places[list->len], &list->at[list->len]);
        list->len++;
    }
    return status;
}

static ArrStatus opencl_load(ArrOpencl *cl) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW); // Never unloaded: drivers start threads.
    if (!library) return opencl_absent(cl, "cannot load ", "libOpenCL.so.1");
    const char *missing =
        arr_load_symbols(library, opencl_symbols, ARR_COUNT_OF(opencl_symbols), &cl->api);
    return missing ? opencl_absent(cl, "the loader lacks ", missing) : ARR_OK;
}

static ArrStatus opencl_find_devices(ArrOpencl *cl, ArrDeviceList *list, ArrClPlace *places) {
    list->len = 0;
    ArrStatus status = opencl_load(cl);
    if (status != ARR_OK) return status;
    ArrClPlatform platforms[OPENCL_MOST_PLATFORMS];
    uint32_t count = 0;
    if (cl->api.platforms(OPENCL_MOST_PLATFORMS, platforms, &count) != 0) count = 0;
    for (uint32_t i = 0; i < count && i < OPENCL_MOST_PLATFORMS && status == ARR_OK; i++)
        status = opencl_add_devices(cl, platforms[i], list, places);
    return list->len > 0 ? status : opencl_absent(cl, "the loader lists none", "");
}

ArrStatus arr_opencl_list(ArrDeviceList *list, ArrBuffer *error) {
    ArrOpencl cl = {.base.error = error};
    ArrClPlace places[ARR_MAX_DEVICES];
    return opencl_find_devices(&cl, list, places);
}

static ArrStatus opencl_create_queue(ArrOpencl *cl, const ArrDeviceRequest *request) {
    ArrDeviceList list;
    ArrClPlace places[ARR_MAX_DEVICES];
    int index = 0;
    ArrStatus status = opencl_find_devices(cl, &list, places);
    if (status == ARR_OK) status = arr_device_choose(&list, request, &index, cl->base.error);
    if (status != ARR_OK) return status;
    cl->base.info = list.at[index];
    cl->place = places[index];
    const intptr_t properties[] = {ARR_CL_CONTEXT_PLATFORM, (intptr_t)cl->place.platform, 0};
    int32_t code = 0;
    cl->context = cl->api.context_create(properties, 1, &cl->place.id, NULL, NULL, &code);
    if (code != 0) return opencl_status(cl, code, "context_create");
    cl->base.queue = cl->api.queue_create(
        cl->context, cl->place.id, request->profiling ? ARR_CL_QUEUE_PROFILING_ENABLE : 0, &code);
    return opencl_status(cl, code, "queue_create");
}

static ArrStatus opencl_check_queue(ArrOpencl *cl, const ArrDeviceRequest *request) {
    uint64_t properties = 0;
    ArrStatus status = OPENCL_CALL(cl, queue_info, request->queue, ARR_CL_QUEUE_PROPERTIES,
                                   sizeof properties, &properties, NULL);
    if (status != ARR_OK) return status;
    if (properties & ARR_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return arr_complain(cl->base.error, ARR_SYSTEM_ERROR, "the command queue must be in order");
    if (!request->profiling || (properties & ARR_CL_QUEUE_PROFILING_ENABLE)) return ARR_OK;
    return arr_complain(cl->base.error, ARR_SYSTEM_ERROR,
                        "profiling needs a command queue made with CL_QUEUE_PROFILING_ENABLE");
}

static ArrStatus opencl_adopt_queue(ArrOpencl *cl, const ArrDeviceRequest *request) {
    ArrClQueue queue = request->queue;
    ArrClContext context = NULL;
    const size_t handle = sizeof(void *);
    ArrStatus status = opencl_load(cl);
    if (status == ARR_OK) status = opencl_check_queue(cl, request);
    if (status == ARR_OK)
        status = OPENCL_CALL(cl, queue_info, queue, ARR_CL_QUEUE_CONTEXT, handle, &context, NULL);
    if (status == ARR_OK)
        status =
            OPENCL_CALL(cl, queue_info, queue, ARR_CL_QUEUE_DEVICE, handle, &cl->place.id, NULL);
    if (status == ARR_OK)
        status = OPENCL_CALL(cl, device_info, cl->place.id, ARR_CL_DEVICE_PLATFORM, handle,
                             &cl->place.platform, NULL);
    if (status == ARR_OK) status = opencl_describe(cl, cl->place, &cl->base.info);
    if (status == ARR_OK && (status = OPENCL_CALL(cl, context_retain, context)) == ARR_OK)
        cl->context = context;
    if (status == ARR_OK && (status = OPENCL_CALL(cl, queue_retain, queue)) == ARR_OK)
        cl->base.queue = queue;
    return status;
}

ArrStatus arr_opencl_open(const ArrDeviceRequest *request, ArrBuffer *error, ArrDevice **device) {
    ArrOpencl *cl = calloc(1, sizeof *cl);
    if (!cl) return arr_complain_of_memory(error);
    *device = &cl->base;
    cl->base.ops = &opencl_ops;
    cl->base.error = error;
    if (!(cl->base.staging = malloc(ARR_STAGING_BYTES))) return arr_complain_of_memory(error);
    return request->has_queue ? opencl_adopt_queue(cl, request) : opencl_create_queue(cl, request);
}
