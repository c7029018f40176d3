// kernel_transpose.c: a block reads a tile along one level into shared memory, and runs the body
// along the other, so that reads and writes both coalesce. A narrow side is taken whole and the
// other is lengthened. The remaining levels are a batch.
#include "backend_gpu/lower/kernel_transpose.h"

#include "backend_gpu/lower/kernel_operator.h"

enum { ITEMS = 16, CPU_AREA = 4096, SMALLEST_MATRIX = 256, MOST_UNROLLED_COST = 32 };

Transposition transposition_find(const Nest *n) {
    Transposition best = {0};
    for (size_t level = 0; level < n->inner; level++) {
        Transposition t = {.across = level};
        EACH (i, n->streams) {
            const Access *stream = &n->streams.at[i];
            if (imp_is_int(n->widths.at[level], 1) || !access_is_adjacent(stream, level) ||
                access_is_adjacent(stream, n->inner))
                continue;
            PUSH(n->l->arena, &t.streams, *stream);
            // Padding a side of two to three is the worst case.
            t.shared_bytes += (3 * prim_type_bytes(stream->elem) + 1) / 2;
        }
        if (t.streams.len > best.streams.len) best = t;
    }
    return best;
}

ImpExp *transposition_pays(Kernel *k, const Transposition *t) {
    const Nest *n = k->nest;
    ImpExp *area = imp_mul(k->b, n->widths.at[t->across], LAST(n->widths));
    return kernel_reaches(k, "tiled_area", SMALLEST_MATRIX, SMALLEST_MATRIX, area);
}

typedef struct {
    size_t level;
    ImpExp *length;        // Of a tile: a power of two, on the host.
    ImpExp *pitch;         // In shared memory, on the host.
    ImpExp *first, *count; // Of the block's tile.
} Side;

typedef struct {
    Kernel *k;
    const Transposition *t;
    Side across, along;
    ImpExp *items, *cells;
    ImpExps indices; // Of the tile's first item.
    Columns shared;
} Transposer;

// An item of the tile.
typedef struct {
    ImpExp *slot; // NULL unless the loop is over a thread's slots.
    ImpExps indices;
    ImpExp *cell;
    size_t scopes;
} Spot;

static void shape_tiles(Transposer *x) {
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    ImpExps widths = k->nest->widths;
    ImpExp *fits = imp_i64(b, kernel_shared_budget(k) / (int64_t)x->t->shared_bytes);
    ImpExp *items = kernel_size(k, "items", SIZE_ITEMS, ITEMS, ITEMS);
    x->items =
        gen_let(b, "items", at_least(b, imp_min(b, items, imp_quot(b, fits, k->block_size)), 1));
    ImpExp *area = imp_select(b, k->alone, at_least(b, imp_min(b, fits, imp_i64(b, CPU_AREA)), 1),
                              imp_mul(b, x->items, k->block_size));
    area = gen_let(b, "area", power_of_two_below(b, area));
    ImpExp *whole_across = power_of_two_above(b, imp_min(b, widths.at[x->across.level], area));
    ImpExp *whole_along =
        gen_let(b, "whole", power_of_two_above(b, imp_min(b, LAST(widths), area)));
    ImpExp *square = imp_min(b, power_of_two_root(b, area), whole_along);
    x->across.length =
        gen_let(b, "tile_across", imp_min(b, imp_quot(b, area, square), whole_across));
    x->along.length =
        gen_let(b, "tile_along", imp_min(b, imp_quot(b, area, x->across.length), whole_along));
    // The short side is contiguous, and padded to an odd length so that the long one changes bank.
    ImpExp *narrow = gen_let(b, "narrow", imp_le(b, x->along.length, x->across.length));
    ImpExp *across = imp_min(b, x->across.length, widths.at[x->across.level]);
    ImpExp *along = imp_min(b, x->along.length, LAST(widths)), *one = imp_i64(b, 1);
    ImpExp *pitch = gen_let(b, "pitch", imp_or(b, imp_select(b, narrow, along, across), one));
    x->across.pitch = gen_let(b, "across_pitch", as_i32(b, imp_select(b, narrow, pitch, one)));
    x->along.pitch = gen_let(b, "along_pitch", as_i32(b, imp_select(b, narrow, one, pitch)));
    x->cells = gen_let(b, "cells", imp_mul(b, pitch, imp_select(b, narrow, across, along)));
}

static void place_spot(const Transposer *x, Spot *spot, const Side *side, ImpExp *position) {
    ImpBuilder *b = x->k->b;
    spot->indices.at[side->level] = imp_add(b, side->first, as_i64(b, position));
    spot->cell = imp_add(b, spot->cell, imp_mul(b, position, side->pitch));
}

