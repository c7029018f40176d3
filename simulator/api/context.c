// context.c: contexts, and each host thread's stack of them. A context owns what was made while it
// was current; all contexts share the one device's memory and default stream.
#include "simulator/api/driver.h"

enum { MAX_CONTEXT_DEPTH = 64 };

static _Thread_local struct {
    CUcontext at[MAX_CONTEXT_DEPTH];
    int depth;
} stack; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

CUcontext current_context(void) { return stack.depth ? stack.at[stack.depth - 1] : NULL; }

static CUresult push(CUcontext context) {
    if (!handle_peek(context, HANDLE_CONTEXT)) return CUDA_ERROR_INVALID_CONTEXT;
    if (stack.depth == MAX_CONTEXT_DEPTH)
        return refusal(CUDA_ERROR_OUT_OF_MEMORY, "%d contexts are pushed already", stack.depth);
    stack.at[stack.depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult make_context(CUcontext *handle, unsigned flags, CUdevice device) {
    if (device) return CUDA_ERROR_INVALID_DEVICE;
    if (!handle) return CUDA_ERROR_INVALID_VALUE;
    Context *context = handle_new(HANDLE_CONTEXT, sizeof *context, handle);
    if (!context) return CUDA_ERROR_OUT_OF_MEMORY;
    *context = (Context){flags, {1024, 1 << 20, 8 << 20}}; // Stack, printf buffer and heap.
    return CUDA_SUCCESS;
}

// Returns the findings that no wait has yet returned, leaks included.
static CUresult empty_context(CUcontext context) {
    CUresult before = driver.fault;
    queue_wait_all(WAIT_IMPLIED);
    collect_leaks(context);
    handles_destroy_of(context);
    pool_release(&driver.launch_pool);
    CUresult result = driver.fault != before ? driver.fault : driver.misuse;
    driver.fault = driver.misuse = CUDA_SUCCESS;
    return result;
}

API cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    ENTER(NEEDS_INIT);
    TRY(make_context(context, flags, device));
    return push(*context);
}

API cuCtxCreate_v3(CUcontext *context, void *affinities, int count, unsigned flags,
                   CUdevice device) {
    return affinities && count ? CUDA_ERROR_NOT_SUPPORTED : cuCtxCreate_v2(context, flags, device);
}

API cuCtxCreate_v4(CUcontext *context, void *parameters, unsigned flags, CUdevice device) {
    (void)parameters; // They only restrict which processors are used.
    return cuCtxCreate_v2(context, flags, device);
}

API cuCtxDestroy_v2(CUcontext context) {
    ENTER(NEEDS_INIT);
    if (context == driver.primary || !handle_use(context, HANDLE_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context == current_context()) stack.depth--;
    CUresult result = empty_context(context);
    handle_destroy(context);
    return result;
}

API cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER(NEEDS_INIT);
    if (device) return CUDA_ERROR_INVALID_DEVICE;
    if (!driver.primary) TRY(make_context(&driver.primary, driver.primary_flags, device));
    TRY(GIVE(context, driver.primary));
    driver.primary_users++;
    return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER(NEEDS_INIT);
    if (device) return CUDA_ERROR_INVALID_DEVICE;
    if (!driver.primary_users)
        return misuse(CUDA_ERROR_INVALID_CONTEXT,
                      "the context is released more often than it was retained");
    if (--driver.primary_users) return CUDA_SUCCESS;
    CUresult result = empty_context(driver.primary);
    handle_destroy(driver.primary);
    driver.primary = NULL;
    return result;
}

API cuDevicePrimaryCtxReset_v2(CUdevice device) {
    ENTER(NEEDS_INIT);
    if (device) return CUDA_ERROR_INVALID_DEVICE;
    return driver.primary ? empty_context(driver.primary) : CUDA_SUCCESS;
}

API cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
    ENTER(NEEDS_INIT);
    driver.primary_flags = flags;
    return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

API cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ENTER(NEEDS_INIT);
    if (device) return CUDA_ERROR_INVALID_DEVICE;
    TRY(GIVE(flags, driver.primary_flags));
    return GIVE(active, driver.primary_users > 0);
}

API cuCtxPushCurrent_v2(CUcontext context) {
    ENTER(NEEDS_INIT);
    return push(context);
}

API cuCtxPopCurrent_v2(CUcontext *context) {
    ENTER(NEEDS_INIT);
    if (!stack.depth) return CUDA_ERROR_INVALID_CONTEXT;
    if (context) *context = current_context();
    stack.depth--;
    return CUDA_SUCCESS;
}

API cuCtxSetCurrent(CUcontext context) {
    ENTER(NEEDS_INIT);
    if (context && !handle_peek(context, HANDLE_CONTEXT)) return CUDA_ERROR_INVALID_CONTEXT;
    stack.depth -= stack.depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

API cuCtxGetCurrent(CUcontext *context) {
    ENTER(NEEDS_INIT);
    return GIVE(context, current_context());
}

API cuCtxGetDevice(CUdevice *device) {
    ENTER(NEEDS_CONTEXT);
    return GIVE(device, 0);
}

API cuCtxSynchronize(void) {
    ENTER(NEEDS_CONTEXT);
    return queue_wait_all(WAIT_COUNTED);
}

static Context *current_object(void) { return handle_peek(current_context(), HANDLE_CONTEXT); }

API cuCtxGetFlags(unsigned *flags) {
    ENTER(NEEDS_CONTEXT);
    return GIVE(flags, current_object()->flags);
}

API cuCtxGetApiVersion(CUcontext context, unsigned *version) {
    ENTER(NEEDS_INIT);
    if (!handle_peek(context ? context : current_context(), HANDLE_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    return GIVE(version, 3020);
}

// Limits are remembered, and bind nothing: stacks, the heap and printf grow as needed.
API cuCtxSetLimit(unsigned limit, size_t value) {
    ENTER(NEEDS_CONTEXT);
    if (limit >= LIMIT_KINDS) return CUDA_ERROR_INVALID_VALUE;
    current_object()->limits[limit] = value;
    return CUDA_SUCCESS;
}

API cuCtxGetLimit(size_t *value, unsigned limit) {
    ENTER(NEEDS_CONTEXT);
    return limit < LIMIT_KINDS ? GIVE(value, current_object()->limits[limit])
                               : CUDA_ERROR_INVALID_VALUE;
}

// A preference, which a driver is free to pass over.
API cuCtxSetCacheConfig(unsigned preference) {
    ENTER(NEEDS_CONTEXT);
    return preference <= 3 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

API cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    ENTER(NEEDS_CONTEXT);
    if (least) *least = 0;
    if (greatest) *greatest = -5;
    return CUDA_SUCCESS;
}
