// common_reads.c: a block takes a run of one row's items, so a loop whose count is the same along
// the row is the same for all its threads. In an innermost loop, each thread works out what one
// trip has in common for all items and stages it. A thread's few items then take those trips in
// lockstep.
#include "backend_gpu/lower/tiling/common_reads.h"

#include "backend_gpu/lower/tiling/interior.h"
#include "backend_gpu/lower/tiling/lockstep.h"

enum {
    BLOCK_SIZE = 64,
    ITEMS = 2,
    FEWEST_ITEMS = 1 << 11,
    FEWEST_TRIPS = 32, // If their number is a constant.
    MOST_BYTES = 64,   // That a loop stages for a trip, or that it carries.
    MOST_COST = 512,
};

typedef struct {
    Arena *arena;
    Kernel *k;
    LockstepCode copy;
    Map staged; // From loops to their Values.
    size_t bytes;
    ImpExp *items;
    ImpExps origin, indices; // Of the block's first item, and of the one that is open.
    ImpExp *exists;
} Sharing;

static bool varies(const Sharing *x, const Value *v) {
    return map_get(&x->copy.varying, v) != NULL;
}

// The common values that items use, of those that come from a read in this trip.
static Values find_staged(const Sharing *x, const Block *body) {
    Arena *arena = x->arena;
    Map read = {0}, taken = {0};
    Values staged = {0}, used = values_copy(arena, body->yields);
    EACH (i, body->stms) {
        Stm *s = body->stms.at[i];
        Values operands = stm_free_values(arena, s);
        bool from_read = stm_contains(s, STM_INDEX);
        EACH (k, operands) from_read |= map_get(&read, operands.at[k]) != NULL;
        if (s->results.len && varies(x, s->results.at[0]))
            PUSH_ALL(arena, &used, operands);
        else if (from_read)
            EACH (k, s->results) map_add(arena, &read, s->results.at[k]);
    }
    EACH (i, used) {
        Value *v = used.at[i];
        if (v->type.kind == CORE_SCALAR && map_get(&read, v) && map_add(arena, &taken, v))
            PUSH(arena, &staged, v);
    }
    return staged;
}

static bool choose_staged(Sharing *x) {
    Arena *arena = x->arena;
    EACH (i, x->copy.loops) {
        const Stm *loop = x->copy.loops.at[i];
        int64_t trips = 0;
        if (values_bytes(loop->results) > MOST_BYTES) return false;
        if (cost_of(loop->loop.body->stms) > MOST_COST ||
            (value_as_int(loop->loop.count, &trips) && trips < FEWEST_TRIPS))
            continue;
        Values staged = find_staged(x, loop->loop.body);
        if (!staged.len || values_bytes(staged) > MOST_BYTES) continue;
        map_put(arena, &x->staged, loop, arena_copy(arena, &staged, 1, sizeof staged));
        x->bytes += values_bytes(staged);
    }
    return x->bytes > 0;
}

// Tiles would not make another read in a loop coalesce, as the other kernels may.
static bool loops_read_only_in_common(const Nest *n) {
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (read->in_loop && !access_ignores(read, n->inner) &&
            !access_is_adjacent(read, n->inner) && !access_is_gather(read, n->inner))
            return false;
    }
    return true;
}

// Items beyond the row's end repeat its last.
static ImpExp *open_items(Lockstep *steps) {
    Sharing *x = steps->data;
    Kernel *k = x->k;
    ImpBuilder *b = k->b;
    const Nest *n = k->nest;
    ImpExp *item = gen_open_for(b, "item", NULL, as_i32(b, x->items), NULL, true);
    ImpExp *offset = as_i64(b, imp_add(b, imp_mul(b, item, k->threads), k->thread));
    ImpExp *index = gen_let(b, "index", imp_add(b, LAST(x->origin), offset));
    x->exists = imp_lt(b, index, LAST(n->widths));
    x->indices = exps_copy(k->arena, x->origin);
    LAST(x->indices) =
        gen_let(b, "i", imp_min(b, index, imp_sub(b, LAST(n->widths), imp_i64(b, 1))));
    lower_bind_scalar(n->l, LAST(n->indices), LAST(x->indices));
    return item;
}

