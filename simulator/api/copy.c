// copy.c: copies in every direction, and fills.
#include "simulator/api/driver.h"

#include <inttypes.h>

// What the call says a pointer is. Unified copies go by the address.
typedef enum { NAMED_HOST, NAMED_DEVICE, NAMED_EITHER } Named;

typedef struct {
    uint64_t address;
    Named named;
} Pointer;

static Pointer on_host(const void *pointer) { return (Pointer){(uintptr_t)pointer, NAMED_HOST}; }
static Pointer on_device(CUdeviceptr address) { return (Pointer){address, NAMED_DEVICE}; }
static Pointer on_either(CUdeviceptr address) { return (Pointer){address, NAMED_EITHER}; }

static CUresult classify(Pointer p, size_t bytes, Side *side) {
    bool device = is_device_address(p.address);
    if (device && p.named == NAMED_HOST)
        return misuse(CUDA_ERROR_INVALID_VALUE,
                      "the device pointer 0x%" PRIx64 " is used as a host pointer", p.address);
    if (!device && p.named != NAMED_DEVICE && !space_find(&driver.space, p.address)) {
        *side = (Side){p.address, SIDE_PAGEABLE};
        return p.address ? CUDA_SUCCESS
                         : misuse(CUDA_ERROR_INVALID_VALUE, "the host pointer is null");
    }
    Region *r;
    TRY(device_range(p.address, bytes, &r));
    *side = (Side){p.address, device || r->kind == REGION_MANAGED ? SIDE_DEVICE : SIDE_PINNED};
    return CUDA_SUCCESS;
}

// Pageable memory is staged at once, so the caller may reuse it; anything else is read when the
// copy runs. `blocks` says that the caller will wait before it returns.
static CUresult submit_copy(Pointer to, Pointer from, size_t bytes, CUstream handle, bool blocks,
                            Work *work) {
    Stream *stream;
    TRY(stream_find(handle, &stream));
    *work = (Work){.kind = WORK_COPY, .bytes = bytes};
    if (!bytes) return CUDA_SUCCESS;
    TRY(classify(to, bytes, &work->to));
    TRY(classify(from, bytes, &work->from));
    if (work->from.kind == SIDE_PAGEABLE && !blocks && !stream->capture) {
        queue_wait_for_writers(stream->channel, from.address, bytes);
        work->from.kind = SIDE_PAYLOAD;
        work->payload_bytes = bytes;
    }
    return stream_submit(handle, work, host_pointer(from.address));
}

static CUresult copy_async(Pointer to, Pointer from, size_t bytes, CUstream stream) {
    Work work;
    return submit_copy(to, from, bytes, stream, false, &work);
}

// A plain copy blocks unless it stays on the device.
static CUresult finish_copy(const Work *work) {
    if (!side_is_host(work->to) && !side_is_host(work->from)) return CUDA_SUCCESS;
    return stream_wait(NULL, work->from.kind == SIDE_PAGEABLE ? WAIT_IMPLIED : WAIT_COUNTED);
}

static CUresult copy(Pointer to, Pointer from, size_t bytes) {
    Work work;
    TRY(submit_copy(to, from, bytes, NULL, true, &work));
    return finish_copy(&work);
}

API cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    return copy(on_either(to), on_either(from), bytes);
}

API cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    return copy(on_device(to), on_host(from), bytes);
}

API cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    return copy(on_host(to), on_device(from), bytes);
}

API cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    return copy(on_device(to), on_device(from), bytes);
}

API cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    return copy_async(on_either(to), on_either(from), bytes, stream);
}

API cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    return copy_async(on_device(to), on_host(from), bytes, stream);
}

API cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    return copy_async(on_host(to), on_device(from), bytes, stream);
}

API cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    return copy_async(on_device(to), on_device(from), bytes, stream);
}

// All contexts share one address space.
API cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                 size_t bytes) {
    (void)to_context, (void)from_context;
    return cuMemcpyDtoD_v2(to, from, bytes);
}

