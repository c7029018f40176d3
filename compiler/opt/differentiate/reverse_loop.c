// reverse_loop.c: reverse mode for a counted loop. One run records each iteration's parameters on
// tapes; a second goes through the iterations backward, replaying each from its record.
//
// Recording an array that the loop updates in place would cost its whole size per iteration. The
// run records the elements that are read from it instead, and the replay needs no such array.
// When the parameters' shapes vary there can be no tape, and each replay runs the loop anew.
#include "compiler/opt/differentiate/reverse.h"

// A value to record, at one place on its tape for each turn of the loops and pars around it.
typedef struct {
    Value *value;
    Values indices, counts;
    Value *accumulator, *tape;
} Record;

typedef struct {
    Reverse *r;
    Stm *loop;
    Map outside;  // The values that do not vary.
    Map in_place; // The updated arrays, and those that share their memory.
    VEC(Record) reads;
    Values indices, counts; // Of the loops and pars around the statement being looked at.
    size_t unbounded;       // How many of those have counts that vary.
    bool recordable;
} Tapes;

static bool is_invariant(const Tapes *t, const Value *v) {
    return v->is_constant || map_get(&t->outside, v);
}

static bool has_invariant_shape(const Tapes *t, const Value *v) {
    for (size_t d = 0; d < v->type.rank; d++)
        if (!is_invariant(t, v->type.dims[d])) return false;
    return true;
}

static bool is_in_place(const Tapes *t, const Value *v) { return map_get(&t->in_place, v); }

static void share_memory(Tapes *t, const Value *v, const Value *with) {
    if (is_in_place(t, with)) map_add(ad_scratch(t->r->b), &t->in_place, v);
}

static void forbid_in_place(Tapes *t, Values values) {
    EACH (i, values) t->recordable &= !is_in_place(t, values.at[i]);
}

static void note_read(Tapes *t, Value *value) {
    Arena *arena = t->r->b->arena;
    t->recordable &= !t->unbounded && has_invariant_shape(t, value);
    Record read = {.value = value, .indices = values_copy(arena, t->indices)};
    read.counts = values_copy(arena, t->counts);
    PUSH(arena, &t->reads, read);
}

static void find_reads(Tapes *t, const Block *block);

static void find_reads_repeated(Tapes *t, const Block *body, Value *count) {
    Arena *arena = t->r->b->arena;
    bool varies = !is_invariant(t, count);
    PUSH(arena, &t->indices, LAST(body->params));
    PUSH(arena, &t->counts, count);
    t->unbounded += varies;
    find_reads(t, body);
    t->unbounded -= varies;
    t->indices.len--;
    t->counts.len--;
}

static void find_reads_in_loop(Tapes *t, const Stm *s) {
    const Block *body = s->loop.body;
    find_reads_repeated(t, body, s->loop.count);
    EACH (i, s->results) {
        t->recordable &= is_in_place(t, body->params.at[i]) || !is_in_place(t, body->yields.at[i]);
        share_memory(t, s->results.at[i], body->params.at[i]);
    }
}

