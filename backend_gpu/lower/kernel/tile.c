// tile.c: loads, stores and reorders the items that lanes hold in registers.
#include "backend_gpu/lower/kernel/tile.h"

enum {
    // Instructions that unrolling may grow an item's code to. Beyond it arithmetic hides the
    // memory's latency anyway, and the device's compiler gets slow.
    UNROLLED_COST = 512,
    MOST_ITEMS = 20,
    MOST_SCALAR_ITEMS = 8,
    // OpenCL compilers are slow on long kernels with barriers.
    MOST_PORTABLE_ITEMS = 12,
    CPU_ITEMS = 16, // Two 8-wide vectors, so that additions overlap.
};

static bool can_move(const Nest *n, const Access *access, bool flat) {
    return !flat || access_is_flat(access, n->widths);
}

static void choose_accesses(Nest *n, TileShape *shape) {
    Arena *arena = n->l->arena;
    bool flat = shape->needs.flat;
    shape->only_streams = true;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (nest_stream(n, read->read) && can_move(n, read, flat))
            PUSH(arena, &shape->streams, *read);
        else if (!access_ignores(read, n->inner) && !access_is_gather(read, n->inner))
            shape->only_streams = false;
    }
    if (shape->needs.no_outputs) return;
    EACH (i, n->body.outputs) {
        const Output *output = &n->body.outputs.at[i];
        Access write = access_of_place(n->l, output->place, n->indices.len);
        if (value_is_array(output->value) || !can_move(n, &write, flat)) {
            shape->only_streams = false;
            continue;
        }
        PUSH(arena, &shape->stores, write);
        PUSH(arena, &shape->stored, output->value);
    }
}

static size_t larger(size_t x, size_t y) { return x > y ? x : y; }
static size_t smaller(size_t x, size_t y) { return x < y ? x : y; }

// Returns the bytes that the accesses move for an item.
static size_t measure(TileShape *shape, Accesses accesses, size_t inner) {
    size_t bytes = 0;
    EACH (i, accesses) {
        bytes += prim_type_bytes(accesses.at[i].elem);
        shape->widest = larger(shape->widest, prim_type_bytes(accesses.at[i].elem));
        shape->needs.scalar |= !imp_is_int(accesses.at[i].address.slopes[inner], 1);
    }
    return bytes;
}

TileShape tile_shape(Nest *n, TileNeeds needs) {
    TileShape shape = {.needs = needs, .widest = 1};
    choose_accesses(n, &shape);
    size_t loaded = measure(&shape, shape.streams, n->inner);
    size_t stored = measure(&shape, shape.stores, n->inner);
    EACH (i, needs.blocked)
        shape.widest = larger(shape.widest, prim_type_bytes(needs.blocked.at[i]->type));
    size_t held = larger(larger(loaded, stored), tuple_bytes(needs.blocked));
    size_t affordable = n->tiny ? 1 : larger(UNROLLED_COST / (n->cost + needs.cost + 1), 1);
    bool vectors = !shape.needs.scalar && shape.only_streams && loaded + stored > 0;
    shape.vector = vectors ? VECTOR_BYTES / shape.widest : 1;
    while (shape.vector > affordable) shape.vector /= 2;
    size_t most = n->l->target.has_warps ? MOST_ITEMS : MOST_PORTABLE_ITEMS;
    size_t items = smaller(smaller(needs.bytes / larger(held, sizeof(int32_t)), most), affordable);
    size_t count = larger(items / shape.vector, 1);
    if (needs.blocked.len && (count | 1) * shape.vector <= smaller(most, affordable)) count |= 1;
    shape.items = count * shape.vector;
    return shape;
}

static size_t shared_per_item(const TileShape *shape) {
    return (shape->items > 1 ? tuple_bytes(shape->needs.blocked) : 0) +
           shape->needs.shared_per_item;
}

size_t tile_shared_bytes(const TileShape *shape) {
    return shape->needs.shared_per_thread + shape->vector * shared_per_item(shape);
}

