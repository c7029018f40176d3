// command.c: see command.h.
#include "driver/command/command.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/formats/literal.h"

const ArrFlag help_flags[] = {{FLAG_HELP, 'h', "help", NULL, "print this"}, {0}};

ExitStatus command_error(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("arrc: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    return EXIT_REJECTED;
}

ExitStatus command_misuse(const Command *command, const char *format, ...) {
    if (command->description) return EXIT_USAGE;
    Text message = {.arena = command->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&message, format, args);
    va_end(args);
    command_error("%s; try %s --help", text_string(&message), command->name);
    return EXIT_USAGE;
}

ExitStatus command_bad_argument(const Command *command, int argument) {
    if (argument == ARR_ARGUMENT_BAD) return command_misuse(command, "%s", command->args.error);
    return command_misuse(command, "unexpected \"%s\"", command->args.value);
}

static ExitStatus describe(const Command *command, const char *operands, const char *purpose,
                           const ArrFlag *const *flags) {
    command->description->operands = operands;
    command->description->purpose = purpose;
    for (; *flags; flags++)
        for (const ArrFlag *flag = *flags; flag->id; flag++)
            if (flag->help) PUSH(command->arena, &command->description->flags, flag);
    return EXIT_DONE;
}

ExitStatus command_help(const Command *command, const char *operands, const char *purpose,
                        const ArrFlag *const *flags) {
    if (command->description) return describe(command, operands, purpose, flags);
    printf("usage: %s [OPTION]...%s%s\n%s\n\n", command->name, *operands ? " " : "", operands,
           purpose);
    arr_print_flags(stdout, flags);
    return command_finish_output();
}

ExitStatus command_choice(const Command *command, const char *const *choices, int *index) {
    if (command->description) {
        Words kept = {0}; // The array may be the caller's own.
        for (int i = 0; i == 0 || choices[i - 1]; i++) PUSH(command->arena, &kept, choices[i]);
        command->description->choices = kept.at;
    }
    Text list = {.arena = command->arena};
    for (int i = 0; choices[i]; i++) {
        *index = i;
        if (strcmp(choices[i], command->args.value) == 0) return EXIT_DONE;
        text_format(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return command_misuse(command, "--%s must be %s, not \"%s\"", command->args.flag->name,
                          text_string(&list), command->args.value);
}

ExitStatus command_count(const Command *command, int64_t least, int64_t *count) {
    if (arr_parse_count(command->args.value, count) && *count >= least) return EXIT_DONE;
    return command_misuse(command, "--%s needs a whole number from %" PRId64 " up, not \"%s\"",
                          command->args.flag->name, least, command->args.value);
}

ExitStatus command_share(const Command *command, double *share) {
    char *end;
    *share = strtod(command->args.value, &end);
    if (end > command->args.value && !*end && isfinite(*share) && *share >= 0) return EXIT_DONE;
    return command_misuse(command, "--%s needs a number from 0 up, not \"%s\"",
                          command->args.flag->name, command->args.value);
}

ExitStatus command_keep_value(const Command *command, Words *values) {
    PUSH(command->arena, values, command->args.value);
    return EXIT_DONE;
}

ExitStatus command_pass_on(const Command *command, Words *flags) {
    const ArrArguments *args = &command->args;
    PUSH(command->arena, flags,
         arena_format(command->arena, "--%s=%s", args->flag->name, args->value));
    return EXIT_DONE;
}

ExitStatus command_finish_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return EXIT_DONE;
    return command_error("cannot write to standard output: %s", ARR_CAUSE(errno));
}
