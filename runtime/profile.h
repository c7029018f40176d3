// profile.h: what a context that profiles has recorded, for the code that shows it.
#ifndef ARRC_RUNTIME_PROFILE_H
#define ARRC_RUNTIME_PROFILE_H

#include "runtime/context.h"

enum { ARR_PROFILE_BATCH = 1024, ARR_LONGEST_TIMELINE = 500000 };

typedef struct {
    int64_t count;
    double microseconds;
} ArrEventTotal;

// A queued operation, or a call on the host. Times are in microseconds.
typedef struct {
    const ArrEntry *entry; // NULL for an operation.
    int event;
    int64_t asked;  // On arr_clock.
    double started; // On the device's clock.
    double microseconds;
    size_t live_bytes;
} ArrMoment;

struct ArrProfile {
    bool paused, timing, keeps_timeline;
    ArrBuffer timeline; // ArrMoments.
    int64_t moments_lost;
    int pending_count;
    struct {
        ArrMoment moment;
        ArrTimer timer;
    } pending[ARR_PROFILE_BATCH];
    ArrEventTotal totals[]; // By event.
};

static inline int arr_event_count(const ArrContext *ctx) {
    return ARR_EVENT_FIRST_KERNEL + ctx->program->kernel_count;
}
// A kernel's row, or one like it for a kind of copy.
ARR_API ArrKernel arr_event_about(const ArrContext *ctx, int event);
// Waits for the operations that are still being timed.
ARR_API ArrStatus arr_profile_update(ArrContext *ctx);
// The members of arr_report's object.
ARR_API void arr_profile_members(const ArrContext *ctx, ArrBuffer *json);

// profile_output.c, which only executables have.
ArrStatus arr_profile_print(ArrContext *ctx, FILE *out);
// The report with the timeline, in Chrome's trace event format. Errors are left in the stream.
ArrStatus arr_profile_write_trace(ArrContext *ctx, FILE *out);

#endif
