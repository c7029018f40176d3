// fuzz.h: what a fuzz target defines, and how it says that a property does not hold.
#ifndef ARRC_TESTS_FUZZ_H
#define ARRC_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// `text` is the target's to change. It may hold zero bytes, and one more follows it.
void fuzz_target(char *text, size_t length);

// libFuzzer's entry point, which replay.c calls too.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

// libFuzzer keeps the input of a run that aborts.
static inline _Noreturn void fuzz_fail(const char *what, const char *file, int line) {
    fprintf(stderr, "%s:%d: required %s\n", file, line, what);
    abort();
}

#endif
