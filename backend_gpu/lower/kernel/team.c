// team.c: the geometry of teams, and how their lanes combine values: by shuffles and one
// shared slot per warp where there are warps, and otherwise by a tree in shared memory.
#include "backend_gpu/lower/kernel/team.h"

// A thread that is alone in its block should have this much to do before a row is split.
enum { LEAST_CPU_CHUNK_COST = 1 << 15, TYPICAL_LOOP_COST = 1 << 10 };
enum { LANES_IN_GROUP = 16 };

Team team_new(Kernel *k) {
    Nest *n = k->nest;
    Team t = {.k = k, .by_columns = n->fastest != n->inner, .width = n->widths.at[n->inner]};
    t.across = t.by_columns ? n->fastest : n->inner - 1;
    t.rows = gen_let(k->b, "rows", nest_size(n, n->inner));
    ImpExps extents = {0};
    for (size_t level = 0; level < n->inner; level++)
        if (level != t.across) PUSH(k->arena, &extents, n->widths.at[level]);
    if (n->inner) PUSH(k->arena, &extents, n->widths.at[t.across]);
    t.to_row = unflattener_new(n->l, extents);
    return t;
}

ImpExp *team_size_to_fill(const Team *t) {
    ImpBuilder *b = t->k->b;
    return imp_quot(b, imp_mul(b, t->k->grid_size, t->k->block_size), at_least(b, t->rows, 1));
}

void team_set_size(Team *t, ImpExp *wanted) {
    ImpBuilder *b = t->k->b;
    ImpExp *most = t->k->block_size;
    if (nest_has_one_row(t->k->nest)) {
        t->size = most;
        t->row_blocks = imp_i64(b, 1);
        return;
    }
    if (t->by_columns) {
        // A narrow matrix is taken whole, so that a warp reads on from one line into the next.
        ImpExp *narrow = imp_le(b, imp_add(b, t->rows, t->rows), most);
        ImpExp *abreast = power_of_two_above(
            b, imp_select(b, narrow, t->rows, imp_min(b, t->rows, imp_i64(b, WARP_SIZE))));
        most = at_least(b, imp_quot(b, most, abreast), 1);
    }
    t->size = gen_let(b, "lanes", power_of_two_above(b, imp_min(b, wanted, most)));
    ImpExp *teams = imp_quot(b, t->k->block_size, t->size);
    t->row_blocks = gen_let(b, "row_blocks", imp_div_up(b, t->rows, teams));
}

void team_cut(Team *t, ImpExp *length) {
    ImpBuilder *b = t->k->b;
    t->chunk_length = gen_let(b, "chunk_length", length);
    t->chunks = gen_let(b, "chunks", at_least(b, imp_div_up(b, t->width, t->chunk_length), 1));
    t->to_chunk = unflattener_new(t->k->nest->l, EXPS(t->row_blocks, t->chunks));
}

void team_cut_to_fill(Team *t, ImpExp *step) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    size_t cost = k->nest->cost < TYPICAL_LOOP_COST ? k->nest->cost + 1 : TYPICAL_LOOP_COST;
    ImpExp *least =
        imp_select(b, k->alone, imp_i64(b, (int64_t)(LEAST_CPU_CHUNK_COST / cost)), imp_i64(b, 1));
    ImpExp *chunks = at_least(b, imp_quot(b, k->grid_size, at_least(b, t->row_blocks, 1)), 1);
    if (!t->by_columns)
        chunks = imp_select(b, imp_eq(b, t->size, k->block_size), chunks, imp_i64(b, 1));
    ImpExp *length = gen_let(b, "share", imp_div_up(b, t->width, chunks));
    length = imp_max(b, length, at_least(b, imp_min(b, least, t->width), 1));
    team_cut(t, imp_mul(b, imp_div_up(b, length, step), step));
}

