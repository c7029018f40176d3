// library.h: what the functions of a generated library's API call, each in one line. These take
// the context's lock, accept NULL anywhere, touch no output unless they succeed, and keep each
// thread's message apart. docs/library.md says what they mean to the caller.
#ifndef ARRC_RUNTIME_LIBRARY_H
#define ARRC_RUNTIME_LIBRARY_H

#include <string.h>

#include "runtime/handle.h"

enum { ARR_API_DEVICE_LOST = 4, ARR_API_MOST_MESSAGES = 32 };

// It outlives the contexts that are made from it, since they look for its thresholds to change.
typedef struct {
    ArrConfig *settings;
    ArrBuffer error, kernel_text;
    pthread_mutex_t lock; // For the rest, and for the sizes in `settings`.
    int references;
    unsigned changes;
    int64_t thresholds[]; // By size: the value last set, plus 1; else 0.
} ArrLibraryConfig;

typedef struct {
    pthread_t thread;
    char *text; // NULL if there was no memory for it.
} ArrMessage;

typedef struct {
    ArrContext *ctx;
    ArrLibraryConfig *config;
    unsigned changes_seen;
    int refusal; // The status of every call, if the context did not start or has lost its device.
    int message_count;
    ArrMessage messages[ARR_API_MOST_MESSAGES]; // The oldest first.
} ArrLibrary;

static inline bool arr_api_is_up_to_date(const ArrLibrary *library) {
    return !__atomic_load_n(&library->refusal, __ATOMIC_RELAXED) &&
           (!ARR_KNOWS_SIZES || __atomic_load_n(&library->config->changes, __ATOMIC_RELAXED) ==
                                    __atomic_load_n(&library->changes_seen, __ATOMIC_RELAXED));
}

// Whether an entry point's function may be called with nothing around it but the lock.
static inline bool arr_api_allows_direct_call(const ArrLibrary *library, const void *out) {
    return library && out && arr_api_is_up_to_date(library) && !library->ctx->profile;
}

static inline void arr_api_lock(ArrLibrary *library) {
    pthread_mutex_lock(&library->ctx->common->lock);
}

static inline void arr_api_unlock(ArrLibrary *library) {
    pthread_mutex_unlock(&library->ctx->common->lock);
}

// library_config.c
ARR_API ArrLibraryConfig *arr_api_config_new(const ArrProgram *program);
ARR_API void arr_api_config_free(ArrLibraryConfig *config);
ARR_API ArrConfig *arr_api_settings(ArrLibraryConfig *config);
ARR_API const char *arr_api_config_error(ArrLibraryConfig *config);
ARR_API int arr_api_config_set_size(ArrLibraryConfig *config, const char *name, size_t value);
ARR_API int arr_api_load_tuning(ArrLibraryConfig *config, const char *path);
ARR_API const char *arr_api_kernel_text(ArrLibraryConfig *config);
ARR_API int arr_api_count_devices(ArrLibraryConfig *config);
ARR_API void arr_api_show_devices(ArrLibraryConfig *config, bool asks);

// library_call.c. A value is an ArrHandle, and an `out` points to a scalar or to a value.
// Whatever its status, a begin is followed by an end, which gives the caller's status.
ARR_API ArrStatus arr_api_begin(ArrLibrary *library);
ARR_API int arr_api_end(ArrLibrary *library, ArrStatus status);
// An end after which `made` is the caller's if all went well, leaving the device included.
ARR_API int arr_api_end_with(ArrLibrary *library, ArrStatus status, ArrHandle *made, void *out);
ARR_API ArrStatus arr_api_need_output(ArrLibrary *library, ArrStatus status, const void *out);
ARR_API void arr_api_hand_over(ArrContext *ctx, ArrHandle *value, void *out);
ARR_API int arr_api_run(ArrLibrary *library, ArrStatus (*action)(ArrContext *));
ARR_API int arr_api_call(ArrLibrary *library, const ArrEntry *entry, void *out,
                         const void *const *parts);

