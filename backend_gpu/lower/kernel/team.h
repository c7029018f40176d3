// team.h: spreads rows over threads. A *team* of lanes, a power of two from one thread to a
// whole block, works on one chunk of one row. The host picks the lanes and the chunks from the
// shape, so one kernel covers a thread per row, a few lanes per row, a block per row and split
// rows.
#ifndef ARRC_LOWER_KERNEL_TEAM_H
#define ARRC_LOWER_KERNEL_TEAM_H

#include "backend_gpu/lower/kernel/operator.h"

typedef struct {
    Kernel *k;
    // Neighbouring threads usually take neighbouring items of a row. By columns, they take the same
    // item of rows that are neighbours along level `across`.
    bool by_columns;
    size_t across;
    // On the host, as i64.
    ImpExp *rows, *width, *size; // `size` counts the lanes.
    ImpExp *row_blocks, *chunks, *chunk_length;
    Unflattener to_chunk, to_row;
    // In a kernel, as i32.
    ImpExp *lanes, *lane;
    ImpExp *spacing; // Threads from one lane to the next.
    ImpExp *number;  // Of the team, in its block.
    // For the chunk that was entered, as i64 and bool. A team beyond the last row has no items.
    ImpExp *row_block, *row, *chunk, *first, *end;
    ImpExp *chunk_end;      // The same for all teams, so that it can bound a loop with barriers.
    ImpExp *active, *leads; // Only lane 0 of an active team leads.
} Team;

// It goes by columns unless the nest's fastest level is the innermost.
Team team_new(Kernel *k);
// Fixes the lanes at about `wanted`, unless there is only one row and so the team is the block.
void team_set_size(Team *t, ImpExp *wanted);
// How many lanes a row needs for all rows together to fill the device.
ImpExp *team_size_to_fill(const Team *t);
// Cuts each row into chunks of `length` items.
void team_cut(Team *t, ImpExp *length);
// Cuts rows, at multiples of `step`, until the blocks fill the device. Unless it goes by columns,
// only a team that is a whole block has its row cut.
void team_cut_to_fill(Team *t, ImpExp *step);

// Opens a kernel with a block for each chunk of each block of rows, or with one for all its chunks.
void team_open(Team *t, const char *suffix, bool block_per_chunk);
// Enters the row and chunk of a block that is numbered for the first kind of kernel.
void team_enter(Team *t, ImpExp *block);
void team_enter_row(Team *t, ImpExp *row_block);

// Where a loop over tiles should end: at once, if a block is one thread and goes without them.
ImpExp *team_tiled_end(const Team *t);

// These combine one tuple from each lane, in order. All threads of the block must call them, and a
// barrier must come between two calls.
// Leaves the team's total in lane 0's variables.
void team_reduce(Team *t, const Operator *op, ImpExps total);
typedef struct {
    ImpExps before, total; // Of the earlier lanes, and of all.
} TeamPrefix;
TeamPrefix team_scan(Team *t, const Operator *op, ImpExps mine);
// Gives every lane the same total.
ImpExps team_total(Team *t, const Operator *op, ImpExps mine);
// Whether these use a barrier and shared memory.
ImpExp *team_shares(const Team *t);
// The shared memory that they need, in bytes per thread.
size_t team_shared_bytes(const Nest *n, const Operator *op);

// Leaves in the first lane of each run of `lanes` the total of that run. It needs whole warps.
void warp_reduce(const Operator *op, ImpExps total, ImpExp *lane, ImpExp *lanes);
// Scans within each such run; `lane` counts from its start.
TeamPrefix warp_scan(const Operator *op, ImpExps mine, ImpExp *lane, ImpExp *lanes);
// As warp_reduce, in every lane of the run.
void warp_total(const Operator *op, ImpExps total, ImpExp *lane, ImpExp *lanes);

#endif
