// command.h: what every subcommand of arrc is given, and how it ends.
#ifndef ARRC_DRIVER_COMMAND_COMMAND_H
#define ARRC_DRIVER_COMMAND_COMMAND_H

#include "driver/words.h"
#include "runtime/executable/arguments.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_REJECTED = 1, // The program or its input is at fault, or a test failed.
    EXIT_USAGE = 2,
    EXIT_FAULT = 70, // A fault in arrc.
    EXIT_SKIPPED = 77,
} ExitStatus;

// What a subcommand gives as its help, and the choices of a flag that it was given.
typedef struct {
    const char *operands, *purpose;
    VEC(const ArrFlag *) flags;
    const char *const *choices;
} CommandDescription;

typedef struct {
    Arena *arena;     // Lives as long as the command.
    const char *name; // As typed: "arrc test".
    ArrArguments args;
    CommandDescription *description; // If set, it is filled in and nothing is printed.
} Command;

ExitStatus command_compile(Command *command);
ExitStatus command_check(Command *command);
ExitStatus command_run(Command *command);
ExitStatus command_test(Command *command);
ExitStatus command_bench(Command *command);
ExitStatus command_autotune(Command *command);
ExitStatus command_explain(Command *command);
ExitStatus command_verify(Command *command);
ExitStatus command_dataset(Command *command);
ExitStatus command_devices(Command *command);

// A subcommand's own flags count from FLAG_FIRST_OWN.
enum { FLAG_HELP = 1, FLAG_FIRST_OWN = 100 };
extern const ArrFlag help_flags[];

// These print one line on standard error.
ExitStatus command_error(const char *format, ...) PRINTF_LIKE(1);
ExitStatus command_misuse(const Command *command, const char *format, ...) PRINTF_LIKE(2);
// For an argument that the command has no use for.
ExitStatus command_bad_argument(const Command *command, int argument);

ExitStatus command_help(const Command *command, const char *operands, const char *purpose,
                        const ArrFlag *const *flags);
// Reads the current flag's value as one of `choices`, which ends with NULL.
ExitStatus command_choice(const Command *command, const char *const *choices, int *index);
// Reads it as a whole number, `least` or more.
ExitStatus command_count(const Command *command, int64_t least, int64_t *count);
// Reads it as a finite number from 0 up.
ExitStatus command_share(const Command *command, double *share);
// These add to a list: the flag's value, or the whole flag, for another process to read.
ExitStatus command_keep_value(const Command *command, Words *values);
ExitStatus command_pass_on(const Command *command, Words *flags);
// Flushes standard output, and turns a failure to write into an error.
ExitStatus command_finish_output(void);

#endif
