// compiling.h: what must hold of any compilation, whatever its text.
#ifndef ARRC_TESTS_FUZZ_COMPILING_H
#define ARRC_TESTS_FUZZ_COMPILING_H

#include "compiler/base/compilation.h"
#include "tests/fuzz/fuzz.h"

// Adds the text as a file of that name, beside which there are no others, and runs `work` on it.
// That must end well or with an error, and every diagnostic must lie in its file and be shown.
void compile_text(const char *name, const char *text, size_t length,
                  void (*work)(Compilation *, uint32_t file));

#endif