void team_open(Team *t, const char *suffix, bool block_per_chunk) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *blocks = block_per_chunk ? imp_mul(b, t->row_blocks, t->chunks) : t->row_blocks;
    // Scratch memory is sized by this, and a few rows may each want a great deal of it.
    ImpExp *busy = imp_select(b, exceeds(b, t->chunks, 1), imp_mul(b, blocks, k->block_size),
                              imp_mul(b, t->rows, t->size));
    kernel_open(k, suffix, blocks, busy);
    t->spacing = imp_i32(b, 1);
    if (nest_has_one_row(k->nest)) {
        t->lanes = k->threads;
        t->lane = k->thread;
        t->number = imp_i32(b, 0);
        return;
    }
    // The choice lets the device's compiler drop all combining when it is known to be needless.
    t->lanes = gen_let(b, "lanes", imp_select(b, k->alone, imp_i32(b, 1), as_i32(b, t->size)));
    if (!t->by_columns) {
        t->lane = gen_let(b, "lane", low_part(b, k->thread, t->lanes));
        t->number = gen_let(b, "team", high_part(b, k->thread, t->lanes));
        return;
    }
    // With fewer rows than teams, the spare threads come last, and are the last lane of no row.
    ImpExp *teams = as_i64(b, high_part(b, k->threads, t->lanes));
    t->spacing = gen_let(b, "teams", as_i32(b, at_least(b, imp_min(b, teams, t->rows), 1)));
    ImpExp *line = gen_let(b, "line",
                           as_i32(b, imp_quot(b, imp_convert(b, PRIM_U32, k->thread),
                                              imp_convert(b, PRIM_U32, t->spacing))));
    t->lane = gen_let(b, "lane", imp_min(b, line, imp_sub(b, t->lanes, imp_i32(b, 1))));
    t->number = gen_let(b, "team", imp_sub(b, k->thread, imp_mul(b, t->lane, t->spacing)));
    ImpExp *in_block = imp_add(b, imp_mul(b, t->number, t->lanes), t->lane);
    ImpExp *moved = as_i64(b, imp_sub(b, in_block, k->thread));
    k->context.slot = gen_let(b, "slot", imp_add(b, k->context.slot, moved));
}

void team_enter_row(Team *t, ImpExp *row_block) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    t->row_block = row_block;
    t->row = imp_i64(b, 0);
    if (!nest_has_one_row(n)) {
        ImpExp *teams = as_i64(b, high_part(b, k->threads, t->lanes));
        t->row = gen_let(b, "row", imp_add(b, imp_mul(b, row_block, teams), as_i64(b, t->number)));
    }
    t->active = gen_let(b, "active", imp_lt(b, t->row, t->rows));
    t->leads = imp_and(b, t->active, is_zero(b, t->lane));
    ImpExps found = unflatten(b, &t->to_row, t->row), indices = {0};
    for (size_t level = 0; level < n->inner; level++)
        PUSH(k->arena, &indices,
             level == t->across ? LAST(found) : found.at[level - (level > t->across)]);
    nest_enter_row(n, indices, t->active);
}

void team_enter(Team *t, ImpExp *block) {
    ImpBuilder *b = t->k->b;
    ImpExps place = unflatten(b, &t->to_chunk, block);
    team_enter_row(t, place.at[0]);
    t->chunk = place.at[1];
    t->first = gen_let(b, "first", imp_mul(b, t->chunk, t->chunk_length));
    ImpExp *end = imp_min(b, imp_add(b, t->first, t->chunk_length), t->width);
    t->chunk_end = gen_let(b, "chunk_end", end);
    t->end = gen_let(b, "end", imp_select(b, t->active, t->chunk_end, t->first));
}

ImpExp *team_tiled_end(const Team *t) {
    return imp_select(t->k->b, t->k->alone, t->first, t->chunk_end);
}

static bool uses_shuffles(const Team *t) { return t->k->target.has_warps && !t->by_columns; }

ImpExp *team_shares(const Team *t) {
    return exceeds(t->k->b, t->lanes, uses_shuffles(t) ? WARP_SIZE : 1);
}