static void find_reads_in_stm(Tapes *t, Stm *s) {
    Value *result = s->results.len ? s->results.at[0] : NULL;
    switch (s->kind) {
    case STM_INDEX:
    case STM_COPY:
        if (is_in_place(t, s->kind == STM_COPY ? s->operand : s->index.array)) note_read(t, result);
        break;
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_FLATTEN: share_memory(t, result, s->operand); break;
    case STM_VIEW: share_memory(t, result, s->view.array); break;
    case STM_UPDATE:
        share_memory(t, result, s->update.array);
        if (!is_in_place(t, result)) forbid_in_place(t, VALUES(s->update.value));
        break;
    case STM_ACCUMULATE: break;
    case STM_FINISH:
        EACH (i, s->results) {
            Values arrays = stm_accumulate(s)->accumulate.arrays;
            share_memory(t, s->results.at[i], arrays.at[i]);
        }
        break;
    case STM_IF:
        for (size_t which = 0; which < 2; which++) {
            const Block *arm = s->branch.arms[which];
            find_reads(t, arm);
            EACH (i, s->results) share_memory(t, s->results.at[i], arm->yields.at[i]);
        }
        break;
    case STM_LOOP:
        EACH (i, s->results) share_memory(t, s->loop.body->params.at[i], s->loop.initial.at[i]);
        find_reads_in_loop(t, s);
        break;
    case STM_PAR:
        // A scan's or a reduction's reads must stay as prepare.c left them.
        if (par_scan(s) || (s->par.reductions.len && !combiner_is_sum(s->par.reductions.at))) {
            forbid_in_place(t, stm_free_values(ad_scratch(t->r->b), s));
            break;
        }
        find_reads_repeated(t, s->par.body, s->par.width);
        forbid_in_place(t, s->par.body->yields);
        break;
    default: forbid_in_place(t, stm_free_values(ad_scratch(t->r->b), s)); break;
    }
}

static void find_reads(Tapes *t, const Block *block) {
    EACH (i, block->stms) find_reads_in_stm(t, block->stms.at[i]);
}

// Finds the arrays that the loop updates, and their reads; neither, if some read cannot be
// recorded.
static void plan_reads(Tapes *t) {
    Builder *b = t->r->b;
    Block *body = t->loop->loop.body;
    // As an arm, without its parameters, the body has them as operands.
    Block statements = {.stms = body->stms};
    Stm once = {.kind = STM_IF, .branch.arms = {&statements}};
    Values killed = killed_operands(b, &once);
    EACH (i, killed) {
        if (!is_invariant(t, killed.at[i])) map_add(ad_scratch(b), &t->in_place, killed.at[i]);
    }
    t->recordable = true;
    if (t->in_place.len) find_reads_in_loop(t, t->loop);
    if (t->recordable) return;
    t->in_place = (Map){0};
    t->reads.len = 0;
}

static Values as_sizes(Builder *b, const Map *renaming, Values numbers) {
    Values sizes = renamed_all(b, renaming, numbers);
    EACH (i, sizes) sizes.at[i] = build_convert(b, PRIM_I64, sizes.at[i]);
    return sizes;
}

static void start_tape(Reverse *r, Record *record) {
    Builder *b = r->b;
    CoreType type = renamed_type(b, &r->primal, record->value->type);
    Values counts = as_sizes(b, &r->primal, record->counts);
    EACH_REVERSE (d, counts) {
        Value *length = build_binary(b, OP_MAX, counts.at[d], core_i64(b->program, 0));
        type = core_rows_type(b->program, length, type);
    }
    // Zeros, because a read in a branch leaves gaps, and an outer derivative reads the whole tape.
    record->accumulator = build_accumulate(b, VALUES(build_zero(b, type)), (Combiner){0}, true);
}

static void emit_record(Builder *b, const Map *renaming, const Record *record) {
    Values indices = as_sizes(b, renaming, record->indices);
    build_emit(b, record->accumulator, indices, VALUES(renamed(renaming, record->value)));
}

// A copy of the loop's body in which the statements that define recorded reads can be found.
typedef struct {
    const Map *renaming;
    Map records;
} ReadSites;

static Block *rewrite_reads(Tapes *t, Map *renaming, Rewrite *rewrite) {
    Builder *b = t->r->b;
    Block *body = clone_block(b, renaming, t->loop->loop.body);
    ReadSites sites = {.renaming = renaming};
    EACH (i, t->reads)
        map_put(ad_scratch(b), &sites.records, renamed(renaming, t->reads.at[i].value),
                &t->reads.at[i]);
    if (t->reads.len) rewrite_statements(b->program, body, rewrite, &sites);
    return body;
}

