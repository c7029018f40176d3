// library_config.c: a library's configuration.
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_device.h"
#include "runtime/library.h"
#include "runtime/opencl_device.h"
#include "runtime/tuning.h"

ArrLibraryConfig *arr_api_config_new(const ArrProgram *program) {
    ArrLibraryConfig *config =
        calloc(1, sizeof *config + (size_t)program->size_count * sizeof(int64_t));
    if (!config || !(config->settings = arr_config_new(program))) {
        free(config);
        return NULL;
    }
    config->settings->hides_traces = true;
    config->references = 1;
    pthread_mutex_init(&config->lock, NULL);
    return config;
}

void arr_api_config_free(ArrLibraryConfig *config) {
    if (!config) return;
    pthread_mutex_lock(&config->lock);
    bool is_last = --config->references == 0;
    pthread_mutex_unlock(&config->lock);
    if (!is_last) return;
    pthread_mutex_destroy(&config->lock);
    arr_config_free(config->settings);
    arr_buffer_free(&config->error);
    arr_buffer_free(&config->kernel_text);
    free(config);
}

ArrConfig *arr_api_settings(ArrLibraryConfig *config) { return config ? config->settings : NULL; }

const char *arr_api_config_error(ArrLibraryConfig *config) {
    if (!config || config->error.exhausted) return "out of host memory";
    return config->error.len > 0 ? config->error.at : NULL;
}

int arr_api_config_set_size(ArrLibraryConfig *config, const char *name, size_t value) {
    if (!ARR_KNOWS_SIZES || !config || !name) return ARR_SYSTEM_ERROR;
    const ArrProgram *program = config->settings->program;
    int64_t wanted = value < INT64_MAX ? (int64_t)value : INT64_MAX - 1;
    pthread_mutex_lock(&config->lock);
    arr_buffer_clear(&config->error);
    bool is_set = arr_config_set_size(config->settings, name, wanted);
    int index = arr_size_index(program, name);
    if (is_set && index >= 0 && program->sizes[index].size_class == ARR_CLASS_THRESHOLD) {
        config->thresholds[index] = wanted + 1;
        __atomic_add_fetch(&config->changes, 1, __ATOMIC_RELAXED);
    }
    if (!is_set) arr_buffer_format(&config->error, "the size \"%s\" cannot be set", name);
    pthread_mutex_unlock(&config->lock);
    return is_set ? ARR_OK : ARR_SYSTEM_ERROR;
}

int arr_api_load_tuning(ArrLibraryConfig *config, const char *path) {
    if (!config) return ARR_OUT_OF_MEMORY;
    arr_buffer_clear(&config->error);
    return arr_tuning_load(config->settings, path ? path : "", &config->error) ? ARR_OK
                                                                               : ARR_SYSTEM_ERROR;
}

const char *arr_api_kernel_text(ArrLibraryConfig *config) {
    if (!config) return NULL;
    if (config->settings->kernel_text.len > 0) return config->settings->kernel_text.at;
    if (config->kernel_text.len == 0)
        arr_kernels_text(config->settings->program, &config->kernel_text);
    if (!config->kernel_text.exhausted) return arr_buffer_string(&config->kernel_text);
    arr_buffer_clear(&config->kernel_text);
    return NULL;
}

// A library holds the text of its own backend only.
static ArrStatus config_list_devices(ArrLibraryConfig *config, ArrDeviceList *list) {
    ArrBackend backend = config->settings->program->backend;
    arr_buffer_clear(&config->error);
#ifdef ARR_HAS_CUDA
    bool is_simulated = strcmp(arr_buffer_string(&config->settings->device), "sim") == 0;
    if (backend == ARR_BACKEND_CUDA) return arr_cuda_list(is_simulated, list, &config->error);
#endif
#ifdef ARR_HAS_OPENCL
    if (backend == ARR_BACKEND_OPENCL) return arr_opencl_list(list, &config->error);
#endif
    list->len = backend == ARR_BACKEND_C;
    return ARR_OK;
}

int arr_api_count_devices(ArrLibraryConfig *config) {
    if (!ARR_KNOWS_DEVICES) return 1;
    ArrDeviceList list;
    return config && config_list_devices(config, &list) == ARR_OK ? list.len : 0;
}

void arr_api_show_devices(ArrLibraryConfig *config, bool asks) {
    ArrDeviceList list;
    if (!config || config_list_devices(config, &list) != ARR_OK) return;
    for (int i = 0; i < list.len; i++)
        printf("[%d] %s (%s)\n", i, list.at[i].name, list.at[i].platform);
    if (!asks) return;
    fputs("Choose a device by its number: ", stdout);
    fflush(stdout);
    char answer[32] = "#";
    if (!fgets(answer + 1, sizeof answer - 1, stdin)) return;
    answer[strcspn(answer, "\r\n")] = '\0';
    arr_config_set_device(config->settings, answer);
    arr_config_set_platform(config->settings, NULL);
}
