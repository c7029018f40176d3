// row_inputs.h: how a row's body uses its arrays, which says what can be loaded once, what can be
// written straight out, and what can stay in the registers of the lane that made it.
#ifndef ARRC_LOWER_ROWS_ROW_INPUTS_H
#define ARRC_LOWER_ROWS_ROW_INPUTS_H

#include "backend_gpu/lower/rows/row_layout.h"

typedef struct {
    Map used;        // The arrays that a statement uses.
    Map out_of_step; // Those with a use that is not a read at the index of the par around it.
} RowUses;

// Fills in the layout's inputs and direct results.
RowUses row_find_uses(RowLayout *layout);
// Sets the layout's register width if each lane needs only its own items of every array.
void row_consider_registers(RowLayout *layout, const RowUses *uses);

#endif
