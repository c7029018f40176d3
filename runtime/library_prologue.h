// library_prologue.h: opens the runtime's text in a self-contained library, before any header.
#if !defined(_POSIX_C_SOURCE) && !defined(_GNU_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif
// A program needs only part of the runtime.
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
// Those that may define inline functions must not come after library_hot.h.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#if ARR_KNOWS_SIZES
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif
