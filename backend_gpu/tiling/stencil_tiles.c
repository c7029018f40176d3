// stencil_tiles.c: a stencil for a GPU. A block loads a tile of each window, halo included,
// into shared memory. Neighbouring threads then take neighbouring columns and walk down the rows.
// With a halo across planes, the block walks through them, keeps the last few in a ring and fetches
// the next while it works. A tile's items that are not interior are shared out afterwards.
//
// A row's place in shared memory is congruent to its address, modulo a vector. So every load is an
// aligned vector, whatever the array's width and wherever a slice starts.
#include "backend_gpu/tiling/stencil.h"

enum {
    COLUMNS = 128,
    LIGHT_ITEMS = 16,
    HEAVY_ITEMS = 8,
    LIGHT_COST = 48,
    UNROLLED_COST = 160,
    LONGEST_WALK = 64,
    SHORTEST_WALK = 16, // Any shorter and the halo's planes are much of the traffic.
    PRELOADED_BYTES = 12,
    LEAST_BLOCKS = 4,
    NO_PLACE = -VECTOR_BYTES,
    LEAST_USE = 4, // At least one in so many of the tiles' items must exist.
};

// One of the three axes of a tile. An axis that is not tiled is one item long.
typedef struct {
    bool is_tiled;
    size_t level;
    ImpExp *length;     // On the host, as i64.
    ImpExp *count;      // Of the block's tile, as i32 like the rest.
    ImpExp *low, *high; // Where its interior starts and ends.
} Extent;

typedef struct {
    const Window *window;
    const LinearRead *first;
    int32_t vector, depth;                      // `depth` counts the ring's planes.
    ImpExp *row_vectors, *rows, *slots, *cells; // Functions of sizes; `cells` are one plane's.
    ImpExp *lowest, *highest;                   // The addresses that may be read.
    ImpExp *slopes[AXIS_COUNT];
    ImpExp *corner, *pitch; // In a kernel: the address of the halo's first element; an i32.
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
} Tiler;

static bool is_line(const Tiler *t) { return !t->extents[AXIS_ROW].is_tiled; }

// Sizes.

static void choose_axes(Tiler *t) {
    const Nest *n = t->s->n;
    EACH (i, t->s->windows) {
        int32_t span = (int32_t)window_span(&t->s->windows.at[i], AXIS_PLANE);
        if (span > t->lead) t->lead = span;
    }
    size_t tiled = t->lead ? 3 : n->inner ? 2 : 1;
    t->batch_levels = n->indices.len - tiled;
    for (size_t axis = 0; axis < AXIS_COUNT; axis++)
        t->extents[axis] = (Extent){.is_tiled = axis < tiled,
                                    .level = axis < tiled ? n->inner - axis : 0,
                                    .length = imp_i64(n->b, 1)};
    EACH (i, t->s->windows) {
        const Window *w = &t->s->windows.at[i];
        Sheet sheet = {.window = w, .first = w->taps.at[0].read, .depth = 1};
        sheet.vector = (int32_t)(VECTOR_BYTES / prim_type_bytes(sheet.first->array.elem));
        // One plane more than is read, so that one barrier for each step is enough.
        if (t->lead) sheet.depth = (int32_t)window_span(w, AXIS_PLANE) + 2;
        PUSH(n->l->arena, &t->sheets, sheet);
    }
}

// An upper bound on shared memory: bytes * (rows + extra_rows) * (columns + extra_columns).
typedef struct {
    int64_t bytes, extra_rows, extra_columns;
    bool narrow; // A row of the usual length would be only a few sectors.
} Footprint;

static Footprint footprint_of(const Tiler *t) {
    Footprint f = {0};
    EACH (i, t->sheets) {
        const Sheet *sheet = &t->sheets.at[i];
        int64_t bytes = sheet->depth * VECTOR_BYTES / sheet->vector;
        int64_t columns = window_span(sheet->window, AXIS_COLUMN) + 4 * (int64_t)sheet->vector;
        f.bytes += bytes;
        f.extra_rows += bytes * window_span(sheet->window, AXIS_ROW);
        if (columns > f.extra_columns) f.extra_columns = columns;
        f.narrow |= sheet->vector > 4 && window_span(sheet->window, AXIS_COLUMN);
    }
    if (f.bytes) f.extra_rows = (f.extra_rows + f.bytes - 1) / f.bytes;
    return f;
}

