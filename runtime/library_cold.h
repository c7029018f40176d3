// library_cold.h: opens the part of a library that sets up, tears down, reports, or waits on a
// driver. Optimising it would gain nothing, and take most of the time that the library's
// compilation does.
#if defined(__clang__)
#pragma clang optimize off
#elif defined(__GNUC__) && !(defined(_FORTIFY_SOURCE) && _FORTIFY_SOURCE > 0) // That needs some.
#pragma GCC optimize("O0")
#endif
