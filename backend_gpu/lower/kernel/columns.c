// columns.c: a reduction of columns in which a thread takes a vector of neighbouring ones.
// To the teams it is a reduction of fewer columns, whose operator is several copies side by side.
#include "backend_gpu/lower/kernel/reduce.h"

enum {
    MOST_COLUMNS = 4,
    ITEMS = 4, // Each is a vector, so this keeps 64 bytes in flight.
    MOST_COST = 32,
    MOST_TOTAL_BYTES = 64,
};

// How many columns fill a vector of every stream that moves with them; 1 if any jumps.
static size_t columns_in_vector(const Nest *n) {
    size_t widest = 0;
    EACH (i, n->streams) {
        const Access *stream = &n->streams.at[i];
        if (access_ignores(stream, n->fastest)) continue;
        if (!imp_is_int(stream->address.slopes[n->fastest], 1)) return 1;
        if (prim_type_bytes(stream->elem) > widest) widest = prim_type_bytes(stream->elem);
    }
    if (!widest) return 1;
    return VECTOR_BYTES / widest < MOST_COLUMNS ? VECTOR_BYTES / widest : MOST_COLUMNS;
}

bool fold_of_column_groups(const Fold *single, Fold *grouped) {
    const Operator *op = single->op;
    Nest *n = op->nest;
    Arena *arena = n->l->arena;
    size_t count = n->fastest == n->inner ? 1 : columns_in_vector(n);
    if (!n->l->target.has_warps || count == 1 || n->tiny || n->needs_scratch || !op->commutes ||
        !single->shape.only_streams || n->body.outputs.len || n->accumulators.len ||
        n->cost + op->cost > MOST_COST || count * tuple_bytes(op->neutral) > MOST_TOTAL_BYTES)
        return false;
    Nest *groups = arena_copy(arena, n, 1, sizeof *n);
    groups->prologue = groups->hoisted = (Stms){0};
    groups->at = exps_new(arena, n->indices.len);
    groups->widths = exps_copy(arena, n->widths);
    groups->widths.at[n->fastest] =
        imp_quot(n->b, n->widths.at[n->fastest], imp_i64(n->b, (int64_t)count));
    Combiners copies = {0};
    for (size_t column = 0; column < count; column++) PUSH_ALL(arena, &copies, op->combiners);
    Operator wide = operator_new(groups, copies);
    *grouped = (Fold){.op = arena_copy(arena, &wide, 1, sizeof wide),
                      .shape = {.vector = 1, .items = ITEMS, .widest = single->shape.widest},
                      .single = single,
                      .columns = count};
    grouped->shape.needs.shared_per_thread = 2 * team_shared_bytes(groups, &wide);
    return true;
}

// The outer indices of one column of the group that the team has entered.
static ImpExps column_indices(const Fold *fold, size_t column) {
    const Nest *groups = fold->op->nest;
    ImpBuilder *b = groups->b;
    ImpExps indices = exps_copy(b->arena, (ImpExps){groups->at.at, groups->inner, 0});
    ImpExp *first = imp_mul(b, indices.at[groups->fastest], imp_i64(b, (int64_t)fold->columns));
    indices.at[groups->fastest] = imp_add(b, first, imp_i64(b, (int64_t)column));
    return indices;
}

static ImpExps total_of(const Fold *fold, ImpExps totals, size_t column) {
    size_t width = totals.len / fold->columns;
    return (ImpExps){totals.at + column * width, width, 0};
}

static ImpExp *vectors_are_aligned(const Fold *fold) {
    const Nest *n = fold->single->op->nest;
    ImpExp *bits = imp_i64(n->b, 0);
    EACH (i, n->streams) {
        const Linear *address = &n->streams.at[i].address;
        if (access_ignores(&n->streams.at[i], n->fastest)) continue;
        bits = imp_or(n->b, bits, address->base);
        EACH (level, n->indices)
            if (level != n->fastest) bits = imp_or(n->b, bits, address->slopes[level]);
    }
    return is_zero(n->b, low_part(n->b, bits, imp_i64(n->b, (int64_t)fold->columns)));
}

