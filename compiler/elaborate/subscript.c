// Reading and updating parts of arrays: indices, slices and flat slices, with their bounds checks.
// Each is a Region, which becomes a view of every leaf.
#include <assert.h>

#include "compiler/elaborate/intrinsic.h"

// A part of the leading axes of an array; the other axes are taken whole.
typedef struct {
    View view;
    Values sizes; // One for each of the view's steps.
    Values tokens;
} Region;

// Collects the check of one a[...], and what to say if it fails.
typedef struct {
    Value *holds;
    Text subscripts;
    Values shown;
} Bounds;

static Value *in_bounds(Elaborator *el, Value *index, Value *size) {
    Value *above = is_nonnegative(el, index);
    return both(el, above, build_binary(el->b, OP_LT, index, size));
}

// One dimension of a[...], evaluated; a part that is left out is NULL.
typedef struct {
    bool is_slice;
    Value *start, *end, *stride;
    Value *length, *holds; // Once measured.
} Slice;
typedef VEC(Slice) Slices;

static Value *evaluate_bound(Elaborator *el, Frame *frame, const Exp *e) {
    return e ? build_convert(el->b, PRIM_I64, evaluate_scalar(el, frame, e)) : NULL;
}

static Slices evaluate_subscripts(Elaborator *el, Frame *frame, Subscripts subscripts) {
    Slices slices = {0};
    EACH (i, subscripts) {
        Slice s = {.is_slice = subscripts.at[i].is_slice};
        s.start = evaluate_bound(el, frame, subscripts.at[i].start);
        s.end = evaluate_bound(el, frame, subscripts.at[i].end);
        s.stride = evaluate_bound(el, frame, subscripts.at[i].stride);
        PUSH(el->arena, &slices, s);
    }
    return slices;
}

// An empty slice may lie anywhere.
static void measure_contiguous(Elaborator *el, Slice *s, Value *size) {
    Builder *b = el->b;
    bool is_bounded = s->start && s->end;
    if (!s->start) s->start = literal_size(el, 0);
    if (!s->end) s->end = size;
    s->length = clamped(el, build_binary(b, OP_SUB, s->end, s->start));
    s->holds = is_nonnegative(el, s->start);
    s->holds = both(el, s->holds,
                    value_is_int(s->start, 0) ? is_nonnegative(el, s->end)
                                              : build_binary(b, OP_LE, s->start, s->end));
    s->holds = both(el, s->holds, build_binary(b, OP_LE, s->end, size));
    if (is_bounded && !value_is_int(s->start, 0))
        s->holds = either(el, s->holds, build_binary(b, OP_EQ, s->start, s->end));
}

static void measure_strided(Elaborator *el, Slice *s, Value *size) {
    Builder *b = el->b;
    Value *zero = literal_size(el, 0), *one = literal_size(el, 1), *before = literal_size(el, -1);
    Value *descends = build_binary(b, OP_LT, s->stride, zero);
    Value *step = build_unary(b, OP_ABS, s->stride);
    bool is_whole = !s->start && !s->end;
    if (!s->start) s->start = build_select(b, descends, build_binary(b, OP_SUB, size, one), zero);
    if (!s->end) s->end = build_select(b, descends, before, size);
    Value *low = build_select(b, descends, s->end, s->start);
    Value *high = build_select(b, descends, s->start, s->end);
    Value *distance = is_whole ? size : build_binary(b, OP_SUB, high, low);
    Value *steps = build_binary(b, OP_DIV, build_binary(b, OP_SUB, distance, one), step);
    s->length = clamped(el, step == one ? distance : build_binary(b, OP_ADD, steps, one));
    s->holds = build_binary(b, OP_LT, zero, step);
    if (is_whole) return;

    Value *last = build_binary(b, OP_ADD, s->start, build_binary(b, OP_MUL, steps, s->stride));
    Value *inside = build_binary(b, OP_LT, low, high);
    inside = both(el, inside, build_binary(b, OP_LE, before, s->end));
    inside = both(el, inside, in_bounds(el, s->start, size));
    inside = both(el, inside, in_bounds(el, last, size));
    // Empty, unless the end is a whole stride or more on the wrong side of the start.
    Value *is_empty = build_binary(b, OP_EQ, steps, before);
    s->holds = both(el, s->holds, either(el, inside, is_empty));
}

static void show_bound(Elaborator *el, Bounds *bounds, const char *before, Value *bound) {
    text_format(&bounds->subscripts, "%s%s", before, bound ? "{}" : "");
    if (bound) PUSH(el->arena, &bounds->shown, bound);
}

