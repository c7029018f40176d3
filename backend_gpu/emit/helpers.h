// helpers.h: expands the templates of rts_include that generated code calls, each once and after
// those that it calls itself. Compiling unused helpers would cost a device's compiler time.
#ifndef ARRC_EMIT_HELPERS_H
#define ARRC_EMIT_HELPERS_H

#include "backend_gpu/emit/dialect.h"

typedef struct {
    Compilation *c;
    const Dialect *dialect;
    Text text; // The dialect's preludes, then the definitions.
    Map templates[HEADERS_PER_DIALECT];
    Map requested;
} Helpers;

// Appends the marked part of a header's text.
void append_prelude(Text *out, const char *header);
void helpers_start(Helpers *h, Compilation *c, const Dialect *dialect);
// Each defines a helper and gives its name, or NULL if the dialect has no template for it.
Name helper(Helpers *h, const char *stem, PrimType type);
Name helper_in(Helpers *h, const char *stem, PrimType type, Space space);
Name helper_untyped(Helpers *h, const char *stem);

#endif
