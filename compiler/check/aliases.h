// aliases.h: which values may share memory.
//
// Memory is a graph. A node with no sources is a block of its own, and any other may be any of its
// sources, so two nodes alias when they have an ancestor in common. Consuming a node marks all that
// alias it, which makes joining two values and testing a use both take constant time.
#ifndef ARRC_CHECK_ALIASES_H
#define ARRC_CHECK_ALIASES_H

#include "compiler/check/checker.h"

typedef struct Memory Memory;
typedef VEC(Memory *) Memories;

struct Memory {
    Memories sources, views;
    uint32_t birth, visit;
    size_t visitor;         // Which of several walks of one visit came first.
    const Binder *name;     // The first that it was given.
    const Binder *constant; // A constant that it may be, which no function can return.
    const Exp *consumer;    // Set while it is consumed.
    bool borrowed;          // An observed parameter or a global, which cannot be consumed.

    bool consumes_when_called; // A partial application that has taken a variable.
};

// The memory of a value: one node, or a holding for each field of a record or constructor of a
// sum. NULL holds nothing, as scalars and closed functions do.
struct Holding {
    Memory *memory;
    Holding **fields;
    size_t field_count;
};

typedef struct {
    Memory *memory;
    const Exp *consumer;
} Consumption;
typedef VEC(Consumption) Consumptions;

typedef struct {
    Arena *arena;
    uint32_t clock;
    Memories consumed; // In order, so that a branch can be undone.
    Memories found;    // What memory_ancestors last gave.
    Memories pending;
} AliasGraph;

Memory *memory_new(AliasGraph *g);
void memory_add_source(AliasGraph *g, Memory *memory, Memory *source);
// Either may be NULL.
Memory *memory_join(AliasGraph *g, Memory *a, Memory *b);
// The node and all that it may be. Valid until the next call.
Memories memory_ancestors(AliasGraph *g, Memory *memory);
void memory_consume(AliasGraph *g, Memory *memory, const Exp *consumer);
// Moves what was consumed since `g->consumed.len` was `mark` to `undone`.
void consumption_undo(AliasGraph *g, size_t mark, Consumptions *undone);
void consumption_redo(AliasGraph *g, Consumptions undone);

// One array, abstract value or function within a value.
typedef struct {
    Memory *memory;
    Type *type;
    bool starred;
    // Filled by leaves_compare.
    const Memory *foreign; // What it aliases that is borrowed or older than the given birth.

    bool shared; // With another leaf.
} Leaf;
typedef VEC(Leaf) Leaves;

// Lists every leaf of the type in order, with NULL memory where the holding has none.
Leaves holding_leaves(AliasGraph *g, const Holding *holding, Type *type, Stars *stars);
// The reverse of holding_leaves.
Holding *holding_from_leaves(AliasGraph *g, Type *type, Leaves leaves);
// The stars that mark exactly the starred leaves.
Stars *stars_from_leaves(Arena *arena, Type *type, Leaves leaves);
// Moves a branch's result to new memory, where another branch has consumed the old.
void leaves_revive(AliasGraph *g, Leaves leaves);
void leaves_compare(AliasGraph *g, Leaves leaves, uint32_t birth);
Holding *holding_of_fields(AliasGraph *g, size_t count);
Holding *holding_field(const Holding *holding, size_t index);

#endif
