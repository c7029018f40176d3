// What the parser says about bad input, and that no input crashes it.
#include <string.h>

#include "compiler/base/diag.h"
#include "compiler/syntax/parse.h"
#include "tests/expect.h"

typedef struct {
    const char *text;
    bool accepted;
    size_t errors;
    char first[256]; // "line:column: message"
    double real;     // Of the first declaration's body, if that is a literal.
} Parse;

static void run_parser(Compilation *c, void *data) {
    Parse *p = data;
    const SourceProgram *program =
        parse_source(c, source_add(c->arena, &c->sources, "input.arr", p->text, strlen(p->text)));
    p->accepted = program != NULL;
    const Dec *dec =
        program && LAST(program->files)->decs.len ? LAST(program->files)->decs.at[0] : NULL;
    if (dec && dec->kind == DEC_VALUE && dec->value->body->kind == EXP_LITERAL)
        p->real = dec->value->body->literal.real;
}

static void describe_first_error(Compilation *c, void *data) {
    Parse *p = data;
    Position at = source_position(c->arena, &c->sources, c->diagnostics.at[0].span);
    snprintf(p->first, sizeof p->first, "%u:%u: %s", at.line, at.column,
             c->diagnostics.at[0].message);
}

static Parse parse(const char *text) {
    Parse p = {.text = text};
    Compilation *c = compilation_new();
    if (!c) return p;
    compilation_run(c, run_parser, &p);
    p.errors = c->error_count;
    if (p.errors) compilation_run(c, describe_first_error, &p);
    compilation_free(c);
    return p;
}

static void errors_name_the_cause_and_the_place(Tally *t) {
    static const struct {
        const char *text, *error;
    } cases[] = {
        {"def f x =", "1:10: expected an expression, found the end of the file"},
        {"def f x = let y = x\ndef g = 1", "2:1: expected `in`, found the keyword `def`"},
        {"def f x = (x, x]", "1:16: expected `,` or `)`, found `]`"},
        {"def f x = if x then 1", "1:22: expected `else`"},
        {"def f x = 1..x", "1:15: expected `...`, `..<` or `..>`"},
        {"def f x = loop _ for i < x do 1", "1:16: this pattern names no variable"},
        {"def f x = let x [0] = 1 in x", "1:18: expected the name of a size"},
        {"def (a, b) = (1, 2)", "1:5: a definition binds one name"},
        {"def x && y = x", "1:7: `&&` and `||` cannot be redefined"},
        {"def f (x: ) = x", "1:11: expected a type"},
        {"type t = #a | b", "1:15: expected a constructor"},
        {"module type s = { def x }", "1:19: expected `val`, `type`, `module`, `include` or `}`"},
        {"def x = 12i31", "1:9: this number cannot end in `i31`"},
        {"def x = 1.5i32", "1:9: this number cannot end in `i32`"},
        {"def x = 0x", "1:9: this number has no digits"},
        {"def x = 0x1.8", "1:9: a hexadecimal float needs an exponent"},
        {"def x = \"abc\ndef y = 1", "1:9: this string has no closing quote"},
        {"def x = \"a\\qb\"", "1:11: unknown escape"},
        {"def x = \"\\1114112\"", "1:10: this escape is not a Unicode code point"},
        {"def x = '\\nn'", "1:9: a character literal holds exactly one character"},
        {"def x = 1 @ 2", "1:11: unexpected character `@`"},
        {"def \xc3\xa5 = 1", "1:5: unexpected character U+00E5"},
        {"def x = y.01", "1:11: a field is a name, or a whole number"},
        {"import \"no/such/file\"", "1:1: cannot find the import \"no/such/file\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Parse p = parse(cases[i].text);
        bool as_expected = strncmp(p.first, cases[i].error, strlen(cases[i].error)) == 0;
        if (!EXPECT(t, !p.accepted && p.errors == 1 && as_expected))
            fprintf(stderr, "  for %s\n  got %zu errors: %s\n", cases[i].text, p.errors, p.first);
    }
}

static void each_broken_declaration_is_reported(Tally *t) {
    EXPECT(t, parse("def a = (\ndef b = 1\ndef c = ]\ntype = 3\ndef d = 2").errors == 3);
    EXPECT(t, parse("module m = {\n  def a = )\n  def b = 1\n}\ndef c = 1").errors == 1);
}

static void floats_round_correctly(Tally *t) {
    EXPECT(t, parse("def x = 0.1").real == 0.1);
    EXPECT(t, parse("def x = 1_0.2_5e-1_0f64").real == 10.25e-10);
    EXPECT(t, parse("def x = 0x1.fp-3").real == 0x1.fp-3);
    EXPECT(t, parse("def x = 4.9e-324").real == 0x1p-1074);
    EXPECT(t, parse("def x = 100000000000000000000000").real == 1e23);
}

static const char *repeated(Compilation *c, const char *head, const char *open, const char *middle,
                            const char *close, size_t count) {
    Text text = {.arena = c->arena};
    text_put(&text, head);
    for (size_t i = 0; i < count; i++) text_put(&text, open);
    text_put(&text, middle);
    for (size_t i = 0; i < count; i++) text_put(&text, close);
    return text_string(&text);
}

static void nesting_is_bounded(Compilation *c, void *tally) {
    enum { SHALLOW = 200, DEEP = 100000 };
    static const char *const shapes[][4] = {
        {"def x = ", "(", "1", ")"},
        {"def x = ", "[", "1", "]"},
        {"def x = ", "", "1", " + 1"},
        {"def x = ", "- ", "1", ""},
        {"def x = ", "", "y", "[0]"},
        {"def x = ", "if c then 1 else ", "1", ""},
        {"def x = ", "let a = ", "1", " in a"},
        {"def x = ", "", "1", " : i32"},
        {"def f ", "(", "x", ")"},
        {"type t = ", "[]", "i32", ""},
        {"type t = ", "i32 -> ", "i32", ""},
        {"module m = ", "{open ", "n", "}"},
        {"module m = ", "", "f", " m"},
        {"module type s = ", "s -> ", "s", ""},
    };
    Tally *t = tally;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const char *const *s = shapes[i];
        const char *tail = strcmp(s[0], "def f ") == 0 ? " = 1" : "";
        const char *shallow = repeated(c, s[0], s[1], s[2], s[3], SHALLOW);
        EXPECT(t, parse(arena_format(c->arena, "%s%s", shallow, tail)).accepted);
        EXPECT(t, strstr(parse(repeated(c, s[0], s[1], s[2], s[3], DEEP)).first, "too deeply"));
    }
    EXPECT(t, parse(repeated(c, "def x = ", "let a = 1 in ", "a", "", DEEP)).accepted);
}

