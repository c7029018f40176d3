// executable.c: the main function of a generated executable: its flags, and its exit status, which
// is 1 with a message after any error.
#include "runtime/executable/executable.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/executable/live_sizes.h"
#include "runtime/file.h"
#include "runtime/formats/csv_table.h"
#include "runtime/formats/literal.h"
#include "runtime/large_stack.h"
#include "runtime/profile.h"
#include "runtime/tuning.h"

enum {
    FLAG_HELP = ARR_FIRST_EXECUTABLE_FLAG,
    FLAG_DEVICE,
    FLAG_PLATFORM,
    FLAG_PARAM,
    FLAG_TUNING,
    FLAG_NO_TUNING,
    FLAG_LIVE_SIZES,
    FLAG_PRINT_PARAMS,
    FLAG_BLOCK_SIZE,
    FLAG_GRID_SIZE,
    FLAG_THRESHOLD,
    FLAG_TILE,
    FLAG_PATCH,
    FLAG_ITEMS,
    FLAG_SHARED,
    FLAG_PROFILE,
    FLAG_TRACE,
    FLAG_LOG,
    FLAG_DEBUGGING,
    FLAG_CACHE_DIR,
    FLAG_BUILD_OPTION,
    FLAG_ENTRY,
    FLAG_BINARY,
    FLAG_NPY,
    FLAG_OUTPUT,
    FLAG_DECIMAL,
    FLAG_HEADER,
    FLAG_NO_OUTPUT,
    FLAG_RUNS,
    FLAG_TIMES,
};

// clang-format off
const ArrFlag arr_run_flags[] = {
    {FLAG_ENTRY,     'e', "entry-point",      "NAME", "the entry point to run (main)"},
    {FLAG_BINARY,    'b', "binary-output",    NULL,   "print the results in binary"},
    {FLAG_NPY,       0,   "npy",              NULL,   "print the results in NumPy's .npy format"},
    {FLAG_OUTPUT,    'o', "output",           "FILE", "write the results there, or give one for each"},
    {FLAG_DECIMAL,   0,   "decimal",          "MARK", "point or comma, for CSV that does not show which"},
    {FLAG_HEADER,    0,   "header",           "LINE", "the line of a CSV header, or none, where that is in doubt"},
    {FLAG_NO_OUTPUT, 'n', "no-print-result",  NULL,   "print no results"},
    {FLAG_RUNS,      'r', "runs",             "N",    "run N times, after once to warm up"},
    {FLAG_TIMES,     't', "write-runtime-to", "FILE", "write each run's microseconds there"},
    {0},
};

const ArrFlag arr_context_flags[] = {
    {FLAG_DEVICE,       'd', "device",       "NAME",       "part of a device's name, #k for the k-th, or sim"},
    {FLAG_PLATFORM,     'p', "platform",     "NAME",       "likewise, for an OpenCL platform"},
    {FLAG_PARAM,        0,   "param",        "NAME=VALUE", "set a named size; 0 is its default"},
    {FLAG_TUNING,       0,   "tuning",       "FILE",       "take sizes from a tuning file (by default $ARR_TUNING)"},
    {FLAG_NO_TUNING,    0,   "no-tuning",    NULL,         "use no tuning file that --tuning does not name"},
    {FLAG_PRINT_PARAMS, 0,   "print-params", NULL,         "list the named sizes, their ranges and their source lines"},
    {FLAG_BLOCK_SIZE,   0,   "default-thread-block-size", "N", "for every block size not set by name"},
    {FLAG_BLOCK_SIZE,   0,   "default-group-size",        "N", NULL},
    {FLAG_GRID_SIZE,    0,   "default-num-thread-blocks", "N", "likewise, for grid sizes"},
    {FLAG_GRID_SIZE,    0,   "default-num-groups",        "N", NULL},
    {FLAG_THRESHOLD,    0,   "default-threshold",         "N", "likewise, for thresholds"},
    {FLAG_TILE,         0,   "default-tile-size",         "N", "likewise, for tiles"},
    {FLAG_PATCH,        0,   "default-reg-tile-size",     "N", "likewise, for register tiles"},
    {FLAG_ITEMS,        0,   "default-items-per-thread",  "N", "likewise, for items per thread"},
    {FLAG_SHARED,       0,   "default-shared-memory",     "N", "likewise, for bytes of shared memory"},
    {FLAG_LIVE_SIZES,   0,   "live-sizes",   NULL,         "let a server change any size, as a tuner needs"},
    {FLAG_PROFILE,      'P', "profile",      NULL,         "report the time in each kernel, and peak memory"},
    {FLAG_TRACE,        0,   "trace",        "FILE",       "as --profile, and write a Chrome trace file"},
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
    const char *entry_name, *times_path, *trace_path;
    FILE *trace;
    bool wants_help, wants_params, names_tuning;
    ArrBuffer error;
} Executable;