size_t team_shared_bytes(const Nest *n, const Operator *op) {
    size_t bytes = tuple_bytes(op->neutral);
    return n->l->target.has_warps && nest_has_one_row(n) ? bytes / WARP_SIZE + 1 : bytes;
}

static ImpExp *two_to_the(ImpBuilder *b, ImpExp *level) {
    return gen_let(b, "distance", imp_binary(b, OP_SHL, imp_i32(b, 1), level));
}

static ImpExp *log2_of(ImpBuilder *b, ImpExp *power) { return imp_unary(b, OP_CTZ, power); }

// Where a lane stands among the 2 * distance lanes that one level of a tree joins.
static ImpExp *place_in_pair(ImpBuilder *b, ImpExp *lane, ImpExp *distance) {
    return low_part(b, lane, imp_add(b, distance, distance));
}

void warp_reduce(const Operator *op, ImpExps total, ImpExp *lane, ImpExp *lanes) {
    ImpBuilder *b = op->nest->b;
    GEN_FOR (b, level, log2_of(b, lanes)) {
        ImpExp *distance = two_to_the(b, level);
        ImpExps right = tuple_shuffle(b, SHUFFLE_DOWN, total, distance);
        ImpExp *matters = is_zero(b, place_in_pair(b, lane, distance));
        GEN_IF (b, imp_or(b, imp_bool(b, op->harmless), matters)) operator_append(op, total, right);
    }
}

static ImpExp *lanes_in_warp(const Team *t) {
    return imp_min(t->k->b, t->lanes, imp_i32(t->k->b, WARP_SIZE));
}

static ImpExp *warps_in(ImpBuilder *b, ImpExp *threads) {
    return high_part(b, threads, imp_int(b, threads->type, WARP_SIZE));
}

static Columns slot_per_warp(const Team *t, const Operator *op) {
    ImpBuilder *b = t->k->b;
    ImpExp *warps = imp_quot(b, t->k->block_size, imp_i64(b, WARP_SIZE));
    return columns_new(b, "warp_totals", SPACE_SHARED, op->neutral, warps);
}

static void reduce_by_shuffles(Team *t, const Operator *op, ImpExps total) {
    ImpBuilder *b = t->k->b;
    warp_reduce(op, total, t->lane, lanes_in_warp(t));
    Columns slots = slot_per_warp(t, op);
    GEN_IF (b, team_shares(t)) {
        ImpExp *warp = gen_let(b, "warp", warps_in(b, t->k->thread));
        GEN_IF (b, is_zero(b, low_part(b, t->lane, imp_i32(b, WARP_SIZE))))
            columns_write(b, slots, warp, total);
        gen_barrier(b, FENCE_LOCAL);
        GEN_IF (b, is_zero(b, t->lane))
            GEN_FOR_STEP (b, next, imp_i32(b, 1), warps_in(b, t->lanes), NULL)
                operator_append(op, total, columns_read(b, slots, imp_add(b, warp, next)));
    }
}

// Each lane hands its total on once, in a slot of its own, so a level needs one barrier.
static void reduce_in_shared(Team *t, const Operator *op, ImpExps total) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    Columns slots = columns_new(b, "lane_totals", SPACE_SHARED, op->neutral, k->block_size);
    GEN_FOR (b, level, log2_of(b, t->lanes)) {
        ImpExp *distance = two_to_the(b, level);
        ImpExp *place = place_in_pair(b, t->lane, distance);
        GEN_IF (b, imp_eq(b, place, distance)) columns_write(b, slots, k->thread, total);
        gen_barrier(b, FENCE_LOCAL);
        ImpExp *partner = imp_add(b, k->thread, imp_mul(b, distance, t->spacing));
        GEN_IF (b, is_zero(b, place)) operator_append(op, total, columns_read(b, slots, partner));
    }
}

void team_reduce(Team *t, const Operator *op, ImpExps total) {
    if (uses_shuffles(t))
        reduce_by_shuffles(t, op, total);
    else
        reduce_in_shared(t, op, total);
}

