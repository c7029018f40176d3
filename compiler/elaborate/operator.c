// The built-in operators, and equality on values of any shape.
#include "compiler/elaborate/intrinsic.h"

static Value *require_operand(Elaborator *el, PrimOp op, Value *right) {
    bool divides = op == OP_DIV || op == OP_MOD || op == OP_QUOT || op == OP_REM;
    if (divides && prim_is_int(right->type.elem)) {
        Value *zero = core_int(el->program, right->type.elem, 0);
        return require(el, build_binary(el->b, OP_NE, right, zero), "division by zero",
                       (Values){0});
    }
    if (op == OP_POW && prim_is_signed(right->type.elem))
        return require(el, is_nonnegative(el, right), "negative exponent {} in an integer power",
                       VALUES(right));
    return NULL;
}

Value *checked_prim(Elaborator *el, PrimOp op, Value *const *args, PrimType result) {
    Value *token = args[1] ? require_operand(el, op, args[1]) : NULL;
    return build_prim(el->b, op, args, result, VALUES(token));
}

static Value *are_equal(Elaborator *el, Static *x, Static *y);

static Value *rows_are_equal(Elaborator *el, Static *x, Static *y) {
    // The types promise equal sizes, unless they are existential; this reads in bounds either way.
    Value *width = build_binary(el->b, OP_MIN, x->size, y->size);
    Combiner all = build_combiner(el->b, OP_AND, core_bool(el->program, true));
    ParBody body = par_open(el);
    Static *left = static_row(el, x, VALUES(body.index));
    Value *same = are_equal(el, left, static_row(el, y, VALUES(body.index)));
    Values results =
        par_close(el, body, width, VALUES(same), (CoreTypes){0}, combiners_of(&all), NULL);
    return both(el, results.at[0], build_binary(el->b, OP_EQ, x->size, y->size));
}

static Value *are_equal(Elaborator *el, Static *x, Static *y) {
    if (x->kind == STATIC_LEAF) return build_binary(el->b, OP_EQ, x->value, y->value);
    if (x->kind == STATIC_ARRAY) return rows_are_equal(el, x, y);
    Value *equal = core_bool(el->program, true);
    for (size_t i = 0; i < x->count; i++) {
        Value *same = are_equal(el, x->parts[i], y->parts[i]);
        if (x->kind == STATIC_SUM && i > 0) {
            Value *tag = x->parts[0]->value;
            Value *own_tag = core_int(el->program, tag->type.elem, (int64_t)i - 1);
            same = either(el, same, build_binary(el->b, OP_NE, tag, own_tag));
        }
        equal = both(el, equal, same);
    }
    return equal;
}

static PrimOp prim_of(Builtin op, PrimType type) {
    static const PrimOp ops[BUILTIN_COUNT] = {
        [BUILTIN_ADD] = OP_ADD,   [BUILTIN_SUB] = OP_SUB,         [BUILTIN_MUL] = OP_MUL,
        [BUILTIN_DIV] = OP_DIV,   [BUILTIN_MOD] = OP_MOD,         [BUILTIN_POW] = OP_POW,
        [BUILTIN_QUOT] = OP_QUOT, [BUILTIN_REM] = OP_REM,         [BUILTIN_AND] = OP_AND,
        [BUILTIN_OR] = OP_OR,     [BUILTIN_XOR] = OP_XOR,         [BUILTIN_SHL] = OP_SHL,
        [BUILTIN_SHR] = OP_ASHR,  [BUILTIN_LT] = OP_LT,           [BUILTIN_LE] = OP_LE,
        [BUILTIN_GT] = OP_LT,     [BUILTIN_GE] = OP_LE,           [BUILTIN_EQ] = OP_EQ,
        [BUILTIN_NE] = OP_NE,     [BUILTIN_LOGICAL_AND] = OP_AND, [BUILTIN_LOGICAL_OR] = OP_OR};
    return op == BUILTIN_SHR && prim_is_unsigned(type) ? OP_LSHR : ops[op];
}

Static *apply_operator(Elaborator *el, Builtin op, Static *left, Static *right) {
    if (left->kind != STATIC_LEAF) {
        Value *equal = are_equal(el, left, right);
        return static_leaf(el, op == BUILTIN_EQ ? equal : build_unary(el->b, OP_NOT, equal));
    }
    bool swaps = op == BUILTIN_GT || op == BUILTIN_GE;
    Value *args[PRIM_MAX_ARITY] = {(swaps ? right : left)->value, (swaps ? left : right)->value};
    return static_leaf(el, checked_prim(el, prim_of(op, left->elem), args, left->elem));
}
