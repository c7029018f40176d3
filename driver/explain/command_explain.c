// command_explain.c: arrc explain, which says what a program was compiled to.
#include <errno.h>
#include <string.h>

#include "backend_gpu/imp/names.h"
#include "compiler/base/diag.h"
#include "driver/command/compile.h"
#include "driver/command/tuning_file.h"
#include "driver/explain/explain.h"
#include "driver/paths.h"
#include "driver/size_table.h"
#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/tuning.h"

enum {
    FLAG_BACKEND = FLAG_FIRST_OWN,
    FLAG_DEVICE,
    FLAG_TUNING,
    FLAG_PROFILE,
    FLAG_HTML,
    FLAG_OUTPUT,
    FLAG_NO_REGISTERS,
};

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_BACKEND,      0,   "backend",      "NAME", "cuda, opencl or c; by default the profile's, or cuda"},
    {FLAG_DEVICE,       'd', "device",       "NAME", "the device whose sizes are shown"},
    {FLAG_TUNING,       0,   "tuning",       "FILE", "by default FILE.tuning, if it exists"},
    {FLAG_PROFILE,      'P', "profile",      "FILE", "add the times that --trace=FILE wrote"},
    {FLAG_HTML,         0,   "html",         NULL,   "write one page, by default FILE with the extension .html"},
    {FLAG_OUTPUT,       'o', "output",       "OUT",  "write there instead; - is standard output"},
    {FLAG_NO_REGISTERS, 0,   "no-registers", NULL,   "do not have NVRTC compile the kernels"},
    {0},
};
// clang-format on

typedef struct {
    Command *command;
    Compile compile;
    const char *device, *tuning, *profile_path, *output;
    bool names_backend, html, skips_registers;
    const Json *profile;
    ArrProgram sizes;
    ArrConfig *config;
    ArrContext *context;
    Text report;
} Job;

static ExitStatus take_argument(Job *job, int argument) {
    const char *value = job->command->args.value;
    int backend = 0;
    switch (argument) {
    case FLAG_BACKEND: {
        ExitStatus status = command_choice(job->command, backend_names, &backend);
        job->compile.request.backend = (Backend)backend;
        job->names_backend = true;
        return status;
    }
    case FLAG_DEVICE: job->device = value; return EXIT_DONE;
    case FLAG_TUNING: job->tuning = value; return EXIT_DONE;
    case FLAG_PROFILE: job->profile_path = value; return EXIT_DONE;
    case FLAG_HTML: job->html = true; return EXIT_DONE;
    case FLAG_OUTPUT: job->output = value; return EXIT_DONE;
    case FLAG_NO_REGISTERS: job->skips_registers = true; return EXIT_DONE;
    default: return compile_take_argument(&job->compile, job->command, argument);
    }
}

// A profile's device is "backend: name".
static Backend backend_of(const Json *profile) {
    const Json *device = profile ? json_member(profile, "device", JSON_STRING) : NULL;
    for (int i = 0; device && backend_names[i]; i++) {
        size_t length = strcspn(device->string, ":");
        if (strlen(backend_names[i]) == length &&
            !strncmp(device->string, backend_names[i], length))
            return (Backend)i;
    }
    return BACKEND_CUDA;
}

static ExitStatus settle_files(Job *job) {
    Arena *arena = job->command->arena;
    Request *request = &job->compile.request;
    const char *path = request->path;
    if (!path) return command_misuse(job->command, "no file was given");
    if (!job->output && job->html)
        job->output = arena_format(arena, "%.*s.html", (int)(arr_extension(path) - path), path);
    if (job->output && strcmp(job->output, "-") == 0) job->output = NULL;
    if (!job->tuning) job->tuning = tuning_beside(arena, path);
    const char *const inputs[] = {path, job->profile_path, job->tuning};
    for (size_t i = 0; job->output && i < COUNT_OF(inputs); i++) {
        if (inputs[i] && paths_are_one_file(job->output, inputs[i]))
            return command_misuse(job->command,
                                  "the output would replace %s; choose another with -o", inputs[i]);
    }
    const char *problem =
        job->profile_path ? json_load(arena, job->profile_path, &job->profile) : NULL;
    if (problem) return command_error("%s", problem);
    if (!job->names_backend) request->backend = backend_of(job->profile);
    request->goal = request->backend == BACKEND_C ? GOAL_IMP : GOAL_KERNELS;
    return EXIT_DONE;
}

static _Noreturn void reject_with(Compilation *c, const char *message) {
    diag_error(c, (Span){0}, "%s", *message ? message : "out of memory");
    compilation_reject(c);
}

