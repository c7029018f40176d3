// lexer.h: splits a source file into tokens. A token is only a kind and a range of bytes; the
// parser reads names and literals from the text when it needs them (see literal.h).
#ifndef ARRC_SYNTAX_LEXER_H
#define ARRC_SYNTAX_LEXER_H

#include "compiler/base/compilation.h"

// clang-format off
#define KEYWORDS(X) \
    X(ASSERT, "assert") X(CASE, "case")       X(DEF, "def")     X(DO, "do")         \
    X(ELSE, "else")     X(ENTRY, "entry")     X(FALSE, "false") X(FOR, "for")       \
    X(IF, "if")         X(IMPORT, "import")   X(IN, "in")       X(INCLUDE, "include") \
    X(LET, "let")       X(LOCAL, "local")     X(LOOP, "loop")   X(MATCH, "match")   \
    X(MODULE, "module") X(OPEN, "open")       X(THEN, "then")   X(TRUE, "true")     \
    X(TYPE, "type")     X(VAL, "val")         X(WHILE, "while") X(WITH, "with")     \
    X(UNDERSCORE, "_")

// A spelling stands before its own prefixes, so the first match is the longest.
#define PUNCTUATION(X) \
    X(OPEN_PAREN, "(")    X(CLOSE_PAREN, ")")  X(COMMA, ",")        X(OPEN_BRACKET, "[") \
    X(CLOSE_BRACKET, "]") X(OPEN_BRACE, "{")   X(CLOSE_BRACE, "}")  X(COERCE, ":>")      \
    X(COLON, ":")         X(THROUGH, "...")    X(UP_TO, "..<")      X(DOWN_TO, "..>")    \
    X(TWO_DOTS, "..")     X(DOT, ".")          X(ATTRIBUTE, "#[")   X(BACKSLASH, "\\")   \
    X(BACKTICK, "`")      X(HOLE, "??\?")      X(QUESTION, "?")     X(TILDE, "~")        \
    X(LIFTED_QUOTE, "'^") X(SIZED_QUOTE, "'~") X(QUOTE, "'")

// Runs of operator characters that are part of the grammar.
#define RESERVED_SYMBOLS(X) X(EQUALS, "=") X(ARROW, "->")
// clang-format on

#define TOKEN_ENUM(id, spelling) TOKEN_##id,
typedef enum {
    TOKEN_END,
    TOKEN_INVALID, // Already reported.
    TOKEN_NAME,
    TOKEN_SYMBOL,
    TOKEN_CONSTRUCTOR,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,
    KEYWORDS(TOKEN_ENUM) PUNCTUATION(TOKEN_ENUM) RESERVED_SYMBOLS(TOKEN_ENUM)
} TokenKind;

typedef struct {
    uint32_t begin, end;
    uint8_t kind; // A TokenKind.
    bool spaced;  // White space or a comment comes just before it.
} Token;

typedef VEC(Token) Tokens;

// The file's tokens, in `arena`, ending with TOKEN_END. Reports what cannot be a token.
Tokens lex_file(Compilation *c, Arena *arena, uint32_t file);
// NULL for a kind with many spellings.
const char *token_spelling(TokenKind kind);

#endif
