// row_work.h: host expressions that estimate how much one row of a map has to do.
#ifndef ARRC_LOWER_ROWS_ROW_WORK_H
#define ARRC_LOWER_ROWS_ROW_WORK_H

#include "backend_gpu/lower/rows/row_layout.h"

enum { LONGEST_ROW = 1 << 30 }; // A team counts in 32 bits. Estimates stop a little above it.

// The instructions of the row's heaviest par or copy, which are at least its items.
ImpExp *row_work(const RowLayout *layout);
// The most items that a team shares in one par.
ImpExp *row_width(const RowLayout *layout);

#endif
