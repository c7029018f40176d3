// profile.c: device time by kernel and by kind of copy, and peak memory. Timers are read in
// batches, since reading one waits for the device.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/context.h"

enum { PROFILE_BATCH = 1024 };

typedef struct {
    int64_t count;
    double microseconds;
} ArrEventTotal;

struct ArrProfile {
    bool paused, timing;
    int pending_count;
    struct {
        int event;
        ArrTimer timer;
    } pending[PROFILE_BATCH];
    ArrEventTotal totals[];
};

static int profile_event_count(const ArrContext *ctx) {
    return ARR_EVENT_FIRST_KERNEL + ctx->program->kernel_count;
}

static const char *profile_event_name(const ArrContext *ctx, int event) {
    switch (event) {
    case ARR_EVENT_WRITE: return "copy to device";
    case ARR_EVENT_READ: return "copy to host";
    case ARR_EVENT_COPY: return "copy on device";
    case ARR_EVENT_ZERO: return "zero fill";
    default: return ctx->program->kernels[event - ARR_EVENT_FIRST_KERNEL].name;
    }
}

ArrStatus arr_profile_new(ArrContext *ctx) {
    ctx->profile =
        calloc(1, sizeof(ArrProfile) + (size_t)profile_event_count(ctx) * sizeof(ArrEventTotal));
    return ctx->profile ? ARR_OK : arr_complain_of_memory(&ctx->error);
}

static ArrStatus profile_read_timers(ArrContext *ctx) {
    ArrProfile *profile = ctx->profile;
    if (!profile) return ARR_OK;
    ArrStatus status = ARR_OK;
    for (int i = 0; i < profile->pending_count; i++) {
        double microseconds = 0;
        status = arr_first_failure(
            status,
            ctx->device->ops->read_timer(ctx->device, &profile->pending[i].timer, &microseconds));
        profile->totals[profile->pending[i].event].count++;
        profile->totals[profile->pending[i].event].microseconds += microseconds;
    }
    profile->pending_count = 0;
    return status;
}

void arr_profile_free(ArrContext *ctx) {
    profile_read_timers(ctx);
    free(ctx->profile);
    ctx->profile = NULL;
}

void arr_pause_profiling(ArrContext *ctx, bool paused) {
    if (ctx->profile) ctx->profile->paused = paused;
}

ArrStatus arr_event_begin(ArrContext *ctx, int event) {
    ctx->device->is_busy = true;
    ArrProfile *profile = ctx->profile;
    if (!profile || profile->paused) return ARR_OK;
    ArrStatus status = profile->pending_count == PROFILE_BATCH ? profile_read_timers(ctx) : ARR_OK;
    if (status != ARR_OK) return status;
    int slot = profile->pending_count++;
    profile->pending[slot].event = event;
    profile->pending[slot].timer = (ArrTimer){0};
    profile->timing = true;
    return ctx->device->ops->start_timer(ctx->device, &profile->pending[slot].timer);
}

ArrStatus arr_event_end(ArrContext *ctx, ArrStatus status) {
    ArrProfile *profile = ctx->profile;
    if (!profile || !profile->timing) return status;
    profile->timing = false;
    ArrTimer *timer = &profile->pending[profile->pending_count - 1].timer;
    return arr_first_failure(status, ctx->device->ops->stop_timer(ctx->device, timer));
}

static ArrStatus profile_bring_up_to_date(ArrContext *ctx) {
    ArrStatus status = arr_enter(ctx);
    return status == ARR_OK ? arr_leave(ctx, profile_read_timers(ctx)) : status;
}

char *arr_report(ArrContext *ctx) {
    if (profile_bring_up_to_date(ctx) != ARR_OK) return NULL;
    ArrBuffer json = {0};
    arr_buffer_format(&json, "{\"memory\": {\"host\": %zu, \"device\": %zu}, \"events\": [",
                      ctx->pools[ARR_HOST].peak_bytes, ctx->pools[ARR_DEVICE].peak_bytes);
    const char *separator = "";
    for (int i = 0; ctx->profile && i < profile_event_count(ctx); i++) {
        const ArrEventTotal *total = &ctx->profile->totals[i];
        if (total->count == 0) continue;
        arr_buffer_format(&json, "%s{\"name\": ", separator);
        arr_buffer_json_string(&json, profile_event_name(ctx, i));
        // A whole number, since the host program's locale may write a fraction with a comma.
        arr_buffer_format(&json, ", \"count\": %" PRId64 ", \"duration\": %.0f}", total->count,
                          total->microseconds);
        separator = ", ";
    }
    arr_buffer_put(&json, "]}");
    if (!json.exhausted) return json.at;
    arr_buffer_free(&json);
    arr_complain_of_memory(&ctx->error);
    return NULL;
}

ArrStatus arr_profile_print(ArrContext *ctx, FILE *out) {
    ArrStatus status = profile_bring_up_to_date(ctx);
    if (status != ARR_OK || !ctx->profile) return status;
    if (ctx->device)
        fprintf(out, "%8s %12s %12s  %s\n", "count", "mean us", "total us", "operation");
    for (int i = 0; i < profile_event_count(ctx); i++) {
        const ArrEventTotal *total = &ctx->profile->totals[i];
        if (total->count > 0)
            fprintf(out, "%8" PRId64 " %12.1f %12.1f  %s\n", total->count,
                    total->microseconds / (double)total->count, total->microseconds,
                    profile_event_name(ctx, i));
    }
    fprintf(out, "peak memory: %zu bytes on the host, %zu on the device\n",
            ctx->pools[ARR_HOST].peak_bytes, ctx->pools[ARR_DEVICE].peak_bytes);
    return ARR_OK;
}
