// traits.h: what the planner's passes ask about statements, functions and accumulators.
#ifndef ARRC_PLAN_TRAITS_H
#define ARRC_PLAN_TRAITS_H

#include "backend_gpu/plan/plan.h"

// Facts about the program as it was, in the scratch arena.
typedef struct {
    Target target;
    Arena *arena;
    bool *callable;  // By function id: a kernel may call it.
    Map row_emitted; // The accumulators that some emit gives an array.
} PlanTraits;

PlanTraits traits_analyse(Program *p, Target target);

typedef bool (*StmTest)(const Stm *s, const void *data);
// Whether the test holds for `s` or for a statement at any depth in it.
bool stm_any(const Stm *s, StmTest test, const void *data);
bool block_any(const Block *block, StmTest test, const void *data);

// stm_any for a walk that asks at every depth, which would be quadratic in a chain of `else if`s.
// A block must not have changed since it was last asked about, nor a test's data.
typedef struct {
    Arena *arena;
    Map by_test; // To maps from blocks.
} Answers;
bool stm_any_remembered(Answers *answers, const Stm *s, StmTest test, const void *data);

// Constant, and so few elements that one thread should have them all. A scalar is small.
bool shape_is_small(Values dims);
static inline bool value_is_small(const Value *v) { return shape_is_small(value_dims(v)); }
// Whether a par has too few indices to be worth spreading.
bool par_is_short(const Stm *par);
static inline bool par_is_map(const Stm *par) { return !par->par.reductions.len && !par_scan(par); }
static inline bool stm_is_grid(const Stm *s) {
    return s->kind == STM_PAR && s->par.level == LEVEL_GRID;
}
// Whether it is a par in host code that is neither a kernel nor a host loop yet.
static inline bool stm_is_unplanned(const Stm *s) {
    return s->kind == STM_PAR && !stm_is_grid(s) && !(s->attributes & ATTR_HOST_LOOP);
}
// The next level of a kernel's nest; NULL in the innermost.
Stm *par_next_level(const Stm *par);
// Whether the result is another name for the first operand, or for a part of it.
bool stm_is_view(const Stm *s);
Value *stm_viewed(const Stm *s);
// The operand that the result `v` is, with some elements updated; or NULL.
Value *updated_operand(const Value *v);
Map values_set(Arena *arena, Values values);

// The statements on either side of a par's scan; the second part has the yields.
void scan_halves(const Stm *par, Block *before, Block *after);
// The values from before the scan that are used after it.
Values live_across_scan(Arena *arena, const Stm *par);
// Whether one of them is an array that the par's body makes.
bool par_keeps_array_across_scan(Arena *arena, const Stm *par);

// These are StmTests that take no data, and look only at the statement itself.
bool stm_makes_array(const Stm *s, const void *unused);
bool stm_iterates(const Stm *s, const void *unused); // A loop, a par or a call.
bool stm_reads_element(const Stm *s, const void *unused);
bool stm_writes_element(const Stm *s, const void *unused);
bool stm_touches_element(const Stm *s, const void *unused);
bool stm_bars_repeating(const Stm *s, const void *unused); // In each thread of a kernel.
bool stm_is_bulky(const Stm *s, const void *unused);       // Work that several threads could share.
bool stm_emits_to(const Stm *s, const void *accumulator);  // A StmTest.

// What it costs each thread to compute `s` again, without its operands; SIZE_MAX if it cannot be.
size_t stm_repeat_cost(const Stm *s);
enum { MOST_REPEATED_COST = 48 };

// A StmTest on PlanTraits: a trace, a tunable, or a call that no kernel can make.
bool stm_is_host_only(const Stm *s, const void *traits);
// Whether the blocks of a statement in host code are host code too.
bool stm_has_host_blocks(const PlanTraits *t, const Stm *s);
// Whether `s` traces, or calls or emits to something that only the host can.
bool stm_needs_host(const PlanTraits *t, Stm *s);
bool combiners_take_arrays(Combiners combiners);
// Whether threads can apply this accumulator's operator to shared elements.
bool accumulator_is_atomic(const PlanTraits *t, const Stm *accumulate);
// Whether it overwrites, and two threads could each write a part of one tuple or row.
bool accumulator_can_tear(const PlanTraits *t, const Stm *accumulate);
static inline bool accumulator_suits_kernels(const PlanTraits *t, const Stm *accumulate) {
    return accumulator_is_atomic(t, accumulate) && !accumulator_can_tear(t, accumulate);
}

#endif
