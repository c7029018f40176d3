// json.c: see json.h.
#include "driver/command/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/source.h"
#include "runtime/cause.h"

enum { DEEPEST = 200 };

typedef struct {
    Arena *arena;
    const char *at;
    size_t line, depth;
    const char *expected; // Set by the first failure.
} Reader;

static bool fail(Reader *r, const char *expected) {
    if (!r->expected) r->expected = expected;
    return false;
}

static void skip_blanks(Reader *r) {
    for (; *r->at && strchr(" \t\r\n", *r->at); r->at++) r->line += *r->at == '\n';
}

static bool take(Reader *r, const char *token) {
    skip_blanks(r);
    bool is_there = strncmp(r->at, token, strlen(token)) == 0;
    if (is_there) r->at += strlen(token);
    return is_there;
}

static bool read_code_unit(Reader *r, unsigned long *unit) {
    if (strncmp(r->at, "\\u", 2) != 0 || strspn(r->at + 2, "0123456789abcdefABCDEF") < 4)
        return fail(r, "an escape such as \\n or \\u00e9");
    char digits[5] = {0};
    memcpy(digits, r->at + 2, 4);
    *unit = strtoul(digits, NULL, 16);
    r->at += 6;
    return true;
}

static bool read_unicode_escape(Reader *r, Text *text) {
    unsigned long code, low;
    if (!read_code_unit(r, &code)) return false;
    if (code >> 10 == 0xd800 >> 10) {
        if (!read_code_unit(r, &low)) return false;
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    }
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text_char(text, (char)(more ? (0xff80u >> more) | (code >> 6 * more) : code));
    while (more--) text_char(text, (char)(0x80 | ((code >> 6 * more) & 0x3f)));
    return true;
}

static bool read_string(Reader *r, const char **string) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!take(r, "\"")) return fail(r, "a string");
    Text text = {.arena = r->arena};
    while (*r->at != '"') {
        if ((unsigned char)*r->at < ' ') return fail(r, "the string's closing quote");
        const char *letter = *r->at == '\\' && r->at[1] ? strchr(letters, r->at[1]) : NULL;
        if (letter) {
            text_char(&text, meanings[letter - letters]);
            r->at += 2;
        } else if (*r->at != '\\') {
            text_char(&text, *r->at++);
        } else if (!read_unicode_escape(r, &text)) {
            return false;
        }
    }
    r->at++;
    *string = text_string(&text);
    return true;
}

static bool read_value(Reader *r, Json *json);

static bool read_items(Reader *r, Json *json, JsonKind kind) {
    const char *closer = kind == JSON_OBJECT ? "}" : "]";
    json->kind = kind;
    if (take(r, closer)) return true;
    if (++r->depth > DEEPEST) return fail(r, "less nesting");
    do {
        Json *item = NEW(r->arena, Json);
        if (kind == JSON_OBJECT && !(read_string(r, &item->key) && take(r, ":")))
            return fail(r, "a colon");
        if (!read_value(r, item)) return false;
        PUSH(r->arena, &json->items, item);
    } while (take(r, ","));
    r->depth--;
    return take(r, closer) || fail(r, kind == JSON_OBJECT ? "a comma or }" : "a comma or ]");
}

static bool read_value(Reader *r, Json *json) {
    skip_blanks(r);
    json->line = r->line;
    if (take(r, "{")) return read_items(r, json, JSON_OBJECT);
    if (take(r, "[")) return read_items(r, json, JSON_ARRAY);
    if (take(r, "null")) return true;
    json->kind = JSON_BOOL;
    json->number = take(r, "true");
    if (json->number != 0 || take(r, "false")) return true;
    json->kind = *r->at == '"' ? JSON_STRING : JSON_NUMBER;
    if (json->kind == JSON_STRING) return read_string(r, &json->string);
    char *end;
    json->number = strtod(r->at, &end);
    if (end == r->at || end != r->at + strspn(r->at, "+-.0123456789eE") || !isfinite(json->number))
        return fail(r, "a value");
    r->at = end;
    return true;
}

const char *json_parse(Arena *arena, const char *path, const char *text, const Json **json) {
    Reader r = {.arena = arena, .at = text, .line = 1};
    Json *whole = NEW(arena, Json);
    *json = whole;
    take(&r, "\xef\xbb\xbf");
    if (read_value(&r, whole)) skip_blanks(&r);
    if (*r.at) fail(&r, "the end of the file");
    return r.expected ? arena_format(arena, "%s:%zu: this is not JSON: expected %s", path, r.line,
                                     r.expected)
                      : NULL;
}

const char *json_load(Arena *arena, const char *path, const Json **json) {
    Sources sources = {0};
    uint32_t file = source_load(arena, &sources, path);
    if (!file) return arena_format(arena, "cannot read %s: %s", path, ARR_CAUSE(errno));
    const Source *source = source_of(&sources, file);
    if (strlen(source->text) < source->length)
        return arena_format(arena, "%s is not UTF-8 text", path);
    return json_parse(arena, path, source->text, json);
}

const Json *json_member(const Json *object, const char *key, JsonKind kind) {
    if (!object || object->kind != JSON_OBJECT) return NULL;
    EACH_REVERSE (i, object->items) {
        const Json *member = object->items.at[i];
        if (strcmp(member->key, key) == 0) return member->kind == kind ? member : NULL;
    }
    return NULL;
}