// So that NVRTC is given the tuned values. The kernel text names its macros after the sizes.
static ArrProgram sizes_with_macros(const ImpProgram *imp, Backend backend) {
    Arena *arena = imp->c->arena;
    ArrProgram table = size_table(imp, backend);
    ArrSize *sizes = arena_copy(arena, table.sizes, (size_t)table.size_count, sizeof *sizes);
    Namer namer = {.c = imp->c};
    for (int i = 0; i < table.size_count; i++)
        sizes[i].macro = arena_format(arena, "ARR_SIZE_%s", namer_fresh(&namer, sizes[i].name));
    table.sizes = sizes;
    return table;
}

// Gives each size the value that a run would, on the device if there is one. Returns how, in words.
static const char *settle_sizes(Compilation *c, Job *job) {
    const ImpProgram *imp = job->compile.products.imp;
    job->sizes = sizes_with_macros(imp, job->compile.request.backend);
    job->config = arr_config_new(&job->sizes);
    if (!job->config) reject_with(c, "");
    job->config->sizes_only = true;
    ArrBuffer error = {0};
    bool is_set = (!job->device || arr_config_set_device(job->config, job->device) == ARR_OK) &&
                  (!job->tuning || arr_tuning_load(job->config, job->tuning, &error));
    const char *why = arena_format(c->arena, "%s", arr_buffer_string(&error));
    arr_buffer_free(&error);
    if (!is_set) reject_with(c, why);
    ArrStatus status = arr_context_new(job->config, &job->context);
    if (status != ARR_OK && job->context && !job->context->device && !job->device) {
        arr_context_free(job->context);
        status = arr_context_new_on(job->config, NULL, &job->context);
    }
    if (status != ARR_OK)
        reject_with(c, job->context ? arr_buffer_string(&job->context->error) : "");
    const char *lines = arr_buffer_string(&job->context->warnings);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        diag_warning(c, (Span){0}, "%.*s", (int)(end - lines), lines);
    const ArrDevice *device = job->context->device;
    return arena_format(c->arena, "Sizes are for %s%s%s.", device ? device->info.name : "an H100",
                        job->tuning ? ", tuned by " : "", job->tuning ? job->tuning : "");
}

static uint32_t file_of(const Compilation *c, const char *path) {
    EACH (i, c->sources) {
        if (!c->sources.at[i]->builtin && paths_are_one_file(c->sources.at[i]->path, path))
            return (uint32_t)i + 1;
    }
    return (uint32_t)c->sources.len;
}

static void write_report(Compilation *c, void *data) {
    Job *job = data;
    const Request *request = &job->compile.request;
    const Products *products = &job->compile.products;
    Explanation x = {.c = c,
                     .path = request->path,
                     .main_file = file_of(c, request->path),
                     .backend = request->backend,
                     .sizes_origin = settle_sizes(c, job)};
    x.sizes = job->context;
    explain_steps(&x, products->imp);
    explain_finish_notes(&x, products->core);
    if (job->profile) explain_profile(&x, job->profile_path, job->profile);
    if (x.backend == BACKEND_CUDA && x.kernels.len && !job->skips_registers)
        explain_registers(&x, text_string(&products->source), request->strict_fp);
    job->report.arena = c->arena;
    (job->html ? explain_as_html : explain_as_text)(&x, &job->report);
}

static void print_new_messages(Compilation *c, void *data) {
    const Job *job = data;
    Text text = {.arena = c->arena};
    if (c->diagnostics.len) diag_render(c, job->compile.diagnostics, &text);
    fputs(text_string(&text), stderr);
}

static ExitStatus explain(Job *job) {
    ExitStatus status = compile_run(&job->compile);
    if (status != EXIT_DONE) return status;
    job->compile.c->diagnostics.len = 0;
    status = compile_continue(&job->compile, write_report, job);
    compile_continue(&job->compile, print_new_messages, job);
    if (status != EXIT_DONE) return status;
    if (!job->output) {
        fputs(text_string(&job->report), stdout);
        return command_finish_output();
    }
    if (!arr_file_replace(job->output, job->report.at, job->report.len, 0666))
        return command_error("cannot write %s: %s", job->output, ARR_CAUSE(errno));
    fprintf(stderr, "arrc: wrote %s\n", job->output);
    return EXIT_DONE;
}

ExitStatus command_explain(Command *command) {
    const ArrFlag *const flags[] = {own_flags, compile_flags, help_flags, NULL};
    Job job = {.command = command, .compile = compile_new()};
    for (int argument; (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(
                command, "FILE",
                "Says which lines became which kernels, what fused, and what copies, "
                "checks and waits remain.",
                flags);
        ExitStatus status = take_argument(&job, argument);
        if (status != EXIT_DONE) return status;
    }
    ExitStatus status = settle_files(&job);
    if (status == EXIT_DONE) status = explain(&job);
    if (job.context) arr_context_free(job.context);
    if (job.config) arr_config_free(job.config);
    compile_free(&job.compile);
    return status;
}
