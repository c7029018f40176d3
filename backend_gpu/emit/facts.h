// facts.h: what the emitter must know about a whole program before it writes any of it.
#ifndef ARRC_EMIT_FACTS_H
#define ARRC_EMIT_FACTS_H

#include "backend_gpu/imp/intervals.h"
#include "backend_gpu/imp/visit.h"
#include "backend_gpu/target.h"

typedef struct VarFacts VarFacts;
struct VarFacts {
    bool assigned;        // By a set, an allocate or a call.
    bool is_shared_into;  // Memory that gets a block other than by allocate.
    ImpBlock allocations; // Of private memory.

    // Memory variables that may hold the same block form a class. Its root has the rest.
    VarFacts *parent;
    bool typed, mixed;                         // Accessed at some type; at several.
    PrimType type;                             // As stored: a bool is a u8.
    bool has_argument, has_result, has_static; // Of entry points; of the context.
};

typedef struct {
    bool written;
    bool restricted; // Nothing that matters reaches its block by another name.
    bool packed;     // A scalar that does not fit among the parameters.
} UseFacts;

typedef struct {
    ImpKernel *kernel;
    size_t index;
    Span span; // Of the launch.
    UseFacts *uses;
    size_t version; // As in ArrKernel.
    bool can_fail;
    bool tests_pending;    // It must look for a failure of an earlier kernel.
    bool threads_interact; // Through barriers, shuffles, votes, fences or atomics.
    bool passes_values;    // From one thread to another, and not only into a result.
    bool watches;          // Its open loops look for other threads' failures.
    bool has_attempt, has_while, has_error_sync, has_shared, has_packed;
} KernelFacts;

typedef struct {
    bool on_host, on_device;
    bool can_fail;      // In a kernel.
    bool has_open_loop; // Itself, or in what it calls.
    bool has_while;     // Itself.
    bool watches;       // As a kernel does, if its caller gives it the failure record.
} FunctionFacts;

typedef struct {
    ImpProgram *program;
    Arena *arena;
    VarFacts *vars;
    const ImpIntervals *intervals;
    Map of; // The facts of each kernel and function.
    VEC(KernelFacts *) kernels;
    VEC(ImpFunction *) device_functions; // Callees first.
} Facts;

// Finds where each function runs. Variables may be added until facts_complete.
Facts facts_start(ImpProgram *p);
void facts_complete(Facts *f);

static inline FunctionFacts *facts_of_function(const Facts *f, const ImpFunction *function) {
    return map_get(&f->of, function);
}
static inline KernelFacts *facts_of_kernel(const Facts *f, const ImpKernel *kernel) {
    return map_get(&f->of, kernel);
}
VarFacts *facts_of_class(const Facts *f, const ImpVar *memory);
// Whether a private variable can be the array itself, rather than a pointer to one.
bool facts_is_array(const Facts *f, const ImpVar *var);
// Whether data decides how long the statement runs.
static inline bool is_open_loop(const ImpStm *s) {
    return s->kind == IMP_WHILE || (s->kind == IMP_FOR && s->loop.end->kind != IMP_CONSTANT);
}
static inline PrimType stored_type(PrimType type) { return type == PRIM_BOOL ? PRIM_U8 : type; }

// The steps of facts_complete that have files of their own.
void facts_find_restricted(Facts *f);
void facts_find_pending_failures(Facts *f);
void facts_find_versions(Facts *f);

// Leaves only copies that are one contiguous run, in host code.
void expand_copies(const Facts *f, Target target);

#endif
