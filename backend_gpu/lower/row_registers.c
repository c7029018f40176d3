// row_registers.c: a row whose arrays are only ever read at the index of the par around the read.
// Each lane then keeps its own items of all of them in registers, from the loads to the stores.
// While a par runs for one slot, each such array is bound to that slot, with strides of zero.
#include "backend_gpu/lower/row_team.h"

#include "backend_gpu/lower/sequential.h"

#define ROW_SLOTS(r, slot) GEN_UNROLLED ((r)->b, slot, as_i32((r)->b, (r)->registers.slots))

static ImpExp *vector_of(const Row *r) { return imp_i32(r->b, (int32_t)r->registers.vector); }

static ImpExp *item_by_vectors(const Row *r, ImpExp *slot) {
    ImpBuilder *b = r->b;
    ImpExp *within = low_part(b, slot, vector_of(r));
    ImpExp *round = imp_mul(b, imp_sub(b, slot, within), r->team->lanes);
    return imp_add(b, imp_add(b, round, imp_mul(b, r->team->lane, vector_of(r))), within);
}

static ImpExp *item_in(const Row *r, ImpExp *slot) {
    ImpBuilder *b = r->b;
    ImpExp *singly = imp_add(b, imp_mul(b, slot, r->team->lanes), r->team->lane);
    return imp_select(b, r->registers.even, item_by_vectors(r, slot), singly);
}

void registers_start(Row *r) {
    ImpBuilder *b = r->b;
    const Team *team = r->team;
    ImpExp *step = imp_select(b, r->registers.even, vector_of(r), imp_i32(b, 1));
    ImpExp *pieces = high_part(b, as_i32(b, team->width), step);
    ImpExp *later_lanes = imp_sub(b, imp_sub(b, team->lanes, team->lane), imp_i32(b, 1));
    ImpExp *own = high_part(b, imp_add(b, pieces, later_lanes), team->lanes);
    r->registers.filled = gen_let(b, "filled", imp_mul(b, own, step));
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
                GEN_IF (b, imp_lt(b, slot, filled)) {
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
            GEN_IF (b, imp_lt(b, slot, r->registers.filled)) {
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

// Returns the operands of the reductions.
static ImpExps run_slot(Row *r, const Stm *par, ImpExp *slot) {
    ImpBuilder *b = r->b;
    Lowering *l = r->l;
    const Block *body = par->par.body;
    size_t rows = par->par.row_count;
    bind_to_slot(r, slot);
    lower_bind_scalar(l, par_index(par), gen_let(b, "i", as_i64(b, item_in(r, slot))));
    lower_block(l, body);
    for (size_t i = 0; i < rows; i++) {
        ArrayRef items = lower_array(l, par->results.at[i]);
        lower_store(l, ref_row(b, items, EXPS(imp_i64(b, 0)).at, 1), body->yields.at[i]);
    }
    return lower_scalars(l, values_slice(body->yields, rows, body->yields.len - rows));
}

void registers_sweep(Row *r, Stm *par) {
    ImpBuilder *b = r->b;
    for (size_t i = 0; i < par->par.row_count; i++) hold(r, par->results.at[i]);
    Operator op = operator_new(r->nest, par->par.reductions);
    ImpExps own = tuple_vars(b, "own", op.neutral);
    // Mere arithmetic does no harm in an empty slot, so one branch can serve a whole vector.
    bool harmless = r->layout->only_in_step && !block_contains(par->par.body, STM_ASSERT) &&
                    !block_contains(par->par.body, STM_EMIT);
    ImpExp *group = harmless ? vector_of(r) : imp_i32(b, 1), *filled = r->registers.filled;
    ROW_USER_CODE(r, r->active) {
        GEN_UNROLLED (b, which, imp_quot(b, as_i32(b, r->registers.slots), group)) {
            ImpExp *first = imp_mul(b, which, group);
            GEN_IF (b, imp_lt(b, first, filled))
                GEN_UNROLLED (b, within, group) {
                    ImpExp *slot = imp_add(b, first, within);
                    ImpExps operands = run_slot(r, par, slot);
                    GEN_IF (b, imp_lt(b, slot, filled)) operator_append(&op, own, operands);
                }
        }
    }
    row_bind_totals(r, par, &op, own);
}