// Returns whether a tile fits in shared memory.
static ImpExp *size_tile(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    Footprint f = footprint_of(t);
    int64_t usual = !t->lead && t->s->cost > LIGHT_COST ? HEAVY_ITEMS : LIGHT_ITEMS;
    if (f.narrow) usual *= 2;
    ImpExp *items = kernel_size(k, "items", SIZE_ITEMS, usual, usual);
    ImpExp *cells = imp_i64(b, kernel_shared_budget(k) / (f.bytes ? f.bytes : 1)), *most;
    ImpExp *extra_columns = imp_i64(b, f.extra_columns), *down = NULL;
    if (is_line(t)) {
        t->lanes = k->block_size;
        most = imp_quot(b, imp_sub(b, cells, extra_columns), t->lanes);
    } else {
        ImpExp *lanes = kernel_size_within(k, "columns", SIZE_TILE, COLUMNS, COLUMNS,
                                           (SizeRange){WARP_SIZE, COLUMNS, true});
        lanes = imp_mul(b, lanes, imp_i64(b, f.narrow ? 2 : 1));
        t->lanes = gen_let(b, "lanes", imp_min(b, lanes, k->block_size));
        down = imp_quot(b, k->block_size, t->lanes);
        ImpExp *rows = imp_quot(b, cells, imp_add(b, t->lanes, extra_columns));
        most = imp_quot(b, imp_sub(b, rows, imp_i64(b, f.extra_rows)), down);
    }
    t->items = gen_let(b, "items", at_least(b, imp_min(b, items, most), 1));
    t->extents[AXIS_COLUMN].length = down ? t->lanes : imp_mul(b, t->lanes, t->items);
    if (down) t->extents[AXIS_ROW].length = gen_let(b, "rows", imp_mul(b, down, t->items));
    return exceeds(b, most, 0);
}

static ImpExp *tiles_along(const Tiler *t, Axis axis) {
    const Extent *e = &t->extents[axis];
    ImpBuilder *b = t->k->b;
    return e->is_tiled ? imp_div_up(b, t->s->n->widths.at[e->level], e->length) : imp_i64(b, 1);
}

static void size_walk(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *longest = kernel_size(k, "walk", SIZE_TILE, LONGEST_WALK, LONGEST_WALK);
    ImpExp *per_plane = imp_mul(b, tiles_along(t, AXIS_COLUMN), tiles_along(t, AXIS_ROW));
    ImpExp *all = imp_mul(b, per_plane, nest_size(t->s->n, t->batch_levels + 1));
    ImpExp *to_fill = at_least(b, imp_quot(b, all, k->grid_size), SHORTEST_WALK);
    t->extents[AXIS_PLANE].length = gen_let(b, "walk", imp_min(b, to_fill, longest));
}

static void note_readable(ImpBuilder *b, Sheet *sheet, ArrayRef array) {
    ImpExp *lowest = array.offset, *highest = array.offset, *zero = imp_i64(b, 0);
    for (size_t axis = 0; axis < array.rank; axis++) {
        ImpExp *reach =
            imp_mul(b, imp_sub(b, array.dims[axis], imp_i64(b, 1)), array.strides[axis]);
        lowest = imp_add(b, lowest, imp_min(b, reach, zero));
        highest = imp_add(b, highest, imp_max(b, reach, zero));
    }
    sheet->lowest =
        gen_let(b, "lowest", sheet->lowest ? imp_min(b, sheet->lowest, lowest) : lowest);
    sheet->highest =
        gen_let(b, "highest", sheet->highest ? imp_max(b, sheet->highest, highest) : highest);
}

static ImpExp *with_halo(const Tiler *t, const Sheet *sheet, Axis axis, ImpExp *length) {
    return imp_add(t->k->b, length, imp_i64(t->k->b, window_span(sheet->window, axis)));
}

