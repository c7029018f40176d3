// syntax.c: source text, through the lexer and the parser alone. Without the prelude to check, it
// takes far more inputs in a second than source.c does.
#include "compiler/syntax/parser.h"
#include "tests/fuzz/compiling.h"

static void parse(Compilation *c, uint32_t file) {
    Parser parser = parser_start(c, file);
    parse_file(&parser);
}

void fuzz_target(char *text, size_t length) { compile_text("input.arr", text, length, parse); }
