// command_run.c: arrc run, which compiles a program and becomes it. arrc's own passes take
// milliseconds and always run; what is cached is the C compiler's work.
#include <string.h>
#include <unistd.h>

#include "driver/command/compile.h"
#include "driver/command/interpreted.h"
#include "driver/command/tuning_file.h"
#include "driver/devices.h"
#include "driver/process.h"
#include "runtime/cache.h"
#include "runtime/cause.h"
#include "runtime/executable/executable.h"

extern char **environ; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): it is libc's.

enum { FLAG_BACKEND = FLAG_FIRST_OWN, FLAG_QUIET, FLAG_SERVER, FLAG_PLAN, FLAG_STOP_AFTER };

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_BACKEND,    0,   "backend",    "NAME",    "cuda, opencl, c or interpreter (the first that has a device)"},
    {FLAG_QUIET,      'q', "quiet",      NULL,      "do not say which device was chosen"},
    {FLAG_SERVER,     0,   "server",     NULL,      "speak the server protocol"},
    {FLAG_PLAN,       0,   "plan",       "BACKEND", "interpret the program as planned for that backend"},
    {FLAG_STOP_AFTER, 0,   "stop-after", "PASS",    "interpret the program as it stands after that pass"},
    {0},
};
// clang-format on

enum { ENGINE_BEST = -1 };

typedef struct {
    Command *command;
    Compile compile;
    int engine;
    bool quiet, server, names_tuning, has_interpreter_flag;
    Words arguments; // For the program, after its name.
    Words data_files;
    const char *device, *platform, *cache_directory;
} Job;

// The flags that decide where the program runs matter here too.
static void forward_flag(Job *job) {
    const ArrArguments *args = &job->command->args;
    const char *name = args->flag->name;
    if (strcmp(name, "device") == 0) job->device = args->value;
    if (strcmp(name, "platform") == 0) job->platform = args->value;
    if (strcmp(name, "cache-dir") == 0) job->cache_directory = args->value;
    job->names_tuning |= strcmp(name, "tuning") == 0 || strcmp(name, "no-tuning") == 0;
    Arena *arena = job->command->arena;
    PUSH(arena, &job->arguments, arena_format(arena, "--%s", name));
    if (args->value) PUSH(arena, &job->arguments, args->value);
}

static ExitStatus take_argument(Job *job, int argument) {
    const Command *command = job->command;
    Request *request = &job->compile.request;
    job->has_interpreter_flag |= argument == FLAG_PLAN || argument == FLAG_STOP_AFTER;
    switch (argument) {
    case FLAG_BACKEND: return command_choice(command, engine_names, &job->engine);
    case FLAG_QUIET: job->quiet = true; return EXIT_DONE;
    case FLAG_SERVER: job->server = true; return EXIT_DONE;
    case FLAG_STOP_AFTER: return compile_read_pass(command, &request->stop_after);
    case FLAG_PLAN: {
        int backend = 0;
        ExitStatus status = command_choice(command, backend_names, &backend);
        request->backend = (Backend)backend;
        return status;
    }
    default:
        if (argument == ARR_ARGUMENT_OPERAND && request->path) {
            PUSH(command->arena, &job->data_files, command->args.value);
            return EXIT_DONE;
        }
        if (argument < ARR_FIRST_EXECUTABLE_FLAG)
            return compile_take_argument(&job->compile, command, argument);
        forward_flag(job);
        return EXIT_DONE;
    }
}

static ExitStatus interpret(Job *job) {
    Request *request = &job->compile.request;
    if (path_is_imp(request->path))
        return command_misuse(job->command, "the interpreter does not run Imp");
    request->goal = GOAL_CORE;
    ExitStatus status = compile_run(&job->compile);
    return status == EXIT_DONE ? interpreted_main(&job->compile, job->server, job->arguments)
                               : status;
}

// It runs from memory: the bytes that were checked are the ones that run, whatever happens to the
// cache, and nothing is left to clean up.
static ExitStatus become(Job *job, const ArrBuffer *executable) {
    PUSH(job->command->arena, &job->arguments, NULL);
    int file = anonymous_file();
    if (file >= 0 && anonymous_file_write(file, executable->at, executable->len))
        fexecve(file, (char **)job->arguments.at, environ);
    ExitStatus status = command_error("cannot start the compiled program: %s", ARR_CAUSE(errno));
    if (file >= 0) close(file);
    return status;
}

static ExitStatus compile_and_become(Job *job) {
    Arena *arena = job->command->arena;
    Request *request = &job->compile.request;
    const char *name = NULL;
    if (job->engine == ENGINE_BEST) {
        const char *why =
            devices_find_best(arena, job->device, job->platform, &request->backend, &name);
        if (why) return command_error("%s", why);
    } else {
        request->backend = (Backend)job->engine;
    }
    request->goal = job->server ? GOAL_SERVER : GOAL_EXECUTABLE;
    ExitStatus status = compile_run(&job->compile);
    if (status != EXIT_DONE) return status;
    if (name && !job->quiet)
        fprintf(stderr, "arrc: running with %s on %s\n", backend_names[request->backend], name);

    ArrBuffer usual_directory = {0}, executable = {0};
    arr_cache_default_directory(&usual_directory);
    const char *cache =
        job->cache_directory ? job->cache_directory : arr_buffer_string(&usual_directory);
    status = compile_link(arena, &job->compile, cache, &executable);
    if (status == EXIT_DONE) status = become(job, &executable);
    arr_buffer_free(&usual_directory);
    arr_buffer_free(&executable);
    return status;
}

ExitStatus command_run(Command *command) {
    const ArrFlag *const flags[] = {own_flags, compile_flags, arr_run_flags, arr_context_flags,
                                    NULL};
    Job job = {.command = command, .compile = compile_new(), .engine = ENGINE_BEST};
    PUSH(command->arena, &job.arguments, command->name);
    for (int argument; (argument = arr_next_argument(&command->args, flags));) {
        if (argument > 0 && strcmp(command->args.flag->name, "help") == 0)
            return command_help(command, "FILE [DATA]...", "Compiles a program and runs it.",
                                flags);
        ExitStatus status = take_argument(&job, argument);
        if (status != EXIT_DONE) return status;
    }
    if (!job.compile.request.path) return command_misuse(command, "no file was given");
    if (job.has_interpreter_flag && job.engine != ENGINE_INTERPRETER)
        return command_misuse(command, "--plan and --stop-after need --backend=interpreter");
    const char *tuning = tuning_beside(command->arena, job.compile.request.path);
    if (tuning && !job.names_tuning)
        PUSH(command->arena, &job.arguments, arena_format(command->arena, "--tuning=%s", tuning));
    PUSH(command->arena, &job.arguments, "--");
    EACH (i, job.data_files) PUSH(command->arena, &job.arguments, job.data_files.at[i]);
    ExitStatus status =
        job.engine == ENGINE_INTERPRETER ? interpret(&job) : compile_and_become(&job);
    compile_free(&job.compile);
    return status;
}
