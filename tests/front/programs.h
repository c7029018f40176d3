// programs.h: checking a program that is given as text, and finding the test programs.
#ifndef ARRC_TESTS_FRONT_PROGRAMS_H
#define ARRC_TESTS_FRONT_PROGRAMS_H

#include <glob.h>
#include <stdio.h>

#include "compiler/check/check.h"
#include "compiler/syntax/parse.h"

// Adds the text as the main file. False if it was rejected.
static inline bool check_text(Compilation *c, const char *path, const char *text, size_t length) {
    SourceProgram *program = parse_source(c, source_add(c->arena, &c->sources, path, text, length));
    return program && check_program(c, program);
}

// The programs in the folders directly under `folder`, sorted. False if there are none.
static inline bool find_programs(const char *folder, glob_t *found) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*/*.arr", folder);
    return glob(pattern, 0, NULL, found) == 0; // NOLINT(concurrency-mt-unsafe): one thread.
}

#endif
