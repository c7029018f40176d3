// parser.h: what the parts of Imp's parser share. The first error rejects the compilation.
#ifndef ARRC_IMP_PARSER_H
#define ARRC_IMP_PARSER_H

#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/spelling.h"

typedef enum {
    IMP_TOKEN_END,
    IMP_TOKEN_WORD,
    IMP_TOKEN_NUMBER,
    IMP_TOKEN_STRING,
    IMP_TOKEN_SYMBOL
} ImpTokenKind;

typedef struct {
    ImpTokenKind kind;
    const char *text; // A string's contents. Interned, but for a number.
    Span span;
} ImpToken;

typedef struct {
    Name name;
    ImpVar *shadowed;
} ScopeEntry;

typedef struct {
    Compilation *c;
    ImpBuilder b;
    const Source *source;
    ImpToken token; // The next one.
    Span previous;
    size_t depth;
    size_t operations; // In the expression being read.
    Map variables, functions;
    VEC(ScopeEntry) scope;
    Map untyped;    // Literals without a suffix, to their tokens.
    ImpBlock calls; // Checked at the end, when every function is known.
} ImpParser;

// tokens.c
_Noreturn void imp_reject(ImpParser *p, Span span, const char *format, ...) PRINTF_LIKE(3);
_Noreturn void imp_expected(ImpParser *p, const char *what);
ImpToken imp_advance(ImpParser *p);
// These three take a word or a symbol.
bool imp_at(const ImpParser *p, const char *text);
bool imp_accept(ImpParser *p, const char *text);
void imp_expect(ImpParser *p, const char *text);
// Before each item of a list whose opening bracket has been read; false after the last.
bool imp_more(ImpParser *p, size_t count, const char *close);
ImpToken imp_expect_token(ImpParser *p, ImpTokenKind kind, const char *what);
Name imp_parse_label(ImpParser *p); // A word or a string.
// The index of the next word in a list of spelling.h.
bool imp_accept_choice(ImpParser *p, const char *const *words, size_t *index);
size_t imp_parse_choice(ImpParser *p, const char *const *words);
PrimType imp_parse_type(ImpParser *p);
// Stands before each recursion; the caller then takes 1 from `depth`.
void imp_descend(ImpParser *p);

// parse_expression.c
ImpVar *imp_parse_variable(ImpParser *p);
ImpExp *imp_parse_exp(ImpParser *p);
// A literal without a suffix takes the type; anything else is left for the verifier to judge.
ImpExp *imp_give_type(ImpParser *p, ImpExp *e, PrimType type);
Scalar imp_parse_literal(ImpParser *p, PrimType type);
int64_t imp_parse_natural(ImpParser *p);

// parse_statement.c
ImpToken imp_parse_new_name(ImpParser *p);
ImpVar *imp_parse_typed_variable(ImpParser *p, Name name); // What follows the colon.
void imp_bind(ImpParser *p, ImpVar *var);
void imp_unbind(ImpParser *p, size_t mark);
// The function of this name, with no span until it is defined.
ImpFunction *imp_function_named(ImpParser *p, Name name);
void imp_parse_block(ImpParser *p, ImpBlock *block);

#endif