static void size_sheet(const Tiler *t, Sheet *sheet) {
    ImpBuilder *b = t->k->b;
    ImpExp *vector = imp_i64(b, sheet->vector), *one = imp_i64(b, 1);
    ImpExp *columns = with_halo(t, sheet, AXIS_COLUMN, t->extents[AXIS_COLUMN].length);
    // With a vector to spare, the next row never starts after a gap, which would cause a bank
    // conflict. With an even number, no warp ends in the middle of a sector.
    ImpExp *pair = imp_add(b, vector, vector), *reach = imp_add(b, columns, imp_sub(b, pair, one));
    sheet->row_vectors =
        gen_let(b, "row_vectors", imp_mul(b, imp_div_up(b, reach, pair), imp_i64(b, 2)));
    sheet->rows = gen_let(b, "rows", with_halo(t, sheet, AXIS_ROW, t->extents[AXIS_ROW].length));
    ImpExp *vectors = imp_mul(b, sheet->rows, sheet->row_vectors);
    sheet->slots = gen_let(b, "slots", imp_div_up(b, vectors, t->k->block_size));
    sheet->cells = gen_let(b, "cells", imp_mul(b, vectors, vector));
    for (size_t axis = 0; axis < AXIS_COUNT; axis++) {
        const Extent *e = &t->extents[axis];
        ImpExp *slope = term_exp(b, sheet->first->address.slopes[e->level]);
        sheet->slopes[axis] = e->is_tiled ? gen_let(b, "slope", slope) : imp_i64(b, 0);
    }
    EACH (i, sheet->window->taps) {
        ArrayRef array = sheet->window->taps.at[i].read->array;
        if (!i || array.dims != sheet->window->taps.at[i - 1].read->array.dims)
            note_readable(b, sheet, array);
    }
}

// Loading.

// One comparison, when the ends are the same for many an x.
static ImpExp *within(ImpBuilder *b, ImpExp *x, ImpExp *low, ImpExp *high) {
    PrimType bits = prim_unsigned_of_bytes(prim_type_bytes(x->type));
    ImpExp *length = imp_max(b, imp_sub(b, high, low), imp_i64(b, 0));
    return imp_lt(b, imp_convert(b, bits, imp_sub(b, x, low)), imp_convert(b, bits, length));
}

static ImpExp *phase_of(ImpBuilder *b, const Sheet *sheet, ImpExp *address) {
    return low_part(b, as_i32(b, address), imp_i32(b, sheet->vector));
}

// One plane of a sheet. Planes, like rows and columns, are numbered from the start of the halo.
typedef struct {
    ImpExp *address, *cell; // Of its first element.
    ImpExp *is_needed;
} Plane;

static Plane plane_at(const Tiler *t, const Sheet *sheet, ImpExp *number) {
    ImpBuilder *b = t->k->b;
    const Extent *e = &t->extents[AXIS_PLANE];
    ImpExp *address = imp_mul(b, as_i64(b, number), sheet->slopes[AXIS_PLANE]);
    Plane plane = {.address = gen_let(b, "plane", imp_add(b, sheet->corner, address))};
    ImpExp *turn = imp_rem(b, imp_convert(b, PRIM_U32, number), imp_int(b, PRIM_U32, sheet->depth));
    ImpExp *start = imp_mul(b, as_i32(b, turn), as_i32(b, sheet->cells));
    plane.cell = gen_let(b, "plane_cell", imp_add(b, start, phase_of(b, sheet, plane.address)));
    plane.is_needed = imp_and(b, t->has_interior,
                              within(b, number, e->low, with_halo(t, sheet, AXIS_PLANE, e->high)));
    return plane;
}

