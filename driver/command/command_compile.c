// command_compile.c: arrc without a tool's name: a program to an executable, a library, or the
// text of one stage.
#include <ctype.h>
#include <string.h>

#include "driver/command/built_in_kernels.h"
#include "driver/command/compile.h"
#include "driver/command/outputs.h"
#include "driver/command/structure.h"
#include "driver/paths.h"
#include "runtime/cuda_compiler.h"

enum {
    FLAG_BACKEND = FLAG_FIRST_OWN,
    FLAG_OUTPUT,
    FLAG_LIBRARY,
    FLAG_PREFIX,
    FLAG_TUPLE_PARTS,
    FLAG_SERVER,
    FLAG_CUBIN,
    FLAG_DEPFILE,
    FLAG_FORCE,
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
    {FLAG_TUPLE_PARTS, 0,  "tuple-parts", NULL,   "return a tuple as its parts, as Futhark's C API did before 0.26.1"},
    {FLAG_SERVER,     0,   "server",     NULL,    "make an executable that speaks the server protocol"},
    {FLAG_TUNING,     0,   "tuning",     "FILE",  "build a tuning file in, as the defaults"},
    {FLAG_CUBIN,      0,   "cubin",      "LIST",  "build CUDA kernels in for architectures such as sm_80,sm_90"},
    {FLAG_DEPFILE,    0,   "depfile",    "FILE",  "list the files that were read, for make and ninja"},
    {FLAG_FORCE,      0,   "force",      NULL,    "replace files that arrc did not generate"},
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
    Outputs outputs;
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
    case FLAG_CUBIN:
        request->architectures = command->args.value;
        request->compile_kernels = built_in_kernels;
        return EXIT_DONE;
    case FLAG_TUPLE_PARTS: request->tuples_in_parts = true; return EXIT_DONE;
    case FLAG_DEPFILE: job->outputs.depfile = command->args.value; return EXIT_DONE;
    case FLAG_FORCE: job->outputs.force = true; return EXIT_DONE;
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
                                   (size_t)(arr_extension(request->path) - request->path));
    request->goal = job->library ? GOAL_LIBRARY : job->server ? GOAL_SERVER : GOAL_EXECUTABLE;
    if (!job->library) return EXIT_DONE;
    const char *name = arr_base_name(job->output);
    if (!*name)
        return command_misuse(command, "-o needs a library's name, not the folder \"%s\"",
                              job->output);
    if (!request->prefix) request->prefix = as_identifier(command->arena, name);
    if (strcmp(request->prefix, as_identifier(command->arena, request->prefix)) == 0)
        return EXIT_DONE;
    return command_misuse(command, "--prefix must be a C identifier, not \"%s\"", request->prefix);
}

static ExitStatus check_cubin(const Job *job) {
    const Request *request = &job->compile.request;
    if (request->backend != BACKEND_CUDA)
        return command_misuse(job->command, "--cubin needs --backend=cuda");
    if (job->emits && job->stage != STAGE_C)
        return command_misuse(job->command, "of the stages, only --emit=c holds the --cubin");
    if (architectures_are_well_formed(request->architectures)) return EXIT_DONE;
    return command_misuse(job->command, "--cubin needs a list such as sm_80,sm_90, not \"%s\"",
                          request->architectures);
}

static ExitStatus settle_request(Job *job) {
    const Command *command = job->command;
    const Request *request = &job->compile.request;
    if (!request->path) return command_misuse(command, "no file was given");
    if (job->library + job->server + job->emits > 1)
        return command_misuse(command, "--library, --server and --emit exclude each other");
    if ((request->prefix || request->tuples_in_parts) && !job->library)
        return command_misuse(command, "--%s needs --library",
                              request->prefix ? "prefix" : "tuple-parts");
    if (job->outputs.depfile && job->emits && !job->output)
        return command_misuse(command, "with --emit, --depfile needs -o");
    if (request->architectures && check_cubin(job) != EXIT_DONE) return EXIT_USAGE;
    if (request->tuning && job->emits && job->stage != STAGE_C)
        return command_misuse(command, "of the stages, only --emit=c holds the --tuning");
    if (request->stop_after && !(job->emits && job->stage == STAGE_CORE))
        return command_misuse(command, "--stop-after needs --emit=core");
    return job->emits ? settle_stage(job) : settle_output(job);
}

static void add_output(Job *job, const char *suffix, const char *bytes, size_t length) {
    Arena *arena = job->command->arena;
    PUSH(arena, &job->outputs.files,
         (Output){arena_format(arena, "%s%s", job->output, suffix), bytes, length,
                  .is_executable = !job->library && !job->emits});
}

static ExitStatus write_outputs(Job *job) {
    Arena *arena = job->command->arena;
    const Request *request = &job->compile.request;
    Sources sources = job->compile.c->sources;
    PUSH(arena, &job->outputs.inputs, request->path);
    EACH (i, sources)
        if (!sources.at[i]->builtin && !paths_are_one_file(sources.at[i]->path, request->path))
            PUSH(arena, &job->outputs.inputs, sources.at[i]->path);
    if (request->tuning) PUSH(arena, &job->outputs.inputs, request->tuning);
    return outputs_write(&job->outputs);
}

static ExitStatus write_library(Job *job) {
    const Products *made = &job->compile.products;
    add_output(job, ".c", made->source.at, made->source.len);
    add_output(job, ".h", made->header.at, made->header.len);
    add_output(job, ".json", made->manifest.at, made->manifest.len);
    return write_outputs(job);
}

static ExitStatus write_executable(Job *job) {
    ArrBuffer executable = {0};
    ExitStatus status = compile_link(job->command->arena, &job->compile, "", &executable);
    add_output(job, "", executable.at, executable.len);
    if (status == EXIT_DONE) status = write_outputs(job);
    arr_buffer_free(&executable);
    return status;
}

static ExitStatus show_text(Job *job, const char *text) {
    if (!job->output) {
        fputs(text, stdout);
        return command_finish_output();
    }
    bool is_c_like =
        job->stage == STAGE_KERNELS || job->stage == STAGE_PTX || job->stage == STAGE_C;
    text = outputs_marked(job->command->arena, is_c_like ? "//" : "--", text);
    add_output(job, "", text, strlen(text));
    return write_outputs(job);
}

static ExitStatus show_ptx(Job *job) {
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
    Job job = {.command = command, .compile = compile_new(), .outputs.command = command};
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
