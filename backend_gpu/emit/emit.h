// emit.h: turns verified Imp into source text. Each of these may rewrite the program's strided
// copies as loops and kernels, and rejects the compilation if the backend cannot run the program.
#ifndef ARRC_EMIT_EMIT_H
#define ARRC_EMIT_EMIT_H

#include "backend_gpu/imp/imp.h"
#include "backend_gpu/target.h"

typedef struct {
    Backend backend;
    bool strict_fp;
    bool server;         // An executable speaks the server protocol.
    const char *runtime; // The text of runtime.h; for a library, followed by the runtime's sources.
    const char *prefix;  // Of a library's names, without the underscore. A C identifier.
    const char *tuning, *tuning_name; // The text of a tuning file to build in, or NULL.
} EmitOptions;

typedef struct {
    Text source, header, manifest;
} LibraryText;

// CUDA C or OpenCL C. It needs the macros that the runtime defines for sizes and limits.
void emit_kernels(Text *out, ImpProgram *p, const EmitOptions *options);
// One C file with a `main`, to be linked with the runtime.
void emit_executable(Text *out, ImpProgram *p, const EmitOptions *options);
LibraryText emit_library(ImpProgram *p, const EmitOptions *options);

#endif
