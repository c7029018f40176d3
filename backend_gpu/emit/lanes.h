// lanes.h: runs neighbouring iterations of an independent loop in the lanes of vectors, for OpenCL
// CPU devices. Their compilers would give up on a math function, a check or an inner loop.
//
// A value that is the same in all lanes stays a scalar. Code under a condition that is not runs
// with a *mask* of the active lanes, and only if there is one. What has no vector form runs a lane
// at a time, through the scalar printer.
#ifndef ARRC_EMIT_LANES_H
#define ARRC_EMIT_LANES_H

#include "backend_gpu/emit/writer.h"

typedef enum {
    SHAPE_UNIFORM,
    SHAPE_CONSECUTIVE, // Rises by one from lane to lane. The scalar holds lane 0's.
    SHAPE_VARYING,
} Shape;

// A variable that the loop declares. A private array then holds a vector for each element.
typedef struct {
    Shape shape;
    int64_t stride;         // See lanes_stride.
    bool loaded;            // Depends on what lanes have read.
    const ImpBlock *home;   // That declares it.
    const ImpBlock *region; // The innermost masked block around that, or NULL.
    // The body of a masked loop in `home` that has all its reads, so that lanes which have left the
    // loop need not keep their value.
    const ImpBlock *dies_with;
    size_t reads;
} LaneVar;

typedef struct {
    Arena *arena;
    const Facts *facts;
    const ImpStm *loop;
    Map vars;
    // Writes that every iteration makes, in whole cache lines, to global memory that none reads.
    Map results;
    size_t result_bytes; // For each iteration.
} LanePlan;

// lanes_plan.c
// NULL if the loop cannot run in lanes, or would be slower.
const LanePlan *lanes_plan(Arena *arena, const Facts *facts, const ImpStm *loop);
static inline LaneVar *lanes_var(const LanePlan *plan, const ImpVar *var) {
    return map_get(&plan->vars, var);
}
Shape lanes_shape(const LanePlan *plan, const ImpExp *e);
// What an integer rises by from lane to lane, if that is a small constant other than 0; else 0.
int64_t lanes_stride(const LanePlan *plan, const ImpExp *e);
// The same for the index of a read that is best made from whole vectors, by picking from them.
int64_t lanes_read_stride(const LanePlan *plan, const ImpStm *s);
bool lanes_depend_on_memory(const LanePlan *plan, const ImpExp *e);
// Whether lanes may disagree on entering the blocks of an `if`, a `for` or a `while`.
bool lanes_diverge(const LanePlan *plan, const ImpStm *s);
// For exclusive code that only appends variables to private arrays, the step of its count.
const ImpStm *lanes_appending_step(const LanePlan *plan, const ImpStm *s);
// Whether lanes take turns at the whole statement.
bool lanes_take_turns(const ImpStm *s);

// lanes_expressions.c
// Whether an operation can act on all lanes at once.
bool lanes_have_operation(const ImpExp *e);
// Whether it divides integers by anything but a positive constant.
bool lanes_divide_as_floats(const ImpExp *e);
const char *lanes_type(Writer *w, PrimType type);
Name lanes_name(Writer *w, const ImpVar *var);
Name lanes_helper(Writer *w, const char *stem, PrimType type);
// The value in every lane. Statements that it needs are written first.
const char *lanes_text(Writer *w, const LanePlan *plan, const ImpExp *e);
// Opens a loop over the lanes of `mask`, or all, in which each variable has that lane's value.
void lanes_open_turns(Writer *w, Name mask, ImpVars vars);
// The same for all lanes, unrolled. The values then stay in registers, where a load from the stack
// might have to wait for the address of each earlier lane's store.
void lanes_open_unrolled(Writer *w, ImpVars vars);

// lanes.c
// Writes the iterations that fill whole vectors, and leaves the loop's variable at the next.
void write_lanes(Writer *w, const LanePlan *plan);
// False for a statement that is the same in all lanes.
bool write_stm_in_lanes(Writer *w, const ImpStm *s);

#endif
