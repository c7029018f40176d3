// steps.h: the steps that plan_kernels repeats until every par in host code is planned. Each makes
// one sweep over the program and says whether there may be more to do.
#ifndef ARRC_PLAN_STEPS_H
#define ARRC_PLAN_STEPS_H

#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/traits.h"

// Rewrites the accumulators that threads cannot share as they are.
bool plan_accumulators(Program *p, const PlanTraits *t);
// Chooses host loops, and rewrites the reductions and scans that are not one kernel as they are.
bool plan_operators(Program *p, const PlanTraits *t);
// Moves each `if` that would keep maps within one thread inside those maps.
bool plan_branches(Program *p, const PlanTraits *t);
// Turns the other pars into kernels. What it moves out of them is left for the next sweep.
bool plan_nests(Program *p, const PlanTraits *t);

// These run outside that sweep. True if they changed anything.
// Keeps the neutral elements that host loops compute on the device there.
bool plan_neutrals(Program *p);
// Moves each host loop that only maps its arrays, element by element, inside that map.
bool plan_interchange(Program *p);
// Turns the loops of a map's rows into counted loops, and those into reductions, a step each time.
bool plan_row_loops(Program *p, Target target);
// Drops the copies that only turn a scan's fresh result, which lowering can build turned.
void plan_column_scans(Program *p);
// Makes host loops over a light stencil take two steps in each kernel. It follows the steps above.
bool plan_time_steps(Program *p);
// Joins kernels of one thread to the flat reductions before them.
bool plan_epilogues(Program *p);

// Whether a few steps of arithmetic lead back from `v` to a result of the device.
bool comes_from_device(const Value *v);

// Appends a map, a plain scan and another map that do the work of a par that scans.
void split_scan(Builder *b, Map *replaced, const Stm *par);

// These two change a par that is not yet appended, and append what must run before it.
// Makes its overwrites safe for threads. `after` receives what must run after it.
void elect_writers(Builder *b, Stm *par, Value *accumulator, size_t index_count, Stms *after);
// Takes over its emits to the accumulator, and returns `arrays` with them applied.
Values use_private_bins(Builder *b, Stm *par, Value *accumulator, Values arrays);

#endif
