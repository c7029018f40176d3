// row_registers.c: a row whose arrays are only ever read at the index of the par around the read.
// Each lane then keeps its own items of all of them in registers, from the loads to the stores.
// While a par runs for one slot, each such array is bound to that slot, with strides of zero.
#include "backend_gpu/lower/rows/row_team.h"

#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

#define ROW_SLOTS(r, slot) GEN_UNROLLED ((r)->b, slot, as_i32((r)->b, (r)->registers.slots))

static ImpExp *vector_of(const Row *r) { return imp_i32(r->b, (int32_t)r->registers.vector); }

static ImpExp *item_by_vectors(const Row *r, ImpExp *slot) {
    ImpBuilder *b = r->b;
    const Registers *held = &r->registers;
    ImpExp *within = low_part(b, slot, vector_of(r));
    ImpExp *round = imp_mul(b, imp_sub(b, slot, within), held->lanes);
    ImpExp *own = imp_add(b, held->start, imp_mul(b, held->lane, vector_of(r)));
    return imp_add(b, imp_add(b, round, own), within);
}

static ImpExp *item_in(const Row *r, ImpExp *slot) {
    ImpBuilder *b = r->b;
    const Registers *held = &r->registers;
    ImpExp *singly = imp_add(b, imp_mul(b, slot, held->lanes), imp_add(b, held->start, held->lane));
    return imp_select(b, held->even, item_by_vectors(r, slot), singly);
}

// Only the first vector is ever skipped, which the device's compiler should see.
static ImpExp *has_item(const Row *r, ImpExp *slot) {
    ImpBuilder *b = r->b;
    ImpExp *begun = imp_or(b, imp_le(b, vector_of(r), slot), imp_le(b, r->registers.skipped, slot));
    return imp_and(b, begun, imp_lt(b, slot, r->registers.filled));
}

// The shift follows from the shape alone, so no result depends on where the arrays start.
void registers_start(Row *r) {
    ImpBuilder *b = r->b;
    const Team *team = r->team;
    Registers *held = &r->registers;
    ImpExp *width = as_i32(b, team->width), *slots = as_i32(b, held->slots), *zero = imp_i32(b, 0);
    ImpExp *shift = low_part(b, imp_mul(b, as_i32(b, team->row), width), as_i32(b, held->sector));
    held->lanes = team->lanes;
    if (r->layout->in_order)
        held->lanes = gen_let(b, "lanes", imp_min(b, team->lanes, imp_i32(b, WARP_SIZE)));
    held->lane = gen_let(b, "lane", low_part(b, team->lane, held->lanes));
    ImpExp *earlier = r->layout->in_order ? imp_sub(b, team->lane, held->lane) : zero;
    held->start = gen_let(b, "start", imp_sub(b, imp_mul(b, earlier, slots), shift));
    ImpExp *step = imp_select(b, held->even, vector_of(r), imp_i32(b, 1));
    ImpExp *pieces = high_part(b, at_least(b, imp_sub(b, width, held->start), 0), step);
    ImpExp *later_lanes = imp_sub(b, imp_sub(b, held->lanes, held->lane), imp_i32(b, 1));
    ImpExp *own = high_part(b, imp_add(b, pieces, later_lanes), held->lanes);
    held->filled = gen_let(b, "filled", imp_mul(b, own, step));
    held->skipped =
        gen_let(b, "skipped", imp_select(b, imp_lt(b, item_in(r, zero), zero), step, zero));
}

static ImpVar *hold(Row *r, const Value *array) {
    ImpBuilder *b = r->b;
    PrimType elem = array->type.elem;
    ImpVar *memory =
        gen_block(b, lower_name(array, "items"), SPACE_PRIVATE, elem, r->registers.slots);
    // A register that is only ever set under a guard counts as live from the kernel's start.
    ROW_SLOTS(r, slot) gen_write(b, memory, slot, imp_int(b, elem, 0));
    PUSH(b->arena, &r->registers.arrays, (Value *)array);
    PUSH(b->arena, &r->registers.memory, memory);
    return memory;
}

static void move_items(const Row *r, ImpVar *own, ArrayRef row, bool to_memory) {
    ImpBuilder *b = r->b;
    ImpExp *filled = r->registers.filled;
    GEN_UNROLLED (b, which, imp_quot(b, as_i32(b, r->registers.slots), vector_of(r)))
        GEN_IF (b, imp_lt(b, imp_mul(b, which, vector_of(r)), filled))
            GEN_UNROLLED (b, within, vector_of(r)) {
                ImpExp *slot = imp_add(b, imp_mul(b, which, vector_of(r)), within);
                ImpExp *item = as_i64(b, item_in(r, slot));
                GEN_IF (b, has_item(r, slot)) {
                    if (to_memory)
                        ref_write(b, row, &item, gen_read(b, "x", row.elem, own, slot));
                    else
                        gen_write(b, own, slot, ref_read(b, "x", row, &item));
                }
            }
}

