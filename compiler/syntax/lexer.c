#include "compiler/syntax/lexer.h"

#include <string.h>

#include "compiler/base/diag.h"
#include "compiler/base/text.h"

typedef struct {
    char text[8];
    uint8_t length, kind;
} Spelling;

#define AS_SPELLING(id, spelling) {spelling, sizeof spelling - 1, TOKEN_##id},
static const Spelling keywords[] = {KEYWORDS(AS_SPELLING)};
static const Spelling punctuation[] = {PUNCTUATION(AS_SPELLING)};
static const Spelling reserved_symbols[] = {RESERVED_SYMBOLS(AS_SPELLING)};

const char *token_spelling(TokenKind kind) {
    if (kind >= TOKEN_EQUALS) return reserved_symbols[kind - TOKEN_EQUALS].text;
    if (kind >= TOKEN_OPEN_PAREN) return punctuation[kind - TOKEN_OPEN_PAREN].text;
    return kind >= TOKEN_ASSERT ? keywords[kind - TOKEN_ASSERT].text : NULL;
}

typedef struct {
    Compilation *c;
    uint32_t file;
    const char *text, *at, *end; // `*end` is zero, so one byte of lookahead is always safe.
} Lexer;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
static bool is_constituent(char c) { return is_letter(c) || is_digit(c) || c == '\''; }
static bool is_hex_digit(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
static bool is_operator_start(char c) { return c && strchr("+-*/%=!><|&^", c); }
static bool is_continuation_byte(char c) { return (c & 0xc0) == 0x80; }

static Span span_from(const Lexer *l, const char *begin) {
    return (Span){l->file, (uint32_t)(begin - l->text), (uint32_t)(l->at - l->text)};
}

// Editors show what follows a lone carriage return as the next line.
static void skip_comment(Lexer *l) {
    const char *end = memchr(l->at, '\n', (size_t)(l->end - l->at));
    if (!end) end = l->end;
    const char *false_end = memchr(l->at, '\r', (size_t)(end - l->at));
    if (false_end && false_end + strspn(false_end, " \t\r") < end) {
        l->at = false_end + 1;
        diag_warning(l->c, span_from(l, false_end),
                     "this comment goes on past a carriage return; end lines with LF or CRLF");
    }
    l->at = end;
}

static void skip_blanks(Lexer *l) {
    for (;;) {
        if (*l->at == ' ' || (*l->at >= '\t' && *l->at <= '\r')) {
            l->at++;
        } else if (l->at[0] == '-' && l->at[1] == '-') {
            skip_comment(l);
        } else {
            return;
        }
    }
}

static TokenKind classify(const Spelling *table, size_t count, const char *begin, const char *end,
                          TokenKind otherwise) {
    size_t length = (size_t)(end - begin);
    for (size_t i = 0; i < count; i++)
        if (table[i].length == length && table[i].text[0] == *begin &&
            memcmp(table[i].text, begin, length) == 0)
            return table[i].kind;
    return otherwise;
}

static TokenKind lex_word(Lexer *l) {
    const char *begin = l->at;
    while (is_constituent(*l->at)) l->at++;
    return classify(keywords, COUNT_OF(keywords), begin, l->at, TOKEN_NAME);
}

static TokenKind lex_symbol(Lexer *l) {
    const char *begin = l->at;
    while (is_operator_start(*l->at) || *l->at == '.') l->at++;
    return classify(reserved_symbols, COUNT_OF(reserved_symbols), begin, l->at, TOKEN_SYMBOL);
}

// Takes everything that could belong to a number, so that `1x` is one bad literal rather than an
// application. After a dot comes a field number: `t.0.1` holds no fraction.
static TokenKind lex_number(Lexer *l, bool is_field) {
    if (is_field) {
        while (is_digit(*l->at)) l->at++;
        return TOKEN_NUMBER;
    }
    bool hex = l->at[0] == '0' && (l->at[1] | 0x20) == 'x';
    for (bool has_point = false;; l->at++) {
        char c = *l->at;
        if (is_letter(c) || is_digit(c)) continue;
        if (c == '.' && !has_point && (hex ? is_hex_digit(l->at[1]) : is_digit(l->at[1]))) {
            has_point = true;
            continue;
        }
        bool after_exponent = (l->at[-1] | 0x20) == (hex ? 'p' : 'e');
        if (!((c == '+' || c == '-') && after_exponent && is_digit(l->at[1]))) return TOKEN_NUMBER;
    }
}

static TokenKind lex_quoted(Lexer *l, TokenKind kind) {
    const char *begin = l->at++;
    for (; l->at < l->end && *l->at != '\n'; l->at++) {
        if (*l->at == *begin) {
            l->at++;
            return kind;
        }
        if (*l->at == '\\' && l->at + 1 < l->end && l->at[1] != '\n') l->at++;
    }
    diag_error(l->c, span_from(l, begin), "this %s has no closing quote on its line",
               kind == TOKEN_STRING ? "string" : "character");
    return TOKEN_INVALID;
}

// Tells the character 'a' from the type parameter 'a.
static bool at_character(const Lexer *l) {
    if (l->at[1] == '\\') return true;
    if (l->at[1] == '\0' || l->at[1] == '\n') return false;
    const char *after = l->at + 2;
    while (is_continuation_byte(*after)) after++;
    return *after == '\'';
}

// What word processors and web pages put in the place of ASCII.
static const char *lookalike_name(uint32_t code) {
    static const struct {
        uint32_t first, last;
        char name[48];
    } lookalikes[] = {
        {0xa0, 0xa0, "a no-break space; use a plain space"},
        {0xd7, 0xd7, "a multiplication sign; use `*`"},
        {0x2000, 0x200a, "a typographic space; use a plain space"},
        {0x200b, 0x200f, "an invisible character; remove it"},
        {0x2010, 0x2015, "a dash; use `-`"},
        {0x2018, 0x201b, "a curly quote; use `'`"},
        {0x201c, 0x201f, "a curly quote; use `\"`"},
        {0x202f, 0x202f, "a no-break space; use a plain space"},
        {0x2192, 0x2192, "an arrow; use `->`"},
        {0x2212, 0x2212, "a minus sign; use `-`"},
        {0xfeff, 0xfeff, "a byte-order mark; remove it"},
    };
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (lookalikes[i].first <= code && code <= lookalikes[i].last) return lookalikes[i].name;
    return "which is not ASCII; only a string or a comment may hold it";
}

static TokenKind lex_stray(Lexer *l) {
    const char *begin = l->at++;
    while (*begin & *l->at & 0x80) l->at++;
    uint32_t code = utf8_read(&(const char *){begin}); // Latin-1's no-break space reads as itself.
    if (*begin > ' ' && *begin < 0x7f)
        diag_error(l->c, span_from(l, begin), "unexpected character `%c`", *begin);
    else if (utf8_sequence_length((const unsigned char *)begin) || *begin == '\xa0')
        diag_error(l->c, span_from(l, begin), "unexpected character U+%04X, %s", (unsigned)code,
                   lookalike_name(code));
    else
        diag_error(l->c, span_from(l, begin),
                   "unexpected byte 0x%02x; outside strings and comments, a program is ASCII text",
                   (unsigned)(unsigned char)*begin);
    return TOKEN_INVALID;
}

static TokenKind lex_token(Lexer *l, bool after_dot) {
    char c = *l->at;
    if (l->at == l->end) return TOKEN_END;
    if (is_letter(c)) return lex_word(l);
    if (is_digit(c)) return lex_number(l, after_dot);
    if (c == '"') return lex_quoted(l, TOKEN_STRING);
    if (c == '\'' && at_character(l)) return lex_quoted(l, TOKEN_CHARACTER);
    if (c == '#' && is_letter(l->at[1])) {
        l->at++;
        lex_word(l);
        return TOKEN_CONSTRUCTOR;
    }
    if (is_operator_start(c)) return lex_symbol(l);
    for (size_t i = 0; i < COUNT_OF(punctuation); i++) {
        const Spelling *mark = &punctuation[i];
        if (mark->text[0] != c || strncmp(mark->text, l->at, mark->length) != 0) continue;
        l->at += mark->length;
        return mark->kind;
    }
    return lex_stray(l);
}

Tokens lex_file(Compilation *c, Arena *arena, uint32_t file) {
    enum { MAX_STRAYS = 10 }; // More than this, and the file is not a program at all.
    const Source *source = source_of(&c->sources, file);
    Lexer l = {c, file, source->text, source->text, source->text + source->length};
    l.at += source_start(source);
    if (!strncmp(l.at, "\xff\xfe", 2) || !strncmp(l.at, "\xfe\xff", 2)) {
        diag_error(c, (Span){file, 0, 0}, "this file is in UTF-16; save it as UTF-8");
        compilation_reject(c);
    }
    Tokens tokens = {0};
    size_t strays = 0;
    for (TokenKind kind = TOKEN_INVALID; kind != TOKEN_END;) {
        const char *previous_end = l.at;
        skip_blanks(&l);
        const char *begin = l.at;
        kind = lex_token(&l, kind == TOKEN_DOT);
        if (kind == TOKEN_INVALID && ++strays == MAX_STRAYS) compilation_reject(c);
        Span span = span_from(&l, begin);
        PUSH(arena, &tokens, (Token){span.begin, span.end, (uint8_t)kind, begin != previous_end});
    }
    return tokens;
}
