// reduce.c: flat and segmented reductions. Each team totals a chunk. If rows are cut, the
// last block to finish a row folds its chunks' totals in order; where blocks cannot hand over to
// each other, a second kernel does. Nobody waits, and no result depends on timing.
#include "backend_gpu/lower/kernel/reduce.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/rows/short_rows.h"
#include "backend_gpu/lower/vector_fold.h"

enum {
    BYTES_PER_LANE = 64,
    ORDERED_BYTES_PER_LANE = 96,
    ITEMS_PER_LANE = 32,
    TILES_PER_COLUMN_CHUNK = 4,
    LIGHT_COST = 16,
    // Row lengths from which several lanes, several warps and several blocks may share a row.
    TEAM_LENGTH = 2,
    BLOCK_LENGTH = WARP_SIZE * ITEMS_PER_LANE + 1,
    SPLIT_LENGTH = 64,
    FEWEST_GROUPED_ITEMS = 1 << 19, // Fewer need every thread that they can get.
    SHORTEST_GROUPED_COLUMN = 64,   // The totals of a group are stored one by one.
};

Fold fold_new(Nest *n, const Operator *op, const Stage *stage, Values operands) {
    bool by_columns = n->fastest != n->inner;
    Fold fold = {.op = op, .stage = stage, .operands = operands};
    TileNeeds needs = {.bytes = BYTES_PER_LANE,
                       .cost = op->cost,
                       .no_outputs = !stage->outputs.len,
                       .scalar = by_columns || n->survey.emits_in_order,
                       .fixed_order = op->commutes && op->rounds,
                       .shared_per_thread = 2 * team_shared_bytes(n, op)};
    if (n->needs_scratch || (by_columns && !op->commutes)) needs.cost = COST_UNBOUNDED;
    fold.shape = tile_shape(n, needs);
    if (op->commutes || fold.shape.items == 1) return fold;
    ImpExps inputs = tuple_like_accesses(n->b, fold.shape.streams);
    fold.blocks_inputs = fold.shape.only_streams && needs.no_outputs && !needs.scalar &&
                         tuple_bytes(inputs) <= tuple_bytes(op->neutral);
    needs.blocked = fold.blocks_inputs ? inputs : op->neutral;
    needs.bytes = ORDERED_BYTES_PER_LANE;
    fold.shape = tile_shape(n, needs);
    return fold;
}

// Folds the items from `first` to `end`, `step` apart, reading each as it comes to it.
static void fold_directly(const Fold *fold, ImpExps total, ImpExp *first, ImpExp *end,
                          ImpExp *step) {
    Nest *n = fold->op->nest;
    ImpBuilder *b = n->b;
    first = gen_let(b, "from", first);
    ImpExp *span = imp_add(b, imp_sub(b, end, first), imp_sub(b, step, imp_i64(b, 1)));
    GEN_FOR (b, taken, gen_let(b, "steps", high_part(b, at_least(b, span, 0), step))) {
        nest_enter_item(n, imp_add(b, first, imp_mul(b, taken, step)));
        operator_append(fold->op, total,
                        nest_run(n, fold->stage, fold->operands, fold->op->neutral));
    }
}

// Gives each lane one run of the items from `first` to `end`.
static void share_out(const Team *team, ImpExp **first, ImpExp **end) {
    ImpBuilder *b = team->k->b;
    ImpExp *lanes = as_i64(b, team->lanes);
    ImpExp *span = imp_add(b, imp_sub(b, *end, *first), imp_sub(b, lanes, imp_i64(b, 1)));
    ImpExp *share = gen_let(b, "share", high_part(b, span, lanes));
    *first = gen_let(b, "from", imp_add(b, *first, imp_mul(b, as_i64(b, team->lane), share)));
    *end = gen_let(b, "to", imp_min(b, imp_add(b, *first, share), *end));
}

static void fold_in_runs(const Fold *fold, const Team *team, ImpExps total) {
    ImpExp *first = team->first, *end = team->end;
    share_out(team, &first, &end);
    fold_directly(fold, total, first, end, imp_i64(team->k->b, 1));
}

static ImpExps operands_in(const Fold *fold, Tile *tile, ImpExp *slot) {
    nest_enter_item(fold->op->nest, tile_index(tile, slot));
    return tile_run(tile, slot, fold->stage, fold->operands, fold->op->neutral);
}

static void fold_slots(const Fold *fold, Tile *tile, ImpExps total) {
    ImpBuilder *b = tile->k->b;
    TILE_SLOTS(tile, slot)
    GEN_IF (b, tile_holds(tile, slot))
        operator_append(fold->op, total, operands_in(fold, tile, slot));
}