static void move(const Row *r, ImpVar *own, ArrayRef row, bool to_memory) {
    ImpBuilder *b = r->b;
    size_t vector = r->registers.vector;
    if (vector == 1 || !imp_is_int(row.strides[0], 1)) {
        move_items(r, own, row, to_memory);
        return;
    }
    ImpExp *aligned = is_zero(b, low_part(b, as_i32(b, row.offset), vector_of(r)));
    GEN_IF (b, imp_and(b, r->registers.even, aligned)) {
        GEN_UNROLLED (b, which, imp_quot(b, as_i32(b, r->registers.slots), vector_of(r))) {
            ImpExp *slot = imp_mul(b, which, vector_of(r));
            ImpExp *address = imp_add(b, row.offset, as_i64(b, item_by_vectors(r, slot)));
            GEN_IF (b, has_item(r, slot)) {
                if (to_memory)
                    gen_vector(b, row.elem, vector, row.memory, address, own, slot);
                else
                    gen_vector(b, row.elem, vector, own, slot, row.memory, address);
            }
        }
    }
    GEN_ELSE (b) move_items(r, own, row, to_memory);
}

void registers_load(Row *r, const RowInput *input) {
    ImpExp *exists = NULL;
    ArrayRef part = row_input_part(r, input, &exists);
    ImpVar *own = hold(r, input->array);
    ROW_USER_CODE(r, exists) move(r, own, part, false);
}

bool registers_store(Row *r, const Value *v, ArrayRef place) {
    EACH (i, r->registers.arrays) {
        if (r->registers.arrays.at[i] != v) continue;
        place.offset = gen_let(r->b, "offset", place.offset);
        GEN_IF (r->b, r->active) move(r, r->registers.memory.at[i], place, true);
        return true;
    }
    return false;
}

static void bind_to_slot(const Row *r, ImpExp *slot) {
    ImpBuilder *b = r->b;
    EACH (i, r->registers.arrays) {
        const Value *array = r->registers.arrays.at[i];
        size_t rank = array->type.rank;
        ImpExp **zeros = NEW_ARRAY(b->arena, ImpExp *, rank);
        for (size_t d = 0; d < rank; d++) zeros[d] = imp_i64(b, 0);
        lower_bind_array(r->l, array,
                         (ArrayRef){r->registers.memory.at[i], array->type.elem, rank,
                                    as_i64(b, slot), lower_dims(r->l, array), zeros});
    }
}

// Sweeping a par.

typedef struct {
    Row *r;
    const Stm *par, *scan;
    Operator reduction, scanned;
    Columns operands; // Of reductions that do not commute.
    Columns prefixes; // The scan's operands, and then their exclusive prefixes within the stretch.
    ImpExps earlier;  // The scan's total before this stretch.
    ImpExps own;      // This lane's totals, if the reductions commute.
} Sweep;

// Runs `slot_code` for each slot that has an item. Mere arithmetic does no harm in one that has
// none, so one branch can then serve a whole vector.
static void sweep_slots(const Sweep *s, void (*slot_code)(const Sweep *, ImpExp *slot)) {
    Row *r = s->r;
    ImpBuilder *b = r->b;
    Block *body = s->par->par.body;
    bool harmless = r->layout->only_in_step && !block_contains(body, STM_ASSERT) &&
                    !block_contains(body, STM_EMIT);
    ImpExp *group = harmless ? vector_of(r) : imp_i32(b, 1);
    ROW_USER_CODE(r, r->active) {
        GEN_UNROLLED (b, which, imp_quot(b, as_i32(b, r->registers.slots), group)) {
            ImpExp *first = imp_mul(b, which, group);
            GEN_IF (b, harmless ? imp_lt(b, first, r->registers.filled) : has_item(r, first))
                GEN_UNROLLED (b, within, group) {
                    ImpExp *slot = imp_add(b, first, within);
                    bind_to_slot(r, slot);
                    ImpExp *item = gen_let(b, "i", as_i64(b, item_in(r, slot)));
                    lower_bind_scalar(r->l, par_index(s->par), item);
                    slot_code(s, slot);
                }
        }
    }
}

static Columns neutral_slots(const Row *r, const Operator *op) {
    Columns columns = columns_new(r->b, "operands", SPACE_PRIVATE, op->neutral, r->registers.slots);
    ROW_SLOTS(r, slot) columns_write(r->b, columns, slot, op->neutral);
    return columns;
}

// Scans a stretch a round at a time, in each of which a lane has `step` neighbouring items.
static void scan_rounds(const Row *r, const Operator *op, Columns values, ImpExp *step,
                        ImpExps total) {
    ImpBuilder *b = r->b;
    const Registers *held = &r->registers;
    // A whole warp takes or skips a round, whatever the shifts of its rows.
    ImpExp *earlier = imp_mul(b, imp_sub(b, r->team->lane, held->lane), as_i32(b, held->slots));
    ImpExp *places = imp_sub(b, as_i32(b, imp_add(b, r->team->width, held->sector)), earlier);
    GEN_UNROLLED (b, round, imp_quot(b, as_i32(b, held->slots), step)) {
        ImpExp *first = imp_mul(b, round, step);
        GEN_IF (b, imp_lt(b, imp_mul(b, first, held->lanes), places)) {
            ImpExps own = tuple_vars(b, "own", columns_read(b, values, first));
            GEN_LOOP(b, within, imp_i32(b, 1), step, NULL, true)
            operator_append(op, own, columns_read(b, values, imp_add(b, first, within)));
            TeamPrefix lanes = warp_scan(op, own, held->lane, held->lanes);
            operator_prepend(op, total, lanes.before);
            operator_append(op, total, lanes.total);
            GEN_UNROLLED (b, within, step) {
                ImpExps operands = columns_read(b, values, imp_add(b, first, within));
                columns_write(b, values, imp_add(b, first, within), lanes.before);
                operator_append(op, lanes.before, operands);
            }
        }
    }
}

