// build_array.c: the builder's statements that read, view, make and change arrays.
#include <assert.h>

#include "compiler/core/builder.h"

Value *build_index(Builder *b, Value *array, Values indices) {
    Stm *s = stm_new(b, STM_INDEX);
    s->index.array = array;
    s->index.indices = values_copy(b->arena, indices);
    return build_single(b, s, core_scalar_type(array->type.elem));
}

View view_copy(Arena *arena, View view) {
    View copy = {.offsets = values_copy(arena, view.offsets)};
    PUSH_ALL(arena, &copy.steps, view.steps);
    return copy;
}

Value *build_view(Builder *b, Value *array, View view, Values dims) {
    if (!dims.len) return build_index(b, array, view.offsets);
    Stm *s = stm_new(b, STM_VIEW);
    s->view.array = array;
    s->view.view = view_copy(b->arena, view);
    return build_single(b, s, core_array_type(array->type.elem, dims.len, dims.at));
}

View view_of_row(Builder *b, size_t rank, Values indices) {
    View view = {.offsets = values_copy(b->arena, indices)};
    for (size_t axis = indices.len; axis < rank; axis++) {
        PUSH(b->arena, &view.offsets, core_i64(b->program, 0));
        PUSH(b->arena, &view.steps, (ViewStep){axis, core_i64(b->program, 1)});
    }
    return view;
}

Value *build_row(Builder *b, Value *array, Values indices) {
    if (!indices.len) return array;
    size_t rank = array->type.rank;
    if (indices.len == rank) return build_index(b, array, indices);
    Values dims = values_slice(value_dims(array), indices.len, rank - indices.len);
    return build_view(b, array, view_of_row(b, rank, indices), dims);
}

static View whole_view(Builder *b, const Value *array) {
    View view = view_of_row(b, array->type.rank, (Values){0});
    if (!view.steps.len) compilation_fault(b->program->c, "a view of a scalar");
    return view;
}

Value *build_slice(Builder *b, Value *array, Value *first, Value *count) {
    View view = whole_view(b, array);
    view.offsets.at[0] = first;
    Value *slice = build_view(b, array, view, value_dims(array));
    slice->type.dims[0] = count;
    return slice;
}

Value *build_permute(Builder *b, Value *array, const size_t *order) {
    View view = whole_view(b, array);
    EACH (d, view.steps) view.steps.at[d].axis = order[d];
    Value *permuted = build_view(b, array, view, value_dims(array));
    EACH (d, view.steps) permuted->type.dims[d] = array->type.dims[order[d]];
    return permuted;
}

Value *build_flatten(Builder *b, Value *array) {
    Value *length = build_binary(b, OP_MUL, array->type.dims[0], array->type.dims[1]);
    Value *flat = build_on_operand(b, STM_FLATTEN, array, core_row_type(array->type, 1));
    flat->type.dims[0] = length;
    return flat;
}

Value *build_unflatten(Builder *b, Value *array, Value *rows, Value *columns) {
    View whole = whole_view(b, array), view = {.offsets = whole.offsets};
    PUSH(b->arena, &view.steps, (ViewStep){0, columns});
    PUSH_ALL(b->arena, &view.steps, whole.steps);
    CoreType type = core_rows_type(b->program, rows, array->type);
    type.dims[1] = columns;
    return build_view(b, array, view, (Values){type.dims, type.rank, 0});
}

Value *build_update(Builder *b, Value *array, View view, Value *value) {
    Stm *s = stm_new(b, STM_UPDATE);
    s->update.array = array;
    s->update.view = view_copy(b->arena, view);
    s->update.value = value;
    Value *updated = build_single(b, s, array->type);
    updated->name = array->name;
    return updated;
}

Value *build_update_row(Builder *b, Value *array, Values indices, Value *value) {
    return build_update(b, array, view_of_row(b, array->type.rank, indices), value);
}

Value *build_copy(Builder *b, Value *v) {
    return value_is_array(v) ? build_on_operand(b, STM_COPY, v, v->type) : v;
}

Value *build_blank(Builder *b, CoreType type) {
    if (!type.rank) return core_int(b->program, type.elem, 0);
    return build_single(b, stm_new(b, STM_BLANK), type);
}

Value *build_literal(Builder *b, CoreType type, Values items) {
    Stm *s = stm_new(b, STM_LITERAL);
    s->literal.items = values_copy(b->arena, items);
    return build_single(b, s, type);
}

