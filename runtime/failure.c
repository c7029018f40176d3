// failure.c: failed checks. The host reports its own at once. A kernel writes the first to a record
// on the device, which is fetched with the next wait, and only if such a kernel has been launched.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"

enum { FAILURE_VALUES_OFFSET = 8 };

static void failure_add_places(ArrBuffer *message, const char *where, const char *first_label) {
    for (const char *label = first_label; *where; label = "called from") {
        size_t length = strcspn(where, "\n");
        arr_buffer_format(message, "\n  %s %.*s", label, (int)length, where);
        where += length + (where[length] == '\n');
    }
}

ArrStatus arr_fail(ArrContext *ctx, int site_number, const int64_t *values) {
    ArrStatus earlier = arr_check_failure(ctx);
    if (earlier != ARR_OK) return earlier;
    const ArrFailureSite *site = &ctx->program->sites[site_number];
    arr_buffer_clear(&ctx->error);
    int used = 0;
    for (const char *c = site->format; *c; c++) {
        bool is_value = c[0] == '%' && (c[1] == 'd' || c[1] == 'u') && used < site->value_count;
        if (is_value && c[1] == 'd')
            arr_buffer_format(&ctx->error, "%" PRId64, values[used++]);
        else if (is_value)
            arr_buffer_format(&ctx->error, "%" PRIu64, (uint64_t)values[used++]);
        else
            arr_buffer_append(&ctx->error, c, 1);
        if (is_value || (c[0] == '%' && c[1] == '%')) c++;
    }
    failure_add_places(&ctx->error, site->where, "at");
    return ARR_PROGRAM_ERROR;
}

void arr_fail_called_from(ArrContext *ctx, const char *where) {
    // Deep recursion would bury the message under its own callers.
    if (ctx->error.len < 4096) failure_add_places(&ctx->error, where, "called from");
}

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
    if (!ARR_KNOWS_DEVICES || !ctx->may_have_failed) return ARR_OK;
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

ArrStatus arr_check_failure(ArrContext *ctx) {
    return ARR_KNOWS_DEVICES && ctx->may_have_failed ? arr_wait(ctx) : ARR_OK;
}
