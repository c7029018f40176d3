// command_check.c: arrc check, which reports a program's errors and warnings and writes nothing.
#include "driver/command/compile.h"

ExitStatus command_check(Command *command) {
    const ArrFlag *const flags[] = {compile_flags, help_flags, NULL};
    Compile compile = compile_new();
    Words paths = {0};
    for (int argument; (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(command, "FILE...", "Reports each program's errors and warnings.",
                                flags);
        ExitStatus status = EXIT_DONE;
        if (argument == ARR_ARGUMENT_OPERAND)
            PUSH(command->arena, &paths, command->args.value);
        else
            status = compile_take_argument(&compile, command, argument);
        if (status != EXIT_DONE) return status;
    }
    if (paths.len == 0) return command_misuse(command, "no file was given");

    ExitStatus worst = EXIT_DONE;
    compile.request.goal = GOAL_CHECK;
    EACH (i, paths) {
        compile.request.path = paths.at[i];
        ExitStatus status = compile_run(&compile);
        if (status > worst) worst = status;
        compile_free(&compile);
    }
    return worst;
}
