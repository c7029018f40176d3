// Array literals, strings and ranges.
#include <string.h>

#include "compiler/elaborate/intrinsic.h"

// Appends the scalars of a row that is a scalar or a literal; false for any other.
static bool append_items(Elaborator *el, Values *items, Value *row) {
    if (!value_is_array(row)) {
        PUSH(el->arena, items, row);
        return true;
    }
    const Stm *literal = value_def(row, STM_LITERAL);
    if (!literal || literal->guards.len) return false;
    PUSH_ALL(el->arena, items, literal->literal.items);
    EACH (i, literal->literal.table)
        PUSH(el->arena, items,
             core_constant(el->program, (Scalar){row->type.elem, literal->literal.table.at[i]}));
    return true;
}

// NULL unless each row is a table.
static Value *stack_tables(Elaborator *el, CoreType type, Values rows) {
    size_t length = 0;
    EACH (i, rows) {
        const Stm *row = value_def(rows.at[i], STM_LITERAL);
        if (!row || row->guards.len || !row->literal.table.len) return NULL;
        length = row->literal.table.len;
    }
    PackedScalars all = {NEW_ARRAY(el->c->arena, uint64_t, rows.len * length), rows.len * length};
    EACH (i, rows)
        memcpy(all.at + i * length, rows.at[i]->def->literal.table.at, length * sizeof *all.at);
    return build_table(el->b, type, all);
}

// Rows that are named could double a literal on each line, so it has little more than its text
// could.
static bool suits_literal(CoreType type, Span text) {
    enum { MOST_UNWRITTEN_ITEMS = 1 << 16 };
    double count = 1;
    for (size_t d = 0; d < type.rank; d++) {
        if (!type.dims[d]->is_constant) return false;
        count *= (double)scalar_to_int(type.dims[d]->constant);
    }
    return count <= MOST_UNWRITTEN_ITEMS || count <= text.end - text.begin;
}

static Value *stack_rows(Elaborator *el, CoreType type, Values rows, Span text) {
    Values items = {0};
    bool is_literal = suits_literal(type, text);
    Value *table = is_literal ? stack_tables(el, type, rows) : NULL;
    if (table) return table;
    EACH (i, rows) is_literal = is_literal && append_items(el, &items, rows.at[i]);
    if (is_literal) return build_literal(el->b, type, items);
    Value *array = build_blank(el->b, type);
    EACH (i, rows)
        array = build_update_row(el->b, array, VALUES(literal_size(el, (int64_t)i)), rows.at[i]);
    return array;
}

static bool is_number(const Exp *e, Scalar *number) {
    const Exp *literal = e->kind == EXP_NEGATE ? e->operand : e;
    if (literal->kind != EXP_LITERAL) return false;
    Scalar operands[PRIM_MAX_ARITY] = {literal->literal.value};
    *number = literal == e ? operands[0] : prim_eval(OP_NEG, operands, operands[0].type);
    return true;
}

static Static *vector_of_table(Elaborator *el, PrimType elem, PackedScalars table) {
    Value *size = literal_size(el, (int64_t)table.len);
    Value *array = build_table(el->b, core_array_type(elem, 1, &size), table);
    return static_array(el, size, static_leaf(el, array));
}

Static *evaluate_array(Elaborator *el, Frame *frame, const Exp *e) {
    if (!e->elements.len) return static_blank(el, shape_of_type(el, frame, e->type));
    Static *first = evaluate(el, frame, e->elements.at[0]);
    if (e->table) return vector_of_table(el, first->elem, e->table->numbers);
    Static *shape = static_array(el, literal_size(el, (int64_t)e->elements.len), first);
    CoreTypes types = leaf_types(el, shape);
    Values *columns = NEW_ARRAY(el->arena, Values, types.len);
    EACH (i, e->elements) {
        const Exp *element = e->elements.at[i];
        Scalar number;
        if (is_number(element, &number)) { // Spares a long table its static values.
            PUSH(el->arena, columns, core_constant(el->program, number));
            continue;
        }
        Values leaves = static_leaves(el, i ? evaluate(el, frame, element) : first);
        EACH (k, leaves) PUSH(el->arena, &columns[k], leaves.at[k]);
    }
    Values leaves = {0};
    EACH (k, types) PUSH(el->arena, &leaves, stack_rows(el, types.at[k], columns[k], e->span));
    return with_leaves(el, shape, leaves);
}