// Every mutant is either accepted or gets an error.
static void mutants_get_a_verdict(Tally *t) {
    enum { MUTANTS = 150 };
    static const char program[] =
        "module m (p: {type t val (+) [n] : [n]t -> ?[k].*[k]t}) : s with t = i32 = {open p}\n"
        "#[a(1, b)] def f [n] 't {x, y = #c 1 _} (z: #a t | #b) = let a[i].b = 'c' in\n"
        "  loop q for i < 0x1.8p1 do match (.a[1:]) \"s\\n\" case -1 -> \\w -> m.(x `f` y with [0] "
        "= ?\?\?)";
    static const char alphabet[] = "()[]{}\"'\\.,:#`?-=|* \n0xe_";
    EXPECT(t, parse(program).accepted);
    uint64_t random = 1;
    bool all_judged = true;
    for (int i = 0; i < MUTANTS; i++) {
        char mutant[sizeof program];
        memcpy(mutant, program, sizeof program);
        random = hash_mix(random, 1);
        mutant[(random >> 20) % (sizeof program - 1)] = alphabet[(random >> 40) % sizeof alphabet];
        Parse p = parse(mutant);
        all_judged &= p.accepted == (p.errors == 0);
    }
    EXPECT(t, all_judged);
}

int main(void) {
    Tally t = {0};
    errors_name_the_cause_and_the_place(&t);
    each_broken_declaration_is_reported(&t);
    floats_round_correctly(&t);
    mutants_get_a_verdict(&t);
    Compilation *c = compilation_new();
    EXPECT(&t, c && compilation_run(c, nesting_is_bounded, &t) == UNWIND_NONE);
    compilation_free(c);
    return tally_status(&t);
}
