// large_stack.h: runs a program's main work with room for very deep recursion. It is for a `main`
// only: if even that room runs out, the process ends with a message and status 1.
#ifndef ARRC_RUNTIME_LARGE_STACK_H
#define ARRC_RUNTIME_LARGE_STACK_H

// Returns what `work` does. The stack takes memory only as it is used; where the system refuses to
// reserve so much it is smaller, or at worst the caller's own.
int arr_with_large_stack(int (*work)(void *), void *data, const char *overflow_message);

#endif
