// row_sweep.c: shares a par or a copy among the lanes of a team whose row is in shared memory.
// Neighbouring lanes take neighbouring items. An operator that needs them in order finds its
// operands in a room, where each lane folds a run.
#include "backend_gpu/lower/rows/row_team.h"

#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum { COPIED_AT_ONCE = 8 };

typedef struct {
    Row *r;
    Stm *par;
    ImpExp *width;
    ArrayRef *rows;
    Operator reduction, scan;
    ImpExps own; // This lane's totals, if the reductions commute.
} Sweep;

// Splits an i32 into i64 indices with these extents, which are not zero.
static ImpExps split_index(ImpBuilder *b, ImpExp *flat, ImpExps extents) {
    ImpExps indices = exps_new(b->arena, extents.len);
    flat = imp_convert(b, PRIM_U32, flat);
    for (size_t d = extents.len - 1; d > 0; d--) {
        ImpExp *extent = imp_convert(b, PRIM_U32, extents.at[d]);
        ImpExp *outer = gen_let(b, "outer", imp_quot(b, flat, extent));
        indices.at[d] = gen_let(b, "index", as_i64(b, imp_sub(b, flat, imp_mul(b, outer, extent))));
        flat = outer;
    }
    indices.at[0] = gen_let(b, "index", as_i64(b, flat));
    return indices;
}

void row_copy(Row *r, ArrayRef to, ArrayRef from, ImpExp *wanted) {
    ImpBuilder *b = r->b;
    ImpExp *lanes = r->team->lanes, *batch = imp_i32(b, COPIED_AT_ONCE);
    ImpExps dims = {from.dims, from.rank, 0};
    r->unsynced = true;
    ROW_USER_CODE(r, wanted) {
        ImpExp *count = gen_let(b, "count", as_i32(b, ref_count(b, from)));
        GEN_FOR_STEP (b, start, r->team->lane, count, imp_mul(b, lanes, batch)) {
            ImpVar *held = gen_block(b, "held", SPACE_PRIVATE, from.elem, as_i64(b, batch));
            GEN_UNROLLED (b, slot, batch) {
                ImpExp *item = gen_let(b, "item", imp_add(b, start, imp_mul(b, slot, lanes)));
                gen_write(b, held, slot, imp_int(b, from.elem, 0));
                GEN_IF (b, imp_lt(b, item, count))
                    gen_write(b, held, slot, ref_read(b, "x", from, split_index(b, item, dims).at));
            }
            GEN_UNROLLED (b, slot, batch) {
                ImpExp *item = gen_let(b, "item", imp_add(b, start, imp_mul(b, slot, lanes)));
                GEN_IF (b, imp_lt(b, item, count)) {
                    ImpExps indices = split_index(b, item, dims);
                    ref_write(b, to, indices.at, gen_read(b, "x", from.elem, held, slot));
                }
            }
        }
    }
}

void row_bind_totals(Row *r, const Stm *par, const Operator *op, ImpExps own) {
    if (!own.len) return;
    ImpExps totals = team_total(r->team, op, own);
    r->unsynced = true;
    if (r->nest->survey.can_fail) row_sync(r);
    EACH (i, totals) lower_bind_scalar(r->l, par->results.at[par->par.row_count + i], totals.at[i]);
}

// Operands that are combined in order have the rooms of these values.
static Values reduced_keys(const Sweep *s) {
    return values_slice(s->par->results, s->par->par.row_count, s->reduction.neutral.len);
}

static Values scanned_keys(const Sweep *s) {
    return values_slice(par_scan(s->par)->results, 0, s->scan.neutral.len);
}

static ImpExps read_operands(const Sweep *s, Values keys, ImpExp *item) {
    ImpExps values = exps_new(s->r->l->arena, keys.len);
    ImpExp *width = s->width, *index = as_i64(s->r->b, item);
    EACH (i, keys)
        values.at[i] = ref_read(s->r->b, "x", row_room(s->r, keys.at[i], 1, &width), &index);
    return values;
}

