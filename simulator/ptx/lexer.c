// lexer.c: PTX text as tokens, literals and type names.
#include "simulator/ptx/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void refuse(Reader *r, const char *format, ...) {
    char *text = r->why->text;
    int used = snprintf(text, sizeof r->why->text,
                        "PTX line %u: ", r->blamed_line ? r->blamed_line : r->token.line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof r->why->text - (size_t)used, format, arguments);
    va_end(arguments);
    longjmp(r->escape, ESCAPE_REPORTED);
}

bool slice_is(Slice slice, const char *text) {
    for (int i = 0; i < slice.length; i++)
        if (slice.at[i] != text[i]) return false;
    return !text[slice.length];
}

int slice_among(Slice word, const char *choices) {
    for (int position = 0;; position++) {
        int same = 0;
        while (same < word.length && choices[same] == word.at[same]) same++;
        choices += same;
        if (same == word.length && (*choices == '|' || !*choices)) return position;
        while (*choices != '|')
            if (!*choices++) return -1;
        choices++;
    }
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_word_part(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '$' || c == '.';
}

static const char *skip_blanks(Reader *r, const char *at) {
    for (;;) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n') {
            r->line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            if (!end) refuse(r, "a comment is not closed");
            for (; at < end + 2; at++) r->line += *at == '\n';
        } else {
            return at;
        }
    }
}

static const char *skip_string(Reader *r, const char *at) {
    for (at++; *at != '"'; at++) {
        if (*at == '\\' && at[1]) at++;
        if (!*at || *at == '\n') refuse(r, "a string is not closed");
    }
    return at + 1;
}

static const char *skip_word(const char *start) {
    bool decimal = is_digit(start[0]) && (start[0] != '0' || start[1] == '.');
    for (const char *at = start + 1;; at++) {
        bool exponent_sign = decimal && (*at == '-' || *at == '+') && (at[-1] | 32) == 'e';
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_word_part(*at) && !exponent_sign)
            return at;
    }
}

Token advance(Reader *r) {
    Token passed = r->token;
    const char *start = skip_blanks(r, r->next);
    TokenKind kind = TOKEN_MARK;
    r->next = start + 1;
    if (!*start) {
        kind = TOKEN_END;
        r->next = start;
    } else if (*start == '"') {
        kind = TOKEN_STRING;
        r->next = skip_string(r, start);
    } else if (is_word_part(*start) || *start == '%') {
        kind = is_digit(*start) ? TOKEN_NUMBER : TOKEN_WORD;
        r->next = skip_word(start);
    }
    r->token = (Token){kind, {start, (int)(r->next - start)}, r->line};
    return passed;
}

bool accept(Reader *r, const char *text) {
    if (!slice_is(r->token.text, text)) return false;
    advance(r);
    return true;
}

static _Noreturn void refuse_token(Reader *r, const char *wanted) {
    if (r->token.kind == TOKEN_END) refuse(r, "expected %s, but the text ends", wanted);
    refuse(r, "expected %s, found `%.*s`", wanted, r->token.text.length, r->token.text.at);
}

void expect(Reader *r, const char *text) {
    if (accept(r, text)) return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "`%s`", text);
    refuse_token(r, quoted);
}

Slice expect_word(Reader *r) {
    if (r->token.kind != TOKEN_WORD) refuse_token(r, "a name");
    return advance(r).text;
}

uint32_t expect_count(Reader *r) {
    Operand literal = read_literal(r);
    if (literal.kind != OPERAND_INTEGER || literal.value > UINT32_MAX)
        refuse(r, "expected a count of at most 32 bits");
    return (uint32_t)literal.value;
}

// By hand, because strtod follows the host program's locale.
static uint64_t decimal_bits(const char *at, char **end) {
    long double digits = 0, scale = 1;
    long exponent = 0;
    for (bool fraction = false; is_digit(*at) || (*at == '.' && !fraction); at++) {
        if (*at != '.') digits = digits * 10 + (*at - '0');
        exponent -= fraction;
        fraction |= *at == '.';
    }
    *end = (char *)at;
    if ((*at | 32) == 'e') exponent += (int16_t)strtol(at + 1, end, 10);
    for (long i = labs(exponent); i > 0; i--) scale *= 10;
    double value = (double)(exponent < 0 ? digits / scale : digits * scale);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

Operand read_literal(Reader *r) {
    bool negative = accept(r, "-");
    if (r->token.kind != TOKEN_NUMBER) refuse_token(r, "a number");
    Slice text = r->token.text;
    int prefix = text.at[0] == '0' && text.length > 2 ? text.at[1] | 32 : 0;
    Operand literal = {.kind = OPERAND_INTEGER};
    char *end;
    errno = 0;
    if (prefix == 'f' || prefix == 'd') {
        literal.kind = prefix == 'f' ? OPERAND_SINGLE : OPERAND_DOUBLE;
        literal.value = strtoull(text.at + 2, &end, 16);
    } else {
        literal.value = prefix == 'b' ? strtoull(text.at + 2, &end, 2) : strtoull(text.at, &end, 0);
        if (*end == '.' || (*end | 32) == 'e')
            literal = (Operand){.kind = OPERAND_DOUBLE, .value = decimal_bits(text.at, &end)};
        end += *end == 'U';
    }
    if (errno || end != text.at + text.length) refuse_token(r, "a well-formed number");
    advance(r);
    if (negative && literal.kind == OPERAND_INTEGER)
        literal.value = -literal.value;
    else if (negative)
        literal.value ^= UINT64_C(1) << (literal.kind == OPERAND_SINGLE ? 31 : 63);
    return literal;
}

bool type_named(Slice name, Type *type) {
    static const Type others[] = {
        {CLASS_FLOAT, 2, false},     {CLASS_FLOAT, 4, false},   {CLASS_FLOAT, 8, false},
        {CLASS_FLOAT, 2, true},      {CLASS_BRAIN, 2, false},   {CLASS_BRAIN, 2, true},
        {CLASS_PREDICATE, 4, false}, {CLASS_UNSIGNED, 2, true}, {CLASS_SIGNED, 2, true},
    };
    if (name.length < 2) return false;
    int class = slice_among((Slice){name.at, 1}, "b|u|s");
    int width = class < 0 ? -1 : slice_among((Slice){name.at + 1, name.length - 1}, "8|16|32|64");
    if (width >= 0) {
        *type = (Type){(uint8_t) class, (uint8_t)(1 << width), false};
        return true;
    }
    int other = slice_among(name, "f16|f32|f64|f16x2|bf16|bf16x2|pred|u16x2|s16x2");
    if (other >= 0) *type = others[other];
    return other >= 0;
}
