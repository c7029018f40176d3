// verify.h: checks everything that core.h promises and that can be seen without running the
// program: scopes, types, ranks, the shapes of statements, tokens, accumulators and ownership.
#ifndef ARRC_CORE_VERIFY_H
#define ARRC_CORE_VERIFY_H

#include "compiler/core/core.h"

// A failure is a compilation_fault that names `pass`, the one that ran last, and the statement.
void core_verify(Program *p, const char *pass);

#endif
