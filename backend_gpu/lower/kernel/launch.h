// launch.h: what all kernel patterns share: a name, named sizes, the launch, and the
// arithmetic that turns a flat number into indices.
#ifndef ARRC_LOWER_KERNEL_LAUNCH_H
#define ARRC_LOWER_KERNEL_LAUNCH_H

#include "backend_gpu/lower/kernel/nest.h"
#include "backend_gpu/lower/kernel/size.h"

enum { WARP_SIZE = 32, SECTOR_BYTES = 32, VECTOR_BYTES = 16 };

// One or more kernels that use the same sizes.
typedef struct {
    Nest *nest;
    ImpBuilder *b;
    Arena *arena;
    Target target;
    Family family;
    // On the host. The block size is a power of two and a multiple of the lockstep width.
    ImpExp *block_size;
    ImpExp *grid_size; // How many blocks fill the device.
    ImpExp *alone;     // Whether a block is one thread, as on a CPU.
    bool few_blocks;   // Launch at most `grid_size` blocks, each of which stands in for several.
    ImpExp *grid;      // Of the kernel that is open, as are the rest.
    ImpExp *blocks, *blocks_each;
    ImpExp *threads, *thread, *block; // i32
    Thread context;
} Kernel;

typedef struct {
    int64_t block_size, blocks_per_unit; // Defaults for a GPU.
    size_t shared_per_thread;            // The fewest bytes that will do.
} KernelDefaults;

Kernel *kernel_new(Nest *n, const char *pattern, KernelDefaults defaults);
// A named size of these kernels, with its class's usual range: from 1, and at most 64 items.
ImpExp *kernel_size(Kernel *k, const char *what, SizeClass size_class, int64_t gpu_default,
                    int64_t cpu_default);
ImpExp *kernel_size_within(Kernel *k, const char *what, SizeClass size_class, int64_t gpu_default,
                           int64_t cpu_default, SizeRange range);
// Whether `value` reaches a named threshold of these kernels.
ImpExp *kernel_reaches(Kernel *k, const char *what, int64_t gpu_default, int64_t cpu_default,
                       ImpExp *value);
// Bytes of shared memory that a block gets on every device.
int64_t kernel_shared_budget(const Kernel *k);

// Works out `grid` for `blocks` blocks, of which only the first `busy` threads (or all, if NULL)
// run user code, and opens the kernel. `suffix` tells it from others with these sizes.
void kernel_open(Kernel *k, const char *suffix, ImpExp *blocks, ImpExp *busy);
void kernel_close(Kernel *k);

ImpExp *kernel_open_blocks(Kernel *k);
ImpExp *kernel_close_blocks(Kernel *k);
// Runs its body for each of the blocks, an i64, that this block stands for. A block of several
// threads stands for more than one only with `few_blocks`.
#define KERNEL_BLOCKS(k, block)                                                                    \
    for (ImpExp *block = kernel_open_blocks(k); block; block = kernel_close_blocks(k))
// A barrier that the whole block takes or skips.
void kernel_barrier_if(Kernel *k, ImpExp *needed);

// What the patterns keep for the whole program, by name. The first gives NULL if there is nothing.
void *kernel_recall(Lowering *l, const char *key);
void kernel_remember(Lowering *l, const char *key, const void *state);

// Global memory that lasts for the context's life, and is zero when new. Kernels that use it as
// counters or locks leave it zero.
ImpVar *kernel_persistent(Lowering *l, const char *name, PrimType type, ImpExp *count);
// Makes the next kernel_persistent of this name give new memory.
void kernel_forget(Lowering *l, const char *name);
// At least `count` i32 counters of that kind, which all kernels share.
ImpVar *kernel_tickets(Kernel *k, ImpExp *count);
// An i64 that lasts for the context's life and starts at zero.
ImpExp *kernel_persistent_count(Lowering *l, const char *name);

// Splits a flat i64 into indices with these extents, the last moving fastest.
typedef struct {
    ImpExps extents; // Which the host knows.
} Unflattener;
Unflattener unflattener_new(Lowering *l, ImpExps extents);     // In host code.
ImpExp *unflattener_size(ImpBuilder *b, const Unflattener *u); // The extents' product.
ImpExps unflatten(ImpBuilder *b, const Unflattener *u, ImpExp *flat);

// For positive i64s. The first gives 1 for 0.
ImpExp *power_of_two_above(ImpBuilder *b, ImpExp *x);
ImpExp *power_of_two_below(ImpBuilder *b, ImpExp *x);
static inline ImpExp *as_i32(ImpBuilder *b, ImpExp *x) { return imp_convert(b, PRIM_I32, x); }
static inline ImpExp *as_i64(ImpBuilder *b, ImpExp *x) { return imp_convert(b, PRIM_I64, x); }
static inline ImpExp *at_least(ImpBuilder *b, ImpExp *x, int64_t least) {
    return imp_max(b, x, imp_int(b, x->type, least));
}
static inline ImpExp *is_zero(ImpBuilder *b, ImpExp *x) {
    return imp_eq(b, x, imp_int(b, x->type, 0));
}
static inline ImpExp *exceeds(ImpBuilder *b, ImpExp *x, int64_t limit) {
    return imp_lt(b, imp_int(b, x->type, limit), x);
}
// The remainder and the quotient of a non-negative integer by a power of two.
static inline ImpExp *low_part(ImpBuilder *b, ImpExp *x, ImpExp *power) {
    return imp_and(b, x, imp_sub(b, power, imp_int(b, power->type, 1)));
}
ImpExp *high_part(ImpBuilder *b, ImpExp *x, ImpExp *power);

#endif