// Works out which aligned vectors of a plane the thread loads, and where they go.
static void plan_pieces(const Tiler *t, const Sheet *sheet, Plane plane) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    const Extent *rows = &t->extents[AXIS_ROW], *columns = &t->extents[AXIS_COLUMN];
    ImpExp *per_row = as_i32(b, sheet->row_vectors), *vector = imp_i32(b, sheet->vector);
    ImpExp *odd = low_part(b, high_part(b, as_i32(b, plane.address), vector), imp_i32(b, 2));
    GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
        ImpExp *number = gen_let(b, "piece", imp_add(b, imp_mul(b, slot, k->threads), k->thread));
        ImpExp *row =
            imp_quot(b, imp_convert(b, PRIM_U32, number), imp_convert(b, PRIM_U32, per_row));
        row = gen_let(b, "row", is_line(t) ? imp_i32(b, 0) : as_i32(b, row));
        ImpExp *start =
            gen_let(b, "row_start", imp_mul(b, as_i64(b, row), sheet->slopes[AXIS_ROW]));
        ImpExp *column =
            imp_mul(b, imp_sub(b, imp_sub(b, number, odd), imp_mul(b, row, per_row)), vector);
        column = imp_sub(b, column, phase_of(b, sheet, imp_add(b, plane.address, start)));
        column = gen_let(b, "column", column);
        ImpExp *in_rows = within(b, row, rows->low, with_halo(t, sheet, AXIS_ROW, rows->high));
        ImpExp *in_columns =
            within(b, column, imp_sub(b, columns->low, imp_i32(b, sheet->vector - 1)),
                   with_halo(t, sheet, AXIS_COLUMN, columns->high));
        ImpExp *cell = imp_add(b, imp_mul(b, row, sheet->pitch), column);
        gen_write(b, sheet->offsets, slot, imp_add(b, start, as_i64(b, column)));
        gen_write(b, sheet->places, slot,
                  imp_select(b, imp_and(b, in_rows, in_columns), cell, imp_i32(b, NO_PLACE)));
    }
}

// An aligned vector of a plane.
typedef struct {
    ImpExp *address, *cell, *is_needed, *is_whole;
} Piece;

static Piece piece_at(const Tiler *t, const Sheet *sheet, Plane plane, ImpExp *slot) {
    ImpBuilder *b = t->k->b;
    ImpExp *offset = gen_read(b, "offset", PRIM_I64, sheet->offsets, slot);
    ImpExp *place = gen_read(b, "place", PRIM_I32, sheet->places, slot);
    Piece piece = {.address = gen_let(b, "address", imp_add(b, plane.address, offset))};
    piece.cell = imp_add(b, plane.cell, place);
    piece.is_needed =
        gen_let(b, "needed", imp_and(b, plane.is_needed, exceeds(b, place, NO_PLACE)));
    piece.is_whole = within(b, piece.address, sheet->lowest,
                            imp_sub(b, sheet->highest, imp_i64(b, sheet->vector - 2)));
    return piece;
}

// The newest plane that the tile's plane `step` needs.
static Plane plane_for(const Tiler *t, const Sheet *sheet, ImpExp *step) {
    return plane_at(t, sheet, gen_let(t->k->b, "newest", with_halo(t, sheet, AXIS_PLANE, step)));
}

// One plan serves all planes if they are a whole number of vectors apart.
static void fetch(const Tiler *t, const Sheet *sheet, ImpExp *step, bool is_first) {
    ImpBuilder *b = t->k->b;
    ArrayRef array = sheet->first->array;
    Plane plane = plane_for(t, sheet, step);
    ImpExp *drifts = exceeds(b, phase_of(b, sheet, sheet->slopes[AXIS_PLANE]), 0);
    GEN_IF (b, imp_or(b, imp_bool(b, is_first), drifts)) plan_pieces(t, sheet, plane);
    GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
        Piece piece = piece_at(t, sheet, plane, slot);
        GEN_IF (b, imp_and(b, piece.is_needed, piece.is_whole))
            gen_vector(b, array.elem, (size_t)sheet->vector, sheet->fetched,
                       imp_mul(b, slot, imp_i32(b, sheet->vector)), array.memory, piece.address);
    }
}

// A vector that hangs over an end of the array.
static void stage_ragged(const Tiler *t, const Sheet *sheet, Piece piece) {
    ImpBuilder *b = t->k->b;
    ArrayRef array = sheet->first->array;
    GEN_ROLLED (b, part, NULL, imp_i32(b, sheet->vector), NULL) {
        ImpExp *address = gen_let(b, "address", imp_add(b, piece.address, as_i64(b, part)));
        GEN_IF (b, within(b, address, sheet->lowest, imp_add(b, sheet->highest, imp_i64(b, 1))))
            gen_write(b, sheet->shared, imp_add(b, piece.cell, part),
                      gen_read(b, "x", array.elem, array.memory, address));
    }
}

