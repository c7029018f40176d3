// recast.h: other ways to see a nest, as a map whose levels are those of a grid of neighbours.
#ifndef ARRC_LOWER_TILING_RECAST_H
#define ARRC_LOWER_TILING_RECAST_H

#include "backend_gpu/lower/kernel/operator.h"

typedef enum {
    RECAST_UNFLATTEN, // A map over `t`, which uses `t / m`, has a level for that and for `t % m`.
    RECAST_NONE,      // A map as it is.
    RECAST_CHANNELS,  // A map whose items are short vectors has an item for each of their elements.
    RECAST_FOLDS,     // A reduction's rows are the items, and each runs its row as a loop.
    RECAST_OPERANDS,  // A reduction's items store their operands, as their last outputs.
    RECAST_COUNT,
} RecastKind;

// The innermost index, `t`, stands for a pixel `t / count` and a channel `t % count`.
typedef struct {
    int64_t count; // 0 if it does not.
    Value *pixel, *channel, *pixels;
} Channels;

typedef struct {
    Nest *original;
    Nest nest;
    ImpExp *holds; // On the host: whether it does the original's work.
    Channels channels;
    // With RECAST_OPERANDS: the outputs that have no place until a kernel gives them one.
    Outputs operands;
    Operator op;
} Recast;

// In host code. False if the nest cannot be seen in that way.
bool recast_nest(Recast *r, Nest *n, RecastKind kind);
// In host code: finishes the original reduction. `totals` has those of `pieces` runs of operands,
// in order, for each of the recast nest's rows.
void recast_reduce_pieces(const Recast *r, Columns totals, ImpExp *pieces);

#endif
