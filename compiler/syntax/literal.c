// Reads the values of number, character and string tokens.
#include <stdlib.h>
#include <string.h>

#include "compiler/syntax/parser.h"

enum { NOT_A_DIGIT = 99, MAX_CODE_POINT = 0x10ffff };

static unsigned digit_value(char c) {
    if (c >= '0' && c <= '9') return (unsigned)(c - '0');
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (unsigned)((c | 0x20) - 'a' + 10) : NOT_A_DIGIT;
}

typedef struct {
    const char *at, *end;
    unsigned base;
    Literal literal;
} Number;

// Takes digits and underscores, and returns how many digits there were.
static long take_digits(Number *n) {
    long count = 0;
    for (; n->at < n->end; n->at++) {
        unsigned digit = digit_value(*n->at);
        if (*n->at == '_' && count > 0) continue;
        if (digit >= n->base) break;
        n->literal.too_big |= n->literal.integer > (UINT64_MAX - digit) / n->base;
        n->literal.integer = n->literal.integer * n->base + digit;
        n->literal.real = n->literal.real * n->base + digit;
        count++;
    }
    return count;
}

static bool take_exponent(Number *n, long *exponent) {
    enum { BEYOND_ANY_FLOAT = 100000000 };
    if (n->at == n->end || n->base == 2 || (*n->at | 0x20) != (n->base == 16 ? 'p' : 'e'))
        return false;
    const char *digits = n->at + 1 + (n->at[1] == '+' || n->at[1] == '-');
    if (digits >= n->end || digit_value(*digits) >= 10) return false;
    long sign = n->at[1] == '-' ? -1 : 1, magnitude = 0;
    for (n->at = digits; n->at < n->end && (*n->at == '_' || digit_value(*n->at) < 10); n->at++)
        if (*n->at != '_' && magnitude < BEYOND_ANY_FLOAT)
            magnitude = magnitude * 10 + digit_value(*n->at);
    *exponent = sign * magnitude;
    return true;
}

// strtod rounds correctly, and without a point in the text the locale cannot affect it.
static double nearest_double(Parser *p, const char *begin, const char *end, unsigned base,
                             long exponent) {
    Text plain = {.arena = p->c->scratch};
    for (const char *c = begin; c < end; c++)
        if (*c != '_' && *c != '.') text_char(&plain, *c);
    text_format(&plain, "%c%ld", base == 16 ? 'p' : 'e', exponent);
    return strtod(text_string(&plain), NULL);
}

// Most floats have digits and a power of ten that are both exact, so one operation rounds
// correctly.
static bool scale_exactly(Number *n, long exponent) {
    enum { EXACT_POWERS = 22, MANTISSA_BITS = 53 };
    if (n->base != 10 || n->literal.too_big || n->literal.integer >> MANTISSA_BITS ||
        labs(exponent) > EXACT_POWERS)
        return false;
    double digits = (double)n->literal.integer, power = 1;
    for (long i = labs(exponent); i > 0; i--) power *= 10;
    n->literal.real = exponent < 0 ? digits / power : digits * power;
    return true;
}

static bool take_suffix(Number *n) {
    char suffix[4] = {0};
    size_t length = (size_t)(n->end - n->at);
    if (length == 0) return true;
    if (length >= sizeof suffix) return false;
    memcpy(suffix, n->at, length);
    n->literal.has_suffix = true;
    if (!prim_type_from_name(suffix, &n->literal.suffix)) return false;
    if (prim_is_float(n->literal.suffix)) n->literal.kind = LITERAL_FLOAT;
    return prim_is_float(n->literal.suffix) || n->literal.kind == LITERAL_INT;
}

