// lookback.h: how the tiles of a single-pass scan learn the total of those before them
// (Merrill and Garland's decoupled look-back, 2016). It needs warps, and blocks that can wait.
#ifndef ARRC_LOWER_KERNEL_LOOKBACK_H
#define ARRC_LOWER_KERNEL_LOOKBACK_H

#include "backend_gpu/lower/kernel/team.h"

typedef struct {
    Team *team; // Each chunk is one tile, and the team of a row with several is a whole block.
    const Operator *op;
    ImpVar *tickets, *statuses;
    ImpExp *tiles, *run;
    ImpExp *tile; // This block's.
} LookBack;

// In host code.
LookBack lookback_new(Team *team, const Operator *op);
// For a pattern that reads and writes its statuses itself, `words` u64s for each tile. Those of one
// kind are cleared when new, and after `last_run` launches.
LookBack lookback_with_statuses(Team *team, const char *kind, size_t words, int64_t last_run);
// The u32 that marks this launch's totals, or its prefixes. It is at most 2 * last_run + 1.
ImpExp *lookback_tag(const LookBack *back, bool prefix);
// The block number to work on. Every lower one belongs to a block that has started.
ImpExp *lookback_take_tile(LookBack *back);
// Publishes the tile's total, and gives every thread the total of the row's earlier tiles.
ImpExps lookback_carry(const LookBack *back, ImpExps total);

#endif
