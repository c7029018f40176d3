// election.c: overwriting a tuple or a row takes several stores, which two threads could
// interleave. So a first run of the par elects a writer for each place, by storing its index there,
// and then only the winners' values are written: by a second run, or by a thread for each place.
#include "backend_gpu/plan/steps.h"

typedef struct {
    Value *accumulator, *writer;
    Value *election; // An accumulator of writers, then its array.
} Election;

// An inner par shares its writer with the outer one, so it must stay in that writer's thread.
static void descend_to_emits(Builder *b, Stm *s, StmRewrite rewrite, Election *e) {
    if (s->kind == STM_PAR && stm_any(s, stm_emits_to, e->accumulator))
        s->attributes |= ATTR_SEQUENTIAL;
    rewrite_inside(b, s, rewrite, e);
}

static void stand_for_election(Builder *b, Stm *s, void *data) {
    Election *e = data;
    if (!stm_emits_to(s, e->accumulator)) {
        descend_to_emits(b, s, stand_for_election, e);
        return;
    }
    build_emit(b, e->election, s->emit.indices, VALUES(e->writer));
    stm_wait_for(b, builder_last(b), s->guards);
}

static bool have_one_shape(Values values) {
    EACH (i, values) {
        CoreType type = values.at[i]->type, first = values.at[0]->type;
        if (type.rank != first.rank) return false;
        for (size_t d = 0; d < type.rank; d++)
            if (type.dims[d] != first.dims[d]) return false;
    }
    return true;
}

// Emits rows an element at a time, in pars that can be distributed.
static void emit_elements(Builder *b, const Stm *emit, Values indices) {
    Values values = values_copy(builder_scratch(b), emit->emit.values);
    size_t leading = indices.len;
    Values dims = have_one_shape(values) ? value_dims(values.at[0]) : (Values){0};
    EACH (d, dims) {
        Value *index = build_open_par(b);
        PUSH(builder_scratch(b), &indices, index);
    }
    Values within = values_slice(indices, leading, dims.len);
    EACH (k, values) values.at[k] = build_row(b, values.at[k], within);
    build_emit(b, emit->emit.accumulator, indices, values);
    stm_wait_for(b, builder_last(b), emit->guards);
    EACH_REVERSE (d, dims) build_map(b, dims.at[d], build_close(b, (Values){0}));
}

static Value *is_elected(Builder *b, const Election *e, Values indices) {
    Program *p = b->program;
    Value *inside = core_bool(p, true);
    EACH (axis, indices) {
        Value *above = build_binary(b, OP_LE, core_i64(p, 0), indices.at[axis]);
        Value *below = build_binary(b, OP_LT, indices.at[axis], e->election->type.dims[axis]);
        inside = build_binary(b, OP_AND, inside, build_binary(b, OP_AND, above, below));
    }
    build_open(b);
    Value *won = build_binary(b, OP_EQ, build_index(b, e->election, indices), e->writer);
    Block *then = build_close(b, VALUES(won));
    build_open(b);
    Block *otherwise = build_close(b, VALUES(core_bool(p, false)));
    return build_if(b, inside, then, otherwise).at[0];
}

// A loser's index goes out of range, where an emit is ignored.
static void write_if_elected(Builder *b, Stm *s, void *data) {
    Election *e = data;
    if (!stm_emits_to(s, e->accumulator)) {
        descend_to_emits(b, s, write_if_elected, e);
        return;
    }
    Values indices = values_copy(builder_scratch(b), s->emit.indices);
    Value *won = is_elected(b, e, indices);
    indices.at[0] = build_select(b, won, indices.at[0], core_i64(b->program, -1));
    emit_elements(b, s, indices);
}

typedef struct {
    const Stm *par;
    const Value *accumulator;
    Map outside;
    size_t emit_count;
    bool can_meet, can_tear;
} Clash;

// Writers agree on whatever comes from outside the par, and cannot meet at their own indices.
static void find_clash(Visitor *v, Stm *s) {
    Clash *clash = v->data;
    if (!stm_emits_to(s, clash->accumulator)) return;
    size_t varying = 0;
    EACH (k, s->emit.values) {
        const Value *value = s->emit.values.at[k];
        if (!value->is_constant && !map_get(&clash->outside, value))
            varying += value_is_array(value) ? 2 : 1;
    }
    bool direct = false;
    EACH (i, clash->par->par.body->stms) direct |= clash->par->par.body->stms.at[i] == s;
    bool own_place = direct && s->emit.indices.at[0] == par_index(clash->par);
    clash->can_meet |= !own_place;
    clash->can_tear |= ++clash->emit_count > 1 || (varying > 1 && !own_place);
}

static Clash clash_of(Arena *arena, Stm *par, const Value *accumulator) {
    Clash clash = {.par = par, .accumulator = accumulator};
    clash.outside = values_set(arena, stm_free_values(arena, par));
    block_visit(&(Visitor){.block = block_visit, .stm = find_clash, .data = &clash}, par->par.body);
    return clash;
}

