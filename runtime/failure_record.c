// failure_record.c: checks that fail in kernels. The first is written to a record on the device,
// which is fetched with the next wait, and only if a kernel that can fail has been launched.
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"

enum { FAILURE_VALUES_OFFSET = 8 };

ArrStatus arr_failure_record_new(ArrContext *ctx) {
    int64_t bytes = FAILURE_VALUES_OFFSET;
    for (int i = 0; i < ctx->program->site_count; i++) {
        int64_t needed = FAILURE_VALUES_OFFSET + (int64_t)8 * ctx->program->sites[i].value_count;
        if (needed > bytes) bytes = needed;
    }
    if (bytes > ARR_STAGING_BYTES / 2)
        return arr_error(ctx, ARR_SYSTEM_ERROR, "a check reports too many values");
    ArrStatus status = arr_alloc(ctx, &ctx->failure_record, ARR_DEVICE, bytes, 1);
    if (status == ARR_OK) status = arr_zero(ctx, ctx->failure_record, 0, bytes);
    if (status != ARR_OK || !ctx->device->ops->watch_failures) return status;
    return ctx->device->ops->watch_failures(ctx->device, ctx->failure_record->device);
}

ArrStatus arr_doubt_join(ArrContext *ctx, ArrDoubt **doubt) {
    if (!ctx->may_have_failed) return ARR_OK;
    if (!ctx->doubt) {
        if (!(ctx->doubt = malloc(sizeof *ctx->doubt))) return arr_complain_of_memory(&ctx->error);
        *ctx->doubt = (ArrDoubt){.references = 1};
    }
    ctx->doubt->references++;
    arr_doubt_drop(doubt);
    *doubt = ctx->doubt;
    return ARR_OK;
}

void arr_doubt_drop(ArrDoubt **doubt) {
    if (*doubt && --(*doubt)->references == 0) free(*doubt);
    *doubt = NULL;
}

static ArrStatus failure_report_fetched(ArrContext *ctx) {
    const char *record = ctx->device->staging;
    int32_t site_plus_one;
    memcpy(&site_plus_one, record, sizeof site_plus_one);
    if (site_plus_one != 0) {
        if (ctx->doubt) ctx->doubt->failed = true;
        ArrStatus status = arr_zero(ctx, ctx->failure_record, 0, ctx->failure_record->bytes);
        if (status != ARR_OK) return status;
    }
    ctx->may_have_failed = false;
    arr_doubt_drop(&ctx->doubt);
    if (site_plus_one == 0) return ARR_OK;
    if (site_plus_one < 0 || site_plus_one > ctx->program->site_count)
        return arr_error(ctx, ARR_SYSTEM_ERROR, "a kernel wrote outside its arrays");
    return arr_fail(ctx, site_plus_one - 1, (const void *)(record + FAILURE_VALUES_OFFSET));
}

ArrStatus arr_wait(ArrContext *ctx) {
    ArrDevice *device = ctx->device;
    if (!device || (!device->is_busy && !ctx->may_have_failed)) return ARR_OK;
    ArrStatus status = ARR_OK;
    if (ctx->may_have_failed)
        status = device->ops->read(device, device->staging, ctx->failure_record->device, 0,
                                   (size_t)ctx->failure_record->bytes);
    ArrStatus waited = device->ops->wait(device);
    // A copy that stayed in the queue would later write to memory that its caller has given up.
    if (waited != ARR_OK && !device->is_lost) device->ops->wait(device);
    if ((status = arr_first_failure(status, waited)) != ARR_OK) return status;
    device->is_busy = false;
    return ctx->may_have_failed ? failure_report_fetched(ctx) : ARR_OK;
}
