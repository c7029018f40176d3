// compiling.c: see compiling.h.
#include "tests/fuzz/compiling.h"

#include "compiler/base/diag.h"

typedef struct {
    const char *name, *text;
    size_t length;
    void (*work)(Compilation *, uint32_t file);
} Job;

static void start(Compilation *c, void *data) {
    const Job *job = data;
    const char *path = arena_format(c->arena, "/nonexistent/%s", job->name);
    job->work(c, source_add(c->arena, &c->sources, path, job->text, job->length));
}

static void show_diagnostics(Compilation *c, void *data) {
    (void)data;
    EACH (i, c->diagnostics) {
        Span span = c->diagnostics.at[i].span;
        REQUIRE(!span.file ||
                (span.begin <= span.end && span.end <= source_of(&c->sources, span.file)->length));
    }
    Text shown = {.arena = c->arena};
    diag_render(c, DIAG_COLOUR, &shown);
    diag_render(c, DIAG_JSON, &shown);
}

void compile_text(const char *name, const char *text, size_t length,
                  void (*work)(Compilation *, uint32_t file)) {
    Compilation *c = compilation_new();
    REQUIRE(c);
    Unwind unwind = compilation_run(c, start, &(Job){name, text, length, work});
    if (unwind == UNWIND_FAULT) fprintf(stderr, "%s\n", c->fault);
    REQUIRE(unwind == UNWIND_NONE || (unwind == UNWIND_REJECTED && c->error_count > 0));
    REQUIRE(compilation_run(c, show_diagnostics, NULL) == UNWIND_NONE);
    compilation_free(c);
}