static ImpExp *tile_length(const Team *team, const Tile *tile) {
    ImpBuilder *b = team->k->b;
    return gen_let(b, "tile_length", imp_mul(b, as_i64(b, team->lanes), tile->items));
}

static ImpExps operands_of_item(const void *data, ImpExp *index) {
    const Fold *fold = data;
    nest_enter_item(fold->op->nest, index);
    return nest_run(fold->op->nest, fold->stage, fold->operands, fold->op->neutral);
}

// For a block of one thread, as on a CPU.
static void fold_alone(const Fold *fold, const Team *team, ImpExps total) {
    vector_fold(fold->op, operands_of_item, fold, cost_of(fold->stage->stms), team->first,
                team->end, total);
}

static void fold_tiles(const Fold *fold, const Team *team, Tile tile, ImpExps total) {
    GEN_FOR_STEP (team->k->b, start, team->first, team->end, tile_length(team, &tile)) {
        tile_load(&tile, team->lanes, team->lane, start, team->end);
        tile_open_outputs(&tile);
        fold_slots(fold, &tile, total);
        tile_store(&tile);
    }
}

// The offset of a row in every array that a tile moves, if they are evidently alike.
static ImpExp *common_row_offset(const Fold *fold, ImpExps row) {
    Nest *n = fold->op->nest;
    Accesses all = {0};
    PUSH_ALL(n->l->arena, &all, fold->shape.streams);
    PUSH_ALL(n->l->arena, &all, fold->shape.stores);
    if (!all.len || fold->shape.vector == 1 || nest_has_one_row(n)) return NULL;
    ImpExp *offset = imp_i64(n->b, 0);
    for (size_t level = 0; level < n->inner; level++) {
        ImpExp *slope = all.at[0].address.slopes[level];
        EACH (i, all)
            if (!imp_same(all.at[i].address.slopes[level], slope)) return NULL;
        offset = imp_add(n->b, offset, imp_mul(n->b, row.at[level], slope));
    }
    return offset;
}

// Rows may start anywhere, so the items before the first whole sector and after the last go apart,
// and the rest in vectors. The order depends on the arrays' shape, but not on where they start.
static void fold_between_sectors(const Fold *fold, const Team *team, const Tile *tile,
                                 ImpExp *offset, ImpExps total) {
    ImpBuilder *b = team->k->b;
    ImpExp *sector = imp_i64(b, (int64_t)(SECTOR_BYTES / fold->shape.widest));
    ImpExp *head = low_part(b, imp_unary(b, OP_NEG, imp_add(b, offset, team->first)), sector);
    Team middle = *team;
    middle.first = gen_let(b, "middle", imp_min(b, imp_add(b, team->first, head), team->end));
    ImpExp *tail = low_part(b, imp_sub(b, team->end, middle.first), sector);
    middle.end = gen_let(b, "tail", imp_sub(b, team->end, tail));
    ImpExp *heads = gen_let(b, "heads", imp_sub(b, middle.first, team->first));
    ImpExp *ends = gen_let(b, "ends", as_i32(b, imp_add(b, heads, tail)));
    GEN_FOR_STEP (b, end, team->lane, ends, team->lanes) {
        ImpExp *place = as_i64(b, end);
        ImpExp *start =
            imp_select(b, imp_lt(b, place, heads), team->first, imp_sub(b, middle.end, heads));
        operator_append(fold->op, total, operands_of_item(fold, imp_add(b, start, place)));
    }
    ImpExp *starts = imp_i64(b, 0);
    EACH (i, fold->shape.streams)
        starts = imp_or(b, starts, fold->shape.streams.at[i].address.base);
    EACH (i, fold->shape.stores) starts = imp_or(b, starts, fold->shape.stores.at[i].address.base);
    Tile even = *tile;
    even.even_rows = imp_bool(b, true);
    even.aligned = is_zero(b, low_part(b, starts, imp_i64(b, (int64_t)fold->shape.vector)));
    if (fold->shape.needs.fixed_order) {
        fold_tiles(fold, &middle, tile_striped(&even, true), total);
        return;
    }
    GEN_IF (b, even.aligned) fold_tiles(fold, &middle, tile_striped(&even, true), total);
    GEN_ELSE (b) fold_tiles(fold, &middle, tile_striped(&even, false), total);
}

