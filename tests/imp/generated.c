// generated.c: the two modes of a generated test, and Imp text that both generators need.
#include "tests/imp/generated.h"

#include <string.h>

typedef struct {
    const GeneratedTest *test;
    const char *mode, *backend;
    Tally tally;
} Run;

static void judge_input(Compilation *c, Run *run) {
    static const char expected[] = "b\2\1 u64";
    char header[sizeof expected - 1];
    uint64_t count = 0;
    bool is_array = fread(header, sizeof header, 1, stdin) == 1 &&
                    memcmp(header, expected, sizeof header) == 0 &&
                    fread(&count, sizeof count, 1, stdin) == 1;
    if (!EXPECT(&run->tally, is_array)) return;
    uint64_t *results = NEW_ARRAY(c->arena, uint64_t, count);
    if (EXPECT(&run->tally, fread(results, sizeof *results, count, stdin) == count))
        run->test->judge(c, &run->tally, results, count);
}

static void run_mode(Compilation *c, void *data) {
    Run *run = data;
    if (strcmp(run->mode, "judge") == 0) {
        judge_input(c, run);
        return;
    }
    Text program = {.arena = c->arena};
    run->test->write(c, &program, run->backend);
    EXPECT(&run->tally, fputs(text_string(&program), stdout) >= 0);
}

int generated_main(const GeneratedTest *test, int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s write|judge BACKEND\n", argv[0]);
        return 2;
    }
    Run run = {.test = test, .mode = argv[1], .backend = argv[2]};
    Compilation *c = compilation_new();
    EXPECT(&run.tally, c && compilation_run(c, run_mode, &run) == UNWIND_NONE);
    compilation_free(c);
    return strcmp(run.mode, "judge") == 0 ? tally_status(&run.tally) : run.tally.failed;
}

static const char *unsigned_name(PrimType type) {
    return prim_type_name(prim_unsigned_of_bytes(prim_type_bytes(type)));
}

const char *text_to_bits(Arena *arena, PrimType type, const char *value) {
    if (type == PRIM_BOOL) return arena_format(arena, "u64(%s)", value);
    return arena_format(arena, "u64(bitcast(%s, %s))", unsigned_name(type), value);
}

const char *text_from_bits(Arena *arena, PrimType type, const char *bits) {
    if (type == PRIM_BOOL) return arena_format(arena, "bool(%s)", bits);
    return arena_format(arena, "bitcast(%s, %s(%s))", prim_type_name(type), unsigned_name(type),
                        bits);
}

const char *scalar_text(Arena *arena, Scalar s) {
    Text text = {.arena = arena};
    scalar_print(&text, s);
    return text_string(&text);
}
