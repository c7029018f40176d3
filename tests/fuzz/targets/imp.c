// imp.c: Imp text, through its verifier. What is accepted prints as text that reads back to the
// same program, and can be emitted.
#include <string.h>

#include "backend_gpu/emit/emit.h"
#include "compiler/base/diag.h"
#include "tests/fuzz/compiling.h"

typedef struct {
    Text first, second;
} Prints;

static void read_and_print(Compilation *c, void *data) {
    Prints *prints = data;
    uint32_t file = source_add(c->arena, &c->sources, "printed.imp", text_string(&prints->first),
                               prints->first.len);
    prints->second.arena = c->arena;
    imp_print(&prints->second, imp_parse(c, file));
}

static void require_round_trip(Compilation *c, ImpProgram *program) {
    Prints prints = {.first.arena = c->arena};
    imp_print(&prints.first, program);
    Compilation *again = compilation_new();
    REQUIRE(again);
    bool is_same = compilation_run(again, read_and_print, &prints) == UNWIND_NONE &&
                   strcmp(text_string(&prints.first), text_string(&prints.second)) == 0;
    if (!is_same)
        fprintf(stderr, "%s\n%s\n", text_string(&prints.first),
                again->error_count ? again->diagnostics.at->message : text_string(&prints.second));
    REQUIRE(is_same);
    compilation_free(again);
}

static void read_and_emit(Compilation *c, uint32_t file) {
    ImpProgram *program = imp_parse(c, file);
    require_round_trip(c, program);
    const Backend backends[] = {BACKEND_C, BACKEND_OPENCL, BACKEND_CUDA};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        EmitOptions options = {.backend = backends[i], .runtime = "", .version = ""};
        emit_executable(&(Text){.arena = c->arena}, program, &options);
    }
}

void fuzz_target(char *text, size_t length) {
    compile_text("input.imp", text, length, read_and_emit);
}
