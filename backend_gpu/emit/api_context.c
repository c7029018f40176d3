// api_context.c: the functions that every library has, whatever its program. All but those that
// name a driver's own types exist on every backend, so that one caller links with any of them.
#include <string.h>

#include "backend_gpu/emit/api.h"

#define CONFIG "struct $_context_config *cfg"
#define STREAM "struct CUstream_st *"
#define QUEUE "struct _cl_command_queue *"
// A configuration that could not be allocated is NULL, which context_new reports.
#define SET(statement)                                                                             \
    "ArrConfig *config = arr_api_settings((ArrLibraryConfig *)cfg);\nif (config) " statement ";"
#define FOR_DEVICE "if (!ARR_KNOWS_DEVICES) return;\n"
#define SET_FOR_DEVICE(statement) FOR_DEVICE SET(statement)
#define SET_TEXT(member, value)                                                                    \
    SET_FOR_DEVICE("arr_config_set_text(config, &config->" #member ", " #value ")")
#define SET_CLASS(name) SET_FOR_DEVICE("arr_config_set_class(config, ARR_CLASS_" #name ", size)")
#define OF_CONFIG(function, rest) "arr_api_" #function "((ArrLibraryConfig *)cfg" rest ");"
#define OF_CONTEXT(function, rest) "arr_api_" #function "((ArrLibrary *)ctx" rest ");"

enum { ALL = 0, OPENCL = 1 << BACKEND_OPENCL, CUDA = 1 << BACKEND_CUDA };

// A row with a comment starts a paragraph.
// clang-format off
static const struct {
    unsigned backends;
    const char *result, *name, *parameters, *body, *comment;
} context_functions[] = {
    {ALL, "struct $_context_config *", "context_config_new", "void", "return (void *)arr_api_config_new(&arr_program);",
     "Settings count when a context is made."},
    {ALL, "void ", "context_config_free", CONFIG, OF_CONFIG(config_free, ""), NULL},
    {ALL, "void ", "context_config_set_debugging", CONFIG ", int flag", SET("config->debugging = flag"), NULL},
    {ALL, "void ", "context_config_set_profiling", CONFIG ", int flag", SET("config->profiling = flag"), NULL},
    {ALL, "void ", "context_config_set_logging", CONFIG ", int flag", SET("config->logging = flag"), NULL},
    {ALL, "void ", "context_config_set_async_errors", CONFIG ", int flag", SET("config->async_errors = flag"),
     "Entry points return without waiting; the next call that waits reports a kernel's failure."},
    {ALL, "void ", "context_config_set_memory_limit", CONFIG ", size_t bytes", SET("config->memory_limit = bytes"),
     "Caps the memory that arrays take on the device. 0 lifts the cap."},
    {ALL, "void ", "context_config_set_unified_memory", CONFIG ", int flag", SET("config->unified_memory = flag"),
     "CUDA's managed memory: 0 never (the default), 1 always, 2 where the device has it."},
    {ALL, "void ", "context_config_set_device", CONFIG ", const char *device", SET_TEXT(device, device),
     "Part of a name, or \"#k\" for the k-th. The device \"sim\" is arrc's CUDA simulator."},
    {ALL, "void ", "context_config_set_platform", CONFIG ", const char *platform", SET_TEXT(platform, platform), NULL},
    {ALL, "int ", "context_config_count_devices", CONFIG, "return " OF_CONFIG(count_devices, ""), NULL},
    {OPENCL, "void ", "context_config_list_devices", CONFIG, OF_CONFIG(show_devices, ", false"),
     "These two write to standard output, and the second reads the answer from standard input."},
    {OPENCL, "void ", "context_config_select_device_interactively", CONFIG, OF_CONFIG(show_devices, ", true"), NULL},
    {CUDA, "void ", "context_config_set_stream", CONFIG ", " STREAM "stream", SET("arr_config_set_queue(config, stream)"),
     "A CUstream or cudaStream_t of a primary context, which must outlive the context."},
    {OPENCL, "void ", "context_config_set_command_queue", CONFIG ", " QUEUE "queue", SET("arr_config_set_queue(config, queue)"),
     "An in-order cl_command_queue. The context uses its cl_context and device."},
    {ALL, "void ", "context_config_set_cache_file", CONFIG ", const char *path", SET_TEXT(cache_directory, path),
     "The folder for compiled kernels, or NULL for none."},
    {ALL, "void ", "context_config_add_build_option", CONFIG ", const char *option", SET_FOR_DEVICE("arr_config_add_build_option(config, option)"),
     "How the kernels are compiled."},
    {ALL, "void ", "context_config_add_nvrtc_option", CONFIG ", const char *option", SET_FOR_DEVICE("arr_config_add_build_option(config, option)"), NULL},
    {OPENCL | CUDA, "const char *", "context_config_get_program", CONFIG, "return " OF_CONFIG(kernel_text, ""), NULL},
    {OPENCL | CUDA, "void ", "context_config_set_program", CONFIG ", const char *program", SET_TEXT(kernel_text, program), NULL},
    {OPENCL, "void ", "context_config_dump_binary_to", CONFIG ", const char *path", SET_TEXT(dump_path, path), NULL},
    {OPENCL, "void ", "context_config_load_binary_from", CONFIG ", const char *path", SET_TEXT(load_path, path), NULL},
    {CUDA, "void ", "context_config_dump_ptx_to", CONFIG ", const char *path", SET_TEXT(dump_path, path), NULL},
    {CUDA, "void ", "context_dump_ptx_to", CONFIG ", const char *path", SET_TEXT(dump_path, path), NULL},
    {CUDA, "void ", "context_config_load_ptx_from", CONFIG ", const char *path", SET_TEXT(load_path, path), NULL},

    {ALL, "int ", "context_config_set_tuning_param", CONFIG ", const char *name, size_t value", "return " OF_CONFIG(config_set_size, ", name, value"),
     "Named sizes. A threshold also changes in the contexts that were made from this configuration."},
    {ALL, "int ", "context_config_load_tuning_file", CONFIG ", const char *path", "return " OF_CONFIG(load_tuning, ", path"), NULL},
    {ALL, "const char *", "context_config_get_error", CONFIG, "return " OF_CONFIG(config_error, ""), NULL},
    {ALL, "void ", "context_config_set_default_thread_block_size", CONFIG ", int size", SET_CLASS(BLOCK_SIZE), NULL},
    {ALL, "void ", "context_config_set_default_group_size", CONFIG ", int size", SET_CLASS(BLOCK_SIZE), NULL},
    {ALL, "void ", "context_config_set_default_grid_size", CONFIG ", int size", SET_CLASS(GRID_SIZE), NULL},
    {ALL, "void ", "context_config_set_default_num_groups", CONFIG ", int size", SET_CLASS(GRID_SIZE), NULL},
    {ALL, "void ", "context_config_set_default_tile_size", CONFIG ", int size", SET_CLASS(TILE), NULL},
    {ALL, "void ", "context_config_set_default_reg_tile_size", CONFIG ", int size", SET_CLASS(REGISTER_TILE), NULL},
    {ALL, "void ", "context_config_set_default_threshold", CONFIG ", int size", SET_CLASS(THRESHOLD), NULL},
    {ALL, "int ", "get_tuning_param_count", "void", "return arr_program.size_count;", NULL},
    {ALL, "const char *", "get_tuning_param_name", "int i",
     "return i < 0 || i >= arr_program.size_count ? NULL : arr_program.sizes[i].name;", NULL},
    {ALL, "const char *", "get_tuning_param_class", "int i",
     "if (i < 0 || i >= arr_program.size_count) return NULL;\nreturn arr_size_class_name(arr_program.sizes[i].size_class);", NULL},

    {ALL, "struct $_context *", "context_new", CONFIG, "return (void *)" OF_CONFIG(context_new, ""),
     "Call context_get_error straight after this, and free the context even if that gives a message."},
    {ALL, "void ", "context_free", CONTEXT, OF_CONTEXT(context_free, ""), NULL},
    {ALL, "char *", "context_get_error", CONTEXT, "return " OF_CONTEXT(take_error, ""),
     "The latest message, once, or NULL. Each thread gets its own first. The caller frees it."},
    {ALL, "const char *", "context_get_warnings", CONTEXT, "return " OF_CONTEXT(warnings, ""),
     "These strings belong to the context."},
    {ALL, "const char *", "context_get_device_name", CONTEXT, "return " OF_CONTEXT(device_name, ""), NULL},
    {ALL, "int ", "context_clear_caches", CONTEXT, "return " OF_CONTEXT(run, ", arr_clear_caches"),
     "Gives unused memory back to the device."},
    {ALL, "int ", "context_set_tuning_param", CONTEXT ", const char *name, size_t value", "return " OF_CONTEXT(set_size, ", name, value"),
     "Fails for a size that is compiled into the kernels."},
    {ALL, "char *", "context_report", CONTEXT, "return " OF_CONTEXT(report, ""),
     "The profile as JSON, which the caller frees."},
    {ALL, "void ", "context_pause_profiling", CONTEXT, OF_CONTEXT(pause_profiling, ", true"), NULL},
    {ALL, "void ", "context_unpause_profiling", CONTEXT, OF_CONTEXT(pause_profiling, ", false"), NULL},
    {ALL, "void ", "context_set_logging_file", CONTEXT ", FILE *file", OF_CONTEXT(set_log, ", file"),
     "Where the log and the program's traces go."},
    {CUDA, STREAM, "context_get_stream", CONTEXT, "return " OF_CONTEXT(queue, ""),
     "All the context's work is queued here, in order."},
    {OPENCL, QUEUE, "context_get_command_queue", CONTEXT, "return " OF_CONTEXT(queue, ""),
     "All the context's work is queued here, in order."},
    {OPENCL, "struct _cl_program *", "context_get_program", CONTEXT, "return " OF_CONTEXT(module, ""), NULL},
};
// clang-format on

// Functions with the same key do the same. Without a device, many do nothing.
static Name behaviour_of(Api *api, const char *parameters, const char *body) {
    bool is_empty =
        !api->e->target.has_device && strncmp(body, FOR_DEVICE, strlen(FOR_DEVICE)) == 0;
    return intern(api->e->c, !is_empty ? body : strstr(parameters, "char") ? "text" : "number");
}

void api_write_context(Api *api) {
    Map defined = {0};
    for (size_t i = 0; i < COUNT_OF(context_functions); i++) {
        unsigned backends = context_functions[i].backends;
        if (backends != ALL && !(backends & 1u << api->e->options->backend)) continue;
        if (context_functions[i].comment)
            text_format(&api->prototypes, "\n// %s\n", context_functions[i].comment);
        const char *result = context_functions[i].result, *name = context_functions[i].name,
                   *parameters = context_functions[i].parameters, *body = context_functions[i].body;
        Name behaviour = behaviour_of(api, parameters, body);
        const char *same = map_get(&defined, behaviour);
        if (same)
            api_define_as(api, result, name, parameters, same);
        else
            map_put(api->arena, &defined, behaviour,
                    api_define(api, result, name, parameters, body));
    }
    text_put(&api->prototypes, "\n// Waits for all queued work.\n");
    api_forward_early(api, "context_sync", "", "arr_api_sync", "");
}
