// source.c: source text, through the checker and into Core that verifies.
#include "compiler/check/check.h"
#include "compiler/core/verify.h"
#include "compiler/elaborate/elaborate.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/parser.h"
#include "tests/fuzz/compiling.h"

static void translate(Compilation *c, uint32_t file) {
    // Most inputs end here, before the prelude, which would take nearly all the time.
    Parser alone = parser_start(c, file);
    parse_file(&alone);
    if (c->error_count > 0) compilation_reject(c);
    SourceProgram *source = parse_source(c, file);
    if (!source || !check_program(c, source)) compilation_reject(c);
    REQUIRE(c->error_count == 0);
    core_verify(elaborate_program(c, source), "elaborate");
}

void fuzz_target(char *text, size_t length) { compile_text("input.arr", text, length, translate); }
