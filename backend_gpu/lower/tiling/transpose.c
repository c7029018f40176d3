// transpose.c: a block reads a tile along one level into shared memory, and runs the body
// along the other, so that reads and writes both coalesce. The remaining levels are a batch.
//
// A tile is square, unless a side of the matrix is narrow: then it takes that side whole and
// lengthens the other. A CPU passes much larger tiles through its cache.
#include "backend_gpu/lower/tiling/transpose.h"

#include "backend_gpu/lower/kernel/operator.h"
#include "backend_gpu/lower/tiling/skew.h"

enum {
    ITEMS = 16,
    SMALLEST_MATRIX = 256,
    MOST_UNROLLED_COST = 32,
    NARROWEST_SQUARE = 48, // A side that is any shorter would leave much of each square empty.
    CPU_TILE = 128,
    CPU_TILE_BYTES = 320 << 10,
};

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
            t.shared_bytes += 2 * prim_type_bytes(stream->elem);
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

// Reads are contiguous along the first, and the body runs along the second.
enum { ACROSS, ALONG };

typedef struct {
    Kernel *k;
    const Transposition *t;
    size_t levels[2];
    ImpExp *lengths[2]; // Of a tile, on the host.
    // On a GPU. The side that is `minor` is contiguous in shared memory.
    bool is_square;
    size_t minor;
    ImpExp *items, *cells;
    Skew skew;
    // In a kernel.
    ImpExps origin;
    ImpExp *counts[2]; // Of the block's tile, as i32.
    Columns tile;
} Transposer;

static ImpExp *width_of(const Transposer *x, size_t side) {
    return x->k->nest->widths.at[x->levels[side]];
}

// Opens a kernel with a block for each tile, and returns how to find a tile from its number.
static Unflattener open_tiles(Transposer *x, const char *suffix) {
    Kernel *k = x->k;
    ImpExps tiles = exps_copy(k->arena, k->nest->widths);
    for (size_t side = 0; side < 2; side++)
        tiles.at[x->levels[side]] =
            gen_let(k->b, "tiles", imp_div_up(k->b, width_of(x, side), x->lengths[side]));
    Unflattener to_tile = unflattener_new(k->nest->l, tiles);
    kernel_open(k, suffix, unflattener_size(k->b, &to_tile), NULL);
    return to_tile;
}

static void enter_tile(Transposer *x, ImpExps tile) {
    ImpBuilder *b = x->k->b;
    x->origin = tile;
    for (size_t side = 0; side < 2; side++) {
        ImpExp **first = &x->origin.at[x->levels[side]];
        *first = gen_let(b, "first", imp_mul(b, *first, x->lengths[side]));
        ImpExp *count = imp_min(b, imp_sub(b, width_of(x, side), *first), x->lengths[side]);
        x->counts[side] = gen_let(b, "count", as_i32(b, count));
    }
}

static ImpExps moved_by(const Transposer *x, ImpExps indices, size_t side, ImpExp *distance) {
    indices = exps_copy(x->k->arena, indices);
    ImpExp **index = &indices.at[x->levels[side]];
    *index = imp_add(x->k->b, *index, as_i64(x->k->b, distance));
    return indices;
}

static ImpExps read_streams(const Transposer *x, ImpExps indices) {
    ImpBuilder *b = x->k->b;
    ImpExps values = {0};
    EACH (i, x->t->streams) {
        const Access *stream = &x->t->streams.at[i];
        ImpExp *address = access_address(b, stream, indices);
        PUSH(b->arena, &values, gen_read(b, "x", stream->elem, stream->memory, address));
    }
    return values;
}

// The row must have been entered.
static void run_item(const Transposer *x, ImpExp *index, ImpExp *cell) {
    Nest *n = x->k->nest;
    nest_enter_item(n, index);
    Stage rest = nest_supply(n, &n->body, x->t->streams, columns_read(n->b, x->tile, cell));
    nest_run(n, &rest, (Values){0}, (ImpExps){0});
}

// On a GPU.

// One of a thread's items.
typedef struct {
    ImpExps indices;
    ImpExp *cell, *exists;
} Spot;

