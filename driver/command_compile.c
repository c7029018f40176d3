// command_compile.c: arrc without a tool's name: a program to an executable, a library, or the
// text of one stage.
#include <ctype.h>
#include <string.h>

#include "driver/paths.h"
#include "driver/structure.h"
#include "driver/toolchain.h"
#include "runtime/cause.h"
#include "runtime/cuda_compiler.h"
#include "runtime/file.h"

enum {
    FLAG_BACKEND = FLAG_FIRST_OWN,
    FLAG_OUTPUT,
    FLAG_LIBRARY,
    FLAG_PREFIX,
    FLAG_SERVER,
    FLAG_TUNING,
    FLAG_EMIT,
    FLAG_STOP_AFTER
};

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_BACKEND,    0,   "backend",    "NAME",  "cuda, opencl or c (the default)"},
    {FLAG_OUTPUT,     'o', "output",     "OUT",   "by default, FILE without its extension"},
    {FLAG_LIBRARY,    0,   "library",    NULL,    "write OUT.c, OUT.h and OUT.json"},
    {FLAG_PREFIX,     0,   "prefix",     "NAME",  "start a library's names with NAME_ (OUT's base name)"},
    {FLAG_SERVER,     0,   "server",     NULL,    "make an executable that speaks the server protocol"},
    {FLAG_TUNING,     0,   "tuning",     "FILE",  "build a tuning file in, as the defaults"},
    {FLAG_EMIT,       0,   "emit",       "STAGE", "print core, imp, kernels, ptx, c or structure"},
    {FLAG_STOP_AFTER, 0,   "stop-after", "PASS",  "with --emit=core, run no later pass"},
    {0},
};
// clang-format on

typedef enum { STAGE_CORE, STAGE_IMP, STAGE_KERNELS, STAGE_PTX, STAGE_C, STAGE_STRUCTURE } Stage;
static const char *const stage_names[] = {"core", "imp", "kernels", "ptx", "c", "structure", NULL};
static const Goal stage_goals[] = {GOAL_CORE,    GOAL_IMP,        GOAL_KERNELS,
                                   GOAL_KERNELS, GOAL_EXECUTABLE, GOAL_CORE};

enum { PTX_ARCHITECTURE = 90 };

typedef struct {
    Command *command;
    Compile compile;
    const char *output;
    bool library, server, emits, names_backend;
    Stage stage;
} Job;

static ExitStatus take_argument(Job *job, int argument) {
    const Command *command = job->command;
    Request *request = &job->compile.request;
    ExitStatus status = EXIT_DONE;
    int choice = 0;
    switch (argument) {
    case FLAG_BACKEND:
        status = command_choice(command, backend_names, &choice);
        request->backend = (Backend)choice;
        job->names_backend = true;
        return status;
    case FLAG_EMIT:
        status = command_choice(command, stage_names, &choice);
        job->stage = (Stage)choice;
        job->emits = true;
        return status;
    case FLAG_OUTPUT: job->output = command->args.value; return EXIT_DONE;
    case FLAG_PREFIX: request->prefix = command->args.value; return EXIT_DONE;
    case FLAG_TUNING: request->tuning = command->args.value; return EXIT_DONE;
    case FLAG_LIBRARY: job->library = true; return EXIT_DONE;
    case FLAG_SERVER: job->server = true; return EXIT_DONE;
    case FLAG_STOP_AFTER: return compile_read_pass(command, &request->stop_after);
    default: return compile_take_argument(&job->compile, command, argument);
    }
}

static const char *as_identifier(Arena *arena, const char *name) {
    Text text = {.arena = arena};
    if (!*name || isdigit((unsigned char)*name)) text_put(&text, "arr_");
    for (const char *c = name; *c; c++)
        text_char(&text, (char)(isalnum((unsigned char)*c) ? *c : '_'));
    return text_string(&text);
}

static ExitStatus settle_stage(Job *job) {
    Request *request = &job->compile.request;
    bool is_device_code = job->stage == STAGE_KERNELS || job->stage == STAGE_PTX;
    if (is_device_code && !job->names_backend) request->backend = BACKEND_CUDA;
    request->goal = stage_goals[job->stage];
    if (job->stage == STAGE_PTX && request->backend != BACKEND_CUDA)
        return command_misuse(job->command, "--emit=ptx needs --backend=cuda");
    if (request->goal == GOAL_CORE && path_is_imp(request->path))
        return command_misuse(job->command, "%s is Imp, which has no Core", request->path);
    return EXIT_DONE;
}