// Opens loops over the tile in which neighbouring threads are neighbours along `fast`. With warps
// it is one loop over slots, which can be unrolled; otherwise two, which suit a CPU as well.
static Spot open_spots(const Transposer *x, const Side *fast, const Side *slow, bool unroll) {
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    Spot spot = {.cell = imp_i32(b, 0), .scopes = 2};
    spot.indices = exps_copy(k->arena, x->indices);
    ImpExp *length = as_i32(b, fast->length), *near, *far;
    if (k->target.has_warps) {
        spot.slot = gen_open_for(b, "slot", NULL, as_i32(b, x->items), NULL, unroll);
        ImpExp *item = gen_let(b, "item", imp_add(b, imp_mul(b, spot.slot, k->threads), k->thread));
        near = gen_let(b, "near", low_part(b, item, length));
        far = gen_let(b, "far", high_part(b, item, length));
        gen_open_if(b, imp_and(b, imp_lt(b, near, fast->count), imp_lt(b, far, slow->count)));
    } else {
        ImpExp *lanes = imp_select(b, k->alone, imp_i32(b, 1), imp_min(b, length, k->threads));
        lanes = gen_let(b, "lanes", lanes);
        far = gen_open_for(b, "far", high_part(b, k->thread, lanes), slow->count,
                           high_part(b, k->threads, lanes), false);
        near = gen_open_for(b, "near", low_part(b, k->thread, lanes), fast->count, lanes, false);
    }
    place_spot(x, &spot, fast, near);
    place_spot(x, &spot, slow, far);
    return spot;
}

static void close_spots(const Transposer *x, Spot spot) {
    while (spot.scopes--) gen_leave(x->k->b);
}

static void load_tile(Transposer *x) {
    ImpBuilder *b = x->k->b;
    ImpExps like = tuple_like_accesses(b, x->t->streams), values = {0};
    x->shared = columns_new(b, "tile", SPACE_SHARED, like, x->cells);
    Columns held = {0};
    if (x->k->target.has_warps) held = columns_new(b, "loaded", SPACE_PRIVATE, like, x->items);
    Spot spot = open_spots(x, &x->across, &x->along, true);
    EACH (i, x->t->streams) {
        const Access *stream = &x->t->streams.at[i];
        ImpExp *address = access_address(b, stream, spot.indices);
        PUSH(b->arena, &values, gen_read(b, "x", stream->elem, stream->memory, address));
    }
    if (held.len) {
        columns_write(b, held, spot.slot, values);
        close_spots(x, spot);
        spot = open_spots(x, &x->across, &x->along, true);
        values = columns_read(b, held, spot.slot);
    }
    columns_write(b, x->shared, spot.cell, values);
    close_spots(x, spot);
}

static void run_tile(Transposer *x) {
    Nest *n = x->k->nest;
    Spot spot = open_spots(x, &x->along, &x->across, n->cost <= MOST_UNROLLED_COST);
    nest_enter_row(n, spot.indices, imp_bool(n->b, true));
    nest_enter_item(n, LAST(spot.indices));
    Stage rest = nest_supply(n, &n->body, x->t->streams, columns_read(n->b, x->shared, spot.cell));
    nest_run(n, &rest, (Values){0}, (ImpExps){0});
    close_spots(x, spot);
}

static void enter_side(Transposer *x, Side *side) {
    ImpBuilder *b = x->k->b;
    side->first = gen_let(b, "first", imp_mul(b, x->indices.at[side->level], side->length));
    ImpExp *left = imp_sub(b, x->k->nest->widths.at[side->level], side->first);
    side->count = gen_let(b, "count", as_i32(b, imp_min(b, left, side->length)));
}

void kernel_transpose(Kernel *k, const Transposition *t) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    Transposer x = {.k = k, .t = t, .across.level = t->across, .along.level = n->inner};
    shape_tiles(&x);
    ImpExps tiles = {0};

    EACH (level, n->widths) {
        ImpExp *count = n->widths.at[level];
        if (level == t->across) count = gen_let(b, "tiles", imp_div_up(b, count, x.across.length));
        if (level == n->inner) count = gen_let(b, "tiles", imp_div_up(b, count, x.along.length));
        PUSH(k->arena, &tiles, count);
    }
    Unflattener to_tile = unflattener_new(n->l, tiles);
    kernel_open(k, "_tiles", unflattener_size(b, &to_tile), NULL);
    KERNEL_BLOCKS(k, block) {
        x.indices = unflatten(b, &to_tile, block);
        enter_side(&x, &x.across);
        enter_side(&x, &x.along);
        load_tile(&x);
        kernel_barrier_if(k, imp_not(b, k->alone));
        run_tile(&x);
    }
    kernel_close(k);
}
