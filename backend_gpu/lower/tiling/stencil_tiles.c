// stencil_tiles.c: a stencil for a GPU. A block loads a tile of each window, halo included,
// into shared memory. Neighbouring threads then take neighbouring columns and walk down the rows.
// With a halo across planes, the block walks through them, keeps the last few in a ring and fetches
// the next while it works. A tile's items that are not interior are shared out afterwards.
#include "backend_gpu/lower/tiling/stencil_tiles.h"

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
    LINE_PIECE = 129, // Odd, so that the threads that reduce a line's pieces meet in no bank.
    LEAST_USE = 4,    // At least one in so many of the tiles' items must exist.
};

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
    EACH (i, t->s->windows) PUSH(n->l->arena, &t->sheets, sheet_new(t, &t->s->windows.at[i]));
}

// An upper bound on shared memory: bytes * (rows + extra_rows) * (columns + extra_columns).
typedef struct {
    int64_t bytes, extra_rows, extra_columns;
    bool narrow; // A row of the usual length would be only a few sectors.
} Footprint;

static Footprint footprint_of(const Tiler *t) {
    Footprint f = {.bytes = (int64_t)tuple_bytes(t->s->recast.op.neutral)};
    f.extra_columns = stencil_is_reduced(t->s);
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
    if (stencil_slides(t->s)) usual = stencil_items_in_lockstep(t->s, LIGHT_ITEMS);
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

// Computing.

ImpExps indices_at(const Tiler *t, Spot spot) {
    ImpBuilder *b = t->k->b;
    ImpExps indices = exps_copy(b->arena, t->origin);
    for (size_t axis = 0; axis < AXIS_COUNT && t->extents[axis].is_tiled; axis++) {
        ImpExp **index = &indices.at[t->extents[axis].level];
        *index = imp_add(b, *index, as_i64(b, spot.along[axis]));
    }
    return indices;
}

Spot walked_to(const Tiler *t, const Walk *walk, ImpExp *item) {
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
            Plane read = sheet_plane(t, sheet, imp_add(b, plane, imp_i64(b, ahead)));
            PUSH(k->arena, &walk.planes[i], read.cell);
        }
    }
    return walk;
}

static ImpExp *is_interior(const Tiler *t, Spot spot, Axis axis) {
    return within(t->k->b, spot.along[axis], t->extents[axis].low, t->extents[axis].high);
}

static void run_walk(const Tiler *t, const Walk *walk) {
    ImpBuilder *b = t->k->b;
    ImpExp *items = as_i32(b, t->items), *is_whole = imp_bool(b, false);
    if (t->s->cost <= UNROLLED_COST) {
        Spot last = walked_to(t, walk, imp_sub(b, items, imp_i32(b, 1)));
        is_whole =
            imp_and(b, is_interior(t, walk->first, walk->axis), is_interior(t, last, walk->axis));
        GEN_IF (b, is_whole) run_whole_walk(t, walk);
    }
    GEN_ROLLED (b, item, NULL, imp_select(b, is_whole, imp_i32(b, 0), items), NULL)
        GEN_IF (b, is_interior(t, walked_to(t, walk, item), walk->axis))
            run_item(t, walk, item, (Columns){0});
}

