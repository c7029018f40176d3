// library_cold.h: opens the part of a library that sets up, tears down, reports, or waits on a
// driver. Optimising it would gain nothing, and take most of the time that compiling the library
// does. So it stands after the program, whose own code these pragmas must not reach.
#if defined(__clang__)
#pragma clang optimize off
#elif defined(__GNUC__)
#pragma GCC optimize("O0")
#endif
