// verify_test.c: the verifier accepts sound Core, and names what is wrong with each kind of unsound
// Core. Every case builds the body of `f (n: i64) (owned: *[n]i64) (borrowed: [n]i64)`.
#include <string.h>

#include "compiler/core/builder.h"
#include "compiler/core/verify.h"
#include "tests/expect.h"

typedef struct {
    Builder *b;
    Value *n, *owned, *borrowed, *zero, *test;
} Body;

typedef struct {
    Value *(*build)(const Body *);
    const char *problem; // NULL if it is sound.
} Case;

static Value *write_first(const Body *f, Value *array) {
    return build_update_row(f->b, array, VALUES(f->zero), f->n);
}

static Value *read_first(const Body *f, Value *array) {
    return build_index(f->b, array, VALUES(f->zero));
}

static Block *arm_of(const Body *f, Values yields) {
    build_open(f->b);
    return build_close(f->b, yields);
}

// Opens the body of a counted loop, and returns its one parameter besides the index.
static Value *open_loop(const Body *f) {
    build_open(f->b);
    Value *param = build_param(f->b, f->owned->type, NULL);
    build_param(f->b, f->n->type, NULL);
    return param;
}

static Value *close_loop(const Body *f, Value *initial, Value *yield) {
    return build_loop(f->b, VALUES(initial), f->n, 0, build_close(f->b, VALUES(yield))).at[0];
}

static Value *update_in_one_arm(const Body *f) {
    build_open(f->b);
    Block *then = build_close(f->b, VALUES(write_first(f, f->owned)));
    return write_first(f, build_if(f->b, f->test, then, arm_of(f, VALUES(f->owned))).at[0]);
}

static Value *update_in_loop(const Body *f) {
    return close_loop(f, f->owned, write_first(f, open_loop(f)));
}

static Value *choose_then_kill_one(const Body *f) {
    Value *other = build_copy(f->b, f->borrowed);
    Block *then = arm_of(f, VALUES(f->owned));
    read_first(f, build_if(f->b, f->test, then, arm_of(f, VALUES(other))).at[0]);
    write_first(f, f->owned);
    return other;
}

static Value *use_after_update(const Body *f) {
    Value *view = build_slice(f->b, f->owned, f->zero, f->n);
    write_first(f, f->owned);
    return read_first(f, view);
}

static Value *use_after_one_arm_updates(const Body *f) {
    update_in_one_arm(f);
    return f->owned;
}

static Value *kill_one_of_twin_results(const Body *f) {
    Block *arms[2];
    for (size_t i = 0; i < 2; i++) {
        build_open(f->b);
        Value *fresh = build_copy(f->b, f->borrowed);
        arms[i] = build_close(f->b, VALUES(fresh, fresh));
    }
    Values twins = build_if(f->b, f->test, arms[0], arms[1]);
    write_first(f, twins.at[0]);
    return twins.at[1];
}

static Value *update_borrowed(const Body *f) { return write_first(f, f->borrowed); }

static Value *update_what_a_loop_passes_on(const Body *f) {
    return write_first(f, close_loop(f, f->borrowed, open_loop(f)));
}

static Value *update_outer_in_par(const Body *f) {
    build_open_par(f->b);
    return build_map(f->b, f->n, build_close(f->b, VALUES(write_first(f, f->owned)))).at[0];
}

static Value *update_with_itself(const Body *f) {
    Value *view = build_slice(f->b, f->owned, f->zero, f->n);
    return build_update(f->b, f->owned, view->def->view.view, view);
}

static Value *read_consumed_initial(const Body *f) {
    Value *param = open_loop(f);
    read_first(f, f->owned);
    return close_loop(f, f->owned, write_first(f, param));
}

static Value *yield_outer_to_consumed(const Body *f) {
    write_first(f, open_loop(f));
    return close_loop(f, f->owned, f->borrowed);
}

static Value *leak_index(const Body *f) {
    Value *index = build_open_par(f->b);
    build_map(f->b, f->n, build_close(f->b, VALUES(index)));
    return index;
}

static Value *define_twice(const Body *f) {
    Value *element = read_first(f, f->owned);
    build_append(f->b, element->def);
    return element;
}

static Value *add_bool(const Body *f) { return build_binary(f->b, OP_ADD, f->n, f->test); }

static Value *index_twice(const Body *f) {
    return build_index(f->b, f->owned, VALUES(f->zero, f->zero));
}

