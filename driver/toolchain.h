// toolchain.h: generated C to an executable, by the system's C compiler: $CC, or cc, with $CFLAGS
// after our own flags.
#ifndef ARRC_DRIVER_TOOLCHAIN_H
#define ARRC_DRIVER_TOOLCHAIN_H

#include "driver/compile.h"
#include "runtime/buffer.h"

// Gives the executable's bytes, from the cache if that folder is not empty. Prints any error.
ExitStatus toolchain_link(Arena *arena, const Compile *compile, const char *cache_directory,
                          ArrBuffer *executable);

#endif