static ImpExp *choose_vectors(Kernel *k, const TileShape *shape) {
    ImpBuilder *b = k->b;
    if (shape->items == 1) return imp_i64(b, 1);

    ImpExp *items = kernel_size(k, "items", SIZE_ITEMS, (int64_t)shape->items, CPU_ITEMS);
    ImpExp *vectors = imp_quot(b, items, imp_i64(b, (int64_t)shape->vector));
    if (!shared_per_item(shape)) return at_least(b, vectors, 1);
    ImpExp *room = imp_sub(b, imp_quot(b, imp_i64(b, kernel_shared_budget(k)), k->block_size),
                           imp_i64(b, (int64_t)shape->needs.shared_per_thread));
    ImpExp *each = imp_i64(b, (int64_t)(shape->vector * shared_per_item(shape)));
    vectors = at_least(b, imp_min(b, vectors, imp_quot(b, room, each)), 1);
    // Runs that are an odd number of vectors long start in different banks.
    return imp_or(b, imp_sub(b, vectors, imp_i64(b, 1)), imp_i64(b, 1));
}

static void collect_low_bits(const Tile *tile, Accesses accesses, ImpExp **starts, ImpExp **steps) {
    const Nest *n = tile->k->nest;
    EACH (i, accesses) {
        const Linear *address = &accesses.at[i].address;
        *starts = imp_or(n->b, *starts, address->base);
        for (size_t level = 0; level < n->inner && !tile->shape.needs.flat; level++)
            if (!imp_is_int(n->widths.at[level], 1))
                *steps = imp_or(n->b, *steps, address->slopes[level]);
    }
}

Tile tile_new(Kernel *k, TileShape shape) {
    ImpBuilder *b = k->b;
    Tile tile = {.k = k, .shape = shape};
    ImpExp *vector = imp_i64(b, (int64_t)shape.vector);
    tile.vectors = gen_let(b, "vectors", choose_vectors(k, &shape));
    tile.items = gen_let(b, "items", imp_mul(b, tile.vectors, vector));
    tile.even_rows = tile.aligned = tile.in_vectors = imp_bool(b, false);
    if (shape.vector == 1) return tile;
    ImpExp *starts = imp_i64(b, 0), *steps = imp_i64(b, 0);
    collect_low_bits(&tile, shape.streams, &starts, &steps);
    collect_low_bits(&tile, shape.stores, &starts, &steps);
    tile.even_rows = gen_let(b, "even_rows", is_zero(b, low_part(b, steps, vector)));
    ImpExp *even_starts = is_zero(b, low_part(b, starts, vector));
    tile.aligned = gen_let(b, "aligned", imp_and(b, tile.even_rows, even_starts));
    tile.in_vectors = shape.needs.fixed_order ? tile.even_rows : tile.aligned;
    return tile;
}

Tile tile_striped(const Tile *tile, bool in_vectors) {
    Tile known = *tile;
    known.in_vectors = imp_bool(tile->k->b, in_vectors);
    if (!in_vectors || !tile->shape.needs.fixed_order) known.aligned = known.in_vectors;
    // Each item then has an address of its own to keep in registers.
    if (!in_vectors)
        known.items = imp_min(tile->k->b, tile->items, imp_i64(tile->k->b, MOST_SCALAR_ITEMS));
    return known;
}

ImpExp *tile_lanes(const Tile *tile, ImpExp *width, ImpExp *share, ImpExp *wanted) {
    ImpBuilder *b = tile->k->b;
    ImpExp *vector = imp_i64(b, (int64_t)tile->shape.vector);
    ImpExp *step = gen_let(b, "step", imp_select(b, tile->even_rows, vector, imp_i64(b, 1)));
    // Rows that start anywhere waste the ends of each request, so their requests should be long.
    ImpExp *sector = imp_quot(b, imp_i64(b, (int64_t)(SECTOR_BYTES / tile->shape.widest)), step);
    ImpExp *coalesced = imp_select(b, tile->even_rows, sector, imp_i64(b, WARP_SIZE));
    ImpExp *useful = imp_min(b, imp_max(b, coalesced, wanted), imp_div_up(b, width, vector));
    return imp_max(b, imp_div_up(b, width, share), useful);
}