// Turns operands into exclusive prefixes within their stretch. Returns the total of the earlier
// stretches, and of all.
static TeamPrefix scan_slots(Row *r, const Operator *op, Columns values) {
    ImpBuilder *b = r->b;
    const Registers *held = &r->registers;
    ImpExps total = tuple_vars(b, "total", op->neutral);
    if (held->vector > 1) {
        GEN_IF (b, held->even) scan_rounds(r, op, values, vector_of(r), total);
        gen_open_else(b);
    }
    scan_rounds(r, op, values, imp_i32(b, 1), total);
    if (held->vector > 1) gen_leave(b);
    TeamPrefix all = {tuple_vars(b, "earlier", op->neutral), total};
    GEN_IF (b, team_shares(r->team)) {
        GEN_IF (b, imp_lt(b, held->lane, imp_i32(b, WARP_SIZE - 1)))
            tuple_set(b, total, op->neutral);
        TeamPrefix warps = team_scan(r->team, op, total);
        tuple_set(b, all.before, warps.before);
        tuple_set(b, all.total, warps.total);
    }
    r->unsynced = true;
    if (r->nest->survey.can_fail) row_sync(r);
    return all;
}

static void keep_scanned_operands(const Sweep *s, ImpExp *slot) {
    Lowering *l = s->r->l;
    Block before, after;
    scan_halves(s->par, &before, &after);
    lower_block(l, &before);
    GEN_IF (l->b, has_item(s->r, slot))
        columns_write(l->b, s->prefixes, slot, lower_scalars(l, s->scan->scan.operands));
}

static void bind_prefixes(const Sweep *s, const Stm *scan, ImpExp *slot) {
    Lowering *l = s->r->l;
    ImpExps exclusive =
        operator_apply(&s->scanned, s->earlier, columns_read(l->b, s->prefixes, slot));
    ImpExps inclusive =
        operator_apply(&s->scanned, exclusive, lower_scalars(l, scan->scan.operands));
    lower_bind_scalars(l, scan->results, inclusive);
    lower_bind_scalars(l, values_slice(scan->results, inclusive.len, inclusive.len), exclusive);
}

static void run_slot(const Sweep *s, ImpExp *slot) {
    ImpBuilder *b = s->r->b;
    Lowering *l = s->r->l;
    const Block *body = s->par->par.body;
    size_t rows = s->par->par.row_count;
    EACH (i, body->stms) {
        if (body->stms.at[i]->kind == STM_SCAN)
            bind_prefixes(s, body->stms.at[i], slot);
        else
            lower_stm(l, body->stms.at[i]);
    }
    for (size_t i = 0; i < rows; i++) {
        ArrayRef items = lower_array(l, s->par->results.at[i]);
        lower_store(l, ref_row(b, items, EXPS(imp_i64(b, 0)).at, 1), body->yields.at[i]);
    }
    ImpExps operands = lower_scalars(l, values_slice(body->yields, rows, body->yields.len - rows));
    GEN_IF (b, has_item(s->r, slot)) {
        if (s->reduction.commutes)
            operator_append(&s->reduction, s->own, operands);
        else
            columns_write(b, s->operands, slot, operands);
    }
}

void registers_sweep(Row *r, Stm *par) {
    Sweep s = {r, par, par_scan(par), .reduction = operator_new(r->nest, par->par.reductions)};
    size_t rows = par->par.row_count, reduced = s.reduction.neutral.len;
    if (s.scan) {
        s.scanned = operator_new(r->nest, s.scan->scan.combiners);
        s.prefixes = neutral_slots(r, &s.scanned);
        sweep_slots(&s, keep_scanned_operands);
        TeamPrefix all = scan_slots(r, &s.scanned, s.prefixes);
        s.earlier = all.before;
        lower_bind_scalars(r->l, values_slice(par->results, rows + reduced, all.total.len),
                           all.total);
    }
    for (size_t i = 0; i < rows; i++) hold(r, par->results.at[i]);
    if (s.reduction.commutes)
        s.own = tuple_vars(r->b, "own", s.reduction.neutral);
    else
        s.operands = neutral_slots(r, &s.reduction);
    sweep_slots(&s, run_slot);
    if (s.reduction.commutes)
        row_bind_totals(r, par, &s.reduction, s.own);
    else
        lower_bind_scalars(r->l, values_slice(par->results, rows, reduced),
                           scan_slots(r, &s.reduction, s.operands).total);
}
