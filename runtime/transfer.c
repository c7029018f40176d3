// transfer.c: moves bytes between blocks and the host, in every direction.
#include <inttypes.h>
#include <string.h>

#include "runtime/context.h"

#define ON_HOST(block) (!ARR_KNOWS_DEVICES || (block)->host)

// Generated code never fails this, but hand-written Imp and a library's caller can.
static ArrStatus transfer_check(ArrContext *ctx, const ArrBlock *block, int64_t offset,
                                int64_t bytes) {
    int64_t size = block ? block->bytes : 0;
    if (block && offset >= 0 && bytes >= 0 && bytes <= size - offset) return ARR_OK;
    arr_error(ctx, ARR_PROGRAM_ERROR,
              "%" PRId64 " bytes at offset %" PRId64 " lie outside a block of %" PRId64 " bytes",
              bytes, offset, size);
    return ARR_PROGRAM_ERROR;
}

ArrStatus arr_pad(ArrContext *ctx, ArrBlock *block) {
    if (ON_HOST(block) || block->bytes == 0 || !ctx->device->ops->pad) return ARR_OK;
    return ctx->device->ops->pad(ctx->device, block->device, (size_t)block->bytes);
}

ArrStatus arr_zero(ArrContext *ctx, ArrBlock *to, int64_t offset, int64_t bytes) {
    if (bytes == 0) return ARR_OK;
    ArrStatus status = transfer_check(ctx, to, offset, bytes);
    if (status != ARR_OK) return status;
    if (ON_HOST(to)) {
        memset((char *)to->host + offset, 0, (size_t)bytes);
        return ARR_OK;
    }
    to->edition = 0;
    status = arr_event_begin(ctx, ARR_EVENT_ZERO);
    if (status == ARR_OK)
        status = ctx->device->ops->zero(ctx->device, to->device, (size_t)offset, (size_t)bytes);
    return arr_event_end(ctx, status);
}

ArrStatus arr_write(ArrContext *ctx, ArrBlock *to, int64_t offset, const void *from,
                    int64_t bytes) {
    if (bytes == 0) return ARR_OK;
    ArrStatus status = transfer_check(ctx, to, offset, bytes);
    if (status != ARR_OK) return status;
    if (ON_HOST(to)) {
        memmove((char *)to->host + offset, from, (size_t)bytes);
        return ARR_OK;
    }
    to->edition = 0;
    status = arr_event_begin(ctx, ARR_EVENT_WRITE);
    if (status == ARR_OK)
        status =
            ctx->device->ops->write(ctx->device, to->device, (size_t)offset, from, (size_t)bytes);
    return arr_event_end(ctx, status);
}

// A small read lands in the second half of the staging area, so that it does not block by itself
// and shares one wait with the failure record.
static ArrStatus read_from_device(ArrContext *ctx, void *to, uint64_t from, size_t offset,
                                  size_t bytes) {
    ArrDevice *device = ctx->device;
    void *landing = bytes <= ARR_STAGING_BYTES / 2 ? device->staging + ARR_STAGING_BYTES / 2 : to;
    ArrStatus status = arr_event_begin(ctx, ARR_EVENT_READ);
    if (status == ARR_OK) status = device->ops->read(device, landing, from, offset, bytes);
    status = arr_event_end(ctx, status);
    // Even after a failure: the read may be queued, and `to` must not be written after we return.
    status = arr_first_failure(status, arr_wait(ctx));
    if (status == ARR_OK && landing != to) memcpy(to, landing, bytes);
    return status;
}

ArrStatus arr_read(ArrContext *ctx, void *to, const ArrBlock *from, int64_t offset, int64_t bytes) {
    if (bytes == 0) return ARR_OK;
    ArrStatus status = transfer_check(ctx, from, offset, bytes);
    if (status != ARR_OK) return status;
    if (!ON_HOST(from))
        return read_from_device(ctx, to, from->device, (size_t)offset, (size_t)bytes);
    memmove(to, (const char *)from->host + offset, (size_t)bytes);
    return ARR_OK;
}

static ArrStatus copy_on_device(ArrContext *ctx, ArrBlock *to, int64_t to_offset,
                                const ArrBlock *from, int64_t from_offset, int64_t bytes) {
    to->edition = 0;
    ArrStatus status = arr_event_begin(ctx, ARR_EVENT_COPY);
    if (status == ARR_OK)
        status = ctx->device->ops->copy(ctx->device, to->device, (size_t)to_offset, from->device,
                                        (size_t)from_offset, (size_t)bytes);
    return arr_event_end(ctx, status);
}

// Neither driver allows the two ranges of a copy to overlap.
static ArrStatus move_within_block(ArrContext *ctx, ArrBlock *block, int64_t to_offset,
                                   int64_t from_offset, int64_t bytes) {
    if (to_offset == from_offset) return ARR_OK;
    ArrBlock *between = NULL;
    ArrStatus status = arr_alloc(ctx, &between, ARR_DEVICE, bytes, 1);
    if (status == ARR_OK) status = copy_on_device(ctx, between, 0, block, from_offset, bytes);
    if (status == ARR_OK) status = copy_on_device(ctx, block, to_offset, between, 0, bytes);
    arr_release(ctx, &between);
    return status;
}

ArrStatus arr_copy(ArrContext *ctx, ArrBlock *to, int64_t to_offset, const ArrBlock *from,
                   int64_t from_offset, int64_t bytes) {
    if (bytes == 0) return ARR_OK;
    ArrStatus status = transfer_check(ctx, to, to_offset, bytes);
    if (status == ARR_OK) status = transfer_check(ctx, from, from_offset, bytes);
    if (status != ARR_OK) return status;
    if (ON_HOST(from))
        return arr_write(ctx, to, to_offset, (char *)from->host + from_offset, bytes);
    if (to->host) return arr_read(ctx, (char *)to->host + to_offset, from, from_offset, bytes);
    if (to == from && to_offset < from_offset + bytes && from_offset < to_offset + bytes)
        return move_within_block(ctx, to, to_offset, from_offset, bytes);
    return copy_on_device(ctx, to, to_offset, from, from_offset, bytes);
}

ArrStatus arr_unshare(ArrContext *ctx, ArrBlock **variable, int64_t owners) {
    const ArrBlock *shared = *variable;
    bool is_awkward = ARR_KNOWS_DEVICES && arr_block_is_awkward(ctx, shared, true);
    if (!shared || (shared->references <= owners && !is_awkward)) return ARR_OK;
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    ArrBlock *copy = NULL;
    status = arr_alloc(ctx, &copy, shared->host ? ARR_HOST : ARR_DEVICE, shared->bytes, 1);
    if (status == ARR_OK) status = arr_copy(ctx, copy, 0, shared, 0, shared->bytes);
    if (status == ARR_OK) arr_assign(ctx, variable, copy);
    arr_release(ctx, &copy);
    return arr_leave(ctx, status);
}