// Where a slot's item is in the tile.
static ImpExp *striped_offset(const Tile *tile, ImpExp *slot) {
    ImpBuilder *b = tile->k->b;
    ImpExp *vector = imp_i32(b, (int32_t)tile->shape.vector);
    ImpExp *within = low_part(b, slot, vector);
    ImpExp *start = imp_mul(b, imp_sub(b, slot, within), tile->lanes);
    ImpExp *by_vectors = imp_add(b, imp_add(b, start, imp_mul(b, tile->lane, vector)), within);
    ImpExp *by_items = imp_add(b, imp_mul(b, slot, tile->lanes), tile->lane);
    return imp_select(b, tile->in_vectors, by_vectors, by_items);
}

static ImpExp *blocked_offset(const Tile *tile, ImpExp *slot) {
    ImpBuilder *b = tile->k->b;
    return imp_add(b, imp_mul(b, tile->lane, as_i32(b, tile->items)), slot);
}

static ImpExp *offset_of(const Tile *tile, ImpExp *slot) {
    return tile->blocked ? blocked_offset(tile, slot) : striped_offset(tile, slot);
}

static ImpExp *is_within(ImpBuilder *b, ImpExp *slot, ImpExp *filled) {
    return filled ? imp_lt(b, slot, filled) : imp_bool(b, true);
}

ImpExp *tile_holds(const Tile *tile, ImpExp *slot) {
    return is_within(tile->k->b, slot, tile->filled);
}

static ImpExp *clamp(ImpBuilder *b, ImpExp *x, ImpExp *most) {
    return imp_min(b, at_least(b, x, 0), most);
}

// Offsets rise with the slot, so one comparison with a constant then guards each.
static ImpExp *count_striped_slots(const Tile *tile) {
    ImpBuilder *b = tile->k->b;
    ImpExp *vector = imp_i32(b, (int32_t)tile->shape.vector);
    ImpExp *round = imp_mul(b, tile->lanes, vector);
    ImpExp *in_last = imp_sub(b, low_part(b, tile->count, round), imp_mul(b, tile->lane, vector));
    ImpExp *by_vectors =
        imp_add(b, imp_mul(b, high_part(b, tile->count, round), vector), clamp(b, in_last, vector));
    ImpExp *later_lanes = imp_sub(b, imp_sub(b, tile->lanes, tile->lane), imp_i32(b, 1));
    ImpExp *by_items = high_part(b, imp_add(b, tile->count, later_lanes), tile->lanes);
    return gen_let(b, "filled", imp_select(b, tile->in_vectors, by_vectors, by_items));
}

void tile_go_blocked(Tile *tile) {
    ImpBuilder *b = tile->k->b;
    tile->blocked = true;
    ImpExp *left = imp_sub(b, tile->count, blocked_offset(tile, imp_i32(b, 0)));
    tile->filled = gen_let(b, "filled", left);
}

ImpExp *tile_index(const Tile *tile, ImpExp *slot) {
    return imp_add(tile->k->b, LAST(tile->origin), as_i64(tile->k->b, offset_of(tile, slot)));
}

// Columns, and where in memory the tile's first item and each next one are.
typedef struct {
    Columns columns, memory;
    ImpExps starts, steps;
    ImpExp *filled; // As in Tile; NULL to move every slot.
    bool to_memory;
} Transfer;

static void move_vectors(const Tile *tile, const Transfer *t, bool blocked) {
    ImpBuilder *b = tile->k->b;
    size_t vector = tile->shape.vector;
    ImpExp *length = imp_i32(b, (int32_t)vector);
    GEN_UNROLLED (b, j, as_i32(b, tile->vectors)) {
        ImpExp *slot = imp_mul(b, j, length);
        ImpExp *striped = imp_mul(b, imp_add(b, imp_mul(b, j, tile->lanes), tile->lane), length);
        ImpExp *offset = gen_let(b, "offset", blocked ? blocked_offset(tile, slot) : striped);
        GEN_IF (b, is_within(b, slot, t->filled))
            EACH (i, t->columns) {
                Column own = t->columns.at[i];
                ImpVar *memory = t->memory.at[i].memory;
                ImpExp *start = t->starts.at[i];
                ImpExp *address = imp_add(b, start, imp_convert(b, start->type, offset));
                if (t->to_memory)
                    gen_vector(b, own.type, vector, memory, address, own.memory, slot);
                else
                    gen_vector(b, own.type, vector, own.memory, slot, memory, address);
            }
    }
}

