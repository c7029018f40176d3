// map.c: nests that neither reduce nor scan, which includes scatters and histograms. A light
// body streams through tiles. A heavy one, and anything on a CPU, walks through its items one at a
// time, in a single copy of its code.
#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/kernel/tile.h"
#include "backend_gpu/lower/tiling/transpose.h"

enum {
    BYTES_PER_LANE = 32,
    NARROWEST_TILED_ROW = 32,
    NARROWEST_WALKED_ROW = IMP_LANES,
    WALKED_ITEMS = 8
};

// Walking.

static void run_item(void *nest, ImpExp *index) {
    Nest *n = nest;
    nest_enter_item(n, index);
    nest_run(n, &n->body, (Values){0}, (ImpExps){0});
}

static void run_flat_item(Kernel *k, const Unflattener *to_indices, ImpExp *item) {
    ImpExps indices = unflatten(k->b, to_indices, item);
    nest_enter_row(k->nest, indices, imp_bool(k->b, true));
    run_item(k->nest, LAST(indices));
}

// Items that share a slice of scratch memory depend on each other.
static void run_items(Kernel *k, ImpExp *first, ImpExp *end) {
    if (k->nest->needs_scratch)
        GEN_FOR_STEP (k->b, item, first, end, k->block_size) run_item(k->nest, item);
    else
        histogram_run_items(k, first, end, run_item, k->nest);
}

// Takes every `block_size`th item from `first` to `end` of the flattened nest. Each row that it
// meets gets a plain inner loop, which a CPU can vectorise.
static void walk_items(Kernel *k, const Unflattener *to_indices, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    if (nest_has_one_row(n)) {
        GEN_IF (b, imp_lt(b, first, end)) {
            nest_enter_row(n, unflatten(b, to_indices, first), imp_bool(b, true));
            run_items(k, first, end);
        }
        return;
    }
    ImpExp *next = gen_var(b, "next", first);
    GEN_WHILE (b, imp_lt(b, next, end)) {
        ImpExps indices = unflatten(b, to_indices, next);
        ImpExp *column = LAST(indices);
        ImpExp *left = imp_min(b, imp_sub(b, LAST(n->widths), column), imp_sub(b, end, next));
        left = gen_let(b, "left", left);
        nest_enter_row(n, indices, imp_bool(b, true));
        run_items(k, column, gen_let(b, "row_end", imp_add(b, column, left)));
        ImpExp *steps = imp_div_up(b, left, k->block_size);
        gen_set(b, next, imp_add(b, next, imp_mul(b, steps, k->block_size)));
    }
}

// Rows that are too short for a vector share one, at the price of a division for each item.
static void walk_across_rows(Kernel *k, const Unflattener *to_indices, ImpExp *first, ImpExp *end) {
    GEN_INDEPENDENT (k->b, item, first, end, k->block_size) run_flat_item(k, to_indices, item);
}

static void walk_in(Kernel *k, bool light, bool across_rows) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    ImpExp *total = gen_let(b, "total", nest_size(n, n->indices.len));
    Unflattener to_indices = unflattener_new(n->l, n->widths);
    ImpExp *run = imp_i64(b, 1);
    if (!k->target.has_warps && !imp_is_int(total, 1)) {
        ImpExp *share = imp_div_up(b, total, imp_mul(b, k->grid_size, k->block_size));
        share = gen_let(b, "share", at_least(b, share, 1));
        ImpExp *most = imp_i64(b, light ? WALKED_ITEMS : 1);
        // Long runs start at whole vectors. Short ones may be so costly that each core needs one.
        ImpExp *lanes = imp_i64(b, IMP_LANES);
        ImpExp *whole = imp_mul(b, imp_div_up(b, share, lanes), lanes);
        share = imp_select(b, exceeds(b, share, IMP_LANES / 2), whole, share);
        run = imp_select(b, k->alone, share, imp_min(b, share, most));
    }
    ImpExp *span = gen_let(b, "span", imp_mul(b, run, k->block_size));
    kernel_open(k, across_rows ? "_across" : "", imp_div_up(b, total, span), total);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        ImpExp *start = gen_let(b, "start", imp_mul(b, block, span));
        ImpExp *first = gen_let(b, "first", imp_add(b, start, as_i64(b, k->thread)));
        if (imp_is_int(run, 1)) {
            GEN_IF (b, imp_lt(b, first, total)) run_flat_item(k, &to_indices, first);
        } else {
            ImpExp *end = gen_let(b, "end", imp_min(b, imp_add(b, start, span), total));
            (across_rows ? walk_across_rows : walk_items)(k, &to_indices, first, end);
        }
    }
    histogram_close(k);
}

static void walk(Kernel *k, bool light) {
    const Nest *n = k->nest;
    size_t row_cost = cost_of(n->prologue) + cost_of(n->hoisted);
    int64_t width = 0;
    bool is_wide = imp_as_int(LAST(n->widths), &width) && width >= NARROWEST_WALKED_ROW;
    if (k->target.has_warps || n->needs_scratch || n->tiny || nest_has_one_row(n) || is_wide ||
        row_cost >= COST_UNBOUNDED) {
        walk_in(k, light, false);
        return;
    }
    GEN_IF (k->b, kernel_reaches(k, "lane_rows", 1, NARROWEST_WALKED_ROW, LAST(n->widths)))
        walk_in(k, light, false);
    GEN_ELSE (k->b) walk_in(k, light, true);
}

// Streaming.

// The items in a tile of `lanes`: fewer than it can hold if that is needed to fill the device.
static ImpExp *tile_length(const Tile *tile, ImpExp *lanes) {
    Kernel *k = tile->k;
    ImpBuilder *b = k->b;
    ImpExp *vector = imp_i64(b, (int64_t)tile->shape.vector);
    ImpExp *at_once = imp_mul(b, imp_mul(b, k->grid_size, k->block_size), vector);
    ImpExp *vectors = imp_div_up(b, nest_size(k->nest, k->nest->indices.len), at_once);
    return imp_mul(b, imp_mul(b, at_least(b, imp_min(b, vectors, tile->vectors), 1), vector),
                   lanes);
}

// `to_indices` is NULL unless the tile is flat.
static void run_tile(Tile *tile, const Unflattener *to_indices) {
    ImpBuilder *b = tile->k->b;
    Nest *n = tile->k->nest;
    tile_open_outputs(tile);
    TILE_SLOTS(tile, slot) {
        GEN_IF (b, tile_holds(tile, slot)) {
            ImpExp *index = tile_index(tile, slot);
            if (to_indices) {
                ImpExps indices = unflatten(b, to_indices, gen_let(b, "item", index));
                nest_enter_row(n, indices, imp_bool(b, true));
                index = LAST(indices);
            }
            nest_enter_item(n, index);
            tile_run(tile, slot, &n->body, (Values){0}, (ImpExps){0});
        }
    }
    tile_store(tile);
}

static void stream_flat(Kernel *k, TileShape shape) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    Tile tile = tile_new(k, shape);
    ImpExp *total = gen_let(b, "total", nest_size(n, n->indices.len));
    ImpExp *length = gen_let(b, "tile_length", tile_length(&tile, k->block_size));
    Unflattener to_indices = unflattener_new(n->l, n->widths);
    kernel_open(k, "_flat", imp_div_up(b, total, length), NULL);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        ImpExp *first = gen_let(b, "first", imp_mul(b, block, length));
        ImpExp *end = imp_min(b, imp_add(b, first, length), total);
        tile_load(&tile, k->threads, k->thread, first, end);
        run_tile(&tile, &to_indices);
    }
    histogram_merge(k);
    kernel_close(k);
}

static void stream_rows(Kernel *k, TileShape shape) {
    ImpBuilder *b = k->b;
    Tile tile = tile_new(k, shape);
    Team team = team_new(k);
    ImpExp *share = gen_let(b, "share", tile_length(&tile, imp_i64(b, 1)));
    team_set_size(&team, tile_lanes(&tile, team.width, share, imp_i64(b, 1)));
    team_cut(&team, imp_mul(b, share, team.size));
    team_open(&team, k->target.has_warps ? "" : "_tiles", true);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        team_enter(&team, block);
        tile_load(&tile, team.lanes, team.lane, team.first, team.end);
        run_tile(&tile, NULL);
    }
    histogram_merge(k);
    kernel_close(k);
}

static TileShape streaming_shape(Nest *n, bool flat) {
    size_t row_cost = flat ? cost_of(n->prologue) + cost_of(n->hoisted) : 0;
    return tile_shape(n, (TileNeeds){.bytes = BYTES_PER_LANE,
                                     .cost = row_cost,
                                     .flat = flat,
                                     .scalar = n->survey.emits_in_order});
}

static void stream(Kernel *k, TileShape rows) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    TileShape flat = streaming_shape(n, true);
    bool all_flat = !nest_has_one_row(n) && flat.streams.len == n->survey.reads.len &&
                    flat.stores.len == n->body.outputs.len && flat.items > 1;
    ImpExp *wide = all_flat || nest_has_one_row(n)
                       ? imp_bool(b, true)
                       : kernel_reaches(k, "wide_rows", NARROWEST_TILED_ROW, NARROWEST_TILED_ROW,
                                        LAST(n->widths));
    ImpExp *tiled = imp_and(b, wide, imp_not(b, k->alone));
    GEN_IF (b, tiled) {
        if (all_flat)
            stream_flat(k, flat);
        else
            stream_rows(k, rows);
    }
    if (imp_is_int(tiled, 1)) return;
    GEN_ELSE (b) {
        if (k->target.has_warps)
            stream_flat(k, flat);
        else
            walk(k, true);
    }
}

static KernelDefaults defaults_for(const Nest *n, bool light) {
    if (n->tiny) return (KernelDefaults){.block_size = WARP_SIZE, .blocks_per_unit = 1};
    // Large blocks keep a multiprocessor busy when its shared memory holds just one histogram.
    if (light && histogram_is_possible(n))
        return (KernelDefaults){.block_size = 1024, .blocks_per_unit = 2};
    return (KernelDefaults){.block_size = 256, .blocks_per_unit = 4};
}

void kernel_map(Nest *n) {
    TileShape rows = streaming_shape(n, false);
    bool light = rows.items > 1 && !n->needs_scratch && !n->tiny;
    Transposition transposition = {0};
    if (!n->tiny && !n->needs_scratch && !histogram_is_possible(n))
        transposition = transposition_find(n);
    const char *pattern = histogram_is_possible(n)    ? "histogram"
                          : transposition.streams.len ? "transpose"
                          : n->accumulators.len       ? "scatter"
                                                      : n->kind;
    KernelDefaults defaults = defaults_for(n, light);
    defaults.shared_per_thread = transposition.shared_bytes;
    Kernel *k = kernel_new(n, pattern, defaults);
    histogram_plan(k, 0);
    histogram_open_passes(k);
    if (transposition.streams.len) {
        GEN_IF (n->b, transposition_pays(k, &transposition)) kernel_transpose(k, &transposition);
        GEN_ELSE (n->b) walk(k, light);
    } else if (light) {
        stream(k, rows);
    } else {
        walk(k, false);
    }
    histogram_close_passes(k);
}
