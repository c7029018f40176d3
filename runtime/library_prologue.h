// library_prologue.h: opens the runtime's text in a self-contained library, before any header.
#if !defined(_POSIX_C_SOURCE) && !defined(_GNU_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif
