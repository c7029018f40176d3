// access.h: what a thread's code reads, and how each address moves with the nest's indices.
// Vector loads, coalescing and tiling are all derived from this, never from the program's syntax.
#ifndef ARRC_LOWER_KERNEL_ACCESS_H
#define ARRC_LOWER_KERNEL_ACCESS_H

#include "backend_gpu/lower/lowering.h"

// base + the sum of slopes[level] * index[level], with host i64 expressions. A slope is NULL where
// the value depends on that level in another way.
typedef struct {
    ImpExp *base; // NULL if the host does not know it.
    ImpExp **slopes;
    bool exact;  // The formula gives the value, and no check guards it. Otherwise it is a hint.
    bool loaded; // Depends on the contents of memory.
    size_t size; // Of the expressions.
} Linear;

// An element of an array from outside the kernel.
typedef struct {
    Stm *read; // The `index` statement; NULL for a write.
    ImpVar *memory;
    PrimType elem;
    Linear address;
    const Value *array; // That it is read from, as the host knows it.
    bool in_loop;
    ImpExp *repeats; // For each item, if the host knows the loops' counts; else NULL.
} Access;
typedef VEC(Access) Accesses;

typedef struct {
    Accesses reads;
    Accesses
        rows; // The first element of each view that is copied, emitted or looped over as a whole.
    VEC(Stm *) accumulates; // From outside, that the code emits to.
    bool emits_in_order;    // Neighbouring indices probably emit to neighbouring elements.
    bool emits_in_loop;
    bool can_fail;
    bool trusts_memory; // Garbage in memory could send it out of bounds, or loop for ever.
} Survey;

// Surveys `code`, whose parameters are the nest's indices, outermost first, and then an epilogue,
// which also sees `totals`.
Survey survey_code(Lowering *l, const Block *code, Values totals, Stms epilogue);
// Whether an operator is only arithmetic, so that no operands can make it fail or loop.
bool combiner_is_harmless(const Combiner *combiner);
// The operation, if this component of the operator is one operation on its own two operands.
const Stm *combiner_plain_op(const Combiner *combiner, size_t component);

enum { COST_UNBOUNDED = 1 << 20 };
// Roughly the instructions that the statements execute; COST_UNBOUNDED with a loop or a call.
size_t cost_of(Stms stms);

// The element of `place` whose indices are those of the first levels of a nest.
Access access_of_place(Lowering *l, ArrayRef place, size_t depth);
// The address of an exact access at these indices.
ImpExp *access_address(ImpBuilder *b, const Access *access, ImpExps indices);
// Whether an exact address evidently moves by one element for each step through the flattened nest.
bool access_is_flat(const Access *access, ImpExps widths);
bool access_ignores(const Access *access, size_t level);
bool access_is_adjacent(const Access *access, size_t level); // Its slope is 1 or -1.
// Whether it jumps about with the contents of memory, so that no order of threads suits it.
bool access_is_gather(const Access *access, size_t level);

#endif