static void fold_in_any_order(const Fold *fold, const Team *team, Tile *tile, ImpExps total) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    if (fold->shape.items == 1) {
        ImpExp *first = imp_add(b, team->first, as_i64(b, team->lane));
        fold_directly(fold, total, first, team->end, as_i64(b, team->lanes));
    } else if (k->target.has_warps && common_row_offset(fold, k->nest->at)) {
        fold_between_sectors(fold, team, tile, common_row_offset(fold, k->nest->at), total);
    } else if (k->target.has_warps) {
        // A loop for both stripings would hold the addresses of both in registers.
        GEN_IF (b, tile->in_vectors) fold_tiles(fold, team, tile_striped(tile, true), total);
        GEN_ELSE (b) fold_tiles(fold, team, tile_striped(tile, false), total);
    } else {
        fold_tiles(fold, team, *tile, total);
    }
}

// A lane's total of its run of the loaded tile.
static ImpExps fold_run(const Fold *fold, const Team *team, Tile *tile, Columns exchange) {
    ImpBuilder *b = tile->k->b;
    ImpExps mine = tuple_vars(b, "mine", fold->op->neutral);
    if (fold->blocks_inputs) {
        tile_reorder(tile, team, tile->inputs, exchange, true);
        tile_go_blocked(tile);
        fold_slots(fold, tile, mine);
        return mine;
    }
    Columns operands = tile_columns(tile, "operands", fold->op->neutral);
    tile_open_outputs(tile);
    TILE_SLOTS(tile, slot) {
        GEN_IF (b, tile_holds(tile, slot))
            columns_write(b, operands, slot, operands_in(fold, tile, slot));
    }
    tile_store(tile);
    tile_reorder(tile, team, operands, exchange, true);
    TILE_SLOTS(tile, slot) operator_append(fold->op, mine, columns_read(b, operands, slot));
    return mine;
}

static void fold_in_order(const Fold *fold, Team *team, Tile *tile, ImpExps total) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    Columns exchange = tile_exchange(tile, fold->shape.needs.blocked);
    GEN_FOR_STEP (b, start, team->first, team_tiled_end(team), tile_length(team, tile)) {
        tile_load(tile, team->lanes, team->lane, start, team->end);
        ImpExps mine = fold_run(fold, team, tile, exchange);
        team_reduce(team, fold->op, mine);
        GEN_IF (b, is_zero(b, team->lane)) operator_append(fold->op, total, mine);
        // Where there are two barriers, each keeps the other's shared memory safe for the next
        // tile.
        ImpExp *shares = team_shares(team);
        ImpExp *only_exchanges = imp_and(b, imp_not(b, shares), exceeds(b, team->lanes, 1));
        kernel_barrier_if(k, exchange.len ? only_exchanges : shares);
    }
    if (!k->target.has_warps)
        GEN_IF (b, k->alone) fold_alone(fold, team, total);
}

ImpExps fold_chunk(const Fold *fold, Team *team, Tile *tile) {
    ImpExps total = tuple_vars(team->k->b, "total", fold->op->neutral);
    if (!fold->op->commutes && fold->shape.items > 1) {
        fold_in_order(fold, team, tile, total);
        return total;
    }
    ImpBuilder *b = team->k->b;
    bool vectors = !team->k->target.has_warps && !team->k->nest->needs_scratch;
    if (vectors) {
        GEN_IF (b, team->k->alone) fold_alone(fold, team, total);
        gen_open_else(b);
    }
    if (fold->single)
        fold_column_group(fold, team, tile->items, total);
    else if (fold->op->commutes)
        fold_in_any_order(fold, team, tile, total);
    else
        fold_in_runs(fold, team, total);
    if (vectors) gen_leave(b);
    team_reduce(team, fold->op, total);
    return total;
}

Columns partials_new(const Operator *op, const Team *team) {
    ImpBuilder *b = team->k->b;
    ImpExp *count = imp_select(b, exceeds(b, team->chunks, 1), imp_mul(b, team->rows, team->chunks),
                               imp_i64(b, 0));
    return columns_new(b, "partials", SPACE_GLOBAL, op->neutral, count);
}

static ImpExp *index_of_partial(const Team *team, ImpExp *chunk) {
    ImpBuilder *b = team->k->b;
    return team->by_columns ? imp_add(b, imp_mul(b, chunk, team->rows), team->row)
                            : imp_add(b, imp_mul(b, team->row, team->chunks), chunk);
}

ImpExp *partials_index(const Team *team) { return index_of_partial(team, team->chunk); }

ImpExps fold_partials(const Operator *op, const Team *team, Columns partials, ImpExp *count) {
    ImpBuilder *b = team->k->b;
    ImpExps total = tuple_vars(b, "total", op->neutral);
    ImpExp *first = imp_i64(b, 0), *end = imp_select(b, team->active, count, first);
    share_out(team, &first, &end);
    GEN_FOR_STEP (b, chunk, first, end, NULL)
        operator_append(op, total, columns_read(b, partials, index_of_partial(team, chunk)));
    return total;
}

