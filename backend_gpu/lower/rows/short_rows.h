// short_rows.h: reductions and scans of many short, contiguous rows.
#ifndef ARRC_LOWER_ROWS_SHORT_ROWS_H
#define ARRC_LOWER_ROWS_SHORT_ROWS_H

#include "backend_gpu/lower/kernel/reduce.h"

// Runs the current item, given the values of the nest's streams, and updates the row's total.
// Returns the values of the body's outputs, which it does not store.
typedef ImpExps ShortRowStep(void *data, ImpExps loaded, ImpExps total);

// Opens a host `if` that runs a thread per row when that is best, and returns how many `else`
// blocks it leaves open for the general kernel. It is never best where `unless` holds.
size_t kernel_short_rows_open(const Operator *op, ImpExp *unless, ShortRowStep *step, void *data);
// The same for a CPU, which reduces such rows in batches.
size_t kernel_short_batches_open(const Fold *fold);

#endif