static void move_items(const Tile *tile, const Transfer *t, bool blocked) {
    ImpBuilder *b = tile->k->b;
    TILE_SLOTS(tile, slot) {
        ImpExp *offset = blocked ? blocked_offset(tile, slot) : striped_offset(tile, slot);
        offset = gen_let(b, "offset", offset);
        GEN_IF (b, is_within(b, slot, t->filled))
            EACH (i, t->columns) {
                Column own = t->columns.at[i];
                ImpVar *memory = t->memory.at[i].memory;
                ImpExp *start = t->starts.at[i];
                ImpExp *distance = imp_mul(b, imp_convert(b, start->type, offset), t->steps.at[i]);
                ImpExp *address = imp_add(b, start, distance);
                if (t->to_memory)
                    gen_write(b, memory, address, gen_read(b, "x", own.type, own.memory, slot));
                else
                    gen_write(b, own.memory, slot, gen_read(b, "x", own.type, memory, address));
            }
    }
}

static void move(const Tile *tile, const Transfer *t, ImpExp *by_vectors, bool blocked) {
    ImpBuilder *b = tile->k->b;
    if (!t->columns.len) return;
    if (imp_is_int(by_vectors, 0) || tile->shape.vector == 1) {
        move_items(tile, t, blocked);
    } else if (imp_is_int(by_vectors, 1)) {
        move_vectors(tile, t, blocked);
    } else {
        GEN_IF (b, by_vectors) move_vectors(tile, t, blocked);
        GEN_ELSE (b) move_items(tile, t, blocked);
    }
}

static void move_global(const Tile *tile, Accesses accesses, Columns columns, bool to_memory) {
    ImpBuilder *b = tile->k->b;
    Transfer t = {.columns = columns, .filled = tile->filled, .to_memory = to_memory};
    t.starts = exps_new(b->arena, columns.len);
    t.steps = exps_new(b->arena, columns.len);
    t.memory = (Columns){NEW_ARRAY(b->arena, Column, columns.len), columns.len, 0};
    EACH (i, accesses) {
        const Access *access = &accesses.at[i];
        t.memory.at[i] = (Column){access->memory, access->elem};
        t.starts.at[i] = gen_let(b, "start", access_address(b, access, tile->origin));
        t.steps.at[i] = access->address.slopes[tile->origin.len - 1];
    }
    ImpExp *vector = imp_i32(b, (int32_t)tile->shape.vector);
    ImpExp *whole = imp_and(b, tile->aligned, is_zero(b, low_part(b, tile->count, vector)));
    move(tile, &t, whole, false);
}

Columns tile_columns(const Tile *tile, const char *name, ImpExps like) {
    ImpBuilder *b = tile->k->b;
    Columns columns = columns_new(b, name, SPACE_PRIVATE, like, tile->items);
    // A register that is only ever set under a guard counts as live from the kernel's start.
    if (like.len) TILE_SLOTS(tile, slot) columns_write(b, columns, slot, like);
    return columns;
}

static Columns columns_for(const Tile *tile, const char *name, Accesses accesses) {
    return tile_columns(tile, name, tuple_like_accesses(tile->k->b, accesses));
}

