// short_batches.c: a CPU's reduction of many short, contiguous rows. A batch of rows is one
// run of each array, so its items fill whole vectors however short the rows are. While the rows'
// length is even, vectors then join neighbouring operands in pairs, which keeps their order. What
// remains of the rows is folded a column at a time.
#include "backend_gpu/lower/rows/rows.h"
#include "backend_gpu/lower/rows/short_rows.h"
#include "backend_gpu/plan/traits.h"

enum {
    BATCH_ITEMS = 512, // With their pairs, these stay in the first-level cache.
    LONG_ROW = BATCH_ITEMS / IMP_LANES + 1,
    FEWEST_ROWS = 64,
    MOST_OPERAND_BYTES = 16,
    MOST_OPERATOR_COST = 32,
};

typedef struct {
    Kernel *k;
    const Fold *fold;
    Nest *items; // The nest without the code of its rows.
    // On the host.
    ImpExp *width, *batch_rows;
    ImpExp *halvings, *remaining; // How often the width can be halved, and what that leaves.
    Unflattener to_row;
    Columns operands; // In the kernel. Each level of pairs follows the one before.
} Batches;

static void compute_operands(const Batches *s, ImpExp *first, ImpExp *count) {
    ImpBuilder *b = s->k->b;
    Nest *n = s->k->nest;
    GEN_INDEPENDENT (b, slot, NULL, count, NULL) {
        ImpExp *item = gen_let(b, "item", imp_add(b, first, slot));
        ImpExps loaded = {0};
        EACH (i, n->streams) {
            const Access *stream = &n->streams.at[i];
            ImpExp *address = imp_add(b, stream->address.base, item);
            PUSH(b->arena, &loaded, gen_read(b, "x", stream->elem, stream->memory, address));
        }
        Stage rest = nest_supply(n, &n->body, n->streams, loaded);
        columns_write(b, s->operands, slot,
                      nest_run(s->items, &rest, s->fold->operands, (ImpExps){0}));
    }
}

// Returns where the last level starts.
static ImpExp *join_pairs(const Batches *s, ImpExp *count) {
    ImpBuilder *b = s->k->b;
    ImpExp *start = gen_var(b, "start", imp_i64(b, 0)), *two = imp_i64(b, 2);
    GEN_FOR (b, level, s->halvings) {
        ImpExp *from = gen_let(b, "from", start);
        ImpExp *length = gen_let(b, "length", imp_binary(b, OP_LSHR, count, level));
        ImpExp *to = gen_let(b, "to", imp_add(b, from, length));
        GEN_INDEPENDENT (b, pair, NULL, gen_let(b, "pairs", high_part(b, length, two)), NULL) {
            ImpExp *left = imp_add(b, from, imp_mul(b, pair, two));
            ImpExps lefts = columns_read(b, s->operands, left);
            ImpExps rights = columns_read(b, s->operands, imp_add(b, left, imp_i64(b, 1)));
            columns_write(b, s->operands, imp_add(b, to, pair),
                          operator_apply(s->fold->op, lefts, rights));
        }
        gen_set(b, start, to);
    }
    return start;
}

static void append_column(const Batches *s, Columns totals, ImpExp *rows, ImpExp *first,
                          ImpExp *pitch) {
    ImpBuilder *b = s->k->b;
    GEN_INDEPENDENT (b, row, NULL, rows, NULL) {
        ImpExps left = columns_read(b, totals, row);
        ImpExps right = columns_read(b, s->operands, imp_add(b, first, imp_mul(b, row, pitch)));
        columns_write(b, totals, row, operator_apply(s->fold->op, left, right));
    }
}

static void finish_rows(const Batches *s, ImpExp *first_row, ImpExp *rows, ImpExp *start) {
    ImpBuilder *b = s->k->b;
    const Operator *op = s->fold->op;
    Columns totals = columns_new(b, "totals", SPACE_PRIVATE, op->neutral, imp_i64(b, BATCH_ITEMS));
    GEN_INDEPENDENT (b, row, NULL, rows, NULL) columns_write(b, totals, row, op->neutral);
    GEN_IF (b, exceeds(b, s->remaining, 1))
        GEN_FOR (b, column, s->remaining)
            append_column(s, totals, rows, imp_add(b, start, column), s->remaining);
    GEN_ELSE (b) append_column(s, totals, rows, start, imp_i64(b, 1));
    GEN_INDEPENDENT (b, row, NULL, rows, NULL) {
        ImpExps indices = unflatten(b, &s->to_row, gen_let(b, "row", imp_add(b, first_row, row)));
        nest_enter_row(s->k->nest, indices, imp_bool(b, true));
        nest_finish_row(s->k->nest, columns_read(b, totals, row));
    }
}