// How far into a sector a line of the tile starts, in the first array that is contiguous along it.
// Lines a sector's elements apart have the same phase, so a thread's items have only a few.
static ImpExp *phase_of_line(const Transposer *x, size_t fast, ImpExp *line, ImpExp *later) {
    const Nest *n = x->k->nest;
    ImpBuilder *b = n->b;
    if (fast == ALONG && !n->body.outputs.len) return imp_i32(b, 0);
    Access access = fast == ACROSS
                        ? x->t->streams.at[0]
                        : access_of_place(n->l, n->body.outputs.at[0].place, n->indices.len);
    ImpExp *period = imp_i32(b, (int32_t)(SECTOR_BYTES / prim_type_bytes(access.elem)));
    ImpExps start = moved_by(x, x->origin, !fast, imp_add(b, line, low_part(b, later, period)));
    return low_part(b, as_i32(b, access_address(b, &access, start)), period);
}

// Neighbouring threads are neighbours along side `fast`.
static Spot spot_at(const Transposer *x, size_t fast, ImpExp *slot) {
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    ImpExp *length = as_i32(b, x->lengths[fast]), *earlier = imp_mul(b, slot, k->threads);
    ImpExp *place[2], *later = imp_i32(b, 0);
    if (x->is_square) {
        // A block is whole lines, so its threads' items are evenly spaced along the slow side.
        place[!fast] = high_part(b, k->thread, length);
        later = high_part(b, earlier, length);
        // Turning a line by its phase leaves only the warp that has its two ends off the sectors.
        ImpExp *turned = imp_sub(b, k->thread, phase_of_line(x, fast, place[!fast], later));
        place[fast] = gen_let(b, "near", low_part(b, turned, length));
    } else {
        ImpExp *item = gen_let(b, "item", imp_add(b, earlier, k->thread));
        place[!fast] =
            gen_let(b, "far",
                    fast == x->minor ? skew_line_of(b, x->skew, item) : high_part(b, item, length));
        place[fast] = gen_let(b, "near", imp_sub(b, item, imp_mul(b, place[!fast], length)));
    }
    Spot spot = {.indices = x->origin};
    for (size_t side = 0; side < 2; side++)
        spot.indices = moved_by(x, spot.indices, side, place[side]);
    spot.indices = moved_by(x, spot.indices, !fast, later);
    place[!fast] = imp_add(b, place[!fast], later);
    spot.cell = imp_add(b, skew_line_start(b, x->skew, place[!x->minor]), place[x->minor]);
    spot.exists = imp_and(b, imp_lt(b, place[0], x->counts[0]), imp_lt(b, place[1], x->counts[1]));
    return spot;
}

static Spot open_spots(const Transposer *x, size_t fast, bool unroll, bool is_whole,
                       ImpExp **slot) {
    ImpBuilder *b = x->k->b;
    *slot = gen_open_for(b, "slot", NULL, as_i32(b, x->items), NULL, unroll);
    Spot spot = spot_at(x, fast, *slot);
    gen_open_if(b, is_whole ? imp_bool(b, true) : spot.exists);
    return spot;
}

static void close_spots(const Transposer *x) {
    gen_leave(x->k->b);
    gen_leave(x->k->b);
}

static void load_tile(const Transposer *x, bool is_whole) {
    ImpBuilder *b = x->k->b;
    ImpExps like = tuple_like_accesses(b, x->t->streams);
    Columns held = columns_new(b, "loaded", SPACE_PRIVATE, like, x->items);
    if (!is_whole)
        GEN_UNROLLED (b, slot, as_i32(b, x->items)) columns_write(b, held, slot, like);
    ImpExp *slot = NULL;
    Spot spot = open_spots(x, ACROSS, true, is_whole, &slot);
    columns_write(b, held, slot, read_streams(x, spot.indices));
    close_spots(x);
    spot = open_spots(x, ACROSS, true, is_whole, &slot);
    columns_write(b, x->tile, spot.cell, columns_read(b, held, slot));
    close_spots(x);
}

static void run_tile(const Transposer *x, bool is_whole) {
    Nest *n = x->k->nest;
    ImpExp *slot = NULL;
    Spot spot = open_spots(x, ALONG, is_whole, is_whole, &slot);
    nest_enter_row(n, spot.indices, imp_bool(n->b, true));
    run_item(x, LAST(spot.indices), spot.cell);
    close_spots(x);
}

