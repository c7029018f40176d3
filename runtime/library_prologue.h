// library_prologue.h: opens the runtime's text in a self-contained library, before any header.
#if !defined(_GNU_SOURCE) && (!defined(_POSIX_C_SOURCE) || _POSIX_C_SOURCE < 200809L)
#undef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
// An application's -ffast-math must not change what the program computes.
#if defined(__clang__) && (__FINITE_MATH_ONLY__ || defined(__FAST_MATH__))
#pragma float_control(precise, on)
#elif __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#pragma GCC optimize("no-fast-math")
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
