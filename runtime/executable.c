// executable.c: the main function of a generated executable: its flags, and its exit status, which
// is 1 with a message after any error.
#include "runtime/executable.h"

#include <string.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/file.h"
#include "runtime/large_stack.h"
#include "runtime/literal.h"
#include "runtime/tuning.h"

enum {
    FLAG_HELP = ARR_FIRST_EXECUTABLE_FLAG,
    FLAG_DEVICE,
    FLAG_PLATFORM,
    FLAG_PARAM,
    FLAG_TUNING,
    FLAG_PRINT_PARAMS,
    FLAG_BLOCK_SIZE,
    FLAG_GRID_SIZE,
    FLAG_THRESHOLD,
    FLAG_PROFILE,
    FLAG_LOG,
    FLAG_DEBUGGING,
    FLAG_CACHE_DIR,
    FLAG_BUILD_OPTION,
    FLAG_ENTRY,
    FLAG_BINARY,
    FLAG_NO_OUTPUT,
    FLAG_RUNS,
    FLAG_TIMES,
};

// clang-format off
const ArrFlag arr_run_flags[] = {
    {FLAG_ENTRY,     'e', "entry-point",      "NAME", "the entry point to run (main)"},
    {FLAG_BINARY,    'b', "binary-output",    NULL,   "print the results in binary"},
    {FLAG_NO_OUTPUT, 'n', "no-print-result",  NULL,   "print no results"},
    {FLAG_RUNS,      'r', "runs",             "N",    "run N times, after once to warm up"},
    {FLAG_TIMES,     't', "write-runtime-to", "FILE", "write each run's microseconds there"},
    {0},
};

const ArrFlag arr_context_flags[] = {
    {FLAG_DEVICE,       'd', "device",       "NAME",       "part of a device's name, #k for the k-th, or sim"},
    {FLAG_PLATFORM,     'p', "platform",     "NAME",       "likewise, for an OpenCL platform"},
    {FLAG_PARAM,        0,   "param",        "NAME=VALUE", "set a named size; 0 is its default"},
    {FLAG_TUNING,       0,   "tuning",       "FILE",       "set the sizes in FILE, one on each line"},
    {FLAG_PRINT_PARAMS, 0,   "print-params", NULL,         "list the named sizes"},
    {FLAG_BLOCK_SIZE,   0,   "default-thread-block-size", "N", "for every block size not set by name"},
    {FLAG_BLOCK_SIZE,   0,   "default-group-size",        "N", NULL},
    {FLAG_GRID_SIZE,    0,   "default-num-thread-blocks", "N", "likewise, for grid sizes"},
    {FLAG_GRID_SIZE,    0,   "default-num-groups",        "N", NULL},
    {FLAG_THRESHOLD,    0,   "default-threshold",         "N", "likewise, for thresholds"},
    {FLAG_PROFILE,      'P', "profile",      NULL,         "report the time in each kernel, and peak memory"},
    {FLAG_LOG,          'L', "log",          NULL,         "report the device, the sizes and each launch"},
    {FLAG_DEBUGGING,    'D', "debugging",    NULL,         "as --log, and wait after each launch"},
    {FLAG_CACHE_DIR,    0,   "cache-dir",    "FOLDER",     "keep compiled kernels there; empty for nowhere"},
    {FLAG_BUILD_OPTION, 0,   "build-option", "OPTION",     "pass an option to the kernel compiler"},
    {FLAG_BUILD_OPTION, 0,   "nvrtc-option", "OPTION",     NULL},
    {FLAG_HELP,         'h', "help",         NULL,         "print this"},
    {0},
};
// clang-format on

typedef struct {
    const ArrProgram *program;
    bool is_server;
    const char *name;
    ArrArguments args;
    ArrConfig *config;
    ArrRunOptions run;
    const char *entry_name, *times_path;
    bool wants_help, wants_params;
    ArrBuffer error;
} Executable;

static bool read_positive(Executable *e, int64_t *value) {
    if (arr_parse_count(e->args.value, value) && *value > 0) return true;
    arr_buffer_format(&e->error, "--%s needs a whole number above 0, not \"%s\"",
                      e->args.flag->name, e->args.value);
    return false;
}

static bool set_class_default(Executable *e, ArrSizeClass size_class) {
    int64_t value;
    if (!read_positive(e, &value)) return false;
    for (int i = 0; i < e->program->size_count; i++)
        if (e->program->sizes[i].size_class == size_class && e->config->sizes[i] == 0)
            e->config->sizes[i] = value;
    return true;
}

