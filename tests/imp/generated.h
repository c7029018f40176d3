// generated.h: a test that writes an Imp program and then judges its output. run_generated.sh runs
// `TEST write`, compiles that, and pipes the result, one binary []u64, into `TEST judge`.
#ifndef ARRC_TESTS_IMP_GENERATED_H
#define ARRC_TESTS_IMP_GENERATED_H

#include "compiler/base/compilation.h"
#include "compiler/core/prim.h"
#include "tests/expect.h"

typedef struct {
    void (*write)(Compilation *c, Text *program, const char *device);
    void (*judge)(Compilation *c, Tally *tally, const uint64_t *results, size_t count);
} GeneratedTest;

int generated_main(const GeneratedTest *test, int argc, char **argv);

// Imp text that gives the bits of `value`, an expression of the type, as a u64; and the reverse.
const char *text_to_bits(Arena *arena, PrimType type, const char *value);
const char *text_from_bits(Arena *arena, PrimType type, const char *bits);
const char *scalar_text(Arena *arena, Scalar s);

static inline uint64_t next_random(uint64_t *state) {
    *state = hash_mix(*state, 0x2545f491);
    return *state >> 16;
}

#endif
