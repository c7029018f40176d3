// versions.h: gives a map or a loop that takes several kernels a version that is one kernel.
#ifndef ARRC_PLAN_VERSIONS_H
#define ARRC_PLAN_VERSIONS_H

#include "backend_gpu/plan/distribute.h"

// `distributed` is the plan of a map or a loop, which yields its results. Appends that, or a choice
// between it and a kernel that keeps each row whole, and returns the results.
Values versions_of(Distributor *d, Stm *s, Block *distributed);

// Whether the map is sure of such a kernel for rows of every size, so that its loops need none.
bool map_keeps_rows_whole(Distributor *d, Stm *map);
// Like versions_of, for a loop within the current levels that is distributed.
Values versions_of_inner_loop(Distributor *d, Stm *loop, Block *distributed);

// Whether a host loop around pars that are not yet planned could be one kernel, while it is small.
bool loop_suits_one_block(const PlanTraits *t, Stm *loop);
// Appends the choice between that kernel and a block that holds the loop, and yields nothing yet.
void versions_of_loop(Builder *b, Stm *loop, Block *in_one_block, Block *on_host);

// Stores what a par of the row computes at some cost, if a later one computes it again.
void share_costly_items(Builder *b, Block *row);

#endif