// library_direct.c
ARR_API int arr_api_free(ArrLibrary *library, ArrHandle *value);
ARR_API int arr_api_sync(ArrLibrary *library);

// library.c
// Moves the context's message to this thread's place, and gives the caller's status.
ARR_API int arr_api_note_failure(ArrLibrary *library, ArrStatus status);
// Enters the context after taking in changed thresholds, or refuses.
ARR_API ArrStatus arr_api_catch_up(ArrLibrary *library);
ARR_API ArrLibrary *arr_api_context_new(ArrLibraryConfig *config);
ARR_API void arr_api_context_free(ArrLibrary *library);
ARR_API char *arr_api_take_error(ArrLibrary *library);
ARR_API const char *arr_api_warnings(ArrLibrary *library);
ARR_API const char *arr_api_device_name(ArrLibrary *library);
ARR_API int arr_api_set_size(ArrLibrary *library, const char *name, size_t value);
ARR_API char *arr_api_report(ArrLibrary *library);
ARR_API void arr_api_pause_profiling(ArrLibrary *library, bool paused);
ARR_API void arr_api_set_log(ArrLibrary *library, FILE *file);
ARR_API void *arr_api_queue(ArrLibrary *library);
ARR_API void *arr_api_module(ArrLibrary *library);

// These two stand round a direct call, once the lock is taken, and the second gives it up. A scalar
// result has no type or handle here.
static inline ArrStatus arr_api_begin_direct_call(ArrLibrary *library, const ArrType *type,
                                                  ArrHandle **result) {
    ArrContext *ctx = library->ctx;
    ctx->stack_start = (uintptr_t)__builtin_frame_address(0);
    ctx->stack_floor = 0;
    return type ? arr_handle_new(ctx, type, result) : ARR_OK;
}

static inline int arr_api_end_direct_call(ArrLibrary *library, ArrStatus status, ArrHandle *result,
                                          void *out) {
    if (status != ARR_OK) {
        arr_handle_free(library->ctx, result);
        return arr_api_end(library, status);
    }
    if (result) memcpy(out, &result, sizeof(void *));
    arr_api_unlock(library);
    return ARR_OK;
}

// library_values.c
ARR_API int arr_api_call_in_parts(ArrLibrary *library, const ArrEntry *entry, void *const *outs,
                                  const void *const *parts);
ARR_API void *arr_api_upload(ArrLibrary *library, const ArrType *type, const void *data,
                             const int64_t *shape);
ARR_API void *arr_api_wrap(ArrLibrary *library, const ArrType *type, uint64_t memory,
                           const int64_t *shape);
ARR_API int arr_api_download(ArrLibrary *library, const ArrType *type, const void *array,
                             void *data);
ARR_API uintptr_t arr_api_memory(ArrLibrary *library, const ArrType *type, const void *array);
ARR_API int arr_api_index(ArrLibrary *library, const ArrType *type, const void *array,
                          const int64_t *indices, void *out);
ARR_API int arr_api_set(ArrLibrary *library, const ArrType *type, void *array,
                        const int64_t *indices, const void *element);
ARR_API int arr_api_assemble(ArrLibrary *library, const ArrType *type, const void *elements,
                             const int64_t *shape, void *out);
ARR_API int arr_api_construct(ArrLibrary *library, const ArrType *type, int variant,
                              const void *const *parts, void *out);
ARR_API int arr_api_project(ArrLibrary *library, const ArrType *type, const void *value, int field,
                            void *out);
ARR_API int arr_api_variant(ArrLibrary *library, const ArrType *type, const void *value);
ARR_API int arr_api_destruct(ArrLibrary *library, const ArrType *type, const void *value,
                             int variant, void *const *outs);
ARR_API int arr_api_store(ArrLibrary *library, const ArrType *type, const void *value, void **bytes,
                          size_t *length);
ARR_API void *arr_api_restore(ArrLibrary *library, const ArrType *type, const void *bytes);

#endif