Static *evaluate_string(Elaborator *el, const Exp *e) {
    if (e->string.length >= LEAST_TABLE_LENGTH) {
        PackedScalars table = {NEW_ARRAY(el->c->arena, uint64_t, e->string.length),
                               e->string.length};
        EACH (i, table) table.at[i] = (unsigned char)e->string.bytes[i];
        return vector_of_table(el, PRIM_U8, table);
    }
    Value *size = literal_size(el, (int64_t)e->string.length);
    Values bytes = {0};
    for (size_t i = 0; i < e->string.length; i++)
        PUSH(el->arena, &bytes, core_int(el->program, PRIM_U8, (unsigned char)e->string.bytes[i]));
    Value *array = build_literal(el->b, core_array_type(PRIM_U8, 1, &size), bytes);
    return static_array(el, size, static_leaf(el, array));
}

typedef struct {
    Value *start, *second, *end, *step; // All i64; `second` may be NULL.
} Range;

static Value *require_range(Elaborator *el, RangeKind kind, Range r, Value *holds) {
    static const char spellings[][4] = {
        [RANGE_THROUGH] = "...", [RANGE_UP_TO] = "..<", [RANGE_DOWN_TO] = "..>"};
    const char *message = arena_format(el->c->arena, "the range {}%s%s{} is invalid",
                                       r.second ? "..{}" : "", spellings[kind]);
    return require(el, holds, message,
                   r.second ? VALUES(r.start, r.second, r.end) : VALUES(r.start, r.end));
}

static Value *range_length(Elaborator *el, RangeKind kind, Range r, Value **token) {
    Builder *b = el->b;
    Value *zero = literal_size(el, 0), *one = literal_size(el, 1);
    Value *descends = kind == RANGE_THROUGH ? build_binary(b, OP_LT, r.step, zero)
                                            : core_bool(el->program, kind == RANGE_DOWN_TO);
    Value *low = build_select(b, descends, r.end, r.start);
    Value *high = build_select(b, descends, r.start, r.end);
    Value *stride = build_select(b, descends, build_unary(b, OP_NEG, r.step), r.step);
    Value *distance = build_binary(b, OP_SUB, high, low);
    // Of the two tests on the bounds, the first fails where the subtraction overflows.
    Value *holds = is_nonnegative(el, distance);
    if (low != zero) holds = both(el, holds, build_binary(b, OP_LE, low, high));
    *token = require_range(el, kind, r, both(el, holds, build_binary(b, OP_LT, zero, stride)));
    if (kind != RANGE_THROUGH && stride == one) return clamped(el, distance);
    if (kind != RANGE_THROUGH) distance = build_binary(b, OP_SUB, distance, one);
    return clamped(el, build_binary(b, OP_ADD, build_binary(b, OP_DIV, distance, stride), one));
}

Static *evaluate_range(Elaborator *el, Frame *frame, const Exp *e) {
    Builder *b = el->b;
    Value *start = evaluate_scalar(el, frame, e->range.start);
    PrimType elem = start->type.elem;
    Range r = {.start = build_convert(b, PRIM_I64, start)};
    if (e->range.second)
        r.second = build_convert(b, PRIM_I64, evaluate_scalar(el, frame, e->range.second));
    r.end = build_convert(b, PRIM_I64, evaluate_scalar(el, frame, e->range.end));
    r.step = r.second ? build_binary(b, OP_SUB, r.second, r.start)
                      : literal_size(el, e->range.kind == RANGE_DOWN_TO ? -1 : 1);
    Value *token = NULL, *length = range_length(el, e->range.kind, r, &token);

    Value *step = build_convert(b, elem, r.step);
    ParBody body = par_open(el);
    Value *offset = build_binary(b, OP_MUL, build_convert(b, elem, body.index), step);
    Value *element = build_binary(b, OP_ADD, offset, start);
    Values results = par_close(el, body, length, VALUES(element), (CoreTypes){&element->type, 1, 0},
                               (Combiners){0}, token);
    return static_array(el, length, static_leaf(el, results.at[0]));
}
