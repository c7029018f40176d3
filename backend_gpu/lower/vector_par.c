// vector_par.c: lowers an innermost par, in a thread that has a CPU's core, to loops that its
// vector units can run. A scan goes through tiles, in which only the operator takes one item at a
// time.
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/lower/vector_fold.h"
#include "backend_gpu/plan/traits.h"

enum { SCAN_TILE = 4 * IMP_LANES, WORTH_A_GATHER = 32 };

typedef struct {
    Lowering *l;
    const Stm *par;
} InnerPar;

static ImpExp *bind_index(const InnerPar *inner, ImpExp *index) {
    const Value *v = par_index(inner->par);
    index = gen_let(inner->l->b, lower_name(v, "i"), index);
    lower_bind_scalar(inner->l, v, index);
    return index;
}

static void store_rows(const InnerPar *inner, ImpExp *index) {
    Lowering *l = inner->l;
    for (size_t i = 0; i < inner->par->par.row_count; i++)
        lower_store(l, ref_row(l->b, lower_array(l, inner->par->results.at[i]), &index, 1),
                    inner->par->par.body->yields.at[i]);
}

static ImpExps run_item(const void *data, ImpExp *index) {
    const InnerPar *inner = data;
    const Block *body = inner->par->par.body;
    size_t rows = inner->par->par.row_count;
    index = bind_index(inner, index);
    lower_block(inner->l, body);
    store_rows(inner, index);
    return lower_scalars(inner->l, values_slice(body->yields, rows, body->yields.len - rows));
}

// The scalars that live across the scan, if nothing else does but tokens.
static bool find_kept(Arena *arena, const Stm *par, Values *kept) {
    Values live = live_across_scan(arena, par);
    EACH (i, live) {
        if (live.at[i]->type.kind == CORE_SCALAR)
            PUSH(arena, kept, live.at[i]);
        else if (live.at[i]->type.kind != CORE_TOKEN)
            return false;
    }
    return true;
}

// Place 0 of the prefixes holds the total before the tile.
static void scan_in_tiles(const InnerPar *inner, const Operator *op, Values kept, ImpExps total) {
    Lowering *l = inner->l;
    ImpBuilder *b = l->b;
    const Stm *scan = par_scan(inner->par);
    Block before, after;
    scan_halves(inner->par, &before, &after);
    ImpExp *width = lower_scalar(l, inner->par->par.width);
    ImpExp *tile = imp_i64(b, SCAN_TILE), *one = imp_i64(b, 1);
    GEN_FOR_STEP (b, start, imp_i64(b, 0), width, tile) {
        ImpExp *count = gen_let(b, "count", imp_min(b, imp_sub(b, width, start), tile));
        Columns prefixes = columns_new(b, "prefixes", SPACE_PRIVATE, total, imp_add(b, tile, one));
        Columns held = columns_new(b, "held", SPACE_PRIVATE, tuple_like(b, kept), tile);
        GEN_INDEPENDENT (b, slot, NULL, count, NULL) {
            bind_index(inner, imp_add(b, slot, start));
            lower_block(l, &before);
            columns_write(b, prefixes, imp_add(b, slot, one),
                          lower_scalars(l, scan->scan.operands));
            columns_write(b, held, slot, lower_scalars(l, kept));
        }
        columns_write(b, prefixes, imp_i64(b, 0), total);
        GEN_FOR (b, slot, count) {
            operator_append(op, total, columns_read(b, prefixes, imp_add(b, slot, one)));
            columns_write(b, prefixes, imp_add(b, slot, one), total);
        }
        GEN_INDEPENDENT (b, slot, NULL, count, NULL) {
            ImpExp *index = bind_index(inner, imp_add(b, slot, start));
            lower_bind_scalars(l, kept, columns_read(b, held, slot));
            lower_bind_scalars(l, scan->results, columns_read(b, prefixes, imp_add(b, slot, one)));
            lower_bind_scalars(l, values_slice(scan->results, total.len, total.len),
                               columns_read(b, prefixes, slot));
            lower_block(l, &after);
            store_rows(inner, index);
        }
    }
}

static bool bars_vectors(const Stm *s, const void *unused) {
    return s->kind == STM_EMIT || s->kind == STM_CALL || stm_is_bulky(s, unused);
}

// Such as `exp`, which is many times faster in vectors. A division is one instruction either way.
static bool calls_library(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_PRIM && prim_info(s->prim.op)->flags & PRIM_COSTLY &&
           prim_is_float(s->results.at[0]->type.elem) && s->prim.op != OP_DIV;
}

// Does it read at an index that it has itself read, as a sparse matrix's row does?
static bool reads_indirectly(Arena *arena, const Block *body) {
    Map loaded = {0};
    EACH (i, body->stms) {
        const Stm *s = body->stms.at[i];
        bool is_loaded = s->kind == STM_INDEX;
        for (size_t d = 0; is_loaded && d < s->index.indices.len; d++)
            if (map_get(&loaded, s->index.indices.at[d])) return true;
        for (size_t k = 0; s->kind == STM_PRIM && k < prim_info(s->prim.op)->arity; k++)
            is_loaded |= map_get(&loaded, s->prim.args[k]) != NULL;
        if (is_loaded) map_add(arena, &loaded, s->results.at[0]);
    }
    return false;
}

static bool suits_vectors(Lowering *l, const Stm *par) {
    const Block *body = par->par.body;
    if (!l->thread || !l->thread->alone || par_is_short(par) || par->attributes & ATTR_SEQUENTIAL ||
        block_any(body, bars_vectors, NULL))
        return false;
    EACH (i, body->yields)
        if (value_is_array(body->yields.at[i])) return false;
    EACH (i, body->stms)
        if (lower_needs_scratch(l, body->stms.at[i])) return false;
    // A gather is slower than its loads one by one, so it needs much arithmetic to pay for it.
    if (par->par.reductions.len && cost_of(body->stms) < WORTH_A_GATHER &&
        !block_any(body, calls_library, NULL) && reads_indirectly(l->arena, body))
        return false;
    // Other work hides behind the latency of the scan's operator.
    return !par_scan(par) || (!par->par.reductions.len && block_any(body, calls_library, NULL));
}

bool lower_par_in_vectors(Lowering *l, Stm *par) {
    const Stm *scan = par_scan(par);
    Combiners combiners = scan ? scan->scan.combiners : par->par.reductions;
    Values kept = {0};
    if (!suits_vectors(l, par) || combiners_take_arrays(combiners) ||
        (scan && !find_kept(l->arena, par, &kept)))
        return false;
    Operator op = operator_new(l->thread->data, combiners);
    if (!op.harmless) return false;
    for (size_t i = 0; i < par->par.row_count; i++) lower_new_array(l, par->results.at[i]);
    InnerPar inner = {l, par};
    ImpExp *width = lower_scalar(l, par->par.width);
    ImpExps total = tuple_vars(l->b, "total", op.neutral);
    if (scan)
        scan_in_tiles(&inner, &op, kept, total);
    else if (total.len)
        vector_fold(&op, run_item, &inner, cost_of(par->par.body->stms), imp_i64(l->b, 0), width,
                    total);
    else
        GEN_INDEPENDENT (l->b, item, NULL, width, NULL) run_item(&inner, item);
    lower_bind_scalars(l, values_slice(par->results, par->par.row_count, total.len), total);
    return true;
}
