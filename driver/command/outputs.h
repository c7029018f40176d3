// outputs.h: the files that one compilation writes. Either all of them appear, each whole, or none
// does; and a file that arrc did not generate is left alone unless the user forces it.
#ifndef ARRC_DRIVER_COMMAND_OUTPUTS_H
#define ARRC_DRIVER_COMMAND_OUTPUTS_H

#include "driver/command/command.h"

typedef struct {
    const char *path;
    const char *bytes;
    size_t length;
    bool is_executable;
} Output;

typedef struct {
    const Command *command;
    Words inputs;        // The program first. Not even force replaces one.
    const char *depfile; // Or NULL.
    bool force;
    VEC(Output) files;
} Outputs;

// The first line of a text file that carries no mark of its own, as a comment that starts so.
const char *outputs_marked(Arena *arena, const char *comment, const char *text);
// Adds to the C of an executable what lets arrc know it later.
void outputs_mark_executable(Text *source);
// Also writes the depfile, which says that the first file depends on the inputs.
ExitStatus outputs_write(Outputs *outputs);

#endif
