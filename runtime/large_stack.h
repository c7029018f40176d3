// large_stack.h: runs work with room for very deep recursion. The stack takes memory only as it is
// used; where the system refuses to reserve so much it is smaller.
#ifndef ARRC_RUNTIME_LARGE_STACK_H
#define ARRC_RUNTIME_LARGE_STACK_H

#include <stdbool.h>

// For a `main` only: if even that room runs out, the process ends with a message and status 1.
// Returns what `work` does, which at worst runs on the caller's own stack.
int arr_with_large_stack(int (*work)(void *), void *data, const char *overflow_message);
// For a library: it installs no signal handler. False, with nothing run, if no thread can start.
bool arr_on_large_stack(int (*work)(void *), void *data);

#endif