// Whether this block is the last of its rows' to get here, and so sees all their partials. It
// leaves the counter at zero for the next launch.
static ImpExp *arrives_last(Team *team, ImpVar *tickets) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpVar *verdict = gen_block(b, "verdict", SPACE_SHARED, PRIM_BOOL, imp_i64(b, 1));
    if (team->by_columns) gen_barrier(b, FENCE_GLOBAL);
    GEN_IF (b, is_zero(b, k->thread)) {
        gen_fence(b, FENCE_GLOBAL);
        ImpExp *ticket = gen_atomic(b, ATOMIC_ADD, tickets, team->row_block, imp_i32(b, 1));
        ImpExp *last = gen_let(
            b, "last", imp_eq(b, imp_add(b, ticket, imp_i32(b, 1)), as_i32(b, team->chunks)));
        GEN_IF (b, last) {
            gen_fence(b, FENCE_GLOBAL);
            gen_atomic(b, ATOMIC_WRITE, tickets, team->row_block, imp_i32(b, 0));
        }
        gen_write(b, verdict, imp_i32(b, 0), last);
    }
    gen_barrier(b, FENCE_GLOBAL);
    return gen_read(b, "last", PRIM_BOOL, verdict, imp_i32(b, 0));
}

static void reduce_chunks(const Fold *fold, Team *team, Tile *tile, Columns partials) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpExp *cut = exceeds(b, team->chunks, 1);
    ImpVar *tickets = NULL;
    if (k->target.blocks_can_wait)
        tickets = kernel_tickets(k, imp_select(b, cut, team->row_blocks, imp_i64(b, 0)));
    team_open(team, "", true);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        team_enter(team, block);
        ImpExps total = fold_chunk(fold, team, tile);
        ImpExp *finishes = gen_var(b, "finishes", imp_not(b, cut));
        GEN_IF (b, cut) {
            GEN_IF (b, team->leads) columns_write(b, partials, partials_index(team), total);
            if (tickets) {
                gen_set(b, finishes, arrives_last(team, tickets));
                GEN_IF (b, finishes) {
                    tuple_set(b, total, fold_partials(fold->op, team, partials, team->chunks));
                    team_reduce(team, fold->op, total);
                }
            }
        }
        GEN_IF (b, imp_and(b, finishes, team->leads)) {
            if (fold->single)
                finish_column_group(fold, total);
            else
                nest_finish_row(k->nest, total);
        }
        if (k->few_blocks) kernel_barrier_if(k, imp_not(b, k->alone));
    }
    histogram_merge(k);
    kernel_close(k);
}

static void reduce_partials(const Operator *op, Team *team, Columns partials) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    team_open(team, "_finish", false);
    KERNEL_BLOCKS(k, block) {
        team_enter_row(team, block);
        ImpExps total = fold_partials(op, team, partials, team->chunks);
        team_reduce(team, op, total);
        GEN_IF (b, team->leads) nest_finish_row(k->nest, total);
        if (k->few_blocks) kernel_barrier_if(k, imp_not(b, k->alone));
    }
    kernel_close(k);
}

static ImpExp *lanes_along_row(Team *team, const Tile *tile) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpExp *share = kernel_size(k, "items_per_lane", SIZE_ITEMS, ITEMS_PER_LANE, ITEMS_PER_LANE);
    ImpExp *lanes = gen_let(
        b, "lanes",
        tile_lanes(tile, team->width, share, imp_quot(b, team_size_to_fill(team), tile->vectors)));
    // Heavy items keep a warp busy for long, so a few short rows may need more to fill the device.
    bool light = k->nest->cost <= LIGHT_COST;
    int64_t length = light ? BLOCK_LENGTH : WARP_SIZE + 1;
    ImpExp *beyond_warp = light ? at_least(b, lanes, 2 * (int64_t)WARP_SIZE) : lanes;
    return imp_select(b, kernel_reaches(k, "block_length", length, length, team->width),
                      beyond_warp, imp_min(b, lanes, imp_i64(b, WARP_SIZE)));
}

static ImpExp *lanes_wanted(Team *team, const Tile *tile) {
    Kernel *k = team->k;
    if (nest_has_one_row(k->nest)) return k->block_size;
    ImpBuilder *b = k->b;
    ImpExp *shared = kernel_reaches(k, "team_length", TEAM_LENGTH, TEAM_LENGTH, team->width);
    ImpExp *lanes = team->by_columns ? imp_min(b, team_size_to_fill(team),
                                               imp_div_up(b, team->width, tile->items))
                                     : lanes_along_row(team, tile);
    return imp_select(b, shared, lanes, imp_i64(b, 1));
}

