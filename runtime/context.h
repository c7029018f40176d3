// context.h: the insides of a configuration and a context, shared by the runtime's own files.
#ifndef ARRC_RUNTIME_CONTEXT_H
#define ARRC_RUNTIME_CONTEXT_H

#include <stdio.h>

#include "runtime/device.h"

struct ArrConfig {
    const ArrProgram *program;
    ArrBuffer device, platform, cache_directory;
    ArrBuffer build_options; // Each is ended by a newline.
    bool profiling, logging, debugging, async_errors;
    int64_t sizes[]; // 0 for the default.
};

enum { ARR_POOL_CLASSES = 8 * 64, ARR_LIMIT_COUNT = ARR_CPU_SCHEDULE + 1 };

typedef struct {
    ArrBlock *idle[ARR_POOL_CLASSES];
    size_t idle_bytes, live_bytes, peak_bytes;
} ArrPool;

// Operations that are timed beside kernels, whose numbers follow these.
enum { ARR_EVENT_WRITE, ARR_EVENT_READ, ARR_EVENT_COPY, ARR_EVENT_ZERO, ARR_EVENT_FIRST_KERNEL };

typedef struct ArrProfile ArrProfile;

struct ArrContext {
    const ArrProgram *program;
    const ArrEntry *running; // Set during arr_call.
    ArrDevice *device;       // NULL with ARR_BACKEND_C.
    ArrBuffer error;
    bool logging, debugging, async_errors;
    int entered;  // How many arr_enters are open.
    bool is_busy; // Work has been queued since the last wait.

    int64_t limits[ARR_LIMIT_COUNT];
    int64_t *sizes;
    ArrPool pools[2]; // By ArrSpace.
    ArrDeviceKernel *kernels;
    ArrArgument *arguments; // Room for any one launch's.
    ArrBlock *failure_record;
    bool may_have_failed;
    ArrProfile *profile; // NULL unless profiling.
    void *globals;
    bool init_started;
};

// context.c
ARR_API ArrStatus arr_context_new_on(const ArrConfig *config, ArrDeviceOpener *open,
                                     ArrContext **ctx);
// As arr_context_free, but it reports what closing the device finds, such as the simulator's leaks.
ARR_API ArrStatus arr_context_close(ArrContext *ctx, ArrBuffer *message);
ARR_API int arr_leaf_count(const ArrPort *ports, int port_count);
ARR_API void arr_log(ArrContext *ctx, const char *format, ...) ARR_PRINTF_LIKE(2);

// sizes.c
ARR_API int arr_size_index(const ArrProgram *program, const char *name); // -1 if unknown.
ARR_API const char *arr_size_class_name(ArrSizeClass size_class);
ARR_API ArrStatus arr_sizes_settle(ArrContext *ctx, const ArrConfig *config);
// What the size becomes on this device if `wanted`, or with 0 its default, is asked for.
ARR_API int64_t arr_size_fitted(const ArrContext *ctx, const ArrSize *size, int64_t wanted);
ARR_API void arr_sizes_as_options(const ArrContext *ctx, ArrBuffer *options);

// pool.c
ARR_API ArrStatus arr_pool_drain(ArrContext *ctx, ArrSpace space);

// launch.c
ARR_API ArrStatus arr_kernels_build(ArrContext *ctx, const ArrConfig *config);
ARR_API ArrStatus arr_kernels_release(ArrContext *ctx);

// failure.c
ARR_API ArrStatus arr_failure_record_new(ArrContext *ctx);
// The only place that waits. It brings the failure record along, at the start of the staging area.
ARR_API ArrStatus arr_wait(ArrContext *ctx);

// profile.c
ARR_API ArrStatus arr_profile_new(ArrContext *ctx);
ARR_API void arr_profile_free(ArrContext *ctx);
// Every queued operation stands between these two; the second takes and returns its status.
ARR_API ArrStatus arr_event_begin(ArrContext *ctx, int event);
ARR_API ArrStatus arr_event_end(ArrContext *ctx, ArrStatus status);
ARR_API ArrStatus arr_profile_print(ArrContext *ctx, FILE *out);

#endif
