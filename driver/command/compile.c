// compile.c: see compile.h.
#include "driver/command/compile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/command/outputs.h"
#include "driver/paths.h"
#include "driver/toolchain.h"

const char *const engine_names[] = {"c", "opencl", "cuda", "interpreter", NULL};
const char *const backend_names[] = {"c", "opencl", "cuda", NULL};

enum {
    FLAG_FP = FLAG_HELP + 1,
    FLAG_DIAGNOSTICS,
    FLAG_TIME_PASSES,
    FLAG_DUMP_AFTER,
    FLAG_VERIFY_PASSES
};

// clang-format off
const ArrFlag compile_flags[] = {
    {FLAG_FP,            0, "fp",            "MODE",   "strict, or fused (the default), where a multiply and an add may round once"},
    {FLAG_DIAGNOSTICS,   0, "diagnostics",   "FORMAT", "plain, colour (the default on a terminal) or json"},
    {FLAG_TIME_PASSES,   0, "time-passes",   NULL,     "report the time in each pass"},
    {FLAG_DUMP_AFTER,    0, "dump-after",    "PASS",   "print the program after that pass, or after all"},
    {FLAG_VERIFY_PASSES, 0, "verify-passes", NULL,     "check the compiler's own work after each pass"},
    {0},
};
// clang-format on

static bool terminal_takes_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

Compile compile_new(void) {
    return (Compile){
        .request.verify = pipeline_verifies_by_default(),
        .diagnostics = terminal_takes_colour() ? DIAG_COLOUR : DIAG_PLAIN,
    };
}

void compile_free(Compile *compile) {
    if (compile->c) compilation_free(compile->c);
    compile->c = NULL;
    compile->products = (Products){0};
}

ExitStatus compile_read_fp(const Command *command, bool *is_strict) {
    static const char *const modes[] = {"fused", "strict", NULL};
    int mode = 0;
    ExitStatus status = command_choice(command, modes, &mode);
    *is_strict = mode == 1;
    return status;
}

ExitStatus compile_read_pass(const Command *command, const char **name) {
    *name = command->args.value;
    if (pipeline_has_pass(*name)) return EXIT_DONE;
    return command_misuse(command, "there is no pass \"%s\" (--time-passes lists them)", *name);
}

ExitStatus compile_take_argument(Compile *compile, const Command *command, int argument) {
    static const char *const formats[] = {
        [DIAG_PLAIN] = "plain", [DIAG_COLOUR] = "colour", [DIAG_JSON] = "json", NULL};
    Request *request = &compile->request;
    ExitStatus status = EXIT_DONE;
    int choice = 0;
    switch (argument) {
    case FLAG_FP: return compile_read_fp(command, &request->strict_fp);
    case FLAG_DIAGNOSTICS:
        status = command_choice(command, formats, &choice);
        compile->diagnostics = (DiagFormat)choice;
        return status;
    case FLAG_DUMP_AFTER:
        request->dump_after = "all";
        return strcmp(command->args.value, "all") == 0
                   ? EXIT_DONE
                   : compile_read_pass(command, &request->dump_after);
    case FLAG_TIME_PASSES: request->time_passes = true; return EXIT_DONE;
    case FLAG_VERIFY_PASSES: request->verify = true; return EXIT_DONE;
    default:
        if (argument != ARR_ARGUMENT_OPERAND || request->path)
            return command_bad_argument(command, argument);
        request->path = command->args.value;
        return EXIT_DONE;
    }
}

static ExitStatus report_unwind(const Compile *compile, Unwind unwind) {
    switch (unwind) {
    case UNWIND_NONE: return EXIT_DONE;
    case UNWIND_REJECTED: return EXIT_REJECTED;
    case UNWIND_EXHAUSTED: return command_error("out of memory for %s", compile->request.path);
    case UNWIND_FAULT: break;
    }
    command_error("internal fault on %s, which is a bug in arrc: %s", compile->request.path,
                  compile->c->fault);
    return EXIT_FAULT;
}

ExitStatus compile_continue(Compile *compile, void (*work)(Compilation *, void *), void *data) {
    return report_unwind(compile, compilation_run(compile->c, work, data));
}

static void run_pipeline(Compilation *c, void *data) {
    Compile *compile = data;
    pipeline_run(c, &compile->request, &compile->products);
}

static void print_messages(Compilation *c, void *data) {
    const Compile *compile = data;
    if (compile->products.log.len > 0) fputs(text_string(&compile->products.log), stderr);
    Text text = {.arena = c->arena};
    diag_render(c, compile->diagnostics, &text);
    fputs(text_string(&text), stderr);
}

ExitStatus compile_run(Compile *compile) {
    compile->c = compilation_new();
    if (!compile->c) return command_error("out of memory");
    Unwind unwind = compilation_run(compile->c, run_pipeline, compile);
    ExitStatus printing = compile_continue(compile, print_messages, compile);
    return unwind == UNWIND_NONE ? printing : report_unwind(compile, unwind);
}

ExitStatus compile_link(Arena *arena, const Compile *compile, const char *cache_directory,
                        ArrBuffer *executable) {
    Text source = {.arena = arena};
    text_append(&source, compile->products.source.at, compile->products.source.len);
    outputs_mark_executable(&source);
    ToolchainJob job = {&source, compile->request.backend, compile->request.strict_fp,
                        path_of_runtime(arena), cache_directory};
    if (!job.runtime)
        return command_error("cannot find libarrrt.a; run arrc from its build folder, or install "
                             "it with meson install");
    ToolchainProblem problem = toolchain_build(arena, &job, executable);
    if (!problem.message) return EXIT_DONE;
    fputs(problem.output, stderr);
    command_error("%s", problem.message);
    return problem.is_fault ? EXIT_FAULT : EXIT_REJECTED;
}