static Pointer row_of(const CopySide *side, size_t row) {
    Pointer p = side->type == CU_MEMORYTYPE_HOST     ? on_host(side->host)
                : side->type == CU_MEMORYTYPE_DEVICE ? on_device(side->device)
                                                     : on_either(side->device);
    p.address += (side->y + row) * side->pitch + side->x;
    return p;
}

static bool is_linear(const CopySide *side) {
    return side->type == CU_MEMORYTYPE_HOST || side->type == CU_MEMORYTYPE_DEVICE ||
           side->type == CU_MEMORYTYPE_UNIFIED;
}

static CUresult copy_rows(const CUDA_MEMCPY2D *c, CUstream stream, bool blocks) {
    if (!c || !is_linear(&c->to) || !is_linear(&c->from)) return CUDA_ERROR_INVALID_VALUE;
    if (c->rows > 1 && MIN(c->to.pitch, c->from.pitch) < c->row_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    Work work = {0};
    CUresult result = CUDA_SUCCESS;
    for (size_t row = 0; row < c->rows && !result; row++)
        result = submit_copy(row_of(&c->to, row), row_of(&c->from, row), c->row_bytes, stream,
                             blocks, &work);
    if (blocks && result)
        stream_wait(NULL, WAIT_IMPLIED); // Earlier rows still use the host's buffer.
    return blocks && !result ? finish_copy(&work) : result;
}

API cuMemcpy2D_v2(const CUDA_MEMCPY2D *description) {
    ENTER(NEEDS_CONTEXT);
    return copy_rows(description, NULL, true);
}

API cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *description) { return cuMemcpy2D_v2(description); }

API cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *description, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    return copy_rows(description, stream, false);
}

static CUresult fill(CUdeviceptr to, uint32_t value, uint32_t width, size_t count,
                     CUstream handle) {
    Stream *stream;
    TRY(stream_find(handle, &stream));
    if (!count) return CUDA_SUCCESS;
    Work work = {.kind = WORK_FILL,
                 .bytes = MIN(count, SIZE_MAX / 4) * width,
                 .fill = {value, width, false}};
    TRY(classify(on_device(to), work.bytes, &work.to));
    if (to % width)
        return misuse(CUDA_ERROR_INVALID_VALUE, "misaligned: 0x%llx is no multiple of %u", to,
                      width);
    return stream_submit(handle, &work, NULL);
}

static CUresult fill_rows(CUdeviceptr to, size_t pitch, uint32_t value, uint32_t width,
                          size_t count, size_t rows, CUstream stream) {
    for (size_t row = 0; row < rows; row++)
        TRY(fill(to + row * pitch, value, width, count, stream));
    return CUDA_SUCCESS;
}

#define FILLS(bits)                                                                                \
    API cuMemsetD##bits##_v2(CUdeviceptr to, uint##bits##_t value, size_t count) {                 \
        ENTER(NEEDS_CONTEXT);                                                                      \
        return fill(to, value, sizeof value, count, NULL);                                         \
    }                                                                                              \
    API cuMemsetD##bits##Async(CUdeviceptr to, uint##bits##_t value, size_t count,                 \
                               CUstream stream) {                                                  \
        ENTER(NEEDS_CONTEXT);                                                                      \
        return fill(to, value, sizeof value, count, stream);                                       \
    }                                                                                              \
    API cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, uint##bits##_t value, size_t count,   \
                               size_t rows) {                                                      \
        ENTER(NEEDS_CONTEXT);                                                                      \
        return fill_rows(to, pitch, value, sizeof value, count, rows, NULL);                       \
    }                                                                                              \
    API cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, uint##bits##_t value, size_t count, \
                                 size_t rows, CUstream stream) {                                   \
        ENTER(NEEDS_CONTEXT);                                                                      \
        return fill_rows(to, pitch, value, sizeof value, count, rows, stream);                     \
    }

FILLS(8)
FILLS(16)
FILLS(32)