TeamPrefix warp_scan(const Operator *op, ImpExps mine, ImpExp *lane, ImpExp *lanes) {
    ImpBuilder *b = op->nest->b;
    ImpExps running = tuple_vars(b, "running", mine);
    GEN_UNROLLED (b, level, log2_of(b, imp_i32(b, WARP_SIZE))) {
        ImpExp *distance = two_to_the(b, level);
        ImpExps left = tuple_shuffle(b, SHUFFLE_UP, running, distance);
        GEN_IF (b, imp_le(b, distance, lane)) operator_prepend(op, left, running);
    }
    TeamPrefix prefix;
    prefix.before = tuple_vars(b, "before", tuple_shuffle(b, SHUFFLE_UP, running, imp_i32(b, 1)));
    GEN_IF (b, is_zero(b, lane)) tuple_set(b, prefix.before, op->neutral);
    ImpExp *thread = gen_query(b, "thread", QUERY_LOCAL_ID, 0);
    ImpExp *last = imp_or(b, thread, imp_sub(b, lanes, imp_i32(b, 1)));
    ImpExp *last_in_warp = low_part(b, last, imp_i32(b, WARP_SIZE));
    prefix.total = tuple_vars(b, "total", tuple_shuffle(b, SHUFFLE_INDEX, running, last_in_warp));
    return prefix;
}

static TeamPrefix scan_by_shuffles(Team *t, const Operator *op, ImpExps own) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    ImpExp *lanes = gen_let(b, "warp_lanes", lanes_in_warp(t));
    ImpExp *lane = gen_let(b, "warp_lane", low_part(b, t->lane, lanes));
    TeamPrefix prefix = warp_scan(op, own, lane, lanes);
    Columns slots = slot_per_warp(t, op);
    GEN_IF (b, team_shares(t)) {
        ImpExp *warp = gen_let(b, "warp", warps_in(b, k->thread));
        GEN_IF (b, is_zero(b, lane)) columns_write(b, slots, warp, prefix.total);
        gen_barrier(b, FENCE_LOCAL);
        ImpExp *mine = gen_let(b, "team_warp", warps_in(b, t->lane));
        ImpExp *first = gen_let(b, "first_warp", imp_sub(b, warp, mine));
        tuple_set(b, prefix.total, columns_read(b, slots, first));
        ImpExps earlier = tuple_vars(b, "earlier", op->neutral);
        GEN_FOR_STEP (b, next, imp_i32(b, 1), warps_in(b, t->lanes), NULL) {
            GEN_IF (b, imp_eq(b, next, mine)) tuple_set(b, earlier, prefix.total);
            operator_append(op, prefix.total, columns_read(b, slots, imp_add(b, first, next)));
        }
        operator_prepend(op, earlier, prefix.before);
    }
    return prefix;
}

// Appends the slots of the team's lanes from `first` to `end`, `step` apart.
static void fold_slots(const Team *t, const Operator *op, Columns slots, ImpExp *first, ImpExp *end,
                       ImpExp *step, ImpExps total) {
    ImpBuilder *b = t->k->b;
    GEN_FOR_STEP (b, lane, first, end, step) {
        ImpExp *thread =
            imp_add(b, t->k->thread, imp_mul(b, imp_sub(b, lane, t->lane), t->spacing));
        operator_append(op, total, columns_read(b, slots, thread));
    }
}