static void reduce_by_teams(const Fold *fold) {
    const Operator *op = fold->op;
    Nest *n = op->nest;
    ImpBuilder *b = n->b;
    KernelDefaults defaults = {256, 8, tile_shared_bytes(&fold->shape)};
    const char *pattern = fold->single          ? "column_groups"
                          : nest_has_one_row(n) ? "reduce"
                                                : "segmented_reduce";
    Kernel *k = kernel_new(n, pattern, defaults);
    histogram_plan(k, kernel_shared_budget(k));
    Tile tile = tile_new(k, fold->shape);
    Team team = team_new(k);
    Tile read = tile; // As the lanes will read it.
    if (k->target.has_warps && op->commutes && common_row_offset(fold, n->widths))
        read.even_rows = imp_bool(b, true);
    team_set_size(&team, lanes_wanted(&team, &read));
    // By columns a block has a partial for each of many rows, which more items must pay for.
    ImpExp *least =
        imp_mul(b, tile.items, imp_i64(b, team.by_columns ? TILES_PER_COLUMN_CHUNK : 1));
    ImpExp *step = imp_mul(b, team.size, least);
    if (!nest_has_one_row(n)) {
        ImpExp *splits = kernel_reaches(k, "split_length", SPLIT_LENGTH, SPLIT_LENGTH, team.width);
        ImpExp *whole = imp_mul(b, at_least(b, imp_div_up(b, team.width, step), 1), step);
        step = imp_select(b, splits, step, whole);
    }
    team_cut_to_fill(&team, gen_let(b, "step", step));
    Columns partials = partials_new(op, &team);
    reduce_chunks(fold, &team, &tile, partials);
    if (k->target.blocks_can_wait) return;
    GEN_IF (b, exceeds(b, team.chunks, 1)) reduce_partials(op, &team, partials);
}

static size_t open_column_groups(const Fold *single) {
    Nest *n = single->op->nest;
    ImpBuilder *b = n->b;
    Fold grouped;
    if (!fold_of_column_groups(single, &grouped)) return 0;
    ImpExp *columns = n->widths.at[n->fastest];
    ImpExp *whole = is_zero(b, low_part(b, columns, imp_i64(b, (int64_t)grouped.columns)));
    if (imp_is_int(whole, 0) || nest_has_one_row(grouped.op->nest)) return 0;
    Family family = family_new(n->l, n->span, "grouped_columns");
    ImpExp *large = family_reaches(n->l, &family, "size", FEWEST_GROUPED_ITEMS,
                                   FEWEST_GROUPED_ITEMS, nest_size(n, n->indices.len));
    large = imp_and(b, large, exceeds(b, LAST(n->widths), SHORTEST_GROUPED_COLUMN - 1));
    GEN_IF (b, imp_and(b, whole, large)) reduce_by_teams(&grouped);
    gen_open_else(b);
    return 1;
}

static ImpExps reduce_short_row_item(void *data, ImpExps loaded, ImpExps total) {
    const Fold *fold = data;
    Nest *n = fold->op->nest;
    Values wanted = values_concat(n->l->arena, fold->operands, stage_output_values(n, &n->body));
    Stage rest = nest_supply(n, &n->body, n->streams, loaded);
    rest.outputs = (Outputs){0};
    ImpExps values = nest_run(n, &rest, wanted, fold->op->neutral);
    operator_append(fold->op, total, values);
    return tuple_from(values, total.len);
}

void kernel_reduce(Nest *n) {
    ImpBuilder *b = n->b;
    Operator op = operator_new(n, n->par->par.reductions);
    Values operands = values_slice(n->body.block->yields, n->par->par.row_count, op.neutral.len);

    Fold fold = fold_new(n, &op, &n->body, operands);
    // A few lanes read a row of several whole sectors as well as staging would, and do less.
    ImpExp *sector = imp_i64(b, (int64_t)(SECTOR_BYTES / fold.shape.widest));
    ImpExp *teams_suit =
        imp_and(b, imp_bool(b, op.commutes), is_zero(b, low_part(b, LAST(n->widths), sector)));
    teams_suit = imp_and(b, teams_suit, exceeds(b, LAST(n->widths), WARP_SIZE - 1));
    size_t special_versions = kernel_short_rows_open(&op, teams_suit, reduce_short_row_item, &fold);
    special_versions += kernel_short_batches_open(&fold);
    special_versions += open_column_groups(&fold);
    reduce_by_teams(&fold);
    while (special_versions--) gen_leave(b);
}
