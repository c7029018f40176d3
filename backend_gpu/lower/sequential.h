// sequential.h: what the files that lower host and sequential code share among themselves.
#ifndef ARRC_LOWER_SEQUENTIAL_H
#define ARRC_LOWER_SEQUENTIAL_H

#include "backend_gpu/lower/lowering.h"
#include "backend_gpu/memory/facts.h"

struct Binding {
    union {
        ImpExp *scalar;
        ArrayRef *array;
        const Thread *opened_in; // Of an accumulator; NULL on the host.
    };
    // Where the array should be built, until it is.
    ArrayRef *destination;
};

// A scalar or an array, as the generated code holds it.
typedef struct {
    ImpExp *scalar; // NULL for an array.
    ArrayRef array;
} Operand;

Binding *lower_binding(Lowering *l, const Value *v);
Operand lower_operand(Lowering *l, const Value *v);
void lower_bind(Lowering *l, const Value *v, Operand operand);
// Binds `v` to the elements of `array` under `v`'s own dimensions.
void lower_bind_reshaped(Lowering *l, const Value *v, ArrayRef array);
ImpExp **lower_dims(Lowering *l, const Value *v);
void lower_block(Lowering *l, const Block *block);
const char *lower_name(const Value *v, const char *otherwise);

// Where arrays live unless they are private.
Space lower_space(const Lowering *l);
// Whether an array of this type is small enough for registers or the stack, here.
bool lower_fits_private(const Lowering *l, CoreType type);
// New room for an array of `v`'s type; `v` is not bound.
ArrayRef lower_allocate(Lowering *l, const Value *v);
// Each dimension's bound, or the dimension if it has none.
ImpExp **lower_largest_dims(Lowering *l, const Value *v);
// Private room that holds `v` at its largest; the dimensions are those largest ones.
ArrayRef lower_allocate_private(Lowering *l, const Value *v);
// In a thread: `copies` rooms, as rows of the result, that each hold `v` at its largest.
ArrayRef lower_allocate_scratch(Lowering *l, const Value *v, int64_t copies);
// For an allocation: too large to grant, rather than wrapped, when the product overflows.
ImpExp *lower_element_count(Lowering *l, ArrayRef shape);
// Whether any array in the block may need room of its own.
bool lower_makes_arrays(Lowering *l, Block *block);
// Takes the place where `v` was asked to be built, if `v` evidently fits it.
bool lower_take_destination(Lowering *l, const Value *v, ArrayRef *place);
// Between places that are the same or do not overlap. The shape is that of `from`.
void lower_copy(Lowering *l, ArrayRef to, ArrayRef from);
// Opens a loop for each axis, and returns their indices; lower_close_loops ends them.
ImpExps lower_open_loops(Lowering *l, ArrayRef shape);
void lower_close_loops(Lowering *l, ImpExps indices);
// The array, or if it is private a copy in room for `like`. Private memory ends with its block, and
// no one pointer can refer to either it or another space.
ArrayRef lower_spill(Lowering *l, const Value *like, ArrayRef array);
// In host code: the array, or a copy of it, not private and at least as regular as `layout`.
ArrayRef lower_regular(Lowering *l, ArrayRef array, Layout layout);

// Applies an operator, on arrays too, and puts its results in `into`: variables, or arrays that
// are also its left operands.
void lower_combine_into(Lowering *l, const Combiner *combiner, const Operand *into,
                        const Operand *right);

// The element that an `index` reads.
ImpExp *lower_read(Lowering *l, const Stm *s);
// Prepares the host to read a block's scalars together.
void lower_bundle_reads(Lowering *l, const Block *block);

void lower_if(Lowering *l, Stm *s);
void lower_versions(Lowering *l, Stm *s); // An `if` with ATTR_VERSIONS.
void lower_loop(Lowering *l, Stm *s);
void lower_sequential_par(Lowering *l, Stm *s);

// The same two in pieces, for a thread that does other things between runs of iterations. The
// results of a par are bound at its start, and those of a counted loop at its finish.
typedef struct Carry Carry;
Carry *lower_loop_start(Lowering *l, Stm *s);
void lower_loop_iteration(Lowering *l, const Stm *s, const Carry *carries, ImpExp *index);
void lower_loop_finish(Lowering *l, const Stm *s, const Carry *carries);
typedef struct ParSweep ParSweep;
ParSweep *lower_par_start(Lowering *l, Stm *s);
void lower_par_step(Lowering *l, const ParSweep *sweep, ImpExp *index);

bool combiner_is_float_sum(const Combiner *combiner); // From zero. Host code makes these in runs.
// Lowers a par if it is in a CPU's thread and suits vectors.
bool lower_par_in_vectors(Lowering *l, Stm *par);
// The part of its array that an `update` writes.
ArrayRef lower_updated_part(Lowering *l, const Stm *update);
void lower_emit(Lowering *l, const Stm *s);
void lower_call(Lowering *l, const Stm *s);

#endif
