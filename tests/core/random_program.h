// random_program.h: writes random well-typed programs, for comparing two ways of running them.
//
// A program's `main` takes (a: i64) (xs: [n]i64) (ys: [m]i64) (grid: [n][m]i64) and returns
// scalars and arrays of i64. It ends, and has one right answer on every backend: its operators are
// associative, and clashing writes write equal values. A few programs fail a check.
#ifndef ARRC_TESTS_CORE_RANDOM_PROGRAM_H
#define ARRC_TESTS_CORE_RANDOM_PROGRAM_H

#include "compiler/base/text.h"

// The next number below `limit` in the sequence that `state` seeds.
uint64_t random_below(uint64_t *state, uint64_t limit);
void random_program(Text *out, uint64_t *state);

#endif
