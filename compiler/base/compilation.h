// compilation.h: all the state of one compilation, and the only ways to abandon it.
#ifndef ARRC_BASE_COMPILATION_H
#define ARRC_BASE_COMPILATION_H

#include "compiler/base/name.h"
#include "compiler/base/source.h"
#include "compiler/base/text.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

// A note belongs to the error or warning before it.
typedef struct {
    Severity severity;
    Span span;
    const char *message;
} Diagnostic;

typedef struct {
    Arena *arena;   // Lives as long as the compilation.
    Arena *scratch; // Released after each pass.
    NameTable names;
    Sources sources;
    VEC(Diagnostic) diagnostics;
    size_t error_count;
    const char *fault; // What compilation_fault said.
    uintptr_t stack_limit;
    jmp_buf escape;
    Arena arenas[2];
} Compilation;

// NULL when memory is exhausted.
Compilation *compilation_new(void);
void compilation_free(Compilation *c);
// Runs `work`, and says whether and why it unwound. Anything that allocates runs inside this.
Unwind compilation_run(Compilation *c, void (*work)(Compilation *, void *), void *data);
// In bytes, within compilation_run.
size_t compilation_stack_left(const Compilation *c);

// Stops after an error that was reported with diag_error and that nothing can follow.
_Noreturn void compilation_reject(Compilation *c);
// Stops because one of arrc's own invariants is broken; never for a user's mistake.
_Noreturn void compilation_fault(Compilation *c, const char *format, ...) PRINTF_LIKE(2);

Name intern(Compilation *c, const char *text);
Name intern_bytes(Compilation *c, const char *text, size_t length);

#endif
