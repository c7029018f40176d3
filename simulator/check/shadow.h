// shadow.h: the race detector. For each cell of memory it keeps the last plain write, and of the
// plain reads, strong reads and strong writes the latest and the one farthest from it in the thread
// hierarchy. A new access must come after every kept one that it conflicts with. A cell is as wide
// as the narrowest access to its page, so the check is exact to the byte.
#ifndef ARRSIM_SHADOW_H
#define ARRSIM_SHADOW_H

#include "simulator/ops/access.h"

// Reports a race, or records the request.
void shadow_check(const Access *a);
// Clears the pages, whose accesses can race with nothing that is still to come.
void shadow_forget(Launch *launch, TouchedPages *touched);
// Lists what the launch did to global memory.
void shadow_footprint(Launch *launch, Footprint *footprint);

#endif