static ExitStatus settle_output(Job *job) {
    const Command *command = job->command;
    Request *request = &job->compile.request;
    if (!job->output)
        job->output = arena_string(command->arena, request->path,
                                   (size_t)(path_extension(request->path) - request->path));
    request->goal = job->library ? GOAL_LIBRARY : job->server ? GOAL_SERVER : GOAL_EXECUTABLE;
    if (!job->library) return EXIT_DONE;
    const char *name = path_base_name(job->output);
    if (!*name)
        return command_misuse(command, "-o needs a library's name, not the folder \"%s\"",
                              job->output);
    request->header_name = arena_format(command->arena, "%s.h", name);
    if (!request->prefix) request->prefix = as_identifier(command->arena, name);
    if (strcmp(request->prefix, as_identifier(command->arena, request->prefix)) == 0)
        return EXIT_DONE;
    return command_misuse(command, "--prefix must be a C identifier, not \"%s\"", request->prefix);
}

static ExitStatus settle_request(Job *job) {
    const Command *command = job->command;
    const Request *request = &job->compile.request;
    if (!request->path) return command_misuse(command, "no file was given");
    if (job->library + job->server + job->emits > 1)
        return command_misuse(command, "--library, --server and --emit exclude each other");
    if (request->prefix && !job->library)
        return command_misuse(command, "--prefix needs --library");
    if (request->tuning && job->emits && job->stage != STAGE_C)
        return command_misuse(command, "of the stages, only --emit=c holds the --tuning");
    if (request->stop_after && !(job->emits && job->stage == STAGE_CORE))
        return command_misuse(command, "--stop-after needs --emit=core");
    return job->emits ? settle_stage(job) : settle_output(job);
}

static ExitStatus write_output(const Job *job, const char *suffix, const void *bytes, size_t length,
                               unsigned mode) {
    const char *path = arena_format(job->command->arena, "%s%s", job->output, suffix);
    if (paths_are_one_file(path, job->compile.request.path))
        return command_misuse(
            job->command, "the output would replace the program %s; choose another with -o", path);
    if (arr_file_replace(path, bytes, length, mode)) return EXIT_DONE;
    return command_error("cannot write %s: %s", path, ARR_CAUSE(errno));
}

static ExitStatus write_library(const Job *job) {
    const Products *made = &job->compile.products;
    ExitStatus status = write_output(job, ".c", made->source.at, made->source.len, 0666);
    if (status == EXIT_DONE)
        status = write_output(job, ".h", made->header.at, made->header.len, 0666);
    if (status == EXIT_DONE)
        status = write_output(job, ".json", made->manifest.at, made->manifest.len, 0666);
    return status;
}

static ExitStatus write_executable(const Job *job) {
    ArrBuffer executable = {0};
    ExitStatus status = toolchain_link(job->command->arena, &job->compile, "", &executable);
    if (status == EXIT_DONE) status = write_output(job, "", executable.at, executable.len, 0777);
    arr_buffer_free(&executable);
    return status;
}

static ExitStatus show_text(const Job *job, const char *text) {
    if (job->output) return write_output(job, "", text, strlen(text), 0666);
    fputs(text, stdout);
    return command_finish_output();
}

static ExitStatus show_ptx(const Job *job) {
    ArrBuild build = {text_string(&job->compile.products.source), "", "",
                      .strict_fp = job->compile.request.strict_fp};
    ArrCudaTarget target = {.architecture = PTX_ARCHITECTURE, .ptx = true};
    ArrBuffer ptx = {0}, error = {0};
    ExitStatus status = arr_cuda_compile(&build, &target, &ptx, NULL, &error) == ARR_OK
                            ? show_text(job, arr_buffer_string(&ptx))
                            : command_error("%s", arr_buffer_string(&error));
    arr_buffer_free(&ptx);
    arr_buffer_free(&error);
    return status;
}

static void print_stage(Compilation *c, void *data) {
    Job *job = data;
    Products *made = &job->compile.products;
    Text text = {.arena = c->arena};
    if (job->stage == STAGE_CORE) core_print(&text, made->core);
    if (job->stage == STAGE_IMP) imp_print(&text, made->imp);
    if (job->stage == STAGE_STRUCTURE) structure_print(&text, made->core);
    made->source = text;
}

static ExitStatus show_stage(Job *job) {
    if (job->stage == STAGE_PTX) return show_ptx(job);
    ExitStatus status = EXIT_DONE;
    if (job->stage != STAGE_KERNELS && job->stage != STAGE_C)
        status = compile_continue(&job->compile, print_stage, job);
    return status == EXIT_DONE ? show_text(job, text_string(&job->compile.products.source))
                               : status;
}

ExitStatus command_compile(Command *command) {
    const ArrFlag *const flags[] = {own_flags, compile_flags, help_flags, NULL};
    Job job = {.command = command, .compile = compile_new()};
    ExitStatus status = EXIT_DONE;
    for (int argument;
         status == EXIT_DONE && (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(
                command, "FILE",
                "Compiles a .arr, .fut or .imp program, by default to an executable.", flags);
        status = take_argument(&job, argument);
    }
    if (status == EXIT_DONE) status = settle_request(&job);
    if (status == EXIT_DONE) status = compile_run(&job.compile);
    if (status == EXIT_DONE)
        status = job.emits     ? show_stage(&job)
                 : job.library ? write_library(&job)
                               : write_executable(&job);
    compile_free(&job.compile);
    return status;
}
