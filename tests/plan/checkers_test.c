// checkers_test.c: the reference interpreter and plan_verify must notice broken Core. Each case
// builds an entry point of one i64, and names the complaint that it should draw, if any.
#include <string.h>

#include "backend_gpu/plan/plan.h"
#include "compiler/core/builder.h"
#include "compiler/core/interpret.h"
#include "tests/expect.h"

enum { ARGUMENT = 3 };

typedef struct {
    Value *(*build)(Builder *b, Value *n); // Returns an i64.
    const char *complaint;
    bool is_plan; // Checked by plan_verify instead of run.
} Case;

static Value *number(Builder *b, int64_t n) { return core_i64(b->program, n); }

static Value *indices(Builder *b, Value *n) {
    Value *i = build_open_par(b);
    return build_map(b, n, build_close(b, VALUES(i))).at[0];
}

static Value *blank(Builder *b, Value *n) {
    return build_blank(b, core_array_type(PRIM_I64, 1, &n));
}

static Value *on_grid(Value *result) {
    result->def->par.level = LEVEL_GRID;
    return result;
}

static Value *first(Builder *b, Value *array) {
    return build_index(b, array, VALUES(number(b, 0)));
}

static Value *read_past_end(Builder *b, Value *n) {
    return build_index(b, indices(b, n), VALUES(n));
}

static Value *stray_view(Builder *b, Value *n) {
    return first(b, build_slice(b, indices(b, n), number(b, 1), n));
}

static Value *blank_result(Builder *b, Value *n) {
    return build_binary(b, OP_ADD, first(b, build_copy(b, blank(b, n))), n);
}

static Value *blank_index(Builder *b, Value *n) {
    return build_index(b, indices(b, n), VALUES(first(b, blank(b, n))));
}

static Value *blank_moved_and_written(Builder *b, Value *n) {
    return first(b, build_update_row(b, build_copy(b, blank(b, n)), VALUES(number(b, 0)), n));
}

static Value *wrong_extent(Builder *b, Value *n) {
    Value *copy = build_copy(b, indices(b, n));
    copy->type.dims[0] = number(b, 1);
    return first(b, copy);
}

static Value *above_bound(Builder *b, Value *n) {
    n->bound = number(b, ARGUMENT - 1);
    return first(b, indices(b, n));
}

static Value *distinct_clash(Builder *b, Value *n) {
    Value *accumulator = build_accumulate(b, VALUES(indices(b, n)), (Combiner){0}, true);
    Value *i = build_open_par(b);
    build_emit(b, accumulator, VALUES(number(b, 0)), VALUES(i));
    build_map(b, n, build_close(b, (Values){0}));
    return first(b, build_finish(b, accumulator).at[0]);
}

static Value *failed_assert(Builder *b, Value *n) {
    Value *token =
        build_assert(b, build_binary(b, OP_LT, n, number(b, 0)), "{{} got {}", VALUES(n), NULL);
    return build_guard(b, n, VALUES(token));
}

static Value *sum_of_indices(Builder *b, Value *n) {
    Value *i = build_open_par(b);
    Block *body = build_close(b, VALUES(i));
    Combiner add = build_combiner(b, OP_ADD, number(b, 0));
    return build_par(b, n, body, (CoreTypes){0}, combiners_of(&add)).at[0];
}

static Value *close_kernel(Builder *b, Value *width, Value *yield) {
    return first(b, on_grid(build_map(b, width, build_close(b, VALUES(yield))).at[0]));
}

static Value *outermost_reduction(Builder *b, Value *n) { return on_grid(sum_of_indices(b, n)); }

static Value *wrapped_reduction(Builder *b, Value *n) {
    build_open_par(b);
    return close_kernel(b, number(b, 1), on_grid(sum_of_indices(b, n)));
}

static Value *varying_width(Builder *b, Value *n) {
    return close_kernel(b, n, on_grid(sum_of_indices(b, build_open_par(b))));
}

static Value *unbounded_array(Builder *b, Value *n) {
    return close_kernel(b, n, first(b, indices(b, build_open_par(b))));
}

static Value *array_in_prologue(Builder *b, Value *n) {
    build_open_par(b);
    indices(b, n);
    return close_kernel(b, n, on_grid(sum_of_indices(b, n)));
}

typedef struct {
    const Case *test;
    Interpreter *interpreter;
    const char *failure;
} Trial;

static const EntrySignature *returns_i64(Arena *arena) {
    EntryType *type = NEW(arena, EntryType);
    PUSH(arena, &type->leaves, (EntryLeaf){PRIM_I64, 0});
    EntrySignature *signature = NEW(arena, EntrySignature);
    PUSH(arena, &signature->results, (EntryValue){.type = type});
    return signature;
}

static void run_trial(Compilation *c, void *data) {
    Trial *trial = data;
    Program *p = program_new(c);
    Function *entry = function_new(p, intern(c, "main"), (Span){0});
    entry->entry = returns_i64(c->arena);
    Builder b = builder_start(p, entry->body);
    Value *result = trial->test->build(&b, build_param(&b, core_scalar_type(PRIM_I64), NULL));
    build_close(&b, VALUES(result));
    PUSH(c->arena, &p->functions, entry);
    if (trial->test->is_plan) {
        plan_verify(p, target_of(BACKEND_CUDA));
        return;
    }
    trial->interpreter = interpreter_new(p, (InterpreterHooks){0});
    PlainValue argument = {.elem = PRIM_I64, .data = &(int64_t){ARGUMENT}};
    PlainValues results = {0};
    trial->failure =
        interpreter_run(trial->interpreter, entry, (PlainValues){&argument, 1, 0}, &results);
}

static void check_case(Tally *t, const Case *test) {
    Compilation *c = compilation_new();
    Trial trial = {.test = test};
    Unwind unwind = compilation_run(c, run_trial, &trial);
    const char *said = unwind == UNWIND_FAULT ? c->fault : trial.failure;
    bool as_expected = test->complaint ? said && strstr(said, test->complaint) : !said;
    if (!EXPECT(t, as_expected))
        fprintf(stderr, "  wanted %s, got %s\n", test->complaint ? test->complaint : "silence",
                said ? said : "silence");
    // Only a failed assert is the user's mistake.
    EXPECT(t, (trial.failure != NULL) == (test->build == failed_assert));
    interpreter_free(trial.interpreter);
    compilation_free(c);
}

int main(void) {
    const Case cases[] = {
        {read_past_end, "a read out of bounds", false},
        {stray_view, "a view out of bounds", false},
        {blank_result, "a blank element in a result", false},
        {blank_index, "a use of a blank element", false},
        {blank_moved_and_written, NULL, false},
        {wrong_extent, "extent is not its dimension", false},
        {above_bound, "a size above its bound", false},
        {distinct_clash, "two emits to one element", false},
        {failed_assert, "{} got 3", false},
        {sum_of_indices, "a kernel or a host loop", true},
        {outermost_reduction, "the outermost level is a map", true},
        {wrapped_reduction, NULL, true},
        {varying_width, "widths come from the host", true},
        {unbounded_array, "arrays are bounded", true},
        {array_in_prologue, "a prologue can be repeated", true},
    };
    Tally t = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) check_case(&t, &cases[i]);
    return tally_status(&t);
}
