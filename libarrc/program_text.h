// program_text.h: the C that a module's shared object is compiled from, and what that exports.
#ifndef ARRC_LIBARRC_PROGRAM_TEXT_H
#define ARRC_LIBARRC_PROGRAM_TEXT_H

#include "backend_gpu/imp/imp.h"
#include "libarrc/objects.h"

#define PROGRAM_EXPORTS_NAME "arr_exports"

typedef struct {
    const ArrProgram *program;
    HostFunction *const *functions; // For each entry point.
    void *const *imports; // Where it wants the address of each of the runtime's functions.
} ProgramExports;

Text program_text(ImpProgram *program, Backend backend, bool strict_fp);
// Must come before any of its code runs.
void program_link(const ProgramExports *exports);

#endif
