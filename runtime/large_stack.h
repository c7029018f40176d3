// large_stack.h: runs a function with room for very deep recursion.
#ifndef ARRC_RUNTIME_LARGE_STACK_H
#define ARRC_RUNTIME_LARGE_STACK_H

// Returns what `work` does. The stack takes memory only as it is used; where the system refuses to
// reserve so much it is smaller, or at worst the caller's own.
int arr_with_large_stack(int (*work)(void *), void *data);

#endif
