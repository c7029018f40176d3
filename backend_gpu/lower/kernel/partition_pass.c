// partition_pass.c: a stable partition that reads and writes each item once, after Adinets
// and Merrill's Onesweep (2022). Warps rank their items by votes. One thread for each class then
// looks back for that class's place, while the tile is sorted in shared memory so that each class
// leaves as one run.
#include "backend_gpu/lower/kernel/lookback.h"
#include "backend_gpu/lower/kernel/partition.h"
#include "backend_gpu/lower/kernel/tile.h"

enum {
    // A status is a count under a tag of the launch's number and whether it is a prefix.
    COUNT_BITS = 40,
    LAST_RUN = (1 << (63 - COUNT_BITS)) - 1,
    RANK_BITS = 24,       // A register holds an item's class above its rank.
    MOST_STAGED = 24,     // Bytes. Of a wider item, or a row, only the position is sorted.
    REGISTER_BYTES = 184, // For a thread's items.
    UNROLLED_COST = 1024,
    SHARED_PER_THREAD = 44, // The warps' counters, and the classes' offsets.
};

typedef struct {
    const Partition *p;
    Kernel *k;
    Team team;
    Tile tile;
    LookBack back;
    Values staged; // Empty if positions are.
    ImpExps like;  // What is sorted for each item.
    ImpExp *warp, *lane;
    ImpVar *counters; // For each warp and class: a count, and then a position in the sorted tile.
} Sweep;

static ImpExp *counter_index(const Sweep *s, ImpExp *warp, ImpExp *class) {
    return imp_add(s->k->b, imp_mul(s->k->b, warp, imp_i32(s->k->b, CLASSES)), class);
}

static ImpExp *warp_count(const Sweep *s) {
    return imp_quot(s->k->b, s->k->block_size, imp_i64(s->k->b, WARP_SIZE));
}

// Ranking.

// How many items of this class the warp has had, before this lane's. All lanes take part.
static ImpExp *rank_in_warp(const Sweep *s, ImpExp *class) {
    ImpBuilder *b = s->k->b;
    ImpExp *peers = gen_vote(b, VOTE_MATCH, imp_convert(b, PRIM_U8, class));
    ImpExp *own = imp_binary(b, OP_SHL, imp_int(b, PRIM_U32, 1), imp_convert(b, PRIM_U32, s->lane));
    ImpExp *before = gen_let(b, "before", imp_unary(b, OP_POPC, low_part(b, peers, own)));
    ImpExp *earlier = gen_var(b, "earlier", imp_i32(b, 0));
    GEN_IF (b, is_zero(b, before))
        gen_set(b, earlier,
                gen_atomic(b, ATOMIC_ADD, s->counters, counter_index(s, s->warp, class),
                           imp_unary(b, OP_POPC, peers)));
    ImpExp *leader = imp_unary(b, OP_CTZ, peers);
    return imp_add(b, gen_shuffle(b, SHUFFLE_INDEX, earlier, leader, imp_i32(b, WARP_SIZE)),
                   before);
}

// Fills `items`, and returns each one's class and rank. A warp has a run of the tile. Slots
// beyond the last item take the last class, so they are sorted to the end without a guard.
static Columns rank_items(Sweep *s, Columns items) {
    ImpBuilder *b = s->k->b;
    Nest *n = s->p->n;
    Tile *tile = &s->tile;
    Columns ranks = tile_columns(tile, "ranks", EXPS(imp_int(b, PRIM_U32, 0)));
    TILE_SLOTS(tile, slot) {
        ImpExp *class = gen_var(b, "class", imp_i32(b, CLASSES - 1));
        GEN_IF (b, tile_holds(tile, slot)) {
            ImpExp *index = tile_index(tile, slot);
            nest_enter_item(n, index);
            Values wanted = values_concat(b->arena, VALUES(s->p->class), s->staged);
            ImpExps found = tile_run(tile, slot, &n->body, wanted, (ImpExps){0});
            gen_set(b, class, partition_class(s->p, found.at[0]));
            columns_write(b, items, slot,
                          s->staged.len ? tuple_from(found, 1)
                                        : EXPS(imp_sub(b, index, s->team.first)));
        }
        ImpExp *rank = rank_in_warp(s, class);
        ImpExp *above = imp_binary(b, OP_SHL, class, imp_i32(b, RANK_BITS));
        columns_write(b, ranks, slot, EXPS(imp_or(b, above, rank)));
    }
    return ranks;
}

// Looking back. Thread c stands for class c.

static ImpExp *status_index(const Sweep *s, ImpExp *tile) {
    ImpBuilder *b = s->k->b;
    return imp_add(b, imp_mul(b, tile, imp_i64(b, CLASSES)), as_i64(b, s->k->thread));
}

static ImpExp *count_in(ImpBuilder *b, ImpExp *status) {
    return low_part(b, imp_convert(b, PRIM_U64, status), imp_int(b, PRIM_U64, 1LL << COUNT_BITS));
}

