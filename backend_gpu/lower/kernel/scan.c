// scan.c: flat and segmented scans, with the code before and after them. A team computes a
// tile's operands striped, scans them blocked, and runs the rest striped again, so that every
// access coalesces. Where blocks can wait, each takes one tile and looks back for its carry: one
// pass. Elsewhere, and by columns, a first kernel totals each chunk, and a second carries along the
// chunk's tiles.
#include "backend_gpu/lower/kernel/lookback.h"
#include "backend_gpu/lower/kernel/reduce.h"
#include "backend_gpu/lower/kernel/scanner.h"
#include "backend_gpu/lower/rows/abreast.h"
#include "backend_gpu/lower/rows/short_rows.h"

enum {
    BYTES_PER_LANE = 128,
    COUNT_BITS = 16,
    // Columns cannot look back, so cutting them costs a pass. They take more lanes first.
    COLUMN_BYTES_PER_LANE = 48,
    COLUMN_BLOCKS_PER_UNIT = 2,
    COLUMN_OVERFILL = 4,
};

static ImpExps scan_short_row_item(void *data, ImpExps loaded, ImpExps carry) {
    Scanner *s = data;
    Stage before = nest_supply(s->n, &s->before, s->n->streams, loaded);
    Stage after = nest_supply(s->n, &s->after, s->n->streams, loaded);
    after.outputs = (Outputs){0};
    return scanner_run_item(s, &before, &after, stage_output_values(s->n, &s->after), carry);
}

// One tile.

typedef struct {
    Columns values, exchange; // Operands, and later prefixes.
    Values live;              // Those that are not streams, which the tile holds anyway.
    Columns kept;
} Held;

// From the scan's operator to the local one, and back.
static ImpExps narrowed(const Scanner *s, ImpExps operands) {
    ImpBuilder *b = s->n->b;
    if (!s->counts) return operands;
    ImpExps words = {0};
    EACH (i, s->op.neutral) {
        ImpExp *count = imp_convert(b, PRIM_U32, operands.at[i]);
        if (i % 2)
            LAST(words) =
                imp_or(b, LAST(words), imp_binary(b, OP_SHL, count, imp_i32(b, COUNT_BITS)));
        else
            PUSH(b->arena, &words, count);
    }
    return words;
}

static ImpExps widened(const Scanner *s, ImpExps words) {
    ImpBuilder *b = s->n->b;
    if (!s->counts) return words;
    ImpExps counts = exps_new(b->arena, s->op.neutral.len);
    EACH (i, s->op.neutral) {
        ImpExp *count = imp_binary(b, OP_LSHR, words.at[i / 2], imp_i32(b, i % 2 ? COUNT_BITS : 0));
        counts.at[i] = imp_convert(b, s->op.neutral.at[i]->type, imp_convert(b, PRIM_U16, count));
    }
    return counts;
}

static Held compute_operands(Scanner *s) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    Tile *tile = &s->tile;
    Held held = {tile_columns(tile, "scanned", s->held), tile_exchange(tile, s->held), {0}, {0}};
    EACH (i, s->live)
        if (!nest_stream(n, s->live.at[i]->def)) PUSH(b->arena, &held.live, s->live.at[i]);
    held.kept = tile_columns(tile, "kept", tuple_like(b, held.live));
    TILE_SLOTS(tile, slot) {

        GEN_IF (b, tile_holds(tile, slot)) {
            nest_enter_item(n, tile_index(tile, slot));
            ImpExps values =
                tile_run(tile, slot, &s->before, scanner_operands_and(s, held.live), s->op.neutral);
            columns_write(b, held.values, slot, narrowed(s, values));
            columns_write(b, held.kept, slot, tuple_from(values, s->op.neutral.len));
        }
    }
    return held;
}

// Turns each lane's run of operands into prefixes, and hands them back to the lanes they came from.
static void compute_prefixes(Scanner *s, const Held *held, ImpExps before) {
    ImpBuilder *b = s->n->b;
    ImpExps running = tuple_vars(b, "running", before);
    TILE_SLOTS(&s->tile, slot) {
        ImpExps operands = columns_read(b, held->values, slot);
        if (s->exclusive) columns_write(b, held->values, slot, running);
        operator_append(&s->local, running, operands);
        if (!s->exclusive) columns_write(b, held->values, slot, running);
    }
    Columns values = {0}, exchange = {0};
    EACH (i, held->exchange) {
        if (!s->counts && !s->needed[i]) continue;
        PUSH(b->arena, &values, held->values.at[i]);
        PUSH(b->arena, &exchange, held->exchange.at[i]);
    }
    tile_reorder(&s->tile, &s->team, values, exchange, false);
}

