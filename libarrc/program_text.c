// program_text.c: the C of a module's host code. It holds no runtime, but reaches ours through a
// table of pointers, which works however libarrc itself was linked.
#include "libarrc/program_text.h"

#include <string.h>

#include "backend_gpu/emit/writer.h"
#include "libarrc/runtime_functions.h"
#include "runtime/embedded.h"

typedef struct {
    const char *name;
    HostFunction *function;
} Import;

#define AS_IMPORT(name) {#name, (HostFunction *)name},
static const Import imports[] = {RUNTIME_FUNCTIONS(AS_IMPORT)};

static void put_exports(Text *out, Emitter *e) {
    text_put(out, "\nstatic void (*const arr_functions[])(void) = {\n");
    EACH (i, e->program->functions) {
        const ImpFunction *f = e->program->functions.at[i];
        if (f->entry) text_format(out, "    (void (*)(void))%s,\n", writer_function_name(e, f));
    }
    text_put(out, "    NULL,\n};\nstatic void *const arr_imports[] = {\n");
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        text_format(out, "    &%s_imported,\n", imports[i].name);
    text_put(out, "};\n__attribute__((visibility(\"default\"))) const struct {\n"
                  "    const ArrProgram *program;\n"
                  "    void (*const *functions)(void);\n"
                  "    void *const *imports;\n"
                  "} " PROGRAM_EXPORTS_NAME " = {&arr_program, arr_functions, arr_imports};\n");
}

Text program_text(ImpProgram *program, Backend backend, bool strict_fp) {
    Text text = {.arena = program->c->arena};
    // These turn the declarations of runtime.h into pointers, and calls into calls through them.
    text_put(&text, "#define ARR_PRIVATE_RUNTIME\n");
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        text_format(&text, "#define %s (*%s_imported)\n", imports[i].name, imports[i].name);
    text_put(&text, arr_header_text);
    EmitOptions options = {.backend = backend, .strict_fp = strict_fp};
    Emitter e;
    emitter_start(&e, program, &options);
    write_program(&e, &text);
    put_exports(&text, &e);
    return text;
}

void program_link(const ProgramExports *exports) {
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        memcpy(exports->imports[i], &imports[i].function, sizeof imports[i].function);
}
