// memory.c: allocating and freeing device, pinned and managed memory.
#include "simulator/api/driver.h"
#include "simulator/arrsim.h"
#include "simulator/check/finding.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum { PITCH_UNIT = 512, LEAKS_LISTED = 4 };

static CUresult not_device_memory(CUdeviceptr address) {
    if (!address)
        return misuse(CUDA_ERROR_INVALID_VALUE, "a null pointer is used as a device pointer");
    return misuse(CUDA_ERROR_INVALID_VALUE,
                  is_device_address(address)
                      ? "out-of-bounds: 0x%llx is in no allocation"
                      : "the host pointer 0x%llx is used as a device pointer",
                  address);
}

CUresult device_range(CUdeviceptr address, size_t bytes, Region **region) {
    Region *r = *region = space_find(&driver.space, address);
    if (!r) return not_device_memory(address);
    if (r->released)
        return misuse(CUDA_ERROR_INVALID_VALUE, "use after free of %s",
                      region_describe(r, address).text);
    Region promised = *r;
    promised.size = r->promised;
    if (region_holds(&promised, address, bytes)) return CUDA_SUCCESS;
    return misuse(CUDA_ERROR_INVALID_VALUE, "out-of-bounds: %zu bytes from %s", bytes,
                  region_describe(&promised, address).text);
}

void release_region(Region *r) {
    if (r->kind == REGION_PINNED || r->kind == REGION_MANAGED) munmap(r->data, r->capacity);
    space_free(&driver.space, r);
}

static void mark_released(Region *r) {
    r->released = true;
    if (r->kind == REGION_ALLOCATION || r->kind == REGION_MANAGED)
        driver.device_bytes -= r->capacity;
}

void collect_leaks(CUcontext context) {
    size_t count = 0;
    for (size_t i = driver.space.regions.len; i-- > 0;) {
        Region *r = driver.space.regions.at[i];
        if (r->released || !r->owner || (context && r->owner != context)) continue;
        // After a fault a program cannot be expected to tidy up.
        if (!driver.fault && !count++)
            misuse(CUDA_ERROR_LAUNCH_FAILED, "leak: memory was never freed");
        if (!driver.fault && count <= LEAKS_LISTED)
            finding_note("from %s", region_describe(r, r->base).text);
        mark_released(r);
        if (context) release_region(r);
    }
    if (count > LEAKS_LISTED) finding_note("and %zu more", count - LEAKS_LISTED);
}

// Host memory has pages of its own, so that it can be protected while a copy uses it.
static Region *map_host(RegionKind kind, size_t bytes) {
    void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED) return NULL;
    Region *r = space_adopt(&driver.space, kind, host, bytes);
    if (!r) munmap(host, bytes);
    return r;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes, RegionKind kind) {
    if (!address || !bytes) return CUDA_ERROR_INVALID_VALUE;
    if (bytes > DEVICE_BYTES - driver.device_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
    Region *r = kind == REGION_ALLOCATION ? space_allocate(&driver.space, kind, bytes)
                                          : map_host(kind, bytes);
    if (!r) return CUDA_ERROR_OUT_OF_MEMORY;
    r->owner = current_context();
    *address = r->base;
    if (kind != REGION_PINNED) driver.device_bytes += bytes;
    driver.statistics.host.count[COUNT_ALLOCATIONS]++;
    uint64_t *peak = &driver.statistics.host.count[COUNT_PEAK_BYTES];
    *peak = MAX(*peak, driver.device_bytes);
    return CUDA_SUCCESS;
}

API cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    return allocate(address, bytes, REGION_ALLOCATION);
}

API cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_find(handle, &stream));
    if (stream->capture)
        return refusal(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "graphs cannot hold allocations");
    return bytes ? allocate(address, bytes, REGION_ALLOCATION) : GIVE(address, 0);
}

API cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows,
                       unsigned element_bytes) {
    ENTER(NEEDS_CONTEXT);
    if (element_bytes != 4 && element_bytes != 8 && element_bytes != 16)
        return CUDA_ERROR_INVALID_VALUE;
    if (row_bytes > INT32_MAX || rows > INT32_MAX) return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(GIVE(pitch, round_up(row_bytes, PITCH_UNIT)));
    return allocate(address, *pitch * rows, REGION_ALLOCATION);
}

API cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    return flags == 1 || flags == 2 ? allocate(address, bytes, REGION_MANAGED)
                                    : CUDA_ERROR_INVALID_VALUE;
}

API cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    (void)flags; // All pinned memory is portable and mapped.
    ENTER(NEEDS_CONTEXT);
    CUdeviceptr address = 0;
    if (pointer && bytes) TRY(allocate(&address, bytes, REGION_PINNED));
    return GIVE(pointer, host_pointer(address));
}

API cuMemAllocHost_v2(void **pointer, size_t bytes) { return cuMemHostAlloc(pointer, bytes, 0); }

// Checks the free of device memory and makes it the work `freeing`.
static CUresult begin_free(CUdeviceptr address, Work *freeing) {
    Region *r = space_find(&driver.space, address);
    if (!r || r->kind == REGION_PINNED || r->kind == REGION_REGISTERED)
        return not_device_memory(address);
    if (r->base != address || (r->kind != REGION_ALLOCATION && r->kind != REGION_MANAGED))
        return misuse(CUDA_ERROR_INVALID_VALUE, "invalid free of %s",
                      region_describe(r, address).text);
    if (r->released)
        return misuse(CUDA_ERROR_INVALID_VALUE, "double free of %s",
                      region_describe(r, address).text);
    mark_released(r);
    freeing->to = (Side){address, SIDE_DEVICE};
    freeing->bytes = r->promised;
    return CUDA_SUCCESS;
}

// The driver lets queued work finish with the memory, though the host cannot count on having
// waited.
API cuMemFree_v2(CUdeviceptr address) {
    ENTER(NEEDS_INIT);
    Work work = {.kind = WORK_RELEASE};
    if (!address) return CUDA_SUCCESS;
    TRY(begin_free(address, &work));
    space_find(&driver.space, address)->last_user = driver.queue.submitted + 1;
    return queue_submit(CHANNEL_LEGACY, &work, NULL);
}

API cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Work work = {.kind = WORK_FREE};
    Stream *stream;
    TRY(stream_find(handle, &stream));
    if (stream->capture)
        return refusal(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "graphs cannot hold frees");
    if (!address) return CUDA_SUCCESS;
    TRY(begin_free(address, &work));
    return stream_submit(handle, &work, NULL);
}

static CUresult allocation_at(CUdeviceptr address, size_t bytes, Region **region) {
    Region *r = *region = space_find(&driver.space, address);
    if (r && !r->released && r->kind == REGION_ALLOCATION && r->base == address &&
        bytes <= r->capacity)
        return CUDA_SUCCESS;
    misuse(CUDA_ERROR_INVALID_VALUE, "no live allocation of %zu bytes starts at 0x%llx", bytes,
           address);
    return CUDA_ERROR_INVALID_VALUE;
}

EXPORTED int arrsim_watch_failures(CUdeviceptr address) {
    ENTER(NEEDS_CONTEXT);
    Region *r = NULL;
    TRY(allocation_at(address, sizeof(uint32_t), &r));
    r->tells_of_failure = true;
    return CUDA_SUCCESS;
}

EXPORTED int arrsim_recycle(CUdeviceptr address, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    Region *r = NULL;
    TRY(allocation_at(address, bytes, &r));
    r->promised = bytes;
    return stream_submit(
        stream, &(Work){.kind = WORK_RECYCLE, .to = {address, SIDE_DEVICE}, .bytes = bytes}, NULL);
}

EXPORTED int arrsim_pad(CUdeviceptr address, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    Region *r = NULL;
    TRY(allocation_at(address, bytes, &r));
    Work work = {.kind = WORK_FILL, .to = {address, SIDE_DEVICE}, .bytes = bytes};
    work.fill.value = POISON_BYTE, work.fill.width = 1, work.fill.uncounted = true;
    return (int)(bytes ? stream_submit(stream, &work, NULL) : CUDA_SUCCESS);
}

