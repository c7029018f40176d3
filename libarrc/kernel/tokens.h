// tokens.h: CUDA C or OpenCL C as tokens, preprocessed far enough to read a kernel's signature:
// conditionals are decided and macros without parameters expanded. Included files are not read.
// Nothing here rejects a text; that is for the device's compiler.
#ifndef ARRC_KERNEL_TOKENS_H
#define ARRC_KERNEL_TOKENS_H

#include <string.h>

#include "backend_gpu/target.h"
#include "compiler/base/compilation.h"

typedef struct {
    Name text;
    Span span;  // For a token that a macro gave, that of the macro's use.
    Name macro; // The macro that was written there, if it gave just this token.
} CToken;
typedef VEC(CToken) CTokens;

typedef struct {
    const char *file; // Without its brackets or quotes.
    Span span;        // Of the whole directive.
} CInclude;

typedef struct {
    CTokens tokens;
    VEC(CInclude) includes;
    VEC(CTokens) macros_with_parameters; // Each is its name and all that follows.
} CText;

CText c_text_read(Compilation *c, uint32_t file, Backend backend);

// The value of an integer expression, in which a name counts as 0.
int64_t c_tokens_evaluate(const CToken *tokens, size_t count);

static inline bool c_token_is(CToken token, const char *text) {
    return strcmp(token.text, text) == 0;
}
// `words` has a space before and after each.
bool c_token_is_among(CToken token, const char *words);
bool c_token_is_name(CToken token);
// The bracket that closes the one at `open`, or `end`.
const CToken *c_token_closer(const CToken *open, const CToken *end);

static inline uint32_t c_byte_order_mark_length(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

#endif