static void repeat_staged(Lockstep *steps, const Stm *loop, ImpExp *count, Values staged) {
    Kernel *k = ((const Sharing *)steps->data)->k;
    ImpBuilder *b = k->b;
    PrimType type = count->type;
    Columns tile = columns_new(b, "staged", SPACE_SHARED, tuple_like(b, staged), k->block_size);
    count = gen_let(b, "trips", as_i64(b, count));
    GEN_ROLLED (b, first, NULL, count, k->block_size) {
        ImpExp *left =
            gen_let(b, "left", as_i32(b, imp_min(b, imp_sub(b, count, first), k->block_size)));
        GEN_IF (b, imp_lt(b, k->thread, left)) {
            ImpExp *trip = imp_convert(b, type, imp_add(b, first, as_i64(b, k->thread)));
            columns_write(b, tile, k->thread, lockstep_common(steps, loop, trip, staged));
        }
        gen_barrier(b, FENCE_LOCAL);
        GEN_FOR (b, step, left) {
            ImpExps values = columns_read(b, tile, step);
            EACH (i, staged) lower_bind_scalar(steps->l, staged.at[i], values.at[i]);
            lockstep_trip(steps, loop, imp_convert(b, type, imp_add(b, first, as_i64(b, step))),
                          staged);
        }
        gen_barrier(b, FENCE_LOCAL);
    }
}

static void repeat(Lockstep *steps, Stm *loop, ImpExp *count) {
    const Values *staged = map_get(&((const Sharing *)steps->data)->staged, loop);
    if (staged)
        repeat_staged(steps, loop, count, *staged);
    else
        GEN_FOR (steps->l->b, trip, count) lockstep_trip(steps, loop, trip, (Values){0});
}

static void launch(Sharing *x, ImpExp *length) {
    Kernel *k = x->k;
    Nest *n = k->nest;
    ImpBuilder *b = k->b;
    ImpExps tiles = exps_copy(k->arena, n->widths);
    LAST(tiles) = gen_let(b, "tiles", imp_div_up(b, LAST(tiles), length));
    Unflattener to_tile = unflattener_new(n->l, tiles);
    kernel_open(k, "", unflattener_size(b, &to_tile), NULL);
    x->origin = unflatten(b, &to_tile, as_i64(b, k->block));
    LAST(x->origin) = gen_let(b, "first", imp_mul(b, LAST(x->origin), length));
    for (size_t level = 0; level < n->inner; level++)
        lower_bind_scalar(n->l, n->indices.at[level], x->origin.at[level]);
    Lockstep steps = {n->l, x->copy.loops, x->items, open_items, 1, .repeat = repeat, .data = x};
    lockstep_run_loops(&steps, x->copy.code->stms);
    // An item may be stored where it was read, by those that repeat it too.
    gen_barrier(b, FENCE_LOCAL);
    ImpExp *item = open_items(&steps);
    GEN_IF (b, x->exists) {
        Nest rest = {.l = n->l, .b = b, .attempts = n->attempts};
        Stage stage = {x->copy.code, lockstep_resume(&steps, item, x->copy.code->yields), {0}};
        ImpExps results = nest_run(&rest, &stage, x->copy.code->yields, (ImpExps){0});
        EACH (i, results) ref_write(b, n->body.outputs.at[i].place, x->indices.at, results.at[i]);
    }
    lockstep_close(&steps);
    kernel_close(k);
}

static bool checks(Stms stms) {
    Block code = {.stms = stms};
    return block_contains(&code, STM_ASSERT) || block_contains(&code, STM_CALL);
}

size_t common_reads_open(Nest *n) {
    if (n->tiny || n->epilogue.block || !n->extents.len || n->needs_scratch ||
        checks(n->prologue) || !loops_read_only_in_common(n))
        return 0;
    Sharing x = {.arena = n->l->arena};
    Block code = item_code(n);
    if (!lockstep_copy(&x.copy, n->l, &code, VALUES(LAST(n->indices)), 0) || !choose_staged(&x))
        return 0;
    ImpBuilder *b = n->b;
    Kernel *k = x.k = kernel_new(n, "common_reads", (KernelDefaults){BLOCK_SIZE, 16, x.bytes});
    x.items =
        kernel_size_within(k, "patch", SIZE_REGISTER_TILE, ITEMS, ITEMS, (SizeRange){1, 8, false});
    ImpExp *length = gen_let(b, "run_length", imp_mul(b, k->block_size, x.items));
    ImpExp *enough =
        kernel_reaches(k, "rows", FEWEST_ITEMS, FEWEST_ITEMS, nest_size(n, n->indices.len));
    // At least three quarters of the blocks' items must exist.
    ImpExp *padded = imp_mul(b, imp_div_up(b, LAST(n->widths), length), length);
    ImpExp *filled =
        imp_le(b, imp_sub(b, padded, imp_quot(b, padded, imp_i64(b, 4))), LAST(n->widths));
    GEN_IF (b, imp_and(b, imp_and(b, enough, filled), imp_not(b, k->alone))) launch(&x, length);
    gen_open_else(b);
    program_remark(
        n->l->program, n->span, "tiling",
        "is tiled: what a row's items all read in their loops is staged once for each block");
    return 1;
}
