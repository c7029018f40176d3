// distribute.h: builds the kernels of one nest, and the host code between them. Inside the nest, a
// value that varies is either computed again where it is needed, or stored in an array with one
// more dimension for each level around it.
#ifndef ARRC_PLAN_DISTRIBUTE_H
#define ARRC_PLAN_DISTRIBUTE_H

#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/nest.h"

// One par of the nest. Old values are those of the code that is being replaced.
typedef struct {
    Value *index;  // Old; NULL for a level that the planner adds.
    Value *width;  // On the host.
    Values guards; // Old.
    Span span;
} NestLevel;

// Where a varying value is found. It was defined inside `depth` levels.
typedef struct {
    Value *stored; // An array, or an accumulator, on the host; NULL if the value is repeated.
    size_t depth;
    const Block *block; // That defines it, by a statement; else NULL.
} Home;

typedef struct {
    Builder *b;
    Nest *nest;
    Arena *arena;
    VEC(NestLevel) levels;
    Map homes;
    Map host;        // A renaming of the uniform values that the nest defines.
    bool speculates; // Some host code is right only if no level around it is empty.
    bool kept_whole; // The innermost level will have a version that keeps its rows whole.
    bool hoisted;    // Some host code may have pars that are not yet planned.
} Distributor;

// A kernel that is being built.
typedef struct {
    Map renaming;
    Values indices;
    VEC(Values) guards;
    Map accumulators; // From each stored accumulator that it uses to its home.
} Kernel;

// assemble.c

// Opens a par for each level, with the prologues that the old values in `needs` call for.
Kernel assemble_open(Distributor *d, Values needs);
// An old value as the kernel has it, reading or repeating it here if it has not yet.
Value *assemble_use(Distributor *d, Kernel *k, Value *v);
// Closes every level, and returns the yields as stored arrays. The types are on the host.
Values assemble_close(Distributor *d, Kernel *k, Values yields, CoreTypes types);

// Statements that one kernel runs in order. If `spreads`, the first is a par and its last level.
typedef struct {
    Stms stms;
    bool spreads;
} Group;
// Builds the kernel and returns the outputs, old values of the given host types, as stored arrays.
Values assemble_group(Distributor *d, Group group, Values outputs, CoreTypes types);
// A fresh stored copy of an old array, with a thread for each element.
Value *assemble_copy(Distributor *d, Value *array, CoreType type);
// Applies an old `update` to its stored array, with a thread for each element written.
Value *assemble_update(Distributor *d, const Stm *update, Value *stored);

void home_set(Distributor *d, const Value *v, Value *stored, const Block *block);
// The stored array with exactly one row for each index of the current levels, or NULL.
Value *home_here(const Distributor *d, const Value *v);

// distribute.c

// The results of a map that splits, as stored arrays.
Values distribute_map(Distributor *d, Stm *map);

#endif
