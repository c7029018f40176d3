// test_block.c: the test blocks in a program's comments.
#include "driver/test/test_block.h"
#include "tests/fuzz/fuzz.h"

void fuzz_target(char *text, size_t length) {
    (void)length;
    Arena arena = {0};
    TestSpec spec = {0};
    const char *problem = test_spec_parse(&arena, "input.arr", text, &spec);
    for (size_t i = 0; !problem && i < spec.cases.len; i++) {
        const TestCase *test = &spec.cases.at[i];
        REQUIRE(test->entry && !test->input.text != !test->input.path);
        REQUIRE(test->expectation != EXPECT_ERROR || test->error);
    }
    arena_release(&arena);
}
