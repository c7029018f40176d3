// nest.h: decides, for a map in host code, what becomes of each statement inside it. A value is
// uniform if every index of the nest would compute it alike, so that the host can.
#ifndef ARRC_PLAN_NEST_H
#define ARRC_PLAN_NEST_H

#include "backend_gpu/plan/traits.h"
#include "compiler/core/alias.h"

typedef enum {
    ROLE_HOST,   // Uniform: it runs once, outside every kernel.
    ROLE_REPEAT, // Cheap: each kernel that needs it computes it again.
    ROLE_THREAD, // Runs once, in a thread of the nest around it; later kernels read its results.
    ROLE_SPREAD, // Becomes kernels or host code of its own, over arrays with a row for each index.
} Role;

typedef struct {
    Role role;
    Values free;
    size_t cost;        // Of repeating it, operands included.
    bool parallel;      // Spreading it puts more threads to work.
    bool splits;        // A map whose body has statements that do not stay in its threads.
    bool whole;         // A map that must not split.
    bool pinned;        // It must stay in a thread, whatever it is.
    const char *reason; // Why a par or a loop stays in a thread.
} Step;

typedef struct {
    const PlanTraits *traits;
    const Aliases *aliases;
    Arena *arena;
    Map steps, varying;
    size_t depth;     // The levels around the current statement that are not short.
    size_t data_rank; // The most wide dimensions of any array that the nest takes or gives.
    bool changed;
} Nest;

// The roles hold in the map's body, and in the blocks of each statement there that is spread, and
// so on inward; but not within a par that does not split.
Nest nest_analyse(const PlanTraits *t, const Aliases *aliases, Stm *map);
Step *nest_step(Nest *nest, Stm *s);
static inline bool nest_varies(const Nest *nest, const Value *v) {
    return map_get(&nest->varying, v) != NULL;
}
// Whether it is, or is a view of, an array that a thread makes.
bool nest_is_threads_own(Nest *nest, Value *array);

// For each value that the block uses: one more than the position of the last statement that needs
// it, if only to repeat another. `outputs` are needed after the last statement.
typedef struct {
    Map positions;
} LastUses;
LastUses nest_last_uses(Nest *nest, const Block *block, Values outputs);
size_t last_use(const LastUses *uses, const Value *v);

#endif
