// optimise_test.c: random programs give the same results before and after optimisation, in the
// reference interpreter, and verify after every pass.
//
//   optimise_test FOLDER [FIRST_SEED COUNT [keep]]
//
// Programs are written to FOLDER, with their unoptimised results as a test block. Those that fail
// stay there, and with `keep` all do, so that `arrc test FOLDER` can check any backend with them.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/core/interpret.h"
#include "driver/pipeline.h"
#include "tests/core/random_program.h"
#include "tests/expect.h"

enum { DEFAULT_COUNT = 150, INPUTS = 4, PARAMETERS = 4, LONGEST = 5 };

typedef struct {
    uint64_t seed;
    const char *folder, *path;
    Interpreter *interpreters[2]; // Before and after.
    size_t compared;
    bool agreed;
} Trial;

static PlainValue random_value(Arena *arena, uint64_t *state, size_t rank, const int64_t *shape) {
    size_t count = 1;
    for (size_t d = 0; d < rank; d++) count *= (size_t)shape[d];
    int64_t *data = NEW_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++) data[i] = (int64_t)random_below(state, 12) - 4;
    return (PlainValue){PRIM_I64, rank, shape, data};
}

static PlainValues random_input(Arena *arena, uint64_t *state, bool may_be_empty) {
    int64_t *shape = NEW_ARRAY(arena, int64_t, 2);
    for (size_t d = 0; d < 2; d++)
        shape[d] =
            (int64_t)(may_be_empty ? random_below(state, 2) : 1 + random_below(state, LONGEST));
    PlainValue *values = NEW_ARRAY(arena, PlainValue, PARAMETERS);
    values[0] = random_value(arena, state, 0, NULL);
    values[1] = random_value(arena, state, 1, shape);
    values[2] = random_value(arena, state, 1, shape + 1);
    values[3] = random_value(arena, state, 2, shape);
    return (PlainValues){values, PARAMETERS, 0};
}

static void print_elements(Text *out, PlainValue value, size_t axis, const int64_t **next) {
    if (axis == value.rank) {
        text_format(out, "%" PRId64 "i64", *(*next)++);
        return;
    }
    for (int64_t i = 0; i < value.shape[axis]; i++) {
        text_put(out, i ? ", " : "[");
        print_elements(out, value, axis + 1, next);
    }
    text_put(out, "]");
}

static const char *show_values(Arena *arena, PlainValues values) {
    Text out = {.arena = arena};
    EACH (i, values) {
        PlainValue value = values.at[i];
        bool is_empty = false;
        for (size_t d = 0; d < value.rank; d++) is_empty |= !value.shape[d];
        text_put(&out, is_empty ? " empty(" : " ");
        for (size_t d = 0; is_empty && d < value.rank; d++)
            text_format(&out, "[%" PRId64 "]", value.shape[d]);
        if (is_empty)
            text_put(&out, "i64)");
        else
            print_elements(&out, value, 0, &(const int64_t *){value.data});
    }
    return text_string(&out);
}

static void write_file(Compilation *c, const char *path, const char *head, const char *body) {
    FILE *file = fopen(path, "w");
    bool written = file && fprintf(file, "%s%s", head, body) >= 0;
    if ((file && fclose(file)) || !written) compilation_fault(c, "cannot write %s", path);
}

static Program *compile(Compilation *c, const char *path, const char *last_pass) {
    Request request = {.path = path,
                       .backend = BACKEND_C,
                       .goal = GOAL_CORE,
                       .verify = true,
                       .stop_after = last_pass};
    Products products = {0};
    pipeline_run(c, &request, &products);
    return products.core;
}

// The results as text; NULL if the program fails.
static const char *run(Arena *arena, Interpreter *in, const Program *p, PlainValues input) {
    PlainValues results = {0};
    return interpreter_run(in, LAST(p->functions), input, &results) ? NULL
                                                                    : show_values(arena, results);
}

// Optimisation may drop a check whose result is unused, so an input that fails is not compared.
static void run_trial(Compilation *c, void *data) {
    Trial *t = data;
    uint64_t state = t->seed;
    Text source = {.arena = c->arena}, cases = {.arena = c->arena};
    random_program(&source, &state);
    t->path = arena_format(c->arena, "%s/random-%" PRIu64 ".arr", t->folder, t->seed);
    write_file(c, t->path, "", text_string(&source));
    Program *programs[] = {compile(c, t->path, "elaborate"), compile(c, t->path, "optimised")};
    for (size_t i = 0; i < 2; i++)
        t->interpreters[i] = interpreter_new(programs[i], (InterpreterHooks){0});
    text_put(&cases, "-- ==\n");
    bool agreed = true;
    for (size_t i = 0; i < INPUTS; i++) {
        PlainValues input = random_input(c->arena, &state, i == INPUTS - 1);
        const char *expected = run(c->arena, t->interpreters[0], programs[0], input);
        if (!expected) continue;
        text_format(&cases, "-- input {%s }\n-- output {%s }\n", show_values(c->arena, input),
                    expected);
        write_file(c, t->path, text_string(&cases), text_string(&source));
        const char *actual = run(c->arena, t->interpreters[1], programs[1], input);
        agreed &= actual && strcmp(actual, expected) == 0;
        t->compared++;
    }
    t->agreed = agreed;
}

static void report(const Compilation *c, const Trial *t) {
    const char *why = c->fault ? c->fault : "the results differ";
    EACH_REVERSE (i, c->diagnostics) {
        if (c->diagnostics.at[i].severity == SEVERITY_ERROR) why = c->diagnostics.at[i].message;
    }
    fprintf(stderr, "%s: %s\n", t->path ? t->path : t->folder, why);
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 4 && argc != 5) {
        fputs("usage: optimise_test FOLDER [FIRST_SEED COUNT [keep]]\n", stderr);
        return 2;
    }
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    uint64_t count = argc > 2 ? strtoull(argv[3], NULL, 10) : DEFAULT_COUNT;
    mkdir(argv[1], 0777); // If this fails, so does the first write.
    Tally tally = {0};
    size_t compared = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        Compilation *c = compilation_new();
        if (!c) return 1;
        Trial trial = {.seed = seed, .folder = argv[1]};
        compilation_run(c, run_trial, &trial);
        if (!EXPECT(&tally, trial.agreed))
            report(c, &trial);
        else if (argc < 5)
            remove(trial.path);
        compared += trial.compared;
        for (size_t i = 0; i < 2; i++)
            if (trial.interpreters[i]) interpreter_free(trial.interpreters[i]);
        compilation_free(c);
    }
    EXPECT(&tally,
           compared >= count * INPUTS / 2); // Programs that always failed would show nothing.
    return tally_status(&tally);
}
