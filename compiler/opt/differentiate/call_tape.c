#include "compiler/opt/differentiate/call_tape.h"

enum { FIRST_CAPACITY = 256 };

static size_t part_for(PrimType type) { return prim_is_float(type) ? TAPE_FLOATS : TAPE_INTEGERS; }

static CoreType part_type(size_t part, Value **capacity) {
    return core_array_type(part == TAPE_FLOATS ? PRIM_F64 : PRIM_I64, 1, capacity);
}

Values call_tape_start(Builder *b) {
    // Hidden, since the arrays' size must be a value that a loop can carry in its place.
    Value *capacity = build_opaque(b, core_i64(b->program, FIRST_CAPACITY));
    Value *floats = build_zero(b, part_type(TAPE_FLOATS, &capacity));
    Value *integers = build_zero(b, part_type(TAPE_INTEGERS, &capacity));
    return values_copy(b->arena, VALUES(capacity, floats, integers, core_i64(b->program, 0)));
}

Values call_tape_params(Builder *b, bool consumed) {
    Value *capacity = build_param(b, core_scalar_type(PRIM_I64), NULL);
    for (size_t part = TAPE_FLOATS; part <= TAPE_INTEGERS; part++)
        build_param(b, part_type(part, &capacity), NULL)->consumed = consumed;
    build_param(b, core_scalar_type(PRIM_I64), NULL);
    Values params = b->block->params;
    return values_copy(b->arena, values_slice(params, params.len - TAPE_PARTS, TAPE_PARTS));
}

static Values moved_to(Builder *b, Values tape, Value *position) {
    tape = values_copy(b->arena, tape);
    tape.at[TAPE_POSITION] = position;
    return tape;
}

Values call_tape_begin_record(Builder *b, Values tape) {
    Value *one = core_i64(b->program, 1);
    return moved_to(b, tape, build_binary(b, OP_ADD, tape.at[TAPE_POSITION], one));
}

// Doubling keeps the cost of the copies in proportion to what is written.
static Values with_room_until(Builder *b, Values tape, Value *end) {
    Value *full = build_binary(b, OP_LT, tape.at[TAPE_CAPACITY], end);
    build_open(b);
    Values grown = values_copy(b->arena, values_slice(tape, 0, TAPE_POSITION));
    grown.at[TAPE_CAPACITY] = build_binary(b, OP_ADD, end, end);
    for (size_t part = TAPE_FLOATS; part <= TAPE_INTEGERS; part++) {
        Value *zero = core_int(b->program, tape.at[part]->type.elem, 0);
        Value *kept = build_index_or(b, tape.at[part], VALUES(build_open_par(b)), zero);
        grown.at[part] = build_map(b, grown.at[TAPE_CAPACITY], build_close(b, VALUES(kept))).at[0];
    }
    Block *then = build_close(b, grown);
    build_open(b);
    Block *otherwise = build_close(b, values_slice(tape, 0, TAPE_POSITION));
    return values_concat(b->arena, build_if(b, full, then, otherwise), VALUES(end));
}

static Value *position_after(Builder *b, Value *position, CoreType type) {
    Value *count = core_i64(b->program, 1);
    for (size_t d = 0; d < type.rank; d++) count = build_binary(b, OP_MUL, count, type.dims[d]);
    return build_binary(b, OP_ADD, position, count);
}

static Value *write_value(Builder *b, Value *part, Value *position, Value *v) {
    if (!value_is_array(v))
        return build_update_row(b, part, VALUES(position), build_convert(b, part->type.elem, v));
    Value *accumulator = build_accumulate(b, VALUES(part), (Combiner){0}, true);
    Values indices = open_nest(b, v->type);
    Value *place = build_binary(b, OP_ADD, position, build_flat_position(b, v, indices));
    Value *element = build_convert(b, part->type.elem, build_index(b, v, indices));
    build_emit(b, accumulator, VALUES(place), VALUES(element));
    close_nest(b, v->type, NULL);
    return build_finish(b, accumulator).at[0];
}

// Positions among `values`: the scalars first, since they may be the arrays' dimensions.
static const size_t *record_order(Builder *b, Values values) {
    size_t *order = NEW_ARRAY(ad_scratch(b), size_t, values.len), count = 0;
    for (int arrays = 0; arrays < 2; arrays++) {
        EACH (i, values) {
            if (value_is_array(values.at[i]) == arrays) order[count++] = i;
        }
    }
    return order;
}

Values call_tape_end_record(Builder *b, Values tape, Value *start, Values results) {
    Value *position = tape.at[TAPE_POSITION], *end = position;
    EACH (i, results) end = position_after(b, end, results.at[i]->type);
    tape = with_room_until(b, tape, end);
    tape.at[TAPE_INTEGERS] = write_value(b, tape.at[TAPE_INTEGERS], start, position);
    const size_t *order = record_order(b, results);
    EACH (i, results) {
        Value *result = results.at[order[i]], **part = &tape.at[part_for(result->type.elem)];
        *part = write_value(b, *part, position, result);
        position = position_after(b, position, result->type);
    }
    return tape;
}

static Value *read_value(Builder *b, Values tape, Value *position, CoreType type) {
    Values indices = open_nest(b, type);
    Value *offset = build_flat_position(b, &(Value){.type = type}, indices);
    Value *place = build_binary(b, OP_ADD, position, offset);
    Value *element = build_index(b, tape.at[part_for(type.elem)], VALUES(place));
    return close_nest(b, type, build_convert(b, type.elem, element));
}

Values call_tape_read(Builder *b, Values tape, Value **position, Values like) {
    Map renaming = {0};
    const size_t *order = record_order(b, like);
    *position = build_index(b, tape.at[TAPE_INTEGERS], VALUES(*position));
    EACH (i, like) {
        CoreType type = renamed_type(b, &renaming, like.at[order[i]]->type);
        map_put(ad_scratch(b), &renaming, like.at[order[i]], read_value(b, tape, *position, type));
        *position = position_after(b, *position, type);
    }
    return renamed_all(b, &renaming, like);
}
