// test_block.h: the tests that a program states in its comments. docs/testing.md has the syntax,
// which is Futhark's.
#ifndef ARRC_DRIVER_TEST_TEST_BLOCK_H
#define ARRC_DRIVER_TEST_TEST_BLOCK_H

#include "driver/command/command.h"

// What stands in braces, or the file named after @, as a path that can be opened. One is NULL.
typedef struct {
    const char *text, *path;
} TestData;

typedef enum { EXPECT_NOTHING, EXPECT_OUTPUT, EXPECT_AUTO_OUTPUT, EXPECT_ERROR } Expectation;

typedef struct {
    const char *entry;
    const char *name; // NULL if it has none.
    size_t line;
    Words tags; // Every word before `input`, `random` and `script` included.
    TestData input;
    Expectation expectation;
    TestData output;
    const char *error; // A regular expression.
} TestCase;

typedef struct {
    const char *target; // "" or a word such as "gpu".
    const char *name;
    int64_t count;
} StructureTest;

typedef struct {
    const char *source;
    Words tags;
    const char *error; // If the program must be rejected: a regular expression. Else NULL.
    Words warnings;
    VEC(StructureTest) structure;
    VEC(TestCase) cases;
    bool has_properties;
} TestSpec;

// Returns NULL, or what is wrong and where.
const char *test_spec_load(Arena *arena, const char *path, TestSpec *spec);
const char *test_spec_parse(Arena *arena, const char *path, const char *source, TestSpec *spec);

bool words_contain(Words words, const char *word);

#endif
