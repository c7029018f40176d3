// expect.h: assertions for unit tests. A test keeps a Tally, passes it to its cases, and returns
// tally_status from main.
#ifndef ARRC_TESTS_EXPECT_H
#define ARRC_TESTS_EXPECT_H

#include <stdbool.h>
#include <stdio.h>

enum { TEST_SKIPPED = 77 }; // The exit status that meson counts as a skip.

typedef struct {
    int checked, failed;
} Tally;

#define EXPECT(tally, condition) tally_record(tally, condition, #condition, __FILE__, __LINE__)

static inline bool tally_record(Tally *t, bool held, const char *what, const char *file, int line) {
    t->checked++;
    if (held) return true;
    t->failed++;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, what);
    return false;
}

static inline int tally_status(const Tally *t) {
    printf("%d of %d checks held\n", t->checked - t->failed, t->checked);
    return t->failed > 0 || t->checked == 0;
}

#endif
