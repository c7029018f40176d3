// entry_text.h: what the source says about an entry point or a type, for a library's header, its
// manifest and the server.
#ifndef ARRC_ELABORATE_ENTRY_TEXT_H
#define ARRC_ELABORATE_ENTRY_TEXT_H

#include "compiler/check/check.h"
#include "compiler/core/entry.h"

// The `-- |` comment above the line where `name` starts, without its markers; NULL if there is
// none.
const char *doc_comment_above(Compilation *c, Span name);
// Fills in the signature's doc comment, declaration and attributes.
void quote_entry(Compilation *c, const ValueDef *def, EntrySignature *signature);

#endif
