// skew.h: lines of any length in shared memory, laid out so that a warp meets no bank twice whether
// it goes along them or takes one element from each. They lie end to end, but for a spare cell
// wherever their starts would come back to the same bank.
#ifndef ARRC_LOWER_TILING_SKEW_H
#define ARRC_LOWER_TILING_SKEW_H

#include "backend_gpu/lower/kernel/launch.h"

typedef struct {
    ImpExp *length, *shift, *reciprocal;
} Skew;

// In host code. `length` is a positive i64 that shared memory could hold.
Skew skew_new(ImpBuilder *b, ImpExp *length, PrimType elem);
// Room for so many lines. The rest take and give i32s.
ImpExp *skew_cells(ImpBuilder *b, Skew skew, ImpExp *lines);
ImpExp *skew_line_start(ImpBuilder *b, Skew skew, ImpExp *line);
// The line of an element, counting through them all.
ImpExp *skew_line_of(ImpBuilder *b, Skew skew, ImpExp *element);

#endif
