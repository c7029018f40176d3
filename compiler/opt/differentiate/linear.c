// linear.c: zeros, sums and the other small constructions that derivatives are made of.
#include <assert.h>

#include "compiler/opt/differentiate/ad.h"

static PrimOp sum_op(PrimType type) { return type == PRIM_BOOL ? OP_OR : OP_ADD; }

Values open_nest(Builder *b, CoreType type) {
    Values indices = {0};
    for (size_t d = 0; d < type.rank; d++) PUSH(b->arena, &indices, build_open_par(b));
    return indices;
}

Value *close_nest(Builder *b, CoreType type, Value *element) {
    for (size_t d = type.rank; d-- > 0;) {
        Block *body = build_close(b, element ? VALUES(element) : (Values){0});
        Values rows = build_map(b, type.dims[d], body);
        if (element) element = rows.at[0];
    }
    return element;
}

Value *build_sum(Builder *b, Value *x, Value *y) {
    if (!x || !y) return x ? x : y;
    Values indices = open_nest(b, x->type);
    Value *left = build_row(b, x, indices), *right = build_row(b, y, indices);
    return close_nest(b, x->type, build_binary(b, sum_op(x->type.elem), left, right));
}

Combiner sum_combiner(Builder *b, PrimType type) {
    return build_combiner(b, sum_op(type), core_int(b->program, type, 0));
}

static bool is_element_of(const Value *v, const Value *array, Values indices) {
    if (!indices.len) return v == array;
    const Stm *read = value_def(v, STM_INDEX);
    if (!read || read->index.array != array || read->index.indices.len != indices.len) return false;
    EACH (d, indices) {
        if (read->index.indices.at[d] != indices.at[d]) return false;
    }
    return true;
}

static bool applies_elementwise(const Value *v, PrimOp op, const Value *x, const Value *y) {
    enum { MOST_AXES = 8 };
    Value *indices[MOST_AXES];
    Values at = {indices, 0, 0};
    for (; value_is_array(v); v = v->def->par.body->yields.at[value_position(v)]) {
        const Stm *par = value_def(v, STM_PAR);
        if (!par || value_position(v) >= par->par.row_count || at.len == MOST_AXES) return false;
        indices[at.len++] = par_index(par);
    }
    const Stm *s = value_prim(v, op);
    if (!s) return false;
    Value *const *args = s->prim.args;
    return (is_element_of(args[0], x, at) && is_element_of(args[1], y, at)) ||
           (is_element_of(args[1], x, at) && is_element_of(args[0], y, at));
}

bool combiner_is_sum(const Combiner *combiner) {
    const Block *op = combiner->op;
    EACH (k, op->yields) {
        const Value *yield = op->yields.at[k];
        if (!applies_elementwise(yield, sum_op(yield->type.elem), op->params.at[k],
                                 op->params.at[op->yields.len + k]))
            return false;
    }
    return true;
}

PrimOp combiner_extremum(const Combiner *combiner) {
    const Block *op = combiner->op;
    if (op->yields.len != 1 || value_is_array(op->yields.at[0])) return OP_ADD;
    const Value *yield = op->yields.at[0], *x = op->params.at[0], *y = op->params.at[1];
    if (applies_elementwise(yield, OP_MIN, x, y)) return OP_MIN;
    return applies_elementwise(yield, OP_MAX, x, y) ? OP_MAX : OP_ADD;
}

Value *build_in_range(Builder *b, const Value *array, Values indices) {
    Value *inside = core_bool(b->program, true);
    EACH (d, indices) {
        Value *from_start = build_binary(b, OP_LE, core_i64(b->program, 0), indices.at[d]);
        Value *before_end = build_binary(b, OP_LT, indices.at[d], array->type.dims[d]);
        inside = build_binary(b, OP_AND, inside, build_binary(b, OP_AND, from_start, before_end));
    }
    return inside;
}

Values mirror_params(Builder *b, Map *renaming, Values models) {
    Values params = {0};
    EACH (i, models) {
        PUSH(b->arena, &params, build_param(b, models.at[i]->type, models.at[i]->name));
        LAST(params)->consumed = models.at[i]->consumed;
    }
    rename_all(b, renaming, models, params);
    EACH (i, params) params.at[i]->type = renamed_type(b, renaming, params.at[i]->type);
    return params;
}

Values rows_at(Builder *b, Values arrays, Value *index) {
    Values rows = {0};
    EACH (k, arrays) PUSH(b->arena, &rows, build_row(b, arrays.at[k], VALUES(index)));
    return rows;
}

Values values_like(Builder *b, Values models) {
    Map renaming = {0};
    Values made = {0};
    EACH (k, models) {
        CoreType type = renamed_type(b, &renaming, models.at[k]->type);
        PUSH(b->arena, &made, core_value(b->program, type, NULL));
        map_put(ad_scratch(b), &renaming, models.at[k], LAST(made));
    }
    return made;
}

Value *build_flat_position(Builder *b, const Value *array, Values indices) {
    Value *position = core_i64(b->program, 0);
    EACH (d, indices) {
        position = build_binary(b, OP_MUL, position, array->type.dims[d]);
        position = build_binary(b, OP_ADD, position, indices.at[d]);
    }
    return position;
}

Value *build_positions(Builder *b, Value *count) {
    Value *i = build_open_par(b);
    return build_map(b, count, build_close(b, VALUES(i))).at[0];
}

Values build_or_else(Builder *b, Value *condition, Block *then, Values otherwise) {
    build_open(b);
    Values results = build_if(b, condition, then, build_close(b, otherwise));
    EACH (k, results) results.at[k]->type = renamed_type(b, &(Map){0}, otherwise.at[k]->type);
    return results;
}

Value *build_index_or(Builder *b, Value *array, Values indices, Value *absent) {
    Value *inside = build_in_range(b, array, indices);
    build_open(b);
    Block *then = build_close(b, VALUES(build_index(b, array, indices)));
    return build_or_else(b, inside, then, VALUES(absent)).at[0];
}

Values combine_with(Builder *b, const Block *op, Values left, Values right) {
    assert(left.len && left.at);
    if (op->params.at[0]->type.rank == left.at[0]->type.rank)
        return build_inline(b, &(Map){0}, op, values_concat(b->arena, left, right));
    Values rows = rows_at(b, values_concat(b->arena, left, right), build_open_par(b));
    Values combined = combine_with(b, op, values_slice(rows, 0, left.len),
                                   values_slice(rows, left.len, left.len));
    return build_map(b, left.at[0]->type.dims[0], build_close(b, combined));
}
