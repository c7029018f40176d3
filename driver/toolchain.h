// toolchain.h: generated C to machine code, by the system's C compiler: $CC, or cc, with $CFLAGS
// after our own flags.
#ifndef ARRC_DRIVER_TOOLCHAIN_H
#define ARRC_DRIVER_TOOLCHAIN_H

#include "backend_gpu/target.h"
#include "compiler/base/text.h"
#include "runtime/buffer.h"

typedef struct {
    const Text *source;
    Backend backend;
    bool strict_fp;
    const char *runtime;         // The archive that an executable needs; NULL for a shared object.
    const char *cache_directory; // Empty for none.
} ToolchainJob;

typedef struct {
    const char *message; // NULL if there is no problem.
    const char *output;  // The C compiler's.
    bool is_fault;       // It rejected our code.
} ToolchainProblem;

// Appends the file's bytes, from the cache if they are there.
ToolchainProblem toolchain_build(Arena *arena, const ToolchainJob *job, ArrBuffer *bytes);

#endif