static void add_subscript(Elaborator *el, Region *region, Bounds *bounds, Slice s, Value *size) {
    show_bound(el, bounds, bounds->subscripts.len ? ", " : "", s.start);
    if (s.is_slice) {
        show_bound(el, bounds, ":", s.end);
        if (s.stride) show_bound(el, bounds, ":", s.stride);
        if (!s.stride) s.stride = literal_size(el, 1);
        (value_is_int(s.stride, 1) ? measure_contiguous : measure_strided)(el, &s, size);
        PUSH(el->arena, &region->view.steps, (ViewStep){region->view.offsets.len, s.stride});
        PUSH(el->arena, &region->sizes, s.length);
    } else {
        s.holds = in_bounds(el, s.start, size);
    }
    PUSH(el->arena, &region->view.offsets, s.start);
    bounds->holds = both(el, bounds->holds, s.holds);
}

// Extends the region over the outer axes of `array`, which lies under those that it has already.
static void add_subscripts(Elaborator *el, Region *region, Static *array, Slices subscripts) {
    Bounds bounds = {.holds = core_bool(el->program, true), .subscripts = {.arena = el->arena}};
    EACH (i, subscripts)
        add_subscript(el, region, &bounds, subscripts.at[i], static_peel(array, i)->size);
    if (value_is_int(bounds.holds, true)) return;
    Text message = {.arena = el->c->arena};
    text_format(&message, "index [%s] out of bounds for array of shape ",
                text_string(&bounds.subscripts));
    EACH (i, subscripts) {
        text_put(&message, "[{}]");
        PUSH(el->arena, &bounds.shown, static_peel(array, i)->size);
    }
    PUSH(el->arena, &region->tokens,
         require(el, bounds.holds, text_string(&message), bounds.shown));
}

static View view_of_leaf(Elaborator *el, const Region *region, const Value *leaf) {
    View view = view_copy(el->arena, region->view);
    for (size_t axis = view.offsets.len; axis < leaf->type.rank; axis++) {
        PUSH(el->arena, &view.offsets, literal_size(el, 0));
        PUSH(el->arena, &view.steps, (ViewStep){axis, literal_size(el, 1)});
    }
    return view;
}

// `rows` is what lies under the region's axes.
static Static *region_shape(Elaborator *el, const Region *region, Static *rows) {
    EACH_REVERSE (i, region->sizes) rows = static_array(el, region->sizes.at[i], rows);
    return rows;
}

static Static *read_region(Elaborator *el, const Region *region, Static *rows) {
    Static *shape = region_shape(el, region, rows);
    Values leaves = static_leaves(el, rows);
    CoreTypes types = leaf_types(el, shape);
    EACH (i, leaves) {
        Value *part = build_view(el->b, leaves.at[i], view_of_leaf(el, region, leaves.at[i]),
                                 (Values){types.at[i].dims, types.at[i].rank, 0});
        leaves.at[i] = build_guarded(el->b, part, region->tokens);
    }
    return with_leaves(el, shape, leaves);
}

static Static *write_region(Elaborator *el, const Region *region, Static *rows, Static *value) {
    Value *fits =
        require_sizes(el, static_sizes(el, value), static_sizes(el, region_shape(el, region, rows)),
                      "a value of shape", "cannot replace a slice of shape");
    Values leaves = static_leaves(el, rows), written = static_leaves(el, value);
    EACH (i, leaves) {
        Value *updated = build_update(el->b, leaves.at[i], view_of_leaf(el, region, leaves.at[i]),
                                      written.at[i]);
        leaves.at[i] =
            build_guarded(el->b, build_guarded(el->b, updated, region->tokens), VALUES(fits));
    }
    return with_leaves(el, rows, leaves);
}

Static *evaluate_index(Elaborator *el, Frame *frame, const Exp *e) {
    Static *array = evaluate(el, frame, e->index.array);
    if (!e->index.subscripts.len) return array;
    Region region = {0};
    add_subscripts(el, &region, array, evaluate_subscripts(el, frame, e->index.subscripts));
    return read_region(el, &region, static_peel(array, e->index.subscripts.len));
}

// The array with other rows under its first `depth` dimensions.
static Static *with_rows(Elaborator *el, Static *array, size_t depth, Static *rows) {
    if (!depth) return rows;
    return static_array(el, array->size, with_rows(el, static_rows(array), depth - 1, rows));
}

typedef struct {
    const Exp *update;
    VEC(Slices) subscripts; // Of each step.
    Static *value;
} Update;

