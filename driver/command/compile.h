// compile.h: what the tools that compile have in common: their flags, and running the pipeline
// with its diagnostics printed.
#ifndef ARRC_DRIVER_COMMAND_COMPILE_H
#define ARRC_DRIVER_COMMAND_COMPILE_H

#include "compiler/base/diag.h"
#include "driver/command/command.h"
#include "driver/pipeline.h"

typedef struct {
    Request request;
    DiagFormat diagnostics;
    Compilation *c; // Holds the products.
    Products products;
} Compile;

// Each ends with NULL. The first starts with the Backends, in order.
enum { ENGINE_INTERPRETER = BACKEND_CUDA + 1 };
extern const char *const engine_names[], *const backend_names[];

extern const ArrFlag compile_flags[];

// With the defaults that the terminal and the environment give.
Compile compile_new(void);
void compile_free(Compile *compile);
// Takes one of compile_flags or the program's path, and rejects anything else.
ExitStatus compile_take_argument(Compile *compile, const Command *command, int argument);
// Reads the current flag's value as a mode of --fp.
ExitStatus compile_read_fp(const Command *command, bool *is_strict);
// Reads it as a pass's name.
ExitStatus compile_read_pass(const Command *command, const char **name);

ExitStatus compile_run(Compile *compile);
// Runs more work on the compilation, and reports why if it unwinds.
ExitStatus compile_continue(Compile *compile, void (*work)(Compilation *, void *), void *data);
// Appends the executable that the C compiler makes of the products. Prints any error.
ExitStatus compile_link(Arena *arena, const Compile *compile, const char *cache_directory,
                        ArrBuffer *executable);

#endif
