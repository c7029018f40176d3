// source.h: the files of a compilation, and places in them.
#ifndef ARRC_BASE_SOURCE_H
#define ARRC_BASE_SOURCE_H

#include "compiler/base/arena.h"

// A range of bytes. Files are numbered from 1, so all zeros is "no place".
typedef struct {
    uint32_t file, begin, end;
} Span;

typedef struct {
    const char *name;
    uint32_t begin, end;
} SourceDefinition;

typedef VEC(uint32_t) Offsets;

typedef struct {
    const char *path; // As the user would write it.
    const char *text; // Zero-terminated.
    size_t length;
    bool builtin;                       // Part of the prelude.
    Offsets line_starts, continuations; // Found on first use; the second, of UTF-8.
    VEC(SourceDefinition) definitions;  // Of values, in files and modules; in order.
} Source;

typedef VEC(Source *) Sources;

typedef struct {
    const char *path;
    uint32_t line, column; // From 1; columns count characters, not bytes.
    const char *line_text;
    size_t line_length;
} Position;

// Keeps `path` and `text`, which must outlive the arena's contents. Returns the file's number.
uint32_t source_add(Arena *arena, Sources *sources, const char *path, const char *text,
                    size_t length);
// Reads a file and adds it. Returns 0 and sets errno when it cannot.
uint32_t source_load(Arena *arena, Sources *sources, const char *path);
static inline Source *source_of(const Sources *sources, uint32_t file) {
    return sources->at[file - 1];
}
// As opposed to the prelude's, or to none.
static inline bool source_is_users(const Sources *sources, Span span) {
    return span.file && !source_of(sources, span.file)->builtin;
}
// Where the text begins, after any byte-order mark.
uint32_t source_start(const Source *source);
// Where the span begins.
Position source_position(Arena *arena, const Sources *sources, Span span);
// The name of the definition in which the span begins, or NULL.
const char *source_definition_at(const Sources *sources, Span span);

static inline Span span_join(Span first, Span last) {
    return (Span){first.file, first.begin, last.end};
}

#endif