static void stage(const Tiler *t, const Sheet *sheet, ImpExp *step) {
    ImpBuilder *b = t->k->b;
    Plane plane = plane_for(t, sheet, step);
    ImpExp *any_ragged = gen_var(b, "any_ragged", imp_bool(b, false));
    GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
        Piece piece = piece_at(t, sheet, plane, slot);
        gen_set(b, any_ragged,
                imp_or(b, any_ragged, imp_and(b, piece.is_needed, imp_not(b, piece.is_whole))));
        GEN_IF (b, piece.is_needed)
            gen_vector(b, sheet->first->array.elem, (size_t)sheet->vector, sheet->shared,
                       piece.cell, sheet->fetched, imp_mul(b, slot, imp_i32(b, sheet->vector)));
    }
    GEN_IF (b, any_ragged) {
        GEN_UNROLLED (b, slot, as_i32(b, sheet->slots)) {
            Piece piece = piece_at(t, sheet, plane, slot);
            GEN_IF (b, imp_and(b, piece.is_needed, imp_not(b, piece.is_whole)))
                stage_ragged(t, sheet, piece);
        }
    }
}

// Computing.

// An item's place in the tile, as i32s.
typedef struct {
    ImpExp *along[AXIS_COUNT];
} Spot;

static ImpExps indices_at(const Tiler *t, Spot spot) {
    ImpBuilder *b = t->k->b;
    ImpExps indices = exps_copy(b->arena, t->origin);
    for (size_t axis = 0; axis < AXIS_COUNT && t->extents[axis].is_tiled; axis++) {
        ImpExp **index = &indices.at[t->extents[axis].level];
        *index = imp_add(b, *index, as_i64(b, spot.along[axis]));
    }
    return indices;
}

// A thread's items: `first`, and those that follow it along `axis`.
typedef struct {
    Spot first;
    Axis axis;
    ImpExp *stride;
    ImpExps *planes; // For each sheet, the first cell of each plane that is read.
} Walk;

static Spot walked_to(const Tiler *t, const Walk *walk, ImpExp *item) {
    ImpBuilder *b = t->k->b;
    Spot spot = walk->first;
    spot.along[walk->axis] = imp_add(b, spot.along[walk->axis], imp_mul(b, item, walk->stride));
    return spot;
}

// Adding in 64 bits shows the device's compiler that addresses are evenly spaced.
static ImpExps indices_walked_to(const Tiler *t, const Walk *walk, ImpExp *item) {
    ImpBuilder *b = t->k->b;
    ImpExps indices = indices_at(t, walk->first);
    ImpExp **index = &indices.at[t->extents[walk->axis].level];
    *index = imp_add(b, *index, as_i64(b, imp_mul(b, item, walk->stride)));
    return indices;
}

static void read_taps(const Tiler *t, const Sheet *sheet, ImpExps planes, Spot spot) {
    ImpBuilder *b = t->k->b;
    const Window *w = sheet->window;
    EACH (i, w->taps) {
        const Tap *tap = &w->taps.at[i];
        ImpExp *along[AXIS_PLANE];
        for (size_t axis = 0; axis < AXIS_PLANE; axis++)
            along[axis] =
                imp_add(b, spot.along[axis], imp_i64(b, tap->offset[axis] - w->least[axis]));
        ImpExp *cell = planes.at[tap->offset[AXIS_PLANE] - w->least[AXIS_PLANE]];
        cell = imp_add(b, imp_add(b, cell, imp_mul(b, along[AXIS_ROW], sheet->pitch)),
                       along[AXIS_COLUMN]);
        lower_bind_scalar(t->s->n->l, tap->read->value,
                          gen_read(b, "x", tap->read->array.elem, sheet->shared, cell));
    }
}

static ImpExps read_others(const Tiler *t, ImpExps indices) {
    ImpExps values = {0};
    EACH (i, t->s->others) {
        interior_read(t->s->in, &t->s->others.at[i], indices);
        PUSH(t->k->arena, &values, lower_scalar(t->s->n->l, t->s->others.at[i].value));
    }
    return values;
}

