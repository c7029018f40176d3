// emit.h: applies emits to accumulators that all threads share. Each independent part of an
// operator gets the cheapest method that suits it, and a map or a reduction may first gather its
// emits in sub-histograms that are closer to it.
#ifndef ARRC_LOWER_KERNEL_EMIT_H
#define ARRC_LOWER_KERNEL_EMIT_H

#include "backend_gpu/lower/kernel/operator.h"

typedef enum {
    UPDATE_NATIVE, // One atomic instruction.
    UPDATE_SWAP,   // A compare-and-swap loop on one word.
    UPDATE_LOCKED,
} UpdateMethod;

// Components of an operator that depend only on each other. They are kept in *words*: one for each,
// unless they are packed into a single one so that it can be swapped.
typedef struct {
    Accumulator *owner;
    VEC(size_t) members;
    UpdateMethod method;
    AtomicOp native;
    bool packs;
    ImpExps neutral;     // As words.
    Columns packed;      // In global memory, while the kernels run.
    Columns shared, own; // The sub-histograms of a block of many threads, and of one.
    ImpVar *shared_locks;
    // Shared memory has no 64-bit addition, so such a sum is kept there as two halves.
    bool halves;
    ImpExps run; // The total of this thread's latest emits, which all went to one bin.
} Part;

// What one emit has put off, in a block of one thread.
typedef struct {
    ImpExps values;  // Those that are constants are not stored.
    Columns pending; // The i32 bins, then the other values.
    ImpExp *count;
} EmitBatch;

struct Accumulator {
    Nest *nest;
    const Stm *accumulate;
    ArrayRef *arrays;
    bool distinct;
    VEC(Part) parts; // Empty if an emit overwrites.
    // On the host.
    ImpExp *bins;
    Unflattener to_indices;
    ImpVar *locks;
    ImpExp *planned_copies;        // Sub-histograms in each block's shared memory; may be 0.
    ImpExp *own_bins;              // In global memory for each block of one thread; 0 or `bins`.
    ImpExp *first_bin, *pass_bins; // That the current pass takes; NULL if there are no passes.
    ImpExp *alone;                 // Whether blocks are one thread, and so take only one pass.
    // In a kernel. `copies` is NULL unless it has sub-histograms.
    ImpExp *copies;
    ImpExp *copy, *own_start; // This thread's.
    ImpExps run_indices;      // Of the bin that has a run; the first is -1 if none has.
    ImpBlock *batch_home;     // Where batches are declared; NULL unless emits may be put off.
    VEC(EmitBatch) batches;
};

// In host code, before and after all of a nest's kernels.
void accumulators_open(Nest *n);
void accumulators_close(Nest *n);
// For Thread.emit.
void accumulators_emit(Lowering *l, Thread *thread, const Stm *accumulate, ImpExps indices,
                       ImpExps values);
bool accumulate_is_distinct(const Stm *accumulate);
// The operator on a part's words.
ImpExps part_combine(const Part *part, ImpExps left, ImpExps right);
// Combines words into the accumulator's own arrays.
void part_update_result(const Part *part, ImpExps indices, ImpExps words);
// Combines an emit's values into a bin of the sub-histogram that a block of one thread has.
void accumulator_update_own(const Accumulator *a, ImpExp *bin, ImpExps values);
// Sends on the thread's run, if it has one.
void accumulator_end_run(const Accumulator *a);
// A part's words as its sub-histograms in shared memory hold them, and back.
ImpExps part_to_shared(const Part *part, ImpExps words);
ImpExps part_from_shared(const Part *part, ImpExps held);

// Sub-histograms. Call these before sizing the grid, at the kernel's start, and at its end.
bool histogram_is_possible(const Nest *n);
void histogram_plan(Kernel *k, int64_t other_shared_bytes);
void histogram_clear(Kernel *k);
void histogram_merge(Kernel *k);
// Runs `item` for each i64 from `first` to `end`, a block's size apart, in an independent loop. A
// block of one thread collects the emits of a batch of them, and then applies those in a tight
// loop.
typedef void HistogramItem(void *data, ImpExp *index);
void histogram_run_items(Kernel *k, ImpExp *first, ImpExp *end, HistogramItem *item, void *data);
// Adds an emit to its batch. The accumulator must have a `batch_home`.
void histogram_put_off(Accumulator *a, ImpExp *bin, ImpExps values);
// Instead of histogram_merge and kernel_close. A CPU's large sub-histograms get a kernel to merge
// them.
void histogram_close(Kernel *k);
// These stand around a nest's launches. If it can run more than once, they make a host loop over
// ranges of bins that fit the cache.
void histogram_open_passes(Kernel *k);
void histogram_close_passes(Kernel *k);

#endif
