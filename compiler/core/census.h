// census.h: counts the constructs of a program, for tests of its structure.
#ifndef ARRC_CORE_CENSUS_H
#define ARRC_CORE_CENSUS_H

#include "compiler/core/core.h"

// A construct is a kind of statement or a primitive operation, as printed, or one of:
//   reduce      a par's reduction operator
//   function    a function that is no entry point
//   kernel      an outermost par at grid level
//   host_par    a par that the host runs as a loop
//   host_index  an `index` outside every kernel
//   versions    a choice of versions; for the other constructs, only its last version counts
//   kernel_assert  an `assert` in a kernel
//   home        an array that is built in existing memory
// False if `construct` is none of these.
bool core_count(Program *p, const char *construct, size_t *count);

#endif