// `preloaded` has the other reads of all the thread's items, or is empty.
static void run_item(const Tiler *t, const Walk *walk, ImpExp *item, Columns preloaded) {
    Stencil *s = t->s;
    Spot spot = walked_to(t, walk, item);
    ImpExps indices = indices_walked_to(t, walk, item);
    EACH (i, t->sheets) read_taps(t, &t->sheets.at[i], walk->planes[i], spot);
    ImpExps others =
        preloaded.len ? columns_read(t->k->b, preloaded, item) : read_others(t, indices);
    EACH (i, others) lower_bind_scalar(s->n->l, s->others.at[i].value, others.at[i]);
    stencil_store(s, indices, stencil_compute(s, indices));
}

// Unrolled, so that the device's compiler keeps what one row shares with the next in registers.
static void run_whole_walk(const Tiler *t, const Walk *walk) {
    ImpBuilder *b = t->k->b;
    ImpExps like = {0};
    EACH (i, t->s->others) PUSH(b->arena, &like, imp_int(b, t->s->others.at[i].array.elem, 0));
    Columns preloaded = {0};
    if (like.len && tuple_bytes(like) <= PRELOADED_BYTES) {
        preloaded = columns_new(b, "preloaded", SPACE_PRIVATE, like, t->items);
        GEN_UNROLLED (b, item, as_i32(b, t->items))
            columns_write(b, preloaded, item, read_others(t, indices_walked_to(t, walk, item)));
    }
    GEN_UNROLLED (b, item, as_i32(b, t->items)) run_item(t, walk, item, preloaded);
}

static Walk walk_in_plane(const Tiler *t, ImpExp *plane) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *lanes = as_i32(b, t->lanes);
    ImpExp *row = imp_mul(b, high_part(b, k->thread, lanes), as_i32(b, t->items));
    Walk walk = {{{k->thread, imp_i32(b, 0), plane}}, AXIS_COLUMN, lanes, NULL};
    if (!is_line(t)) {
        walk.first.along[AXIS_COLUMN] = gen_let(b, "column", low_part(b, k->thread, lanes));
        walk.first.along[AXIS_ROW] = gen_let(b, "row", row);
        walk.axis = AXIS_ROW;
        walk.stride = imp_i32(b, 1);
    }
    walk.planes = NEW_ARRAY(k->arena, ImpExps, t->sheets.len);
    EACH (i, t->sheets) {
        const Sheet *sheet = &t->sheets.at[i];
        for (int64_t ahead = 0; ahead <= window_span(sheet->window, AXIS_PLANE); ahead++) {
            Plane read = plane_at(t, sheet, imp_add(b, plane, imp_i64(b, ahead)));
            PUSH(k->arena, &walk.planes[i], read.cell);
        }
    }
    return walk;
}

static ImpExp *is_interior(const Tiler *t, Spot spot, Axis axis) {
    return within(t->k->b, spot.along[axis], t->extents[axis].low, t->extents[axis].high);
}

static void run_interior(const Tiler *t, ImpExp *plane) {
    ImpBuilder *b = t->k->b;
    Walk walk = walk_in_plane(t, plane);
    ImpExp *items = as_i32(b, t->items), *is_whole = imp_bool(b, false);
    if (t->s->cost <= UNROLLED_COST) {
        Spot last = walked_to(t, &walk, imp_sub(b, items, imp_i32(b, 1)));
        is_whole =
            imp_and(b, is_interior(t, walk.first, walk.axis), is_interior(t, last, walk.axis));
    }
    GEN_IF (b, is_line(t) ? imp_bool(b, true) : is_interior(t, walk.first, AXIS_COLUMN)) {
        if (!imp_is_int(is_whole, false))
            GEN_IF (b, is_whole) run_whole_walk(t, &walk);
        GEN_ROLLED (b, item, NULL, imp_select(b, is_whole, imp_i32(b, 0), items), NULL)
            GEN_IF (b, is_interior(t, walked_to(t, &walk, item), walk.axis))
                run_item(t, &walk, item, (Columns){0});
    }
}

