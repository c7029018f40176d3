#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for pthread_getattr_np.
#include "compiler/base/compilation.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

Compilation *compilation_new(void) {
    Compilation *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    c->arena = &c->arenas[0];
    c->scratch = &c->arenas[1];
    c->arena->escape = c->scratch->escape = &c->escape;
    return c;
}

void compilation_free(Compilation *c) {
    if (!c) return;
    arena_release(c->arena);
    arena_release(c->scratch);
    free(c);
}

// Stacks grow down. Where the system does not say how far, the usual 8 MiB is assumed.
static uintptr_t find_stack_limit(void) {
    enum { USUAL_BYTES = 8 << 20, MOST_BYTES = 256 << 20 };
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), limit = here - USUAL_BYTES;
#ifdef __linux__
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return limit;
    void *lowest = NULL;
    size_t bytes = 0;
    if (pthread_attr_getstack(&attributes, &lowest, &bytes) == 0 && (uintptr_t)lowest < here)
        limit = (uintptr_t)lowest;
    pthread_attr_destroy(&attributes);
#endif
    return here - limit > MOST_BYTES ? here - MOST_BYTES : limit;
}

size_t compilation_stack_left(const Compilation *c) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here > c->stack_limit ? here - c->stack_limit : 0;
}

Unwind compilation_run(Compilation *c, void (*work)(Compilation *, void *), void *data) {
    c->stack_limit = find_stack_limit();
    switch (setjmp(c->escape)) {
    case UNWIND_NONE: work(c, data); return UNWIND_NONE;
    case UNWIND_REJECTED: return UNWIND_REJECTED;
    case UNWIND_FAULT: return UNWIND_FAULT;
    default: return UNWIND_EXHAUSTED;
    }
}

void compilation_reject(Compilation *c) { longjmp(c->escape, UNWIND_REJECTED); }

void compilation_fault(Compilation *c, const char *format, ...) {
    Text message = {.arena = c->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&message, format, args);
    va_end(args);
    c->fault = text_string(&message);
    longjmp(c->escape, UNWIND_FAULT);
}

Name intern_bytes(Compilation *c, const char *text, size_t length) {
    return name_intern(c->arena, &c->names, text, length);
}

Name intern(Compilation *c, const char *text) { return intern_bytes(c, text, strlen(text)); }