void tile_load(Tile *tile, ImpExp *lanes, ImpExp *lane, ImpExp *first, ImpExp *end) {
    ImpBuilder *b = tile->k->b;
    const Nest *n = tile->k->nest;
    tile->lanes = lanes;
    tile->lane = lane;
    tile->blocked = false;
    tile->origin = (ImpExps){0};
    for (size_t level = 0; level < n->inner; level++)
        PUSH(b->arena, &tile->origin, tile->shape.needs.flat ? imp_i64(b, 0) : n->at.at[level]);
    PUSH(b->arena, &tile->origin, gen_let(b, "tile_start", first));
    ImpExp *left = at_least(b, imp_sub(b, end, LAST(tile->origin)), 0);
    ImpExp *size = imp_mul(b, as_i64(b, lanes), tile->items);
    tile->count = gen_let(b, "count", as_i32(b, imp_min(b, left, size)));
    tile->filled = count_striped_slots(tile);
    tile->inputs = columns_for(tile, "loaded", tile->shape.streams);

    move_global(tile, tile->shape.streams, tile->inputs, false);
}

void tile_open_outputs(Tile *tile) {
    tile->outputs = columns_for(tile, "stored", tile->shape.stores);
}

void tile_store(Tile *tile) { move_global(tile, tile->shape.stores, tile->outputs, true); }

static bool is_stored(const Tile *tile, const Output *output) {
    const Nest *n = tile->k->nest;
    Access write = access_of_place(n->l, output->place, n->indices.len);
    return !value_is_array(output->value) && can_move(n, &write, tile->shape.needs.flat);
}

Stage tile_supply(Tile *tile, ImpExp *slot, const Stage *stage) {
    ImpExps values = {0};
    EACH (i, tile->inputs) {
        const Value *v = tile->shape.streams.at[i].read->results.at[0];
        ImpExp *x = gen_read(tile->k->b, v->name ? v->name : "x", v->type.elem,
                             tile->inputs.at[i].memory, slot);
        PUSH(tile->k->arena, &values, x);
    }
    return nest_supply(tile->k->nest, stage, tile->shape.streams, values);
}

ImpExps tile_run(Tile *tile, ImpExp *slot, const Stage *stage, Values wanted, ImpExps fallback) {
    Nest *n = tile->k->nest;
    Arena *arena = n->l->arena;
    Stage rest = tile_supply(tile, slot, stage);
    rest.outputs = (Outputs){0};
    EACH (i, stage->outputs)
        if (!is_stored(tile, &stage->outputs.at[i]))
            PUSH(arena, &rest.outputs, stage->outputs.at[i]);
    Values all = stage->outputs.len ? values_concat(arena, wanted, tile->shape.stored) : wanted;
    ImpExps results = nest_run(n, &rest, all, fallback);
    if (all.len > wanted.len)
        columns_write(n->b, tile->outputs, slot, tuple_from(results, wanted.len));
    results.len = wanted.len;
    return results;
}

Columns tile_exchange(const Tile *tile, ImpExps like) {
    ImpBuilder *b = tile->k->b;
    if (tile->shape.items == 1) return (Columns){0};
    return columns_new(b, "exchange", SPACE_SHARED, like,
                       imp_mul(b, tile->k->block_size, tile->items));
}

void tile_reorder(Tile *tile, const Team *team, Columns columns, Columns exchange,
                  bool to_blocked) {
    ImpBuilder *b = tile->k->b;
    if (!exchange.len) return;
    ImpExp *first_thread = imp_sub(b, tile->k->thread, tile->lane);
    ImpExp *items = as_i32(b, tile->items);
    // Teams that go by columns interleave their cells, as they do their threads.
    ImpExp *start =
        team->by_columns ? team->number : gen_let(b, "team_start", imp_mul(b, first_thread, items));
    Transfer t = {.columns = columns, .memory = exchange, .to_memory = true};
    if (team->by_columns)
        t.filled = imp_select(b, imp_lt(b, team->number, team->spacing), items, imp_i32(b, 0));
    t.starts = exps_new(b->arena, columns.len);
    t.steps = exps_new(b->arena, columns.len);
    EACH (i, columns) {
        t.starts.at[i] = start;
        t.steps.at[i] = team->spacing;
    }
    move(tile, &t, to_blocked ? tile->in_vectors : imp_bool(b, true), !to_blocked);
    kernel_barrier_if(tile->k, imp_not(b, tile->k->alone));
    t.to_memory = false;
    move(tile, &t, to_blocked ? imp_bool(b, true) : tile->in_vectors, to_blocked);
}
