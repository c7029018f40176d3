// lookback.c: a tile publishes first its own total and then its prefix, the total of its row
// up to its end. A status is the value cut into 32-bit pieces, each in a 64-bit word beside a tag
// that says which launch wrote it and which of the two it is. A reader that finds equal tags on all
// the words has a whole value, so no fence is needed and the words never need clearing.
#include "backend_gpu/lower/kernel/lookback.h"

enum { PIECE_BITS = 32, LAST_RUN = INT32_MAX };

static size_t pieces_of(const ImpExp *value) {
    return prim_type_bytes(value->type) > sizeof(uint32_t) ? 2 : 1;
}

LookBack lookback_with_statuses(Team *team, const char *kind, size_t words, int64_t last_run) {
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    Lowering *l = k->nest->l;
    LookBack back = {.team = team};
    ImpExp *cut = exceeds(b, team->chunks, 1);
    back.tiles = gen_let(b, "tiles",
                         imp_select(b, cut, imp_mul(b, team->rows, team->chunks), imp_i64(b, 0)));
    back.tickets = kernel_tickets(k, as_i64(b, cut));
    const char *statuses = arena_format(k->arena, "%s_statuses", kind);
    ImpExp *run = kernel_persistent_count(l, arena_format(k->arena, "%s_run", kind));
    GEN_IF (b, imp_eq(b, run, imp_i64(b, last_run))) {
        gen_set(b, run, imp_i64(b, 0));
        kernel_forget(l, statuses);
    }
    gen_set(b, run, imp_add(b, run, imp_i64(b, 1)));
    back.run = gen_let(b, "run", imp_convert(b, PRIM_U32, run));
    ImpExp *count = imp_mul(b, back.tiles, imp_i64(b, (int64_t)words));
    back.statuses = kernel_persistent(l, statuses, PRIM_U64, count);
    return back;
}

LookBack lookback_new(Team *team, const Operator *op) {
    size_t words = 0;
    EACH (i, op->neutral) words += pieces_of(op->neutral.at[i]);
    LookBack back = lookback_with_statuses(team, "scan", words, LAST_RUN);
    back.op = op;
    return back;
}

ImpExp *lookback_take_tile(LookBack *back) {
    Kernel *k = back->team->k;
    ImpBuilder *b = k->b;
    ImpExp *zero = imp_i32(b, 0), *tile = gen_var(b, "tile", k->block);
    ImpVar *taken = gen_block(b, "taken", SPACE_SHARED, PRIM_I32, imp_i64(b, 1));
    GEN_IF (b, exceeds(b, back->team->chunks, 1)) {
        GEN_IF (b, is_zero(b, k->thread)) {
            ImpExp *ticket = gen_atomic(b, ATOMIC_ADD, back->tickets, zero, imp_i32(b, 1));
            GEN_IF (b, imp_eq(b, imp_add(b, ticket, imp_i32(b, 1)), as_i32(b, back->tiles)))
                gen_atomic(b, ATOMIC_WRITE, back->tickets, zero, zero);
            gen_write(b, taken, zero, ticket);
        }
        gen_barrier(b, FENCE_LOCAL);
        gen_set(b, tile, gen_read(b, "ticket", PRIM_I32, taken, zero));
    }
    back->tile = gen_let(b, "tile", as_i64(b, tile));
    return back->tile;
}

static ImpExp *word_index(const LookBack *back, size_t word, ImpExp *tile) {
    ImpBuilder *b = back->team->k->b;
    return imp_add(b, imp_mul(b, back->tiles, imp_i64(b, (int64_t)word)), tile);
}

ImpExp *lookback_tag(const LookBack *back, bool prefix) {
    ImpBuilder *b = back->team->k->b;
    return imp_add(b, imp_add(b, back->run, back->run), imp_int(b, PRIM_U32, prefix));
}

static ImpExp *upper_half(ImpBuilder *b, ImpExp *word) {
    return imp_convert(b, PRIM_U32, imp_binary(b, OP_LSHR, word, imp_i64(b, PIECE_BITS)));
}

static ImpExp *join_halves(ImpBuilder *b, ImpExp *upper, ImpExp *lower) {
    upper = imp_convert(b, PRIM_U64, imp_convert(b, PRIM_U32, upper));
    lower = imp_convert(b, PRIM_U64, imp_convert(b, PRIM_U32, lower));
    return imp_or(b, imp_binary(b, OP_SHL, upper, imp_i64(b, PIECE_BITS)), lower);
}

static void publish(const LookBack *back, ImpExps values, bool prefix) {
    ImpBuilder *b = back->team->k->b;
    size_t word = 0;
    EACH (i, values) {
        ImpExp *bits = bits_of(b, values.at[i]);
        for (size_t piece = 0; piece < pieces_of(values.at[i]); piece++) {
            ImpExp *status =
                join_halves(b, lookback_tag(back, prefix), piece ? upper_half(b, bits) : bits);
            gen_atomic(b, ATOMIC_WRITE, back->statuses, word_index(back, word++, back->tile),
                       status);
        }
    }
}

// What a warp saw of 32 neighbouring tiles, the earliest in lane 0.
typedef struct {
    ImpExps values;
    ImpExp *prefixes; // A ballot.
} Window;

// Reads a tile's status into `values`, and returns its tag, or 0 if the words disagree.
static ImpExp *read_status(const LookBack *back, ImpExp *tile, ImpExps values) {
    ImpBuilder *b = back->team->k->b;
    ImpExp *tag = NULL, *agree = imp_bool(b, true);
    size_t word = 0;
    EACH (i, values) {
        ImpExp *bits = NULL;
        for (size_t piece = 0; piece < pieces_of(values.at[i]); piece++) {
            ImpExp *status =
                gen_atomic_read(b, PRIM_U64, back->statuses, word_index(back, word++, tile));
            if (!tag) tag = upper_half(b, status);
            agree = imp_and(b, agree, imp_eq(b, tag, upper_half(b, status)));
            bits = piece ? join_halves(b, status, bits) : status;
        }
        gen_set(b, values.at[i], from_bits(b, values.at[i]->type, bits));
    }
    return imp_select(b, agree, tag, imp_int(b, PRIM_U32, 0));
}

// Waits for the tiles that end `behind` tiles before ours. Lanes before the row's start see
// neutral totals; the row's first tile is always a prefix, so no search goes past it.
static Window await_window(const LookBack *back, ImpExp *behind) {
    Kernel *k = back->team->k;
    ImpBuilder *b = k->b;
    ImpExp *distance = imp_sub(b, imp_add(b, behind, imp_i32(b, WARP_SIZE)), k->thread);
    distance = gen_let(b, "distance", as_i64(b, distance));
    Window window = {.values = tuple_vars(b, "seen", back->op->neutral)};
    ImpExp *tag = gen_var(b, "tag", lookback_tag(back, false));
    ImpExp *waiting = gen_var(b, "waiting", imp_bool(b, true));
    GEN_WHILE (b, waiting) {
        GEN_IF (b, imp_le(b, distance, back->team->chunk))
            gen_set(b, tag, read_status(back, imp_sub(b, back->tile, distance), window.values));
        ImpExp *stale =
            imp_ne(b, imp_or(b, tag, imp_int(b, PRIM_U32, 1)), lookback_tag(back, true));
        gen_set(b, waiting, gen_vote(b, VOTE_ANY, stale));
        GEN_IF (b, waiting) gen_pause(b);
    }
    window.prefixes = gen_vote(b, VOTE_BALLOT, imp_eq(b, tag, lookback_tag(back, true)));
    return window;
}

// The lane with the latest prefix, or -1.
static ImpExp *latest_prefix(ImpBuilder *b, Window window) {
    ImpExp *zeros = imp_unary(b, OP_CLZ, window.prefixes);
    return gen_let(b, "latest", imp_sub(b, imp_i32(b, WARP_SIZE - 1), zeros));
}

static void search_by_trees(const LookBack *back, ImpExps carry) {
    Kernel *k = back->team->k;
    ImpBuilder *b = k->b;
    ImpExp *behind = gen_var(b, "behind", imp_i32(b, 0));
    ImpExp *searching = gen_var(b, "searching", imp_bool(b, true));
    GEN_WHILE (b, searching) {
        Window window = await_window(back, behind);
        GEN_IF (b, imp_lt(b, k->thread, latest_prefix(b, window)))
            tuple_set(b, window.values, back->op->neutral);
        warp_reduce(back->op, window.values, k->thread, imp_i32(b, WARP_SIZE));
        GEN_IF (b, is_zero(b, k->thread)) operator_prepend(back->op, window.values, carry);
        gen_set(b, searching, is_zero(b, window.prefixes));
        gen_set(b, behind, imp_add(b, behind, imp_i32(b, WARP_SIZE)));
    }
}

// Goes back to a prefix and then folds forwards, one total at a time. Every prefix is then the
// strictly left-to-right fold of its row's tiles, wherever the search happened to stop.
static void search_in_order(const LookBack *back, ImpExps carry) {
    ImpBuilder *b = back->team->k->b;
    ImpExp *behind = gen_var(b, "behind", imp_i32(b, 0));
    ImpExp *found = gen_var(b, "found", imp_bool(b, false));
    GEN_WHILE (b, imp_le(b, imp_i32(b, 0), behind)) {
        Window window = await_window(back, behind);
        ImpExp *latest = latest_prefix(b, window);
        GEN_IF (b, imp_not(b, is_zero(b, window.prefixes))) {
            gen_set(b, found, imp_bool(b, true));
            tuple_set(b, carry, tuple_shuffle(b, SHUFFLE_INDEX, window.values, latest));
        }
        GEN_IF (b, found)
            GEN_FOR_STEP (b, lane, imp_add(b, latest, imp_i32(b, 1)), imp_i32(b, WARP_SIZE), NULL)
                operator_append(back->op, carry,
                                tuple_shuffle(b, SHUFFLE_INDEX, window.values, lane));
        ImpExp *move = imp_select(b, found, imp_i32(b, -WARP_SIZE), imp_i32(b, WARP_SIZE));
        gen_set(b, behind, imp_add(b, behind, move));
    }
}

ImpExps lookback_carry(const LookBack *back, ImpExps total) {
    Kernel *k = back->team->k;
    ImpBuilder *b = k->b;
    ImpExps carry = tuple_vars(b, "carry", back->op->neutral);
    Columns handed = columns_new(b, "carried", SPACE_SHARED, carry, imp_i64(b, 1));
    GEN_IF (b, exceeds(b, back->team->chunks, 1)) {
        ImpExp *first_warp = imp_lt(b, k->thread, imp_i32(b, WARP_SIZE));
        GEN_IF (b, imp_and(b, first_warp, exceeds(b, back->team->chunk, 0))) {
            GEN_IF (b, is_zero(b, k->thread)) publish(back, total, false);
            if (back->op->rounds)
                search_in_order(back, carry);
            else
                search_by_trees(back, carry);
        }
        GEN_IF (b, is_zero(b, k->thread)) {
            publish(back, operator_apply(back->op, carry, total), true);
            columns_write(b, handed, imp_i32(b, 0), carry);
        }
        gen_barrier(b, FENCE_LOCAL);
        tuple_set(b, carry, columns_read(b, handed, imp_i32(b, 0)));
    }
    return carry;
}
