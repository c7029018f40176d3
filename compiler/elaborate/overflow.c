// Checks that a product or sum of sizes fits in an i64. Allocation would notice that it does not,
// but fusion may remove the array, and then `flatten` of [2^32][2^32] would be empty.
//
// Such a check guards nothing, so the optimiser still sees a plain product, and lives as long as
// its block, since `length` uses no array. Nearly always its operands are invariant, and it is
// hoisted.
#include "compiler/elaborate/elaborator.h"

enum {
    SIZE_BITS = 63,
    STORED_BITS = 48, // Of a size that is no arithmetic here, and so belongs to a stored array.
    SEARCH_BUDGET = 64,
};

static Stm *size_arithmetic(const Value *size) {
    Stm *product = value_prim(size, OP_MUL);
    return product ? product : value_prim(size, OP_ADD);
}

static int most_bits(const Value *size, int *budget);

static int most_bits_of(PrimOp op, const Value *x, const Value *y, int *budget) {
    int left = most_bits(x, budget), right = most_bits(y, budget);
    return op == OP_MUL ? left + right : 1 + (left > right ? left : right);
}

static int most_bits(const Value *size, int *budget) {
    if (size->is_constant)
        return size->constant.bits ? 64 - __builtin_clzll(size->constant.bits) : 0;
    const Stm *s = size_arithmetic(size);
    if (!s || --*budget < 0) return value_def(size, STM_PRIM) ? SIZE_BITS : STORED_BITS;
    int bits = most_bits_of(s->prim.op, s->prim.args[0], s->prim.args[1], budget);
    return bits < SIZE_BITS ? bits : SIZE_BITS;
}

void note_stored(Elaborator *el, const Value *array) {
    const CoreType *type = &array->type;
    if (type->rank < 2) return;
    map_put(el->arena, &el->stored_rows, type->dims[type->rank - 2], type->dims[type->rank - 1]);
}

void require_fitting(Elaborator *el, PrimOp op, Value *x, Value *y) {
    if (op == OP_MUL && (map_get(&el->stored_rows, x) == y || map_get(&el->stored_rows, y) == x))
        return;
    if (most_bits_of(op, x, y, &(int){SEARCH_BUDGET}) <= SIZE_BITS) return;
    // In unsigned terms, since the optimiser takes it that no size wraps.
    Builder *b = el->b;
    Value *left = build_convert(b, PRIM_U64, x), *right = build_convert(b, PRIM_U64, y);
    Value *excess = op == OP_MUL
                        ? build_binary(b, OP_MUL_HI, build_binary(b, OP_ADD, left, left), right)
                        : build_binary(b, OP_LSHR, build_binary(b, OP_ADD, left, right),
                                       core_int(el->program, PRIM_U64, SIZE_BITS));
    Value *fits = build_binary(b, OP_LT, excess, core_int(el->program, PRIM_U64, 1));
    Value *token = require(el, fits,
                           op == OP_MUL ? "out of memory: an array cannot have {} x {} elements"
                                        : "out of memory: an array cannot have {} + {} elements",
                           VALUES(x, y));
    if (token) token->def->check.is_kept = true;
}

void require_fitting_parts(Elaborator *el, Value *size) {
    Stm *s = size_arithmetic(size);
    if (!s || map_get(&el->nonnegative, size)) return;
    require_fitting_parts(el, s->prim.args[0]);
    require_fitting_parts(el, s->prim.args[1]);
    require_fitting(el, s->prim.op, s->prim.args[0], s->prim.args[1]);
}