static void write_operands(const Sweep *s, Values keys, ImpExp *item, ImpExps values) {
    ImpExp *width = s->width, *index = as_i64(s->r->b, item);
    EACH (i, keys) ref_write(s->r->b, row_room(s->r, keys.at[i], 1, &width), &index, values.at[i]);
}

// Opens a loop over this lane's items, and returns the index that it has bound.
static ImpExp *open_items(const Sweep *s) {
    ImpBuilder *b = s->r->b;
    const Team *team = s->r->team;
    PrimType type = row_largest(s->r->layout, s->par->par.width) ? PRIM_I32 : PRIM_I64;
    ImpExp *item =
        gen_open_for(b, "item", imp_convert(b, type, team->lane), imp_convert(b, type, s->width),
                     imp_convert(b, type, team->lanes), false);
    item = gen_let(b, lower_name(par_index(s->par), "i"), as_i64(b, item));
    lower_bind_scalar(s->r->l, par_index(s->par), item);
    return item;
}

// Runs of an odd length start in different banks.
static void find_run(const Sweep *s, ImpExp **first, ImpExp **end) {
    ImpBuilder *b = s->r->b;
    const Team *team = s->r->team;
    ImpExp *width = as_i32(b, s->width);
    ImpExp *rounded = imp_add(b, width, imp_sub(b, team->lanes, imp_i32(b, 1)));
    ImpExp *length =
        gen_let(b, "run", imp_or(b, high_part(b, rounded, team->lanes), imp_i32(b, 1)));
    *first = gen_let(b, "from", imp_mul(b, team->lane, length));
    *end = gen_let(b, "to", imp_min(b, imp_add(b, *first, length), width));
}

static ImpExps fold_run(const Sweep *s, const Operator *op, Values keys) {
    ImpExp *first = NULL, *end = NULL;
    find_run(s, &first, &end);
    ImpExps own = tuple_vars(s->r->b, "own", op->neutral);
    ROW_USER_CODE(s->r, s->r->active)
    GEN_FOR_STEP (s->r->b, item, first, end, NULL)
        operator_append(op, own, read_operands(s, keys, item));
    return own;
}

// Leaves the inclusive prefixes in their rooms.
static void scan_operands(Sweep *s, const Stm *scan) {
    Row *r = s->r;
    Block before, after;
    scan_halves(s->par, &before, &after);
    Values keys = scanned_keys(s);
    ROW_USER_CODE(r, r->active) {
        ImpExp *item = open_items(s);
        lower_block(r->l, &before);
        write_operands(s, keys, item, lower_scalars(r->l, scan->scan.operands));
        gen_leave(r->b);
    }
    r->unsynced = true;
    row_sync(r);
    TeamPrefix prefix = team_scan(r->team, &s->scan, fold_run(s, &s->scan, keys));
    ImpExp *first = NULL, *end = NULL;
    find_run(s, &first, &end);
    ROW_USER_CODE(r, r->active)
    GEN_FOR_STEP (r->b, item, first, end, NULL) {
        operator_append(&s->scan, prefix.before, read_operands(s, keys, item));
        write_operands(s, keys, item, prefix.before);
    }
    r->unsynced = true;
    row_sync(r);
    size_t first_total = s->par->results.len - keys.len;
    EACH (i, keys) lower_bind_scalar(r->l, s->par->results.at[first_total + i], prefix.total.at[i]);
}

static void bind_prefixes(const Sweep *s, const Stm *scan, ImpExp *item) {
    ImpBuilder *b = s->r->b;
    Values keys = scanned_keys(s);
    ImpExps inclusive = read_operands(s, keys, item);
    ImpExps exclusive = tuple_vars(b, "before", s->scan.neutral);
    GEN_IF (b, exceeds(b, item, 0))
        tuple_set(b, exclusive, read_operands(s, keys, imp_sub(b, item, imp_i64(b, 1))));
    EACH (i, keys) {
        lower_bind_scalar(s->r->l, scan->results.at[i], inclusive.at[i]);
        lower_bind_scalar(s->r->l, scan->results.at[keys.len + i], exclusive.at[i]);
    }
}