// Arrays of records are records of arrays, so `a with [i].f = v` writes only the leaves of f.
static Static *update_from(Elaborator *el, const Update *u, size_t position, Region *region,
                           Static *target, Type *type) {
    if (position == u->subscripts.len)
        return region->view.offsets.len ? write_region(el, region, target, u->value) : u->value;
    const UpdateStep *step = &u->update->update.steps.at[position];
    if (region->sizes.len) { // Going further into a slice: update a copy, and put that back.
        Static *slice = static_map(el, read_region(el, region, target), build_copy);
        return write_region(el, region, target,
                            update_from(el, u, position, &(Region){0}, slice, type));
    }
    if (step->field.name) {
        type = type_resolve(type);
        size_t field = (size_t)type_field_index(type, step->field.name);
        Static *record = static_like(el, target);
        record->parts[field] = update_from(el, u, position + 1, region, target->parts[field],
                                           type->fields.at[field].type);
        return record;
    }
    add_subscripts(el, region, target, u->subscripts.at[position]);
    // Only the fields of the type matter, and a slice keeps its dimension.
    EACH (i, step->subscripts) {
        if (!step->subscripts.at[i].is_slice) type = type_resolve(type)->array.element;
    }
    size_t depth = step->subscripts.len;
    return with_rows(el, target, depth,
                     update_from(el, u, position + 1, region, static_peel(target, depth), type));
}

// The target of an array update comes last, since it may consume what the rest reads.
Static *evaluate_update(Elaborator *el, Frame *frame, const Exp *e) {
    bool only_fields = true;
    EACH (i, e->update.steps) only_fields &= e->update.steps.at[i].field.name != NULL;
    Static *target = only_fields ? evaluate(el, frame, e->update.target) : NULL;
    Update u = {.update = e};
    EACH (i, e->update.steps)
        PUSH(el->arena, &u.subscripts,
             evaluate_subscripts(el, frame, e->update.steps.at[i].subscripts));
    u.value = evaluate(el, frame, e->update.value);
    if (!target) target = evaluate(el, frame, e->update.target);
    return update_from(el, &u, 0, &(Region){0}, target, e->update.target->type);
}

// Element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...
static Region flat_region(Elaborator *el, Value *size, Value *offset, Values counts,
                          Values strides) {
    Builder *b = el->b;
    assert(counts.len == strides.len);
    Region region = {0};
    PUSH(el->arena, &region.view.offsets, offset);
    Value *zero = literal_size(el, 0), *lowest = offset, *highest = offset;
    Value *is_empty = core_bool(el->program, false), *valid = core_bool(el->program, true);
    EACH (i, counts) {
        Value *steps = build_binary(b, OP_SUB, counts.at[i], literal_size(el, 1));
        Value *reach = build_binary(b, OP_MUL, steps, strides.at[i]);
        lowest = build_binary(b, OP_ADD, lowest, build_binary(b, OP_MIN, reach, zero));
        highest = build_binary(b, OP_ADD, highest, build_binary(b, OP_MAX, reach, zero));
        is_empty = either(el, is_empty, build_binary(b, OP_EQ, counts.at[i], zero));
        valid = both(el, valid, is_nonnegative(el, counts.at[i]));
        PUSH(el->arena, &region.view.steps, (ViewStep){0, strides.at[i]});
        PUSH(el->arena, &region.sizes, clamped(el, counts.at[i]));
    }
    Value *inside = in_bounds(el, lowest, size);
    inside = both(el, inside, in_bounds(el, highest, size));
    Value *token = require(el, both(el, valid, either(el, is_empty, inside)),
                           "flat slice from {} to {} out of bounds for array of shape [{}]",
                           VALUES(lowest, highest, size));
    PUSH(el->arena, &region.tokens, token);
    return region;
}

// (array, offset, count, stride, count, stride, ...)
Static *intrinsic_flat_index(Elaborator *el, const Callable *call) {
    Statics args = call->args;
    Values counts = {0}, strides = {0};
    for (size_t i = 2; i < args.len; i++)
        PUSH(el->arena, i % 2 ? &strides : &counts, args.at[i]->value);
    Region region = flat_region(el, args.at[0]->size, args.at[1]->value, counts, strides);
    return read_region(el, &region, static_rows(args.at[0]));
}

// (array, offset, stride, stride, ..., values)
Static *intrinsic_flat_update(Elaborator *el, const Callable *call) {
    Statics args = call->args;
    Values counts = {0}, strides = {0};
    for (size_t i = 2; i + 1 < args.len; i++) {
        PUSH(el->arena, &counts, static_peel(LAST(args), i - 2)->size);
        PUSH(el->arena, &strides, args.at[i]->value);
    }
    Region region = flat_region(el, args.at[0]->size, args.at[1]->value, counts, strides);
    return static_array(el, args.at[0]->size,
                        write_region(el, &region, static_rows(args.at[0]), LAST(args)));
}
