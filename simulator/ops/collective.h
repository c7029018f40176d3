// collective.h: the collectives that exec/rendezvous.c must tell apart.
#ifndef ARRSIM_COLLECTIVE_H
#define ARRSIM_COLLECTIVE_H

#include "simulator/exec/launch.h"

// What a block barrier computes from its threads' predicates.
typedef enum { BARRIER_COUNTS, BARRIER_ALL, BARRIER_ANY, BARRIER_PLAIN } BarrierKind;

Handler run_vote, run_warp_barrier;

#endif
