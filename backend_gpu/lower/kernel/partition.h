// partition.h: a stable partition into at most 256 classes, which is one pass of a radix
// sort. Core has it as the loop of a counting sort, marked ATTR_PARTITIONS, in a par of width 1:
//
//   loop (next, ys) for i < n { c = ...; p = next[c]; next[c] = p + 1; ys[p] = ... }
#ifndef ARRC_LOWER_KERNEL_PARTITION_H
#define ARRC_LOWER_KERNEL_PARTITION_H

#include "backend_gpu/lower/kernel/team.h"

enum { CLASSES = 256 };

typedef struct {
    Nest *n;        // Its items are the loop's iterations, less the updates.
    Value *class;   // Of an item.
    Value *starts;  // The place of each class's first item.
    Outputs placed; // What each item puts at its place, and the arrays that those are in.
} Partition;

// In host code. False, having done nothing, if the par is not of that form.
bool kernel_partition(Lowering *l, Stm *par);

// In a kernel, once its row has been entered.
ImpExp *partition_class(const Partition *p, ImpExp *class); // As an i32 below CLASSES.
ImpExp *partition_start(const Partition *p, ImpExp *class);
// Runs an item's code, and stores what it gives.
void partition_place_item(const Partition *p, ImpExp *item, ImpExp *place);

// The two forms. The first needs warps, and blocks that can wait.
void partition_in_one_pass(const Partition *p);
void partition_by_chunks(const Partition *p);

#endif