static void launch_tiles(Transposer *x, const char *suffix) {
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    Unflattener to_tile = open_tiles(x, suffix);
    enter_tile(x, unflatten(b, &to_tile, as_i64(b, k->block)));
    x->tile = columns_new(b, "tile", SPACE_SHARED, tuple_like_accesses(b, x->t->streams), x->cells);
    bool has_whole = x->is_square && k->target.has_warps;
    ImpExp *is_whole = imp_bool(b, has_whole);
    for (size_t side = 0; side < 2; side++)
        is_whole = imp_and(b, is_whole, imp_le(b, as_i32(b, x->lengths[side]), x->counts[side]));
    is_whole = gen_let(b, "is_whole", is_whole);
    if (has_whole)
        GEN_IF (b, is_whole) load_tile(x, true);
    GEN_IF (b, imp_not(b, is_whole)) load_tile(x, false);
    gen_barrier(b, FENCE_LOCAL);
    if (k->nest->cost > MOST_UNROLLED_COST) is_whole = imp_bool(b, has_whole = false);
    if (has_whole)
        GEN_IF (b, is_whole) run_tile(x, true);
    GEN_IF (b, imp_not(b, is_whole)) run_tile(x, false);
    kernel_close(k);
}

// The side of the largest square that is whole lines of a block and at most `area`.
static ImpExp *square_within(Kernel *k, ImpExp *area) {
    ImpBuilder *b = k->b;
    ImpExp *side = imp_i64(b, 1);
    for (int64_t next = 2; next <= 4 * (int64_t)WARP_SIZE; next *= 2)
        side = imp_select(b, exceeds(b, area, next * next - 1), imp_i64(b, next), side);
    return gen_let(b, "side", imp_min(b, side, k->block_size));
}

// Returns whether the tile is a whole number of items for each thread.
static ImpExp *shape_square(Transposer *x, ImpExp *area) {
    ImpBuilder *b = x->k->b;
    ImpExp *side = square_within(x->k, area);
    x->is_square = true;
    x->lengths[ACROSS] = x->lengths[ALONG] = side;
    x->skew = (Skew){.length = side, .shift = imp_i32(b, 0)};
    x->cells = skew_cells(b, x->skew, side);
    x->items = gen_let(b, "items", imp_div_up(b, imp_mul(b, side, side), x->k->block_size));
    return imp_le(b, x->k->block_size, imp_mul(b, side, side));
}

static void shape_narrow(Transposer *x, size_t minor, ImpExp *items) {
    ImpBuilder *b = x->k->b;
    ImpExp *area = imp_mul(b, items, x->k->block_size);
    ImpExp *most = at_least(b, imp_quot(b, area, imp_i64(b, WARP_SIZE)), 1);
    ImpExp *length = gen_let(b, "narrow", at_least(b, imp_min(b, width_of(x, minor), most), 1));
    x->minor = minor;
    x->items = items;
    x->lengths[minor] = length;
    x->lengths[!minor] = gen_let(b, "long", power_of_two_below(b, imp_quot(b, area, length)));
    x->skew = skew_new(b, length, x->t->streams.at[0].elem);
    x->cells = gen_let(b, "cells", skew_cells(b, x->skew, x->lengths[!minor]));
}

static void launch_for_gpu(Transposer model) {
    Kernel *k = model.k;
    ImpBuilder *b = k->b;
    // An eighth of the room is for padding.
    ImpExp *fits = imp_i64(b, kernel_shared_budget(k) * 7 / 4 / (int64_t)model.t->shared_bytes);
    ImpExp *items = kernel_size(k, "items", SIZE_ITEMS, ITEMS, ITEMS);
    items =
        gen_let(b, "items", at_least(b, imp_min(b, items, imp_quot(b, fits, k->block_size)), 1));
    Transposer square = model;
    ImpExp *shorter = imp_min(b, width_of(&model, ACROSS), width_of(&model, ALONG));
    ImpExp *suits = shape_square(&square, imp_mul(b, items, k->block_size));
    GEN_IF (b, imp_and(b, suits, exceeds(b, shorter, NARROWEST_SQUARE - 1)))
        launch_tiles(&square, "_tiles");
    GEN_ELSE (b) {
        for (size_t minor = 0; minor < 2; minor++) {
            ImpExp *is_along = imp_le(b, width_of(&model, ALONG), width_of(&model, ACROSS));
            GEN_IF (b, minor == ALONG ? is_along : imp_not(b, is_along)) {
                shape_narrow(&model, minor, items);
                launch_tiles(&model, minor == ALONG ? "_wide_tiles" : "_tall_tiles");
            }
        }
    }
}

