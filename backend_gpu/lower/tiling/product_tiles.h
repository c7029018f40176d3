// product_tiles.h: what the files of a GPU's product kernel share.
#ifndef ARRC_LOWER_TILING_PRODUCT_TILES_H
#define ARRC_LOWER_TILING_PRODUCT_TILES_H

#include "backend_gpu/lower/tiling/product.h"

enum {
    WARP_COLUMNS = 8, // Of threads; a warp is 4 such rows.
    SHALLOWEST = 8,   // The fewest steps that are staged at once, and a sector's worth of them.
};

typedef struct {
    const char *pattern;
    KernelDefaults defaults;
    int64_t patch[2], depth, least_rows;
    bool is_large;
} Version;

// The first of the elements that a thread loads at once.
typedef struct {
    ImpExp *row, *step;
} Fetch;

// What the tile has of one side.
typedef struct {
    const Side *side;
    int32_t together;                         // How many of a thread's rows lie together.
    int32_t loaded;                           // How many elements a thread loads at once.
    ImpExp *threads, *patch, *length, *pitch; // Functions of sizes; `length` is their product.
    ImpExp *fetches;                          // Likewise: loads for each thread.
    ImpExp *place, *count;                    // The thread's, and the tile's rows, as i32.
    ImpExp *tiles;                            // On the host.
    ImpExp *first;
    // Of a side that is reduced, else NULL: how far apart neighbouring threads' rows are. Each then
    // meets neighbouring rows from one tile to the next, so any operator gets them in order.
    ImpExp *spread;
    Fetch first_fetch;
    Columns addresses; // Of each vector that is fetched next.
    Columns staged, fetched, fragment;
} Edge;

typedef struct {
    const Product *p;
    Kernel *k;
    Version version;
    Edge edges[2];
    ImpExp *depth, *sheet_pitch; // Functions of sizes.
    Parts parts;
    ImpExp *part_length;  // On the host: in steps, or for a reduced product in tiles.
    Unflattener to_block; // The batch's indices, the part and the tile.
    // In a kernel.
    ImpExps batch;
    ImpExp *part;
    Columns totals, kept;
} Tiler;

static inline ImpExp *sheet_cells(const Tiler *t) {
    return imp_mul(t->k->b, t->edges[0].threads, t->sheet_pitch);
}

ImpExp *edge_has_row(const Tiler *t, const Edge *e, ImpExp *row);
// A row beyond the tile's end repeats one of its first, so that it cannot fail by itself.
ImpExps edge_indices(const Tiler *t, const Edge *e, ImpExps indices, ImpExp *row);
// The tile's row for position `index` in the patch of the thread at `place`.
ImpExp *edge_row(const Tiler *t, const Edge *e, ImpExp *place, ImpExp *index);
// Where a row's values for one step are, in one of the two halves of shared memory.
ImpExp *edge_cell(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *step, ImpExp *row);
// Makes the edge's buffers, and then readies it to fetch from step `start` on.
void edge_start(const Tiler *t, Edge *e);
void edge_aim(const Tiler *t, Edge *e, ImpExp *start);
// A turn's `left` steps go first to registers, and later from there to shared memory.
void edge_fetch(const Tiler *t, const Edge *e, ImpExp *start, ImpExp *left);
void edge_stage(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *start, ImpExp *left);

// Finishes the tile's rows, or stores its part of their totals.
void tile_finish(const Tiler *t);
// For a reduced product, in which a thread has a running total for each column of its patch. The
// first appends a tile's items to them, and the second stores the block's part of each row's total.
void tile_reduce(const Tiler *t, Columns running);
void tile_store_reduced(const Tiler *t, Columns running);

#endif