static const Record *record_at(const ReadSites *sites, const Stm *s) {
    return s->results.len == 1 ? map_get(&sites->records, s->results.at[0]) : NULL;
}

static bool record_read(Builder *b, Stm *s, void *data) {
    const ReadSites *sites = data;
    const Record *record = record_at(sites, s);
    if (!record) return false;
    build_append(b, s);
    emit_record(b, sites->renaming, record);
    return true;
}

// The value comes from the tape, while its adjoint still goes to the read.
static bool replay_read(Builder *b, Stm *s, void *data) {
    const ReadSites *sites = data;
    const Record *record = record_at(sites, s);
    if (!record) return false;
    Value *result = s->results.at[0];
    Stm *custom = stm_new(b, STM_CUSTOM_VJP);
    s->results.len = 0;
    PUSH(b->arena, &custom->custom_vjp.args, build_single(b, s, result->type));
    Values indices = as_sizes(b, sites->renaming, record->indices);
    build_open(b);
    build_param(b, result->type, NULL);
    custom->custom_vjp.forward = build_close(b, VALUES(build_row(b, record->tape, indices)));
    build_open(b);
    custom->custom_vjp.backward = build_close(b, VALUES(build_param(b, result->type, NULL)));
    PUSH(b->arena, &custom->results, result);
    result->def = custom;
    build_append(b, custom);
    return true;
}

static Values run_loop(Reverse *r, Stm *s, Value *count, Block *body) {
    Values saved = protect_killed(r->b, &r->primal, s);
    Values initial = renamed_all(r->b, &r->primal, s->loop.initial);
    restore_killed(r->b, &r->primal, saved);
    Values results = build_loop(r->b, initial, count, 0, body);
    keep_guards(r, s);
    return results;
}

// Returns a record for each parameter; those of arrays updated in place have no tape.
static Record *record_loop(Tapes *t) {
    Reverse *r = t->r;
    Builder *b = r->b;
    Stm *s = t->loop;
    Values params = s->loop.body->params;
    Record *states = NEW_ARRAY(ad_scratch(b), Record, s->results.len);
    EACH (i, s->results) {
        states[i] =
            (Record){params.at[i], {&LAST(params), 1, 0}, {&s->loop.count, 1, 0}, NULL, NULL};
        if (!is_in_place(t, params.at[i])) start_tape(r, &states[i]);
    }
    EACH (i, t->reads) start_tape(r, &t->reads.at[i]);
    Block *body = rewrite_reads(t, &r->primal, record_read);
    Stms iteration = body->stms;
    body->stms = (Stms){0};
    build_reopen(b, body);
    EACH (i, s->results) {
        if (states[i].accumulator) emit_record(b, &r->primal, &states[i]);
    }
    EACH (i, iteration) build_append(b, iteration.at[i]);
    run_loop(r, s, primal_of(r, s->loop.count), build_close(b, body->yields));
    EACH (i, s->results) {
        if (states[i].accumulator) states[i].tape = build_finish(b, states[i].accumulator).at[0];
    }
    EACH (i, t->reads) t->reads.at[i].tape = build_finish(b, t->reads.at[i].accumulator).at[0];
    return states;
}

// The parameters of iteration `index`.
static Values state_at(Reverse *r, Stm *s, const Record *states, Value *index) {
    Builder *b = r->b;
    if (!states) return run_loop(r, s, index, clone_block(b, &r->primal, s->loop.body));
    Values state = {0};
    Value *position = build_convert(b, PRIM_I64, index);
    EACH (i, s->results) {
        CoreType type = renamed_type(b, &r->primal, states[i].value->type);
        PUSH(b->arena, &state,
             states[i].tape ? build_row(b, states[i].tape, VALUES(position))
                            : build_blank(b, type));
    }
    return state;
}