static void sweep_items(const Sweep *s) {
    Lowering *l = s->r->l;
    const Block *body = s->par->par.body;
    size_t rows = s->par->par.row_count;
    ImpExp *item = open_items(s);
    EACH (i, body->stms) {
        if (body->stms.at[i]->kind == STM_SCAN)
            bind_prefixes(s, body->stms.at[i], item);
        else
            lower_stm(l, body->stms.at[i]);
    }
    for (size_t i = 0; i < rows; i++)
        lower_store(l, ref_row(l->b, s->rows[i], &item, 1), body->yields.at[i]);
    ImpExps operands = lower_scalars(l, values_slice(body->yields, rows, body->yields.len - rows));
    if (s->own.len)
        operator_append(&s->reduction, s->own, operands);
    else
        write_operands(s, reduced_keys(s), item, operands);
    gen_leave(l->b);
}

// An empty level still takes one turn, since the checks of the levels around it are due.
static void sweep_nested_maps(const Sweep *s) {
    Lowering *l = s->r->l;
    ImpBuilder *b = l->b;
    Stms levels = {0};
    ImpExps extents = {0};
    for (Stm *level = s->par; level; level = row_inner_map(s->r->layout, level)) {
        PUSH(l->arena, &levels, level);
        PUSH(l->arena, &extents, at_least(b, lower_scalar(l, level->par.width), 1));
    }
    ImpExp *count = ref_count(b, (ArrayRef){.rank = extents.len, .dims = extents.at});
    GEN_FOR_STEP (b, item, s->r->team->lane, as_i32(b, count), s->r->team->lanes) {
        ImpExps indices = split_index(b, item, extents);
        EACH (d, levels) {
            const Block *body = levels.at[d]->par.body;
            gen_open_if(b, imp_lt(b, indices.at[d], lower_scalar(l, levels.at[d]->par.width)));
            lower_bind_scalar(l, body->params.at[0], indices.at[d]);
            lower_stms(l, body, 0, body->stms.len - (d + 1 < levels.len));
        }
        EACH (i, s->par->results) {
            const Value *v = s->par->results.at[i];
            EACH (d, levels) v = levels.at[d]->par.body->yields.at[value_position(v)];
            lower_store(l, ref_row(b, s->rows[i], indices.at, indices.len), v);
        }
        lower_close_loops(l, indices);
    }
}

void row_sweep(Row *r, Stm *par) {
    Lowering *l = r->l;
    const Stm *scan = par_scan(par);
    Sweep s = {r, par, lower_scalar(l, par->par.width),
               NEW_ARRAY(l->arena, ArrayRef, par->par.row_count),
               .reduction = operator_new(r->nest, par->par.reductions)};
    bool writes = scan || !s.reduction.commutes || block_contains(par->par.body, STM_EMIT);
    for (size_t i = 0; i < par->par.row_count; i++) {
        const Value *result = par->results.at[i];
        bool direct = map_get(&r->layout->direct, result);
        s.rows[i] = direct ? row_output(r, result)
                           : row_room(r, result, result->type.rank, lower_dims(l, result));
        writes |= !direct;
    }
    if (writes) row_sync(r);
    if (scan) {
        s.scan = operator_new(r->nest, scan->scan.combiners);
        scan_operands(&s, scan);
    }
    if (s.reduction.commutes) s.own = tuple_vars(r->b, "own", s.reduction.neutral);
    ROW_USER_CODE(r, r->active)
    (row_inner_map(r->layout, par) ? sweep_nested_maps : sweep_items)(&s);
    r->unsynced = true;
    if (writes) row_sync(r);
    if (!s.reduction.commutes) s.own = fold_run(&s, &s.reduction, reduced_keys(&s));
    row_bind_totals(r, par, &s.reduction, s.own);
    for (size_t i = 0; i < par->par.row_count; i++)
        lower_bind_array(l, par->results.at[i], s.rows[i]);
}
