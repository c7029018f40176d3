// facts.h: which arrays occupy the same place, and how they are likely to be laid out. Lowering
// uses this to keep updated arrays where they are across control flow, and to build a result
// directly where it is wanted.
#ifndef ARRC_MEMORY_FACTS_H
#define ARRC_MEMORY_FACTS_H

#include "compiler/core/core.h"

typedef struct MemoryFacts MemoryFacts;

// From most to least regular.
typedef enum { LAYOUT_WHOLE_BLOCK, LAYOUT_DENSE, LAYOUT_STRIDED } Layout;

// Lives in the scratch arena.
MemoryFacts *memory_analyse(Program *p);

// The first array that has exactly `v`'s place; updates and the like lead from it to `v`.
const Value *memory_origin(const MemoryFacts *facts, const Value *v);
// The same, looking through views too.
const Value *memory_base(const MemoryFacts *facts, const Value *v);
// The block whose statements define `v`; NULL for parameters and constants.
const Block *memory_block_of(const MemoryFacts *facts, const Value *v);
// A forecast only: lowering copies an array that turns out less regular.
Layout memory_layout(const MemoryFacts *facts, const Value *v);
bool memory_is_used(const MemoryFacts *facts, const Value *v);
// Whether the statement that defines `v` makes it from nothing that existed.
bool memory_is_fresh(const Value *v);

#endif
