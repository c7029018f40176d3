// reduce.h: a team's total of its chunk, for reductions and for the first pass of a scan.
#ifndef ARRC_LOWER_KERNEL_REDUCE_H
#define ARRC_LOWER_KERNEL_REDUCE_H

#include "backend_gpu/lower/kernel/tile.h"

typedef struct Fold Fold;
struct Fold {
    const Operator *op;
    const Stage *stage; // Computes the operands.
    Values operands;
    TileShape shape;
    bool blocks_inputs; // Whether it is the streams, not the operands, that are reordered.
    // If a thread takes a group of columns: the fold of one, and how many there are.
    const Fold *single;
    size_t columns;
};

Fold fold_new(Nest *n, const Operator *op, const Stage *stage, Values operands);
// Returns variables that hold the total in lane 0. The tile must have the fold's shape.
ImpExps fold_chunk(const Fold *fold, Team *team, Tile *tile);
// A lane's part, in order, of the first `count` chunk totals of its row.
ImpExps fold_partials(const Operator *op, const Team *team, Columns partials, ImpExp *count);
// Room for each chunk's total if rows are cut, and the place of the current one.
Columns partials_new(const Operator *op, const Team *team);
ImpExp *partials_index(const Team *team);

// columns.c: false unless the columns can be taken in groups. Their number must then be a
// multiple of `grouped->columns`.
bool fold_of_column_groups(const Fold *single, Fold *grouped);
// Adds this lane's part of its team's chunk to `totals`, `items` of them at a time.
void fold_column_group(const Fold *fold, const Team *team, ImpExp *items, ImpExps totals);
void finish_column_group(const Fold *fold, ImpExps totals);

#endif