static Literal read_number(Parser *p, Span span) {
    const char *begin = p->text + span.begin;
    Number n = {begin, p->text + span.end, 10, {.kind = LITERAL_INT}};
    if (begin[0] == '0' && (begin[1] | 0x20) == 'x') n.base = 16;
    if (begin[0] == '0' && (begin[1] | 0x20) == 'b') n.base = 2;
    if (n.base != 10) n.at += 2;
    bool has_digits = take_digits(&n) > 0;
    long fraction_digits = 0, exponent = 0;
    if (n.at < n.end && *n.at == '.' && n.base != 2) {
        n.at++;
        fraction_digits = take_digits(&n);
    }
    const char *digits_end = n.at;
    bool has_exponent = take_exponent(&n, &exponent);
    if (fraction_digits || has_exponent) n.literal.kind = LITERAL_FLOAT;

    if (n.literal.kind == LITERAL_INT && !n.literal.too_big) {
        n.literal.real = (double)n.literal.integer;
    } else if (n.base != 2) {
        exponent -= fraction_digits * (n.base == 16 ? 4 : 1);
        if (!scale_exactly(&n, exponent))
            n.literal.real = nearest_double(p, begin, digits_end, n.base, exponent);
    }
    if (!has_digits)
        syntax_error(p, span, "this number has no digits");
    else if (n.base == 16 && fraction_digits && !has_exponent)
        syntax_error(p, span, "a hexadecimal float needs an exponent, as in 0x1.8p0");
    else if (!take_suffix(&n))
        syntax_error(p, span, "this number cannot end in `%.*s`", (int)(n.end - n.at), n.at);
    if (n.literal.kind == LITERAL_FLOAT) n.literal.too_big = false;
    return n.literal;
}

// `*cursor` is just past a backslash, inside a token that ends with a quote.
static uint32_t read_escape(Parser *p, const char **cursor) {
    static const char letters[] = "abfnrtv\\\"'", meanings[] = "\a\b\f\n\r\t\v\\\"'";
    const char *start = *cursor - 1;
    const char *letter = **cursor ? strchr(letters, **cursor) : NULL;
    if (letter) {
        ++*cursor;
        return (uint32_t)meanings[letter - letters];
    }
    unsigned base = **cursor == 'x' ? 16 : **cursor == 'o' ? 8 : 10;
    *cursor += base != 10;
    const char *digits = *cursor;
    uint32_t code = 0;
    for (; digit_value(**cursor) < base; ++*cursor)
        if (code <= MAX_CODE_POINT) code = code * base + digit_value(**cursor);
    Span span = {p->file, (uint32_t)(start - p->text), (uint32_t)(start - p->text) + 2};
    if (*cursor == digits) syntax_error(p, span, "unknown escape; a backslash is written `\\\\`");
    if (code > MAX_CODE_POINT) syntax_error(p, span, "this escape is not a Unicode code point");
    return code;
}

static void put_utf8(Text *out, uint32_t code) {
    static const unsigned char lead_marks[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text_char(out, (char)(lead_marks[following] | (code >> (6 * following))));
    while (following-- > 0) text_char(out, (char)(0x80 | ((code >> (6 * following)) & 0x3f)));
}

static Literal read_character(Parser *p, Span span) {
    const char *cursor = p->text + span.begin + 1;
    bool escaped = *cursor == '\\';
    cursor += escaped;
    uint32_t code = escaped ? read_escape(p, &cursor) : utf8_read(&cursor);
    if (cursor != p->text + span.end - 1)
        syntax_error(p, span, "a character literal holds exactly one character");
    return (Literal){.kind = LITERAL_INT, .integer = code, .real = code};
}

Literal parse_literal(Parser *p) {
    Literal literal = {.kind = LITERAL_BOOL, .integer = at(p, TOKEN_TRUE)};
    if (at(p, TOKEN_NUMBER))
        literal = read_number(p, span_here(p));
    else if (at(p, TOKEN_CHARACTER))
        literal = read_character(p, span_here(p));
    advance(p);
    return literal;
}

Text parse_string(Parser *p) {
    Text bytes = {.arena = p->arena};
    Span span = span_here(p);
    if (!accept(p, TOKEN_STRING)) expected(p, "a string");
    const char *cursor = p->text + span.begin + 1;
    while (!p->failed && cursor < p->text + span.end - 1) {
        char c = *cursor++;
        if (c == '\\')
            put_utf8(&bytes, read_escape(p, &cursor));
        else
            text_char(&bytes, c);
    }
    return bytes;
}