Value *build_table(Builder *b, CoreType type, PackedScalars table) {
    Stm *s = stm_new(b, STM_LITERAL);
    s->literal.table = table;
    return build_single(b, s, type);
}

Value *build_fill(Builder *b, CoreType type, Value *element) {
    if (!type.rank) return element;
    build_open_par(b);
    Value *row = build_fill(b, core_row_type(type, 1), element);
    Values filled = build_map(b, type.dims[0], build_close(b, VALUES(row)));
    assert(filled.len == 1);
    return filled.at[0];
}

Value *build_zero(Builder *b, CoreType type) {
    return build_fill(b, type, core_int(b->program, type.elem, 0));
}

static Combiner own_combiner(Builder *b, Combiner combiner) {
    combiner.neutral = values_copy(b->arena, combiner.neutral);
    return combiner;
}

static Combiners own_combiners(Builder *b, Combiners combiners) {
    Combiners owned = {0};
    EACH (i, combiners) PUSH(b->arena, &owned, own_combiner(b, combiners.at[i]));
    return owned;
}

static void add_combined_results(Builder *b, Stm *s, Combiners combiners) {
    EACH (i, combiners) {
        Values neutral = combiners.at[i].neutral;
        EACH (k, neutral) stm_add_result(b, s, neutral.at[k]->type);
    }
}

static Values append_with_results(Builder *b, Stm *s) {
    build_append(b, s);
    return values_slice(s->results, 0, s->results.len);
}

Values build_par(Builder *b, Value *width, Block *body, CoreTypes rows, Combiners reductions) {
    Stm *s = stm_new(b, STM_PAR);
    s->par.width = width;
    s->par.body = body;
    s->par.row_count = rows.len;
    s->par.reductions = own_combiners(b, reductions);
    EACH (i, rows) stm_add_result(b, s, core_rows_type(b->program, width, rows.at[i]));
    add_combined_results(b, s, reductions);
    const Stm *scan = par_scan(s);
    if (scan) add_combined_results(b, s, scan->scan.combiners);
    return append_with_results(b, s);
}

Values build_map(Builder *b, Value *width, Block *body) {
    CoreTypes rows = {0};
    EACH (i, body->yields) PUSH(b->program->c->scratch, &rows, body->yields.at[i]->type);
    return build_par(b, width, body, rows, (Combiners){0});
}

Values build_scan(Builder *b, Combiners combiners, Values operands) {
    Stm *s = stm_new(b, STM_SCAN);
    s->scan.combiners = own_combiners(b, combiners);
    s->scan.operands = values_copy(b->arena, operands);
    add_combined_results(b, s, combiners);
    add_combined_results(b, s, combiners);
    return append_with_results(b, s);
}

Combiner build_combiner(Builder *b, PrimOp op, Value *neutral) {
    build_open(b);
    Value *left = build_param(b, neutral->type, NULL);
    Value *right = build_param(b, neutral->type, NULL);
    Block *block = build_close(b, VALUES(build_binary(b, op, left, right)));
    bool commutes = prim_info(op)->flags & PRIM_COMMUTES;
    return own_combiner(b, (Combiner){block, VALUES(neutral), commutes});
}

Value *build_accumulate(Builder *b, Values arrays, Combiner combiner, bool distinct) {
    Stm *s = stm_new(b, STM_ACCUMULATE);
    s->accumulate.arrays = values_copy(b->arena, arrays);
    s->accumulate.combiner = own_combiner(b, combiner);
    s->accumulate.distinct = distinct;
    return build_single(b, s, (CoreType){.kind = CORE_ACCUMULATOR, .elem = PRIM_BOOL});
}

void build_emit(Builder *b, Value *accumulator, Values indices, Values values) {
    Stm *s = stm_new(b, STM_EMIT);
    s->emit.accumulator = accumulator;
    s->emit.indices = values_copy(b->arena, indices);
    s->emit.values = values_copy(b->arena, values);
    build_append(b, s);
}

Values build_finish(Builder *b, Value *accumulator) {
    Stm *s = stm_new(b, STM_FINISH);
    s->operand = accumulator;
    Values arrays = accumulator->def->accumulate.arrays;
    EACH (i, arrays) stm_add_result(b, s, arrays.at[i]->type)->name = arrays.at[i]->name;
    return append_with_results(b, s);
}
