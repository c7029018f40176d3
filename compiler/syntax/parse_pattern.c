// Patterns. Every form is accepted everywhere; the checker demands irrefutable ones where it must.
#include "compiler/syntax/parser.h"

static Pattern *new_pattern(Parser *p, PatternKind kind, Span span) {
    Pattern *pattern = NEW(p->arena, Pattern);
    pattern->kind = kind;
    pattern->span = span;
    return pattern;
}

static Pattern *finish(Parser *p, Pattern *pattern) {
    pattern->span = span_since(p, pattern->span);
    return pattern;
}

Pattern *name_pattern(Parser *p, Identifier id) {
    Pattern *pattern = new_pattern(p, PATTERN_NAME, id.span);
    pattern->name.name = id.name;
    return pattern;
}

// Takes `: type` after `inner`, if it is there.
static Pattern *parse_ascription(Parser *p, Pattern *inner, TypeExp *(*parse_its_type)(Parser *)) {
    if (!accept(p, TOKEN_COLON)) return inner;
    Pattern *pattern = new_pattern(p, PATTERN_ASCRIPTION, inner->span);
    pattern->ascription.pattern = inner;
    pattern->ascription.type = parse_its_type(p);
    return finish(p, pattern);
}

static Pattern *parse_tuple_pattern(Parser *p) {
    Pattern *tuple = new_pattern(p, PATTERN_RECORD, span_here(p));
    advance(p);
    while (list_continues(p, TOKEN_CLOSE_PAREN, tuple->span, tuple->fields.len)) {
        Pattern *part = parse_pattern(p);
        PUSH(p->arena, &tuple->fields,
             (PatternField){tuple_field(p, tuple->fields.len, part->span), part});
    }
    return tuple->fields.len == 1 ? tuple->fields.at[0].pattern : finish(p, tuple);
}

static Pattern *parse_record_pattern(Parser *p) {
    Pattern *record = new_pattern(p, PATTERN_RECORD, span_here(p));
    advance(p);
    while (list_continues(p, TOKEN_CLOSE_BRACE, record->span, record->fields.len)) {
        PatternField field = {.id = parse_field_name(p)};
        field.pattern = accept(p, TOKEN_EQUALS)
                            ? parse_pattern(p)
                            : parse_ascription(p, name_pattern(p, field.id), parse_type);
        PUSH(p->arena, &record->fields, field);
    }
    return finish(p, record);
}

static Pattern *parse_literal_pattern(Parser *p) {
    Pattern *pattern = new_pattern(p, PATTERN_LITERAL, span_here(p));
    bool negative = accept_symbol(p, "-");
    pattern->literal = parse_literal(p);
    pattern->literal.negative = negative;
    return finish(p, pattern);
}

static Pattern *parse_bare_constructor(Parser *p) {
    Pattern *pattern = new_pattern(p, PATTERN_CONSTRUCTOR, span_here(p));
    pattern->constructor.name = parse_constructor_name(p).name;
    return pattern;
}

static bool at_literal_pattern(const Parser *p) {
    return at(p, TOKEN_NUMBER) || at(p, TOKEN_CHARACTER) || at(p, TOKEN_TRUE) ||
           at(p, TOKEN_FALSE) || (at_symbol(p, "-") && kind_ahead(p, 1) == TOKEN_NUMBER);
}

static bool at_pattern_atom(const Parser *p) {
    return at(p, TOKEN_NAME) || at(p, TOKEN_UNDERSCORE) || at(p, TOKEN_OPEN_PAREN) ||
           at(p, TOKEN_OPEN_BRACE) || at(p, TOKEN_CONSTRUCTOR) || at_literal_pattern(p);
}

Pattern *parse_pattern_atom(Parser *p) {
    Span start = span_here(p);
    if (at(p, TOKEN_NAME) || at_parenthesised_operator(p))
        return name_pattern(p, parse_bound_name(p));
    if (at(p, TOKEN_OPEN_PAREN)) return parse_tuple_pattern(p);
    if (at(p, TOKEN_OPEN_BRACE)) return parse_record_pattern(p);
    if (at(p, TOKEN_CONSTRUCTOR)) return parse_bare_constructor(p);
    if (at_literal_pattern(p)) return parse_literal_pattern(p);
    if (!accept(p, TOKEN_UNDERSCORE)) expected(p, "a pattern");
    return new_pattern(p, PATTERN_WILDCARD, start);
}

Patterns parse_pattern_atoms(Parser *p) {
    Patterns patterns = {0};
    while (at_pattern_atom(p)) PUSH(p->arena, &patterns, parse_pattern_atom(p));
    return patterns;
}

static Pattern *parse_pattern_with(Parser *p, TypeExp *(*parse_its_type)(Parser *)) {
    size_t outer = nest(p);
    for (Span opener = span_here(p); accept(p, TOKEN_ATTRIBUTE); opener = span_here(p))
        parse_attribute(p, opener);
    bool takes_payload = at(p, TOKEN_CONSTRUCTOR);
    Pattern *pattern = parse_pattern_atom(p);
    if (takes_payload && pattern->kind == PATTERN_CONSTRUCTOR) {
        pattern->constructor.payload = parse_pattern_atoms(p);
        finish(p, pattern);
    }
    pattern = parse_ascription(p, pattern, parse_its_type);
    unnest(p, outer);
    return pattern;
}

Pattern *parse_pattern(Parser *p) { return parse_pattern_with(p, parse_type); }

// The arrow after it belongs to the case, not to a function type.
Pattern *parse_case_pattern(Parser *p) { return parse_pattern_with(p, parse_type_term); }