typedef bool Work(Executable *e);

static bool read_positive(Executable *e, int64_t *value) {
    if (arr_parse_count(e->args.value, value) && *value > 0) return true;
    arr_buffer_format(&e->error, "--%s needs a whole number above 0, not \"%s\"",
                      e->args.flag->name, e->args.value);
    return false;
}

static bool set_class_default(Executable *e, ArrSizeClass size_class) {
    int64_t value;
    if (!read_positive(e, &value)) return false;
    arr_config_set_class(e->config, size_class, value);
    return true;
}

static bool read_decimal_mark(Executable *e) {
    bool is_comma = strcmp(e->args.value, "comma") == 0;
    e->run.input.decimal_mark = is_comma ? ',' : '.';
    if (is_comma || strcmp(e->args.value, "point") == 0) return true;
    arr_buffer_format(&e->error, "--decimal needs \"point\" or \"comma\", not \"%s\"",
                      e->args.value);
    return false;
}

static bool read_header_line(Executable *e) {
    int64_t *line = &e->run.input.header_line;
    *line = ARR_NO_HEADER;
    if (strcmp(e->args.value, "none") == 0 || (arr_parse_count(e->args.value, line) && *line > 0))
        return true;
    arr_buffer_format(&e->error, "--header needs a line number from 1, or \"none\", not \"%s\"",
                      e->args.value);
    return false;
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
    case FLAG_TUNING: e->names_tuning = true; return arr_tuning_load(e->config, value, &e->error);
    case FLAG_NO_TUNING: e->names_tuning = e->config->ignores_built_in_tuning = true; return true;
    case FLAG_LIVE_SIZES: return arr_live_sizes_enable(e->config);
    case FLAG_BLOCK_SIZE: return set_class_default(e, ARR_CLASS_BLOCK_SIZE);
    case FLAG_GRID_SIZE: return set_class_default(e, ARR_CLASS_GRID_SIZE);
    case FLAG_THRESHOLD: return set_class_default(e, ARR_CLASS_THRESHOLD);
    case FLAG_TILE: return set_class_default(e, ARR_CLASS_TILE);
    case FLAG_PATCH: return set_class_default(e, ARR_CLASS_REGISTER_TILE);
    case FLAG_ITEMS: return set_class_default(e, ARR_CLASS_ITEMS_PER_THREAD);
    case FLAG_SHARED: return set_class_default(e, ARR_CLASS_SHARED_MEMORY);
    case FLAG_TRACE:
        e->trace_path = value;
        e->config->profiling = e->config->keeps_timeline = true;
        return true;
    case FLAG_PROFILE: arr_config_set_profiling(e->config, true); return true;
    case FLAG_LOG: arr_config_set_logging(e->config, true); return true;
    case FLAG_DEBUGGING: arr_config_set_debugging(e->config, true); return true;
    case FLAG_ENTRY: e->entry_name = value; return true;
    case FLAG_BINARY: e->run.output.format = ARR_AS_BINARY; return true;
    case FLAG_NPY: e->run.output.format = ARR_AS_NPY; return true;
    case FLAG_OUTPUT: e->run.output.paths[e->run.output.path_count++] = value; return true;
    case FLAG_DECIMAL: return read_decimal_mark(e);
    case FLAG_HEADER: return read_header_line(e);
    case FLAG_NO_OUTPUT: e->run.no_output = true; return true;
    case FLAG_RUNS: return read_positive(e, &e->run.runs);
    case FLAG_TIMES: e->times_path = value; return true;
    case ARR_ARGUMENT_OPERAND:
        e->run.input.paths[e->run.input.path_count++] = value;
        if (!e->is_server) return true;
        arr_buffer_format(&e->error, "unexpected \"%s\"; commands are read from standard input",
                          value);
        return false;
    default: arr_buffer_format(&e->error, "%s; try --help", e->args.error); return false;
    }
}

