// parser.h: the state and the helpers that the parse_*.c files share; private to compiler/syntax.
//
// The parser is recursive descent and never unwinds. After an error it sees only the end of the
// file, so every routine returns promptly with a tree that nobody will read; parse_file then
// resumes at the next declaration.
#ifndef ARRC_SYNTAX_PARSER_H
#define ARRC_SYNTAX_PARSER_H

#include "compiler/syntax/ast.h"
#include "compiler/syntax/lexer.h"

// Of parameters, the parts of a name, and imports.
enum { MAX_NESTING = 3000 };

typedef struct {
    Compilation *c;
    Arena *arena;
    uint32_t file;
    const char *text;
    Tokens tokens; // In the scratch arena.
    size_t next;
    bool failed;
    size_t failed_at;
    size_t depth; // Of the node being parsed.
    size_t peak;  // The depth of the deepest node parsed within it so far.
    // Later passes recurse over the tree, so the stack bounds its height. Chains of `let` do not
    // count, and a pair of parentheses is up to three levels.
    size_t deepest;
    VEC(ModuleExp *) imports;
} Parser;

Parser parser_start(Compilation *c, uint32_t source);

static inline const Token *peek(const Parser *p, size_t ahead) {
    size_t position = p->next + ahead;
    return position < p->tokens.len ? &p->tokens.at[position] : &LAST(p->tokens);
}
static inline TokenKind kind_ahead(const Parser *p, size_t ahead) { return peek(p, ahead)->kind; }
static inline bool at(const Parser *p, TokenKind kind) { return kind_ahead(p, 0) == kind; }
static inline Span span_here(const Parser *p) {
    return (Span){p->file, peek(p, 0)->begin, peek(p, 0)->end};
}
static inline void advance(Parser *p) { p->next += !at(p, TOKEN_END); }
static inline bool accept(Parser *p, TokenKind kind) {
    if (!at(p, kind)) return false;
    advance(p);
    return true;
}

// From the start of `first` to the end of the last token taken.
Span span_since(const Parser *p, Span first);
bool at_symbol(const Parser *p, const char *symbol);
bool accept_symbol(Parser *p, const char *symbol);

// These two report only the first error of a declaration, and say whether this was it.
bool syntax_error(Parser *p, Span span, const char *format, ...) PRINTF_LIKE(3);
bool expected(Parser *p, const char *what);
void expect(Parser *p, TokenKind kind);
// As expect, for a token that belongs with the one at `opener`, which an error shows too.
void expect_partner(Parser *p, TokenKind kind, Span opener);
// Drives a comma-separated list whose opening bracket has been taken: true while there is an item
// to parse, and false once `closer` has been taken. `count` items have been parsed so far.
bool list_continues(Parser *p, TokenKind closer, Span opener, size_t count);

// Every recursive routine runs between these two, passing on what the first returns.
size_t nest(Parser *p);
void unnest(Parser *p, size_t outer_peak);
// All that was parsed since `nest` has become the child of a new node.
void deepen(Parser *p);

// Takes the next token, whatever it is, as a name.
Identifier take_identifier(Parser *p);
Identifier parse_name(Parser *p, const char *what);
Identifier parse_constructor_name(Parser *p);
Identifier parse_field_name(Parser *p);
Identifier tuple_field(Parser *p, size_t position, Span span);
Path single_path(Parser *p, Identifier id);
Path parse_path(Parser *p, const char *what);
// An operator that is being defined.
Identifier parse_bound_operator(Parser *p);
bool at_parenthesised_operator(const Parser *p);
// A name or `(operator)` that is being defined.
Identifier parse_bound_name(Parser *p);
// After the `#[`; takes the `]`.
Attribute *parse_attribute(Parser *p, Span opener);

// literal.c
Literal parse_literal(Parser *p); // At a number, a character, `true` or `false`.
Text parse_string(Parser *p);

// parse_table.c
// After the `[`: takes the rest of the array, if it is long and holds only numbers.
bool parse_table(Parser *p, Exp *array);

// parse_type.c
TypeExp *parse_type(Parser *p);
TypeExp *parse_type_term(Parser *p); // Stops before an arrow.
TypeParams parse_type_params(Parser *p);
TypeParams parse_size_params(Parser *p);

// parse_pattern.c
Pattern *parse_pattern(Parser *p);
Pattern *parse_case_pattern(Parser *p);
Pattern *parse_pattern_atom(Parser *p);
Patterns parse_pattern_atoms(Parser *p);
Pattern *name_pattern(Parser *p, Identifier id);

// parse_expression.c
Exp *parse_exp(Parser *p);

// parse_declaration.c
Decs parse_file(Parser *p);
Spec *parse_spec(Parser *p);
// From the name of a def or a local function to the end of its body.
ValueDef *parse_value_def(Parser *p);

#endif