// Numbers the plane's other items, whole rows first, so that few warps need run their code.
static void run_edges(const Tiler *t, ImpExp *plane, ImpExp *has_interior) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    const Extent *rows = &t->extents[AXIS_ROW], *columns = &t->extents[AXIS_COLUMN];
    ImpExp *zero = imp_i32(b, 0), *inner_columns = imp_sub(b, columns->high, columns->low);
    ImpExp *inner_rows = gen_let(
        b, "inner_rows", imp_select(b, has_interior, imp_sub(b, rows->high, rows->low), zero));
    ImpExp *in_whole_rows = gen_let(
        b, "in_whole_rows", imp_mul(b, imp_sub(b, rows->count, inner_rows), columns->count));
    ImpExp *at_sides = gen_let(b, "at_sides", imp_sub(b, columns->count, inner_columns));
    ImpExp *count = imp_add(b, in_whole_rows, imp_mul(b, inner_rows, at_sides));
    GEN_ROLLED (b, edge, k->thread, count, k->threads) {
        ImpExp *whole = gen_let(b, "whole", imp_lt(b, edge, in_whole_rows));
        ImpExp *number =
            gen_let(b, "number", imp_sub(b, edge, imp_select(b, whole, zero, in_whole_rows)));
        ImpExp *width = gen_let(b, "width", imp_select(b, whole, columns->count, at_sides));
        ImpExp *row = gen_let(b, "row", is_line(t) ? zero : imp_quot(b, number, width));
        ImpExp *column = gen_let(b, "column", imp_sub(b, number, imp_mul(b, row, width)));
        ImpExp *rows_skipped = imp_select(b, imp_lt(b, row, rows->low), zero, inner_rows);
        ImpExp *columns_skipped =
            imp_select(b, imp_lt(b, column, columns->low), zero, inner_columns);
        Spot spot = {{imp_add(b, column, imp_select(b, whole, zero, columns_skipped)),
                      imp_add(b, row, imp_select(b, whole, rows_skipped, rows->low)), plane}};
        stencil_run_edge(t->s, indices_at(t, spot));
    }
}

static void run_plane(const Tiler *t, ImpExp *plane) {
    ImpBuilder *b = t->k->b;
    const Extent *e = &t->extents[AXIS_PLANE];
    ImpExp *inside =
        gen_let(b, "inside", imp_and(b, t->has_interior, within(b, plane, e->low, e->high)));
    GEN_IF (b, inside) run_interior(t, plane);
    run_edges(t, plane, inside);
}

// The kernel.

static ImpExp *place_in_tile(ImpBuilder *b, ImpExp *index, ImpExp *origin, ImpExp *length) {
    return as_i32(b, imp_min(b, at_least(b, imp_sub(b, index, origin), 0), length));
}

static void enter_tile(Tiler *t, ImpExps tile) {
    ImpBuilder *b = t->k->b;
    const Box *box = &t->s->in->box;
    t->origin = tile;
    ImpExp *has_interior = stencil_is_inside(t->s, tile, t->batch_levels);
    for (Extent *e = t->extents; e < t->extents + AXIS_COUNT; e++) {
        e->low = imp_i32(b, 0);
        e->count = e->high = imp_i32(b, 1);
        if (!e->is_tiled) continue;
        ImpExp *origin = gen_let(b, "origin", imp_mul(b, tile.at[e->level], e->length));
        t->origin.at[e->level] = origin;
        e->count =
            gen_let(b, "count", place_in_tile(b, box->widths.at[e->level], origin, e->length));
        e->low = gen_let(b, "low", place_in_tile(b, box->first.at[e->level], origin, e->length));
        e->high = gen_let(b, "high", place_in_tile(b, box->end.at[e->level], origin, e->length));
        has_interior = imp_and(b, has_interior, imp_lt(b, e->low, e->high));
    }
    t->has_interior = gen_let(b, "has_interior", has_interior);
}

