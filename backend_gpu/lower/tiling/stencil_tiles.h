// stencil_tiles.h: what the files of a GPU's stencil kernel share.
#ifndef ARRC_LOWER_TILING_STENCIL_TILES_H
#define ARRC_LOWER_TILING_STENCIL_TILES_H

#include "backend_gpu/lower/tiling/stencil.h"

// One of the three axes of a tile. An axis that is not tiled is one item long.
typedef struct {
    bool is_tiled;
    size_t level;
    ImpExp *length;     // On the host, as i64.
    ImpExp *count;      // Of the block's tile, as i32 like the rest.
    ImpExp *low, *high; // Where its interior starts and ends.
} Extent;

// A window's tile, halo included, in shared memory.
typedef struct {
    const Window *window;
    const LinearRead *first;
    const Extent *extents; // The tile's, or one item long if all items read the same.
    ImpExp *least[AXIS_COUNT], *span[AXIS_COUNT]; // Of the halo, on the host.
    int32_t vector, depth;                        // `depth` counts the ring's planes.
    ImpExp *row_vectors, *rows, *slots, *cells;   // On the host; `cells` are one plane's.
    ImpExp *lowest, *highest;                     // The addresses that may be read.
    ImpExp *slopes[AXIS_COUNT];
    ImpExp *corner, *pitch; // In a kernel: the address of the halo's first element; an i32.
    ImpExp *first_piece;    // The i32 number of the first vector that is loaded next.
    ImpVar *shared, *fetched;
    ImpVar *offsets, *places; // Of the thread's vectors, from the start of a plane.
} Sheet;

typedef struct {
    Stencil *s;
    Kernel *k;
    Extent extents[AXIS_COUNT];
    size_t batch_levels;
    VEC(Sheet) sheets;
    ImpExp *lanes, *items; // Functions of sizes: threads along a row, and items for each thread.
    int32_t lead;          // Planes that are loaded before the first can be computed.
    ImpExps origin;
    ImpExp *has_interior;
    Map routes; // Where each read that slides is in its sheet, if it has one.
    // If the items are reduced: the tile's operands, and the totals of `pieces` runs in each row.
    Columns operands, totals;
    ImpExp *pieces;
} Tiler;

// An item's place in the tile, as i32s.
typedef struct {
    ImpExp *along[AXIS_COUNT];
} Spot;

// A thread's items: `first`, and those that follow it along `axis`.
typedef struct {
    Spot first;
    Axis axis;
    ImpExp *stride;
    ImpExps *planes; // For each sheet, the first cell of each plane that is read.
} Walk;

ImpExps indices_at(const Tiler *t, Spot spot);
Spot walked_to(const Tiler *t, const Walk *walk, ImpExp *item);

static inline bool is_line(const Tiler *t) { return !t->extents[AXIS_ROW].is_tiled; }

// One comparison, when the ends are the same for many an x.
static inline ImpExp *within(ImpBuilder *b, ImpExp *x, ImpExp *low, ImpExp *high) {
    PrimType bits = prim_unsigned_of_bytes(prim_type_bytes(x->type));
    ImpExp *length = imp_max(b, imp_sub(b, high, low), imp_i64(b, 0));
    return imp_lt(b, imp_convert(b, bits, imp_sub(b, x, low)), imp_convert(b, bits, length));
}

Sheet sheet_new(const Tiler *t, const Window *w);
// In host code, once the tile's lengths are set.
void sheet_size(const Tiler *t, Sheet *sheet);
// In the kernel, once the tile is entered.
void sheet_enter(const Tiler *t, Sheet *sheet);

// One plane of a sheet. Planes, like rows and columns, are numbered from the start of the halo.
typedef struct {
    ImpExp *address, *cell; // Of its first element.
    ImpExp *is_needed;
} Plane;

Plane sheet_plane(const Tiler *t, const Sheet *sheet, ImpExp *number);
// What the tile's plane `step` needs anew goes first to registers, and later to shared memory.
void sheet_fetch(const Tiler *t, const Sheet *sheet, ImpExp *step, bool is_first);
void sheet_stage(const Tiler *t, const Sheet *sheet, ImpExp *step);

// For a stencil that slides. In host code: gives it sheets, and returns whether they fit `room`.
ImpExp *slide_size_sheets(Tiler *t, ImpExp *room);
// In the kernel: the first loads the sheets, and the second runs a thread's interior items.
void slide_load(Tiler *t);
void slide_walk(const Tiler *t, const Walk *walk);

#endif
