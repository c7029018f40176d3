// row_team.c: a team's way through a row's statements: its scalars, barriers, loops and branches.
#include "backend_gpu/lower/rows/row_team.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

static void run_block(Row *r, const Block *block);

void row_sync(Row *r) {
    if (!r->unsynced) return;
    r->unsynced = false;
    if (r->nest->survey.can_fail)
        gen_stm(r->b, IMP_ERROR_SYNC, NULL)->fence = FENCE_LOCAL;
    else
        kernel_barrier_if(r->team->k,
                          r->registers.slots ? team_shares(r->team) : imp_bool(r->b, true));
}

// With an odd pitch, lanes that each walk a row of their own meet in no bank.
static ImpExp *pitch_of(ImpBuilder *b, ImpExp *length, size_t rank) {
    return rank > 1 ? imp_or(b, length, imp_i64(b, 1)) : length;
}

ImpExp *row_slab_size(Lowering *l, const Room *slab) {
    ImpExps extents = lower_scalars(l, slab->extents);
    EACH (d, extents) extents.at[d] = at_least(l->b, extents.at[d], 0);
    if (extents.len) LAST(extents) = pitch_of(l->b, LAST(extents), extents.len);
    return lower_element_count(l, (ArrayRef){.rank = extents.len, .dims = extents.at});
}

static ArrayRef room_array(const Row *r, const Room *room, size_t rank, ImpExp **dims) {
    ImpExp **extents = arena_copy(r->l->arena, dims, rank, sizeof *dims);
    if (rank) extents[rank - 1] = pitch_of(r->b, dims[rank - 1], rank);
    ArrayRef array = ref_dense(r->b, room->slab->memory, room->elem, rank, extents);
    array.dims = dims;
    array.offset = room->slab->start;
    return array;
}

ArrayRef row_room(const Row *r, const Value *key, size_t rank, ImpExp **dims) {
    return room_array(r, map_get(&r->layout->room_of, key), rank, dims);
}

static ArrayRef own_room(const Row *r, const Value *v) {
    return row_room(r, v, v->type.rank, lower_dims(r->l, v));
}

static ArrayRef place_of(const Row *r, const Output *output) {
    return ref_row(r->b, output->place, r->nest->at.at, r->nest->inner);
}

ArrayRef row_output(const Row *r, const Value *v) {
    const Output *output = r->nest->body.outputs.at;
    while (output->value != v) output++;
    return place_of(r, output);
}

// Teams that share a warp start an odd number of their lanes apart, and so in different banks.
static void allocate_slabs(Row *r) {
    ImpBuilder *b = r->b;
    const Team *team = r->team;
    EACH (i, r->layout->rooms) {
        Room *slab = r->layout->rooms.at[i];
        if (slab->slab != slab) continue;
        gen_enter(b, b->host);
        ImpExp *rounds = imp_or(b, imp_div_up(b, slab->size, team->size), imp_i64(b, 1));
        rounds = gen_let(b, "rounds", rounds);
        gen_leave(b);
        slab->memory =
            gen_block(b, "row", SPACE_SHARED, slab->elem, imp_mul(b, rounds, team->k->block_size));
        ImpExp *first_lane = imp_sub(b, team->k->thread, team->lane);
        slab->start = gen_let(b, "start", as_i64(b, imp_mul(b, first_lane, as_i32(b, rounds))));
    }
}

ArrayRef row_input_part(const Row *r, const RowInput *input, ImpExp **exists) {
    ImpBuilder *b = r->b;
    ArrayRef whole = lower_array(r->l, input->array), part = whole;
    part.dims = NEW_ARRAY(b->arena, ImpExp *, whole.rank);
    part.strides = NEW_ARRAY(b->arena, ImpExp *, whole.rank);
    part.rank = 0;
    *exists = r->active;
    EACH (axis, input->fixed) {
        if (!input->fixed.at[axis]) {
            part.dims[part.rank] = whole.dims[axis];
            part.strides[part.rank++] = whole.strides[axis];
            continue;
        }
        ImpExp *index = lower_scalar(r->l, input->fixed.at[axis]);
        part.offset = imp_add(b, part.offset, imp_mul(b, index, whole.strides[axis]));
        *exists = imp_and(
            b, *exists,
            imp_lt(b, imp_convert(b, PRIM_U64, index), imp_convert(b, PRIM_U64, whole.dims[axis])));
    }
    part.offset = gen_let(b, "offset", part.offset);
    return part;
}

// From here on the array is its staged part, whichever row is asked for.
static void stage_input(Row *r, const RowInput *input) {
    ImpExp *exists = NULL;
    ArrayRef part = row_input_part(r, input, &exists);
    ArrayRef room = row_room(r, input->array, part.rank, part.dims);
    row_copy(r, room, part, exists);
    ArrayRef staged = lower_array(r->l, input->array);
    staged.memory = room.memory;
    staged.offset = room.offset;
    staged.strides = NEW_ARRAY(r->l->arena, ImpExp *, staged.rank);
    size_t next = 0;
    EACH (axis, input->fixed)
        staged.strides[axis] = input->fixed.at[axis] ? imp_i64(r->b, 0) : room.strides[next++];
    lower_bind_array(r->l, input->array, staged);
}

static void copy_between_barriers(Row *r, ArrayRef to, ArrayRef from) {
    row_sync(r);
    row_copy(r, to, from, r->active);
    row_sync(r);
}

static void run_in_each_lane(Row *r, Stms stms) {
    Block code = {.stms = stms};
    nest_run_exported(r->nest, stms, r->active);
    r->unsynced |= !r->registers.slots && block_contains(&code, STM_INDEX);
}

static void run_in_leader(Row *r, Stm *s) {
    Lowering *l = r->l;
    row_sync(r);
    ArrayRef *places = NEW_ARRAY(l->arena, ArrayRef, s->results.len);
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        const Value *updated = value_is_array(result) ? updated_operand(result) : NULL;
        places[i] = updated ? lower_array(l, updated) : own_room(r, result);
    }
    ROW_USER_CODE(r, imp_and(r->b, r->active, is_zero(r->b, r->team->lane))) {
        lower_stm(l, s);
        EACH (i, s->results)
            if (!value_is_array(s->results.at[i]) || !updated_operand(s->results.at[i]) ||
                lower_array(l, s->results.at[i]).memory != places[i].memory)
                lower_store(l, places[i], s->results.at[i]);
    }
    r->unsynced = true;
    row_sync(r);
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        if (value_is_array(result)) {
            lower_bind_reshaped(l, result, places[i]);
            continue;
        }
        ImpExp *copy = gen_var(r->b, result->name, imp_int(r->b, result->type.elem, 0));
        ROW_USER_CODE(r, r->active) gen_set(r->b, copy, ref_read(r->b, NULL, places[i], NULL));
        lower_bind_scalar(l, result, copy);
        r->unsynced = true;
    }
}

static void run_if(Row *r, const Stm *s) {
    ImpBuilder *b = r->b;
    Lowering *l = r->l;
    ImpExp *active = r->active, *condition = lower_scalar(l, s->branch.condition);
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        if (!value_is_array(result))
            lower_bind_scalar(l, result,
                              gen_var(b, result->name, imp_int(b, result->type.elem, 0)));
        else if (updated_operand(result))
            lower_bind_reshaped(l, result, lower_array(l, updated_operand(result)));
        else
            lower_bind_array(l, result, own_room(r, result));
    }
    for (size_t which = 0; which < 2; which++) {
        const Block *arm = s->branch.arms[which];
        ImpExp *taken = which ? imp_not(b, condition) : condition;
        r->active = gen_let(b, "active", imp_and(b, active, taken));
        run_block(r, arm);
        EACH (i, s->results) {
            const Value *result = s->results.at[i], *yield = arm->yields.at[i];
            if (!value_is_array(result))
                GEN_IF (b, r->active) gen_set(b, lower_scalar(l, result), lower_scalar(l, yield));
            else if (!updated_operand(result) && !value_def(yield, STM_BLANK))
                copy_between_barriers(r, lower_array(l, result), lower_array(l, yield));
        }
    }
    r->active = active;
}

static bool is_copied(const Value *result) {
    return value_is_array(result) && !updated_operand(result);
}

