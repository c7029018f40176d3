// warm_calls.c: times the entry points of trivial.arr through Futhark's C API, whichever compiler
// made the library. It prints the least nanoseconds for a call of each, over several rounds.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "trivial.h"

enum { ROUNDS = 9, ELEMENTS = 16 };
static const double round_seconds = 0.01;

typedef int Call(struct futhark_context *, struct futhark_f32_1d *);

static int add(struct futhark_context *ctx, struct futhark_f32_1d *xs) {
    (void)xs;
    int32_t sum = 0;
    return futhark_entry_add(ctx, &sum, 1, 2) || sum != 3;
}

static int size(struct futhark_context *ctx, struct futhark_f32_1d *xs) {
    int64_t length = 0;
    return futhark_entry_size(ctx, &length, xs) || length != ELEMENTS;
}

static int increment(struct futhark_context *ctx, struct futhark_f32_1d *xs) {
    struct futhark_f32_1d *ys = NULL;
    return futhark_entry_increment(ctx, &ys, xs) || futhark_context_sync(ctx) ||
           futhark_free_f32_1d(ctx, ys);
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Negative if a call fails.
static double seconds_for(long count, Call *call, struct futhark_context *ctx,
                          struct futhark_f32_1d *xs) {
    double start = now();
    for (long i = 0; i < count; i++)
        if (call(ctx, xs)) return -1;
    return now() - start;
}

static bool measure(const char *name, Call *call, struct futhark_context *ctx,
                    struct futhark_f32_1d *xs) {
    long count = 1;
    double least = seconds_for(count, call, ctx, xs);
    for (double taken = 0; least >= 0 && taken >= 0 && taken < round_seconds;)
        least = taken = seconds_for(count *= 2, call, ctx, xs);
    for (int round = 0; round < ROUNDS && least >= 0; round++) {
        double taken = seconds_for(count, call, ctx, xs);
        if (taken < least) least = taken;
    }
    if (least >= 0) printf("%s %.1f\n", name, least * 1e9 / (double)count);
    return least >= 0;
}

int main(void) {
    struct futhark_context_config *config = futhark_context_config_new();
    struct futhark_context *ctx = futhark_context_new(config);
    char *error = futhark_context_get_error(ctx);
    bool succeeded = false;
    if (!error) {
        struct futhark_f32_1d *xs = futhark_new_f32_1d(ctx, (float[ELEMENTS]){0}, ELEMENTS);
        succeeded = xs && futhark_context_sync(ctx) == 0 && measure("add", add, ctx, xs) &&
                    measure("size", size, ctx, xs) && measure("increment", increment, ctx, xs);
        if (xs) futhark_free_f32_1d(ctx, xs);
        error = futhark_context_get_error(ctx);
    }
    if (error) fprintf(stderr, "%s\n", error);
    free(error);
    futhark_context_free(ctx);
    futhark_context_config_free(config);
    return !succeeded;
}
