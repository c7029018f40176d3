// profile_output.c: a profile as a table for people, and as a trace for Chrome and Perfetto.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/profile.h"

typedef struct {
    ArrEventTotal total;
    int event;
} Row;

static int longest_first(const void *a, const void *b) {
    const Row *x = a, *y = b;
    if (x->total.microseconds == y->total.microseconds) return x->event - y->event;
    return x->total.microseconds < y->total.microseconds ? 1 : -1;
}

static void print_rows(const ArrContext *ctx, const Row *rows, size_t count, FILE *out) {
    double whole = 0;
    for (size_t i = 0; i < count; i++) whole += rows[i].total.microseconds;
    fprintf(out, "%8s %12s %12s %6s  %s\n", "count", "mean us", "total us", "share", "operation");
    for (size_t i = 0; i < count; i++) {
        ArrEventTotal total = rows[i].total;
        ArrKernel about = arr_event_about(ctx, rows[i].event);
        fprintf(out, "%8" PRId64 " %12.1f %12.1f %5.1f%%  %s%s%s\n", total.count,
                total.microseconds / (double)total.count, total.microseconds,
                whole > 0 ? 100 * total.microseconds / whole : 0, about.label,
                *about.where ? " at " : "", about.where);
    }
}

ArrStatus arr_profile_print(ArrContext *ctx, FILE *out) {
    ArrStatus status = arr_profile_update(ctx);
    if (status != ARR_OK || !ctx->profile) return status;
    Row *rows = calloc((size_t)arr_event_count(ctx), sizeof *rows);
    if (!rows) return arr_complain_of_memory(&ctx->error);
    size_t count = 0;
    for (int i = 0; i < arr_event_count(ctx); i++)
        if (ctx->profile->totals[i].count > 0) rows[count++] = (Row){ctx->profile->totals[i], i};
    qsort(rows, count, sizeof *rows, longest_first);
    if (ctx->device) print_rows(ctx, rows, count, out);
    free(rows);
    fprintf(out, "peak memory: %zu bytes on the host, %zu on the device\n",
            ctx->pools[ARR_HOST].peak_bytes, ctx->pools[ARR_DEVICE].peak_bytes);
    if (!ctx->profile->keeps_timeline) fputs("--trace=FILE writes a Chrome trace\n", out);
    return ARR_OK;
}

enum { HOST_TRACK = 1, DEVICE_TRACK };

typedef struct {
    int64_t origin;
    double device_to_host;
} Clocks;

// The device's clock is set as early as it can be without an operation starting before it is asked
// for.
static Clocks align_clocks(const ArrMoment *moments, size_t count) {
    Clocks clocks = {.origin = INT64_MAX};
    bool is_set = false;
    for (size_t i = 0; i < count; i++) {
        if (moments[i].asked < clocks.origin) clocks.origin = moments[i].asked;
        double lead = (double)moments[i].asked - moments[i].started;
        if (moments[i].entry || (is_set && lead <= clocks.device_to_host)) continue;
        clocks.device_to_host = lead;
        is_set = true;
    }
    return clocks;
}

static void put_track(ArrBuffer *json, int track, const char *name) {
    arr_buffer_format(json,
                      "\n{\"name\": \"thread_name\", \"ph\": \"M\", \"pid\": 1, \"tid\": %d, "
                      "\"ts\": 0, \"args\": {\"name\": ",
                      track);
    arr_buffer_json_string(json, name);
    arr_buffer_put(json, "}}");
}

static void put_moment(const ArrContext *ctx, const ArrMoment *moment, Clocks clocks,
                       ArrBuffer *json) {
    const ArrEntry *entry = moment->entry;
    ArrKernel about = entry ? (ArrKernel){.label = entry->name, .where = ""}
                            : arr_event_about(ctx, moment->event);
    double asked = (double)(moment->asked - clocks.origin);
    double start = entry ? asked : moment->started + clocks.device_to_host - (double)clocks.origin;
    arr_buffer_put(json, ",\n{\"name\": ");
    arr_buffer_json_string(json, about.label);
    arr_buffer_format(json,
                      ", \"cat\": \"%s\", \"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"ts\": %.3f, "
                      "\"dur\": %.3f, \"args\": {\"where\": ",
                      entry                                    ? "call"
                      : moment->event < ARR_EVENT_FIRST_KERNEL ? "copy"
                                                               : "kernel",
                      entry ? HOST_TRACK : DEVICE_TRACK, start > 0 ? start : 0,
                      moment->microseconds);
    arr_buffer_json_string(json, about.where);
    arr_buffer_format(json,
                      "}},\n{\"name\": \"memory\", \"ph\": \"C\", \"pid\": 1, \"tid\": %d, "
                      "\"ts\": %.3f, \"args\": {\"bytes\": %zu}}",
                      HOST_TRACK, entry ? asked + moment->microseconds : asked, moment->live_bytes);
}

ArrStatus arr_profile_write_trace(ArrContext *ctx, FILE *out) {
    ArrStatus status = arr_profile_update(ctx);
    if (status != ARR_OK) return status;
    const ArrMoment *moments = (const void *)ctx->profile->timeline.at;
    size_t count = ctx->profile->timeline.len / sizeof *moments;
    Clocks clocks = align_clocks(moments, count);
    ArrBuffer json = {0};
    arr_buffer_put(&json, "{");
    arr_profile_members(ctx, &json);
    arr_buffer_format(&json, ",\n\"omitted\": %" PRId64 ", \"traceEvents\": [",
                      ctx->profile->moments_lost);
    put_track(&json, HOST_TRACK, "host");
    arr_buffer_put(&json, ",");
    put_track(&json, DEVICE_TRACK, ctx->device_title);
    for (size_t i = 0; i < count && !json.exhausted; i++) {
        fputs(arr_buffer_string(&json), out);
        arr_buffer_clear(&json);
        put_moment(ctx, &moments[i], clocks, &json);
    }
    fprintf(out, "%s\n]}\n", arr_buffer_string(&json));
    if (json.exhausted) status = arr_complain_of_memory(&ctx->error);
    arr_buffer_free(&json);
    return status;
}