static void run_iteration(Row *r, const Stm *loop) {
    Lowering *l = r->l;
    const Block *body = loop->loop.body;
    run_block(r, body);
    Operand *next = NEW_ARRAY(l->arena, Operand, body->yields.len);
    EACH (i, loop->results) {
        next[i] = lower_operand(l, body->yields.at[i]);
        if (next[i].scalar) next[i].scalar = gen_let(r->b, NULL, next[i].scalar);
        const Room *aside = map_get(&r->layout->aside_of, loop->results.at[i]);
        if (!aside) continue;
        ArrayRef room = room_array(r, aside, next[i].array.rank, next[i].array.dims);
        copy_between_barriers(r, room, next[i].array);
        next[i].array = room;
    }
    row_sync(r);
    EACH (i, loop->results)
        if (is_copied(loop->results.at[i]))
            row_copy(r, lower_array(l, body->params.at[i]), next[i].array, r->active);
    row_sync(r);
    GEN_IF (r->b, r->active)
        EACH (i, loop->results)
            if (next[i].scalar) gen_set(r->b, lower_scalar(l, body->params.at[i]), next[i].scalar);
}

// Sets `goes` for this team, and `any` alike for the whole block.
static void vote_to_repeat(Row *r, ImpExp *wanted, ImpExp *goes, ImpExp *any) {
    ImpBuilder *b = r->b;
    ImpVar *votes = gen_block(b, "votes", SPACE_SHARED, PRIM_I32, imp_i64(b, 1));
    ImpExp *first = imp_i32(b, 0);
    wanted = gen_let(b, "wanted", wanted);
    gen_set(b, goes, imp_bool(b, false));
    // A thread that has failed may hold any condition, so it has no vote.
    ROW_USER_CODE(r, wanted) gen_set(b, goes, imp_bool(b, true));
    GEN_IF (b, is_zero(b, r->team->k->thread)) gen_write(b, votes, first, imp_i32(b, 0));
    gen_barrier(b, FENCE_LOCAL);
    GEN_IF (b, imp_and(b, goes, is_zero(b, r->team->lane)))
        gen_atomic(b, ATOMIC_WRITE, votes, first, imp_i32(b, 1));
    gen_barrier(b, FENCE_LOCAL);
    gen_set(b, any, exceeds(b, gen_read(b, "votes", PRIM_I32, votes, first), 0));
    gen_barrier(b, FENCE_LOCAL);
}

// The block repeats for as long as any of its teams wants to.
static void repeat_by_vote(Row *r, const Stm *loop) {
    ImpBuilder *b = r->b;
    const Block *body = loop->loop.body;
    ImpExp *outer = r->active, *index = NULL, *wanted;
    if (loop->loop.count) {
        index = gen_var(b, "i", imp_int(b, loop->loop.count->type.elem, 0));
        lower_bind_scalar(r->l, LAST(body->params), index);
        wanted = imp_lt(b, index, lower_scalar(r->l, loop->loop.count));
    } else {
        wanted = lower_scalar(r->l, body->params.at[loop->loop.condition]);
    }
    ImpExp *any = gen_var(b, "any", imp_bool(b, true));
    r->active = gen_var(b, "goes", outer);
    vote_to_repeat(r, imp_and(b, r->active, wanted), r->active, any);
    GEN_WHILE (b, any) {
        run_iteration(r, loop);
        if (index) gen_set(b, index, imp_add(b, index, imp_int(b, index->type, 1)));
        vote_to_repeat(r, imp_and(b, r->active, wanted), r->active, any);
    }
    r->active = outer;
}

static void run_loop(Row *r, const Stm *loop) {
    Lowering *l = r->l;
    const Block *body = loop->loop.body;
    EACH (i, loop->results) {
        const Value *result = loop->results.at[i], *param = body->params.at[i];
        Operand carried = lower_operand(l, loop->loop.initial.at[i]);
        if (carried.scalar) {
            carried.scalar = gen_var(r->b, param->name, carried.scalar);
        } else if (is_copied(result)) {
            ArrayRef room = own_room(r, result);
            if (!value_def(loop->loop.initial.at[i], STM_BLANK))
                copy_between_barriers(r, room, carried.array);
            carried.array = room;
        }
        lower_bind(l, param, carried);
        lower_bind(l, result, carried);
    }
    row_sync(r);
    Value *count = loop->loop.count;
    if (!count || row_largest(r->layout, count) != count) {
        repeat_by_vote(r, loop);
        return;
    }
    GEN_FOR (r->b, round, lower_scalar(l, count)) {
        lower_bind_scalar(l, LAST(body->params), round);
        run_iteration(r, loop);
    }
}