static void launch_batches(Batches *s) {
    Kernel *k = s->k;
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    ImpExp *rows = gen_let(b, "rows", nest_size(n, n->inner)), *lanes = imp_i64(b, IMP_LANES);
    ImpExp *vectors = imp_quot(b, imp_i64(b, BATCH_ITEMS / IMP_LANES), s->width);
    s->batch_rows = gen_let(b, "batch_rows", imp_mul(b, vectors, lanes));
    s->halvings = gen_let(b, "halvings", as_i64(b, imp_unary(b, OP_CTZ, s->width)));
    s->remaining = gen_let(b, "remaining", imp_binary(b, OP_LSHR, s->width, s->halvings));
    s->to_row = unflattener_new(n->l, (ImpExps){n->widths.at, n->inner, 0});
    kernel_open(k, "", imp_div_up(b, rows, s->batch_rows), NULL);
    s->operands = columns_new(b, "operands", SPACE_PRIVATE, s->fold->op->neutral,
                              imp_i64(b, 2 * (int64_t)BATCH_ITEMS));
    KERNEL_BLOCKS(k, batch) {
        ImpExp *first_row = gen_let(b, "first_row", imp_mul(b, batch, s->batch_rows));
        ImpExp *own =
            gen_let(b, "own_rows", imp_min(b, imp_sub(b, rows, first_row), s->batch_rows));
        ImpExp *count = gen_let(b, "count", imp_mul(b, own, s->width));
        compute_operands(s, gen_let(b, "first", imp_mul(b, first_row, s->width)), count);
        finish_rows(s, first_row, own, gen_let(b, "start", join_pairs(s, count)));
    }
    kernel_close(k);
}

// Anything else that an item took from its row would cost it a division and a gather.
static bool items_use_only_streams(Nest *n, const Fold *fold) {
    EACH (i, n->streams)
        if (!access_is_flat(&n->streams.at[i], n->widths)) return false;
    Map own = values_set(n->l->arena, n->indices);
    const Stms lists[] = {n->prologue, n->hoisted};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        EACH (i, lists[list])
            EACH (k, lists[list].at[i]->results)
                map_add(n->l->arena, &own, lists[list].at[i]->results.at[k]);
    Block rest = {.yields = fold->operands};
    EACH (i, n->body.stms)
        if (!nest_stream(n, n->body.stms.at[i])) PUSH(n->l->arena, &rest.stms, n->body.stms.at[i]);
    Values inputs = block_free_values(n->l->arena, &rest);
    EACH (i, inputs)
        if (map_get(&own, inputs.at[i])) return false;
    return n->streams.len > 0;
}

size_t kernel_short_batches_open(const Fold *fold) {
    const Operator *op = fold->op;
    Nest *n = op->nest;
    ImpBuilder *b = n->b;
    if (n->l->target.has_warps || nest_has_one_row(n) || n->tiny || n->needs_scratch ||
        n->accumulators.len || n->body.outputs.len || !op->harmless ||
        op->cost > MOST_OPERATOR_COST || tuple_bytes(op->neutral) > MOST_OPERAND_BYTES ||
        !items_use_only_streams(n, fold))
        return 0;
    Batches s = {kernel_of_lone_threads(n, "short_batches"), fold, .width = LAST(n->widths)};
    s.items = arena_copy(b->arena, n, 1, sizeof *n);
    s.items->prologue = s.items->hoisted = (Stms){0};
    ImpExp *many = kernel_reaches(s.k, "rows", INT64_MAX, FEWEST_ROWS, nest_size(n, n->inner));
    ImpExp *is_short = imp_and(b, exceeds(b, s.width, 0), imp_lt(b, s.width, imp_i64(b, LONG_ROW)));
    // A row that fills a vector is better off by itself, unless pairs take most of it.
    ImpExp *halves_well = is_zero(b, low_part(b, s.width, imp_i64(b, 4)));
    is_short =
        imp_and(b, is_short, imp_or(b, halves_well, imp_lt(b, s.width, imp_i64(b, IMP_LANES))));
    GEN_IF (b, imp_and(b, many, is_short)) launch_batches(&s);
    gen_open_else(b);
    return 1;
}
