// What elaboration promises to later passes and to callers, beyond right answers: Core of linear
// size, uniform sizes left outside, and descriptions of entry points.
#include <string.h>

#include "compiler/check/check.h"
#include "compiler/core/census.h"
#include "compiler/core/verify.h"
#include "compiler/elaborate/elaborate.h"
#include "compiler/syntax/parse.h"
#include "tests/expect.h"

static Program *elaborate(Compilation *c, const char *text) {
    SourceProgram *source =
        parse_source(c, source_add(c->arena, &c->sources, "input.arr", text, strlen(text)));
    if (!source || !check_program(c, source)) compilation_reject(c);
    Program *p = elaborate_program(c, source);
    core_verify(p, "elaborate");
    return p;
}

static size_t count_of(Program *p, const char *construct) {
    size_t count = 0;
    if (!core_count(p, construct, &count)) compilation_fault(p->c, "cannot count %s", construct);
    return count;
}

static const Block *main_body(const Program *p) { return LAST(p->functions)->body; }

// Each of f1 to f40 is `step` over the one before, which `step` calls f.
static const char *doubling_chain(Compilation *c, const char *first, const char *keyword,
                                  const char *step, const char *last) {
    enum { LENGTH = 40 };
    Text text = {.arena = c->arena};
    text_put(&text, first);
    for (int i = 1; i <= LENGTH; i++)
        text_format(&text, "\n%s f%d x = let f = f%d in %s", keyword, i, i - 1, step);
    text_put(&text, last);
    return text_string(&text);
}

static void doubling_calls_stay_linear(Compilation *c, Tally *t) {
    enum { SCALAR_LIMIT = 20000, ARRAY_LIMIT = 200000 };
    const char *global =
        doubling_chain(c, "def f0 (x: f32) = x * x + 1", "def", "f (f x)", "\ndef main x = f40 x");
    EXPECT(t, elaborate(c, global)->value_count < SCALAR_LIMIT);
    const char *local = doubling_chain(c, "def main (k: f32) = let f0 x = x * x + k", "let",
                                       "f (f x)", " in f40 k");
    EXPECT(t, elaborate(c, local)->value_count < SCALAR_LIMIT);
    const char *arrays = doubling_chain(c, "def f0 (xs: [8]f32) = map f32.sqrt xs", "def",
                                        "f (f x)", "\ndef main x = f40 x");
    EXPECT(t, elaborate(c, arrays)->value_count < ARRAY_LIMIT);
}

// These would take hours if inlined, even the last, which makes no code.
static void other_doublings_end(Compilation *c, Tally *t) {
    enum { LIMIT = 20000 };
    static const char *const steps[][2] = {
        {"f x + f x", "x * x"}, {"(f >-> f) x", "x * x"}, {"f (f x)", "x"}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const char *first = arena_format(c->arena, "def f0 (x: f32) = %s", steps[i][1]);
        const char *text = doubling_chain(c, first, "def", steps[i][0], "\ndef main x = f40 x");
        EXPECT(t, elaborate(c, text)->value_count < LIMIT);
    }
}

// In `link`, $ stands for its own number and @ for that of the one before.
static const char *numbered_chain(Compilation *c, const char *first, const char *link,
                                  const char *last) {
    enum { LENGTH = 25 };
    Text text = {.arena = c->arena};
    text_put(&text, first);
    for (int i = 1; i <= LENGTH; i++) {
        text_char(&text, '\n');
        for (const char *at = link; *at; at++) {
            if (*at == '$' || *at == '@')
                text_format(&text, "%d", i - (*at == '@'));
            else
                text_char(&text, *at);
        }
    }
    text_format(&text, "\n%s", last);
    return text_string(&text);
}

static void doublings_through_closures_and_modules_end(Compilation *c, Tally *t) {
    enum { LIMIT = 400000 };
    const char *applying = "def f0 (g: f32 -> f32) (x: f32) = g x * x";
    const char *of_sine = "def main x = f25 f32.sin x";
    const char *functor = "module m0 (r: real) = {def f (x: r.t) = r.(x * x)}";
    const char *of_f32 = "module m = m25 f32 def main (x: f32) = m.f x";
    const char *const chains[][3] = {
        {applying, "def f$ g (x: f32) = f@ (\\y -> y + x) (f@ (* x) (g x))", of_sine},
        {applying, "def f$ g (x: f32) = let h y = g y + x in f@ h (f@ h x)", of_sine},
        {"def f0 (k: f32) = \\x -> x * k", "def f$ (k: f32) = \\x -> f@ k (f@ (k + x) x)",
         "def main x = f25 x x"},
        {functor,
         "module m$ (r: real) = {local module a = m@ r local module b = m@ r def f x = a.f (b.f "
         "x)}",
         of_f32},
    };
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        const char *text = numbered_chain(c, chains[i][0], chains[i][1], chains[i][2]);
        EXPECT(t, elaborate(c, text)->value_count < LIMIT);
    }
}

