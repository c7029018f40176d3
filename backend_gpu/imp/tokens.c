// tokens.c: splits Imp text into words, numbers, strings and symbols. Line breaks mean nothing.
#include <stdlib.h>
#include <string.h>

#include "backend_gpu/imp/names.h"
#include "backend_gpu/imp/parser.h"
#include "compiler/base/diag.h"

enum { MAX_DEPTH = 2000 };

static const char digits[] = "0123456789";
static const char hex_digits[] = "0123456789abcdefABCDEF";
static const char word_characters[] = IDENTIFIER_CHARACTERS ".";

void imp_reject(ImpParser *p, Span span, const char *format, ...) {
    Text message = {.arena = p->c->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&message, format, args);
    va_end(args);
    diag_error(p->c, span, "%s", text_string(&message));
    compilation_reject(p->c);
}

void imp_expected(ImpParser *p, const char *what) {
    ImpToken t = p->token;
    if (t.kind == IMP_TOKEN_END) imp_reject(p, t.span, "expected %s, but the file ends", what);
    if (t.kind == IMP_TOKEN_STRING) imp_reject(p, t.span, "expected %s, found a string", what);
    imp_reject(p, t.span, "expected %s, found `%s`", what, t.text);
}

static Span span_of(const ImpParser *p, const char *begin, size_t length) {
    uint32_t offset = (uint32_t)(begin - p->source->text);
    return (Span){p->token.span.file, offset, offset + (uint32_t)length};
}

static const char *skip_blanks(const char *at) {
    for (at += strspn(at, " \t\r\n"); at[0] == '-' && at[1] == '-'; at += strspn(at, " \t\r\n"))
        at += strcspn(at, "\n");
    return at;
}

static size_t number_length(const char *at) {
    size_t length = strspn(at, word_characters);
    bool has_signed_exponent = at[1] != 'x' && (at[length - 1] == 'e' || at[length - 1] == 'E') &&
                               (at[length] == '-' || at[length] == '+');
    return has_signed_exponent ? length + 1 + strspn(at + length + 1, word_characters) : length;
}

static size_t read_escape(ImpParser *p, const char *at, Text *contents) {
    if (at[1] == 'n' || at[1] == '"' || at[1] == '\\') {
        text_append(contents, at[1] == 'n' ? "\n" : at + 1, 1);
        return 2;
    }
    long byte = 0;
    if (at[1] == 'x' && strspn(at + 2, hex_digits) >= 2)
        byte = strtol((const char[]){at[2], at[3], '\0'}, NULL, 16);
    if (byte == 0)
        imp_reject(p, span_of(p, at, 1), "the escapes are \\n, \\\", \\\\ and \\x01 to \\xff");
    text_char(contents, (char)byte);
    return 4;
}

static ImpToken read_string(ImpParser *p, const char *begin) {
    Text contents = {.arena = p->c->scratch};
    const char *at = begin + 1;
    while (*at != '"') {
        if (*at == '\0' || *at == '\n')
            imp_reject(p, span_of(p, begin, 1), "this string does not end on its line");
        if (*at == '\\')
            at += read_escape(p, at, &contents);
        else
            text_char(&contents, *at++);
    }
    return (ImpToken){IMP_TOKEN_STRING, intern(p->c, text_string(&contents)),
                      span_of(p, begin, (size_t)(at + 1 - begin))};
}

static size_t symbol_length(const char *at) {
    static const char *const pairs[] = {"->", "==", "!=", "<=", ">=", "&&", "||"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1]) return 2;
    return *at && strchr("()[]{},:=+-*<>&|!", *at) ? 1 : 0;
}

static ImpToken read_token(ImpParser *p, const char *at) {
    if (at == p->source->text + p->source->length)
        return (ImpToken){IMP_TOKEN_END, "", span_of(p, at, 0)};
    if (*at == '"') return read_string(p, at);
    if (strspn(at, digits)) {
        size_t length = number_length(at);
        return (ImpToken){IMP_TOKEN_NUMBER, arena_string(p->c->scratch, at, length),
                          span_of(p, at, length)};
    }
    size_t word = *at == '.' ? 0 : strspn(at, word_characters),
           length = word ? word : symbol_length(at);
    if (length == 0) imp_reject(p, span_of(p, at, 1), "this character is not part of Imp");
    return (ImpToken){word ? IMP_TOKEN_WORD : IMP_TOKEN_SYMBOL, intern_bytes(p->c, at, length),
                      span_of(p, at, length)};
}

ImpToken imp_advance(ImpParser *p) {
    ImpToken taken = p->token;
    p->previous = taken.span;
    p->token = read_token(p, skip_blanks(p->source->text + taken.span.end));
    return taken;
}

bool imp_at(const ImpParser *p, const char *text) {
    return p->token.kind != IMP_TOKEN_STRING && strcmp(p->token.text, text) == 0;
}

bool imp_accept(ImpParser *p, const char *text) {
    if (!imp_at(p, text)) return false;
    imp_advance(p);
    return true;
}

void imp_expect(ImpParser *p, const char *text) {
    if (!imp_accept(p, text)) imp_expected(p, arena_format(p->c->scratch, "`%s`", text));
}

bool imp_more(ImpParser *p, size_t count, const char *close) {
    if (imp_accept(p, close)) return false;
    if (count && !imp_accept(p, ","))
        imp_expected(p, arena_format(p->c->scratch, "`,` or `%s`", close));
    return true;
}

ImpToken imp_expect_token(ImpParser *p, ImpTokenKind kind, const char *what) {
    if (p->token.kind != kind) imp_expected(p, what);
    return imp_advance(p);
}

Name imp_parse_label(ImpParser *p) {
    if (p->token.kind == IMP_TOKEN_STRING) return imp_advance(p).text;
    return imp_expect_token(p, IMP_TOKEN_WORD, "a name").text;
}

bool imp_accept_choice(ImpParser *p, const char *const *words, size_t *index) {
    for (*index = 0; words[*index]; ++*index)
        if (imp_accept(p, words[*index])) return true;
    return false;
}

size_t imp_parse_choice(ImpParser *p, const char *const *words) {
    size_t index;
    if (imp_accept_choice(p, words, &index)) return index;
    Text choices = {.arena = p->c->scratch};
    for (size_t i = 0; words[i]; i++)
        text_format(&choices, "%s`%s`", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    imp_expected(p, text_string(&choices));
}

PrimType imp_parse_type(ImpParser *p) {
    PrimType type;
    if (p->token.kind != IMP_TOKEN_WORD || !prim_type_from_name(p->token.text, &type))
        imp_expected(p, "a type");
    imp_advance(p);
    return type;
}

void imp_descend(ImpParser *p) {
    if (++p->depth > MAX_DEPTH)
        imp_reject(p, p->token.span, "this is nested more than %d deep", MAX_DEPTH);
}