static void enter_sheet(const Tiler *t, Sheet *sheet) {
    ImpBuilder *b = t->k->b;
    PrimType elem = sheet->first->array.elem;
    ImpExp *corner = affine_at(&t->s->in->box, sheet->first->address, t->origin);
    for (size_t axis = 0; axis < AXIS_COUNT; axis++)
        corner = imp_add(b, corner,
                         imp_mul(b, sheet->slopes[axis], imp_i64(b, sheet->window->least[axis])));
    sheet->corner = gen_let(b, "corner", corner);
    ImpExp *vector = imp_i64(b, sheet->vector);
    ImpExp *row = as_i32(b, imp_sub(b, imp_mul(b, sheet->row_vectors, vector), vector));
    sheet->pitch =
        gen_let(b, "pitch", imp_add(b, row, phase_of(b, sheet, sheet->slopes[AXIS_ROW])));
    sheet->shared = gen_block(b, "window", SPACE_SHARED, elem,
                              imp_mul(b, sheet->cells, imp_i64(b, sheet->depth)));
    ImpExp *held = imp_mul(b, sheet->slots, vector);
    sheet->fetched = gen_block(b, "fetched", SPACE_PRIVATE, elem, held);
    sheet->offsets = gen_block(b, "offsets", SPACE_PRIVATE, PRIM_I64, sheet->slots);
    sheet->places = gen_block(b, "places", SPACE_PRIVATE, PRIM_I32, sheet->slots);
    // A register that is only ever set under a guard counts as live from the kernel's start.
    GEN_UNROLLED (b, i, as_i32(b, held)) gen_write(b, sheet->fetched, i, imp_int(b, elem, 0));
}

static void run_tile(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *first = imp_i32(b, -t->lead);
    EACH (i, t->sheets) enter_sheet(t, &t->sheets.at[i]);
    EACH (i, t->sheets) fetch(t, &t->sheets.at[i], first, true);
    if (!t->lead) {
        EACH (i, t->sheets) stage(t, &t->sheets.at[i], first);
        gen_barrier(b, FENCE_LOCAL);
        run_plane(t, first);
        return;
    }
    GEN_ROLLED (b, step, first, t->extents[AXIS_PLANE].count, NULL) {
        EACH (i, t->sheets) stage(t, &t->sheets.at[i], step);
        gen_barrier(b, FENCE_LOCAL);
        EACH (i, t->sheets) fetch(t, &t->sheets.at[i], imp_add(b, step, imp_i32(b, 1)), false);
        GEN_IF (b, exceeds(b, step, -1)) run_plane(t, step);
    }
}

static void launch_tiles(Tiler *t) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    if (t->lead) size_walk(t);
    EACH (i, t->sheets) size_sheet(t, &t->sheets.at[i]);
    ImpExps tiles = exps_copy(k->arena, t->s->n->widths);
    for (Axis axis = 0; axis < AXIS_COUNT && t->extents[axis].is_tiled; axis++)
        tiles.at[t->extents[axis].level] = gen_let(b, "tiles", tiles_along(t, axis));
    Unflattener to_tile = unflattener_new(t->s->n->l, tiles);
    kernel_open(k, "_tiles", unflattener_size(b, &to_tile), NULL);
    // With one window it takes several blocks to keep enough loads in flight.
    if (t->sheets.len == 1 && !t->s->others.len && t->s->cost <= LIGHT_COST &&
        t->sheets.at[0].vector == 4)
        b->kernel->least_blocks = LEAST_BLOCKS;
    enter_tile(t, unflatten(b, &to_tile, as_i64(b, k->block)));
    run_tile(t);
    kernel_close(k);
}

void stencil_open_tiles(Stencil *s, Kernel *k, ImpExp *wanted) {
    ImpBuilder *b = k->b;
    Tiler t = {.s = s, .k = k};
    choose_axes(&t);
    ImpExp *fits = size_tile(&t);
    if (!is_line(&t)) {
        const Extent *rows = &t.extents[AXIS_ROW];
        ImpExp *least = imp_quot(b, rows->length, imp_i64(b, LEAST_USE));
        fits = imp_and(b, fits, imp_le(b, least, s->n->widths.at[rows->level]));
    }
    GEN_IF (b, imp_and(b, wanted, fits)) launch_tiles(&t);
    gen_open_else(b);
}