static void small_functions_are_inlined(Compilation *c, Tally *t) {
    EXPECT(t,
           count_of(elaborate(c, "def f (x: i32) = x * x def main x = f (f x)"), "function") == 0);
    Program *p =
        elaborate(c, "#[noinline] def f 'a (x: a) = x def main (x: i32) = f (f x, f true)");
    EXPECT(t, count_of(p, "function") == 3);
}

static void constants_are_computed_once(Compilation *c, Tally *t) {
    Program *p = elaborate(c, "def table = iota 9 def unused = iota 8 "
                              "entry a i = table[i] entry b i = table[i] + table[0]");
    EXPECT(t, count_of(p, "par") == 1 && block_contains(p->init, STM_PAR));
}

static void settled_sizes_stay_outside(Compilation *c, Tally *t) {
    Program *fixed = elaborate(c, "def main [n] (xs: [n]i64) = loop xs for i < 3 do iota n");
    EXPECT(t, LAST(main_body(fixed)->stms)->results.len == 1);
    Program *growing = elaborate(c, "def main (xs: []i64) = loop xs for i < 3 do xs ++ xs");
    EXPECT(t, LAST(main_body(growing)->stms)->results.len == 2);
    Program *branch =
        elaborate(c, "def main (n: i64) c = if c then iota (n + 1) else rep 0 : [n + 1]i64");
    EXPECT(t, LAST(main_body(branch)->stms)->results.len == 1);
}

static bool describes(EntryValue value, const char *name, EntryKind kind, size_t leaves) {
    return strcmp(value.type->name, name) == 0 && value.type->kind == kind &&
           value.type->leaves.len == leaves;
}

static void entry_points_describe_their_types(Compilation *c, Tally *t) {
    Program *p = elaborate(c, "type point = {x: f32, y: f32} module m : {type t} = {type t = i8}\n"
                              "def main (a: *[][3]u8) (b: []point) (c: #no | #yes i32) (d: m.t)\n"
                              "         (e: []()) = (length a, {c, e})");
    const EntrySignature *entry = LAST(p->functions)->entry;
    if (!EXPECT(t, entry->params.len == 5 && entry->results.len == 2 && entry->returns_tuple))
        return;
    EXPECT(t,
           describes(entry->params.at[0], "[][]u8", ENTRY_PLAIN, 1) && entry->params.at[0].unique);
    EXPECT(t, describes(entry->params.at[1], "[]point", ENTRY_RECORD, 2) &&
                  !entry->params.at[1].unique);
    EXPECT(t, describes(entry->params.at[2], "#no | #yes i32", ENTRY_SUM, 2));
    EXPECT(t, describes(entry->params.at[3], "i8", ENTRY_PLAIN, 1));
    EXPECT(t, describes(entry->params.at[4], "[]()", ENTRY_HIDDEN, 1));
    EXPECT(t, describes(entry->results.at[1], "{c: #no | #yes i32, e: []()}", ENTRY_RECORD, 3));
}

static void a_named_tuple_is_one_result(Compilation *c, Tally *t) {
    Program *p = elaborate(c, "type pair = (i32, i32) def main x : pair = (x, x)");
    const EntrySignature *entry = LAST(p->functions)->entry;
    EXPECT(t, !entry->returns_tuple && describes(entry->results.at[0], "pair", ENTRY_RECORD, 2));
}

static void run_cases(Compilation *c, void *tally) {
    doubling_calls_stay_linear(c, tally);
    other_doublings_end(c, tally);
    doublings_through_closures_and_modules_end(c, tally);
    small_functions_are_inlined(c, tally);
    constants_are_computed_once(c, tally);
    settled_sizes_stay_outside(c, tally);
    entry_points_describe_their_types(c, tally);
    a_named_tuple_is_one_result(c, tally);
}

static void elaborate_endless_calls(Compilation *c, void *unused) {
    enum { DEPTH = 30000, STACK_BYTES = 4 << 20 };
    (void)unused;
    c->stack_limit += compilation_stack_left(c) - STACK_BYTES;
    Text text = {.arena = c->arena};
    text_put(&text, "def f0 (x: i32) = x");
    for (int i = 1; i <= DEPTH; i++) text_format(&text, " def f%d (x: i32) = f%d x", i, i - 1);
    text_format(&text, " def main x = f%d x", DEPTH);
    elaborate(c, text_string(&text));
}

static const char *last_message(const Compilation *c) {
    return c->fault ? c->fault : c->diagnostics.len ? LAST(c->diagnostics).message : "";
}

int main(void) {
    Tally t = {0};
    Compilation *c = compilation_new();
    if (!c) return 1;
    if (!EXPECT(&t, compilation_run(c, run_cases, &t) == UNWIND_NONE))
        fprintf(stderr, "%s\n", last_message(c));
    EXPECT(&t, compilation_run(c, elaborate_endless_calls, NULL) == UNWIND_REJECTED);
    EXPECT(&t, strstr(last_message(c), "nested too deeply"));
    compilation_free(c);
    return tally_status(&t);
}
