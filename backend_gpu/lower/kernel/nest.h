// nest.h: a nest of grid-level pars, taken apart so that a pattern can run its pieces in any
// order of threads. A *row* is one choice of all indices but the innermost; an *item* is one choice
// of them all.
#ifndef ARRC_LOWER_KERNEL_NEST_H
#define ARRC_LOWER_KERNEL_NEST_H

#include "backend_gpu/lower/kernel/access.h"

enum { TINY_ITEMS = 256 };

typedef struct Accumulator Accumulator;

// `value` goes to the element or row of `place` at the nest's leading indices.
typedef struct {
    Value *value;
    ArrayRef place;
} Output;
typedef VEC(Output) Outputs;

// User code that runs in one piece, and the outputs that it then stores.
typedef struct {
    const Block *block; // That the statements come from.
    Stms stms;
    Outputs outputs;
} Stage;

typedef struct {
    Lowering *l;
    ImpBuilder *b;
    Span span;
    const char *kind; // Names the kernels of a plain map.
    bool tiny;        // It evidently has so few items that the simplest kernel is best.
    Values indices;   // Outermost first.
    ImpExps widths;
    Values extents; // The widths as Core has them; empty for a copy.
    size_t inner;   // The innermost level.
    size_t fastest; // The level at which neighbouring threads differ.
    Stm *par;       // The innermost par; NULL for a copy.
    Stms prologue;  // Of all outer levels.
    Stms hoisted;   // From the innermost body, where they would be the same for each item of a row.
    Stage body, epilogue;
    Survey survey;
    Accesses streams; // Reads that every item makes, at addresses that the host can predict.
    size_t cost;      // Of an item.
    bool guarded; // A check in the prologue vouches for an inner par, so nothing may be read early.
    bool needs_scratch;
    bool attempts; // Whether user code must stand in `attempt` blocks.
    VEC(Accumulator *) accumulators;
    bool rehearsing; // The code will run again, so it must not emit now.
    ImpExps at;      // The indices that are bound now.
} Nest;

// `count` NULLs.
static inline ImpExps exps_new(Arena *arena, size_t count) {
    return (ImpExps){NEW_ARRAY(arena, ImpExp *, count), count, count};
}

static inline ImpExps exps_copy(Arena *arena, ImpExps from) {
    return (ImpExps){arena_copy(arena, from.at, from.len, sizeof *from.at), from.len, from.len};
}

// Binds the first of the values, one for each expression.
void lower_bind_scalars(Lowering *l, Values values, ImpExps exps);

// The product of the widths of the first `levels` levels.
ImpExp *nest_size(const Nest *n, size_t levels);
bool nest_has_one_row(const Nest *n);
const Access *nest_stream(const Nest *n, const Stm *read); // NULL if it is not one.

// These two stand around user code that a pattern runs by itself, such as an operator's.
void nest_open_user_code(Nest *n);
void nest_close_user_code(Nest *n);
// Binds the outer indices and, if `active`, runs the prologue.
void nest_enter_row(Nest *n, ImpExps indices, ImpExp *active);
// The scalars that nest_enter_row binds, its indices first.
Values nest_row_scalars(const Nest *n);
// Makes the row's views usable outside user code.
void nest_replay_views(Nest *n);
// Runs statements that make only scalars and views, if `active`, and keeps those usable afterwards.
void nest_run_exported(Nest *n, Stms stms, ImpExp *active);
void nest_enter_item(Nest *n, ImpExp *index);
// Runs a stage and stores its outputs. Returns `wanted`, or if it fails `fallback` (by default,
// zeros).
ImpExps nest_run(Nest *n, const Stage *stage, Values wanted, ImpExps fallback);
// Binds the results of some reads to values, and returns the stage without those reads.
Stage nest_supply(Nest *n, const Stage *stage, Accesses reads, ImpExps values);
// Runs the epilogue, given the innermost par's reductions or scan totals.
void nest_finish_row(Nest *n, ImpExps totals);
Values stage_output_values(const Nest *n, const Stage *stage);
// The values that a stage uses and does not define.
Values stage_inputs(const Nest *n, const Stage *stage);

// Works out what the code of a nest reads, emits and needs, leaving it as it is.
void nest_survey(Nest *n);
void nest_study(Nest *n); // All the analysis that nest_generate starts with.
// Launches a nest whose code, indices, widths and outputs are set.
void nest_generate(Nest *n);

// The patterns. Each is called in host code.
void kernel_map(Nest *n);
void kernel_reduce(Nest *n);
void kernel_scan(Nest *n);

#endif