// Loads each stream's elements of one item into a vector of `loaded`.
static void load_item(const Fold *fold, Columns loaded, ImpExp *first, ImpExp *item, bool aligned) {
    const Nest *n = fold->single->op->nest;
    ImpBuilder *b = n->b;
    ImpExps indices = column_indices(fold, 0);
    PUSH(b->arena, &indices, item);
    EACH (i, n->streams) {
        const Access *stream = &n->streams.at[i];
        ImpExp *address = gen_let(b, "address", access_address(b, stream, indices)), *x = NULL;
        bool is_common = access_ignores(stream, n->fastest);
        if (aligned && !is_common) {
            gen_vector(b, stream->elem, fold->columns, loaded.at[i].memory, first, stream->memory,
                       address);
            continue;
        }
        for (int32_t column = 0; column < (int32_t)fold->columns; column++) {
            if (!x || !is_common)
                x = gen_read(b, "x", stream->elem, stream->memory,
                             imp_add(b, address, imp_i64(b, column)));
            gen_write(b, loaded.at[i].memory, imp_add(b, first, imp_i32(b, column)), x);
        }
    }
}

// A thread's items in one turn, and for each of its columns the values of that column's own code.
typedef struct {
    const Fold *fold;
    const Team *team;
    ImpExp *start, *items;
    ImpExps rows[MOST_COLUMNS];
    Columns loaded;
} Turn;

// Opens two blocks, which run for each item of the turn. Returns its place in `loaded`.
static ImpExp *open_slots(const Turn *t, ImpExp **item) {
    ImpBuilder *b = t->team->k->b;
    ImpExp *slot = gen_open_for(b, "slot", NULL, t->items, NULL, true);
    *item = gen_let(b, "item", imp_add(b, t->start, as_i64(b, imp_mul(b, slot, t->team->lanes))));
    gen_open_if(b, imp_lt(b, *item, t->team->end));
    return imp_mul(b, slot, imp_i32(b, (int32_t)t->fold->columns));
}

static void close_slots(ImpBuilder *b) {
    gen_leave(b);
    gen_leave(b);
}

static void load_turn(const Turn *t, bool aligned) {
    ImpExp *item = NULL, *first = open_slots(t, &item);
    load_item(t->fold, t->loaded, first, item, aligned);
    close_slots(t->team->k->b);
}

static void fold_turn(const Turn *t, ImpExps totals) {
    const Fold *single = t->fold->single;
    Nest *n = single->op->nest;
    ImpBuilder *b = n->b;
    ImpExp *item = NULL, *first = open_slots(t, &item);
    for (size_t column = 0; column < t->fold->columns; column++) {
        lower_bind_scalars(n->l, nest_row_scalars(n), t->rows[column]);
        nest_enter_item(n, item);
        ImpExps loaded = columns_read(b, t->loaded, imp_add(b, first, imp_i32(b, (int32_t)column)));
        Stage rest = nest_supply(n, single->stage, n->streams, loaded);
        operator_append(single->op, total_of(t->fold, totals, column),
                        nest_run(n, &rest, single->operands, single->op->neutral));
    }
    close_slots(b);
}

void fold_column_group(const Fold *fold, const Team *team, ImpExp *items, ImpExps totals) {
    Nest *n = fold->single->op->nest;
    ImpBuilder *b = n->b;
    Turn t = {fold, team, .items = as_i32(b, items)};
    for (size_t column = 0; column < fold->columns; column++) {
        nest_enter_row(n, column_indices(fold, column), team->active);
        t.rows[column] = lower_scalars(n->l, nest_row_scalars(n));
    }
    ImpExp *first = imp_add(b, team->first, as_i64(b, team->lane));
    ImpExp *places = imp_mul(b, items, imp_i64(b, (int64_t)fold->columns));
    ImpExps zeros = tuple_like_accesses(b, n->streams);
    GEN_FOR_STEP (b, start, first, team->end, imp_mul(b, as_i64(b, team->lanes), items)) {
        t.start = start;
        t.loaded = columns_new(b, "loaded", SPACE_PRIVATE, zeros, places);
        GEN_UNROLLED (b, place, as_i32(b, places)) columns_write(b, t.loaded, place, zeros);
        GEN_IF (b, vectors_are_aligned(fold)) load_turn(&t, true);
        GEN_ELSE (b) load_turn(&t, false);
        fold_turn(&t, totals);
    }
}

void finish_column_group(const Fold *fold, ImpExps totals) {
    Nest *n = fold->single->op->nest;
    for (size_t column = 0; column < fold->columns; column++) {
        nest_enter_row(n, column_indices(fold, column), imp_bool(n->b, true));
        nest_finish_row(n, total_of(fold, totals, column));
    }
}
