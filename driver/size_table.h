// size_table.h: a compiled program's sizes as the runtime sees them, so that arrc can read a tuning
// file by the runtime's own rules without running the program.
#ifndef ARRC_DRIVER_SIZE_TABLE_H
#define ARRC_DRIVER_SIZE_TABLE_H

#include "backend_gpu/imp/imp.h"
#include "backend_gpu/target.h"
#include "runtime/buffer.h"

// It has nothing but the backend and the sizes, which have no macros. Call it within
// compilation_run.
ArrProgram size_table(const ImpProgram *imp, Backend backend);

// Moves what the runtime has written into an arena, before anything can unwind.
const char *size_table_keep(Arena *arena, ArrBuffer *buffer);

// The text of a tuning file for the program. Unknown names become warnings, and a file that cannot
// be read or is illegal rejects the compilation.
const char *size_table_read_tuning(const ImpProgram *imp, Backend backend, const char *path);

#endif
