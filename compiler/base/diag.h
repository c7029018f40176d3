// diag.h: errors and warnings about the user's program. They collect in the compilation as data;
// whoever started it decides how to show them.
#ifndef ARRC_BASE_DIAG_H
#define ARRC_BASE_DIAG_H

#include "compiler/base/compilation.h"

void diag_error(Compilation *c, Span span, const char *format, ...) PRINTF_LIKE(3);
void diag_warning(Compilation *c, Span span, const char *format, ...) PRINTF_LIKE(3);
void diag_note(Compilation *c, Span span, const char *format, ...) PRINTF_LIKE(3);

// "file:line:col", or "" for no place.
const char *diag_location(Compilation *c, Span span);

typedef enum { DIAG_PLAIN, DIAG_COLOUR, DIAG_JSON } DiagFormat;
// Appends every diagnostic collected so far.
void diag_render(Compilation *c, DiagFormat format, Text *out);

#endif
