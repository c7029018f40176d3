// programs.h: the programs that a path on the command line stands for.
#ifndef ARRC_DRIVER_COMMAND_PROGRAMS_H
#define ARRC_DRIVER_COMMAND_PROGRAMS_H

#include "driver/command/command.h"

bool is_program_name(const char *name);
// Appends the file, or all the programs under the folder, in order. Prints any error.
ExitStatus programs_add(Arena *arena, const char *path, Words *programs);

#endif
