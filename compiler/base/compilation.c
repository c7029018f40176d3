#include "compiler/base/compilation.h"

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

Unwind compilation_run(Compilation *c, void (*work)(Compilation *, void *), void *data) {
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