// On a CPU.

// Lines are an odd number of cache lines apart, so that a column does not crowd into a few sets.
static ImpExp *padded(ImpBuilder *b, ImpExp *length) {
    ImpExp *lanes = imp_i64(b, IMP_LANES);
    ImpExp *odd = imp_mul(b, imp_or(b, imp_div_up(b, length, lanes), imp_i64(b, 1)), lanes);
    return imp_select(b, exceeds(b, length, IMP_LANES), odd, length);
}

static void run_cached_tile(const Transposer *x, ImpExp *pitch) {
    Nest *n = x->k->nest;
    ImpBuilder *b = n->b;
    ImpExp *across = gen_let(b, "across", as_i64(b, x->counts[ACROSS]));
    ImpExp *along = gen_let(b, "along", as_i64(b, x->counts[ALONG]));
    GEN_FOR (b, line, along) {
        GEN_INDEPENDENT (b, place, NULL, across, NULL) {
            ImpExps indices = moved_by(x, moved_by(x, x->origin, ALONG, line), ACROSS, place);
            columns_write(b, x->tile, imp_add(b, imp_mul(b, line, pitch), place),
                          read_streams(x, indices));
        }
    }
    GEN_FOR (b, place, across) {
        nest_enter_row(n, moved_by(x, x->origin, ACROSS, place), imp_bool(b, true));
        GEN_INDEPENDENT (b, line, NULL, along, NULL)
            run_item(x, imp_add(b, LAST(x->origin), line),
                     imp_add(b, imp_mul(b, line, pitch), place));
    }
}

static void launch_for_cpu(Transposer x) {
    Kernel *k = x.k;
    ImpBuilder *b = k->b;
    int64_t most = CPU_TILE;
    while (most > 1 && most * (most + 2 * (int64_t)IMP_LANES) * (int64_t)x.t->shared_bytes >
                           2 * (int64_t)CPU_TILE_BYTES)
        most /= 2;
    ImpExp *side =
        kernel_size_within(k, "tile", SIZE_TILE, 1, CPU_TILE, (SizeRange){1, most, false});
    // A GPU compiles this kernel too, and has no room for such a tile.
    side = gen_let(b, "side", imp_select(b, k->alone, side, imp_i64(b, 1)));
    x.cells =
        gen_let(b, "cells", imp_mul(b, side, imp_add(b, side, imp_i64(b, 2 * (int64_t)IMP_LANES))));
    ImpExp *longest =
        imp_quot(b, imp_mul(b, side, side), at_least(b, imp_min(b, width_of(&x, ALONG), side), 1));
    x.lengths[ACROSS] =
        gen_let(b, "tile_across", at_least(b, imp_min(b, width_of(&x, ACROSS), longest), 1));
    ImpExp *pitch = gen_let(b, "pitch", padded(b, x.lengths[ACROSS]));
    x.lengths[ALONG] = imp_quot(b, x.cells, pitch);
    x.lengths[ALONG] = gen_let(b, "tile_along", power_of_two_below(b, x.lengths[ALONG]));
    Unflattener to_tile = open_tiles(&x, "_cached");
    KERNEL_BLOCKS(k, block) {
        enter_tile(&x, unflatten(b, &to_tile, block));
        x.tile =
            columns_new(b, "tile", SPACE_PRIVATE, tuple_like_accesses(b, x.t->streams), x.cells);
        run_cached_tile(&x, pitch);
    }
    kernel_close(k);
}

void kernel_transpose(Kernel *k, const Transposition *t) {
    const Nest *n = k->nest;
    Transposer x = {.k = k, .t = t, .levels = {t->across, n->inner}};
    program_remark(n->l->program, n->span, "tiling",
                   "reads across the grain of its writes, so it passes through square tiles");
    GEN_IF (k->b, imp_not(k->b, k->alone)) launch_for_gpu(x);
    if (!k->target.has_warps)
        GEN_ELSE (k->b) launch_for_cpu(x);
}
