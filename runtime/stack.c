// stack.c: turns recursion that would overflow the calling thread's stack into an error. Finding
// the stack's bounds can mean reading a file, so that waits until a call has gone some way down.
#include "runtime/context.h"

enum {
    STACK_USED_UNASKED = 16 << 10,
    STACK_MOST_KEPT = 256 << 10, // For one more frame, and the driver or the message below it.
};

// glibc and musl have it, but declare it only under _GNU_SOURCE.
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes);

// A stack that is not the thread's own, such as a coroutine's, has no known floor.
static uintptr_t stack_find_floor(uintptr_t frame) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 1;
    void *lowest = NULL;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    if (frame - (uintptr_t)lowest > bytes) return 1;
    return (uintptr_t)lowest + (bytes / 4 < STACK_MOST_KEPT ? bytes / 4 : STACK_MOST_KEPT);
}

ArrStatus arr_check_stack(ArrContext *ctx) {
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (ctx->stack_start - frame < STACK_USED_UNASKED) return ARR_OK;
    if (!ctx->stack_floor) ctx->stack_floor = stack_find_floor(frame);
    if (frame > ctx->stack_floor) return ARR_OK;
    return arr_error(ctx, ARR_PROGRAM_ERROR,
                     "the program recurses too deeply for the stack of this thread");
}
