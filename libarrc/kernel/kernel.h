// kernel.h: a hand-written kernel once it is loaded, and one launch of it.
#ifndef ARRC_KERNEL_KERNEL_H
#define ARRC_KERNEL_KERNEL_H

#include "libarrc/objects.h"

struct KernelInfo {
    const int *lanes;    // For each parameter in the manifest: the elements in what it points to.
    const char *params;  // As in ArrKernel, so with the __local pointers.
    int64_t shared_item; // The default shared memory for each thread, in bytes.
    int64_t most_threads, required_block[3];
    int axes; // These two are as in CKernel.
    bool has_rows_of_threads;
    bool knows_length; // It takes an integer, so it may be able to stop at an array's end.
};

// Arguments that have been checked, with a length that was left out filled in.
typedef struct {
    ArrcModule *module;
    size_t index;
    const ArrcEntry *entry;
    const KernelInfo *info;
    ArrcValue *values;
    const void **pointers; // For arr_launch.
    int64_t extent[3];     // What the grid covers by default; -1 if no array tells.
} KernelCall;

// What the default grid covers if that parameter is the first array, in vectors if the kernel
// points to those. False, with nothing set, if the array has fewer dimensions than the kernel has
// axes.
bool kernel_extent(const KernelInfo *info, size_t param, ArrcShape shape, int64_t extent[3]);
// Enters the module's runtime, unless it fails; kernel_call_end leaves it.
const ArrcError *kernel_call_begin(KernelCall *call, ArrcModule *module, const char *name,
                                   const ArrcValue *arguments, size_t count);
const ArrcError *kernel_call_end(KernelCall *call, const ArrcError *error);
const ArrcError *kernel_call_shape(const KernelCall *call, const ArrcLaunch *wanted,
                                   ArrLaunch *shape);
// `blocks` is NULL, or for each value NULL or a block to pass in place of its array's.
ArrStatus kernel_call_launch(KernelCall *call, const ArrLaunch *shape, ArrBlock *const *blocks);

#endif