static void print_help(const Executable *e, const ArrFlag *const *flags) {
    printf("usage: %s [OPTION]... %s\n\n", e->name, e->is_server ? "< COMMANDS" : "[DATA]...");
    if (!e->is_server)
        printf(
            "Arguments come from the files or standard input, as text, binary, .npy or CSV.\n\n");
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

static void print_warnings(const ArrContext *ctx) {
    const char *line = arr_buffer_string(&ctx->warnings);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        fprintf(stderr, "Warning: %.*s\n", (int)(end - line), line);
}

static void print_value(const char *before, const ArrSize *size, int64_t value) {
    if (size->size_class == ARR_CLASS_USER && value == 0)
        printf("%sas the program says", before);
    else
        printf("%s%" PRId64, before, value);
}

static void print_param(const ArrContext *ctx, int index) {
    const ArrSize *size = &ctx->program->sizes[index];
    printf("%s (%s)", size->name, arr_size_class_name(size->size_class));
    print_value(" default ", size, ctx->size_defaults[index]);
    if (ctx->sizes[index] != ctx->size_defaults[index])
        print_value(", set to ", size, ctx->sizes[index]);
    int64_t most = arr_size_fitted(ctx, size, INT64_MAX);
    printf(", %sfrom %" PRId64, size->rounding & ARR_ROUND_POWER_OF_TWO ? "powers of two " : "",
           arr_size_fitted(ctx, size, 1));
    if (most < INT64_MAX) printf(" to %" PRId64, most);
    if (size->where && *size->where) printf(", at %s", size->where);
    printf("\n");
}

// Ends a context. It is given the status of its work so far.
static bool conclude(Executable *e, ArrContext *ctx, ArrStatus status) {
    if (status == ARR_OK) return arr_context_close(ctx, &e->error) == ARR_OK;
    arr_buffer_put(&e->error, arr_buffer_string(&ctx->error));
    arr_context_free(ctx);
    return false;
}

// It works on a machine that can only build the program, too.
static bool print_params(Executable *e) {
    e->config->sizes_only = true;
    ArrContext *ctx;
    ArrStatus status = arr_context_new(e->config, &ctx);
    if (ctx && status != ARR_OK && !ctx->device) {
        fprintf(stderr, "Warning: these are the sizes for an H100, since %s\n",
                arr_buffer_string(&ctx->error));
        arr_context_free(ctx);
        status = arr_context_new_on(e->config, NULL, &ctx);
    }
    if (!ctx) return false;
    print_warnings(ctx);
    for (int i = 0; status == ARR_OK && i < e->program->size_count; i++) print_param(ctx, i);
    return conclude(e, ctx, status);
}

static bool run_in_context(Executable *e) {
    arr_config_set_async_errors(e->config, true); // The wait for the results brings any failure.
    ArrContext *ctx;
    ArrStatus status = arr_context_new(e->config, &ctx);
    if (!ctx) return false;
    print_warnings(ctx);
    if (status == ARR_OK)
        status = e->is_server ? arr_serve(ctx, stdin, stdout)
                              : arr_run_entry(ctx, &e->run, stdin, stdout);
    if (status == ARR_OK && !e->is_server) status = arr_profile_print(ctx, stderr);
    if (status == ARR_OK && e->trace) status = arr_profile_write_trace(ctx, e->trace);
    return conclude(e, ctx, status);
}

// What goes to the file waits in memory, so that a run that is killed leaves nothing behind.
static bool work_then_replace(Executable *e, const char *path, FILE **stream, Work *work) {
    char *bytes = NULL;
    size_t length = 0;
    if (!(*stream = open_memstream(&bytes, &length))) return false;
    bool is_good = work(e) && !ferror(*stream);
    is_good = fclose(*stream) == 0 && is_good && arr_file_replace(path, bytes, length, 0666);
    int cause = errno;
    free(bytes);
    errno = cause;
    return is_good;
}

// The file is tried first, so that no run is wasted, and kept only if the work succeeds.
static bool with_file(Executable *e, const char *path, FILE **stream, Work *work) {
    if (!path) return work(e);
    if (arr_is_output(&e->run.output, e->run.output.path_count, path)) {
        arr_buffer_format(&e->error, "%s cannot hold both results and times", path);
        return false;
    }
    ArrNewFile file;
    bool is_good = arr_file_begin(&file, path, 0666);
    if (is_good && file.temporary.at) {
        arr_file_end(&file, false);
        is_good = work_then_replace(e, path, stream, work);
    } else if (is_good) {
        *stream = file.stream;
        is_good = arr_file_end(&file, work(e));
    }
    if (!is_good && e->error.len == 0)
        arr_buffer_format(&e->error, "cannot write %s: %s", path, ARR_CAUSE(errno));
    return is_good;
}

static bool run_with_trace(Executable *e) {
    return with_file(e, e->trace_path, &e->trace, run_in_context);
}

static bool execute(Executable *e) {
    const ArrFlag *const all_flags[] = {arr_run_flags, arr_context_flags, NULL};
    const ArrFlag *const *flags = all_flags + e->is_server;
    for (int argument; (argument = arr_next_argument(&e->args, flags)) != ARR_ARGUMENTS_END;)
        if (!apply_argument(e, argument)) return false;
    if (e->wants_help) print_help(e, flags);
    if (e->wants_help) return true;
    const char *tuning = e->names_tuning ? NULL : getenv("ARR_TUNING");
    if (tuning && *tuning && !arr_tuning_load(e->config, tuning, &e->error)) {
        arr_buffer_put(&e->error, " (ARR_TUNING names that file)");
        return false;
    }
    if (e->wants_params) return print_params(e);
    if (e->run.no_output && e->run.output.path_count > 0) {
        arr_buffer_put(&e->error, "--no-print-result leaves nothing for --output");
        return false;
    }

    if (!e->is_server && !(e->run.entry = arr_find_entry(e->program, e->entry_name, &e->error)))
        return false;
    e->config->only_entry = e->run.entry;
    e->config->builds_late = !e->times_path || e->run.runs > 0; // No timed run includes a build.
    return with_file(e, e->times_path, &e->run.times, run_with_trace);
}

static int execute_and_report(void *data) {
    Executable *e = data;
    e->config = arr_config_new(e->program);
    size_t words = (size_t)(e->args.end - e->args.next + 1);
    const char **paths = calloc(2 * words + 1, sizeof *paths);
    e->run.input.paths = paths;
    e->run.output.paths = paths ? paths + words : NULL;
    bool succeeded = e->config && paths && execute(e);
    if (succeeded && (fflush(stdout) != 0 || ferror(stdout))) {
        arr_buffer_format(&e->error, "cannot write to standard output: %s", ARR_CAUSE(errno));
        succeeded = false;
    }
    free(paths);
    if (!succeeded)
        fprintf(stderr, "Error: %s\n", e->error.len > 0 ? e->error.at : "out of host memory");
    if (e->config) arr_live_sizes_free(e->config);
    arr_config_free(e->config);
    arr_buffer_free(&e->error);
    return succeeded ? 0 : 1;
}

static int start(const ArrProgram *program, bool is_server, int argc, char **argv) {
    Executable e = {program, is_server, argc > 0 ? argv[0] : "program",
                    .args = {.next = argv + 1, .end = argv + argc}, .entry_name = "main"};
    signal(SIGXFSZ, SIG_IGN); // A file that grows past its limit is then like a full disk.
    return arr_with_large_stack(execute_and_report, &e, "Error: the program recurses too deeply\n");
}

int arr_main(const ArrProgram *program, int argc, char **argv) {
    return start(program, false, argc, argv);
}

int arr_server_main(const ArrProgram *program, int argc, char **argv) {
    return start(program, true, argc, argv);
}
