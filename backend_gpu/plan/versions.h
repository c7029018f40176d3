// versions.h: gives a map that takes several kernels a second version, which is one kernel.
#ifndef ARRC_PLAN_VERSIONS_H
#define ARRC_PLAN_VERSIONS_H

#include "backend_gpu/plan/distribute.h"

// `distributed` is the map's plan, which yields its results. Appends that, or a choice between it
// and a kernel that keeps each row whole, and returns the results.
Values versions_of_map(Distributor *d, Stm *map, Block *distributed);

// Stores what a par of the row computes at some cost, if a later one computes it again.
void share_costly_items(Builder *b, Block *row);

#endif
