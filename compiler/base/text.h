// text.h: a string that grows in an arena. Start one with `Text t = {.arena = arena}`.
#ifndef ARRC_BASE_TEXT_H
#define ARRC_BASE_TEXT_H

#include <stdarg.h>

#include "compiler/base/arena.h"

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, format_at + 1)))

typedef struct {
    Arena *arena;
    char *at;
    size_t len, cap;
} Text;

void text_append(Text *t, const char *bytes, size_t length);
void text_put(Text *t, const char *string);
void text_char(Text *t, char c);
void text_repeat(Text *t, char c, size_t count);
// Indentation stops growing at some depth, or nested code would be quadratic in blanks.
void text_new_line(Text *t, size_t blanks_per_level, size_t depth);
void text_format(Text *t, const char *format, ...) PRINTF_LIKE(2);
void text_vformat(Text *t, const char *format, va_list args);
// The contents, zero-terminated; valid until the next append.
const char *text_string(const Text *t);
const char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

// The length of the well-formed UTF-8 sequence of several bytes at `s`, or 0.
size_t utf8_sequence_length(const unsigned char *s);
// The code point at the cursor, which moves past it.
uint32_t utf8_read(const char **cursor);
// `string` in double quotes, escaped so that it stays text in JSON, or in C source.
void text_json_string(Text *t, const char *string);
void text_c_string(Text *t, const char *string);

#endif
