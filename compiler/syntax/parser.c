#include "compiler/syntax/parser.h"

#include <stdio.h>
#include <string.h>

#include "compiler/base/diag.h"

// What the hungriest pass may need for one level of syntax, with sanitizers.
enum { STACK_PER_LEVEL = 3 << 10 };

Parser parser_start(Compilation *c, uint32_t source) {
    return (Parser){.c = c,
                    .arena = c->arena,
                    .file = source,
                    .deepest = compilation_stack_left(c) / STACK_PER_LEVEL,
                    .text = source_of(&c->sources, source)->text,
                    .tokens = lex_file(c, c->scratch, source)};
}

Span span_since(const Parser *p, Span first) {
    uint32_t end = p->next && !p->failed ? p->tokens.at[p->next - 1].end : 0;
    return (Span){p->file, first.begin, end > first.end ? end : first.end};
}

bool at_symbol(const Parser *p, const char *symbol) {
    const Token *token = peek(p, 0);
    return token->kind == TOKEN_SYMBOL && token->end - token->begin == strlen(symbol) &&
           memcmp(p->text + token->begin, symbol, token->end - token->begin) == 0;
}

bool accept_symbol(Parser *p, const char *symbol) {
    return at_symbol(p, symbol) && accept(p, TOKEN_SYMBOL);
}

static void stop(Parser *p) {
    if (!p->failed) p->failed_at = p->next;
    p->failed = true;
    p->next = p->tokens.len - 1;
}

bool syntax_error(Parser *p, Span span, const char *format, ...) {
    if (p->failed) return false;
    Text message = {.arena = p->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&message, format, args);
    va_end(args);
    diag_error(p->c, span, "%s", text_string(&message));
    stop(p);
    return true;
}

static int shown_length(Span span) {
    enum { MAX_SHOWN = 40 };
    return span.end - span.begin < MAX_SHOWN ? (int)(span.end - span.begin) : MAX_SHOWN;
}

bool expected(Parser *p, const char *what) {
    if (at(p, TOKEN_INVALID)) stop(p); // The lexer has said what is wrong.
    Span span = span_here(p);
    if (at(p, TOKEN_END)) {
        uint32_t end = p->next ? p->tokens.at[p->next - 1].end : 0;
        return syntax_error(p, (Span){p->file, end, end}, "expected %s, found the end of the file",
                            what);
    }
    if (at(p, TOKEN_STRING)) return syntax_error(p, span, "expected %s, found a string", what);
    bool is_keyword = kind_ahead(p, 0) >= TOKEN_ASSERT && kind_ahead(p, 0) <= TOKEN_WITH;
    return syntax_error(p, span, "expected %s, found %s`%.*s`", what,
                        is_keyword ? "the keyword " : "", shown_length(span), p->text + span.begin);
}

static void expected_partner(Parser *p, const char *what, Span opener) {
    if (!expected(p, what) || !opener.file) return;
    diag_note(p->c, opener, "to go with this `%.*s`", shown_length(opener), p->text + opener.begin);
}

void expect_partner(Parser *p, TokenKind kind, Span opener) {
    if (accept(p, kind) || p->failed) return;
    expected_partner(p, arena_format(p->arena, "`%s`", token_spelling(kind)), opener);
}

void expect(Parser *p, TokenKind kind) { expect_partner(p, kind, (Span){0}); }

bool list_continues(Parser *p, TokenKind closer, Span opener, size_t count) {
    bool separated = count == 0 || accept(p, TOKEN_COMMA);
    if (accept(p, closer) || p->failed) return false;
    if (!separated)
        expected_partner(p, arena_format(p->arena, "`,` or `%s`", token_spelling(closer)), opener);
    return separated;
}

void deepen(Parser *p) {
    if (++p->peak > p->deepest)
        syntax_error(p, span_here(p), "this is nested too deeply; give names to some of its parts");
}

size_t nest(Parser *p) {
    size_t outer_peak = p->peak;
    p->peak = p->depth++;
    deepen(p);
    return outer_peak;
}

