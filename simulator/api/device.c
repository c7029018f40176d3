// device.c: the one device, which describes itself as an H100.
#include "simulator/api/driver.h"

#include <string.h>

enum { ATTRIBUTE_COUNT = 148 };

static CUresult check_device(CUdevice device) {
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

API cuDeviceGetCount(int *count) {
    ENTER(NEEDS_INIT);
    return GIVE(count, 1);
}

API cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER(NEEDS_INIT);
    TRY(check_device(ordinal));
    return GIVE(device, 0);
}

static CUresult give_text(char *to, int room, CUdevice device, const char *text) {
    TRY(check_device(device));
    if (!to || room <= 0) return CUDA_ERROR_INVALID_VALUE;
    snprintf(to, (size_t)room, "%s", text);
    return CUDA_SUCCESS;
}

API cuDeviceGetName(char *name, int room, CUdevice device) {
    ENTER(NEEDS_INIT);
    return give_text(name, room, device, "arrsim (simulated H100)");
}

API cuDeviceGetPCIBusId(char *id, int room, CUdevice device) {
    ENTER(NEEDS_INIT);
    return give_text(id, room, device, "0000:00:00.0");
}

API cuDeviceGetUuid_v2(char uuid[16], CUdevice device) {
    ENTER(NEEDS_INIT);
    return give_text(uuid, 16, device, "arrsim device 0");
}

API cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
    ENTER(NEEDS_INIT);
    TRY(check_device(device));
    return GIVE(bytes, DEVICE_BYTES);
}

API cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
    ENTER(NEEDS_INIT);
    TRY(check_device(device));
    TRY(GIVE(major, 9));
    return GIVE(minor, 0);
}

API cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
    // By the numbers of CUdevice_attribute. What is not listed is a feature that is absent.
    static const int values[ATTRIBUTE_COUNT] = {
        [1] = MAX_BLOCK_THREADS,
        [2] = MAX_BLOCK_THREADS, // A block's x, y and z.
        [3] = MAX_BLOCK_THREADS,
        [4] = MAX_BLOCK_DEPTH,
        [5] = INT32_MAX, // A grid's x, y and z.
        [6] = MAX_GRID_HEIGHT,
        [7] = MAX_GRID_HEIGHT,
        [8] = MAX_STATIC_SHARED,
        [9] = 64 << 10, // Constant memory.
        [10] = WARP_SIZE,
        [11] = INT32_MAX, // Pitch.
        [12] = 64 << 10,  // Registers per block.
        [13] = 1980000,   // Clock, in kHz.
        [14] = 512,       // Texture alignment.
        [15] = 1,         // Copies overlap kernels.
        [16] = PROCESSOR_COUNT,
        [19] = 1,        // Maps host memory.
        [31] = 1,        // Concurrent kernels.
        [32] = 1,        // ECC.
        [36] = 2619000,  // Memory clock, in kHz.
        [37] = 5120,     // Memory bus width.
        [38] = 50 << 20, // L2 cache.
        [39] = THREADS_PER_PROCESSOR,
        [40] = 3, // Copy engines.
        [41] = 1, // Unified addressing.
        [75] = 9, // Compute capability, major.
        [78] = 1, // Stream priorities.
        [79] = 1, // L1 caches global memory,
        [80] = 1, // and local.
        [81] = SHARED_PER_PROCESSOR,
        [82] = 64 << 10, // Registers per processor.
        [83] = 1,        // Managed memory.
        [87] = 2,        // Single to double precision rate.
        [90] = 1,        // Preemption.
        [91] = 1,        // Registered memory keeps its host address.
        [95] = 1,        // Cooperative launches.
        [97] = MAX_SHARED_PER_BLOCK,
        [99] = 1, // Registers host memory.
        [106] = BLOCKS_PER_PROCESSOR,
        [111] = RESERVED_SHARED_BYTES,
        [115] = 1, // Stream-ordered allocation.
    };
    ENTER(NEEDS_INIT);
    TRY(check_device(device));
    if (attribute < 1 || attribute >= ATTRIBUTE_COUNT) return CUDA_ERROR_INVALID_VALUE;
    return GIVE(value, values[attribute]);
}