// Each array, after its dimensions, so that a loop can carry it whatever its shape becomes.
static Values with_dimensions(Builder *b, Values values) {
    Values all = {0};
    EACH (i, values) {
        PUSH_ALL(b->arena, &all, value_dims(values.at[i]));
        PUSH(b->arena, &all, values.at[i]);
    }
    return all;
}

static Values without_dimensions(Builder *b, Values all, Values like) {
    Values values = {0};
    size_t at = 0;
    EACH (i, like) {
        at += like.at[i]->type.rank;
        PUSH(b->arena, &values, all.at[at++]);
    }
    return values;
}

static Values add_carried_params(Builder *b, Values like) {
    Values params = {0};
    EACH (i, like) {
        Values dims = {0};
        for (size_t d = 0; d < like.at[i]->type.rank; d++)
            PUSH(b->arena, &dims, build_param(b, core_scalar_type(PRIM_I64), NULL));
        CoreType type = core_array_type(like.at[i]->type.elem, dims.len, dims.at);
        PUSH(b->arena, &params, build_param(b, type, NULL));
    }
    return params;
}

// Gives the adjoints of the initial values, then the contributions to what the body captures.
static Values run_backward(Reverse *r, Stm *s, Block *replay, const Record *states, Values start,
                           Values captured) {
    Builder *b = r->b;
    Value *count = primal_of(r, s->loop.count);
    size_t carried = s->results.len;
    build_open(b);
    Values adjoints = add_carried_params(b, start), yields = {0};
    Value *done = build_param(b, count->type, NULL);
    Value *last = build_binary(b, OP_SUB, count, core_int(b->program, count->type.elem, 1));
    Value *index = build_binary(b, OP_SUB, last, done);
    Adjoint *seeds = NEW_ARRAY(ad_scratch(b), Adjoint, carried);
    for (size_t i = 0; i < carried; i++) seeds[i] = (Adjoint){adjoints.at[i], true};
    reverse_block(r, replay, values_joined(b, state_at(r, s, states, index), VALUES(index)), seeds);
    for (size_t i = 0; i < carried; i++)
        PUSH(b->arena, &yields, take_owned(r, replay->params.at[i]));
    EACH (i, captured) {
        Value *more = take_adjoint(r, captured.at[i]).value;
        PUSH(b->arena, &yields, build_sum(b, adjoints.at[carried + i], more));
    }
    Block *body = build_close(b, with_dimensions(b, yields));
    Values results = build_loop(b, with_dimensions(b, start), count, 0, body);
    keep_guards(r, s);
    return without_dimensions(b, results, start);
}

void reverse_loop(Reverse *r, Stm *s) {
    Builder *b = r->b;
    Tapes t = {.r = r, .loop = s};
    Values free_values = stm_free_values(ad_scratch(b), s), start = {0};
    EACH (i, free_values) map_add(ad_scratch(b), &t.outside, free_values.at[i]);
    bool regular = true;
    EACH (i, s->results) regular &= has_invariant_shape(&t, s->loop.body->params.at[i]);
    if (regular) plan_reads(&t);
    const Record *states = regular ? record_loop(&t) : NULL;

    Block *replay = rewrite_reads(&t, &(Map){0}, replay_read);
    EACH (i, s->results) {
        if (map_get(&r->active, s->loop.body->params.at[i]))
            map_add(ad_scratch(b), &r->active, replay->params.at[i]);
        PUSH(b->arena, &start, take_owned(r, s->results.at[i]));
    }
    mark_active(ad_scratch(b), &r->active, replay);
    Captures captures = begin_captures(r, block_free_values(ad_scratch(b), replay), (Values){0});
    EACH (i, captures.passed) PUSH(b->arena, &start, build_zero(b, captures.passed.at[i]->type));
    Values results = run_backward(r, s, replay, states, start, captures.passed);
    end_captures(r, captures, values_slice(results, s->results.len, captures.passed.len));
    EACH (i, s->results) contribute(r, s->loop.initial.at[i], (Adjoint){results.at[i], true});
}
