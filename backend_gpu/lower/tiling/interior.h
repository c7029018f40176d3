// interior.h: a copy of a nest's code for the items away from its edges. There, boundary
// tests go one way, clamps and wraps do nothing and bounds checks hold, so the copy has none of
// them, and its reads are at addresses that are linear in the indices.
//
//   if i == 0 then a[i] else a[i - 1] + a[(i + 1) % n]    becomes    x + y
//   with x and y read at i - 1 and i + 1, for 1 <= i < n - 1
//
// Typical sizes suggest each simplification (sample.h), and the box records what makes it
// right, so a bad guess costs only speed.
#ifndef ARRC_LOWER_TILING_INTERIOR_H
#define ARRC_LOWER_TILING_INTERIOR_H

#include "backend_gpu/lower/kernel/nest.h"
#include "backend_gpu/lower/tiling/box.h"
#include "backend_gpu/lower/tiling/recast.h"
#include "backend_gpu/lower/tiling/sample.h"
#include "compiler/core/builder.h"

// A read that is in bounds throughout the box. The copy takes its value as an input.
typedef struct {
    Value *value;
    ArrayRef array;
    Affine address;
} LinearRead;
typedef VEC(LinearRead) LinearReads;

typedef struct {
    Nest *n;
    Box box;
    Values indices; // One for each of the box's levels.
    Block *code;
    LinearReads reads;
    size_t simplified; // Comparisons and remainders that vary along a row only outside the box.
    bool speculative;  // What is copied next might not have run at all.
    // Loops of the copy whose indices are levels of the box too, after all the others. They are
    // never within an `if`, and reads that move with one belong in it.
    Stms loops;
    // Private.
    Channels channels; // If there are any, a pixel and a channel are the levels after the nest's.
    size_t next_level, open_arms;
    Builder builder;
    Samples samples;
    Map renaming, meanings;
    uint32_t first_own_id;
    size_t budget;
} Interior;

// Starts a copy, over the nest's levels and then, unless NULL, one of width `steps`. Only what
// holds right up to the edges is simplified. `uses` has what the code takes from outside.
Interior *interior_new(Nest *n, Values uses, Value *steps);
// Starts a copy of a map's `code`. If `with_loops`, loops whose count the host knows become levels.
Interior *interior_of_map(Nest *n, Block *code, Channels channels, bool with_loops);
// In host code, once everything is copied: measures the box.
void interior_measure(Interior *in);
// Whether the statements make nothing but scalars and views, and have no effects.
bool interior_can_copy(Stms stms);
void interior_copy(Interior *in, Stms stms);
// Copies a block with `args`, which are the copy's values, for its parameters. Returns its yields.
Values interior_inline(Interior *in, const Block *block, Values args);
// Whether the statement waits for a check that the copy still makes.
bool interior_has_guards(const Interior *in, const Stm *s);
// What stands for these values in the copy.
Values interior_values(Interior *in, Values originals);
// The neutral element of some operators side by side, and a copy of their application.
Values interior_neutral(Interior *in, Combiners combiners);
Values interior_combine(Interior *in, Combiners combiners, Values left, Values right);
// A new input of the copy, which is no function of the indices.
Value *interior_input(Interior *in, const Value *like);

// The count of a `loop`, or the width of a par; else NULL.
static inline Value *fold_trips(const Stm *s) {
    return s->kind == STM_LOOP ? s->loop.count : s->kind == STM_PAR ? s->par.width : NULL;
}
static inline size_t values_bytes(Values values) {
    size_t bytes = 0;
    EACH (i, values) bytes += prim_type_bytes(values.at[i]->type.elem);
    return bytes;
}
// Applies operators that stand side by side. `copy` emits one of them for its operands.
typedef Values OperatorCopy(void *copier, const Block *op, Values args);
Values combine_by_copying(Arena *arena, Combiners combiners, Values left, Values right,
                          OperatorCopy *copy, void *copier);
// All that an item of a map runs. It yields the outputs.
Block item_code(const Nest *n);
// The statements that `wanted` depend on, in order. The search stops at `given`, which may be NULL,
// and every value that it reaches is added to `reached`.
Stms stms_needed(Arena *arena, Stms stms, Values wanted, const Map *given, Map *reached);
// Whether they only compute: no operands can make them fail, loop or touch memory.
bool stms_are_harmless(Stms stms);
// The nest, as it must be for nest_run to run these statements of the copy on their own.
Nest interior_nest(const Interior *in, Stms stms);
const LinearRead *interior_read_of(const Interior *in, const Value *v); // Or NULL.
// In a kernel: these give the copy its indices, and the value of one read at them and at the trips
// that its loops are in.
void interior_bind_indices(const Interior *in, ImpExps indices);
void interior_read(const Interior *in, const LinearRead *read, ImpExps indices);

#endif
