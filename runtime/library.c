// library.c: a library's context, and its messages.
#include "runtime/library.h"

#include <stdlib.h>
#include <string.h>

static char *library_remove_message(ArrLibrary *library, int index) {
    char *text = library->messages[index].text;
    memmove(&library->messages[index], &library->messages[index + 1],
            (size_t)(--library->message_count - index) * sizeof(ArrMessage));
    return text;
}

static int library_find_own_message(const ArrLibrary *library) {
    for (int i = 0; i < library->message_count; i++)
        if (pthread_equal(library->messages[i].thread, pthread_self())) return i;
    return -1;
}

int arr_api_note_failure(ArrLibrary *library, ArrStatus status) {
    int own = library_find_own_message(library);
    if (own >= 0 || library->message_count == ARR_API_MOST_MESSAGES)
        free(library_remove_message(library, own >= 0 ? own : 0));
    library->messages[library->message_count++] =
        (ArrMessage){pthread_self(), arr_take_error(library->ctx)};
    arr_buffer_clear(&library->ctx->error);
    const ArrDevice *device = library->ctx->device;
    if (device && device->is_lost)
        __atomic_store_n(&library->refusal, ARR_API_DEVICE_LOST, __ATOMIC_RELAXED);
    return library->refusal ? library->refusal : (int)status;
}

ArrStatus arr_api_catch_up(ArrLibrary *library) {
    if (library->refusal)
        return arr_error(library->ctx, ARR_SYSTEM_ERROR,
                         library->refusal == ARR_API_DEVICE_LOST
                             ? "an earlier CUDA error is permanent: the process must restart to "
                               "use the device again"
                             : "the context failed to start, and can only be freed");
    ArrLibraryConfig *config = library->config;
    ArrStatus status = ARR_OK;
    pthread_mutex_lock(&config->lock);
    __atomic_store_n(&library->changes_seen, config->changes, __ATOMIC_RELAXED);
    for (int i = 0; ARR_KNOWS_SIZES && status == ARR_OK && i < library->ctx->program->size_count;
         i++)
        if (config->thresholds[i] > 0 && !library->ctx->program->sizes[i].macro)
            status = arr_context_set_size(library->ctx, i, config->thresholds[i] - 1);
    pthread_mutex_unlock(&config->lock);
    return status == ARR_OK ? arr_enter(library->ctx) : status;
}

ArrLibrary *arr_api_context_new(ArrLibraryConfig *config) {
    ArrLibrary *library = config ? calloc(1, sizeof *library) : NULL;
    if (!library) return NULL;
    pthread_mutex_lock(&config->lock);
    ArrStatus status = arr_context_new(config->settings, &library->ctx);
    config->references += library->ctx != NULL;
    library->changes_seen = config->changes;
    pthread_mutex_unlock(&config->lock);
    if (!library->ctx) {
        free(library);
        return NULL;
    }
    library->config = config;
    if (status != ARR_OK) library->refusal = arr_api_note_failure(library, status);
    return library;
}

void arr_api_context_free(ArrLibrary *library) {
    if (!library) return;
    arr_context_free(library->ctx);
    arr_api_config_free(library->config);
    while (library->message_count > 0) free(library_remove_message(library, 0));
    free(library);
}

// A thread with no message of its own gets another's: a caller may move between threads.
char *arr_api_take_error(ArrLibrary *library) {
    if (!library) return strdup("there is no context: NULL was given, or host memory ran out");
    arr_lock(library->ctx);
    int own = library_find_own_message(library);
    int index = own >= 0 ? own : library->message_count - 1;
    char *text = index >= 0 ? library_remove_message(library, index) : NULL;
    arr_unlock(library->ctx);
    return text || index < 0 ? text : strdup("out of host memory");
}

const char *arr_api_warnings(ArrLibrary *library) {
    return library ? arr_buffer_string(&library->ctx->warnings) : "";
}

const char *arr_api_device_name(ArrLibrary *library) {
    if (!library || library->refusal) return "";
    return library->ctx->device ? library->ctx->device->info.name : "host";
}

int arr_api_set_size(ArrLibrary *library, const char *name, size_t value) {
    ArrStatus status = arr_api_begin(library);
    if (status != ARR_OK) return arr_api_end(library, status);
    ArrContext *ctx = library->ctx;
    int index = name ? arr_size_index(ctx->program, name) : -1;
    status = index < 0
                 ? arr_error(ctx, ARR_SYSTEM_ERROR, "there is no size \"%s\"", name ? name : "")
                 : arr_context_set_size(ctx, index, value < INT64_MAX ? (int64_t)value : INT64_MAX);
    return arr_api_end(library, status);
}

char *arr_api_report(ArrLibrary *library) {
    ArrStatus status = arr_api_begin(library);
    char *report = status == ARR_OK ? arr_report(library->ctx) : NULL;
    if (arr_api_end(library, report ? ARR_OK : ARR_SYSTEM_ERROR) == 0) return report;
    free(report);
    return NULL;
}

void arr_api_pause_profiling(ArrLibrary *library, bool paused) {
    if (!library) return;
    arr_lock(library->ctx);
    arr_pause_profiling(library->ctx, paused);
    arr_unlock(library->ctx);
}

void arr_api_set_log(ArrLibrary *library, FILE *file) {
    if (!library) return;
    ArrContext *ctx = library->ctx;
    arr_lock(ctx);
    ctx->log = file ? file : stderr;
    ctx->hides_traces = !file && !ctx->logging;
    arr_unlock(ctx);
}

void *arr_api_queue(ArrLibrary *library) {
    if (!library) return NULL;
    arr_lock(library->ctx);
    library->ctx->queue_is_known = library->ctx->device != NULL;
    arr_unlock(library->ctx);
    return arr_queue(library->ctx);
}

void *arr_api_module(ArrLibrary *library) {
    return library && library->ctx->kernels ? library->ctx->kernels->module : NULL;
}
