// rows.h: the kernels that keep a map's rows whole, and the choice of a nest's version.
#ifndef ARRC_LOWER_ROWS_ROWS_H
#define ARRC_LOWER_ROWS_ROWS_H

#include "backend_gpu/lower/kernel/launch.h"

// For a nest with ATTR_WHOLE_ROWS, in the first arm of an `if` with ATTR_VERSIONS.
void kernel_whole_rows(Nest *n);

// Kernels for a CPU only, whose blocks are always one thread.
Kernel *kernel_of_lone_threads(Nest *n, const char *pattern);

// A CPU's version of a map: a thread takes a run of rows, and vectorises the pars within each.
// `work` estimates a row's instructions, or is NULL.
ImpExp *core_rows_are_enough(Kernel *k, ImpExp *work);
void core_rows_launch(Kernel *k);

#endif
