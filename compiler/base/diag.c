#include "compiler/base/diag.h"

static void add(Compilation *c, Severity severity, Span span, const char *format, va_list args) {
    Text message = {.arena = c->arena};
    text_vformat(&message, format, args);
    PUSH(c->arena, &c->diagnostics, (Diagnostic){severity, span, text_string(&message)});
    c->error_count += severity == SEVERITY_ERROR;
}

void diag_error(Compilation *c, Span span, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add(c, SEVERITY_ERROR, span, format, args);
    va_end(args);
}

void diag_warning(Compilation *c, Span span, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add(c, SEVERITY_WARNING, span, format, args);
    va_end(args);
}

void diag_note(Compilation *c, Span span, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add(c, SEVERITY_NOTE, span, format, args);
    va_end(args);
}

const char *diag_location(Compilation *c, Span span) {
    if (!span.file) return "";
    Position at = source_position(c->arena, &c->sources, span);
    return arena_format(c->arena, "%s:%u:%u", at.path, at.line, at.column);
}
