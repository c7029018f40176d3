// loop.c: lowers `loop`. Each parameter is carried from one iteration to the next in the cheapest
// way that keeps the next value from overwriting the current one while it is still read.
#include "backend_gpu/imp/visit.h"
#include "backend_gpu/lower/polling.h"
#include "backend_gpu/lower/sequential.h"

typedef enum {
    CARRY_SCALAR,
    CARRY_IN_PLACE,  // Only ever updated, so it never moves.
    CARRY_PRIVATE,   // Built in a second private array, then copied over.
    CARRY_REFERENCE, // Variables hold its block, and its offset and strides if they vary.
    // A reference too, in a thread. Its allocations reuse their room in every iteration, so the
    // value is built in one of two rooms by turns.
    CARRY_BY_TURNS,
} CarryKind;

struct Carry {
    CarryKind kind;
    Layout layout;
    Operand current;
    ArrayRef next; // Where the body should leave it.
    ImpExp *turn;
};

static CarryKind carry_kind(Lowering *l, const Stm *s, size_t i, bool body_makes_arrays) {
    const Value *param = s->loop.body->params.at[i];
    if (!value_is_array(param)) return CARRY_SCALAR;
    if (memory_origin(l->facts, param) != param) return CARRY_IN_PLACE;
    if (lower_fits_private(l, param->type)) return CARRY_PRIVATE;
    bool only_viewed = memory_base(l->facts, s->loop.body->yields.at[i]) == param;
    return body_makes_arrays && !only_viewed ? CARRY_BY_TURNS : CARRY_REFERENCE;
}

static ArrayRef start_reference(Lowering *l, const Value *param, Carry *carry, ArrayRef initial) {
    ImpBuilder *b = l->b;
    if (l->thread) {
        carry->layout = LAYOUT_STRIDED;
        initial = lower_spill(l, param, initial);
    } else {
        carry->layout = memory_layout(l->facts, param);
        // The start may have been built within a larger array.
        if (carry->layout == LAYOUT_WHOLE_BLOCK && !imp_is_int(initial.offset, 0))
            carry->layout = LAYOUT_DENSE;
        initial = lower_regular(l, initial, carry->layout);
    }
    ImpVar *memory = gen_memory(b, lower_name(param, "array"), lower_space(l));
    gen_share(b, memory, initial.memory);
    ArrayRef current = ref_dense(b, memory, initial.elem, initial.rank, lower_dims(l, param));
    if (carry->layout != LAYOUT_WHOLE_BLOCK) current.offset = gen_var(b, "offset", initial.offset);
    for (size_t d = 0; carry->layout == LAYOUT_STRIDED && d < current.rank; d++)
        current.strides[d] = gen_var(b, "stride", initial.strides[d]);
    return current;
}

static void start_array(Lowering *l, const Value *param, Carry *carry, ArrayRef initial) {
    ImpBuilder *b = l->b;
    if (carry->kind == CARRY_IN_PLACE) {
        carry->current.array = initial;
    } else if (carry->kind == CARRY_PRIVATE) {
        carry->current.array = lower_allocate_private(l, param);
        carry->current.array.dims = lower_dims(l, param);
        carry->next = lower_allocate_private(l, param);
        lower_copy(l, carry->current.array, initial);
    } else {
        carry->current.array = start_reference(l, param, carry, initial);
    }
    if (carry->kind == CARRY_BY_TURNS) {
        carry->turn = gen_var(b, "turn", imp_i64(b, 0));
        carry->next = ref_row(b, lower_allocate_scratch(l, param, 2), &carry->turn, 1);
        carry->next.dims = lower_largest_dims(l, param);
    }
}

// A copy of the reference that later sets of the loop's variables leave alone.
static ArrayRef snapshot(Lowering *l, ArrayRef array) {
    ImpBuilder *b = l->b;
    ImpVar *memory = gen_memory(b, array.memory->name, array.memory->space);
    gen_share(b, memory, array.memory);
    array.memory = memory;
    array.offset = gen_let(b, NULL, array.offset);
    array.strides = arena_copy(l->arena, array.strides, array.rank, sizeof *array.strides);
    for (size_t d = 0; d < array.rank; d++) array.strides[d] = gen_let(b, NULL, array.strides[d]);
    return array;
}