static void publish(const Sweep *s, ImpExp *count, bool prefix) {
    ImpBuilder *b = s->k->b;
    ImpExp *tag = imp_convert(b, PRIM_U64, lookback_tag(&s->back, prefix));
    ImpExp *status =
        imp_or(b, imp_binary(b, OP_SHL, tag, imp_i64(b, COUNT_BITS)), count_in(b, count));
    GEN_IF (b, exceeds(b, s->team.chunks, 1))
        gen_atomic(b, ATOMIC_WRITE, s->back.statuses, status_index(s, s->team.chunk), status);
}

// The place of the tile's first item of the class. The first tile's prefix includes the start.
static ImpExp *look_back(const Sweep *s) {
    ImpBuilder *b = s->k->b;
    ImpExp *place = gen_var(b, "place", imp_i64(b, 0));
    GEN_IF (b, is_zero(b, s->team.chunk)) gen_set(b, place, partition_start(s->p, s->k->thread));
    ImpExp *left = gen_var(b, "left", s->team.chunk);
    GEN_WHILE (b, exceeds(b, left, 0)) {
        ImpExp *earlier = gen_let(b, "earlier", imp_sub(b, left, imp_i64(b, 1)));
        ImpExp *status = gen_atomic_read(b, PRIM_U64, s->back.statuses, status_index(s, earlier));
        ImpExp *tag = imp_binary(b, OP_LSHR, status, imp_i64(b, COUNT_BITS));
        tag = gen_let(b, "tag", imp_convert(b, PRIM_U32, tag));
        ImpExp *prefix = gen_let(b, "prefix", imp_eq(b, tag, lookback_tag(&s->back, true)));
        GEN_IF (b, imp_or(b, prefix, imp_eq(b, tag, lookback_tag(&s->back, false)))) {
            gen_set(b, place, imp_add(b, place, as_i64(b, count_in(b, status))));
            gen_set(b, left, imp_select(b, prefix, imp_i64(b, 0), earlier));
        }
    }
    return place;
}

// Publishes the class's count, and turns the warps' counts into positions. Gives the tile's count
// of the class, and that of all lower classes.
static TeamPrefix position_classes(Sweep *s, ImpExp *has_class) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    ImpExp *count = gen_var(b, "count", imp_i32(b, 0)), *warps = as_i32(b, warp_count(s));
    GEN_IF (b, has_class) {
        GEN_UNROLLED (b, warp, warps) {
            ImpExp *index = counter_index(s, warp, k->thread);
            gen_set(b, count, imp_add(b, count, gen_read(b, "more", PRIM_I32, s->counters, index)));
        }
        GEN_IF (b, exceeds(b, s->team.chunk, 0)) publish(s, count, false);
    }
    Operator sum = operator_of_sums(k->nest, PRIM_I32, 1);
    ImpExps lower = team_scan(&s->team, &sum, EXPS(count)).before;
    ImpExp *position = gen_var(b, "position", lower.at[0]);
    GEN_IF (b, has_class)
        GEN_UNROLLED (b, warp, warps) {
            ImpExp *index = gen_let(b, "index", counter_index(s, warp, k->thread));
            ImpExp *more = gen_read(b, "more", PRIM_I32, s->counters, index);
            gen_write(b, s->counters, index, position);
            gen_set(b, position, imp_add(b, position, more));
        }
    return (TeamPrefix){lower, exps_copy(b->arena, EXPS(count))};
}

// Moving.

// Returns the sorted tile: each item's class, and then its columns.
static Columns sort_tile(const Sweep *s, Columns items, Columns ranks) {
    ImpBuilder *b = s->k->b;
    ImpExp *length = imp_mul(b, s->k->block_size, s->tile.items);
    Columns sorted = columns_new(b, "classes", SPACE_SHARED, EXPS(imp_int(b, PRIM_U8, 0)), length);
    Columns rest = columns_new(b, "sorted", SPACE_SHARED, s->like, length);
    TILE_SLOTS(&s->tile, slot) {
        ImpExp *both = columns_read(b, ranks, slot).at[0];
        ImpExp *class = as_i32(b, imp_binary(b, OP_LSHR, both, imp_i32(b, RANK_BITS)));
        ImpExp *rank = low_part(b, as_i32(b, both), imp_i32(b, 1 << RANK_BITS));
        ImpExp *first =
            gen_read(b, "first", PRIM_I32, s->counters, counter_index(s, s->warp, class));
        ImpExp *position = gen_let(b, "position", imp_add(b, first, rank));
        columns_write(b, sorted, position, EXPS(class));
        columns_write(b, rest, position, columns_read(b, items, slot));
    }
    PUSH_ALL(b->arena, &sorted, rest);
    return sorted;
}

// `offsets` leads from a position in the sorted tile to a place, for each class.
static void store_tile(const Sweep *s, Columns sorted, ImpVar *offsets) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    ImpExp *count = gen_let(b, "count", as_i32(b, imp_sub(b, s->team.end, s->team.first)));
    GEN_LOOP(b, slot, NULL, as_i32(b, s->tile.items), NULL, s->staged.len > 0) {
        ImpExp *position =
            gen_let(b, "position", imp_add(b, imp_mul(b, slot, k->threads), k->thread));
        GEN_IF (b, imp_lt(b, position, count)) {
            ImpExps item = columns_read(b, sorted, position);
            ImpExp *offset = gen_read(b, "offset", PRIM_I64, offsets, item.at[0]);
            ImpExp *place = gen_let(b, "place", imp_add(b, offset, as_i64(b, position)));
            if (!s->staged.len)
                partition_place_item(s->p, imp_add(b, s->team.first, as_i64(b, item.at[1])), place);
            GEN_ATTEMPT (b)
                EACH (i, s->staged) ref_write(b, s->p->placed.at[i].place, &place, item.at[i + 1]);
        }
    }
}

static void sweep_tile(Sweep *s) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    ImpExp *warp_size = imp_i32(b, WARP_SIZE);
    s->warp = gen_let(b, "warp", high_part(b, k->thread, warp_size));
    s->lane = gen_let(b, "lane", low_part(b, k->thread, warp_size));
    ImpExp *cells = imp_mul(b, warp_count(s), imp_i64(b, CLASSES));
    s->counters = gen_block(b, "counters", SPACE_SHARED, PRIM_I32, cells);
    ImpVar *offsets = gen_block(b, "offsets", SPACE_SHARED, PRIM_I64, imp_i64(b, CLASSES));
    ImpExp *earlier = imp_mul(b, as_i64(b, imp_sub(b, k->thread, s->lane)), s->tile.items);
    tile_load(&s->tile, warp_size, s->lane, imp_add(b, s->team.first, earlier), s->team.end);
    GEN_UNROLLED (b, round, imp_i32(b, CLASSES / WARP_SIZE))
        gen_write(b, s->counters, imp_add(b, imp_mul(b, round, k->threads), k->thread),
                  imp_i32(b, 0));
    gen_barrier(b, FENCE_LOCAL);
    Columns items = tile_columns(&s->tile, "items", s->like), ranks = rank_items(s, items);
    gen_barrier(b, FENCE_LOCAL);
    ImpExp *has_class = imp_lt(b, k->thread, imp_i32(b, CLASSES));
    TeamPrefix class = position_classes(s, has_class);
    gen_barrier(b, FENCE_LOCAL);
    Columns sorted = sort_tile(s, items, ranks);
    GEN_IF (b, has_class) {
        ImpExp *place = look_back(s);
        publish(s, imp_add(b, place, as_i64(b, class.total.at[0])), true);
        gen_write(b, offsets, k->thread, imp_sub(b, place, as_i64(b, class.before.at[0])));
    }
    gen_barrier(b, FENCE_LOCAL);
    store_tile(s, sorted, offsets);
}

static TileShape choose_staging(Sweep *s) {
    Nest *n = s->p->n;
    size_t bytes = 0;
    EACH (i, s->p->placed) {
        Value *v = s->p->placed.at[i].value;
        bytes += value_is_array(v) ? MOST_STAGED + 1 : prim_type_bytes(v->type.elem);
        PUSH(n->l->arena, &s->staged, v);
    }
    if (bytes > MOST_STAGED) s->staged.len = 0;
    s->like = s->staged.len ? tuple_like(n->b, s->staged)
                            : exps_copy(n->l->arena, EXPS(imp_i32(n->b, 0)));
    bytes = tuple_bytes(s->like);
    TileShape shape = tile_shape(n, (TileNeeds){.scalar = true,
                                                .no_outputs = true,
                                                .shared_per_item = bytes + 1,
                                                .shared_per_thread = SHARED_PER_THREAD});
    size_t fit =
        REGISTER_BYTES / ((bytes < sizeof(int32_t) ? sizeof(int32_t) : bytes) + sizeof(int32_t));
    size_t affordable = UNROLLED_COST / (n->cost + 1) + 1;
    shape.items = fit < affordable ? fit : affordable;
    return shape;
}

void partition_in_one_pass(const Partition *p) {
    ImpBuilder *b = p->n->b;
    Sweep s = {.p = p};
    TileShape shape = choose_staging(&s);
    s.k = kernel_new(p->n, "partition", (KernelDefaults){CLASSES, 2, tile_shared_bytes(&shape)});
    s.k->block_size = gen_let(b, "block_size", at_least(b, s.k->block_size, CLASSES));
    s.tile = tile_new(s.k, shape);
    s.team = team_new(s.k);
    team_set_size(&s.team, s.k->block_size);
    team_cut(&s.team, imp_mul(b, s.k->block_size, s.tile.items));
    s.back = lookback_with_statuses(&s.team, "partition", CLASSES, LAST_RUN);
    team_open(&s.team, "", true);
    b->kernel->least_blocks = 2;
    team_enter(&s.team, lookback_take_tile(&s.back));
    sweep_tile(&s);
    kernel_close(s.k);
}
