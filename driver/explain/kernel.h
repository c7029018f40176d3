// kernel.h: what there is to say of one kernel.
#ifndef ARRC_DRIVER_EXPLAIN_KERNEL_H
#define ARRC_DRIVER_EXPLAIN_KERNEL_H

#include "driver/explain/formula.h"

// Adds a report to the explanation, and notes the kernel's checks. `nearby` holds the host's
// statements so far that read a named size, but for those that chose a version.
KernelReport *explain_kernel(Explanation *x, const Formulas *f, const ImpKernel *kernel, Span span,
                             ImpBlock nearby);
// What a check guards against: its message, without the numbers.
const char *check_subject(Arena *arena, const ImpStm *check);

#endif