// Computes the parameter's next value without changing any parameter.
static Operand stage(Lowering *l, const Carry *carry, const Value *param, const Value *yield) {
    if (carry->kind == CARRY_SCALAR)
        return (Operand){.scalar = gen_let(l->b, NULL, lower_scalar(l, yield))};
    ArrayRef array = lower_array(l, yield);
    if (carry->kind == CARRY_PRIVATE || carry->kind == CARRY_BY_TURNS) {
        lower_copy(l, carry->next, array);
        ImpExp **dims = array.dims;
        array = carry->next;
        array.dims = dims;
    } else if (carry->kind == CARRY_REFERENCE) {
        array = l->thread ? lower_spill(l, param, array) : lower_regular(l, array, carry->layout);
        array = snapshot(l, array);
    }
    return (Operand){.array = array};
}

static void advance_array(Lowering *l, const Carry *carry, ArrayRef next) {
    ImpBuilder *b = l->b;
    ArrayRef current = carry->current.array;
    if (carry->kind == CARRY_IN_PLACE) return;
    if (carry->kind == CARRY_PRIVATE) {
        lower_copy(l, current, next);
        return;
    }
    gen_share(b, current.memory, next.memory);
    if (carry->layout != LAYOUT_WHOLE_BLOCK) gen_set(b, current.offset, next.offset);
    for (size_t d = 0; carry->layout == LAYOUT_STRIDED && d < current.rank; d++)
        gen_set(b, current.strides[d], next.strides[d]);
    if (carry->turn) gen_set(b, carry->turn, imp_sub(b, imp_i64(b, 1), carry->turn));
}

typedef struct {
    ImpVisitor visitor;
    Arena *arena;
    Map last_mentions; // From memory variables to statements of the body.
    const ImpStm *stm;
} Mentions;

static void note_mention(ImpVisitor *v, ImpVar *var, Role role) {
    Mentions *mentions = (Mentions *)v;
    (void)role;
    if (var->is_memory) map_put(mentions->arena, &mentions->last_mentions, var, mentions->stm);
}

// A parameter gives up its block after its last use, so the rest of the body can have that memory.
static void release_early(Lowering *l, size_t first, const Carry *carries, size_t count) {
    ImpBlock *block = l->b->block, before = *block;
    Mentions mentions = {{.var = note_mention, .block = imp_visit_block},
                         .arena = l->program->c->scratch};
    for (size_t i = first; i < before.len; i++) {
        mentions.stm = before.at[i];
        imp_visit_stm(&mentions.visitor, before.at[i]);
    }
    block->len = block->cap = first;
    for (size_t at = first; at < before.len; at++) {
        PUSH(l->arena, block, before.at[at]);
        for (size_t i = 0; i < count; i++) {
            ImpVar *memory = carries[i].current.array.memory;
            if (carries[i].kind == CARRY_REFERENCE &&
                map_get(&mentions.last_mentions, memory) == before.at[at])
                gen_free(l->b, memory);
        }
    }
}

static bool any_by_reference(const Carry *carries, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (carries[i].kind == CARRY_REFERENCE) return true;
    return false;
}

static void lower_iteration(Lowering *l, const Block *body, const Carry *carries) {
    Values yields = body->yields;
    size_t first = l->b->block->len;
    EACH (i, yields) {
        if (carries[i].next.memory) lower_build_at(l, body, yields.at[i], carries[i].next);
    }
    lower_block(l, body);
    Operand *next = NEW_ARRAY(l->arena, Operand, yields.len);
    EACH (i, yields) next[i] = stage(l, &carries[i], body->params.at[i], yields.at[i]);
    if (!l->thread && any_by_reference(carries, yields.len))
        release_early(l, first, carries, yields.len);
    // Private arrays first, since their shapes may be in terms of the other parameters.
    EACH (i, yields) {
        if (carries[i].kind == CARRY_PRIVATE) advance_array(l, &carries[i], next[i].array);
    }
    EACH (i, yields) {
        if (carries[i].kind == CARRY_SCALAR)
            gen_set(l->b, carries[i].current.scalar, next[i].scalar);
        else if (carries[i].kind != CARRY_PRIVATE)
            advance_array(l, &carries[i], next[i].array);
    }
}

