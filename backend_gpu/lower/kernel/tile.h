// tile.h: a run of neighbouring items that some lanes hold in registers. All of its streams
// are loaded before any is used, 16 bytes at a time where they are aligned, and its scalar outputs
// are stored alike.
//
// For memory's sake a tile is *striped*: neighbouring lanes hold neighbouring vectors (or, when the
// vectors would be misaligned, neighbouring items). An operator that does not commute needs it
// *blocked*, each lane holding one run; columns go between the two through shared memory.
#ifndef ARRC_LOWER_KERNEL_TILE_H
#define ARRC_LOWER_KERNEL_TILE_H

#include "backend_gpu/lower/kernel/team.h"

typedef struct {
    size_t bytes; // That a lane should load at once.
    size_t cost;  // Of an item, beyond the nest's own.
    bool flat;    // The tile runs through the flattened nest instead of along a row.
    bool no_outputs;
    bool scalar;      // Vectors would spoil some other access.
    bool fixed_order; // Which lane holds an item must not depend on where the arrays start.
    ImpExps blocked;  // The types of the columns that go through shared memory.
    size_t shared_per_item, shared_per_thread; // What the kernel needs besides.
} TileNeeds;

// What the compiler decides.
typedef struct {
    TileNeeds needs;
    Accesses streams, stores;
    Values stored;
    size_t vector, items; // `items` is the default for a lane, and 1 if the code is too large.
    size_t widest;        // Bytes of an element.
    bool only_streams;    // No other access cares about the order of lanes.
} TileShape;

typedef struct {
    Kernel *k;
    TileShape shape;
    // On the host.
    ImpExp *vectors, *items; // For each lane, as i64.
    ImpExp *even_rows;       // Rows start a whole number of vectors apart.
    ImpExp *aligned;         // All vectors are aligned.
    ImpExp *in_vectors;      // Striping is by vectors, not by items.
    // In a kernel.
    ImpExp *lanes, *lane;
    ImpExps origin; // The indices of the first item.
    ImpExp *count;  // The i32 number of items there are.
    ImpExp *filled; // How many of this lane's slots have one.
    Columns inputs, outputs;
    bool blocked; // Whether slots are taken in that order.
} Tile;

TileShape tile_shape(Nest *n, TileNeeds needs);
// The least shared memory that a thread needs with this shape.
size_t tile_shared_bytes(const TileShape *shape);
Tile tile_new(Kernel *k, TileShape shape);
// The same tile for a branch that knows whether striping is by vectors. If not, it may be shorter.
Tile tile_striped(const Tile *tile, bool in_vectors);
// The lanes for a row of `width` items: enough that each has at most `share` of them and that they
// read whole sectors, and then up to `wanted` so long as each has something to read.
ImpExp *tile_lanes(const Tile *tile, ImpExp *width, ImpExp *share, ImpExp *wanted);

// Loads the tile that starts at item `first` of the current row and ends by `end`.
void tile_load(Tile *tile, ImpExp *lanes, ImpExp *lane, ImpExp *first, ImpExp *end);
// These two stand around the code that computes the outputs.
void tile_open_outputs(Tile *tile);
void tile_store(Tile *tile);
// Registers for one tuple per item of a lane. They start as `like`.
Columns tile_columns(const Tile *tile, const char *name, ImpExps like);

// Runs its body for each of a lane's i32 slots.
#define TILE_SLOTS(tile, slot)                                                                     \
    GEN_UNROLLED ((tile)->k->b, slot, as_i32((tile)->k->b, (tile)->items))
ImpExp *tile_holds(const Tile *tile, ImpExp *slot); // Whether there is an item in it.
ImpExp *tile_index(const Tile *tile, ImpExp *slot); // That item's, in the row or the flat nest.
// Like nest_supply, for the streams of the item in a slot.
Stage tile_supply(Tile *tile, ImpExp *slot, const Stage *stage);
// Like nest_run for the item in a slot, whose indices must be bound. Streams come from the tile,
// and outputs go to it.
ImpExps tile_run(Tile *tile, ImpExp *slot, const Stage *stage, Values wanted, ImpExps fallback);

// Takes slots in blocked order from now on, which the streams have been put in.
void tile_go_blocked(Tile *tile);
// Room in shared memory for the whole block's columns. Empty if a lane has only one item.
Columns tile_exchange(const Tile *tile, ImpExps like);
// Reorders a team's columns from striped to blocked, or back. It includes a barrier.
void tile_reorder(Tile *tile, const Team *team, Columns columns, Columns exchange, bool to_blocked);

#endif
