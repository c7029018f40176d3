// vector_fold.c: an operator that commutes keeps several vectors of totals, which take items in
// turn. Any other is applied as a tree over each tile, so that one vector operation joins many
// pairs of neighbours.
#include "backend_gpu/lower/vector_fold.h"

enum {
    TOTAL_BYTES = 512,
    MOST_VECTORS = 4, // These hide an addition's latency.
    UNROLLED_COST = 96,
    RUN_LENGTH = 1 << 14, // Longer float sums would lose their small terms.
    NEIGHBOURS = 4,
    TREE_LEVELS = 3,
};

typedef struct {
    const Operator *op;
    ImpBuilder *b;
    FoldItem *item;
    const void *data;
    ImpExp *next, *end; // `next` is a variable.
    ImpExps total;
} Folding;

static ImpExp *has_items(const Folding *f, int64_t count) {
    return imp_le(f->b, imp_i64(f->b, count), imp_sub(f->b, f->end, f->next));
}

static ImpExp *plus(ImpBuilder *b, ImpExp *x, int64_t n) { return imp_add(b, x, imp_i64(b, n)); }

static void combine_at(const Folding *f, Columns totals, ImpExp *place, ImpExps right) {
    columns_write(f->b, totals, place,
                  operator_apply(f->op, columns_read(f->b, totals, place), right));
}

static void add_up_ways(const Folding *f, Columns totals, int64_t ways) {
    ImpBuilder *b = f->b;
    for (int64_t half = ways / 2; half; half /= 2) {
        ImpExp *count = imp_i64(b, half);
        ImpExp *way = half >= IMP_LANES ? gen_open_independent(b, "way", NULL, count, NULL)
                                        : gen_open_for(b, "way", NULL, count, NULL, true);
        combine_at(f, totals, way, columns_read(b, totals, plus(b, way, half)));
        gen_leave(b);
    }
    operator_append(f->op, f->total, columns_read(b, totals, imp_i64(b, 0)));
}

static void fold_in_ways(const Folding *f, int64_t vectors) {
    ImpBuilder *b = f->b;
    int64_t ways = vectors * IMP_LANES;
    GEN_WHILE (b, has_items(f, ways)) {
        Columns totals = columns_new(b, "totals", SPACE_PRIVATE, f->total, imp_i64(b, ways));
        GEN_INDEPENDENT (b, way, NULL, imp_i64(b, ways), NULL)
            columns_write(b, totals, way, f->op->neutral);
        ImpExp *left = imp_min(b, imp_sub(b, f->end, f->next), imp_i64(b, RUN_LENGTH * ways));
        ImpExp *stop = gen_let(b, "stop", imp_add(b, f->next, imp_and(b, left, imp_i64(b, -ways))));
        GEN_FOR_STEP (b, start, gen_let(b, "from", f->next), stop, imp_i64(b, ways))
            GEN_UNROLLED (b, vector, imp_i64(b, vectors))
                GEN_INDEPENDENT (b, lane, NULL, imp_i64(b, IMP_LANES), NULL) {
                    ImpExp *way = imp_add(b, lane, imp_mul(b, vector, imp_i64(b, IMP_LANES)));
                    combine_at(f, totals, way, f->item(f->data, imp_add(b, way, start)));
                }
        add_up_ways(f, totals, ways);
        gen_set(b, f->next, stop);
    }
}

// Each level joins runs of neighbours from the level before, or at first from the items.
static void fold_in_trees(const Folding *f) {
    ImpBuilder *b = f->b;
    int64_t tile = IMP_LANES;
    for (size_t level = 0; level < TREE_LEVELS; level++) tile *= NEIGHBOURS;
    GEN_WHILE (b, has_items(f, tile)) {
        ImpExp *start = gen_let(b, "start", f->next);
        Columns below = {0};
        for (int64_t count = tile / NEIGHBOURS; count >= IMP_LANES; count /= NEIGHBOURS) {
            Columns joined = columns_new(b, "joined", SPACE_PRIVATE, f->total, imp_i64(b, count));
            GEN_FOR (b, run, imp_i64(b, count)) {
                ImpExps own = {0};
                for (int64_t i = 0; i < NEIGHBOURS; i++) {
                    ImpExp *place = plus(b, imp_mul(b, run, imp_i64(b, NEIGHBOURS)), i);
                    ImpExps right = below.len ? columns_read(b, below, place)
                                              : f->item(f->data, imp_add(b, start, place));
                    own = i ? operator_apply(f->op, own, right) : right;
                }
                columns_write(b, joined, run, own);
            }
            below = joined;
        }
        GEN_FOR (b, run, imp_i64(b, IMP_LANES))
            operator_append(f->op, f->total, columns_read(b, below, run));
        gen_set(b, f->next, plus(b, start, tile));
    }
}

// Only the items go in vectors, a tile at a time; the operator then takes them one by one.
static void fold_after_tiles(const Folding *f) {
    ImpBuilder *b = f->b;
    ImpExp *tile = imp_i64(b, IMP_LANES);
    GEN_WHILE (b, has_items(f, IMP_LANES)) {
        ImpExp *start = gen_let(b, "start", f->next);
        Columns operands = columns_new(b, "operands", SPACE_PRIVATE, f->total, tile);
        GEN_INDEPENDENT (b, lane, NULL, tile, NULL)
            columns_write(b, operands, lane, f->item(f->data, imp_add(b, lane, start)));
        GEN_FOR (b, lane, tile) operator_append(f->op, f->total, columns_read(b, operands, lane));
        gen_set(b, f->next, imp_add(b, start, tile));
    }
}

void vector_fold(const Operator *op, FoldItem *item, const void *data, size_t cost, ImpExp *first,
                 ImpExp *end, ImpExps total) {
    ImpBuilder *b = op->nest->b;
    Folding f = {op, b, item, data, gen_var(b, "next", first), NULL, total};
    f.end = gen_let(b, "end", end);
    cost += op->cost;
    if (op->commutes && op->harmless) {
        int64_t vectors = MOST_VECTORS;
        while (vectors > 1 && ((size_t)vectors * cost > UNROLLED_COST ||
                               (size_t)vectors * IMP_LANES * tuple_bytes(total) > TOTAL_BYTES))
            vectors /= 2;
        if (vectors > 1) fold_in_ways(&f, vectors);
        fold_in_ways(&f, 1);
    } else if (op->harmless && cost <= UNROLLED_COST && !op->nest->attempts) {
        fold_in_trees(&f);
    } else if (cost > UNROLLED_COST) {
        fold_after_tiles(&f);
    }
    GEN_FOR_STEP (b, index, f.next, f.end, NULL) operator_append(op, total, item(data, index));
}
