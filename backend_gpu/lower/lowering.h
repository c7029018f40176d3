// lowering.h: the state that host code, sequential code and the kernel patterns share. Each Core
// value is bound to an expression or an ArrayRef; code may be lowered many times, and each time
// rebinds the values that it defines.
#ifndef ARRC_LOWER_LOWERING_H
#define ARRC_LOWER_LOWERING_H

#include "backend_gpu/lower/lower.h"
#include "backend_gpu/memory/array_ref.h"

typedef struct Lowering Lowering;
typedef struct Binding Binding;
typedef struct MemoryFacts MemoryFacts;

// What sequential code needs to know when it runs in a kernel.
typedef struct Thread Thread;
struct Thread {
    // Arrays that are too large for registers take slice `slot` of `slot_count`, both i64; the
    // count is a host expression. Needed only if lower_needs_scratch.
    ImpExp *slot, *slot_count;
    // Applies an emit to an accumulator from outside the kernel, for one element of each array. The
    // indices are in range, and there is one for each axis.
    void (*emit)(Lowering *, Thread *, const Stm *accumulate, ImpExps indices, ImpExps values);
    void *data; // The nest.
    bool alone; // It has a CPU's core, so its scratch is contiguous and its pars use vectors.
    Map scratch;
};

// A host loop whose body is being lowered.
typedef struct {
    Stm *loop;
    ImpBlock *block; // Whose last statement it is.
    bool polled;     // Its last iterations may be queued in vain.
} HostLoop;

struct Lowering {
    Program *program;
    Target target;
    Arena *arena;
    ImpBuilder *b;
    const char *function_name; // Starts the names of kernels in device code.
    const char *entry_name;    // Starts the names of sizes.
    const char *shared_name;   // Follows it there, in code that serves many places; else NULL.
    Thread *thread;            // Set by a kernel pattern while it builds a kernel; else NULL.
    Map kernel_state;          // For the kernel patterns; lasts for the whole program.
    VEC(Binding) bindings;
    VEC(HostLoop) host_loops; // Outermost first.
    const MemoryFacts *facts;
    Map functions;
    Map bundles; // How the host reads the device; see read_back.c.
};

ImpExp *lower_scalar(Lowering *l, const Value *v);
ImpExps lower_scalars(Lowering *l, Values values);
ArrayRef lower_array(Lowering *l, const Value *v);
// The expression must keep its value for as long as `v` is used.
void lower_bind_scalar(Lowering *l, const Value *v, ImpExp *e);
void lower_bind_array(Lowering *l, const Value *v, ArrayRef ref);

// Finds room for a fresh array, such as a kernel's result, and binds it. It may be part of a larger
// array, so its offset and strides can be anything.
ArrayRef lower_new_array(Lowering *l, const Value *v);
// Asks that the array `v`, which `block` yields, be built at `place` when the block is next
// lowered. `place` must be read by nothing until then. Follow with lower_store, which then costs
// nothing.
void lower_build_at(Lowering *l, const Block *block, const Value *v, ArrayRef place);
// Writes a scalar, or copies an array, to `place`.
void lower_store(Lowering *l, ArrayRef place, const Value *v);

void lower_stm(Lowering *l, Stm *s);
void lower_stms(Lowering *l, const Block *block, size_t first, size_t end);
// Applies an operator on scalars. The results are not changed by later sets of the operands.
ImpExps lower_combine(Lowering *l, const Combiner *combiner, ImpExps left, ImpExps right);
// Whether a thread that runs `s` may need a slice of global memory.
bool lower_needs_scratch(Lowering *l, Stm *s);

// The kernel patterns, called in host code. An accumulator's arrays are lower_array of
// accumulate->accumulate.arrays.
void kernel_nest(Lowering *l, Stm *par);
// Copies between arrays of one shape in global memory, when either is not dense.
void kernel_copy(Lowering *l, ArrayRef to, ArrayRef from);

#endif
