// config.c: the settings from which contexts are made.
#include <stdlib.h>
#include <string.h>

#include "runtime/cache.h"
#include "runtime/context.h"

ArrStatus arr_config_set_text(ArrConfig *config, ArrBuffer *setting, const char *value) {
    arr_buffer_clear(setting);
    arr_buffer_put(setting, value ? value : "");
    config->exhausted |= setting->exhausted;
    return setting->exhausted ? ARR_OUT_OF_MEMORY : ARR_OK;
}

ArrConfig *arr_config_new(const ArrProgram *program) {
    ArrConfig *config = calloc(1, sizeof *config + (size_t)program->size_count * sizeof(int64_t));
    if (!config) return NULL;
    config->program = program;
    arr_cache_default_directory(&config->cache_directory);
    // ARR_DEVICE=sim is meant for CUDA programs, and must not stop others in the same shell.
    const char *device = getenv("ARR_DEVICE");
    if (device && program->backend != ARR_BACKEND_CUDA && strcmp(device, "sim") == 0) device = NULL;
    if (!config->cache_directory.exhausted && arr_config_set_device(config, device) == ARR_OK)
        return config;
    arr_config_free(config);
    return NULL;
}

void arr_config_free(ArrConfig *config) {
    if (!config) return;
    arr_buffer_free(&config->device);
    arr_buffer_free(&config->platform);
    arr_buffer_free(&config->cache_directory);
    arr_buffer_free(&config->build_options);
    arr_buffer_free(&config->kernel_text);
    arr_buffer_free(&config->load_path);
    arr_buffer_free(&config->dump_path);
    arr_buffer_free(&config->tuning_files);
    free(config);
}

ArrStatus arr_config_set_device(ArrConfig *config, const char *device) {
    return arr_config_set_text(config, &config->device, device);
}

ArrStatus arr_config_set_platform(ArrConfig *config, const char *platform) {
    return arr_config_set_text(config, &config->platform, platform);
}

ArrStatus arr_config_set_cache_dir(ArrConfig *config, const char *directory) {
    return arr_config_set_text(config, &config->cache_directory, directory);
}

ArrStatus arr_config_add_build_option(ArrConfig *config, const char *option) {
    if (option) arr_buffer_format(&config->build_options, "%s\n", option);
    config->exhausted |= config->build_options.exhausted;
    return config->build_options.exhausted ? ARR_OUT_OF_MEMORY : ARR_OK;
}

bool arr_config_set_size(ArrConfig *config, const char *name, int64_t value) {
    int index = arr_size_index(config->program, name);
    if (index < 0 || value < 0) return false;
    config->sizes[index] = value ? value : ARR_ASKS_FOR_DEFAULT;
    return true;
}

void arr_config_set_class(ArrConfig *config, ArrSizeClass size_class, int64_t value) {
    config->class_sizes[size_class] = value > 0 ? value : 0;
}

void arr_config_set_queue(ArrConfig *config, void *queue) {
    config->has_queue = true; // NULL is CUDA's default stream.
    config->queue = queue;
}

void arr_config_set_memory_limit(ArrConfig *config, size_t bytes) { config->memory_limit = bytes; }
void arr_config_set_profiling(ArrConfig *config, bool on) { config->profiling = on; }
void arr_config_set_logging(ArrConfig *config, bool on) { config->logging = on; }
void arr_config_set_debugging(ArrConfig *config, bool on) { config->debugging = on; }
void arr_config_set_async_errors(ArrConfig *config, bool on) { config->async_errors = on; }
