#include "compiler/base/text.h"

#include <stdio.h>
#include <string.h>

// Returns where `more` bytes can be written; arena memory is zeroed, so the text stays terminated.
static char *extend(Text *t, size_t more) {
    if (!t->at || t->len + more >= t->cap) {
        t->cap = 2 * t->len + more + 16;
        char *grown = arena_alloc(t->arena, t->cap, 1);
        if (t->at) memcpy(grown, t->at, t->len);
        t->at = grown;
    }
    t->len += more;
    t->at[t->len] = '\0';
    return t->at + t->len - more;
}

void text_append(Text *t, const char *bytes, size_t length) {
    if (length) memcpy(extend(t, length), bytes, length);
}

void text_put(Text *t, const char *string) { text_append(t, string, strlen(string)); }

void text_char(Text *t, char c) { *extend(t, 1) = c; }

void text_repeat(Text *t, char c, size_t count) { memset(extend(t, count), c, count); }

void text_new_line(Text *t, size_t blanks_per_level, size_t depth) {
    enum { DEEPEST_INDENT = 32 };
    text_char(t, '\n');
    text_repeat(t, ' ', blanks_per_level * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT));
}

void text_vformat(Text *t, const char *format, va_list args) {
    char brief[256];
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(brief, sizeof brief, format, again);
    va_end(again);
    if (length <= 0) return;
    char *to = extend(t, (size_t)length);
    if ((size_t)length < sizeof brief)
        memcpy(to, brief, (size_t)length);
    else
        vsnprintf(to, (size_t)length + 1, format, args);
}

void text_format(Text *t, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vformat(t, format, args);
    va_end(args);
}

const char *text_string(const Text *t) { return t->at ? t->at : ""; }

const char *arena_format(Arena *arena, const char *format, ...) {
    Text t = {.arena = arena};
    va_list args;
    va_start(args, format);
    text_vformat(&t, format, args);
    va_end(args);
    return text_string(&t);
}

size_t utf8_sequence_length(const unsigned char *s) {
    if (*s < 0xc2 || *s > 0xf4) return 0;
    size_t length = *s < 0xe0 ? 2 : *s < 0xf0 ? 3 : 4;
    unsigned low = *s == 0xe0 ? 0xa0 : *s == 0xf0 ? 0x90 : 0x80;
    unsigned high = *s == 0xed ? 0x9f : *s == 0xf4 ? 0x8f : 0xbf;
    if (s[1] < low || s[1] > high) return 0;
    for (size_t i = 2; i < length; i++)
        if ((s[i] & 0xc0) != 0x80) return 0;
    return length;
}

uint32_t utf8_read(const char **cursor) {
    uint32_t code = (unsigned char)*(*cursor)++;
    int following = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (following) code &= 0x3fu >> following;
    for (; following > 0 && (**cursor & 0xc0) == 0x80; following--)
        code = code << 6 | (uint32_t)(*(*cursor)++ & 0x3f);
    return code;
}

void text_json_string(Text *t, const char *string) {
    text_char(t, '"');
    for (const unsigned char *s = (const unsigned char *)string; *s; s++) {
        size_t sequence = utf8_sequence_length(s);
        if (sequence) {
            text_append(t, (const char *)s, sequence);
            s += sequence - 1;
        } else if (*s == '"' || *s == '\\') {
            text_format(t, "\\%c", *s);
        } else if (*s < ' ' || *s > '~') {
            text_format(t, "\\u%04x", *s > 0x7f ? 0xfffdu : *s);
        } else {
            text_char(t, (char)*s);
        }
    }
    text_char(t, '"');
}

void text_c_string(Text *t, const char *string) {
    text_char(t, '"');
    for (const unsigned char *s = (const unsigned char *)string; *s; s++) {
        bool starts_trigraph = *s == '?' && t->at[t->len - 1] == '?';
        if (*s == '"' || *s == '\\' || starts_trigraph)
            text_format(t, "\\%c", *s);
        else if (*s == '\n')
            text_put(t, "\\n");
        else if (*s < ' ' || *s > '~')
            text_format(t, "\\%03o", *s);
        else
            text_char(t, (char)*s);
    }
    text_char(t, '"');
}