static Value *arms_differ(const Body *f) {
    Block *then = arm_of(f, VALUES(f->n));
    return build_if(f->b, f->test, then, arm_of(f, VALUES(f->test))).at[0];
}

static Value *yield_token(const Body *f) {
    return build_assert(f->b, f->test, "", (Values){0}, NULL);
}

static Value *guard_by_scalar(const Body *f) { return build_guard(f->b, f->n, VALUES(f->test)); }

static Value *message_lacks_argument(const Body *f) {
    build_assert(f->b, f->test, "{} of {}", VALUES(f->n), NULL);
    return f->n;
}

static Value *literal_too_short(const Body *f) {
    Value *two = core_i64(f->b->program, 2);
    return build_literal(f->b, core_array_type(PRIM_I64, 1, &two), VALUES(f->n));
}

static Value *scan_outside_par(const Body *f) {
    Combiner sum = build_combiner(f->b, OP_ADD, f->zero);
    return build_scan(f->b, combiners_of(&sum), VALUES(f->n)).at[0];
}

static Value *scan_from_index(const Body *f) {
    Value *index = build_open_par(f->b);
    Combiner sum = build_combiner(f->b, OP_ADD, index);
    Value *prefix = build_scan(f->b, combiners_of(&sum), VALUES(index)).at[0];
    return build_map(f->b, f->n, build_close(f->b, VALUES(prefix))).at[0];
}

static Value *never_finish(const Body *f) {
    build_accumulate(f->b, VALUES(f->owned), (Combiner){0}, false);
    return f->n;
}

static Value *emit_after_finish(const Body *f) {
    Value *accumulator = build_accumulate(f->b, VALUES(f->owned), (Combiner){0}, false);
    Value *array = build_finish(f->b, accumulator).at[0];
    build_emit(f->b, accumulator, VALUES(f->zero), VALUES(f->n));
    return array;
}

static const Case cases[] = {
    {update_in_one_arm, NULL},
    {update_in_loop, NULL},
    {choose_then_kill_one, NULL},
    {use_after_update, "used after it was killed, in this index"},
    {use_after_one_arm_updates, "used after it was killed"},
    {kill_one_of_twin_results, "used after it was killed"},
    {update_borrowed, "killed but not owned"},
    {update_what_a_loop_passes_on, "killed but not owned"},
    {update_outer_in_par, "killed but not owned"},
    {update_with_itself, "overlaps an array that its statement kills"},
    {read_consumed_initial, "used in the loop that consumes it"},
    {yield_outer_to_consumed, "from outside the loop"},
    {leak_index, "out of scope"},
    {define_twice, "defined twice"},
    {add_bool, "ill-typed"},
    {index_twice, "an offset for each axis"},
    {arms_differ, "should be i64 of rank 0"},
    {yield_token, "is no scalar or array"},
    {guard_by_scalar, "is no token"},
    {message_lacks_argument, "does not match its arguments"},
    {literal_too_short, "do not fill the shape"},
    {scan_outside_par, "directly in a par's body"},
    {scan_from_index, "used in its scan's combiner"},
    {never_finish, "never finished"},
    {emit_after_finish, "out of scope, in this emit"},
};

static void build_and_verify(Compilation *c, void *data) {
    Program *p = program_new(c);
    Function *function = function_new(p, intern(c, "f"), (Span){0});
    PUSH(c->arena, &p->functions, function);
    Builder b = builder_start(p, function->body);
    Body f = {
        .b = &b, .n = build_param(&b, core_scalar_type(PRIM_I64), NULL), .zero = core_i64(p, 0)};
    f.owned = build_param(&b, core_array_type(PRIM_I64, 1, &f.n), NULL);
    f.owned->consumed = true;
    f.borrowed = build_param(&b, f.owned->type, NULL);
    f.test = build_binary(&b, OP_LT, f.zero, f.n);
    build_close(&b, VALUES(((const Case *)data)->build(&f)));
    core_verify(p, "the test");
}

int main(void) {
    Tally tally = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Compilation *c = compilation_new();
        if (!c) return 1;
        Case one = cases[i];
        Unwind how = compilation_run(c, build_and_verify, &one);
        bool as_expected = one.problem
                               ? how == UNWIND_FAULT && strstr(c->fault, "after the test") &&
                                     strstr(c->fault, one.problem)
                               : how == UNWIND_NONE;
        if (!EXPECT(&tally, as_expected))
            fprintf(stderr, "case %zu: %s\n", i, c->fault ? c->fault : "accepted");
        compilation_free(c);
    }
    return tally_status(&tally);
}