// Each lane folds the earlier lanes of its group, and then the earlier groups. A tree would need a
// loop around its barriers, which some OpenCL compilers take minutes over.
static TeamPrefix scan_in_shared(Team *t, const Operator *op, ImpExps running) {
    Kernel *k = t->k;
    ImpBuilder *b = k->b;
    Columns slots = columns_new(b, "lane_totals", SPACE_SHARED, op->neutral, k->block_size);
    ImpExp *group = imp_i32(b, LANES_IN_GROUP), *together = imp_not(b, k->alone);
    ImpExp *first = gen_let(b, "first_lane", imp_sub(b, t->lane, low_part(b, t->lane, group)));
    columns_write(b, slots, k->thread, running);
    kernel_barrier_if(k, together);
    ImpExps within = tuple_vars(b, "within", op->neutral);
    fold_slots(t, op, slots, first, t->lane, NULL, within);
    operator_prepend(op, within, running);
    kernel_barrier_if(k, together);
    columns_write(b, slots, k->thread, running);
    kernel_barrier_if(k, together);
    ImpExp *last = gen_let(b, "last_lane", imp_sub(b, imp_min(b, group, t->lanes), imp_i32(b, 1)));
    TeamPrefix prefix = {.before = tuple_vars(b, "before", op->neutral)};
    fold_slots(t, op, slots, last, first, group, prefix.before);
    prefix.total = tuple_vars(b, "total", prefix.before);
    fold_slots(t, op, slots, imp_add(b, first, last), t->lanes, group, prefix.total);
    operator_append(op, prefix.before, within);
    return prefix;
}

TeamPrefix team_scan(Team *t, const Operator *op, ImpExps mine) {
    if (uses_shuffles(t)) return scan_by_shuffles(t, op, mine);
    return scan_in_shared(t, op, tuple_vars(t->k->b, "running", mine));
}

// Whether swapping the operands changes no bit of the result.
static bool is_symmetric(const Operator *op) {
    EACH (i, op->combiners)
        EACH (k, op->combiners.at[i].neutral)
            if (!combiner_plain_op(&op->combiners.at[i], k)) return false;
    return true;
}

// Both lanes of a pair apply the operator to the same operands in the same order.
static void exchange_totals(const Operator *op, ImpExps total, ImpExp *lane, ImpExp *distance) {
    ImpBuilder *b = op->nest->b;
    ImpExps left = exps_copy(b->arena, total);
    ImpExps right = tuple_shuffle(b, SHUFFLE_XOR, total, distance);
    ImpExp *is_left = is_zero(b, imp_and(b, lane, distance));
    for (size_t i = 0; !is_symmetric(op) && i < total.len; i++) {
        ImpExp *other = right.at[i];
        left.at[i] = gen_let(b, "left", imp_select(b, is_left, total.at[i], other));
        right.at[i] = gen_let(b, "right", imp_select(b, is_left, other, total.at[i]));
    }
    tuple_set(b, total, operator_apply(op, left, right));
}

void warp_total(const Operator *op, ImpExps total, ImpExp *lane, ImpExp *lanes) {
    ImpBuilder *b = op->nest->b;
    GEN_UNROLLED (b, level, log2_of(b, imp_i32(b, WARP_SIZE))) {
        ImpExp *distance = two_to_the(b, level);
        GEN_IF (b, imp_lt(b, distance, lanes)) exchange_totals(op, total, lane, distance);
    }
}

ImpExps team_total(Team *t, const Operator *op, ImpExps mine) {
    ImpBuilder *b = t->k->b;
    if (!uses_shuffles(t)) return team_scan(t, op, mine).total;
    ImpExps total = tuple_vars(b, "total", mine);
    warp_total(op, total, t->lane, t->lanes);
    Columns slots = slot_per_warp(t, op);
    GEN_IF (b, team_shares(t)) {
        ImpExp *warps = gen_let(b, "warps", warps_in(b, t->lanes));
        GEN_IF (b, is_zero(b, low_part(b, t->lane, imp_i32(b, WARP_SIZE))))
            columns_write(b, slots, warps_in(b, t->k->thread), total);
        gen_barrier(b, FENCE_LOCAL);
        ImpExp *first = warps_in(b, imp_sub(b, t->k->thread, t->lane));
        tuple_set(b, total, columns_read(b, slots, imp_add(b, first, low_part(b, t->lane, warps))));
        warp_total(op, total, t->lane, warps);
    }
    return total;
}