static bool apply_argument(Executable *e, int argument) {
    const char *value = e->args.value;
    switch (argument) {
    case FLAG_HELP: e->wants_help = true; return true;
    case FLAG_PRINT_PARAMS: e->wants_params = true; return true;
    case FLAG_DEVICE: return arr_config_set_device(e->config, value) == ARR_OK;
    case FLAG_PLATFORM: return arr_config_set_platform(e->config, value) == ARR_OK;
    case FLAG_CACHE_DIR: return arr_config_set_cache_dir(e->config, value) == ARR_OK;
    case FLAG_BUILD_OPTION: return arr_config_add_build_option(e->config, value) == ARR_OK;
    case FLAG_PARAM: return arr_tuning_apply(e->config, value, &e->error);
    case FLAG_TUNING: return arr_tuning_load(e->config, value, &e->error);
    case FLAG_BLOCK_SIZE: return set_class_default(e, ARR_CLASS_BLOCK_SIZE);
    case FLAG_GRID_SIZE: return set_class_default(e, ARR_CLASS_GRID_SIZE);
    case FLAG_THRESHOLD: return set_class_default(e, ARR_CLASS_THRESHOLD);
    case FLAG_PROFILE: arr_config_set_profiling(e->config, true); return true;
    case FLAG_LOG: arr_config_set_logging(e->config, true); return true;
    case FLAG_DEBUGGING: arr_config_set_debugging(e->config, true); return true;
    case FLAG_ENTRY: e->entry_name = value; return true;
    case FLAG_BINARY: e->run.binary_output = true; return true;
    case FLAG_NO_OUTPUT: e->run.no_output = true; return true;
    case FLAG_RUNS: return read_positive(e, &e->run.runs);
    case FLAG_TIMES: e->times_path = value; return true;
    case ARR_ARGUMENT_OPERAND:
        arr_buffer_format(&e->error, "unexpected \"%s\"; values are read from standard input",
                          value);
        return false;
    default: arr_buffer_format(&e->error, "%s; try --help", e->args.error); return false;
    }
}

static void print_help(const Executable *e, const ArrFlag *const *flags) {
    printf("usage: %s [OPTION]... < %s\n\n", e->name, e->is_server ? "COMMANDS" : "VALUES");
    arr_print_flags(stdout, flags);
    printf("\nEntry points:\n");
    for (int i = 0; i < e->program->entry_count; i++) {
        const ArrEntry *entry = &e->program->entries[i];
        printf("  %s :", entry->name);
        for (int j = 0; j < entry->param_count; j++) printf(" %s ->", entry->params[j].type_name);
        printf(" %s", entry->result_count == 1 ? "" : "(");
        for (int j = 0; j < entry->result_count; j++)
            printf("%s%s", j > 0 ? ", " : "", entry->results[j].type_name);
        printf("%s\n", entry->result_count == 1 ? "" : ")");
    }
}

static void print_params(const ArrProgram *program) {
    for (int i = 0; i < program->size_count; i++)
        printf("%s (%s)\n", program->sizes[i].name,
               arr_size_class_name(program->sizes[i].size_class));
}

static bool run_in_context(Executable *e) {
    arr_config_set_async_errors(e->config, true); // The wait for the results brings any failure.
    ArrContext *ctx;
    ArrStatus status = arr_context_new(e->config, &ctx);
    if (!ctx) return false;
    if (status == ARR_OK)
        status = e->is_server ? arr_serve(ctx, stdin, stdout)
                              : arr_run_entry(ctx, &e->run, stdin, stdout);
    if (status == ARR_OK && !e->is_server) status = arr_profile_print(ctx, stderr);
    if (status == ARR_OK) return arr_context_close(ctx, &e->error) == ARR_OK;
    arr_buffer_put(&e->error, arr_buffer_string(&ctx->error));
    arr_context_free(ctx);
    return false;
}

static bool run_with_times(Executable *e) {
    ArrNewFile times;
    if (arr_file_begin(&times, e->times_path, 0666)) {
        e->run.times = times.stream;
        if (arr_file_end(&times, run_in_context(e))) return true;
    }
    if (e->error.len == 0)
        arr_buffer_format(&e->error, "cannot write %s: %s", e->times_path, ARR_CAUSE(errno));
    return false;
}

static bool execute(Executable *e) {
    const ArrFlag *const all_flags[] = {arr_run_flags, arr_context_flags, NULL};
    const ArrFlag *const *flags = all_flags + e->is_server;
    for (int argument; (argument = arr_next_argument(&e->args, flags)) != ARR_ARGUMENTS_END;)
        if (!apply_argument(e, argument)) return false;
    if (e->wants_help) print_help(e, flags);
    if (e->wants_params) print_params(e->program);
    if (e->wants_help || e->wants_params) return true;

    if (!e->is_server && !(e->run.entry = arr_find_entry(e->program, e->entry_name, &e->error)))
        return false;
    return e->times_path ? run_with_times(e) : run_in_context(e);
}

static int execute_and_report(void *data) {
    Executable *e = data;
    e->config = arr_config_new(e->program);
    bool succeeded = e->config && execute(e);
    if (!succeeded)
        fprintf(stderr, "Error: %s\n", e->error.len > 0 ? e->error.at : "out of host memory");
    arr_config_free(e->config);
    arr_buffer_free(&e->error);
    return succeeded ? 0 : 1;
}

static int start(const ArrProgram *program, bool is_server, int argc, char **argv) {
    Executable e = {program, is_server, argc > 0 ? argv[0] : "program",
                    .args = {.next = argv + 1, .end = argv + argc}, .entry_name = "main"};
    return arr_with_large_stack(execute_and_report, &e, "Error: the program recurses too deeply\n");
}

int arr_main(const ArrProgram *program, int argc, char **argv) {
    return start(program, false, argc, argv);
}

int arr_server_main(const ArrProgram *program, int argc, char **argv) {
    return start(program, true, argc, argv);
}