static void split_row_emit(Builder *b, Stm *s, void *accumulator) {
    if (stm_emits_to(s, accumulator))
        emit_elements(b, s, values_copy(builder_scratch(b), s->emit.indices));
    else
        rewrite_inside(b, s, split_row_emit, accumulator);
}

// The par's one emit to the accumulator, if it is made for every index; else NULL.
static const Stm *sole_emit(const Stm *par, const Value *accumulator) {
    const Stm *found = NULL;
    EACH (i, par->par.body->stms) {
        const Stm *s = par->par.body->stms.at[i];
        if (!stm_any(s, stm_emits_to, accumulator)) continue;
        if (found || s->kind != STM_EMIT) return NULL;
        found = s;
    }
    return found;
}

// The statements that compute the emit's values, unless they are too costly to repeat.
static bool slice_values(Arena *arena, const Block *body, const Stm *emit, Block *slice) {
    Map needed = values_set(arena, emit->emit.values);
    Stms reversed = {0};
    size_t cost = 0;
    EACH_REVERSE (i, body->stms) {
        Stm *s = body->stms.at[i];
        bool is_needed = false;
        EACH (r, s->results) is_needed |= map_get(&needed, s->results.at[r]) != NULL;
        if (!is_needed) continue;
        if (stm_repeat_cost(s) > MOST_REPEATED_COST - cost) return false;
        cost += stm_repeat_cost(s);
        PUSH(arena, &reversed, s);
        Values free = stm_free_values(arena, s);
        EACH (k, free) map_add(arena, &needed, free.at[k]);
    }
    *slice = (Block){.params = body->params, .yields = emit->emit.values};
    EACH_REVERSE (i, reversed) PUSH(arena, &slice->stms, reversed.at[i]);
    return true;
}

// Appends a thread for each place, which writes its winner's values, if it has a winner.
static void gather_winners(Builder *b, const Stm *par, const Stm *emit, const Block *values,
                           Value *writers) {
    Value *place = build_open_par(b), *writer = build_index(b, writers, VALUES(place));
    Value *zero = core_i64(b->program, 0), *is_vacant = build_binary(b, OP_LT, writer, zero);
    Stm gathered = {.kind = STM_EMIT, .emit = emit->emit};
    gathered.emit.values =
        build_inline(b, &(Map){0}, values, VALUES(build_binary(b, OP_MAX, writer, zero)));
    Value *index = build_select(b, is_vacant, writer, place);
    emit_elements(b, &gathered, values_copy(builder_scratch(b), VALUES(index)));
    build_map(b, writers->type.dims[0], build_close(b, (Values){0}));
    stm_wait_for(b, builder_last(b), par->guards);
}

// With as many places as writers, as in a permutation, the places can fetch their values. The par,
// which may scan, then runs once, and only the election's stores are scattered.
static bool elect_and_gather(Builder *b, Stm *par, Value *accumulator, Stms *after) {
    const Stm *emit = sole_emit(par, accumulator);
    Value *places = accumulator->def->accumulate.arrays.at[0]->type.dims[0];
    Block values;
    if (!emit || emit->emit.indices.len != 1 || !same_extent(places, par->par.width) ||
        !slice_values(builder_scratch(b), par->par.body, emit, &values))
        return false;
    Value *nobody = core_i64(b->program, -1);
    Value *vacancies = build_fill(b, core_array_type(PRIM_I64, 1, &places), nobody);
    Election e = {accumulator, par_index(par), NULL};
    e.election = build_accumulate(b, VALUES(vacancies), (Combiner){0}, false);
    rewrite_block(b, par->par.body, stand_for_election, &e);
    build_open(b);
    gather_winners(b, par, emit, &values, build_finish(b, e.election).at[0]);
    Stms stms = build_close(b, (Values){0})->stms;
    PUSH_ALL(builder_scratch(b), after, stms);
    return true;
}

static void elect_and_repeat(Builder *b, Stm *par, Value *accumulator, size_t index_count) {
    Value **dims = accumulator->def->accumulate.arrays.at[0]->type.dims;
    Value *writers = build_blank(b, core_array_type(PRIM_I64, index_count, dims));
    Election e = {accumulator, NULL, build_accumulate(b, VALUES(writers), (Combiner){0}, false)};
    Stm *first = par_duplicate(b, par);
    e.writer = par_index(first);
    rewrite_block(b, first->par.body, stand_for_election, &e);
    block_strip_emits(b, first->par.body, e.election);
    build_append(b, first);
    e.election = build_finish(b, e.election).at[0];
    e.writer = par_index(par);
    rewrite_block(b, par->par.body, write_if_elected, &e);
}

void elect_writers(Builder *b, Stm *par, Value *accumulator, size_t index_count, Stms *after) {
    Clash clash = clash_of(builder_scratch(b), par, accumulator);
    if (!clash.can_tear) {
        if (clash.can_meet) accumulator->def->attributes |= ATTR_WRITERS_MEET;
        rewrite_block(b, par->par.body, split_row_emit, accumulator);
        return;
    }
    program_remark(b->program, par->span, "plan",
                   "its indices may clash, so one writer is elected for each place first");
    if (!elect_and_gather(b, par, accumulator, after))
        elect_and_repeat(b, par, accumulator, index_count);
}