// Unpinning waits for the device, as the driver's does.
static CUresult unpin(void *pointer, RegionKind kind, CUresult otherwise) {
    uint64_t address = (uintptr_t)pointer;
    Region *r = space_find(&driver.space, address);
    if (is_device_address(address))
        return misuse(otherwise, "the device pointer %p is used as a host pointer", pointer);
    if (!r || r->kind != kind || r->base != address)
        return misuse(otherwise,
                      "double free or invalid free: %p is not the start of live pinned memory",
                      pointer);
    queue_wait_all(WAIT_IMPLIED);
    release_region(r);
    return CUDA_SUCCESS;
}

API cuMemFreeHost(void *pointer) {
    ENTER(NEEDS_INIT);
    return pointer ? unpin(pointer, REGION_PINNED, CUDA_ERROR_INVALID_VALUE) : CUDA_SUCCESS;
}

API cuMemHostRegister_v2(void *pointer, size_t bytes, unsigned flags) {
    (void)flags;
    ENTER(NEEDS_CONTEXT);
    uint64_t address = (uintptr_t)pointer;
    if (!pointer || !bytes) return CUDA_ERROR_INVALID_VALUE;
    if (is_device_address(address))
        return misuse(CUDA_ERROR_INVALID_VALUE, "the device pointer %p is used as a host pointer",
                      pointer);
    EACH (i, driver.space.regions)
        if (ranges_overlap(driver.space.regions.at[i]->base, driver.space.regions.at[i]->size,
                           address, bytes))
            return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    Region *r = space_adopt(&driver.space, REGION_REGISTERED, pointer, bytes);
    if (!r) return CUDA_ERROR_OUT_OF_MEMORY;
    r->owner = current_context();
    return CUDA_SUCCESS;
}

API cuMemHostUnregister(void *pointer) {
    ENTER(NEEDS_INIT);
    return unpin(pointer, REGION_REGISTERED, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

static const Region *live_region(CUdeviceptr address) {
    const Region *r = space_find(&driver.space, address);
    return r && !r->released && address - r->base < r->promised ? r : NULL;
}

API cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    const Region *r = live_region((uintptr_t)pointer);
    return r && region_is_host(r) && !flags ? GIVE(address, (uintptr_t)pointer)
                                            : CUDA_ERROR_INVALID_VALUE;
}

// A hint, and all memory is equally near. The location, passed by value, is two ints.
API cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, uint64_t location, unsigned flags,
                          CUstream handle) {
    (void)location, (void)flags;
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    Region *r;
    TRY(stream_find(handle, &stream));
    return device_range(address, bytes, &r);
}

API cuMemGetInfo_v2(size_t *available, size_t *total) {
    ENTER(NEEDS_CONTEXT);
    if (available) *available = DEVICE_BYTES - driver.device_bytes;
    if (total) *total = DEVICE_BYTES;
    return CUDA_SUCCESS;
}

API cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    ENTER(NEEDS_CONTEXT);
    const Region *r = live_region(address);
    if (!r) return CUDA_ERROR_NOT_FOUND;
    if (base) *base = r->base;
    if (bytes) *bytes = r->size;
    return CUDA_SUCCESS;
}

API cuPointerGetAttribute(void *value, unsigned attribute, CUdeviceptr address) {
    enum {
        CONTEXT = 1,
        TYPE,
        DEVICE_POINTER,
        HOST_POINTER,
        MANAGED = 8,
        ORDINAL,
        START = 11,
        SIZE
    };
    ENTER(NEEDS_INIT);
    const Region *r = live_region(address);
    if (!r) return CUDA_ERROR_INVALID_VALUE;
    bool on_host = region_is_host(r) && r->kind != REGION_MANAGED;
    switch (attribute) {
    case CONTEXT: return GIVE((const void **)value, r->owner);
    case TYPE: return GIVE((unsigned *)value, on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case DEVICE_POINTER: return GIVE((CUdeviceptr *)value, address);
    case HOST_POINTER:
        return region_is_host(r) ? GIVE((CUdeviceptr *)value, address) : CUDA_ERROR_INVALID_VALUE;
    case MANAGED: return GIVE((unsigned *)value, r->kind == REGION_MANAGED);
    case ORDINAL: return GIVE((int *)value, 0);
    case START: return GIVE((CUdeviceptr *)value, r->base);
    case SIZE: return GIVE((size_t *)value, r->size);
    default: return refusal(CUDA_ERROR_NOT_SUPPORTED, "attribute %u is not simulated", attribute);
    }
}
