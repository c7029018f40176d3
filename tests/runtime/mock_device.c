// mock_device.c: see mock_device.h. A "device address" is the allocation's size.
#include "tests/runtime/mock_device.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"

typedef struct {
    ArrDevice base;
    MockState *state;
    int64_t staging[ARR_STAGING_BYTES / 8];
} Mock;

static MockState *state_of(ArrDevice *device) { return ((Mock *)device)->state; }

static ArrStatus count_call(ArrDevice *device) {
    MockState *state = state_of(device);
    if (++state->calls != state->failing_call) return ARR_OK;
    return arr_complain(device->error, ARR_SYSTEM_ERROR, "the planted failure");
}

static ArrStatus build(ArrDevice *device, ArrBuild *request) {
    request->module = device;
    state_of(device)->live_kernels++;
    return count_call(device);
}

static ArrStatus unload(ArrDevice *device, void *module) {
    state_of(device)->live_kernels -= module == device;
    return count_call(device);
}

static ArrStatus launch(ArrDevice *device, const ArrKernel *kernel, ArrDeviceKernel *found,
                        const ArrLaunch *shape, const ArrArgument *args, size_t arg_count) {
    (void)kernel, (void)shape, (void)args, (void)arg_count;
    state_of(device)->live_kernels += !found->handle;
    found->handle = device;
    return count_call(device);
}

static ArrStatus forget_kernel(ArrDevice *device, ArrDeviceKernel *kernel) {
    state_of(device)->live_kernels -= kernel->handle != NULL;
    return count_call(device);
}

static ArrStatus alloc(ArrDevice *device, size_t bytes, uint64_t *memory) {
    MockState *state = state_of(device);
    if (state->memory_bytes > 0 && state->live_bytes + bytes > state->memory_bytes)
        return arr_complain(device->error, ARR_OUT_OF_MEMORY, "full");
    ArrStatus status = count_call(device);
    if (status != ARR_OK) return status;
    state->allocations++;
    state->live_bytes += *memory = bytes;
    return ARR_OK;
}

static ArrStatus release(ArrDevice *device, uint64_t memory) {
    state_of(device)->live_bytes -= memory;
    return count_call(device);
}

static ArrStatus zero(ArrDevice *device, uint64_t to, size_t offset, size_t bytes) {
    if (offset + bytes <= to) return count_call(device);
    return arr_complain(device->error, ARR_SYSTEM_ERROR, "outside the allocation");
}

static ArrStatus write_bytes(ArrDevice *device, uint64_t to, size_t offset, const void *from,
                             size_t bytes) {
    (void)from;
    return zero(device, to, offset, bytes);
}

static ArrStatus read_bytes(ArrDevice *device, void *to, uint64_t from, size_t offset,
                            size_t bytes) {
    state_of(device)->reads++;
    memset(to, 0, bytes);
    return zero(device, from, offset, bytes);
}

static ArrStatus copy(ArrDevice *device, uint64_t to, size_t to_offset, uint64_t from,
                      size_t from_offset, size_t bytes) {
    return arr_first_failure(zero(device, to, to_offset, bytes),
                             zero(device, from, from_offset, bytes));
}

static ArrStatus wait_for_queue(ArrDevice *device) {
    state_of(device)->waits++;
    return count_call(device);
}

static ArrStatus start_timer(ArrDevice *device, ArrTimer *timer) {
    state_of(device)->live_timers++;
    timer->start = device;
    return count_call(device);
}

static ArrStatus stop_timer(ArrDevice *device, ArrTimer *timer) {
    timer->end = device;
    return count_call(device);
}

static ArrStatus read_timer(ArrDevice *device, ArrTimer *timer, double *microseconds) {
    state_of(device)->live_timers -= timer->start != NULL;
    *microseconds = 3;
    return count_call(device);
}

static ArrStatus close_device(ArrDevice *device) {
    ArrStatus status = count_call(device);
    state_of(device)->open_devices--;
    free(device);
    return status;
}

static const ArrDeviceOps ops = {
    .enter = count_call,
    .leave = count_call,
    .build = build,
    .unload = unload,
    .launch = launch,
    .forget_kernel = forget_kernel,
    .alloc = alloc,
    .release = release,
    .write = write_bytes,
    .read = read_bytes,
    .copy = copy,
    .zero = zero,
    .wait = wait_for_queue,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
    .read_timer = read_timer,
    .close = close_device,
};

// The device's "name" is the address of its state.
static ArrStatus open_mock(const ArrDeviceRequest *request, ArrBuffer *error, ArrDevice **device) {
    void *state = NULL;
    Mock *mock = sscanf(request->device, "%p", &state) == 1 ? calloc(1, sizeof *mock) : NULL;
    if (!mock) return arr_complain_of_memory(error);
    ArrDeviceInfo info = {.name = "the mock",
                          .compute_units = 10,
                          .lockstep_width = 32,
                          .max_threads = 512,
                          .max_block = {512, 512, 64},
                          .max_grid = {1 << 20, 100, 100},
                          .shared_bytes = 1 << 15};
    mock->base =
        (ArrDevice){.ops = &ops, .info = info, .staging = (char *)mock->staging, .error = error};
    mock->state = state;
    mock->state->open_devices++;
    *device = &mock->base;
    return count_call(*device);
}

ArrStatus mock_context_new(ArrConfig *config, MockState *state, ArrContext **ctx) {
    char address[32];
    snprintf(address, sizeof address, "%p", (void *)state);
    arr_config_set_device(config, address);
    return arr_context_new_on(config, open_mock, ctx);
}
