// library.h: what the functions of a generated library's API call, each in one line. These take
// the context's lock, accept NULL anywhere, touch no output unless they succeed, and keep each
// thread's message apart. docs/library.md says what they mean to the caller.
#ifndef ARRC_RUNTIME_LIBRARY_H
#define ARRC_RUNTIME_LIBRARY_H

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

// library.c
// Whatever its status, a begin is followed by an end, which gives the caller's status.
ARR_API ArrStatus arr_api_begin(ArrLibrary *library);
ARR_API int arr_api_end(ArrLibrary *library, ArrStatus status);
ARR_API ArrLibrary *arr_api_context_new(ArrLibraryConfig *config);
ARR_API void arr_api_context_free(ArrLibrary *library);
ARR_API char *arr_api_take_error(ArrLibrary *library);
ARR_API const char *arr_api_warnings(ArrLibrary *library);
ARR_API const char *arr_api_device_name(ArrLibrary *library);
ARR_API int arr_api_run(ArrLibrary *library, ArrStatus (*action)(ArrContext *));
ARR_API int arr_api_set_size(ArrLibrary *library, const char *name, size_t value);
ARR_API char *arr_api_report(ArrLibrary *library);
ARR_API void arr_api_pause_profiling(ArrLibrary *library, bool paused);
ARR_API void arr_api_set_log(ArrLibrary *library, FILE *file);
ARR_API void *arr_api_queue(ArrLibrary *library);
ARR_API void *arr_api_module(ArrLibrary *library);

// library_values.c. A value is an ArrHandle, and an `out` points to a scalar or to a value.
ARR_API int arr_api_call(ArrLibrary *library, const ArrEntry *entry, void *out,
                         const void *const *parts);
ARR_API int arr_api_call_in_parts(ArrLibrary *library, const ArrEntry *entry, void *const *outs,
                                  const void *const *parts);
ARR_API int arr_api_free(ArrLibrary *library, ArrHandle *value);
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
