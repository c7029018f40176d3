// Tests of the parser of test blocks.
#include <string.h>

#include "driver/test/test_block.h"
#include "tests/expect.h"

static const char every_directive[] = "-- input { 0 } is only prose before the marker.\n"
                                      "-- ==\r\n"
                                      "-- tags { slow no_c }\n"
                                      "-- entry: f g\r\n"
                                      "-- \"big one\" notest random input { [9]i32 } auto output\n"
                                      "-- -- A remark.\n"
                                      "-- entry: h\n"
                                      "-- input { \"}\" -- }\n"
                                      "--   2 }\n"
                                      "-- error: out of (bounds|range) \n"
                                      "def f = 1\n"
                                      "-- ==\n"
                                      "-- input @ data/a.in output @ /a.out\n"
                                      "-- warning: unused\n"
                                      "-- structure gpu { par 1\n"
                                      "--   /If/True 2 }";

static bool is(const char *text, const char *wanted) { return text && strcmp(text, wanted) == 0; }

static void test_directives(Tally *t, Arena *arena) {
    TestSpec spec;
    EXPECT(t, test_spec_parse(arena, "folder/p.arr", every_directive, &spec) == NULL);
    EXPECT(t, spec.tags.len == 2 && words_contain(spec.tags, "no_c") && !spec.error);
    EXPECT(t, words_contain(spec.warnings, "unused"));
    if (!EXPECT(t, spec.cases.len == 4 && spec.structure.len == 2)) return;
    const TestCase *cases = spec.cases.at;
    EXPECT(t, is(cases[0].entry, "f") && is(cases[1].entry, "g") && is(cases[1].name, "big one"));
    EXPECT(t, cases[1].line == 5 && cases[1].expectation == EXPECT_AUTO_OUTPUT &&
                  words_contain(cases[1].tags, "random"));
    EXPECT(t, is(cases[2].input.text, " \"}\" -- }\n   2 ") &&
                  is(cases[2].error, "out of (bounds|range)"));
    EXPECT(t, is(cases[3].entry, "main") && cases[3].line == 13);
    EXPECT(t, is(cases[3].input.path, "folder/data/a.in") && is(cases[3].output.path, "/a.out"));
    StructureTest last = LAST(spec.structure);
    EXPECT(t, is(last.target, "gpu") && is(last.name, "/If/True") && last.count == 2);
}

static void test_mistakes(Tally *t, Arena *arena) {
    static const char *const rows[][2] = {
        {"-- ==\n-- input { 1\n", "p:2: expected '}', found the end of the test block"},
        {"-- ==\n--\n-- input 1", "p:3: expected '{' or '@', found \"1\""},
        {"-- ==\n-- input {} auto", "p:2: expected \"output\", found the end of the test block"},
        {"-- ==\n-- structure { par x }", "p:2: expected a name and a count, found \"x }\""},
        {"-- ==\n-- output { 1 }",
         "p:2: expected a test, such as input { 1 } output { 2 }, found \"output { 1 }\""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        TestSpec spec;
        const char *why = test_spec_parse(arena, "p", rows[i][0], &spec);
        if (!EXPECT(t, is(why, rows[i][1]))) fprintf(stderr, "  got %s\n", why ? why : "no error");
    }
}

// Cut anywhere, a block gives an error with a place, or no more cases than the whole.
static void test_every_prefix(Tally *t, Arena *arena) {
    for (size_t length = 0; length < sizeof every_directive; length++) {
        TestSpec spec;
        const char *why =
            test_spec_parse(arena, "p", arena_string(arena, every_directive, length), &spec);
        EXPECT(t, why ? strncmp(why, "p:", 2) == 0 : spec.cases.len <= 4);
    }
}

int main(void) {
    Tally t = {0};
    Arena arena = {0};
    test_directives(&t, &arena);
    test_mistakes(&t, &arena);
    test_every_prefix(&t, &arena);
    arena_release(&arena);
    return tally_status(&t);
}