static void finish_item(Scanner *s, const Held *held, ImpExp *slot, ImpExps carry) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    nest_enter_item(n, tile_index(&s->tile, slot));
    lower_bind_scalars(s->n->l, held->live, columns_read(b, held->kept, slot));
    Stage rest = scanner_unfiltered(s);
    tile_supply(&s->tile, slot, &rest);
    ImpExps local = columns_read(b, held->values, slot);
    ImpExps prefix = s->counts ? operator_apply(&s->op, carry, widened(s, local)) : local;
    ImpExps inclusive = s->exclusive ? (ImpExps){0} : prefix, operands = {0};
    if (s->has_operands) {
        operands = lower_scalars(n->l, s->scan->scan.operands);
        inclusive = operator_apply(&s->op, prefix, operands);
    }
    scanner_bind_prefixes(s, inclusive, s->exclusive ? prefix : (ImpExps){0});
    ImpExps survivor = tile_run(&s->tile, slot, &rest, s->filter.values, (ImpExps){0});
    if (s->filter.stm && operands.len)
        GEN_IF (b, imp_not(b, is_zero(b, operands.at[0])))
            filter_keep(&s->filter, s->team.k, local.at[0], survivor);
}

// Scans the tile at `start` and returns the row's total up to its end. The total before it is
// `carry`, unless it looks back.
static ImpExps scan_tile(Scanner *s, ImpExp *start, ImpExps carry, const LookBack *back) {
    ImpBuilder *b = s->n->b;
    Team *team = &s->team;
    Tile *tile = &s->tile;
    tile_load(tile, team->lanes, team->lane, start, team->end);
    Held held = compute_operands(s);
    tile_reorder(tile, team, held.values, held.exchange, true);
    ImpExps mine = tuple_vars(b, "mine", s->local.neutral);
    TILE_SLOTS(tile, slot) operator_append(&s->local, mine, columns_read(b, held.values, slot));
    TeamPrefix lanes = team_scan(team, &s->local, mine);
    ImpExps total = widened(s, lanes.total);
    if (back) carry = lookback_carry(back, total);
    compute_prefixes(s, &held,
                     s->counts ? lanes.before : operator_apply(&s->op, carry, lanes.before));
    if (s->filter.stm) filter_open(&s->filter, tile, carry.at[0]);
    tile_open_outputs(tile);
    TILE_SLOTS(tile, slot) GEN_IF (b, tile_holds(tile, slot)) finish_item(s, &held, slot, carry);
    tile_store(tile);
    if (s->filter.stm) filter_flush(&s->filter, team->k, carry.at[0], total.at[0]);
    // The barriers of the next tile's exchange would otherwise keep the team's shared memory safe.
    if (!back && !held.exchange.len) gen_barrier(b, FENCE_LOCAL);
    return operator_apply(&s->op, carry, total);
}

// Kernels.

static ImpExp *is_last_chunk(const Team *team) {
    ImpBuilder *b = team->k->b;
    return imp_eq(b, imp_add(b, team->chunk, imp_i64(b, 1)), team->chunks);
}

static void finish_row(Scanner *s, ImpExps total) {
    ImpBuilder *b = s->n->b;
    GEN_IF (b, imp_and(b, s->team.leads, is_last_chunk(&s->team))) nest_finish_row(s->n, total);
}

static void scan_in_one_pass(Scanner *s) {
    Team *team = &s->team;
    team_cut(team, imp_mul(s->n->b, team->size, s->tile.items));
    LookBack back = lookback_new(team, &s->op);
    team_open(team, "", true);
    team_enter(team, lookback_take_tile(&back));
    finish_row(s, scan_tile(s, team->first, (ImpExps){0}, &back));
    kernel_close(team->k);
}

static void total_chunks(Scanner *s, const Fold *fold, Columns partials) {
    Team *team = &s->team;
    Kernel *k = team->k;
    Tile tile = tile_new(k, fold->shape);
    s->n->rehearsing = true;
    team_open(team, "_totals", true);
    KERNEL_BLOCKS(k, block) {
        team_enter(team, block);
        // No chunk needs the total of the last.
        team->end = imp_select(k->b, is_last_chunk(team), team->first, team->end);
        ImpExps total = fold_chunk(fold, team, &tile);
        GEN_IF (k->b, team->leads) columns_write(k->b, partials, partials_index(team), total);
        if (k->few_blocks) kernel_barrier_if(k, imp_not(k->b, k->alone));
    }
    kernel_close(k);
    s->n->rehearsing = false;
}

// Without barriers, so that a CPU's compiler has little to do.
static void scan_chunks_alone(Scanner *s, Columns partials) {
    Team *team = &s->team;
    team_open(team, "_alone", true);
    KERNEL_BLOCKS(team->k, block) {
        team_enter(team, block);
        ImpExps carry = fold_partials(&s->op, team, partials, team->chunk);
        scan_alone(s, carry);
        finish_row(s, carry);
    }
    kernel_close(team->k);
}