static void run_interior(const Tiler *t, ImpExp *plane) {
    ImpBuilder *b = t->k->b;
    Walk walk = walk_in_plane(t, plane);
    GEN_IF (b, is_line(t) ? imp_bool(b, true) : is_interior(t, walk.first, AXIS_COLUMN))
        (stencil_slides(t->s) ? slide_walk : run_walk)(t, &walk);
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

// Reducing. A piece is a row of the tile, or a run of a line.

static ImpExp *piece_pitch(const Tiler *t) {
    ImpBuilder *b = t->k->b;
    return is_line(t) ? imp_i64(b, LINE_PIECE) : imp_add(b, t->lanes, imp_i64(b, 1));
}

static ImpExp *pieces_across_tile(const Tiler *t) {
    return imp_div_up(t->k->b, t->extents[AXIS_COLUMN].length, piece_pitch(t));
}

static void start_operands(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *row = imp_add(b, t->extents[AXIS_COLUMN].length, imp_i64(b, 1));
    t->operands = columns_new(b, "operands", SPACE_SHARED, t->s->recast.op.neutral,
                              imp_mul(b, row, t->extents[AXIS_ROW].length));
    stencil_place_operands(t->s, t->operands, t->origin, row);
}

// One thread folds each piece in order, which takes few instructions and suits any operator.
static void reduce_plane(const Tiler *t, ImpExp *plane, ImpExp *exists) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    const Operator *op = &t->s->recast.op;
    const Extent *columns = &t->extents[AXIS_COLUMN];
    ImpExp *zero = imp_i32(b, 0), *across = pieces_across_tile(t);
    ImpExp *count = is_line(t) ? as_i32(b, across) : t->extents[AXIS_ROW].count;
    gen_barrier(b, FENCE_LOCAL);
    GEN_ROLLED (b, piece, k->thread, imp_select(b, exists, count, zero), k->threads) {
        ImpExp *pitch = as_i32(b, piece_pitch(t)),
               *first = gen_let(b, "first", imp_mul(b, piece, pitch));
        ImpExp *length =
            is_line(t) ? imp_min(b, imp_sub(b, columns->count, first), pitch) : columns->count;
        ImpExps total = tuple_vars(b, "total", op->neutral);
        GEN_FOR (b, column, length)
            operator_append(op, total, columns_read(b, t->operands, imp_add(b, first, column)));
        ImpExps indices = indices_at(t, (Spot){{zero, piece, plane}});
        ImpExp *place = imp_i64(b, 0), *tile = imp_quot(b, LAST(indices), columns->length);
        for (size_t level = 0; level < t->s->n->inner; level++)
            place = imp_add(b, imp_mul(b, place, t->s->n->widths.at[level]), indices.at[level]);
        place = imp_add(b, imp_mul(b, place, t->pieces), imp_mul(b, tile, across));
        columns_write(b, t->totals, imp_add(b, place, as_i64(b, is_line(t) ? piece : zero)), total);
    }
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

static void run_tile(Tiler *t) {
    ImpBuilder *b = t->k->b;
    ImpExp *first = imp_i32(b, -t->lead);
    bool slides = stencil_slides(t->s), reduces = stencil_is_reduced(t->s);
    if (reduces) start_operands(t);
    if (slides) {
        slide_load(t);
    } else {
        EACH (i, t->sheets) sheet_enter(t, &t->sheets.at[i]);
        EACH (i, t->sheets) sheet_fetch(t, &t->sheets.at[i], first, true);
    }
    if (!t->lead) {
        for (size_t i = 0; !slides && i < t->sheets.len; i++)
            sheet_stage(t, &t->sheets.at[i], first);
        if (t->sheets.len) gen_barrier(b, FENCE_LOCAL);
        run_plane(t, first);
        if (reduces) reduce_plane(t, first, imp_bool(b, true));
        return;
    }
    GEN_ROLLED (b, step, first, t->extents[AXIS_PLANE].count, NULL) {
        EACH (i, t->sheets) sheet_stage(t, &t->sheets.at[i], step);
        gen_barrier(b, FENCE_LOCAL);
        EACH (i, t->sheets)
            sheet_fetch(t, &t->sheets.at[i], imp_add(b, step, imp_i32(b, 1)), false);
        GEN_IF (b, exceeds(b, step, -1)) run_plane(t, step);
        if (reduces) reduce_plane(t, step, exceeds(b, step, -1));
    }
}

static void launch_tiles(Tiler *t, const char *suffix) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExps tiles = exps_copy(k->arena, t->s->n->widths);
    for (Axis axis = 0; axis < AXIS_COUNT && t->extents[axis].is_tiled; axis++)
        tiles.at[t->extents[axis].level] = gen_let(b, "tiles", tiles_along(t, axis));
    Unflattener to_tile = unflattener_new(t->s->n->l, tiles);
    kernel_open(k, suffix, unflattener_size(b, &to_tile), NULL);
    // With one window it takes several blocks to keep enough loads in flight.
    if (t->sheets.len == 1 && !stencil_slides(t->s) && !t->s->others.len &&
        t->s->cost <= LIGHT_COST && t->sheets.at[0].vector == 4)
        b->kernel->least_blocks = LEAST_BLOCKS;
    enter_tile(t, unflatten(b, &to_tile, as_i64(b, k->block)));
    run_tile(t);
    kernel_close(k);
}

// Windows that do not fit are read where they are.
static void launch_sliding(Tiler *t) {
    ImpBuilder *b = t->k->b;
    Tiler direct = *t;
    ImpExp *items = imp_mul(b, imp_add(b, t->extents[AXIS_COLUMN].length, imp_i64(b, 1)),
                            t->extents[AXIS_ROW].length);
    ImpExp *taken = imp_mul(b, items, imp_i64(b, (int64_t)tuple_bytes(t->s->recast.op.neutral)));
    ImpExp *fits = slide_size_sheets(t, imp_sub(b, imp_i64(b, kernel_shared_budget(t->k)), taken));
    if (!t->sheets.len) {
        launch_tiles(&direct, "_direct");
        return;
    }
    GEN_IF (b, fits) launch_tiles(t, "_tiles");
    GEN_ELSE (b) launch_tiles(&direct, "_direct");
}

static void launch_all(Tiler *t) {
    ImpBuilder *b = t->k->b;
    if (t->lead) size_walk(t);
    EACH (i, t->sheets) sheet_size(t, &t->sheets.at[i]);
    if (stencil_is_reduced(t->s)) {
        t->pieces =
            gen_let(b, "pieces", imp_mul(b, tiles_along(t, AXIS_COLUMN), pieces_across_tile(t)));
        t->totals = stencil_piece_totals(t->s, t->pieces);
    }
    if (stencil_slides(t->s))
        launch_sliding(t);
    else
        launch_tiles(t, "_tiles");
    if (stencil_is_reduced(t->s)) recast_reduce_pieces(&t->s->recast, t->totals, t->pieces);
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
    GEN_IF (b, imp_and(b, wanted, fits)) launch_all(&t);
    gen_open_else(b);
}
