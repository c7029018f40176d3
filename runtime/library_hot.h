// library_hot.h: opens the runtime's code in a library. That stands after the program, whose own
// code no pragma may reach. The first part runs often, but gains little from the dearer passes.
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
#pragma GCC optimize("O1")
#endif
