// abreast.h: versions of a reduction or scan in which a thread takes several rows side by
// side.
#ifndef ARRC_LOWER_ROWS_ABREAST_H
#define ARRC_LOWER_ROWS_ABREAST_H

#include "backend_gpu/lower/kernel/scanner.h"

// Launches each that suits the nest under a host `if`, and opens the `else`. Returns how many
// blocks that leaves open.
size_t kernel_abreast_open(Nest *n);
size_t kernel_abreast_scan_open(Scanner *s);

// What the CPU's version and the GPU's share. A matrix is *turned* if each item goes through its
// row's part of it, so that the parts of many rows are worth transposing on chip.
size_t kernel_jam_open(Nest *n, Values turned);
// Whether the parts of so many rows fit, and are used often enough to repay their copying.
ImpExp *turning_pays(Nest *n, Values turned, ImpExp *rows, ImpExp *most_bytes);
// Between these two, the items read their own row of each matrix, by the index at `level`, from its
// copy. Any other use, such as a view that the row has taken, still sees the matrix.
Values turned_open(const Nest *n, size_t level, Values turned, const ArrayRef *copies);
void turned_close(const Nest *n, size_t level, Values turned, Values stand_ins);

#endif