void unnest(Parser *p, size_t outer_peak) {
    p->depth--;
    if (outer_peak > p->peak) p->peak = outer_peak;
}

Identifier take_identifier(Parser *p) {
    Span span = span_here(p);
    advance(p);
    return (Identifier){intern_bytes(p->c, p->text + span.begin, span.end - span.begin), span};
}

Identifier parse_name(Parser *p, const char *what) {
    if (!at(p, TOKEN_NAME)) expected(p, what);
    return take_identifier(p);
}

Identifier parse_constructor_name(Parser *p) {
    if (!at(p, TOKEN_CONSTRUCTOR)) expected(p, "a constructor");
    Identifier id = take_identifier(p);
    if (id.name[0] == '#') id.name = intern(p->c, id.name + 1);
    return id;
}

Identifier parse_field_name(Parser *p) {
    if (!at(p, TOKEN_NUMBER)) return parse_name(p, "a field name");
    Identifier id = take_identifier(p);
    if (id.name[strspn(id.name, "0123456789")] || (id.name[0] == '0' && id.name[1]))
        syntax_error(p, id.span, "a field is a name, or a whole number without leading zeros");
    return id;
}

Identifier tuple_field(Parser *p, size_t position, Span span) {
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", position);
    return (Identifier){intern(p->c, digits), span};
}

Path single_path(Parser *p, Identifier id) {
    return (Path){arena_copy(p->arena, &id, 1, sizeof id), 1, 1};
}

Path parse_path(Parser *p, const char *what) {
    Path path = single_path(p, parse_name(p, what));
    while (at(p, TOKEN_DOT) && kind_ahead(p, 1) == TOKEN_NAME) {
        advance(p);
        PUSH(p->arena, &path, take_identifier(p));
    }
    if (path.len > MAX_NESTING)
        syntax_error(p, path.at[0].span, "this name has more than %d parts", MAX_NESTING);
    return path;
}

Identifier parse_bound_operator(Parser *p) {
    if (at_symbol(p, "&&") || at_symbol(p, "||"))
        syntax_error(p, span_here(p),
                     "`&&` and `||` cannot be redefined, as they would no longer short-circuit");
    if (at_symbol(p, "!")) syntax_error(p, span_here(p), "the prefix `!` cannot be redefined");
    return take_identifier(p);
}

bool at_parenthesised_operator(const Parser *p) {
    return at(p, TOKEN_OPEN_PAREN) && kind_ahead(p, 1) == TOKEN_SYMBOL &&
           kind_ahead(p, 2) == TOKEN_CLOSE_PAREN;
}

Identifier parse_bound_name(Parser *p) {
    if (!at_parenthesised_operator(p)) return parse_name(p, "a name");
    advance(p);
    Identifier id = parse_bound_operator(p);
    advance(p);
    return id;
}

static Attribute *parse_attribute_term(Parser *p) {
    size_t outer = nest(p);
    Attribute *attribute = NEW(p->arena, Attribute);
    Span start = span_here(p);
    if (at(p, TOKEN_NUMBER)) {
        Literal number = parse_literal(p);
        if (number.kind != LITERAL_INT || number.too_big)
            syntax_error(p, start, "a number in an attribute must be a 64-bit integer");
        attribute->number = number.integer;
    } else {
        attribute->name = parse_name(p, "an attribute").name;
    }
    Span opener = span_here(p);
    if (attribute->name && accept(p, TOKEN_OPEN_PAREN))
        while (list_continues(p, TOKEN_CLOSE_PAREN, opener, attribute->arguments.len))
            PUSH(p->arena, &attribute->arguments, parse_attribute_term(p));
    attribute->span = span_since(p, start);
    unnest(p, outer);
    return attribute;
}

Attribute *parse_attribute(Parser *p, Span opener) {
    Attribute *attribute = parse_attribute_term(p);
    expect_partner(p, TOKEN_CLOSE_BRACKET, opener);
    return attribute;
}
