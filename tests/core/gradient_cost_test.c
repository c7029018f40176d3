// gradient_cost_test.c: reverse mode's work stays in proportion to the function's, counted by the
// reference interpreter at two sizes.
//
//   gradient_cost_test PROGRAM
//
// The program's entry points come in pairs, a function and its gradient, and each takes the size.
#include "compiler/core/interpret.h"
#include "driver/pipeline.h"
#include "tests/expect.h"

enum { SMALL = 128, LARGE = 2048, GREATEST_FACTOR = 60 };
static const double greatest_growth = 1.25; // A logarithm would grow by 11 / 7.

typedef struct {
    const char *path;
    Interpreter *interpreter;
    Tally tally;
} Trial;

static double work_of(Trial *t, const Function *entry, int64_t size) {
    uint64_t before = interpreter_work(t->interpreter);
    PlainValues args = {&(PlainValue){PRIM_I64, 0, NULL, &size}, 1, 0}, results = {0};
    EXPECT(&t->tally, !interpreter_run(t->interpreter, entry, args, &results));
    return (double)(interpreter_work(t->interpreter) - before);
}

static void compare(Trial *t, const Function *plain, const Function *gradient) {
    double small = work_of(t, gradient, SMALL) / work_of(t, plain, SMALL);
    double large = work_of(t, gradient, LARGE) / work_of(t, plain, LARGE);
    printf("%-24s %6.1f %6.1f\n", plain->name, small, large);
    EXPECT(&t->tally, large <= small * greatest_growth);
    EXPECT(&t->tally, large <= GREATEST_FACTOR);
}

static void run_trial(Compilation *c, void *data) {
    Trial *t = data;
    Request request = {.path = t->path, .backend = BACKEND_C, .goal = GOAL_CORE, .verify = true};
    Products products = {0};
    pipeline_run(c, &request, &products);
    t->interpreter = interpreter_new(products.core, (InterpreterHooks){0});
    const Function *plain = NULL;
    EACH (i, products.core->functions) {
        const Function *f = products.core->functions.at[i];
        if (!f->entry) continue;
        if (plain) compare(t, plain, f);
        plain = plain ? NULL : f;
    }
    EXPECT(&t->tally, !plain);
}

int main(int argc, char **argv) {
    Compilation *c = argc == 2 ? compilation_new() : NULL;
    if (!c) return 2;
    Trial trial = {.path = argv[1]};
    if (!EXPECT(&trial.tally, compilation_run(c, run_trial, &trial) == UNWIND_NONE) && c->fault)
        fprintf(stderr, "%s\n", c->fault);
    if (trial.interpreter) interpreter_free(trial.interpreter);
    compilation_free(c);
    return tally_status(&trial.tally);
}