static void scan_chunks_by_tiles(Scanner *s, Columns partials, ImpExp *length) {
    Team *team = &s->team;
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    team_open(team, "", true);
    KERNEL_BLOCKS(k, block) {
        team_enter(team, block);
        ImpExps earlier = fold_partials(&s->op, team, partials, team->chunk);
        ImpExps carry = tuple_vars(b, "carry", team_scan(team, &s->op, earlier).total);
        GEN_FOR_STEP (b, start, team->first, team->chunk_end, length)
            tuple_set(b, carry, scan_tile(s, start, carry, NULL));
        finish_row(s, carry);
        if (k->few_blocks) gen_barrier(b, FENCE_LOCAL);
    }
    kernel_close(k);
}

static void scan_in_two_passes(Scanner *s, const Fold *fold) {
    Team *team = &s->team;
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpExp *length = gen_let(b, "tile_length", imp_mul(b, team->size, s->tile.items));
    // Chunks start at whole vectors of both passes.
    size_t ratio = fold->shape.vector / s->tile.shape.vector;
    team_cut_to_fill(team, imp_mul(b, length, imp_i64(b, ratio ? (int64_t)ratio : 1)));
    Columns partials = partials_new(&s->op, team);
    GEN_IF (b, exceeds(b, team->chunks, 1)) total_chunks(s, fold, partials);
    if (k->target.has_warps) {
        scan_chunks_by_tiles(s, partials, length);
        return;
    }
    GEN_IF (b, k->alone) scan_chunks_alone(s, partials);
    GEN_ELSE (b) scan_chunks_by_tiles(s, partials, length);
}

static TileShape shape_tiles(Scanner *s) {
    Nest *n = s->n;
    bool only_filters = s->filter.stm && n->accumulators.len == 1;
    size_t survivor = tuple_bytes(s->filter.like);
    bool by_columns = n->fastest != n->inner;
    TileNeeds needs = {.bytes = by_columns ? COLUMN_BYTES_PER_LANE : BYTES_PER_LANE,
                       .cost = n->needs_scratch ? COST_UNBOUNDED : 2 * s->op.cost,
                       .scalar = by_columns || (n->survey.emits_in_order && !only_filters),
                       .shared_per_item = survivor + (survivor + WARP_SIZE - 1) / WARP_SIZE,
                       .shared_per_thread = 2 * (team_shared_bytes(n, &s->op) + survivor)};
    s->held = s->op.neutral;
    s->local = s->op;
    if (s->counts) {
        s->local = operator_of_sums(n, PRIM_U32, (s->held.len + 1) / 2);
        // Without vectors, two lanes would meet in a bank if a lone count were narrower.
        bool narrow = s->held.len == 1 && tile_shape(n, needs).vector > 1;
        s->held = narrow ? operator_of_sums(n, PRIM_U16, 1).neutral : s->local.neutral;
    }
    needs.blocked = s->held;
    return tile_shape(n, needs);
}

static ImpExp *lanes_wanted(const Scanner *s) {
    ImpBuilder *b = s->n->b;
    const Team *team = &s->team;
    if (!team->by_columns) return tile_lanes(&s->tile, team->width, s->tile.items, imp_i64(b, 1));
    return imp_min(b, imp_mul(b, team_size_to_fill(team), imp_i64(b, COLUMN_OVERFILL)),
                   imp_div_up(b, team->width, s->tile.items));
}

static void scan_by_teams(Scanner *s) {
    Nest *n = s->n;
    TileShape shape = shape_tiles(s);
    Fold fold = fold_new(n, &s->op, &s->before, s->scan->scan.operands);
    bool by_columns = n->fastest != n->inner;
    bool one_pass = n->l->target.blocks_can_wait && !n->needs_scratch && !by_columns;
    KernelDefaults defaults = {tuple_bytes(s->held) > sizeof(int32_t) && !by_columns ? 128 : 256,
                               by_columns ? COLUMN_BLOCKS_PER_UNIT : 8, tile_shared_bytes(&shape)};
    if (!one_pass && tile_shared_bytes(&fold.shape) > defaults.shared_per_thread)
        defaults.shared_per_thread = tile_shared_bytes(&fold.shape);
    const char *pattern = s->filter.stm         ? "filter"
                          : nest_has_one_row(n) ? "scan"
                                                : "segmented_scan";
    Kernel *k = kernel_new(n, pattern, defaults);
    s->tile = tile_new(k, shape);
    s->team = team_new(k);
    team_set_size(&s->team, lanes_wanted(s));
    if (one_pass)
        scan_in_one_pass(s);
    else
        scan_in_two_passes(s, &fold);
}

void kernel_scan(Nest *n) {
    Scanner s = {.n = n, .scan = par_scan(n->par)};
    s.op = operator_new(n, s.scan->scan.combiners);
    s.counts = scan_counts(s.scan);
    scanner_part_body(&s);
    size_t special_versions =
        kernel_short_rows_open(&s.op, imp_bool(n->b, false), scan_short_row_item, &s);
    special_versions += kernel_abreast_scan_open(&s);
    scan_by_teams(&s);
    while (special_versions--) gen_leave(n->b);
}