// Scalars first, since they may be the arrays' dimensions.
static void bind_carried(Lowering *l, Values values, const Carry *carries, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (carries[i].kind == CARRY_SCALAR) lower_bind(l, values.at[i], carries[i].current);
    for (size_t i = 0; i < count; i++)
        if (carries[i].kind != CARRY_SCALAR)
            lower_bind_reshaped(l, values.at[i], carries[i].current.array);
}

static void iterate_polled(Lowering *l, const Block *body, void *carries) {
    lower_iteration(l, body, carries);
}

static void add_variable(Arena *arena, ImpExps *state, ImpExp *e) {
    if (e->kind == IMP_VAR) PUSH(arena, state, e);
}

static void poll_loop(Lowering *l, Stm *s, Carry *carries) {
    Polling polling = {s, carries[s->loop.condition].current.scalar, {0}, iterate_polled, carries};
    EACH (i, s->results) {
        ArrayRef array = carries[i].current.array;
        if (carries[i].kind == CARRY_SCALAR && i != s->loop.condition)
            PUSH(l->arena, &polling.state, carries[i].current.scalar);
        if (carries[i].kind != CARRY_REFERENCE) continue;
        PUSH(l->arena, &polling.state, imp_use(l->b, array.memory));
        add_variable(l->arena, &polling.state, array.offset);
        for (size_t d = 0; carries[i].layout == LAYOUT_STRIDED && d < array.rank; d++)
            add_variable(l->arena, &polling.state, array.strides[d]);
    }
    lower_polled_loop(l, &polling);
}

static void run_loop(Lowering *l, Stm *s, Carry *carries) {
    Block *body = s->loop.body;
    if (s->loop.count) {
        const Value *index = LAST(body->params);
        ImpExp *count = lower_scalar(l, s->loop.count);
        lower_bind_scalar(l, index,
                          gen_open_for(l->b, lower_name(index, "i"), NULL, count, NULL, false));
    } else {
        gen_open_while(l->b, carries[s->loop.condition].current.scalar);
    }
    lower_iteration(l, body, carries);
    gen_leave(l->b);
}

Carry *lower_loop_start(Lowering *l, Stm *s) {
    ImpBuilder *b = l->b;
    Block *body = s->loop.body;
    Values initial = s->loop.initial;
    Carry *carries = NEW_ARRAY(l->arena, Carry, initial.len);
    bool body_makes_arrays = l->thread && lower_makes_arrays(l, body);
    EACH (i, initial) {
        const Value *param = body->params.at[i];
        carries[i].kind = carry_kind(l, s, i, body_makes_arrays);
        if (carries[i].kind != CARRY_SCALAR) continue;
        carries[i].current.scalar = gen_var(b, param->name, lower_scalar(l, initial.at[i]));
        lower_bind(l, param, carries[i].current);
    }
    EACH (i, initial) {
        if (carries[i].kind != CARRY_SCALAR)
            start_array(l, body->params.at[i], &carries[i], lower_array(l, initial.at[i]));
    }
    bind_carried(l, body->params, carries, initial.len);
    return carries;
}

void lower_loop_iteration(Lowering *l, const Stm *s, const Carry *carries, ImpExp *index) {
    const Value *param = LAST(s->loop.body->params);
    index = imp_convert(l->b, param->type.elem, index);
    lower_bind_scalar(l, param, gen_let(l->b, lower_name(param, "i"), index));
    lower_iteration(l, s->loop.body, carries);
}

void lower_loop_finish(Lowering *l, const Stm *s, const Carry *carries) {
    bind_carried(l, s->results, carries, s->results.len);
}

void lower_loop(Lowering *l, Stm *s) {
    Carry *carries = lower_loop_start(l, s);
    bool polled = loop_can_be_polled(l, s);
    size_t depth = l->host_loops.len;
    if (!l->thread) PUSH(l->arena, &l->host_loops, (HostLoop){s, l->b->block, polled});
    (polled ? poll_loop : run_loop)(l, s, carries);
    l->host_loops.len = depth;
    lower_loop_finish(l, s, carries);
}