// The lanes emit to it as a grid's threads do to an accumulator from outside.
static void open_accumulator(Row *r, Stm *s) {
    Nest *n = r->nest;
    Survey survey = n->survey;
    n->survey.accumulates.at = &s;
    n->survey.accumulates.len = 1;
    gen_enter(r->b, r->b->host);
    accumulators_open(n);
    gen_leave(r->b);
    n->survey = survey;
    lower_binding(r->l, s->results.at[0])->opened_in = NULL;
}

static void run_flatten(Row *r, const Stm *s) {
    ArrayRef from = lower_array(r->l, s->operand), flat = own_room(r, s->results.at[0]), to = from;
    to.memory = flat.memory;
    to.offset = flat.offset;
    to.strides = NEW_ARRAY(r->l->arena, ImpExp *, from.rank);
    to.strides[0] = imp_mul(r->b, from.dims[1], flat.strides[0]);
    for (size_t d = 1; d < from.rank; d++) to.strides[d] = flat.strides[d - 1];
    copy_between_barriers(r, to, from);
    lower_bind_array(r->l, s->results.at[0], flat);
}

static void run_in_team(Row *r, Stm *s) {
    Lowering *l = r->l;
    switch (s->kind) {
    case STM_PAR: (r->registers.slots ? registers_sweep : row_sweep)(r, s); break;
    case STM_IF: run_if(r, s); break;
    case STM_LOOP: run_loop(r, s); break;
    case STM_ACCUMULATE: open_accumulator(r, s); break;
    case STM_FINISH: lower_stm(l, s); break;
    case STM_FLATTEN: run_flatten(r, s); break;
    case STM_UPDATE:
        copy_between_barriers(r, lower_updated_part(l, s), lower_array(l, s->update.value));
        lower_bind_reshaped(l, s->results.at[0], lower_array(l, s->update.array));
        break;
    default:
        lower_bind_array(l, s->results.at[0], own_room(r, s->results.at[0]));
        if (s->kind == STM_COPY)
            copy_between_barriers(r, lower_array(l, s->results.at[0]), lower_array(l, s->operand));
    }
}

static void load_registers_for(Row *r, size_t position) {
    EACH (i, r->layout->inputs) {
        const RowInput *input = r->layout->inputs.at[i];
        if (input->first == position && row_input_suits_registers(input)) registers_load(r, input);
    }
}

static void run_block(Row *r, const Block *block) {
    Stms scalars = {0};
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        Runner runner = row_runner(r->layout, s);
        if (r->registers.slots && block == r->nest->body.block) load_registers_for(r, i);
        if (runner == BY_EACH_LANE) {
            PUSH(r->l->arena, &scalars, s);
            continue;
        }
        run_in_each_lane(r, scalars);
        scalars = (Stms){0};
        if (s->span.file) r->b->span = s->span;
        (runner == BY_LEADER ? run_in_leader : run_in_team)(r, s);
    }
    run_in_each_lane(r, scalars);
}

static void store_outputs(Row *r) {
    EACH (i, r->nest->body.outputs) {
        const Output *output = &r->nest->body.outputs.at[i];
        ArrayRef place = place_of(r, output);
        if (!value_is_array(output->value)) {
            GEN_IF (r->b, r->team->leads) lower_store(r->l, place, output->value);
        } else if (r->registers.slots ? !registers_store(r, output->value, place)
                                      : !map_get(&r->layout->direct, output->value)) {
            row_copy(r, place, lower_array(r->l, output->value), r->active);
        }
    }
}

void row_run(Row *r) {
    const RowLayout *layout = r->layout;
    nest_replay_views(r->nest);
    ArrayRef *originals = NEW_ARRAY(r->l->arena, ArrayRef, layout->inputs.len);
    EACH (i, layout->inputs) originals[i] = lower_array(r->l, layout->inputs.at[i]->array);
    if (r->registers.slots) {
        registers_start(r);
    } else {
        allocate_slabs(r);
        EACH (i, layout->inputs)
            if (row_input_is_staged(layout, layout->inputs.at[i]))
                stage_input(r, layout->inputs.at[i]);
        row_sync(r);
    }
    run_block(r, r->nest->body.block);
    store_outputs(r);
    EACH (i, layout->inputs) lower_bind_array(r->l, layout->inputs.at[i]->array, originals[i]);
}
