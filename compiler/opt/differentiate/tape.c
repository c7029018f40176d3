#include "compiler/opt/differentiate/tape.h"

static Values as_sizes(Builder *b, const Map *renaming, Values numbers) {
    Values sizes = renamed_all(b, renaming, numbers);
    EACH (i, sizes) sizes.at[i] = build_convert(b, PRIM_I64, sizes.at[i]);
    return sizes;
}

static bool varies(const Tapes *t, const Value *v) {
    return !v->is_constant && !map_get(&t->outside, v);
}

static bool any_varies(const Tapes *t, Values values) {
    EACH (i, values) {
        if (varies(t, values.at[i])) return true;
    }
    return false;
}

// What a copy of the loop's body does in place of `read`, the statement that defines a recorded
// value; `read` is NULL for a parameter.
typedef void AtRecord(Builder *b, const Map *renaming, const Record *record, Stm *read);

typedef struct {
    const Map *renaming;
    AtRecord *action;
    Map records;
} ReadSites;

static bool rewrite_read(Builder *b, Stm *s, void *data) {
    const ReadSites *sites = data;
    const Record *record = s->results.len == 1 ? map_get(&sites->records, s->results.at[0]) : NULL;
    if (record) sites->action(b, sites->renaming, record, s);
    return record != NULL;
}

static Block *copy_body(Tapes *t, Map *renaming, AtRecord *action) {
    Builder *b = t->r->b;
    Block *body = clone_block(b, renaming, t->loop->loop.body);
    ReadSites sites = {.renaming = renaming, .action = action};
    for (size_t i = t->param_count; i < t->records.len; i++) {
        const Record *record = &t->records.at[i];
        map_put(ad_scratch(b), &sites.records, renamed(renaming, record->value), record);
    }
    if (sites.records.len) replace_statements(b->program, body, rewrite_read, &sites);
    return body;
}

// Runs the loop again, on copies of what it kills, then finishes the records' accumulators.
static void run_again(Tapes *t, AtRecord *action) {
    Reverse *r = t->r;
    Builder *b = r->b;
    Block *body = copy_body(t, &r->primal, action);
    Stms iteration = body->stms;
    Builder first = builder_rewrite(b->program, body, 0);
    for (size_t i = 0; i < t->param_count; i++) action(&first, &r->primal, &t->records.at[i], NULL);
    EACH (i, iteration) build_append(&first, iteration.at[i]);
    Values saved = protect_killed(b, &r->primal, t->loop);
    Values initial = renamed_all(b, &r->primal, t->loop->loop.initial);
    restore_killed(b, &r->primal, saved);
    build_loop(b, initial, primal_of(r, t->loop->loop.count), 0, body);
    keep_guards(r, t->loop);
    EACH (i, t->records) {
        Record *record = &t->records.at[i];
        if (record->accumulator) record->tape = build_finish(b, record->accumulator).at[0];
    }
}

static void emit_extents(Builder *b, const Map *renaming, const Record *record, Stm *read) {
    if (read) build_append(b, read);
    if (!record->accumulator) return;
    Values extents = as_sizes(b, renaming, record->extents);
    EACH (d, extents)
        build_emit(b, record->accumulator, VALUES(core_i64(b->program, (int64_t)d)),
                   VALUES(extents.at[d]));
}

static void find_largest_extents(Tapes *t) {
    Builder *b = t->r->b;
    Value *zero = core_i64(b->program, 0);
    bool measures = false;
    EACH (i, t->records) {
        Record *record = &t->records.at[i];
        if (!any_varies(t, record->extents)) continue;
        Value *count = core_i64(b->program, (int64_t)record->extents.len);
        Value *zeros = build_zero(b, core_array_type(PRIM_I64, 1, &count));
        record->accumulator =
            build_accumulate(b, VALUES(zeros), build_combiner(b, OP_MAX, zero), false);
        measures = true;
    }
    if (measures) run_again(t, emit_extents);
    EACH (i, t->records) {
        Record *record = &t->records.at[i];
        EACH (d, record->extents) {
            Value *extent = record->extents.at[d];
            if (varies(t, extent))
                extent = build_index(b, record->tape, VALUES(core_i64(b->program, (int64_t)d)));
            else
                extent = build_convert(b, PRIM_I64, primal_of(t->r, extent));
            if (d < record->indices.len) extent = build_binary(b, OP_MAX, extent, zero);
            PUSH(b->arena, &record->largest, extent);
        }
    }
}

// Element by element, since the value may be smaller than its place.
static void emit_value(Builder *b, const Map *renaming, const Record *record, Stm *read) {
    if (read) build_append(b, read);
    Value *value = renamed(renaming, record->value);
    Values outer = as_sizes(b, renaming, record->indices), inner = open_nest(b, value->type);
    build_emit(b, record->accumulator, values_concat(b->arena, outer, inner),
               VALUES(build_row(b, value, inner)));
    close_nest(b, value->type, NULL);
}

void tapes_record(Tapes *t) {
    Builder *b = t->r->b;
    find_largest_extents(t);
    EACH (i, t->records) {
        Record *record = &t->records.at[i];
        CoreType type =
            core_array_type(record->value->type.elem, record->largest.len, record->largest.at);
        // Zeros, because a tape has gaps, and an outer derivative reads all of it.
        record->accumulator = build_accumulate(b, VALUES(build_zero(b, type)), (Combiner){0}, true);
    }
    run_again(t, emit_value);
}

static Value *read_tape(Builder *b, const Record *record, Values indices, CoreType type) {
    View place = view_of_row(b, record->largest.len, indices);
    return build_view(b, record->tape, place, (Values){type.dims, type.rank, 0});
}

// The value comes from the tape, while its adjoint still goes to the read.
static void replay_read(Builder *b, const Map *renaming, const Record *record, Stm *read) {
    Value *result = read->results.at[0];
    Stm *custom = stm_new(b, STM_CUSTOM_VJP);
    read->results.len = 0;
    PUSH(b->arena, &custom->custom_vjp.args, build_single(b, read, result->type));
    Values indices = as_sizes(b, renaming, record->indices);
    build_open(b);
    build_param(b, result->type, NULL);
    custom->custom_vjp.forward =
        build_close(b, VALUES(read_tape(b, record, indices, result->type)));
    build_open(b);
    custom->custom_vjp.backward = build_close(b, VALUES(build_param(b, result->type, NULL)));
    PUSH(b->arena, &custom->results, result);
    result->def = custom;
    build_append(b, custom);
}

Block *tapes_replay_body(Tapes *t) { return copy_body(t, &(Map){0}, replay_read); }

Values tapes_arguments(const Tapes *t, Value *index) {
    Builder *b = t->r->b;
    Map *primal = &t->r->primal;
    Values params = t->loop->loop.body->params;
    Value *position = build_convert(b, PRIM_I64, index);
    // Scalars first, since they may be the arrays' dimensions.
    for (int arrays = 0; arrays < 2; arrays++) {
        for (size_t i = 0; i < t->param_count; i++) {
            const Record *record = &t->records.at[i];
            if (value_is_array(record->value) != arrays) continue;
            CoreType type = renamed_type(b, primal, record->value->type);
            map_put(ad_scratch(b), primal, record->value,
                    read_tape(b, record, VALUES(position), type));
        }
    }
    EACH (i, params) {
        if (!map_get(&t->in_place, params.at[i])) continue;
        Value *unread = build_blank(b, renamed_type(b, primal, params.at[i]->type));
        map_put(ad_scratch(b), primal, params.at[i], unread);
    }
    map_put(ad_scratch(b), primal, LAST(params), index);
    return renamed_all(b, primal, params);
}
