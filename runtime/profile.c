// profile.c: records device time by kernel and by kind of copy. Timers are read in batches, since
// reading one waits for the device.
#include "runtime/profile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/clock.h"

ArrKernel arr_event_about(const ArrContext *ctx, int event) {
    static const char *const copies[] = {[ARR_EVENT_WRITE] = "copy to device",
                                         [ARR_EVENT_READ] = "copy to host",
                                         [ARR_EVENT_COPY] = "copy on device",
                                         [ARR_EVENT_ZERO] = "zero fill"};
    ArrKernel about = event < ARR_EVENT_FIRST_KERNEL
                          ? (ArrKernel){.name = copies[event]}
                          : ctx->program->kernels[event - ARR_EVENT_FIRST_KERNEL];
    if (!about.label) about.label = about.name;
    if (!about.family) about.family = about.name;
    if (!about.where) about.where = "";
    return about;
}

ArrStatus arr_profile_new(ArrContext *ctx, bool keeps_timeline) {
    ctx->profile =
        calloc(1, sizeof(ArrProfile) + (size_t)arr_event_count(ctx) * sizeof(ArrEventTotal));
    if (!ctx->profile) return arr_complain_of_memory(&ctx->error);
    ctx->profile->keeps_timeline = keeps_timeline;
    return ARR_OK;
}

static void profile_keep(ArrProfile *profile, const ArrMoment *moment) {
    if (!profile->keeps_timeline) return;
    size_t before = profile->timeline.len;
    if (before < ARR_LONGEST_TIMELINE * sizeof *moment)
        arr_buffer_append(&profile->timeline, moment, sizeof *moment);
    profile->moments_lost += profile->timeline.len == before;
}

static ArrStatus profile_read_timers(ArrContext *ctx) {
    ArrProfile *profile = ctx->profile;
    if (!profile) return ARR_OK;
    ArrStatus status = ARR_OK;
    for (int i = 0; i < profile->pending_count; i++) {
        ArrMoment *moment = &profile->pending[i].moment;
        ArrTimer *timer = &profile->pending[i].timer;
        status = arr_first_failure(
            status, ctx->device->ops->read_timer(ctx->device, timer, &moment->microseconds));
        moment->started = timer->started;
        profile->totals[moment->event].count++;
        profile->totals[moment->event].microseconds += moment->microseconds;
        profile_keep(profile, moment);
    }
    profile->pending_count = 0;
    return status;
}

void arr_profile_free(ArrContext *ctx) {
    profile_read_timers(ctx);
    if (ctx->profile) arr_buffer_free(&ctx->profile->timeline);
    free(ctx->profile);
    ctx->profile = NULL;
}

void arr_pause_profiling(ArrContext *ctx, bool paused) {
    if (ctx->profile) ctx->profile->paused = paused;
}

static size_t profile_live_bytes(const ArrContext *ctx) {
    return ctx->pools[ctx->device ? ARR_DEVICE : ARR_HOST].live_bytes;
}

void arr_profile_call(ArrContext *ctx, const ArrEntry *entry, int64_t start) {
    if (ctx->profile->paused) return;
    profile_keep(ctx->profile, &(ArrMoment){.entry = entry,
                                            .asked = start,
                                            .microseconds = (double)(arr_clock() - start),
                                            .live_bytes = profile_live_bytes(ctx)});
}

ArrStatus arr_event_begin(ArrContext *ctx, int event) {
    ctx->device->is_busy = true;
    ArrProfile *profile = ctx->profile;
    if (!profile || profile->paused) return ARR_OK;
    ArrStatus status =
        profile->pending_count == ARR_PROFILE_BATCH ? profile_read_timers(ctx) : ARR_OK;
    if (status != ARR_OK) return status;
    int slot = profile->pending_count++;
    profile->pending[slot].moment =
        (ArrMoment){.event = event, .asked = arr_clock(), .live_bytes = profile_live_bytes(ctx)};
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

ArrStatus arr_profile_update(ArrContext *ctx) {
    ArrStatus status = arr_enter(ctx);
    return status == ARR_OK ? arr_leave(ctx, profile_read_timers(ctx)) : status;
}

void arr_profile_members(const ArrContext *ctx, ArrBuffer *json) {
    arr_buffer_format(json, "\"memory\": {\"host\": %zu, \"device\": %zu}, \"events\": [",
                      ctx->pools[ARR_HOST].peak_bytes, ctx->pools[ARR_DEVICE].peak_bytes);
    const char *separator = "";
    for (int i = 0; ARR_KNOWS_DEVICES && ctx->profile && i < arr_event_count(ctx); i++) {
        const ArrEventTotal *total = &ctx->profile->totals[i];
        if (total->count == 0) continue;
        ArrKernel about = arr_event_about(ctx, i);
        arr_buffer_format(json, "%s{\"name\": ", separator);
        arr_buffer_json_string(json, about.name);
        // A whole number, since the host program's locale may write a fraction with a comma.
        arr_buffer_format(json,
                          ", \"count\": %" PRId64 ", \"duration\": %.0f, \"label\": ", total->count,
                          total->microseconds);
        arr_buffer_json_string(json, about.label);
        arr_buffer_put(json, ", \"where\": ");
        arr_buffer_json_string(json, about.where);
        arr_buffer_put(json, "}");
        separator = ", ";
    }
    arr_buffer_put(json, "], \"device\": ");
    arr_buffer_json_string(json, ctx->device_title);
}

char *arr_report(ArrContext *ctx) {
    if (ARR_KNOWS_DEVICES && arr_profile_update(ctx) != ARR_OK) return NULL;
    ArrBuffer json = {0};
    arr_buffer_put(&json, "{");
    arr_profile_members(ctx, &json);
    arr_buffer_put(&json, "}");
    if (!json.exhausted) return json.at;
    arr_buffer_free(&json);
    arr_complain_of_memory(&ctx->error);
    return NULL;
}
