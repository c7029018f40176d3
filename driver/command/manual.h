// manual.h: arrc's man page and shell completion, made from what each tool gives as its --help.
#ifndef ARRC_DRIVER_COMMAND_MANUAL_H
#define ARRC_DRIVER_COMMAND_MANUAL_H

#include "driver/command/command.h"

typedef struct {
    const char *word; // "" for arrc without a tool's name.
    ExitStatus (*run)(Command *);
    const char *summary;
} Tool;

// The first tool is the one without a name.
ExitStatus manual_print_page(Command *command, const Tool *tools, size_t count);
// `shell` is bash, zsh or fish.
ExitStatus manual_print_completion(Command *command, const Tool *tools, size_t count,
                                   const char *shell);

// What a tool says of itself. `flag` is NULL, or the name of a flag whose choices are wanted.
CommandDescription manual_describe(Arena *arena, const Tool *tool, const char *flag);

#endif
